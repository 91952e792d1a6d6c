//! The library's errors as the package's exceptions.

use hiptime::Error;
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;

pub trait OrRaise<T> {
    fn or_raise(self) -> PyResult<T>;
}

impl<T> OrRaise<T> for hiptime::Result<T> {
    fn or_raise(self) -> PyResult<T> {
        self.map_err(exception)
    }
}

pub fn bad_input(message: impl Into<String>) -> PyErr {
    exception(Error::Input(message.into()))
}

fn exception(error: Error) -> PyErr {
    let message = hiptime::binding::keywords::in_keywords(&error.to_string());
    let class = match error {
        Error::Input(_) => "InputError",
        Error::Unavailable(_) | Error::Machine(_) => "UnavailableError",
        Error::OutOfMemory(_) => "OutOfMemoryError",
        Error::Compile(_) => "CompileError",
        Error::Mismatch(_) => "MismatchError",
        Error::Device(_) => "DeviceError",
        Error::Fault(_) => "FaultError",
        Error::Timeout(_) => "LaunchTimeoutError",
        Error::Wrong(_) => "WrongOutputError",
        Error::Inconclusive(_) => "InconclusiveError",
        Error::Interrupted => return PyKeyboardInterrupt::new_err(()),
        Error::Call(cause) => match cause.downcast::<PyErr>() {
            Ok(raised) => return *raised,
            Err(_) => "Error",
        },
        _ => "Error",
    };
    Python::attach(|py| {
        let made = py.import("hiptime._errors").and_then(|errors| errors.call_method1(class, (message,)));
        made.map_or_else(|failure| failure, PyErr::from_value)
    })
}

/// A count, refused by name if it is negative or too large.
pub fn whole<T: TryFrom<i128>>(name: &str, value: i128) -> PyResult<T> {
    let flaw = if value < 0 { "cannot be negative" } else { "is too large" };
    T::try_from(value).map_err(|_| bad_input(format!("{name} is {value}, which {flaw}")))
}
