//! The library's one error type.

use serde::{Deserialize, Serialize};
use std::fmt::{self, Display};
use std::path::Path;

/// The result of a hiptime call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why there is no figure. Each message names the cause and, where there is one, the cure.
#[derive(Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Error {
    /// An argument, a file or an option is not valid.
    Input(String),
    /// The device, its runtime, a compiler or the worker program is missing.
    Unavailable(String),
    /// The buffers do not fit in the device's free memory.
    OutOfMemory(String),
    /// The source did not compile. The message has the compiler's diagnostics.
    Compile(String),
    /// The arguments or the launch's shape do not fit the kernel or the device, so nothing was launched.
    Mismatch(String),
    /// The runtime refused a call.
    Device(String),
    /// A kernel crashed, or reached outside its buffers.
    Fault(String),
    /// A launch did not end in time.
    Timeout(String),
    /// The run was stopped through its `Control`.
    Interrupted,
    /// The timed closure failed with an error of its own. See [`Error::call`].
    #[serde(skip)]
    Call(Box<dyn std::error::Error + Send + Sync>),
    /// A workload's results are not the expected ones.
    Wrong(String),
    /// The machine failed, and not the workload: the disk is full, the host is out of memory, or something killed the
    /// worker. Another try may work.
    Machine(String),
    /// The check cannot tell a right workload from a wrong one.
    Inconclusive(String),
}

impl Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        use Error::*;
        match self {
            Input(text) | Unavailable(text) | OutOfMemory(text) | Compile(text) | Mismatch(text) | Device(text)
            | Fault(text) | Timeout(text) | Wrong(text) | Machine(text) | Inconclusive(text) => {
                formatter.write_str(text)
            }
            Interrupted => formatter.write_str("interrupted"),
            Call(cause) => write!(formatter, "the timed call failed: {cause}"),
        }
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        if let Error::Call(cause) = self { Some(&**cause) } else { None }
    }
}

/// Whose fault an [`Error`] is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Blame {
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

    #[doc(hidden)]
    pub fn blame(&self) -> Blame {
        use Error::*;
        match self {
            Input(_) | Compile(_) | Mismatch(_) | Device(_) | Fault(_) | Timeout(_) | Call(_) | Wrong(_)
            | Inconclusive(_) => Blame::Workload,
            OutOfMemory(_) | Machine(_) => Blame::Machine,
            Unavailable(_) | Interrupted => Blame::Run,
        }
    }

    /// A caller's own error keeps only its message.
    #[doc(hidden)]
    pub fn duplicate(&self) -> Self {
        let copy = rmp_serde::to_vec(self).ok().and_then(|bytes| rmp_serde::from_slice(&bytes).ok());
        copy.unwrap_or_else(|| Error::call(self.to_string()))
    }

    /// Puts `context` ahead of the message and keeps the kind.
    #[doc(hidden)]
    pub fn within(mut self, context: impl Display) -> Self {
        use Error::*;
        if let Input(text) | Unavailable(text) | OutOfMemory(text) | Compile(text) | Mismatch(text) | Device(text)
        | Fault(text) | Timeout(text) | Wrong(text) | Machine(text) | Inconclusive(text) = &mut self
        {
            *text = format!("{context}: {text}");
        }
        self
    }

    #[cfg(not(all(feature = "cuda", feature = "compressed-bundles")))]
    pub(crate) fn needs_feature(what: &str, feature: &str) -> Self {
        Error::Unavailable(format!("{what} needs the feature `{feature}` of hiptime-device"))
    }

    #[doc(hidden)]
    pub fn reading(path: &Path, cause: impl Display) -> Self {
        Error::Input(format!("cannot read {}: {cause}", path.display()))
    }

    #[doc(hidden)]
    pub fn writing(path: &Path, cause: impl Display) -> Self {
        Error::Input(format!("cannot write {}: {cause}", path.display()))
    }
}

/// Builds an [`Error::Input`].
#[doc(hidden)]
#[macro_export]
macro_rules! input {
    ($($message:tt)*) => { $crate::error::Error::Input(format!($($message)*)) };
}

/// Returns an [`Error::Input`] unless the condition holds.
#[doc(hidden)]
#[macro_export]
macro_rules! require {
    ($condition:expr, $($message:tt)*) => {{
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error::input!($($message)*));
        }
    }};
}
pub use crate::{input, require};
