//! Where NVRTC and CUDA's headers are.

use crate::code::library::{already_loaded, containing, cuda_folders, under_variables};
use crate::text::variable;
use std::path::{Path, PathBuf};

/// CUDA 13 compiles for nothing older than this.
const OLDEST_IN_13: u32 = 75;

/// `HIPTIME_NVRTC_LIBRARY`, else the first whose code this GPU and this driver can run. A whole toolkit comes before
/// a wheel, whose headers lack what `<mma.h>` and cooperative groups need.
pub(super) fn library(capability: u32, driver_major: u32) -> Option<PathBuf> {
    if let Some(named) = variable("HIPTIME_NVRTC_LIBRARY") {
        return Some(named.into());
    }
    let majors = if driver_major >= 13 && capability >= OLDEST_IN_13 { &[13, 12][..] } else { &[12] };
    let names: Vec<_> = majors.iter().map(|major| format!("libnvrtc.so.{major}")).collect();
    let files = cuda_folders().into_iter().flat_map(|folder| names.iter().map(move |name| folder.join(name)));
    let named = under_variables(&["CUDA_HOME", "CUDA_PATH"], "");
    let installed = files.filter(|path| path.is_file()).min_by_key(|path| {
        let is_named = named.iter().any(|root| path.starts_with(root));
        !is_named && !headers(path).iter().any(|folder| folder.join("crt").is_dir())
    });
    installed.or_else(|| names.iter().find_map(|name| already_loaded(name).or_else(|| known_to_loader(name))))
}

fn known_to_loader(name: &str) -> Option<PathBuf> {
    containing(super::api::load(Path::new(name)).ok()?.nvrtcCreateProgram as usize)
}

/// The headers that were installed with `library`. Those of another version may not compile with it.
pub(super) fn headers(library: &Path) -> Vec<PathBuf> {
    let in_conda = format!("../targets/{}-linux/include", std::env::consts::ARCH.replace("aarch64", "sbsa"));
    // /usr/include is left out: NVRTC cannot read the C library's headers there.
    let places = ["../include", "../../cuda_runtime/include", &in_conda];
    let existing = |place: &str| library.parent()?.join(place).canonicalize().ok();
    let mut folders = places.into_iter().filter_map(existing).filter(|folder| folder != Path::new("/usr/include"));
    let Some(main) = folders.find(|folder| folder.join("cuda_fp16.h").is_file()) else { return Vec::new() };
    // CUDA 13 keeps libcu++ in a subfolder, and CUDA 12 has wheels of their own for that and for `crt`.
    let others = [main.join("cccl")]
        .into_iter()
        .chain(["../../cuda_cccl/include", "../../cuda_nvcc/include"].into_iter().filter_map(existing));
    [main].into_iter().chain(others.filter(|folder| folder.is_dir())).collect()
}
