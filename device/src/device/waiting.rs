//! Lets a binding to an interpreter give up its lock while the host waits for the device.

use crate::error::Result;
use std::cell::Cell;

/// Blocks until the device has got somewhere.
pub type Wait<'a> = &'a (dyn Fn() -> Result<()> + Sync);

/// Tells whether a [`Wait`] would return at once.
pub type IsDone<'a> = &'a dyn Fn() -> Result<bool>;

/// Calls the [`Wait`], or polls first if it can.
pub type Waiter = fn(Wait, Option<IsDone>) -> Result<()>;

thread_local! {
    static WAITER: Cell<Option<Waiter>> = const { Cell::new(None) };
}

/// Runs `work` with this thread's waits for events, streams and devices going through `waiter`.
pub fn with_waiter<T>(waiter: Option<Waiter>, work: impl FnOnce() -> T) -> T {
    struct Restore(Option<Waiter>);
    impl Drop for Restore {
        fn drop(&mut self) {
            WAITER.set(self.0);
        }
    }
    let _restore = Restore(WAITER.replace(waiter));
    work()
}

pub(super) fn wait(wait: Wait, is_done: Option<IsDone>) -> Result<()> {
    WAITER.get().map_or_else(wait, |waiter| waiter(wait, is_done))
}
