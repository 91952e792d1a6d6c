mod code;
mod device;
mod error;
mod results;
mod tensor;
mod text;
mod timing;
pub use timing::*;
mod workload;
pub use code::*;
pub use device::*;
pub use error::*;
pub use results::*;
pub use tensor::*;
pub use workload::*;

/// Locks a mutex whether or not a thread panicked holding it: no state here is left half changed.
pub(crate) fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
