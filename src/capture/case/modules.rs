//! The code that each of the application's kernels came from.

use super::memory::{Addresses, range_from};
use crate::capture::paused::Arg::{At, Value};
use crate::capture::paused::{Paused, word};
use crate::code::{Parameter, amdgpu, bundle, fit};
use crate::error::{Result, input};
use crate::pattern::Pattern;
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
    pub declarations: Vec<amdgpu::Declaration>,
    origin: Origin,
}

fn read_objects(image: &[u8]) -> Result<Vec<Arc<CodeObject>>> {
    let mut objects = Vec::new();
    for bytes in bundle::unpack(image)? {
        objects.push(Arc::new(CodeObject { metadata: amdgpu::read(&bytes)?, hash: blake3::hash(&bytes), bytes }));
    }
    Ok(objects)
}

fn objects_in(image: Result<Vec<u8>>, pattern: &Pattern) -> Objects {
    let mut objects = image.and_then(|image| read_objects(&image)).map_err(|error| error.to_string())?;
    objects.retain(|object| object.metadata.kernels.iter().any(|kernel| pattern.matches(&kernel.name)));
    Ok(objects)
}

impl Modules {
    /// Learns from the function that has just returned.
    pub fn learn(&mut self, paused: &Paused, pattern: &Pattern) -> Result<()> {
        let [result, _, source, symbol, _] = paused.pause.arguments;
        let name = paused.name.as_str();
        if name == "hipModuleGetFunction" {
            let function = paused.read_word(result)?;
            let symbol = paused.read_text(symbol)?;
            self.add_function(function, source, &symbol);
        } else if name == "hipGetFuncBySymbol" {
            self.functions.insert(paused.read_word(result)?, Origin::HostFunction(source));
        } else if name.starts_with("hipModuleLoad") {
            let module = paused.read_word(result)?;
            let objects = objects_in(paused.loaded_image(), pattern);
            // A load that failed leaves the handle of an earlier one in its place.
            if objects.is_ok() || !self.images.contains_key(&module) {
                self.images.insert(module, objects);
            }
        }
        Ok(())
    }

    /// Tensile asks every module in turn, and a lookup that fails leaves an earlier handle in its place.
    fn add_function(&mut self, function: u64, module: u64, symbol: &[u8]) {
        let has_symbol =
            |object: &Arc<CodeObject>| object.metadata.kernels.iter().any(|kernel| kernel.name.as_bytes() == symbol);
        let is_its_own = match self.images.get(&module) {
            Some(Ok(objects)) => objects.iter().any(has_symbol),
            _ => !self.functions.contains_key(&function),
        };
        if is_its_own {
            self.functions.insert(function, Origin::Module(module));
        }
    }

    /// `None` if its image was not seen.
    fn objects_of(&mut self, paused: &Paused, origin: Origin, pattern: &Pattern) -> Result<Option<Objects>> {
        match origin {
            Origin::Module(module) => Ok(self.images.get(&module).cloned()),
            Origin::HostFunction(function) => {
                let image = paused.request(Request::BINARY_OF, &[Value(function)], &[])?;
                if image == 0 {
                    return Ok(None);
                }
                let objects = self.images.entry(image).or_insert_with(|| objects_in(paused.image_at(image), pattern));
                Ok(Some(objects.clone()))
            }
        }
    }

    pub fn code_of(
        &mut self,
        paused: &Paused,
        function: u64,
        symbol: &str,
        pattern: &Pattern,
        target: &str,
    ) -> Result<KernelCode> {
        let origin = self.functions.get(&function).copied().unwrap_or(Origin::HostFunction(function));
        let objects = self.objects_of(paused, origin, pattern)?.ok_or_else(|| {
            input!("its code came neither with the program nor from hipModuleLoad, but perhaps from hipLibraryLoad")
        })?;
        let objects = objects.map_err(|cause| input!("its code cannot be read: {cause}"))?;
        let candidates = objects.iter().filter_map(|object| {
            let kernel = object.metadata.kernels.iter().find(|kernel| kernel.name == symbol)?;
            Some((fit(&object.metadata.target, target)?, object, kernel))
        });
        let (_, object, kernel) = candidates.max_by_key(|(fit, ..)| *fit).ok_or_else(|| {
            let targets = list(objects.iter().map(|object| &object.metadata.target));
            input!(
                "it has no code object for {target}, only for [{targets}]; the runtime may have compiled it from SPIR-V"
            )
        })?;
        Ok(KernelCode {
            object: object.clone(),
            parameters: kernel.parameters().collect(),
            declarations: kernel.declarations(),
            origin,
        })
    }
}

/// A call's input: room for two words of output, and then the symbol.
fn input_naming(symbol: &str) -> Vec<u8> {
    [&[0; 16], symbol.as_bytes(), &[0]].concat()
}

fn variable_of_module(paused: &Paused, module: u64, symbol: &str) -> Result<Option<Addresses>> {
    let arguments = [At(0), At(8), Value(module), At(16)];
    let output = paused.try_call("hipModuleGetGlobal", &arguments, &input_naming(symbol), 16)?;
    Ok(output.map(|output| range_from(word(&output, 0), word(&output, 8))))
}

/// One that was registered with the same binary as this host function.
fn variable_of_binary(paused: &Paused, function: u64, symbol: &str) -> Result<Option<Addresses>> {
    let on_host = paused.request(Request::VARIABLE_OF, &[Value(function), At(16)], &input_naming(symbol))?;
    if on_host == 0 {
        return Ok(None);
    }
    let address = paused.try_call("hipGetSymbolAddress", &[At(0), Value(on_host)], &[], 8)?;
    let size = paused.try_call("hipGetSymbolSize", &[At(0), Value(on_host)], &[], 8)?;
    Ok(address.zip(size).map(|(address, size)| range_from(word(&address, 0), word(&size, 0))))
}

impl KernelCode {
    /// Where a variable of its module is, if the runtime tells.
    pub fn variable(&self, paused: &Paused, symbol: &str) -> Result<Option<Addresses>> {
        let range = match self.origin {
            Origin::Module(module) => variable_of_module(paused, module, symbol)?,
            Origin::HostFunction(function) => variable_of_binary(paused, function, symbol)?,
        };
        Ok(range.filter(|range| !range.is_empty()))
    }
}
