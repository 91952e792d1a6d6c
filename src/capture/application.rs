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
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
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
pub(super) struct Recording {
    folder: tempfile::TempDir,
    _reader: File,
}

fn no_folder(cause: std::io::Error) -> Error {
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
        let save = || {
            let mut file = tempfile::NamedTempFile::new_in(folder)?;
            file.write_all(LIBRARY)?;
            // An application may change its user before it starts another.
            file.as_file().set_permissions(PermissionsExt::from_mode(0o644))?;
            std::io::Result::Ok(file.persist(&path)?)
        };
        save().map_err(|error| input!("{}; {CURE}", Error::writing(&path, error)))?;
    }
    Ok(path)
}

/// The application's own come first, as a sanitizer's must.
fn preload_list(command: &Command, library: &Path) -> OsString {
    let given = command.get_envs().find(|(name, _)| *name == "LD_PRELOAD").map(|(_, value)| value.map(OsString::from));
    let mut list = given.unwrap_or_else(|| std::env::var_os("LD_PRELOAD")).unwrap_or_default();
    list.push(if list.is_empty() { "" } else { ":" });
    list.push(library);
    list
}

impl Recording {
    pub fn new() -> Result<Self> {
        let folder = temporary_folder().map_err(no_folder)?;
        let is_short = folder.path().as_os_str().len() <= LONGEST_FOLDER;
        require!(
            is_short,
            "the path {} is too long for a socket; set TMPDIR to a shorter one",
            folder.path().display()
        );
        let reader = File::create(folder.path().join(READER)).and_then(|file| file.lock().map(|()| file));
        Ok(Recording { folder, _reader: reader.map_err(no_folder)? })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Returns when the application's first process has ended. Each pause is answered on a thread of its own.
    pub fn run(
        &self,
        Launcher { mut command, on_process }: Launcher,
        (variable, control): (&CStr, &Control),
        answer: impl Fn(Paused) + Sync,
        mut tick: impl FnMut(),
    ) -> Result<Application> {
        let words = [command.get_program()].into_iter().chain(command.get_args());
        let words = Vec::from_iter(words.map(|word| word.to_string_lossy().into_owned()));
        let listener = UnixListener::bind(self.path().join(SOCKET)).map_err(no_folder)?;
        command.env("LD_PRELOAD", preload_list(&command, &install_library(self.path())?));
        for other in [TRACE_VARIABLE, CAPTURE_VARIABLE] {
            command.env_remove(&*other.to_string_lossy());
        }
        command.env(&*variable.to_string_lossy(), self.path());
        let mut child = command.spawn().map_err(|error| input!("cannot start `{}`: {error}", words[0]))?;
        drop(command);
        on_process(Some(child.id()));

        let status = std::thread::scope(|scope| {
            let (mut answering, mut stopped) = (Vec::new(), None);
            let status = loop {
                let is_asked = poll(&mut [PollFd::new(&listener, PollFlags::IN)], TICK.try_into().ok().as_ref());
                if is_asked.is_ok_and(|ready| ready > 0)
                    && let Ok((socket, _)) = listener.accept()
                {
                    let (own, answer) = (socket.try_clone(), &answer);
                    let serve = move || {
                        // The copy below would keep it open.
                        let closing = socket.try_clone();
                        Paused::accept(socket).into_iter().for_each(answer);
                        drop(closing.and_then(|socket| socket.shutdown(std::net::Shutdown::Both)));
                    };
                    answering.push((scope.spawn(serve), own));
                }
                answering.retain(|(thread, _)| !thread.is_finished());
                tick();
                if control.is_stopped() {
                    end_in_time(&child, stopped.get_or_insert((Instant::now(), 0)));
                }
                if let Some(status) = child.try_wait().transpose() {
                    break status;
                }
            };
            on_process(None);
            drop(listener);
            answering
                .into_iter()
                .flat_map(|(_, socket)| socket)
                .for_each(|socket| drop(socket.shutdown(std::net::Shutdown::Both)));
            status
        });
        let status = status.map_err(|error| Error::Machine(format!("cannot wait for the application: {error}")))?;
        let exit_code = status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)) as u8;
        Ok(Application { command: words, exit_code, signal: status.signal() })
    }

    fn has(&self, note: &str) -> bool {
        self.path().join(note).exists()
    }

    /// Why no launch was seen, as far as the processes' notes tell.
    pub fn why_no_launch(&self, application: &Application) -> String {
        let cause = match () {
            _ if self.has(note::TOO_NEW) => "its HIP runtime is newer than 7, whose hook hiptime does not know",
            _ if self.has(note::NO_HOOK) => "its HIP runtime has no hipRegisterTracerCallback, which came with HIP 5.3",
            _ if !self.has(note::LOADED) => {
                "hiptime's library was not loaded into it; it may be statically linked or setuid, or the cache may be on a noexec file system"
            }
            _ if !self.has(note::HOOKED) => {
                "it never loaded libamdhip64; it may run on the CPU or on CUDA, or start its work where LD_PRELOAD does not follow, as with sudo, ssh, docker or env -i"
            }
            _ if self.has(note::PROFILER) => "a profiler in it took HIP's one hook; run it without the profiler",
            _ => "it loaded HIP, but may have found no GPU, run on the CPU, or ended before its first launch",
        };
        let ending = failure(application).map(|ending| format!(". It {ending}")).unwrap_or_default();
        format!("no kernel launch was seen in `{}`: {cause}{ending}", application.command[0])
    }

    pub fn warnings(&self, application: &Application) -> Vec<Warning> {
        let failed = failure(application)
            .map(|ending| Warning::new(WarningKind::ApplicationFailed, format!("the application {ending}")));
        let unseen = [
            (
                note::PROFILER,
                "a profiler in the application may have taken HIP's one hook, and launches from then on were not seen",
            ),
            (note::TOO_NEW, "launches through a HIP runtime newer than 7 were not seen"),
        ];
        let unseen = unseen.into_iter().filter(|(note, _)| self.has(note));
        failed.into_iter().chain(unseen.map(|(_, message)| Warning::new(WarningKind::Incomplete, message))).collect()
    }
}

fn failure(application: &Application) -> Option<String> {
    match (application.signal, application.exit_code) {
        (Some(signal), _) => Some(format!("was ended by signal {signal}")),
        (_, 0) => None,
        (_, code) => Some(format!("exited with {code}")),
    }
}

fn end_in_time(child: &Child, (since, sent): &mut (Instant, usize)) {
    if let Some((_, signal)) = ENDINGS.get(*sent).filter(|(after, _)| since.elapsed() >= *after) {
        *sent += 1;
        kill_process(Pid::from_child(child), *signal)
            .unwrap_or_else(|error| log::debug!("cannot end the application: {error}"));
    }
}
