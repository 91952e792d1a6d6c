//! While an application runs, signals are its own. This process passes on those that only it was sent.

use super::terminal::is_ignored;
use libc::{SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, c_int};
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

/// The application's process. Before it starts and after it ends, minus the signal that came meanwhile, or 0.
static TARGET: AtomicI32 = AtomicI32::new(0);

extern "C" fn forward(signal: c_int, info: *mut libc::siginfo_t, _: *mut libc::c_void) {
    // SAFETY: the system gives a record, and `kill` may be called in a handler.
    unsafe {
        // The terminal sends to the whole group.
        let is_from_terminal = (*info).si_code == libc::SI_KERNEL;
        let sender = (*info).si_pid();
        match TARGET.load(SeqCst) {
            ..=0 => TARGET.store(-signal, SeqCst),
            process if is_from_terminal || sender == process => {}
            process => drop(libc::kill(process, signal)),
        }
    }
}

/// A signal that is ignored stays so, for the application too.
pub(super) fn take_signals() {
    for signal in
        [SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM].into_iter().filter(|&signal| !is_ignored(signal))
    {
        // SAFETY: an all-zero record is valid, and the handler has the type that its flag says.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = forward as *const () as usize;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_RESTART;
            libc::sigaction(signal, &action, std::ptr::null_mut());
        }
    }
}

pub(super) fn forward_to(process: Option<u32>) {
    let before = TARGET.swap(process.unwrap_or(0) as i32, SeqCst);
    if before < 0
        && let Some(process) = process
    {
        // SAFETY: it takes no pointer.
        unsafe { libc::kill(process as i32, -before) };
    }
}

/// Whether a signal has come since the application ended.
pub(super) fn is_stopped() -> bool {
    TARGET.load(SeqCst) < 0
}
