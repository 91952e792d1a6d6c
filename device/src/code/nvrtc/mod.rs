//! NVIDIA's run-time compiler, with the prelude that makes it take HIP.

mod api;
mod find;
mod headers;
mod hopper;

use super::compiler::{Compiled, Compiler, Unit};
use super::library::file_identity;
use super::names::{Names, address_of, is_instance};
use super::nvidia;
use crate::code::failure::Failure;
use crate::error::{Error, Result};
use crate::key::{Compile, KeyBuilder};
use api::{Api, Program};
use std::path::PathBuf;

/// HIP's `int64_t` is `long`. CUDA's C++ library declares it again as `long long`, and the prelude must then follow.
const INT64_CLASH: &str = "invalid redeclaration of type name \"hiptime_int64_t\"";

/// What a source may turn out to need.
#[derive(Clone, Copy)]
struct Needs<'a> {
    architecture: &'a str,
    long_long_int64: bool,
}

pub(super) struct Nvrtc {
    library: PathBuf,
    /// Empty if there are none.
    headers: Vec<PathBuf>,
    capability: u32,
}

impl Nvrtc {
    pub fn find(capability: u32, driver_major: u32) -> Option<Self> {
        let library = find::library(capability, driver_major)?;
        Some(Nvrtc { headers: find::headers(&library), library, capability })
    }

    /// A cubin runs on any driver of NVRTC's major version, and PTX only on one as new as NVRTC. So PTX is for a GPU
    /// that this NVRTC does not know.
    fn architecture(&self, known: &[u32]) -> Result<String> {
        match known.iter().filter(|&&capability| capability <= self.capability).max() {
            Some(&same) if same == self.capability => Ok(format!("sm_{same}")),
            Some(older) => Ok(format!("compute_{older}")),
            None => Err(Error::Unavailable(format!(
                "{} is too new for sm_{}; install CUDA 12's",
                self.describe(),
                self.capability
            ))),
        }
    }

    fn options(&self, unit: &Unit, needs: Needs) -> Vec<String> {
        let flags = unit.code.flags_with_standard(11);
        let unless_given = |names: &[&str], option: String| {
            let is_given =
                flags.iter().any(|flag| names.iter().any(|name| flag.trim_start_matches('-').starts_with(name)));
            (!is_given).then_some(option)
        };
        // HIP lets device code call a constexpr function that has no __device__.
        let mut options = vec!["-default-device".into()];
        options.extend(unless_given(&["arch", "gpu-architecture"], format!("-arch={}", needs.architecture)));
        options.extend(unless_given(&["std"], "-std=c++17".into()));
        options.extend(self.headers.first().map(|_| "-DHIPTIME_CUDA_HEADERS".into()));
        if needs.long_long_int64 {
            options.push("-DHIPTIME_LONG_LONG_INT64".into());
        }
        let folders = unit.code.search_folders().chain(self.headers.iter().map(PathBuf::as_path));
        options.extend(folders.map(|folder| format!("-I{}", folder.display())));
        options.extend(flags.iter().filter_map(|flag| match flag.as_str() {
            "-O2" | "-O3" => None,
            "-ffast-math" => Some("-use_fast_math".into()),
            "-ffp-contract=off" => Some("-fmad=false".into()),
            _ => Some(flag.replace("-std=gnu++", "-std=c++")),
        }));
        options
    }

    /// Compiles again where the log shows a need.
    fn compile_for(&self, api: &'static Api, unit: &Unit, needs: Needs) -> Result<Program, Failure> {
        let source = format!("#include \"hiptime/cuda.h\"\n{}", unit.text);
        let program = Program::new(api, source, headers::in_memory(unit))?;
        unit.instances().try_for_each(|(_, name)| program.instantiate(&address_of(name)))?;
        let Err(error) = program.compile(self.options(unit, needs)) else { return Ok(program) };
        let log = String::from_utf8_lossy(&program.log()?).replace('\0', "");
        if !needs.long_long_int64 && log.contains(INT64_CLASH) {
            return self.compile_for(api, unit, Needs { long_long_int64: true, ..needs });
        }
        if needs.architecture == hopper::PLAIN && hopper::is_missed_in(&log) {
            return self.compile_for(api, unit, Needs { architecture: hopper::SPECIFIC, ..needs });
        }
        Err(if log.trim().is_empty() { error.into() } else { self.explain(&log) })
    }

    fn explain(&self, log: &str) -> Failure {
        match (Failure::from_log(log), headers::cure(log, !self.headers.is_empty())) {
            (Failure::Rejected(rejection), Some(cure)) => Failure::Rejected(rejection.followed_by(cure)),
            (failure, _) => failure,
        }
    }
}

impl Compiler for Nvrtc {
    fn describe(&self) -> String {
        format!(
            "NVRTC, {}{}",
            self.library.display(),
            if self.headers.is_empty() { ", without CUDA's headers" } else { "" }
        )
    }

    fn identify(&self, key: &mut KeyBuilder<Compile>) {
        let headers =
            self.headers.first().map(|folder| (file_identity(&folder.join("cuda_fp16.h")), self.headers.len()));
        key.add(("NVRTC", file_identity(&self.library), headers, self.capability));
    }

    fn is_for_cuda(&self) -> bool {
        true
    }

    fn compile(&self, unit: &Unit) -> Result<Compiled, Failure> {
        let api = api::load(&self.library)?;
        let mut architecture = self.architecture(&api.capabilities()?)?;
        if architecture == hopper::PLAIN && hopper::is_asked_for(unit) {
            architecture = hopper::SPECIFIC.into();
        }
        let program = self.compile_for(api, unit, Needs { architecture: &architecture, long_long_int64: false })?;
        let cubin = program.cubin()?;
        let image = if cubin.is_empty() { program.ptx()? } else { cubin };
        let kernels = nvidia::kernels(&image)?;
        let names = Names::new(kernels.iter().map(String::as_str));
        let symbol = |entry: &Option<String>| match entry.as_deref() {
            Some(instance) if is_instance(instance) => program.symbol_of(&address_of(instance)),
            entry => Ok(kernels[names.find(entry)?].clone()),
        };
        let [major, minor] = api.version()?;
        let compiler = Some(format!("NVRTC {major}.{minor}"));
        let symbols = unit.entries.iter().map(symbol).collect::<Result<_>>()?;
        Ok(Compiled { compiler, ..Compiled::new(image, symbols) })
    }
}
