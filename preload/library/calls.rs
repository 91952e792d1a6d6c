//! Which of the runtime's functions matter. They are known by name, so no version's numbers are assumed.

use crate::launches::Form;
use crate::runtime::Runtime;
use core::sync::atomic::{AtomicU8, Ordering::Relaxed};

#[derive(Clone, Copy, PartialEq)]
pub enum Call {
    Launch(Form),
    GraphLaunch,
    /// It makes or changes an executable graph.
    Graph,
    /// It loads code, or gives a kernel's handle.
    Module,
    /// It maps memory or records a graph, which only a capture needs to know.
    Setup,
    Other,
}

/// By the starts of their names. The first that fits counts.
static CALLS: [(&str, Call); 31] = [
    ("hipLaunchKernelExC", Call::Launch(Form::Config)),
    ("hipLaunchKernel", Call::Launch(Form::Kernel)),
    ("hipExtLaunchKernel", Call::Launch(Form::Kernel)),
    ("hipLaunchCooperativeKernelMultiDevice", Call::Launch(Form::KernelList)),
    ("hipExtLaunchMultiKernelMultiDevice", Call::Launch(Form::KernelList)),
    ("hipLaunchCooperativeKernel", Call::Launch(Form::Cooperative)),
    ("hipModuleLaunchKernelExt", Call::Other),
    ("hipModuleLaunchKernel", Call::Launch(Form::Module)),
    ("hipModuleLaunchCooperativeKernelMultiDevice", Call::Launch(Form::ModuleList)),
    ("hipModuleLaunchCooperativeKernel", Call::Launch(Form::ModuleCooperative)),
    ("hipExtModuleLaunchKernel", Call::Launch(Form::ExtModule)),
    ("hipHccModuleLaunchKernel", Call::Launch(Form::ExtModule)),
    ("hipDrvLaunchKernelEx", Call::Launch(Form::ModuleConfig)),
    ("hipGraphLaunch", Call::GraphLaunch),
    ("hipGraphInstantiate", Call::Graph),
    ("hipGraphExec", Call::Graph),
    ("hipDrvGraphExec", Call::Graph),
    ("hipGraphNodeSetEnabled", Call::Graph),
    ("hipModuleLoad", Call::Module),
    ("hipModuleGetFunction", Call::Module),
    ("hipGetFuncBySymbol", Call::Module),
    ("hipMemAddressReserve", Call::Setup),
    ("hipMemAddressFree", Call::Setup),
    ("hipMemMap", Call::Setup),
    ("hipMemUnmap", Call::Setup),
    ("hipHostRegister", Call::Setup),
    ("hipHostUnregister", Call::Setup),
    ("hipHostGetDevicePointer", Call::Setup),
    ("hipStreamBeginCapture", Call::Setup),
    ("hipStreamEndCapture", Call::Setup),
    ("", Call::Other),
];

/// For each function's number, one more than its place in [`CALLS`]; 0 until it is first called.
pub struct KnownCalls([AtomicU8; 1024]);

impl KnownCalls {
    pub const fn new() -> Self {
        KnownCalls([const { AtomicU8::new(0) }; _])
    }

    pub fn get(&self, runtime: &Runtime, operation: u32) -> Call {
        let Some(known) = self.0.get(operation as usize) else { return Call::Other };
        if known.load(Relaxed) == 0 {
            let name = runtime.call_name(operation);
            let place = CALLS.iter().position(|(start, _)| name.starts_with(start.as_bytes()));
            known.store(place.map_or(0, |place| place as u8 + 1), Relaxed);
        }
        CALLS.get(usize::from(known.load(Relaxed)).wrapping_sub(1)).map_or(Call::Other, |(_, call)| *call)
    }
}
