use super::triton::TritonLaunch;
use super::{Argument, BufferSpec};
use crate::code::{Code, required_block};
use crate::device::LaunchConfig;
use crate::error::{Result, input, require};
use crate::tensor::{DType, Fill, Shape};
use serde::{Deserialize, Serialize};

/// A kernel with its launch and its arguments, as plain data.
///
/// ```
/// use hiptime::{Code, KernelCall};
/// let source = "__global__ void twice(float *x) { x[blockIdx.x * blockDim.x + threadIdx.x] *= 2; }";
/// let call = KernelCall::new(Code::source(source)).grid(&[4]).block(&[256]).args(["f32:1024".parse()?]);
/// # Ok::<(), hiptime::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KernelCall {
    pub(crate) code: Code,
    pub(crate) entry: Option<String>,
    extent: Vec<u64>,
    in_work_items: bool,
    block: Vec<u64>,
    shared_bytes: Option<u32>,
    pub(crate) args: Vec<Argument>,
    /// How many of the last arguments are Triton's own.
    pub(crate) appended_args: usize,
    pub(crate) symbols: Vec<(String, Argument)>,
    #[serde(skip)]
    pub(crate) trusted: bool,
}

impl KernelCall {
    /// A call of the only kernel in `code`. It still needs a grid and, unless its code states one, a block.
    pub fn new(code: Code) -> Self {
        KernelCall {
            code,
            entry: None,
            extent: Default::default(),
            in_work_items: false,
            block: Default::default(),
            shared_bytes: None,
            args: Default::default(),
            appended_args: 0,
            symbols: Default::default(),
            trusted: false,
        }
    }

    /// Names the kernel: a C name, or a C++ one such as `scale<float, 4>`.
    pub fn entry(self, name: impl Into<String>) -> Self {
        KernelCall { entry: Some(name.into()), ..self }
    }

    /// The size of the launch in blocks, in one to three dimensions.
    pub fn grid(self, blocks: &[u64]) -> Self {
        KernelCall { extent: blocks.into(), in_work_items: false, ..self }
    }

    /// The size of the launch in work-items, in place of [`KernelCall::grid`].
    pub fn global(self, work_items: &[u64]) -> Self {
        KernelCall { extent: work_items.into(), in_work_items: true, ..self }
    }

    /// The threads of a block, in one to three dimensions.
    pub fn block(self, threads: &[u64]) -> Self {
        KernelCall { block: threads.into(), ..self }
    }

    /// The dynamic shared memory of a block.
    pub fn shared(self, bytes: u32) -> Self {
        KernelCall { shared_bytes: Some(bytes), ..self }
    }

    /// Appends arguments.
    pub fn args(mut self, arguments: impl IntoIterator<Item = Argument>) -> Self {
        self.args.extend(arguments);
        self
    }

    /// Fills a `__constant__` or `__device__` array from a buffer.
    pub fn symbol(mut self, name: impl Into<String>, buffer: impl Into<Argument>) -> Self {
        self.symbols.push((name.into(), buffer.into()));
        self
    }

    /// Lets the kernel run in this process. Without this it runs in a worker process.
    ///
    /// # Safety
    /// As for [`Kernel::load`](crate::Kernel::load).
    pub unsafe fn trust(self) -> Self {
        KernelCall { trusted: true, ..self }
    }

    /// See [`Program::with_code`](super::Program::with_code). It is yet to be [completed](Self::complete).
    pub(super) fn with_code(mut self, code: Code) -> Self {
        self.args.truncate(self.args.len() - std::mem::take(&mut self.appended_args));
        let entry = self.entry.take().filter(|entry| code.may_define(entry));
        KernelCall { code: code.with_options_of(&self.code), entry, trusted: false, ..self }
    }

    /// What its new buffers are called within the step, in order.
    pub(super) fn own_buffer_names(&self) -> impl Iterator<Item = String> {
        let args = self.args.iter().enumerate().flat_map(|(place, argument)| {
            let is_struct = matches!(argument, Argument::Struct(_));
            let name = move |field| if is_struct { format!("arg{place}_{field}") } else { format!("arg{place}") };
            argument.leaves().into_iter().enumerate().map(move |(field, leaf)| (name(field), leaf))
        });
        let all = args.chain(self.symbols.iter().map(|(name, argument)| (name.replace(':', "_"), argument)));
        all.filter(|(_, argument)| matches!(argument, Argument::Buffer(_))).map(|(name, _)| name)
    }

    /// Its arguments, with structs taken apart, and then what fills its symbols.
    pub(super) fn leaves(&self) -> impl Iterator<Item = &Argument> {
        self.args.iter().chain(self.symbols.iter().map(|(_, argument)| argument)).flat_map(Argument::leaves)
    }

    pub(super) fn leaves_mut(&mut self) -> impl Iterator<Item = &mut Argument> {
        self.args.iter_mut().chain(self.symbols.iter_mut().map(|(_, argument)| argument)).flat_map(Argument::leaves_mut)
    }

    pub(crate) fn default_name(&self) -> String {
        let stem = || Some(self.code.path()?.file_stem()?.to_string_lossy().into());
        self.entry.clone().or_else(stem).unwrap_or_else(|| "kernel".into())
    }

    /// Fills in what Triton's file says, and checks all that needs no device.
    pub(super) fn complete(mut self) -> Result<Self> {
        self.code.check_options()?;
        if !self.code.is_source()
            && let Some(path) = self.code.path()
            && let Some(triton) = TritonLaunch::beside(path)?
        {
            let block = u64::from(triton.block());
            let agrees =
                self.block.is_empty() || (self.block[0] == block && self.block[1..].iter().all(|&size| size == 1));
            require!(agrees, "Triton compiled this kernel for a block of {block}; leave the block out");
            require!(
                self.shared_bytes.is_none_or(|bytes| bytes >= triton.shared),
                "this Triton kernel needs {} bytes of shared memory; leave the size out",
                triton.shared
            );
            self.block = vec![block];
            self.shared_bytes = self.shared_bytes.or(Some(triton.shared));
            let blocks =
                self.config()?.global.iter().fold(1u64, |all, &items| all.saturating_mul(items)).div_ceil(block.max(1));
            for bytes in triton.scratch() {
                let buffer = || {
                    BufferSpec::new(Shape::new(DType::U8, &[bytes.saturating_mul(blocks)])?, Fill::Zeros)
                        .map(BufferSpec::scratch)
                };
                self.args.push(if bytes == 0 { Argument::Null } else { buffer()?.into() });
                self.appended_args += 1;
            }
            self.entry.get_or_insert(triton.name);
        }
        if self.block.is_empty() && !self.code.is_source() {
            self.block =
                required_block(&self.code, self.entry.as_deref()).into_iter().flatten().map(u64::from).collect();
        }
        Ok(self)
    }

    pub(crate) fn config(&self) -> Result<LaunchConfig> {
        require!(
            !self.extent.is_empty(),
            "the launch has no size; give a grid in blocks (--grid) or a global size in work-items (--global)"
        );
        require!(!self.block.is_empty(), "the launch has no block size; give one (--block), like 256");
        let three = |what, sizes: &[u64]| {
            require!(sizes.len() <= 3, "the {what} has {} dimensions; give one to three", sizes.len());
            require!(!sizes.contains(&0), "the {what} has a dimension of 0; each must be at least 1");
            Ok([0, 1, 2].map(|axis| sizes.get(axis).copied().unwrap_or(1)))
        };
        let extent = three("grid", &self.extent)?;
        let block = three("block", &self.block)?;
        let global =
            [0, 1, 2].map(|axis| extent[axis].saturating_mul(if self.in_work_items { 1 } else { block[axis] }));
        let narrow = |axis: usize| {
            u32::try_from(block[axis]).map_err(|_| input!("the block is too large: {} threads", block[axis]))
        };
        Ok(LaunchConfig::work_items(global, [narrow(0)?, narrow(1)?, narrow(2)?])
            .shared(self.shared_bytes.unwrap_or(0)))
    }
}
