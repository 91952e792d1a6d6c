//! Holds the calling thread while hiptime looks into the process.

use crate::protocol::{Pause, Plain, Request, SCRATCH_BYTES, SOCKET, verdict};
use crate::recording::{self, OWN_THREAD, path_of, set_thread_state};
use crate::registry;
use crate::runtime::Runtime;
use crate::system::*;
use core::ffi::{CStr, c_int};

pub struct Connection(pub c_int);

impl Connection {
    /// `None` if hiptime has gone.
    pub fn open(pause: Pause, name: &[u8]) -> Option<Self> {
        let address = SocketAddress { family: AF_UNIX as u16, path: path_of(SOCKET.as_bytes()) };
        let connection = Connection(socket(AF_UNIX, SOCK_STREAM_CLOEXEC, 0));
        while connect(connection.0, &address, size_of::<SocketAddress>() as u32) != 0 {
            if !was_interrupted() {
                recording::stop();
                return None;
            }
        }
        connection.send(Pause { name_bytes: name.len() as u32, process: getpid() as u32, ..pause }.bytes())?;
        connection.send(name).map(|()| connection)
    }

    /// The system checks an address that is sent from. One that is received into must be free to write.
    unsafe fn transfer(&self, call: Transfer, mut address: usize, mut bytes: usize) -> Option<()> {
        while bytes > 0 {
            match unsafe { call(self.0, address, bytes, MSG_NOSIGNAL) } {
                done @ 1.. => (address, bytes) = (address + done as usize, bytes - done as usize),
                -1 if was_interrupted() => {}
                _ => return None,
            }
        }
        Some(())
    }

    fn send(&self, bytes: &[u8]) -> Option<()> {
        // SAFETY: it only reads.
        unsafe { self.transfer(send, bytes.as_ptr() as usize, bytes.len()) }
    }

    /// Serves requests, and gives the verdict. That is on another thread, since HIP keeps its last error, its current
    /// device and its mode of capture for each.
    pub fn serve(&self, runtime: &'static Runtime) -> u64 {
        unsafe extern "C" fn body(server: Pointer) -> usize {
            set_thread_state(OWN_THREAD);
            let server = unsafe { &*server.cast::<Server>() };
            server.answer_all().unwrap_or(verdict::GO) as usize
        }
        let (bytes, mut given) = (SCRATCH_BYTES + size_of::<Server>(), verdict::GO as usize);
        // SAFETY: what the thread is given is freed only once it has ended.
        unsafe {
            let scratch = mmap(core::ptr::null_mut(), bytes, PROT_READ_WRITE, MAP_PRIVATE_ANONYMOUS, -1, 0);
            if scratch == MAP_FAILED {
                return verdict::GO;
            }
            let server = scratch.byte_add(SCRATCH_BYTES).cast::<Server>();
            server.write(Server { connection: Connection(duplicate(self.0)), runtime, scratch: scratch as usize });
            if let Some(thread) = spawn(body, server.cast()) {
                let mut is_given_up = false;
                while pthread_timedjoin_np(thread, &raw mut given as usize, &[time(core::ptr::null_mut()) + 1, 0]) != 0
                {
                    // hiptime has closed, and the thread is still waiting for the device, which may wait for this one.
                    if core::mem::replace(&mut is_given_up, is_hung_up(self.0)) {
                        return verdict::GO;
                    }
                }
            }
            server.drop_in_place();
            munmap(scratch, bytes);
        }
        given as u64
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        // SAFETY: it is this one's own, or -1.
        unsafe { close(self.0) };
    }
}

type Transfer = unsafe extern "C" fn(c_int, usize, usize, c_int) -> isize;

fn was_interrupted() -> bool {
    // SAFETY: it is this thread's.
    unsafe { *__errno_location() == EINTR }
}

struct Server {
    connection: Connection,
    runtime: &'static Runtime,
    scratch: usize,
}

impl Server {
    fn answer_all(&self) -> Option<u64> {
        let (connection, mut request) = (&self.connection, Request::zeroed());
        loop {
            // SAFETY: the request and the scratch memory are this server's, and are that long.
            unsafe {
                connection.transfer(recv, request.bytes_mut().as_mut_ptr() as usize, size_of::<Request>())?;
                connection.transfer(recv, self.scratch, SCRATCH_BYTES.min(request.input_bytes as usize))?;
            }
            if request.kind == Request::RESUME {
                return Some(request.arguments[0]);
            }
            // SAFETY: hiptime vouches for its requests.
            connection.send(unsafe { self.answer(&request) }.bytes())?;
            let output = if request.kind == Request::READ { request.arguments[0] as usize } else { self.scratch };
            // SAFETY: it only reads.
            unsafe { connection.transfer(send, output, request.output_bytes as usize) }?;
        }
    }

    unsafe fn answer(&self, request: &Request) -> u64 {
        let mut arguments = request.arguments.map(|argument| argument as usize);
        for (_, argument) in arguments.iter_mut().enumerate().filter(|(place, _)| request.offsets >> place & 1 == 1) {
            *argument += self.scratch;
        }
        let [a, b, c, d, e, f] = arguments;
        let found = match request.kind {
            Request::CALL => {
                // On x86-64 a function ignores the arguments that it does not have.
                type Any = unsafe extern "C" fn(usize, usize, usize, usize, usize, usize) -> usize;
                let name = unsafe { CStr::from_ptr(request.function.as_ptr().cast()) };
                let called = unsafe { function::<Any>(self.runtime.symbol(name)).map(|any| any(a, b, c, d, e, f)) };
                called.or(Some(Request::MISSING as usize))
            }
            Request::BINARY_OF => registry::handle_of(a).and_then(registry::binary),
            Request::VARIABLE_OF => {
                registry::handle_of(a).and_then(|handle| unsafe { registry::variable(handle, text(b as _)) })
            }
            Request::RUNTIME_PATH => Some(self.runtime.path() as usize),
            _ => None,
        };
        found.unwrap_or(0) as u64
    }
}
