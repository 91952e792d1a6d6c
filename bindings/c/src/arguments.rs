use crate::pointers::{array, null, text};
use hiptime::{Argument, BufferSpec, Error, Result};
use std::ffi::{c_char, c_void};

/// `text` is any form of the command line: "f32:1024x768:zeros", "weights.npy", "u32=5" or "null".
pub const HIPTIME_ARGUMENT_TEXT: u32 = 0;
/// `data` is the caller's device memory and `text` its shape, such as "f32:64x64:strides=1x64". It must stay valid
/// while the program is used. Afterwards it is as it was, unless `text` ends in ":out".
pub const HIPTIME_ARGUMENT_DEVICE: u32 = 1;
/// A new buffer of the shape `text` that starts as the `bytes` bytes of host memory at `data`.
pub const HIPTIME_ARGUMENT_HOST: u32 = 2;
/// A scalar or a struct by value: the `bytes` bytes at `data`.
pub const HIPTIME_ARGUMENT_VALUE: u32 = 3;
/// `text` names a buffer that the program has already.
pub const HIPTIME_ARGUMENT_NAMED: u32 = 4;

/// A buffer or a value. All but device memory is copied by the call that takes it.
#[repr(C)]
pub struct hiptime_argument {
    pub text: *const c_char,
    /// One of HIPTIME_ARGUMENT_*.
    pub kind: u32,
    pub data: *const c_void,
    pub bytes: usize,
}

/// A buffer with a name.
#[repr(C)]
pub struct hiptime_named_buffer {
    pub name: *const c_char,
    pub buffer: hiptime_argument,
}

impl hiptime_argument {
    pub(crate) unsafe fn read(&self, name: &str) -> Result<Argument> {
        let text = || unsafe { text(self.text, &format!("{name}.text")) };
        let data = || unsafe { array(self.data.cast::<u8>(), self.bytes, &format!("{name}.data")) }.map(Vec::from);
        match self.kind {
            HIPTIME_ARGUMENT_TEXT => text()?.parse(),
            HIPTIME_ARGUMENT_DEVICE if self.data.is_null() => Err(null(&format!("{name}.data"))),
            HIPTIME_ARGUMENT_DEVICE => {
                let given = text()?;
                let output = given.trim_end().strip_suffix(":out");
                let spec = unsafe { BufferSpec::adopt(output.unwrap_or(given).parse()?, self.data as u64) };
                Ok(if output.is_some() { spec.out() } else { spec }.into())
            }
            HIPTIME_ARGUMENT_HOST => Ok(BufferSpec::from_bytes(text()?.parse()?, data()?)?.into()),
            HIPTIME_ARGUMENT_VALUE => Ok(Argument::Bytes(data()?)),
            HIPTIME_ARGUMENT_NAMED => Ok(Argument::Named(text()?.into())),
            kind => Err(Error::Input(format!("`{name}.kind` is {kind}; use one of HIPTIME_ARGUMENT_*"))),
        }
    }

    pub(crate) unsafe fn read_buffer(&self, name: &str) -> Result<BufferSpec> {
        match unsafe { self.read(name) }? {
            Argument::Buffer(spec) => Ok(spec),
            _ => Err(Error::Input(format!("`{name}` must describe a buffer, like f32:1024"))),
        }
    }
}

/// Reads each item of an array, under the name that C would give it.
pub(crate) unsafe fn each<T, U>(
    first: *const T,
    count: usize,
    name: &str,
    read: impl Fn(&T, &str) -> Result<U>,
) -> Result<Vec<U>> {
    let items = unsafe { array(first, count, name) }?.iter().enumerate();
    items.map(|(place, item)| read(item, &format!("{name}[{place}]"))).collect()
}

impl hiptime_named_buffer {
    pub(crate) unsafe fn name(&self, name: &str) -> Result<String> {
        unsafe { text(self.name, &format!("{name}.name")) }.map(String::from)
    }
}
