//! The code that each of the application's kernels came from.

use super::memory::Addresses;
use crate::capture::pattern::Pattern;
use crate::capture::paused::Arg::{At, Value};
use crate::capture::paused::{Paused, word};
use crate::code::{Parameter, amdgpu, bundle, fit};
use crate::error::{Result, input};
use crate::text::list;
use hiptime_preload::protocol::Request;
use std::collections::HashMap;
use std::sync::Arc;

pub(super) struct CodeObject {
    pub bytes: Vec<u8>,
    pub hash: blake3::Hash,
    pub metadata: amdgpu::Metadata,
}

/// An image's code objects that have a wanted kernel, or why it could not be read.
type Objects = Result<Vec<Arc<CodeObject>>, String>;

#[derive(Clone, Copy)]
enum Origin {
    Module(u64),
    HostFunction(u64),
}

/// Of one process.
#[derive(Default)]
pub(super) struct Modules {
    /// By a module's handle, or by a fat binary's address.
    images: HashMap<u64, Objects>,
    functions: HashMap<u64, Origin>,
}

pub(super) struct KernelCode {
    pub object: Arc<CodeObject>,
    pub parameters: Vec<Parameter>,
    origin: Origin,
}

fn objects_in(image: Result<Vec<u8>>, pattern: &Pattern) -> Objects {
    let read = |bytes: Vec<u8>| {
        Ok(Arc::new(CodeObject { metadata: amdgpu::read(&bytes)?, hash: blake3::hash(&bytes), bytes }))
    };
    let all = image.and_then(|image| bundle::unpack(&image)?.into_iter().map(read).collect::<Result<Vec<_>>>());
    let is_wanted =
        |object: &Arc<CodeObject>| object.metadata.kernels.iter().any(|kernel| pattern.matches(&kernel.name));
    Ok(all.map_err(|error| error.to_string())?.into_iter().filter(is_wanted).collect())
}

impl Modules {
    /// Learns from the function that has just returned.
    pub fn learn(&mut self, paused: &Paused, pattern: &Pattern) -> Result<()> {
        let ([result, _, source, symbol, _], name) = (paused.pause.arguments, paused.name.as_str());
        if name == "hipModuleGetFunction" {
            // Tensile asks every module in turn, and a lookup that fails leaves an earlier handle in its place.
            let (function, symbol) = (paused.read_word(result)?, paused.read_text(symbol)?);
            let has_it = |object: &Arc<CodeObject>| {
                object.metadata.kernels.iter().any(|kernel| kernel.name.as_bytes() == symbol)
            };
            let is_its_own = match self.images.get(&source) {
                Some(Ok(objects)) => objects.iter().any(has_it),
                _ => !self.functions.contains_key(&function),
            };
            if is_its_own {
                self.functions.insert(function, Origin::Module(source));
            }
        } else if name == "hipGetFuncBySymbol" {
            self.functions.insert(paused.read_word(result)?, Origin::HostFunction(source));
        } else if name.starts_with("hipModuleLoad") {
            let module = paused.read_word(result)?;
            // A load that failed leaves the handle of an earlier one in its place.
            match objects_in(paused.loaded_image(), pattern) {
                Ok(objects) => drop(self.images.insert(module, Ok(objects))),
                failure => drop(self.images.entry(module).or_insert(failure)),
            }
        }
        Ok(())
    }

    pub fn code_of(
        &mut self,
        paused: &Paused,
        function: u64,
        (symbol, pattern): (&str, &Pattern),
        target: &str,
    ) -> Result<KernelCode> {
        let origin = self.functions.get(&function).copied().unwrap_or(Origin::HostFunction(function));
        let objects = match origin {
            Origin::Module(module) => self.images.get(&module).cloned(),
            Origin::HostFunction(function) => match paused.request(Request::BINARY_OF, &[Value(function)], &[])? {
                0 => None,
                image => Some(
                    self.images.entry(image).or_insert_with(|| objects_in(paused.image_at(image), pattern)).clone(),
                ),
            },
        };
        let objects = objects.ok_or_else(|| {
            input!("its code came neither with the program nor from hipModuleLoad, but perhaps from hipLibraryLoad")
        })?;
        let objects = objects.map_err(|cause| input!("its code cannot be read: {cause}"))?;
        let found = objects.iter().filter_map(|object| {
            let kernel = object.metadata.kernels.iter().find(|kernel| kernel.name == symbol)?;
            Some((fit(&object.metadata.target, target)?, object, kernel))
        });
        let (_, object, kernel) = found.max_by_key(|(fit, ..)| *fit).ok_or_else(|| {
            let targets = list(objects.iter().map(|object| &object.metadata.target));
            input!(
                "it has no code object for {target}, only for [{targets}]; the runtime may have compiled it from SPIR-V"
            )
        })?;
        Ok(KernelCode { object: object.clone(), parameters: kernel.parameters().collect(), origin })
    }
}

impl KernelCode {
    /// Where a variable of its module is, if the runtime tells.
    pub fn variable(&self, paused: &Paused, symbol: &str) -> Result<Option<Addresses>> {
        let name = [&[0; 16], symbol.as_bytes(), &[0]].concat();
        let found = match self.origin {
            Origin::Module(module) => {
                paused.try_call("hipModuleGetGlobal", &[At(0), At(8), Value(module), At(16)], &name, 16)?
            }
            Origin::HostFunction(function) => {
                match paused.request(Request::VARIABLE_OF, &[Value(function), At(16)], &name)? {
                    0 => None,
                    on_host => {
                        let get = |function| paused.try_call(function, &[At(0), Value(on_host)], &[], 8);
                        get("hipGetSymbolAddress")?
                            .zip(get("hipGetSymbolSize")?)
                            .map(|(address, bytes)| [address, bytes].concat())
                    }
                }
            }
        };
        Ok(found
            .map(|found| word(&found, 0)..word(&found, 0).saturating_add(word(&found, 8)))
            .filter(|range| !range.is_empty()))
    }
}
