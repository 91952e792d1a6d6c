//! Runs an application with the library preloaded, and answers its pauses.

use super::paused::Paused;
use crate::code::cache_folder;
use crate::error::{Error, Result, input, require};
use crate::privacy::{create_private_folder, is_trusted, temporary_folder};
use crate::results::{Application, Warning, WarningKind};
use crate::timing::Control;
use hiptime_preload::LIBRARY;
use hiptime_preload::protocol::{CAPTURE_VARIABLE, READER, SOCKET, TRACE_VARIABLE, note};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Pid, Signal, kill_process};
use std::ffi::{CStr, OsString};
use std::fs::File;
use std::io::{self, Write};
use std::net::Shutdown;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

/// A ring holds some 20 ms of the quickest launches.
const TICK: Duration = Duration::from_millis(2);
/// After a stop. At first the application is left to the Ctrl-C that it has most likely had too.
const ENDINGS: [(Duration, Signal); 2] =
    [(Duration::from_secs(1), Signal::TERM), (Duration::from_secs(6), Signal::KILL)];
/// What a socket's address leaves for the folder, beside a ring's name.
const LONGEST_FOLDER: usize = 90;

pub(crate) struct Launcher<'a> {
    pub command: Command,
    /// Is told the application's process number, and then `None` when that has ended.
    pub on_process: &'a dyn Fn(Option<u32>),
}

impl From<Command> for Launcher<'_> {
    fn from(command: Command) -> Self {
        Launcher { command, on_process: &drop }
    }
}

/// The folder in which the application's processes find this one.
pub(super) struct MeetingFolder {
    folder: tempfile::TempDir,
    _reader: File,
}

fn no_folder(cause: io::Error) -> Error {
    Error::Machine(format!("cannot make a folder to record in: {cause}; check TMPDIR"))
}

/// It goes in the cache, since processes that outlive this one go on loading it by that path. But in a cache that others
/// can write to, they could swap it for their own code, and then it goes in `private`.
fn install_library(private: &Path) -> Result<PathBuf> {
    if LIBRARY.is_empty() {
        return Err(Error::Unavailable("applications can be traced only on x86-64 Linux with glibc".into()));
    }
    const CURE: &str = "set HIPTIME_CACHE_DIR to another folder";
    let cache = cache_folder().and_then(|folder| std::path::absolute(folder).ok());
    let cache = cache.ok_or_else(|| input!("there is no folder for the preloaded library; set HIPTIME_CACHE_DIR"))?;
    create_private_folder(&cache).map_err(|error| input!("{}; {CURE}", Error::writing(&cache, error)))?;
    let is_own = |path: &Path| path.metadata().is_ok_and(|metadata| is_trusted(&metadata));
    let folder = if is_own(&cache) { &cache } else { private };
    let path = folder.join(format!("preload-{}.so", &blake3::hash(LIBRARY).to_hex()[..16]));
    let is_plain = !path.to_string_lossy().contains([' ', ':']);
    require!(is_plain, "LD_PRELOAD cannot name {}, which has a space or a colon; {CURE}", path.display());
    if !is_own(&path) || !std::fs::read(&path).is_ok_and(|bytes| bytes == LIBRARY) {
        write_library(folder, &path).map_err(|error| input!("{}; {CURE}", Error::writing(&path, error)))?;
    }
    Ok(path)
}

fn write_library(folder: &Path, path: &Path) -> io::Result<()> {
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(LIBRARY)?;
    // An application may change its user before it starts another.
    file.as_file().set_permissions(PermissionsExt::from_mode(0o644))?;
    file.persist(path)?;
    Ok(())
}

/// The application's own come first, as a sanitizer's must.
fn preload_list(command: &Command, library: &Path) -> OsString {
    let own = match command.get_envs().find(|(name, _)| *name == "LD_PRELOAD") {
        Some((_, value)) => value.map(OsString::from),
        None => std::env::var_os("LD_PRELOAD"),
    };
    let mut list = own.unwrap_or_default();
    if !list.is_empty() {
        list.push(":");
    }
    list.push(library);
    list
}

fn words_of(command: &Command) -> Vec<String> {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    words.map(|word| word.to_string_lossy().into_owned()).collect()
}

/// Waits one tick at most for a process to pause.
fn next_connection(listener: &UnixListener) -> Option<UnixStream> {
    let ready = poll(&mut [PollFd::new(listener, PollFlags::IN)], TICK.try_into().ok().as_ref()).ok()?;
    if ready == 0 {
        return None;
    }
    let (socket, _) = listener.accept().ok()?;
    Some(socket)
}

/// Ends the connection for all copies of the socket.
fn hang_up(copy: io::Result<UnixStream>) {
    if let Ok(socket) = copy {
        drop(socket.shutdown(Shutdown::Both));
    }
}

fn answer_pause(socket: UnixStream, answer: impl Fn(Paused)) {
    // The copy that `serve` holds would keep it open.
    let copy = socket.try_clone();
    if let Ok(paused) = Paused::accept(socket) {
        answer(paused);
    }
    hang_up(copy);
}

/// Answers each pause on a thread of its own, until `child` has ended.
fn serve(
    listener: UnixListener,
    child: &mut Child,
    control: &Control,
    on_process: &dyn Fn(Option<u32>),
    answer: &(impl Fn(Paused) + Sync),
    mut tick: impl FnMut(),
) -> io::Result<ExitStatus> {
    std::thread::scope(|scope| {
        let mut answering = Vec::new();
        let mut stopping = None;
        let status = loop {
            if let Some(socket) = next_connection(&listener) {
                let copy = socket.try_clone();
                let thread = scope.spawn(move || answer_pause(socket, answer));
                answering.push((thread, copy));
            }
            answering.retain(|(thread, _)| !thread.is_finished());
            tick();
            if control.is_stopped() {
                stopping.get_or_insert_with(Stopping::begin).signal_if_due(child);
            }
            if let Some(status) = child.try_wait().transpose() {
                break status;
            }
        };
        on_process(None);
        drop(listener);
        for (_, copy) in answering {
            hang_up(copy);
        }
        status
    })
}

impl MeetingFolder {
    pub fn new() -> Result<Self> {
        let folder = temporary_folder().map_err(no_folder)?;
        let is_short = folder.path().as_os_str().len() <= LONGEST_FOLDER;
        require!(
            is_short,
            "the path {} is too long for a socket; set TMPDIR to a shorter one",
            folder.path().display()
        );
        let reader = File::create(folder.path().join(READER)).map_err(no_folder)?;
        reader.lock().map_err(no_folder)?;
        Ok(MeetingFolder { folder, _reader: reader })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Returns when the application's first process has ended. Each pause is answered on a thread of its own.
    pub fn run(
        &self,
        launcher: Launcher,
        variable: &CStr,
        control: &Control,
        answer: impl Fn(Paused) + Sync,
        tick: impl FnMut(),
    ) -> Result<Application> {
        let Launcher { mut command, on_process } = launcher;
        let words = words_of(&command);
        let listener = UnixListener::bind(self.path().join(SOCKET)).map_err(no_folder)?;
        command.env("LD_PRELOAD", preload_list(&command, &install_library(self.path())?));
        for other in [TRACE_VARIABLE, CAPTURE_VARIABLE] {
            command.env_remove(&*other.to_string_lossy());
        }
        command.env(&*variable.to_string_lossy(), self.path());
        let mut child = command.spawn().map_err(|error| input!("cannot start `{}`: {error}", words[0]))?;
        drop(command);
        on_process(Some(child.id()));

        let status = serve(listener, &mut child, control, on_process, &answer, tick);
        let status = status.map_err(|error| Error::Machine(format!("cannot wait for the application: {error}")))?;
        let exit_code = status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)) as u8;
        Ok(Application { command: words, exit_code, signal: status.signal() })
    }

    fn has(&self, note: &str) -> bool {
        self.path().join(note).exists()
    }

    /// Why no launch was seen, as far as the processes' notes tell.
    pub fn why_no_launch(&self, application: &Application) -> String {
        let cause = if self.has(note::TOO_NEW) {
            "its HIP runtime is newer than 7, whose hook hiptime does not know"
        } else if self.has(note::NO_HOOK) {
            "its HIP runtime has no hipRegisterTracerCallback, which came with HIP 5.3"
        } else if !self.has(note::LOADED) {
            "hiptime's library was not loaded into it; it may be statically linked or setuid, or the cache may be on a noexec file system"
        } else if !self.has(note::HOOKED) {
            "it never loaded libamdhip64; it may run on the CPU or on CUDA, or start its work where LD_PRELOAD does not follow, as with sudo, ssh, docker or env -i"
        } else if self.has(note::PROFILER) {
            "a profiler in it took HIP's one hook; run it without the profiler"
        } else {
            "it loaded HIP, but may have found no GPU, run on the CPU, or ended before its first launch"
        };
        let ending = failure(application).map(|ending| format!(". It {ending}")).unwrap_or_default();
        format!("no kernel launch was seen in `{}`: {cause}{ending}", application.command[0])
    }

    pub fn warnings(&self, application: &Application) -> Vec<Warning> {
        let mut warnings = Vec::new();
        if let Some(ending) = failure(application) {
            warnings.push(Warning::new(WarningKind::ApplicationFailed, format!("the application {ending}")));
        }
        if self.has(note::PROFILER) {
            let message =
                "a profiler in the application may have taken HIP's one hook, and launches from then on were not seen";
            warnings.push(Warning::new(WarningKind::Incomplete, message));
        }
        if self.has(note::TOO_NEW) {
            let message = "launches through a HIP runtime newer than 7 were not seen";
            warnings.push(Warning::new(WarningKind::Incomplete, message));
        }
        warnings
    }
}

fn failure(application: &Application) -> Option<String> {
    if let Some(signal) = application.signal {
        Some(format!("was ended by signal {signal}"))
    } else if application.exit_code != 0 {
        Some(format!("exited with {}", application.exit_code))
    } else {
        None
    }
}

/// How far a stopped application is through [`ENDINGS`].
struct Stopping {
    since: Instant,
    signals_sent: usize,
}

impl Stopping {
    fn begin() -> Self {
        Stopping { since: Instant::now(), signals_sent: 0 }
    }

    fn signal_if_due(&mut self, child: &Child) {
        if let Some(&(delay, signal)) = ENDINGS.get(self.signals_sent)
            && self.since.elapsed() >= delay
        {
            self.signals_sent += 1;
            if let Err(error) = kill_process(Pid::from_child(child), signal) {
                log::debug!("cannot end the application: {error}");
            }
        }
    }
}
