//! What a worker prints: a kernel's `printf`, and what the runtime says as it dies.

use crate::lock;
use std::io::{PipeReader, Read, Write};
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// A kernel that prints does so on every one of thousands of launches.
const MOST_FORWARDED_BYTES: usize = 16 << 10;
const TAIL_BYTES: usize = 2048;

/// Forwards to standard error, so that the report on standard output stays clean.
pub(super) struct Output {
    tail: Arc<Mutex<Vec<u8>>>,
    ended: Receiver<()>,
}

impl Output {
    pub fn follow(mut pipe: PipeReader) -> std::io::Result<Self> {
        let tail = Arc::new(Mutex::new(Vec::new()));
        let (sender, ended) = channel();
        let threads_tail = tail.clone();
        std::thread::Builder::new().spawn(move || {
            forward(&mut pipe, &threads_tail);
            // Closing the channel tells `last_lines` that nothing more will come.
            drop(sender);
        })?;
        Ok(Output { tail, ended })
    }

    pub fn forget(&self) {
        lock(&self.tail).clear();
    }

    /// The last lines of a worker that has ended.
    pub fn last_lines(&self) -> Vec<String> {
        let _ = self.ended.recv_timeout(Duration::from_millis(500));
        let text = String::from_utf8_lossy(&lock(&self.tail)).into_owned();
        let lines: Vec<_> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
        lines[lines.len().saturating_sub(3)..].iter().map(ToString::to_string).collect()
    }
}

/// Copies the start of the output to standard error, and keeps its end in `tail`, until the pipe closes.
fn forward(pipe: &mut PipeReader, tail: &Mutex<Vec<u8>>) {
    let mut chunk = [0; 4096];
    let mut total = 0;
    while let Ok(length @ 1..) = pipe.read(&mut chunk) {
        let bytes = &chunk[..length];
        if total < MOST_FORWARDED_BYTES {
            let is_last_shown = total + length >= MOST_FORWARDED_BYTES;
            let notice = if is_last_shown { "\n(the workload's further output is not shown)\n" } else { "" };
            let _ = std::io::stderr().write_all(&[bytes, notice.as_bytes()].concat());
        }
        total += length;
        let mut tail = lock(tail);
        tail.extend_from_slice(bytes);
        let excess = tail.len().saturating_sub(TAIL_BYTES);
        tail.drain(..excess);
    }
}
