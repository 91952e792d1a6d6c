//! One capture, from its command to its folder.

use super::findings::Findings;
use super::memory::Pages;
use super::recorder::{Counts, Recorder, Taken};
use super::replay::Replayer;
use super::snapshot::Snapshot;
use super::writing::{PROGRAM_FILE, check_size};
use crate::capture::application::{Launcher, Recording};
use crate::capture::pattern::Pattern;
use crate::code::demangle;
use crate::error::{Error, Result, require};
use crate::lock;
use crate::privacy::{create_private_folder, draft_folder_in, make_private};
use crate::results::{Application, Capture, Warning, WarningKind};
use crate::text::suggest;
use crate::timing::{Control, Options};
use hiptime_preload::protocol::CAPTURE_VARIABLE;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

const MOST_LAUNCHES: u64 = 1000;
/// A replay on too little of a pool may never end. It gets this, and so many times the application's own time.
const LEAST_TIMEOUT: Duration = Duration::from_secs(10);
const TIMEOUT_FACTOR: u32 = 20;

/// Which launches to [`capture`], and how.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CaptureOptions {
    /// The kernel's name or symbol, in which `*` is any text and `?` any character. `*` by default.
    pub kernel: String,
    /// The first to take, counting the matching launches from 0.
    pub launch: u64,
    /// How many to take, as that many steps. 1 by default.
    pub count: u64,
    /// The limit of the case's size. 16 GiB by default.
    pub max_bytes: u64,
    /// Keeps all of each allocation, and not only what the launch needs of a pool.
    pub whole: bool,
    /// How long to wait for the device before and after a launch. 20 s by default.
    pub timeout: Duration,
    /// As in [`Options`].
    pub worker: Vec<PathBuf>,
    /// Stopping it ends the application. What was taken is written, without a replay.
    pub control: Control,
}

impl Default for CaptureOptions {
    fn default() -> Self {
        let ((worker, control), timeout) = (Default::default(), Duration::from_secs(20));
        CaptureOptions {
            kernel: "*".into(),
            launch: 0,
            count: 1,
            max_bytes: 16 << 30,
            whole: false,
            timeout,
            worker,
            control,
        }
    }
}

/// Runs an application to its end, and writes some of its launches as a program file with their code and data.
///
/// `folder` is new or empty. The case is replayed, and [`Capture::reproduced`] says how that went.
///
/// ```no_run
/// let mut options = hiptime::CaptureOptions::default();
/// options.kernel = "gemm*".into();
/// let case = hiptime::capture(std::process::Command::new("./model"), "case", &options)?;
/// let program = hiptime::Program::load(&case.program)?;
/// # Ok::<(), hiptime::Error>(())
/// ```
pub fn capture(command: Command, folder: impl AsRef<Path>, options: &CaptureOptions) -> Result<Capture> {
    capture_with(command.into(), folder.as_ref(), options)
}

/// On the case's file system: a temporary folder may be small, or in memory.
fn work_folder(folder: &Path) -> Result<tempfile::TempDir> {
    let is_free =
        folder.symlink_metadata().is_err() || folder.read_dir().is_ok_and(|mut entries| entries.next().is_none());
    require!(is_free, "{} exists, and is not an empty folder; remove it, or give another name", folder.display());
    let make = || {
        let whole = std::path::absolute(folder)?;
        let nearest = whole.ancestors().find(|path| path.exists()).unwrap_or(&whole);
        draft_folder_in(nearest)
    };
    make().map_err(|error| Error::writing(folder, error))
}

/// The program file comes last, so a case that has one is whole.
fn move_case(draft: &Path, folder: &Path) -> std::io::Result<()> {
    let mut names = draft.read_dir()?.map(|entry| Ok(entry?.file_name())).collect::<std::io::Result<Vec<_>>>()?;
    names.sort_by_key(|name| name == PROGRAM_FILE);
    create_private_folder(folder)?;
    if names.iter().any(|name| folder.join(name).exists()) {
        return Err(std::io::ErrorKind::DirectoryNotEmpty.into());
    }
    for name in &names {
        make_private(&draft.join(name))?;
        std::fs::rename(draft.join(name), folder.join(name))?;
    }
    Ok(())
}

fn why_none(
    options: &CaptureOptions,
    Counts { symbols, matched, .. }: &Counts,
    recording: &Recording,
    application: &Application,
) -> Error {
    let (pattern, names) = (&options.kernel, symbols.keys().map(|symbol| demangle(symbol)));
    let cause = match matched {
        _ if symbols.is_empty() => return Error::Input(recording.why_no_launch(application)),
        0 => format!(
            "no kernel that was launched matches `{pattern}`; {}",
            suggest(pattern, indexmap::IndexSet::<_>::from_iter(names))
        ),
        _ => format!(
            "there is no launch {}, as they count from 0 and only {matched} matched `{pattern}`",
            options.launch
        ),
    };
    let others = recording.warnings(application).into_iter().map(|warning| format!(". Also, {}", warning.message));
    Error::Input(cause + &String::from_iter(others))
}

fn notes(Capture { difference, warnings, device, .. }: &Capture) -> Vec<String> {
    let origin = format!(
        "Captured on {} with {}. The files beside this one hold the application's own data.",
        device.target, device.runtime
    );
    let outcome = difference
        .as_ref()
        .map_or("A replay left the same bytes as the application.".into(), |cause| format!("NOT REPRODUCED: {cause}."));
    [origin, outcome].into_iter().chain(warnings.iter().map(|warning| format!("Note: {}.", warning.message))).collect()
}

pub(crate) fn capture_with(launcher: Launcher, folder: &Path, options: &CaptureOptions) -> Result<Capture> {
    let CaptureOptions { launch, count: wanted, max_bytes, control, .. } = options;
    require!((1..=MOST_LAUNCHES).contains(wanted), "the count is {wanted}; take 1 to {MOST_LAUNCHES} launches");
    require!(!options.kernel.trim().is_empty(), "the kernel's name is empty; give one, or * for any");
    require!(!options.timeout.is_zero(), "the timeout is 0; allow some time");
    require!(*max_bytes > 0, "the limit of the case's size is 0; allow some");
    let (work, recording) = (work_folder(folder)?, Recording::new()?);
    let launches = *launch..launch.saturating_add(*wanted);
    let recorder = Recorder::new(
        Pattern::new(&options.kernel),
        launches,
        options.timeout,
        Pages::new(work.path(), *max_bytes, !options.whole)?,
        control,
    );
    let answer = |paused| recorder.answer(&paused).unwrap_or_else(|error| log::debug!("{error}"));
    let application = recording.run(launcher, (CAPTURE_VARIABLE, control), answer, || ())?;
    let Taken { pages, snapshots, device, failure } = &mut *lock(&recorder.taken);
    // The steps before the application ended are good.
    if let Some(failure) = failure.take().filter(|failure| snapshots.is_empty() || !matches!(failure, Error::Fault(_)))
    {
        let ending =
            recording.warnings(&application).into_iter().find(|warning| warning.is(WarningKind::ApplicationFailed));
        return Err(ending.into_iter().fold(failure, |failure, ending| failure.within(ending.message)));
    }
    let Some(device) = device.take().filter(|_| !snapshots.is_empty()) else {
        return Err(why_none(options, &lock(&recorder.counts), &recording, &application));
    };

    let timeout =
        LEAST_TIMEOUT + TIMEOUT_FACTOR * snapshots.iter().map(|snapshot| snapshot.duration).max().unwrap_or_default();
    let replaying = Options { timeout, worker: options.worker.clone(), control: control.clone(), ..Default::default() };
    let findings = match Replayer::open(&device, &replaying, work.path()) {
        Ok(mut replayer) => Findings::new(snapshots, &mut replayer, pages),
        Err(error) => Err(error),
    };
    let Findings { case, difference, mut warnings } = match findings {
        Err(cause @ (Error::Unavailable(_) | Error::Device(_) | Error::Fault(_) | Error::Interrupted)) => {
            Findings::untried(snapshots, pages, &cause)?
        }
        findings => findings?,
    };
    if (snapshots.len() as u64) < *wanted {
        let message =
            format!("only {} of the {wanted} launches were made in that process and on that device", snapshots.len());
        warnings.push(Warning::new(WarningKind::Incomplete, message));
    }
    let mut made = Capture {
        program: folder.join(PROGRAM_FILE),
        kernels: snapshots.iter().map(|Snapshot { symbol, .. }| demangle(symbol)).collect(),
        buffers: case.buffers.iter().map(|buffer| buffer.name.clone()).collect(),
        bytes: 0,
        reproduced: difference.is_none(),
        difference,
        warnings,
        device,
        application,
    };
    let draft = work.path().join("case");
    made.bytes = case.write(&draft, pages, &notes(&made))?;
    check_size(made.bytes, *max_bytes)?;
    move_case(&draft, folder).map_err(|error| Error::writing(folder, error))?;
    made.warnings.extend(recording.warnings(&made.application));
    Ok(made)
}
