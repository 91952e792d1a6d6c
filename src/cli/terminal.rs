//! Standard error, the progress bar and the signals that stop a run.

use crate::Control;
use crate::render::{printable, wrapped};
use indicatif::{ProgressBar, ProgressStyle};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::flag;
use std::io::Write;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

const BAR_LENGTH: u64 = 1000;

/// A line on standard error. If that is closed, there is no one to tell.
pub(super) fn tell(line: impl std::fmt::Display) {
    drop(writeln!(std::io::stderr(), "{}", wrapped(&line.to_string(), std::io::stderr())));
}

/// Shows progress while it lives, if standard error is a terminal.
pub(super) struct ProgressDisplay {
    bar: ProgressBar,
    pub control: Control,
}

/// The signal that asked the run to stop, or 0. Only a second Ctrl-C ends the process: the others often come twice.
static SIGNAL: LazyLock<Arc<AtomicUsize>> = LazyLock::new(|| {
    let signal = Arc::new(AtomicUsize::new(0));
    let interrupted = Arc::new(AtomicBool::new(false));
    flag::register_conditional_default(SIGINT, interrupted.clone())
        .and_then(|_| flag::register(SIGINT, interrupted))
        .expect("SIGINT can be handled");
    for number in [SIGINT, SIGTERM, SIGHUP].into_iter().filter(|&number| !is_ignored(number)) {
        flag::register_usize(number, signal.clone(), number as usize).expect("these signals can be handled");
    }
    signal
});

/// As under nohup.
pub(super) fn is_ignored(signal: i32) -> bool {
    // SAFETY: an all-zero record is valid, and with no new action this only reads the old one.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}

pub(super) fn stopping_signal() -> Option<u8> {
    Some(SIGNAL.load(Ordering::Relaxed) as u8).filter(|&number| number != 0)
}

impl ProgressDisplay {
    pub fn start() -> Self {
        SIGNAL.store(0, Ordering::Relaxed);
        let style = ProgressStyle::with_template("{prefix:10} [{bar:24}] {elapsed:>3} {wide_msg}")
            .expect("the template is valid");
        let bar = ProgressBar::new(BAR_LENGTH).with_style(style.progress_chars("=> "));
        let shown = bar.clone();
        let control = Control::default().stop_when(|| stopping_signal().is_some()).on_progress(move |progress| {
            // A short run shows no bar.
            if shown.elapsed() > Duration::from_millis(300) {
                shown.set_prefix(progress.stage);
                shown.set_message(printable(&progress.detail));
                shown.set_position((progress.fraction * BAR_LENGTH as f64) as u64);
            }
        });
        ProgressDisplay { bar, control }
    }
}

impl Drop for ProgressDisplay {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
