//! The structs that the prelude's C++ and this back end share.

use crate::code::{Class, HOST_SHARED_BYTES, Parameter, Signature};
use corosensei::Yielder;
use std::ffi::c_char;

/// `hiptime::Kernel` of prelude/cpu/launch.h.
#[repr(C)]
pub(super) struct Description {
    pub next: *const Description,
    pub name: *const c_char,
    /// Kind, size and offset.
    parameters: *const [u32; 3],
    parameter_count: usize,
    pub run_blocks: unsafe extern "C" fn(*mut Block, *const u8),
    pub run_thread: unsafe extern "C" fn(*mut Block, *const u8, u32),
    pub wave_size: u32,
}

impl Description {
    pub fn signature(&self) -> Signature {
        // SAFETY: the prelude made this array.
        let parameters = unsafe { std::slice::from_raw_parts(self.parameters, self.parameter_count) };
        let parameter = |&[kind, size, offset]: &[u32; 3]| Parameter {
            class: [Class::Pointer, Class::Integer, Class::Real, Class::Value][kind as usize],
            size: size as usize,
            offset: offset as usize,
        };
        Signature {
            parameters: Some(parameters.iter().map(parameter).collect()),
            partial_blocks: true,
            ..Default::default()
        }
    }
}

#[repr(C, align(64))]
pub(super) struct SharedMemory(pub [u8; HOST_SHARED_BYTES as usize]);

/// `hiptime::Block` of prelude/cpu/threads.h.
#[repr(C)]
pub(super) struct Block {
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub global: [u64; 3],
    pub next: u64,
    pub end: u64,
    pub park: unsafe extern "C" fn(*mut Block, u32, u32, u64),
    pub fiber: *const Yielder<(), ()>,
    pub active: u64,
    pub lanes: [u64; 64],
    pub arrived: u64,
    pub votes: u64,
    pub shared: Box<SharedMemory>,
    pub is_reversed: bool,
    // The kernel does not see the rest.
    pub kernel: *const Description,
    pub arguments: *const u8,
    /// The thread that a fiber at rest takes up when it is resumed. `None` is the loop over blocks.
    pub task: Option<u32>,
    /// Why the last fiber came back.
    pub parked: Option<Parked>,
}

#[derive(Clone, Copy)]
pub(super) struct Parked {
    pub thread: u32,
    pub site: u32,
    pub value: u64,
}
