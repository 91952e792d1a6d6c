//! What a worker prints: a kernel's `printf`, and what the runtime says as it dies.

use super::protocol::wait_for;
use crate::lock;
use rustix::event::PollFlags;
use std::io::{PipeReader, Read, Write};
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// A kernel that prints does so on every one of thousands of launches.
const MOST_FORWARDED_BYTES: usize = 16 << 10;
const TAIL_BYTES: usize = 2048;

/// Forwards to standard error, so that the report on standard output stays clean.
pub(super) struct Output {
    pipe: Arc<Pipe>,
    ended: Receiver<()>,
}

struct Pipe {
    reader: PipeReader,
    is_quiet: bool,
    /// Whoever reads holds it.
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    total: usize,
    tail: Vec<u8>,
}

impl Output {
    pub fn follow(reader: PipeReader, is_quiet: bool) -> std::io::Result<Self> {
        let pipe = Arc::new(Pipe { reader, is_quiet, seen: Mutex::default() });
        let (sender, ended) = channel();
        let threads_pipe = pipe.clone();
        std::thread::Builder::new().spawn(move || {
            while threads_pipe.forward_next() != Some(0) {
                wait_for(&threads_pipe.reader, PollFlags::IN, Duration::from_secs(60));
            }
            // Closing the channel tells `last_lines` that nothing more will come.
            drop(sender);
        })?;
        Ok(Output { pipe, ended })
    }

    pub fn forget(&self) {
        lock(&self.pipe.seen).tail.clear();
    }

    /// Forwards what is left of one caller's output, and has the limit start again for the next.
    pub fn finish_call(&self) {
        while self.pipe.forward_next().is_some_and(|length| length > 0) {}
        *lock(&self.pipe.seen) = Seen::default();
    }

    /// The last lines of a worker that has ended.
    pub fn last_lines(&self) -> Vec<String> {
        let _ = self.ended.recv_timeout(Duration::from_millis(500));
        let text = String::from_utf8_lossy(&lock(&self.pipe.seen).tail).into_owned();
        let lines: Vec<_> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        lines[lines.len().saturating_sub(3)..].iter().map(ToString::to_string).collect()
    }
}

impl Pipe {
    /// Copies the start of the output to standard error, and keeps its end. Gives how many bytes it read, which is 0
    /// once the pipe has closed, or `None` if none are waiting.
    fn forward_next(&self) -> Option<usize> {
        let Seen { total, tail } = &mut *lock(&self.seen);
        if !wait_for(&self.reader, PollFlags::IN, Duration::ZERO) {
            return None;
        }
        let mut chunk = [0; 4096];
        let length = (&self.reader).read(&mut chunk).unwrap_or(0);
        let bytes = &chunk[..length];
        if !self.is_quiet && *total < MOST_FORWARDED_BYTES {
            let is_last_shown = *total + length >= MOST_FORWARDED_BYTES;
            let notice = if is_last_shown { "\n(the workload's further output is not shown)\n" } else { "" };
            let _ = std::io::stderr().write_all(&[bytes, notice.as_bytes()].concat());
        }
        *total += length;
        tail.extend_from_slice(bytes);
        tail.drain(..tail.len().saturating_sub(TAIL_BYTES));
        Some(length)
    }
}
