//! What a worker prints: a kernel's `printf`, and what the runtime says as it dies.

use crate::lock;
use std::io::{PipeReader, Read, Write};
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// A kernel that prints does so on every one of thousands of launches.
const MOST_FORWARDED: usize = 16 << 10;
const KEPT: usize = 2048;

/// Forwards to standard error, so that the report on standard output stays clean.
pub(super) struct Output {
    tail: Arc<Mutex<Vec<u8>>>,
    ended: Receiver<()>,
}

impl Output {
    pub fn follow(mut pipe: PipeReader) -> std::io::Result<Self> {
        let (tail, (sender, ended)) = (Arc::new(Mutex::new(Vec::new())), channel());
        let kept = tail.clone();
        std::thread::Builder::new().spawn(move || {
            let (_sender, mut chunk, mut total) = (sender, [0; 4096], 0);
            while let Ok(length @ 1..) = pipe.read(&mut chunk) {
                if total < MOST_FORWARDED {
                    let notice = if total + length >= MOST_FORWARDED {
                        "\n(the workload's further output is not shown)\n"
                    } else {
                        ""
                    };
                    drop(std::io::stderr().write_all(&[&chunk[..length], notice.as_bytes()].concat()));
                }
                total += length;
                let mut kept = lock(&kept);
                kept.extend_from_slice(&chunk[..length]);
                let excess = kept.len().saturating_sub(KEPT);
                kept.drain(..excess);
            }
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
