//! One trace, from its command to its report.

use super::matching::Matcher;
use super::origins::News;
use super::ring::RingReader;
use super::timeline::Timeline;
use super::totals::{MOST_ROWS, Totals};
use crate::capture::application::{Launcher, MeetingFolder};
use crate::capture::paused::Paused;
use crate::error::{Error, Result};
use crate::lock;
use crate::results::{Application, DeviceInfo, Measurement, Report, ReportKind, Time, Warning, WarningKind};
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
    let (_exit_code, report) = trace_with(command.into(), options)?;
    report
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
    fn new(timeline: Option<Timeline>) -> Self {
        State { processes: HashMap::new(), rings_made: 0, totals: Totals::new(), timeline, device: None, failure: None }
    }

    fn drain(&mut self) {
        self.processes.retain(|&number, Process { matcher, ring, is_started }| {
            // One that has only made graphs so far has no ring to tell by.
            let Some(reader) = ring else { return Path::new(&format!("/proc/{number}")).exists() };
            let is_closed = *is_started && reader.is_closed();
            reader.drain(|event, name| {
                if let Some(dispatch) = matcher.add(event, name, &mut self.totals)
                    && let Some(timeline) = &mut self.timeline
                {
                    timeline.add(number, event, dispatch, &self.totals);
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

    /// Makes a ring for the process, and gives the ring's number.
    fn add_ring(&mut self, paused: &Paused, folder: &Path) -> Result<u64> {
        self.rings_made += 1;
        let path = folder.join(&*String::from_utf8_lossy(&ring_name(self.rings_made)));
        match RingReader::create(&path) {
            Ok(ring) => {
                self.process(paused).ring = Some(ring);
                Ok(self.rings_made)
            }
            Err(cause) => {
                let error = Error::writing(&path, cause);
                self.failure = Some(format!("{error}; check TMPDIR"));
                Err(error)
            }
        }
    }

    /// What the results leave out.
    fn gaps(&self, results: &[Measurement]) -> Vec<String> {
        let mut gaps = Vec::new();
        let launches: u64 = results.iter().map(|result| result.launches).sum();
        let timed: u64 = results.iter().flat_map(|result| &result.traced).map(|traced| traced.timed).sum();
        let untimed = launches - timed;
        if untimed > 0 {
            gaps.push(format!("{untimed} of {launches} launches have no time; the runtime gives times only at a wait for a stream or the device, and at a normal exit"));
        }
        let running = self.processes.values().filter(|process| process.ring.is_some()).count();
        if running > 0 {
            let programs = count(running, "program");
            gaps.push(format!("the application left {programs} running, whose later launches were not seen"));
        }
        if self.totals.is_full() {
            gaps.push(format!("past {MOST_ROWS} launch shapes, the launches of each kernel share one result"));
        }
        if let Some(cause) = &self.failure {
            gaps.push(format!("a process was not traced: {cause}"));
        }
        gaps
    }

    /// Saves the timeline too.
    fn report(&mut self, application: Application, meeting: &MeetingFolder, began: Instant) -> Result<Report> {
        let results = self.totals.results();
        if results.is_empty() {
            return Err(match self.failure.take() {
                Some(cause) => Error::Machine(cause),
                None => Error::Input(meeting.why_no_launch(&application)),
            });
        }
        let gaps = self.gaps(&results);
        let mut warnings = meeting.warnings(&application);
        warnings.extend(gaps.into_iter().map(|message| Warning::new(WarningKind::Incomplete, message)));
        if let Some(timeline) = self.timeline.take()
            && let Err(error) = timeline.save()
        {
            warnings.push(Warning::new(WarningKind::NotSaved, format!("the timeline was not saved: {error}")));
        }
        let device = self.device.take().unwrap_or_else(|| DeviceInfo::of_backend("hip"));
        Ok(Report {
            kind: ReportKind::Trace,
            wall_ms: Time::from(began.elapsed()).as_millis(),
            warnings,
            application: Some(application),
            ..Report::new(device, results)
        })
    }
}

fn start_ring(paused: &Paused, state: &Mutex<State>, folder: &Path) -> Result<()> {
    let is_first = lock(state).device.is_none();
    let device = if is_first { paused.device_info().ok() } else { None };
    let ring_number = {
        let mut state = lock(state);
        if state.device.is_none() {
            state.device = device;
        }
        state.add_ring(paused, folder)?
    };
    if paused.resume(ring_number).is_ok() {
        paused.wait_for_close();
    }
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
    if let Some(path) = &options.chrome {
        crate::files::check_writable(path)?;
    }
    let began = Instant::now();
    let meeting = MeetingFolder::new()?;
    let timeline = options.chrome.as_deref().map(Timeline::new);
    let state = Mutex::new(State::new(timeline));
    let application = meeting.run(
        launcher,
        TRACE_VARIABLE,
        &options.control,
        |paused| answer(&paused, &state, meeting.path()).unwrap_or_else(|error| log::debug!("{error}")),
        || lock(&state).drain(),
    )?;
    let mut state = lock(&state);
    state.drain();
    let exit_code = application.exit_code;
    Ok((exit_code, state.report(application, &meeting, began)))
}
