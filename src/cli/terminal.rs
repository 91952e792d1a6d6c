//! Standard error, the progress bar and Ctrl-C.

use crate::Control;
use crate::render::printable;
use indicatif::{ProgressBar, ProgressStyle};
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

const BAR_LENGTH: u64 = 1000;

/// A line on standard error. If that is closed, there is no one to tell.
pub(super) fn tell(line: impl std::fmt::Display) {
    drop(writeln!(std::io::stderr(), "{}", printable(&line.to_string())));
}

/// Shows progress while it lives, if standard error is a terminal.
pub(super) struct Watch {
    bar: ProgressBar,
    pub control: Control,
}

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// The first Ctrl-C asks the run to stop; the second ends the process.
extern "C" fn on_interrupt(signal: libc::c_int) {
    INTERRUPTED.store(true, Ordering::Relaxed);
    // SAFETY: `signal` may be called from a handler.
    unsafe { libc::signal(signal, libc::SIG_DFL) };
}

impl Watch {
    pub fn start() -> Self {
        // SAFETY: the handler touches only an atomic.
        unsafe { libc::signal(libc::SIGINT, on_interrupt as extern "C" fn(libc::c_int) as libc::sighandler_t) };
        let style = ProgressStyle::with_template("{prefix:10} [{bar:24}] {elapsed:>3} {wide_msg}")
            .expect("the template is valid");
        let bar = ProgressBar::new(BAR_LENGTH).with_style(style.progress_chars("=> "));
        let shown = bar.clone();
        let control =
            Control::default().stop_when(|| INTERRUPTED.load(Ordering::Relaxed)).on_progress(move |progress| {
                // A short run shows no bar.
                if shown.elapsed() > Duration::from_millis(300) {
                    shown.set_prefix(progress.stage);
                    shown.set_message(printable(&progress.detail));
                    shown.set_position((progress.fraction * BAR_LENGTH as f64) as u64);
                }
            });
        Watch { bar, control }
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
