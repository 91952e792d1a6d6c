//! A thread of the application that waits, and calls the runtime on request.

use crate::code::bundle;
use crate::device::{amd_info_from, hip_version_parts};
use crate::error::{Error, Result, input};
use crate::results::DeviceInfo;
use crate::text::read_bytes;
use hiptime_preload::protocol::{LONGEST_NAME, Pause, Plain, Request};
use std::ffi::OsString;
use std::io::{Read, Write};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::Duration;

/// Few enough that neither side's socket fills before the other reads.
const CALLS_AT_ONCE: usize = 64;

#[derive(Clone, Copy)]
pub(super) enum Arg {
    Value(u64),
    /// A pointer to this offset in the call's input, which is also its output.
    At(u64),
}
use Arg::{At, Value};

pub(super) struct Paused {
    socket: UnixStream,
    pub pause: Pause,
    pub name: String,
}

/// What the application sends back for a request.
struct Reply {
    /// All 64 bits of what the function returned.
    returned: u64,
    output: Vec<u8>,
}

impl Reply {
    /// A `hipError_t` fills only the low half.
    fn error_code(&self) -> u32 {
        self.returned as u32
    }

    fn output_if_successful(self) -> Option<Vec<u8>> {
        if self.error_code() == 0 { Some(self.output) } else { None }
    }
}

fn gone(cause: std::io::Error) -> Error {
    match cause.kind() {
        std::io::ErrorKind::WouldBlock => Error::Timeout("the application did not answer".into()),
        _ => Error::Fault("the application ended while it was being read".into()),
    }
}

pub(super) fn word(bytes: &[u8], offset: usize) -> u64 {
    crate::DType::U64.elements(&bytes[offset..offset + 8]).sum()
}

pub(super) fn half_word(bytes: &[u8], offset: usize) -> u32 {
    crate::DType::U32.elements(&bytes[offset..offset + 4]).sum::<u64>() as u32
}

fn encode(kind: u32, function: &str, arguments: &[Arg], input: &[u8], output_bytes: usize) -> Vec<u8> {
    let mut request =
        Request { kind, input_bytes: input.len() as u32, output_bytes: output_bytes as u32, ..Request::zeroed() };
    request.function[..function.len()].copy_from_slice(function.as_bytes());
    for (index, argument) in arguments.iter().enumerate() {
        match *argument {
            Value(value) => request.arguments[index] = value,
            At(offset) => {
                request.arguments[index] = offset;
                request.offsets |= 1 << index;
            }
        }
    }
    [request.bytes(), input].concat()
}

impl Paused {
    pub fn accept(mut socket: UnixStream) -> Result<Self> {
        let mut pause = Pause::zeroed();
        socket.read_exact(pause.bytes_mut()).map_err(gone)?;
        let mut name = vec![0; LONGEST_NAME.min(pause.name_bytes as usize)];
        socket.read_exact(&mut name).map_err(gone)?;
        Ok(Paused { socket, pause, name: String::from_utf8_lossy(&name).into() })
    }

    fn send(&self, requests: &[u8]) -> Result<()> {
        (&self.socket).write_all(requests).map_err(gone)
    }

    fn receive(&self, output_bytes: usize) -> Result<Reply> {
        let mut reply = Reply { returned: 0, output: vec![0; output_bytes] };
        (&self.socket).read_exact(reply.returned.bytes_mut()).map_err(gone)?;
        (&self.socket).read_exact(&mut reply.output).map_err(gone)?;
        Ok(reply)
    }

    pub fn request(&self, kind: u32, arguments: &[Arg], input: &[u8]) -> Result<u64> {
        self.send(&encode(kind, "", arguments, input, 0))?;
        Ok(self.receive(0)?.returned)
    }

    pub fn resume(&self, verdict: u64) -> Result<()> {
        self.send(&encode(Request::RESUME, "", &[Value(verdict)], &[], 0))
    }

    /// Waits until the application lets go of the connection.
    pub fn wait_for_close(&self) {
        drop(self.receive(0));
    }

    fn call_raw(&self, function: &str, arguments: &[Arg], input: &[u8], output_bytes: usize) -> Result<Reply> {
        self.send(&encode(Request::CALL, function, arguments, input, output_bytes))?;
        self.receive(output_bytes)
    }

    /// `None` if the runtime gives an error.
    pub fn try_call(
        &self,
        function: &str,
        arguments: &[Arg],
        input: &[u8],
        output_bytes: usize,
    ) -> Result<Option<Vec<u8>>> {
        Ok(self.call_raw(function, arguments, input, output_bytes)?.output_if_successful())
    }

    pub fn call(&self, function: &str, arguments: &[Arg], input: &[u8], output_bytes: usize) -> Result<Vec<u8>> {
        let reply = self.call_raw(function, arguments, input, output_bytes)?;
        match reply.error_code() {
            0 => Ok(reply.output),
            code => Err(Error::Device(format!("{function} failed in the application, with the code {code}"))),
        }
    }

    /// For a function with no output.
    pub fn run(&self, function: &str, values: &[u64]) -> Result<()> {
        let arguments: Vec<Arg> = values.iter().copied().map(Value).collect();
        self.call(function, &arguments, &[], 0)?;
        Ok(())
    }

    /// For a function whose first argument points to its result.
    pub fn get(&self, function: &str, values: &[u64]) -> Result<u64> {
        let mut arguments = vec![At(0)];
        arguments.extend(values.iter().copied().map(Value));
        let output = self.call(function, &arguments, &[0; 8], 8)?;
        Ok(word(&output, 0))
    }

    /// [`Paused::try_call`] for each item, without waiting for each answer.
    pub fn call_each<T, const N: usize>(
        &self,
        function: &str,
        items: &[T],
        arguments: impl Fn(&T) -> [Arg; N],
        output_bytes: usize,
    ) -> Result<Vec<Option<Vec<u8>>>> {
        let mut outputs = Vec::new();
        for batch in items.chunks(CALLS_AT_ONCE) {
            let mut requests = Vec::new();
            for item in batch {
                requests.extend(encode(Request::CALL, function, &arguments(item), &[], output_bytes));
            }
            self.send(&requests)?;
            for _ in batch {
                outputs.push(self.receive(output_bytes)?.output_if_successful());
            }
        }
        Ok(outputs)
    }

    /// The host's memory. A bad address ends the pause, and does not harm the application.
    pub fn read(&self, address: u64, bytes: u64) -> Result<Vec<u8>> {
        self.send(&encode(Request::READ, "", &[Value(address)], &[], bytes as usize))?;
        Ok(self.receive(bytes as usize)?.output)
    }

    pub fn read_word(&self, address: u64) -> Result<u64> {
        Ok(word(&self.read(address, 8)?, 0))
    }

    /// Null is an empty text.
    pub fn read_text(&self, address: u64) -> Result<Vec<u8>> {
        if address == 0 {
            return Ok(Vec::new());
        }
        // The runtime's handle finds libc's functions too.
        let length = self.call_raw("strlen", &[Value(address)], &[], 0)?.returned;
        self.read(address, length)
    }

    /// A code object or a bundle in the host's memory.
    pub fn image_at(&self, address: u64) -> Result<Vec<u8>> {
        bundle::read_whole(|offset, bytes| self.read(address.wrapping_add(offset), bytes))
    }

    /// What the `hipModuleLoad…` that has just returned was given. It is read now, as the application may free it.
    pub fn loaded_image(&self) -> Result<Vec<u8>> {
        let [_, _, source, ..] = self.pause.arguments;
        if self.name == "hipModuleLoad" {
            read_bytes(&self.path_of(self.read_text(source)?), bundle::LARGEST_OBJECT)
        } else {
            self.image_at(source)
        }
    }

    /// Of a host function or a `hipFunction_t`.
    pub fn kernel_symbol(&self, function: u64) -> Result<String> {
        let look_up = |getter| {
            let address = self.call_raw(getter, &[Value(function), Value(0)], &[], 0)?.returned;
            self.read_text(address)
        };
        let mut symbol = look_up("hipKernelNameRefByPtr")?;
        if symbol.is_empty() {
            symbol = look_up("hipKernelNameRef")?;
        }
        Ok(String::from_utf8_lossy(&symbol).into())
    }

    /// The thread that serves the calls is new, and starts on device 0.
    pub fn select_device(&self) -> Result<()> {
        self.run("hipSetDevice", &[self.pause.device as u64])
    }

    /// After `limit` the connection is closed, and the application goes on. The device may be waiting for it.
    pub fn wait_for_device(&self, limit: Duration) -> Result<()> {
        self.socket.set_read_timeout(Some(limit)).map_err(gone)?;
        match self.run("hipDeviceSynchronize", &[]) {
            Err(Error::Timeout(_)) => {
                drop(self.socket.shutdown(std::net::Shutdown::Both));
                Err(input!(
                    "the device was still busy after {} s, perhaps waiting for the application's own host code; take another launch, or raise --timeout",
                    limit.as_secs_f64()
                ))
            }
            waited => waited.and(self.socket.set_read_timeout(None).map_err(gone)),
        }
    }

    /// Whether a graph is being recorded from the stream.
    pub fn is_recording(&self, stream: u64) -> Result<bool> {
        let status = self.try_call("hipStreamIsCapturing", &[Value(stream), At(0)], &[], 4)?;
        Ok(status.is_some_and(|status| half_word(&status, 0) != 0))
    }

    pub fn hip_version(&self) -> Result<[i32; 3]> {
        Ok(hip_version_parts(self.get("hipRuntimeGetVersion", &[])? as i32))
    }

    pub fn device_info(&self) -> Result<DeviceInfo> {
        let index = self.pause.device as u64;
        let bytes =
            self.call("hipGetDeviceProperties", &[At(0), Value(index)], &[], size_of::<hip_sys::hipDeviceProp_t>())?;
        // SAFETY: the struct is plain numbers, and that is its size.
        let properties = unsafe { bytes.as_ptr().cast::<hip_sys::hipDeviceProp_t>().read_unaligned() };
        let attribute = |which: u32| {
            let value = self.get("hipDeviceGetAttribute", &[which.into(), index])? as i32;
            Ok(value.max(0) as u32)
        };
        let pci = self.try_call("hipDeviceGetPCIBusId", &[At(0), Value(63), Value(index)], &[0; 64], 64)?;
        let mut device = amd_info_from(&properties, attribute, self.hip_version()?)?;
        device.index = index as u32;
        device.pci = pci.map(|text| String::from_utf8_lossy(&text).trim_end_matches('\0').into());
        device.library = self.runtime_path()?;
        Ok(device)
    }

    fn runtime_path(&self) -> Result<Option<PathBuf>> {
        let path = self.read_text(self.request(Request::RUNTIME_PATH, &[], &[])?)?;
        Ok(self.path_of(path).canonicalize().ok().filter(|path| path.is_file()))
    }

    /// A path of the application's, which may have another working folder.
    fn path_of(&self, path: Vec<u8>) -> PathBuf {
        let path = OsString::from_vec(path);
        PathBuf::from(format!("/proc/{}/cwd", self.pause.process)).join(path)
    }
}
