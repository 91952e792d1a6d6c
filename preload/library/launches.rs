//! The arguments of each launch call, laid out as in HIP's hip_prof_str.h. A `_copy` there is never filled.

use crate::protocol::{Launch, Shape};

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Kernel,
    Cooperative,
    Module,
    ModuleCooperative,
    ExtModule,
    Config,
    ModuleConfig,
    KernelList,
    ModuleList,
}

type Sizes = [u32; 3];

/// `hipLaunchKernel` and its kin. `Shared` is the type of the size of shared memory.
#[repr(C)]
struct Kernel<Shared, const COPIES: usize> {
    function: u64,
    grid: Sizes,
    block: Sizes,
    parameters: u64,
    _copy: [u64; COPIES],
    shared_bytes: Shared,
    stream: u64,
}

/// `hipModuleLaunchKernel` and its kin. Not all have `extra` after it.
#[repr(C)]
struct Module<Shared> {
    function: u64,
    extent: Sizes,
    block: Sizes,
    shared_bytes: Shared,
    stream: u64,
    parameters: u64,
}

#[repr(C)]
struct WithExtra<Start> {
    start: Start,
    _copy: u64,
    extra: u64,
}

/// `hipLaunchConfig_t` and `HIP_LAUNCH_CONFIG`.
#[repr(C)]
struct Config {
    grid: Sizes,
    block: Sizes,
    shared_bytes: u32,
    stream: u64,
    attributes: u64,
    attribute_count: u32,
}

#[repr(C)]
struct Configured {
    config: *const Config,
    _copy: Config,
    function: u64,
    parameters: u64,
}

#[repr(C)]
struct List<Item> {
    items: *const Item,
    _copy: Item,
    count: u32,
}

impl<Shared: Copy + Into<u64>, const COPIES: usize> Kernel<Shared, COPIES> {
    fn launch(&self, form: u32) -> Launch {
        let Kernel { function, parameters, stream, .. } = *self;
        let shape = Shape::of_blocks(self.grid, self.block, self.shared_bytes.into() as u32);
        Launch { function, parameters, stream, shape, form, ..Default::default() }
    }
}

impl<Shared: Copy + Into<u64>> Module<Shared> {
    fn launch(&self, form: u32, extra: u64) -> Launch {
        let Module { function, parameters, stream, .. } = *self;
        let shape = Shape::of_blocks(self.extent, self.block, self.shared_bytes.into() as u32);
        Launch { function, parameters, extra, stream, shape, form, ..Default::default() }
    }
}

impl Configured {
    unsafe fn launch(&self, extra: u64) -> Option<Launch> {
        let Config { grid, block, shared_bytes, stream, attributes, attribute_count } =
            *unsafe { self.config.as_ref() }?;
        let (function, parameters, shape) =
            (self.function, self.parameters, Shape::of_blocks(grid, block, shared_bytes));
        Some(Launch { function, parameters, extra, stream, shape, attributes, attribute_count, form: Launch::PLAIN })
    }
}

impl<Item> List<Item> {
    unsafe fn get(&self, place: u32) -> Option<&Item> {
        (place < self.count && !self.items.is_null()).then(|| unsafe { &*self.items.add(place as usize) })
    }
}

/// The call's launch at `place`. Only a list has more than one.
///
/// # Safety
/// `arguments` are those of a call of this form.
pub unsafe fn read(form: Form, arguments: usize, place: u32) -> Option<Launch> {
    unsafe fn at<'a, T>(address: usize) -> &'a T {
        unsafe { &*(address as *const T) }
    }
    unsafe {
        Some(match form {
            Form::KernelList => at::<List<Kernel<u64, 0>>>(arguments).get(place)?.launch(Launch::ON_SEVERAL_DEVICES),
            Form::ModuleList => at::<List<Module<u32>>>(arguments).get(place)?.launch(Launch::ON_SEVERAL_DEVICES, 0),
            _ if place > 0 => return None,
            Form::Kernel => at::<Kernel<u64, 1>>(arguments).launch(Launch::PLAIN),
            Form::Cooperative => at::<Kernel<u32, 1>>(arguments).launch(Launch::COOPERATIVE),
            Form::ModuleCooperative => at::<Module<u32>>(arguments).launch(Launch::COOPERATIVE, 0),
            Form::Module => {
                let WithExtra { start, extra, .. } = at::<WithExtra<Module<u32>>>(arguments);
                start.launch(Launch::PLAIN, *extra)
            }
            Form::ExtModule => {
                let WithExtra { start, extra, .. } = at::<WithExtra<Module<u64>>>(arguments);
                let mut launch = start.launch(Launch::PLAIN, *extra);
                // Its sizes are work-items, and the runtime shrinks a block that is larger than all of them.
                launch.shape.global = start.extent.map(u64::from);
                launch.shape.block.iter_mut().zip(start.extent).for_each(|(block, all)| *block = all.min(*block));
                launch
            }
            Form::Config => at::<Configured>(arguments).launch(0)?,
            Form::ModuleConfig => {
                let WithExtra { start, extra, .. } = at::<WithExtra<Configured>>(arguments);
                start.launch(*extra)?
            }
        })
    }
}
