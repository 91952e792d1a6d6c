//! Standard error, the progress bar and Ctrl-C.

use crate::Control;
use crate::render::printable;
use indicatif::{ProgressBar, ProgressStyle};
use signal_hook::consts::SIGINT;
use signal_hook::flag;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

const BAR_LENGTH: u64 = 1000;

/// A line on standard error. If that is closed, there is no one to tell.
pub(super) fn tell(line: impl std::fmt::Display) {
    drop(writeln!(std::io::stderr(), "{}", printable(&line.to_string())));
}

/// Shows progress while it lives, if standard error is a terminal.
pub(super) struct ProgressDisplay {
    bar: ProgressBar,
    pub control: Control,
}

/// Set by the first Ctrl-C, which asks the run to stop. The second ends the process.
static INTERRUPTED: LazyLock<Arc<AtomicBool>> = LazyLock::new(|| {
    let interrupted = Arc::new(AtomicBool::new(false));
    flag::register_conditional_default(SIGINT, interrupted.clone())
        .and_then(|_| flag::register(SIGINT, interrupted.clone()))
        .expect("SIGINT can be handled");
    interrupted
});

impl ProgressDisplay {
    pub fn start() -> Self {
        INTERRUPTED.store(false, Ordering::Relaxed);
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
        ProgressDisplay { bar, control }
    }
}

impl Drop for ProgressDisplay {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
