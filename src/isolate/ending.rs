use crate::code::machine_faults::{shortage_in, was_stopped_from_outside};
use crate::error::Error;
use rustix::process::Signal;
use std::fmt;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

/// How a worker ended.
pub(super) struct Ending {
    /// `None` if it has not, even though it was killed.
    pub status: Option<ExitStatus>,
    pub last_lines: Vec<String>,
}

impl Ending {
    fn signal(&self) -> Option<Signal> {
        Signal::from_named_raw(self.status?.signal()?)
    }

    /// For a worker that ended before its parent killed it.
    pub fn is_machines_fault(&self) -> bool {
        self.status.is_some_and(was_stopped_from_outside)
            || self.last_lines.iter().any(|line| shortage_in(line).is_some())
    }

    pub fn machine_error(&self) -> Error {
        Error::Machine(format!("the worker ran short of memory or disk space, or something killed it: {self}"))
    }

    /// A GPU's runtime aborts on a bad access, and so does the C library on a failed `assert`.
    pub fn may_be_bad_access(&self) -> bool {
        let names_a_cause = |line: &String| line.contains("Assertion") || line.contains("overflowed its stack");
        self.signal() != Some(Signal::FPE) && !self.last_lines.iter().any(names_a_cause)
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match (self.signal(), self.status) {
            (Some(Signal::SEGV | Signal::BUS), _) => formatter.write_str("a bad memory access (SIGSEGV)"),
            (Some(Signal::ABORT), _) => formatter.write_str("an abort (SIGABRT)"),
            (Some(Signal::FPE), _) => formatter.write_str("an integer division by zero (SIGFPE)"),
            (Some(Signal::ILL | Signal::TRAP), _) => formatter.write_str("a trap (SIGILL)"),
            (_, Some(status)) => status.fmt(formatter),
            (_, None) => formatter.write_str("it does not end"),
        }?;
        if !self.last_lines.is_empty() {
            write!(formatter, ", after saying: {}", self.last_lines.join(" "))?;
        }
        Ok(())
    }
}
