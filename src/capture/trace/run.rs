//! One trace, from its command to its report.

use super::matching::Matcher;
use super::origins::News;
use super::ring::RingReader;
use super::timeline::Timeline;
use super::totals::{MOST_ROWS, Totals};
use crate::capture::application::{Launcher, Recording};
use crate::capture::paused::Paused;
use crate::error::{Error, Result};
use crate::lock;
use crate::results::{DeviceInfo, Report, Time, Warning, WarningKind};
use crate::text::count;
use crate::timing::Control;
use hiptime_preload::protocol::{Pause, TRACE_VARIABLE, ring_name, verdict};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::time::Instant;

/// How to [`trace`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct TraceOptions {
    /// Where to write every launch as a timeline, in Chrome's trace format.
    pub chrome: Option<PathBuf>,
    /// Stopping it ends the application. The report has what was seen until then.
    pub control: Control,
}

/// Runs an application as it is, and reports each of its HIP kernels at each launch shape, the largest total first.
///
/// An application that fails still gets its report, whose [`application`](Report::application) says how it ended. One
/// that launches no kernel is an error.
///
/// ```no_run
/// let mut command = std::process::Command::new("python");
/// command.arg("model.py");
/// let largest = &hiptime::trace(command, &Default::default())?.results[0];
/// println!("{}: {} ms in {} launches", largest.name, largest.device_ms, largest.launches);
/// # Ok::<(), hiptime::Error>(())
/// ```
pub fn trace(command: Command, options: &TraceOptions) -> Result<Report> {
    trace_with(command.into(), options)?.1
}

struct Process {
    matcher: Matcher,
    ring: Option<RingReader>,
    /// Whether it has had the time to lock its ring.
    is_started: bool,
}

struct State {
    processes: HashMap<u32, Process>,
    rings_made: u64,
    totals: Totals,
    timeline: Option<Timeline>,
    device: Option<DeviceInfo>,
    /// Why some process was not traced.
    failure: Option<String>,
}

impl State {
    fn drain(&mut self) {
        self.processes.retain(|&number, Process { matcher, ring, is_started }| {
            // One that has only made graphs so far has no ring to tell by.
            let Some(reader) = ring else { return Path::new(&format!("/proc/{number}")).exists() };
            let is_closed = *is_started && reader.is_closed();
            reader.drain(|event, name| {
                let timed = matcher.add(event, name, &mut self.totals);
                if let Some((timed, timeline)) = timed.zip(self.timeline.as_mut()) {
                    timeline.add(number, event, timed, &self.totals);
                }
            });
            !is_closed
        });
    }

    /// What the process did before its pause comes first.
    fn process(&mut self, paused: &Paused) -> &mut Process {
        self.drain();
        let number = paused.pause.process;
        self.processes.entry(number).or_insert_with(|| Process {
            matcher: Matcher::new(number),
            ring: None,
            is_started: false,
        })
    }
}

fn start_ring(paused: &Paused, state: &Mutex<State>, folder: &Path) -> Result<()> {
    let is_first = lock(state).device.is_none();
    let device = is_first.then(|| paused.device_info().ok()).flatten();
    let number = {
        let state = &mut *lock(state);
        (state.device, state.rings_made) = (state.device.take().or(device), state.rings_made + 1);
        let path = folder.join(&*String::from_utf8_lossy(&ring_name(state.rings_made)));
        let ring = RingReader::create(&path).map_err(|error| Error::writing(&path, error));
        state.process(paused).ring =
            Some(ring.inspect_err(|error| state.failure = Some(format!("{error}; check TMPDIR")))?);
        state.rings_made
    };
    paused.resume(number).inspect(|()| paused.wait_for_close()).ok();
    lock(state).process(paused).is_started = true;
    Ok(())
}

fn answer(paused: &Paused, state: &Mutex<State>, folder: &Path) -> Result<()> {
    if paused.pause.reason == Pause::STARTED {
        return start_ring(paused, state, folder);
    }
    if paused.pause.reason == Pause::REGISTERED {
        let news = News::of_files(paused)?;
        lock(state).process(paused).matcher.origins.add(news);
    } else if let Some(news) = News::of_call(paused)? {
        lock(state).process(paused).matcher.origins.add(news);
    } else if let Some((handle, change)) = paused.graph_change()? {
        lock(state).process(paused).matcher.change_graph(handle, &change);
    }
    paused.resume(verdict::GO)
}

/// Gives the application's exit code too, whether or not there is a report.
pub(crate) fn trace_with(launcher: Launcher, options: &TraceOptions) -> Result<(u8, Result<Report>)> {
    options.chrome.as_deref().map_or(Ok(()), crate::files::check_writable)?;
    let (began, recording, timeline) =
        (Instant::now(), Recording::new()?, options.chrome.as_deref().map(Timeline::new));
    let (processes, rings_made, device, failure) = Default::default();
    let state = Mutex::new(State { processes, rings_made, totals: Totals::new(), timeline, device, failure });
    let application = recording.run(
        launcher,
        (TRACE_VARIABLE, &options.control),
        |paused| answer(&paused, &state, recording.path()).unwrap_or_else(|error| log::debug!("{error}")),
        || lock(&state).drain(),
    )?;
    let state = &mut *lock(&state);
    state.drain();
    let (results, exit_code) = (state.totals.results(), application.exit_code);
    if results.is_empty() {
        let cause = state.failure.take().map(Error::Machine);
        return Ok((exit_code, Err(cause.unwrap_or_else(|| Error::Input(recording.why_no_launch(&application))))));
    }

    let launches: u64 = results.iter().map(|result| result.launches).sum();
    let untimed = launches - results.iter().flat_map(|result| &result.traced).map(|traced| traced.timed).sum::<u64>();
    let running = state.processes.values().filter(|process| process.ring.is_some()).count();
    let gaps = [
        (untimed > 0).then(|| {
            format!("{untimed} of {launches} launches have no time; the runtime gives times only at a wait for a stream or the device, and at a normal exit")
        }),
        (running > 0).then(|| format!("the application left {} running, whose later launches were not seen", count(running, "program"))),
        state.totals.is_full().then(|| format!("past {MOST_ROWS} launch shapes, the launches of each kernel share one result")),
        state.failure.take().map(|cause| format!("a process was not traced: {cause}")),
    ];
    let mut warnings = recording.warnings(&application);
    warnings.extend(gaps.into_iter().flatten().map(|message| Warning::new(WarningKind::Incomplete, message)));
    if let Some(Err(error)) = state.timeline.take().map(Timeline::save) {
        warnings.push(Warning::new(WarningKind::NotSaved, format!("the timeline was not saved: {error}")));
    }
    let device = state.device.take().unwrap_or_else(|| DeviceInfo::of_backend("hip"));
    let (wall_ms, application) = (Time::from(began.elapsed()).as_millis(), Some(application));
    Ok((
        exit_code,
        Ok(Report {
            kind: crate::results::ReportKind::Trace,
            wall_ms,
            warnings,
            application,
            ..Report::new(device, results)
        }),
    ))
}
