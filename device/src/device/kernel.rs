use super::arguments::{MOST_ARGUMENT_BYTES, pack};
use super::backend::{self, ARGUMENT_SLACK, Handle};
use super::module::Module;
use super::{AsArg, Buffer, Context, LaunchConfig};
use crate::code::{Built, Code, Declared, LeftOut, Location, Names, Signature, WritableVariable};
use crate::code::{demangle, variables, writable_variables};
use crate::error::{Error, Result, input, require};
use crate::tensor::{DType, Shape};
use std::fmt;
use std::mem::MaybeUninit;
use std::sync::Arc;

/// A loaded kernel. Clones share it.
#[derive(Clone)]
pub struct Kernel(Arc<Loaded>);

struct Loaded {
    name: String,
    function: Handle<backend::Function>,
    signature: Signature,
    declared: Declared,
    module: Arc<Module>,
}

impl Loaded {
    fn find(ctx: &Context, module: Arc<Module>, symbol: &str, name: &str) -> Result<Self> {
        let (function, signature) = ctx.backend().function(&module.handle, symbol)?;
        Ok(Loaded { name: name.into(), function, signature, declared: Declared::default(), module })
    }
}

#[repr(align(16))]
pub(super) struct ArgumentBlock([MaybeUninit<u8>; MOST_ARGUMENT_BYTES + ARGUMENT_SLACK]);

impl ArgumentBlock {
    #[inline]
    pub fn new() -> Self {
        ArgumentBlock([MaybeUninit::uninit(); _])
    }
}

impl Kernel {
    /// Compiles `code` if it is source, and loads the kernel `entry`: a C or C++ name, or `None` for the only one.
    ///
    /// # Safety
    /// A kernel can write anywhere in this process, or crash it. The caller vouches for the code, and for the
    /// arguments of every launch. To run code that you do not trust, time it as a `hiptime::Program`.
    pub unsafe fn load(ctx: &Context, code: &Code, entry: Option<&str>) -> Result<Self> {
        let built = ctx.toolchain().build(code, &[entry.map(String::from)])?;
        Ok(unsafe { Self::load_all(ctx, &built) }.map_err(|error| error.within(code.name()))?.swap_remove(0))
    }

    /// Loads several kernels that share their module, and so its variables.
    ///
    /// # Safety
    /// As for [`Kernel::load`].
    #[doc(hidden)]
    pub unsafe fn load_all(ctx: &Context, built: &Built) -> Result<Vec<Self>> {
        let load = |image: &[u8]| {
            let handle = unsafe { ctx.backend().load(image.to_vec()) }?;
            let module = Module::new(ctx.identity(), handle, built.compiler.clone());
            Ok(Arc::new(Module {
                variables: variables(image),
                writable: writable_variables(image),
                left_out: built.left_out.clone(),
                ..module
            }))
        };
        let modules = built.images.iter().map(|image| load(image)).collect::<Result<Vec<_>>>()?;
        let kernel = |(index, (image, symbol)): (usize, &(usize, String))| {
            let loaded = Loaded::find(ctx, modules[*image].clone(), symbol, &demangle(symbol))?;
            let declared = built.declared.get(index).cloned().unwrap_or_default();
            Ok(Kernel(Arc::new(Loaded { declared, ..loaded })))
        };
        built.entries.iter().enumerate().map(kernel).collect()
    }

    pub(super) fn in_module(ctx: &Context, module: Arc<Module>, symbol: &str, name: &str) -> Result<Self> {
        Ok(Kernel(Arc::new(Loaded::find(ctx, module, symbol, name)?)))
    }

    /// Its name as C++ writes it.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Checks the launch against the kernel and the device, and queues it. It allocates nothing and does not wait.
    #[inline]
    pub fn launch(&self, ctx: &Context, config: &LaunchConfig, arguments: &[impl AsArg]) -> Result<()> {
        let mut block = ArgumentBlock::new();
        let arguments = self.check_and_pack(ctx, config, arguments, &mut block)?;
        // SAFETY: the arguments fit the signature, and the block is longer than any of them by the slack.
        unsafe { ctx.backend().launch(&ctx.stream, &self.0.function, config, arguments) }
    }

    /// The `__constant__` or `__device__` variable `name` of the kernel's module, to read or write as bytes.
    pub fn variable(&self, ctx: &Context, name: &str) -> Result<Buffer> {
        ctx.check_owns(self.0.module.identity, "kernel")?;
        let known = &self.0.module.variables;
        let symbol = if known.is_empty() {
            name
        } else {
            &known[Names::new(known.iter().map(String::as_str)).find_variable(name)?]
        };
        let (address, bytes) = ctx.backend().variable(&self.0.module.handle, symbol)?;
        require!(bytes > 0, "the variable `{name}` has no size");
        self.bytes_at(ctx, address, bytes)
    }

    fn bytes_at(&self, ctx: &Context, address: u64, bytes: u64) -> Result<Buffer> {
        Ok(Buffer::kept_by(ctx, address, &Shape::new(DType::U8, &[bytes])?, self.0.module.clone()))
    }

    /// Every variable of its module that a run can change, by name. Only kernels may touch the static ones.
    #[doc(hidden)]
    pub fn writable_variables(&self, ctx: &Context) -> Result<Vec<(String, Buffer)>> {
        let module = &self.0.module;
        let find = |WritableVariable { symbol, location }: &WritableVariable| {
            let name = demangle(symbol);
            let look_up = |symbol| {
                let found = ctx.backend().variable(&module.handle, symbol);
                found.map_err(|error| error.within(format_args!("saving the variable `{name}`")))
            };
            let (address, bytes) = match location {
                Location::Exported => look_up(symbol)?,
                Location::Beside { anchor, distance, bytes } => {
                    (look_up(anchor)?.0.wrapping_add_signed(*distance), *bytes)
                }
                Location::Unknown => {
                    return Err(input!(
                        "the runtime cannot find the static variable `{name}`, so it cannot be put back between runs; give the source, or compile it with a __device__ variable that is not static"
                    ));
                }
            };
            Ok((name, self.bytes_at(ctx, address, bytes)?))
        };
        module.writable.iter().map(find).collect()
    }

    /// Equal for kernels that share their variables.
    #[doc(hidden)]
    pub fn module_identity(&self) -> usize {
        Arc::as_ptr(&self.0.module).addr()
    }

    #[doc(hidden)]
    pub fn declared(&self) -> &Declared {
        &self.0.declared
    }

    #[doc(hidden)]
    pub fn left_out(&self) -> &LeftOut {
        &self.0.module.left_out
    }

    pub(super) fn compiler(&self) -> Option<&str> {
        self.0.module.compiler.as_deref()
    }

    #[doc(hidden)]
    pub fn signature(&self) -> &Signature {
        &self.0.signature
    }

    pub(super) fn function(&self) -> &Handle<backend::Function> {
        &self.0.function
    }

    #[inline]
    pub(super) fn check_and_pack<'b>(
        &self,
        ctx: &Context,
        config: &LaunchConfig,
        arguments: &[impl AsArg],
        block: &'b mut ArgumentBlock,
    ) -> Result<&'b [u8]> {
        let Loaded { name, signature, module, .. } = &*self.0;
        let checked = ctx.check_owns(module.identity, "kernel").and_then(|()| config.check(ctx.info(), signature));
        checked
            .and_then(|()| pack(ctx, signature, arguments, &mut block.0))
            .map_err(|error: Error| error.within(format_args!("kernel {name}")))
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Kernel({})", self.name())
    }
}
