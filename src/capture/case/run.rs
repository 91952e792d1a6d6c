//! One capture, from its command to its folder.

use super::findings::Findings;
use super::memory::Pages;
use super::recorder::{Counts, Recorder, Taken};
use super::replay::Replayer;
use super::snapshot::Snapshot;
use super::writing::{Form, PROGRAM_FILE, check_size};
use crate::capture::application::{Launcher, MeetingFolder};
use crate::code::demangle;
use crate::error::{Error, Result, require};
use crate::lock;
use crate::pattern::Pattern;
use crate::privacy::{create_private_folder, draft_folder_in, make_private};
use crate::results::{Application, Capture, DeviceInfo, Warning, WarningKind};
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
        CaptureOptions {
            kernel: "*".into(),
            launch: 0,
            count: 1,
            max_bytes: 16 << 30,
            whole: false,
            timeout: Duration::from_secs(20),
            worker: Vec::new(),
            control: Control::default(),
        }
    }
}

impl CaptureOptions {
    fn check(&self) -> Result<()> {
        let count = self.count;
        require!((1..=MOST_LAUNCHES).contains(&count), "the count is {count}; take 1 to {MOST_LAUNCHES} launches");
        require!(!self.kernel.trim().is_empty(), "the kernel's name is empty; give one, or * for any");
        require!(!self.timeout.is_zero(), "the timeout is 0; allow some time");
        require!(self.max_bytes > 0, "the limit of the case's size is 0; allow some");
        Ok(())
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

/// Why no launch was taken, when none failed.
fn why_none(options: &CaptureOptions, counts: &Counts, meeting: &MeetingFolder, application: &Application) -> Error {
    let Counts { symbols, matched, .. } = counts;
    if symbols.is_empty() {
        return Error::Input(meeting.why_no_launch(application));
    }
    let pattern = &options.kernel;
    let mut message = if *matched == 0 {
        let names: indexmap::IndexSet<String> = symbols.keys().map(|symbol| demangle(symbol)).collect();
        format!("no kernel that was launched matches `{pattern}`; {}", suggest(pattern, names))
    } else {
        format!("there is no launch {}, as they count from 0 and only {matched} matched `{pattern}`", options.launch)
    };
    for warning in meeting.warnings(application) {
        message += &format!(". Also, {}", warning.message);
    }
    Error::Input(message)
}

/// Adds how the application ended, if it failed too.
fn with_ending(failure: Error, meeting: &MeetingFolder, application: &Application) -> Error {
    match meeting.warnings(application).into_iter().find(|warning| warning.is(WarningKind::ApplicationFailed)) {
        Some(ending) => failure.within(ending.message),
        None => failure,
    }
}

fn notes(Capture { difference, warnings, device, .. }: &Capture) -> Vec<String> {
    let origin = format!(
        "Captured on {} with {}. The files beside this one hold the application's own data.",
        device.target, device.runtime
    );
    let outcome = match difference {
        Some(cause) => format!("NOT REPRODUCED: {cause}."),
        None => "A replay left the same values as the application.".into(),
    };
    let mut notes = vec![origin, outcome];
    notes.extend(warnings.iter().map(|warning| format!("Note: {}.", warning.message)));
    notes
}

fn new_recorder<'a>(options: &'a CaptureOptions, work: &Path) -> Result<Recorder<'a>> {
    let pattern = Pattern::new(&options.kernel);
    let launches = options.launch..options.launch.saturating_add(options.count);
    let pages = Pages::new(work, options.max_bytes, !options.whole)?;
    Ok(Recorder::new(pattern, launches, options.timeout, pages, &options.control))
}

fn replay_options(snapshots: &[Snapshot], options: &CaptureOptions) -> Options {
    let longest = snapshots.iter().map(|snapshot| snapshot.duration).max().unwrap_or_default();
    Options {
        timeout: LEAST_TIMEOUT + TIMEOUT_FACTOR * longest,
        worker: options.worker.clone(),
        control: options.control.clone(),
        ..Default::default()
    }
}

/// By replays, or without them if the device cannot make them or they are stopped.
fn find_case<'a>(
    snapshots: &'a [Snapshot],
    pages: &mut Pages,
    device: &DeviceInfo,
    options: &CaptureOptions,
    work: &Path,
) -> Result<Findings<'a>> {
    let replayed = Replayer::open(device, &replay_options(snapshots, options), work)
        .and_then(|mut replayer| Findings::new(snapshots, &mut replayer, pages));
    let mut findings = match replayed {
        Err(cause @ (Error::Unavailable(_) | Error::Device(_) | Error::Fault(_) | Error::Interrupted)) => {
            Findings::untried(snapshots, pages, &cause)?
        }
        replayed => replayed?,
    };
    let wanted = options.count;
    if (snapshots.len() as u64) < wanted {
        let message =
            format!("only {} of the {wanted} launches were made in that process and on that device", snapshots.len());
        findings.warnings.push(Warning::new(WarningKind::Incomplete, message));
    }
    Ok(findings)
}

pub(crate) fn capture_with(launcher: Launcher, folder: &Path, options: &CaptureOptions) -> Result<Capture> {
    options.check()?;
    let work = work_folder(folder)?;
    let meeting = MeetingFolder::new()?;
    let recorder = new_recorder(options, work.path())?;
    let answer = |paused| recorder.answer(&paused).unwrap_or_else(|error| log::debug!("{error}"));
    let application = meeting.run(launcher, CAPTURE_VARIABLE, &options.control, answer, || ())?;
    let Taken { pages, snapshots, device, failure } = &mut *lock(&recorder.taken);
    match failure.take() {
        None => {}
        // The steps before the application ended are good.
        Some(Error::Fault(_)) if !snapshots.is_empty() => {}
        Some(failure) => return Err(with_ending(failure, &meeting, &application)),
    }
    let device = match device.take() {
        Some(device) if !snapshots.is_empty() => device,
        _ => return Err(why_none(options, &lock(&recorder.counts), &meeting, &application)),
    };

    let Findings { case, difference, warnings } = find_case(snapshots, pages, &device, options, work.path())?;
    let mut made = Capture {
        program: folder.join(PROGRAM_FILE),
        kernels: snapshots.iter().map(|snapshot| demangle(&snapshot.symbol)).collect(),
        buffers: case.buffers.iter().map(|buffer| buffer.name.clone()).collect(),
        bytes: 0,
        reproduced: difference.is_none(),
        difference,
        warnings,
        device,
        application,
    };
    let draft = work.path().join("case");
    made.bytes = case.write(&draft, pages, Form::Final { notes: &notes(&made) })?;
    check_size(made.bytes, options.max_bytes)?;
    move_case(&draft, folder).map_err(|error| Error::writing(folder, error))?;
    made.warnings.extend(meeting.warnings(&made.application));
    Ok(made)
}
