//! The headers of HIP and C that hiptime has a part in.

use crate::text::read_text;
use std::path::{Path, PathBuf};

/// Those whose contents the preludes already have.
pub(super) const HIP_HEADERS: [&str; 7] = [
    "hip/hip_runtime.h",
    "hip/hip_runtime_api.h",
    "hip/hip_common.h",
    "hip/hip_fp16.h",
    "hip/hip_vector_types.h",
    "hip/device_functions.h",
    "hip/math_functions.h",
];
pub(super) const C_HEADERS: [&str; 16] = [
    "assert.h", "cassert", "float.h", "cfloat", "limits.h", "climits", "math.h", "cmath", "stddef.h", "cstddef",
    "stdint.h", "cstdint", "stdio.h", "cstdio", "stdlib.h", "cstdlib",
];
/// HIP's older bfloat16 type, and its newer one.
pub(super) const BFLOAT16: &str = "hip/hip_bfloat16.h";
pub(super) const BF16: &str = "hip/hip_bf16.h";

/// The headers that were installed with a compiler.
pub(super) struct RocmHeaders {
    pub folder: PathBuf,
    /// Major and minor.
    pub version: [u32; 2],
}

impl RocmHeaders {
    /// `file` is a library or a program of that installation, as `lib/x.so`, `lib/ARCH/x.so` or `bin/x`.
    pub fn beside(file: &Path) -> Option<Self> {
        let real = file.canonicalize().ok()?;
        let depth = if real.parent()?.to_string_lossy().ends_with("-linux-gnu") { 3 } else { 2 };
        let folder = real.ancestors().nth(depth)?.join("include");
        let text = read_text(&folder.join("hip/hip_version.h")).ok()?;
        let number = |name: &str| text.split_once(name)?.1.split_whitespace().next()?.parse().ok();
        Some(RocmHeaders { version: [number("HIP_VERSION_MAJOR")?, number("HIP_VERSION_MINOR")?], folder })
    }

    pub fn has(&self, name: &str) -> bool {
        self.folder.join(name).is_file()
    }
}
