//! From [`Code`] to images that one kind of device can load.

use super::built::{Declared, compiler_of};
use super::compiler::Compiler;
use super::declarations::{numbers_in, parameter_list};
use super::dependencies::Dependency;
use super::hipcc::Hipcc;
use super::hiprtc::Hiprtc;
use super::host::Host;
use super::names::{Names, check_entry, plain_entry};
use super::sources::Sources;
use super::{Built, Code, amdgpu, bundle, cache, compiling, nvidia, prelude, target};
use crate::error::{Error, Result, input};
use crate::key::{Compile, Key, KeyBuilder};
use crate::text::{list, variable};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::time::SystemTime;

/// Says how to compile for a device. It is plain data, so processes with no device can compile for one that has it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Toolchain {
    Host {
        wave_size: u32,
    },
    /// For the cpu back end, with every load, store and branch reported. See prelude/cpu/observer.h.
    Observed {
        wave_size: u32,
    },
    Amd {
        target: String,
        runtime: Option<PathBuf>,
    },
    Nvidia {
        capability: u32,
        driver_major: u32,
    },
}

impl Toolchain {
    /// The compilers present, the preferred one first.
    fn compilers(&self) -> Result<Vec<Box<dyn Compiler>>> {
        fn boxed(compiler: Option<impl Compiler + 'static>) -> Option<Box<dyn Compiler>> {
            compiler.map(|compiler| Box::new(compiler) as _)
        }
        let (found, cure) = match self {
            Toolchain::Host { wave_size } | Toolchain::Observed { wave_size } => (
                [boxed(Host::find(*wave_size, matches!(self, Toolchain::Observed { .. }))), None],
                "no C++ compiler was found; install g++, or name one in HIPTIME_CXX",
            ),
            #[cfg(not(feature = "cuda"))]
            Toolchain::Nvidia { .. } => return Err(Error::needs_feature("NVRTC", "cuda")),
            #[cfg(feature = "cuda")]
            Toolchain::Nvidia { capability, driver_major } => (
                [boxed(super::nvrtc::Nvrtc::find(*capability, *driver_major)), None],
                "no NVRTC that suits the driver was found; pip install nvidia-cuda-nvrtc-cu12 nvidia-cuda-runtime-cu12, or set CUDA_HOME or HIPTIME_NVRTC_LIBRARY",
            ),
            Toolchain::Amd { target, runtime } => {
                let hiprtc = || boxed(Hiprtc::find(target, runtime.as_deref()));
                let found = match variable("HIPTIME_COMPILER").as_deref() {
                    None => [hiprtc(), boxed(Hipcc::find(target))],
                    Some("hiprtc") => [hiprtc(), None],
                    Some("hipcc") => [boxed(Hipcc::find(target)), None],
                    Some(other) => return Err(input!("HIPTIME_COMPILER is `{other}`; set it to hiprtc or hipcc")),
                };
                (
                    found,
                    "no HIP compiler was found; install ROCm's hiprtc or hipcc, or set HIPTIME_HIPRTC_LIBRARY or HIPTIME_HIPCC",
                )
            }
        };
        let found: Vec<_> = found.into_iter().flatten().collect();
        if found.is_empty() { Err(Error::Unavailable(cure.into())) } else { Ok(found) }
    }

    pub fn describe_compilers(&self) -> Result<Vec<String>> {
        Ok(self.compilers()?.iter().map(|compiler| compiler.describe()).collect())
    }

    /// A key that so far differs between any two toolchains that may give different code.
    pub fn identity(&self) -> KeyBuilder<Compile> {
        let mut key = KeyBuilder::new();
        key.add((env!("CARGO_PKG_VERSION"), prelude::PRELUDE));
        self.compilers().iter().flatten().for_each(|compiler| compiler.identify(&mut key));
        key
    }

    /// `None` if not all that the compiler would read is known, so that nothing made of it may be reused.
    pub fn key(&self, code: &Code, entries: &[Option<String>]) -> Result<Option<Key<Compile>>> {
        match code.is_source() {
            true => Ok(Sources::read(code)?.finish_key(self.identity(), entries)),
            false => code.key_within_a_run(entries),
        }
    }

    /// Compiles `code` if it is source, and finds `entries` in it. With no entries, gives the first image that fits.
    pub fn build(&self, code: &Code, entries: &[Option<String>]) -> Result<Built> {
        let entries = &Vec::from_iter(entries.iter().map(|entry| entry.as_deref().map(plain_entry)));
        // A missing file's message has its name already.
        if code.is_source() {
            let sources = Sources::read(code)?;
            return self.compile(&sources, entries).map_err(|error| error.within(code.name()));
        }
        let bytes = code.bytes()?;
        let built = match self {
            Toolchain::Amd { target, .. } => select_for_amd(&bytes, target, entries),
            Toolchain::Nvidia { .. } => nvidia::select(&bytes, entries),
            Toolchain::Host { .. } | Toolchain::Observed { .. } => bundle::unpack(&bytes).and_then(|objects| amdgpu::read(&objects[0])).and_then(|_| {
                Err(input!("a code object needs an AMD GPU, and the cpu back end runs only source; `hiptime inspect` reads it without one"))
            }),
        };
        built.map_err(|error| error.within(code.name()))
    }

    fn compile(&self, sources: &Sources, entries: &[Option<String>]) -> Result<Built> {
        entries.iter().flatten().try_for_each(|entry| check_entry(entry))?;
        let key = sources.finish_key(self.identity(), entries);
        let cached = key
            .and_then(|key| cache::CODE.get(key))
            .and_then(|bytes| rmp_serde::from_slice::<(Built, Vec<Dependency>)>(&bytes).ok());
        if let Some((built, dependencies)) = cached
            && dependencies.iter().all(Dependency::is_unchanged)
        {
            return Ok(built);
        }
        let began = SystemTime::now();
        let has_lockstep = !matches!(self, Toolchain::Host { .. } | Toolchain::Observed { .. });
        let (built, files_read) = compiling::compile(self.compilers()?, sources, entries, has_lockstep)?;
        // Temporary files are gone by now.
        let others = files_read.iter().filter(|path| path.exists() && !sources.covers(path));
        let dependencies = Option::<Vec<_>>::from_iter(others.map(|path| Dependency::new(path, began)));
        // A header that was edited while the compiler ran would leave this code under the old key.
        if let Some((key, dependencies)) = key.zip(dependencies)
            && self.key(sources.code, entries).is_ok_and(|now| now == Some(key))
        {
            cache::CODE.put(key, &rmp_serde::to_vec(&(&built, dependencies)).unwrap_or_default());
        }
        Ok(built)
    }
}

fn select_for_amd(bytes: &[u8], device: &str, entries: &[Option<String>]) -> Result<Built> {
    let mut objects = Vec::new();
    let mut metadata = Vec::new();
    let mut unreadable = None;
    // An entry for another GPU may be of a version that is not read here, which is no reason to refuse this GPU's.
    bundle::visit_objects(bytes, &mut |object| {
        match amdgpu::read(object) {
            Ok(read) => {
                objects.push(if target::fit(&read.target, device).is_some() { object.to_vec() } else { Vec::new() });
                metadata.push(read);
            }
            Err(error) => unreadable = Some(error),
        }
        Ok(())
    })?;
    let mut fitting: Vec<_> =
        (0..objects.len()).filter_map(|index| Some((target::fit(&metadata[index].target, device)?, index))).collect();
    if fitting.is_empty() {
        let targets: BTreeSet<_> = metadata.iter().map(|metadata| &metadata.target).collect();
        let unfit = format!("it has code for {}, and the GPU is {device}", list(&targets));
        return Err(match unreadable {
            None => input!("{unfit}; compile it with --offload-arch={device}"),
            Some(error) if targets.is_empty() => error,
            Some(error) => error.within(format_args!("{unfit}; another entry cannot be read")),
        });
    }
    // Each kernel comes from the closest fit that has it.
    fitting.sort_by_key(|(fit, _)| std::cmp::Reverse(*fit));
    let mut seen = BTreeSet::new();
    let all = fitting
        .iter()
        .flat_map(|&(_, index)| metadata[index].kernels.iter().map(move |kernel| (index, kernel.name.as_str())));
    let kernels: Vec<_> = all.filter(|(_, name)| seen.insert(*name)).collect();
    let names = Names::new(kernels.iter().map(|(_, name)| *name));

    let mut built = Built { compiler: compiler_of(&objects[fitting[0].1]), ..Default::default() };
    let mut image_of = HashMap::new();
    for entry in entries {
        let (index, name) = kernels[names.find(entry.as_deref())?];
        let image = *image_of.entry(index).or_insert_with(|| {
            built.images.push(std::mem::take(&mut objects[index]).into());
            built.images.len() - 1
        });
        built.entries.push((image, name.into()));
        built.declared.push(Declared { numbers: numbers_in(&parameter_list(name, &[]), &[]), ..Default::default() });
    }
    if entries.is_empty() {
        built.images.push(objects.swap_remove(fitting[0].1).into());
    }
    Ok(built)
}
