//! ROCm's compiler driver.

use super::compiler::{self, Compiled, Compiler, Unit};
use super::dependencies::in_clangs_list;
use super::failure::{Cause, Failure};
use super::headers::{BF16, RocmHeaders};
use super::library::{file_identity, find_program, under_variables};
use super::precompiled::{CLANG_MAKES_ONE, Made, Precompiled, compile_quickly};
use crate::error::{Error, Result};
use crate::key::{Compile, KeyBuilder};
use crate::text::variable;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::PathBuf;
use std::process::Command;
use tempfile::TempDir;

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
        compile_quickly(self, unit, (), || self.precompile(unit), |prelude| self.compile_after(prelude, unit))
    }
}

/// The folder of one run of hipcc.
struct Workspace {
    /// A name for it that hipcc's shell cannot misread, whatever TMPDIR holds. It lasts while the file is open.
    name: PathBuf,
    _open: File,
    _folder: TempDir,
}

impl Workspace {
    fn new(unit: &Unit) -> Result<Self> {
        // This one is searched last, so it serves only where ROCm has none.
        let folder = unit.workspace([(BF16, unit.own_header("bf16.h"))])?;
        let path = folder.path();
        let open =
            File::open(path).map_err(|error| Error::Unavailable(format!("cannot open {}: {error}", path.display())))?;
        let by_number = || format!("/proc/{}/fd/{}", std::process::id(), open.as_raw_fd()).into();
        let name = if path.to_str().is_some_and(is_plain) { path.into() } else { by_number() };
        Ok(Workspace { name, _open: open, _folder: folder })
    }

    fn list_of_headers(&self) -> PathBuf {
        self.name.join("headers")
    }
}

impl Hipcc {
    fn precompile(&self, unit: &Unit) -> Result<Made, Failure> {
        let workspace = Workspace::new(unit)?;
        // Nothing is run on assembly, so what the front end writes is the output.
        let options = ["-S"].into_iter().chain(CLANG_MAKES_ONE).map(String::from);
        let bytes = self.run(unit, &workspace, &format!("{PRELUDE}\n"), options.collect())?;
        Ok(Made { bytes, files_read: in_clangs_list(&workspace.list_of_headers()) })
    }

    fn compile_after(&self, precompiled: Option<&Precompiled>, unit: &Unit) -> Result<Compiled, Failure> {
        let workspace = Workspace::new(unit)?;
        let folders = unit.code.search_folders().map(|folder| format!("-I{}", folder.display()));
        let options = folders.chain(precompiled.into_iter().flat_map(Precompiled::clang_options));
        let source = unit.text_for_amd(if precompiled.is_some() { "" } else { PRELUDE });
        let output = self.run(unit, &workspace, &source, options.collect())?;
        unit.finish_for_amd(
            &output,
            &workspace.list_of_headers(),
            precompiled.into_iter().flat_map(Precompiled::files_read),
        )
    }

    /// `options` come before the unit's flags.
    fn run(&self, unit: &Unit, workspace: &Workspace, source: &str, options: Vec<String>) -> Result<Vec<u8>, Failure> {
        let flags = unit.code.flags_with_standard(11);
        let path = |name: &str| workspace.name.join(name);
        compiler::write(&path("kernel.hip"), source)?;

        // hipcc pastes its arguments into a shell command, so the user's go to clang in a file. hipcc adds its own
        // level and standard after them, unless it sees these itself.
        let is_for_hipcc = |flag: &&String| (flag.starts_with("-O") || flag.starts_with("-std=")) && is_plain(flag);
        let options =
            options.into_iter().chain(flags.iter().cloned()).chain(unit.clang_options(&workspace.list_of_headers()));
        let quoted =
            |option: String| format!("\"{}\"\n", option.replace('\\', r"\\").replace('"', "\\\"").replace('\n', " "));
        compiler::write(&path("options.cfg"), &options.map(quoted).collect::<String>())?;

        let mut command = Command::new(&self.program);
        command.args(["--genco", &format!("--offload-arch={}", self.target)]).args(flags.iter().filter(is_for_hipcc));
        if !flags.iter().any(|flag| flag.starts_with("-std=")) {
            command.arg("-std=c++17");
        }
        command.arg("--config").arg(path("options.cfg")).arg("-idirafter").arg(path("include")).arg(path("kernel.hip"));
        compiler::run(&mut command, &path("kernel.co"))
            .map_err(|failure| failure.or_because(Cause::UnknownTarget, &SIGNS_OF_UNKNOWN_TARGET))
    }
}
