//! The library's one error type.

use serde::{Deserialize, Serialize};
use std::fmt::Display;
use std::path::Path;

/// The result of a hiptime call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why there is no figure. Each message names the cause and, where there is one, the cure.
#[derive(Debug, thiserror::Error, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Error {
    /// An argument, a file or an option is not valid.
    #[error("{0}")]
    Input(String),
    /// The device, its runtime, a compiler or the worker program is missing.
    #[error("{0}")]
    Unavailable(String),
    /// The buffers do not fit in the device's free memory.
    #[error("{0}")]
    OutOfMemory(String),
    /// The source did not compile. The message has the compiler's diagnostics.
    #[error("{0}")]
    Compile(String),
    /// The arguments or the launch's shape do not fit the kernel or the device, so nothing was launched.
    #[error("{0}")]
    Mismatch(String),
    /// The runtime refused a call.
    #[error("{0}")]
    Device(String),
    /// A kernel crashed, or wrote outside its buffers.
    #[error("{0}")]
    Fault(String),
    /// A launch did not end in time.
    #[error("{0}")]
    Timeout(String),
    /// The run was stopped through its [`Control`](crate::Control).
    #[error("interrupted")]
    Interrupted,
    /// The timed closure failed with an error of its own. See [`Error::call`].
    #[error("the timed call failed: {0}")]
    #[serde(skip)]
    Call(#[source] Box<dyn std::error::Error + Send + Sync>),
    /// A workload's results are not the expected ones.
    #[error("{0}")]
    Wrong(String),
    /// The machine failed, and not the workload: the disk is full, the host is out of memory, or something killed the
    /// worker. Another try may work.
    #[error("{0}")]
    Machine(String),
}

/// Whose fault an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Blame {
    /// It would happen again, so it is that workload's result.
    Workload,
    /// It may not happen again, and says nothing of the workload.
    Machine,
    /// Nothing more can run.
    Run,
}

impl Error {
    /// Wraps a caller's error, to return it from a timed closure.
    pub fn call(error: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Error::Call(error.into())
    }

    pub(crate) fn blame(&self) -> Blame {
        use Error::*;
        match self {
            Input(_) | Compile(_) | Mismatch(_) | Device(_) | Fault(_) | Timeout(_) | Call(_) | Wrong(_) => {
                Blame::Workload
            }
            OutOfMemory(_) | Machine(_) => Blame::Machine,
            Unavailable(_) | Interrupted => Blame::Run,
        }
    }

    /// A caller's own error keeps only its message.
    pub(crate) fn duplicate(&self) -> Self {
        serde_json::to_value(self).and_then(serde_json::from_value).unwrap_or_else(|_| Error::call(self.to_string()))
    }

    /// Puts `place` ahead of the message and keeps the kind.
    pub(crate) fn within(mut self, place: impl Display) -> Self {
        use Error::*;
        if let Input(text) | Unavailable(text) | OutOfMemory(text) | Compile(text) | Mismatch(text) | Device(text)
        | Fault(text) | Timeout(text) | Wrong(text) | Machine(text) = &mut self
        {
            *text = format!("{place}: {text}");
        }
        self
    }

    pub(crate) fn reading(path: &Path, cause: impl Display) -> Self {
        Error::Input(format!("cannot read {}: {cause}", path.display()))
    }

    pub(crate) fn writing(path: &Path, cause: impl Display) -> Self {
        Error::Input(format!("cannot write {}: {cause}", path.display()))
    }
}

/// Builds an [`Error::Input`].
macro_rules! input {
    ($($message:tt)*) => { $crate::error::Error::Input(format!($($message)*)) };
}

/// Returns an [`Error::Input`] unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)*) => {{
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error::input!($($message)*));
        }
    }};
}
pub(crate) use {input, require};
