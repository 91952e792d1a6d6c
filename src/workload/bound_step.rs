//! A step with its buffers' addresses filled in.

use super::ops::gemm::GemmCall;
use super::program::Action;
use super::{Argument, KernelCall};
use crate::code::Class;
use crate::device::{Arg, Buffer, Context, Kernel, Launch};
use crate::error::{Error, Result};
use crate::text::count;

/// A library's call may make a few launches, of whose arguments nothing is known.
const LIBRARY_ARGUMENT_BYTES: usize = 4096;

pub(super) enum BoundStep {
    Launches(Vec<Launch>),
    Library(GemmCall),
}

impl BoundStep {
    /// `buffer` gives what a name or a view means.
    pub fn new(
        ctx: &Context,
        action: &Action,
        kernel: Option<&Kernel>,
        buffer: impl Fn(&str) -> Buffer,
    ) -> Result<Self> {
        match action {
            Action::Op { op, inputs, out } => {
                let inputs = Vec::from_iter(inputs.iter().map(|name| buffer(name)));
                let inputs = Vec::from_iter(&inputs);
                match op.as_gemm() {
                    Some(settings) => GemmCall::new(ctx, settings, &inputs, &buffer(out)).map(Self::Library),
                    None => op.bind(ctx, &inputs, &buffer(out)).map(Self::Launches),
                }
            }
            Action::Kernel(call) => kernel
                .iter()
                .map(|kernel| bind_call(ctx, kernel, call, &buffer))
                .collect::<Result<_>>()
                .map(Self::Launches),
        }
    }

    pub fn launches(&self) -> &[Launch] {
        if let Self::Launches(launches) = self { launches } else { &[] }
    }

    pub fn library(&self) -> Option<&str> {
        if let Self::Library(call) = self { Some(&call.library) } else { None }
    }

    /// The bytes of each launch's arguments. A library's call counts as one launch.
    pub fn argument_sizes(&self) -> impl Iterator<Item = usize> {
        self.launches().iter().map(Launch::argument_bytes).chain(self.library().map(|_| LIBRARY_ARGUMENT_BYTES))
    }

    /// `before_launch` is given each of its [argument sizes](BoundStep::argument_sizes).
    #[inline]
    pub fn queue(&self, stream: &Context, mut before_launch: impl FnMut(usize)) -> Result<()> {
        match self {
            Self::Launches(launches) => launches.iter().try_for_each(|launch| {
                before_launch(launch.argument_bytes());
                launch.queue(stream)
            }),
            Self::Library(call) => {
                before_launch(LIBRARY_ARGUMENT_BYTES);
                stream.as_current(|| call.queue(stream))
            }
        }
    }
}

pub(super) fn bind_call(
    ctx: &Context,
    kernel: &Kernel,
    call: &KernelCall,
    buffer: impl Fn(&str) -> Buffer,
) -> Result<Launch> {
    let taken = kernel.signature().parameters.as_ref().map_or(call.args.len(), Vec::len);
    if call.appended_args > 0 && taken != call.args.len() {
        return Err(Error::Mismatch(format!(
            "kernel {}: it takes {} besides Triton's own, and was given {}; leave out constexpr arguments and those that Triton specialised",
            kernel.name(),
            count(taken.saturating_sub(call.appended_args), "argument"),
            call.args.len() - call.appended_args
        )));
    }
    enum Value {
        Buffer(Buffer),
        Bytes(Vec<u8>),
        Plain(Arg<'static>),
    }
    let value = |(place, argument): (usize, &Argument)| {
        // AMD's compilers pass a struct of one pointer as that pointer.
        let parameter = kernel.signature().parameters.as_ref().and_then(|all| all.get(place));
        let argument = match argument.leaves()[..] {
            [only] if parameter.is_some_and(|parameter| parameter.class == Class::Pointer) => only,
            _ => argument,
        };
        match argument {
            Argument::Named(name) => Value::Buffer(buffer(name)),
            Argument::Scalar(scalar) => Value::Plain(Arg::Scalar(*scalar)),
            Argument::Null => Value::Plain(Arg::Null),
            _ => Value::Bytes(argument.pack(&|name| Some(buffer(name).address())).unwrap_or_default().0),
        }
    };
    let values = Vec::from_iter(call.args.iter().enumerate().map(value));
    let arguments = values.iter().map(|value| match value {
        Value::Buffer(buffer) => Arg::Buffer(buffer),
        Value::Bytes(bytes) => Arg::Bytes(bytes),
        Value::Plain(plain) => *plain,
    });
    kernel.bind(ctx, call.config()?, &Vec::from_iter(arguments))
}
