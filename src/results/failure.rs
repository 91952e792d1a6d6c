use super::{Measurement, Status};
use crate::error::Error;
use serde::{Deserialize, Serialize};

/// Why a workload has no time: its status, and the message.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Failure(pub Status, pub String);

impl Failure {
    /// A result with this failure, and the costs of `spent`.
    pub fn into_result(self, spent: Measurement) -> Measurement {
        Measurement { status: self.0, error: Some(self.1), ..spent }
    }
}

impl From<&Error> for Failure {
    fn from(error: &Error) -> Self {
        Failure(Measurement::failed("", error).status, error.to_string())
    }
}

impl From<Failure> for Error {
    fn from(Failure(status, message): Failure) -> Self {
        match status {
            Status::CompileError => Error::Compile(message),
            Status::Fault => Error::Fault(message),
            Status::Timeout => Error::Timeout(message),
            Status::Wrong => Error::Wrong(message),
            Status::Inconclusive => Error::Inconclusive(message),
            Status::OutOfMemory => Error::OutOfMemory(message),
            Status::Ok | Status::Slower | Status::LaunchError => Error::Device(message),
        }
    }
}
