//! NVIDIA's run-time compiler, with the prelude that makes it take HIP.

mod api;
mod find;

use super::compiler::{self, Compiled, Compiler, Unit};
use super::headers::{BF16, BFLOAT16, C_HEADERS, HIP_HEADERS};
use super::library::file_identity;
use super::names::{Names, address_of, is_instance};
use super::{builtin, nvidia};
use crate::error::{Error, Result};
use crate::key::{Compile, KeyBuilder};
use api::Program;
use std::path::PathBuf;

const WITHOUT_HEADERS: &str = "CUDA's headers were not found beside NVRTC, so __half has only its conversions; \
                               for the rest, install nvidia-cuda-runtime (-cu12 for CUDA 12) or the toolkit";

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
            // Hopper's matrix instructions need the variant that runs on it alone.
            Some(90) if self.capability == 90 => Ok("sm_90a".into()),
            Some(&same) if same == self.capability => Ok(format!("sm_{same}")),
            Some(older) => Ok(format!("compute_{older}")),
            None => Err(Error::Unavailable(format!(
                "{} is too new for sm_{}; install CUDA 12's",
                self.describe(),
                self.capability
            ))),
        }
    }

    fn options(&self, unit: &Unit, architecture: String) -> Vec<String> {
        let flags = unit.code.flags_with_standard(11);
        let unless_given = |names: &[&str], option: String| {
            let is_given =
                flags.iter().any(|flag| names.iter().any(|name| flag.trim_start_matches('-').starts_with(name)));
            (!is_given).then_some(option)
        };
        // HIP lets device code call a constexpr function that has no __device__.
        let mut options = vec!["-default-device".into()];
        options.extend(unless_given(&["arch", "gpu-architecture"], format!("-arch={architecture}")));
        options.extend(unless_given(&["std"], "-std=c++17".into()));
        options.extend(self.headers.first().map(|_| "-DHIPTIME_CUDA_HEADERS".into()));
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

    fn explain(&self, log: &str) -> Error {
        let lacks_headers =
            self.headers.is_empty() && ["half", "bfloat16", "\"__h", "cuda_"].iter().any(|sign| log.contains(sign));
        let failure = compiler::failure(log);
        if lacks_headers { Error::Compile(format!("{failure}\n{WITHOUT_HEADERS}")) } else { failure }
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

    fn compile(&self, unit: &Unit) -> Result<Compiled> {
        let api = api::load(&self.library)?;
        let in_prelude = HIP_HEADERS.iter().chain(&C_HEADERS).chain(&[BFLOAT16, BF16]);
        let headers = in_prelude.map(|name| (name.to_string(), "\n")).chain(builtin::headers(unit.code)).collect();
        let program = Program::new(api, format!("#include \"hiptime/cuda.h\"\n{}", unit.text), headers)?;
        unit.instances().try_for_each(|(_, name)| program.instantiate(&address_of(name)))?;
        if let Err(error) = program.compile(self.options(unit, self.architecture(&api.capabilities()?)?)) {
            let log = String::from_utf8_lossy(&program.log()?).replace('\0', "");
            return Err(if log.trim().is_empty() { error } else { self.explain(&log) });
        }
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
        Ok(Compiled { symbols: unit.entries.iter().map(symbol).collect::<Result<_>>()?, image, compiler })
    }
}
