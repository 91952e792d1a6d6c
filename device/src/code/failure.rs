//! Why a compile failed.

use super::machine_faults::shortage_in;
use crate::error::Error;

pub(super) enum Failure {
    /// The compiler ran, and did not take the source.
    Rejected(Rejection),
    /// It could not run, or what was asked for is not in the source.
    Other(Error),
}

pub(super) struct Rejection {
    pub cause: Cause,
    pub log: String,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Cause {
    /// This compiler does not know the GPU.
    UnknownTarget,
    /// The source needs C++'s standard library, which this compiler does not have.
    NoStandardLibrary,
    /// An `#error` says that the source must not be compiled so.
    ErrorDirective,
    /// The C++ that names a kernel is at fault, and the source may not be.
    Entry,
    /// Anything else in the source.
    Source,
}

impl Failure {
    /// What the log of a failed compile stands for, as far as all compilers speak alike.
    pub fn from_log(log: &str) -> Self {
        if let Some(line) = shortage_in(log) {
            return Error::Machine(format!("the machine, and not the source, stopped the compiler: {line}")).into();
        }
        let cause = if log.contains("<entry>") {
            Cause::Entry
        } else if log.contains("#error") {
            Cause::ErrorDirective
        } else {
            Cause::Source
        };
        Failure::Rejected(Rejection { cause, log: format!("it does not compile\n{}", log.trim_end()) })
    }

    /// Gives a rejection this cause, if its log has one of the signs by which a compiler shows that.
    pub fn or_because(self, cause: Cause, signs: &[&str]) -> Self {
        match self {
            Failure::Rejected(Rejection { log, .. }) if signs.iter().any(|sign| log.contains(sign)) => {
                Failure::Rejected(Rejection { cause, log })
            }
            other => other,
        }
    }
}

impl Rejection {
    pub fn followed_by(self, line: impl std::fmt::Display) -> Self {
        Rejection { log: format!("{}\n{line}", self.log), ..self }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::Compile(log) => Failure::Rejected(Rejection { cause: Cause::Source, log }),
            other => Failure::Other(other),
        }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Rejected(rejection) => Error::Compile(rejection.log),
            Failure::Other(error) => error,
        }
    }
}
