//! ROCm's compiler driver.

use super::compiler::{self, Compiled, Compiler, Unit};
use super::failure::{Cause, Failure};
use super::headers::{BF16, RocmHeaders};
use super::library::{file_identity, find_program, under_variables};
use crate::error::{Error, Result};
use crate::key::{Compile, KeyBuilder};
use crate::text::variable;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::process::Command;

/// hiprtc has these built in.
const PRELUDE: &str = "#include <hip/hip_runtime.h>\n#include <hip/hip_fp16.h>\n#include <hip/hip_bfloat16.h>\n\
                       #include <float.h>\n#include <limits.h>";

const SIGNS_OF_UNKNOWN_TARGET: [&str; 2] = ["invalid target ID", "cannot find ROCm device library"];

pub(super) struct Hipcc {
    program: PathBuf,
    target: String,
}

impl Hipcc {
    pub fn find(target: &str) -> Option<Self> {
        let in_rocm =
            || under_variables(&["ROCM_PATH", "HIP_PATH"], "bin/hipcc").into_iter().find(|path| path.is_file());
        let program = match variable("HIPTIME_HIPCC") {
            Some(name) => find_program(&name),
            None => in_rocm().or_else(|| ["hipcc", "/opt/rocm/bin/hipcc"].into_iter().find_map(find_program)),
        };
        Some(Hipcc { program: program?, target: target.into() })
    }
}

/// Whether a shell leaves it as it is.
fn is_plain(text: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || "/._-+=".contains(c))
}

/// A name for the folder that hipcc's shell cannot misread, whatever TMPDIR holds. It lasts while the file is open.
fn plain_name(folder: &Path) -> Result<(PathBuf, File)> {
    let open = File::open(folder);
    let open = open.map_err(|error| Error::Unavailable(format!("cannot open {}: {error}", folder.display())))?;
    let by_number = || format!("/proc/{}/fd/{}", std::process::id(), open.as_raw_fd()).into();
    Ok((if folder.to_str().is_some_and(is_plain) { folder.into() } else { by_number() }, open))
}

impl Compiler for Hipcc {
    fn describe(&self) -> String {
        format!("hipcc, {}", self.program.display())
    }

    fn identify(&self, key: &mut KeyBuilder<Compile>) {
        // hipcc is only a driver, for a clang that may be replaced without it.
        let beside = self.program.canonicalize().ok().map(|program| program.with_file_name("../llvm/bin/clang++"));
        let clangs =
            [under_variables(&["HIP_CLANG_PATH"], "clang++"), under_variables(&["ROCM_PATH"], "llvm/bin/clang++")];
        let clang = clangs.into_iter().flatten().chain(beside).find_map(|clang| file_identity(&clang));
        key.add(("hipcc", file_identity(&self.program), clang, &self.target, variable("HIPCC_COMPILE_FLAGS_APPEND")));
    }

    fn has_real_bf16(&self) -> bool {
        RocmHeaders::beside(&self.program).is_some_and(|headers| headers.has(BF16))
    }

    fn compile(&self, unit: &Unit) -> Result<Compiled, Failure> {
        // This one is searched last, so it serves only where ROCm has none.
        let folder = unit.workspace([(BF16, unit.own_header("bf16.h"))])?;
        let flags = unit.code.flags_with_standard(11);
        let (folder_name, _open) = plain_name(folder.path())?;
        let path = |name: &str| folder_name.join(name);
        compiler::write(&path("kernel.hip"), &unit.text_for_amd(PRELUDE))?;

        // hipcc pastes its arguments into a shell command, so the user's go to clang in a file. hipcc adds its own
        // level and standard after them, unless it sees these itself.
        let is_for_hipcc = |flag: &&String| (flag.starts_with("-O") || flag.starts_with("-std=")) && is_plain(flag);
        let folders = unit.code.search_folders().map(|folder| format!("-I{}", folder.display()));
        let options = folders.chain(flags.iter().cloned()).chain(unit.clang_options(&path("headers")));
        let quoted =
            |option: String| format!("\"{}\"\n", option.replace('\\', r"\\").replace('"', "\\\"").replace('\n', " "));
        compiler::write(&path("options.cfg"), &options.map(quoted).collect::<String>())?;

        let mut command = Command::new(&self.program);
        command.args(["--genco", &format!("--offload-arch={}", self.target)]).args(flags.iter().filter(is_for_hipcc));
        if !flags.iter().any(|flag| flag.starts_with("-std=")) {
            command.arg("-std=c++17");
        }
        command.arg("--config").arg(path("options.cfg")).arg("-idirafter").arg(path("include")).arg(path("kernel.hip"));
        let output = compiler::run(&mut command, &path("kernel.co"))
            .map_err(|failure| failure.or_because(Cause::UnknownTarget, &SIGNS_OF_UNKNOWN_TARGET))?;
        unit.finish_for_amd(&output, &path("headers"))
    }
}
