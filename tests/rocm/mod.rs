//! ROCm's compilers and the stand-in runtime, for the tests of the `hip` back end.
#![allow(dead_code)]

use crate::common::Folder;
use crate::common::skipping::skip;
use hiptime::{Context, Device};
use hiptime_standin::{Log, StandIn};
use std::path::{Path, PathBuf};
use std::process::Command;

/// Leaves the test when a tool is missing. The function that looked for it has said which.
macro_rules! need {
    ($tool:expr) => {
        match $tool {
            Some(tool) => tool,
            None => return,
        }
    };
}
pub(crate) use need;

pub fn or_skip<T>(found: Option<T>, what: &str) -> Option<T> {
    if found.is_none() {
        skip(what);
    }
    found
}

pub struct Hipcc(PathBuf);

pub fn hipcc() -> Option<Hipcc> {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let found = std::env::split_paths(&path).map(|folder| folder.join("hipcc")).find(|program| program.is_file());
    or_skip(found.map(Hipcc), "hipcc on the PATH")
}

impl Hipcc {
    /// What hipcc makes of the sources, given these arguments.
    pub fn build(&self, arguments: &str, sources: &[&str]) -> Vec<u8> {
        let folder = tempfile::tempdir().unwrap();
        let mut command = Command::new(&self.0);
        command.current_dir(&folder).args(arguments.split_whitespace());
        for (place, source) in sources.iter().enumerate() {
            let name = format!("part{place}.hip");
            std::fs::write(folder.path().join(&name), format!("#include <hip/hip_runtime.h>\n{source}")).unwrap();
            command.arg(name);
        }
        run(command.args(["-o", "product"]));
        std::fs::read(folder.path().join("product")).unwrap()
    }
}

/// The library of the ROCm 6 in HIPTIME_TEST_ROCM.
pub fn hiprtc() -> Option<PathBuf> {
    let library = std::env::var_os("HIPTIME_TEST_ROCM").map(|root| Path::new(&root).join("lib/libhiprtc.so.6"));
    or_skip(library.filter(|path| path.is_file()), "conda-forge's hip-runtime-amd, its prefix in HIPTIME_TEST_ROCM")
}

/// Debian's HIP 5, which has hiprtc inside it.
pub fn hiprtc_5() -> Option<PathBuf> {
    let library = PathBuf::from(format!("/usr/lib/{}-linux-gnu/libamdhip64.so.5", std::env::consts::ARCH));
    or_skip(library.is_file().then_some(library), "Debian's libamdhip64-5")
}

/// The standard output of a program that must succeed.
pub fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    assert!(output.status.success(), "{command:?}: {}\n{stdout}\n{stderr}", output.status);
    stdout.into()
}

pub fn open(standin: &StandIn, index: u32) -> hiptime::Result<Context> {
    // SAFETY: the stand-in has the runtime's interface.
    unsafe { Context::open_with_library(Device::Hip(index), standin.path()) }
}

const OWN_PROCESS: &str = "HIPTIME_TEST_IN_OWN_PROCESS";

pub fn is_own_process() -> bool {
    std::env::var_os(OWN_PROCESS).is_some()
}

/// Runs the calling test again, in a process with these variables and an empty cache. Threads cannot safely set them.
pub fn rerun_with(variables: &[(&str, &str)]) {
    let (test, cache) = (std::thread::current(), tempfile::tempdir().unwrap());
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", test.name().unwrap()]).env(OWN_PROCESS, "1").env("HIPTIME_CACHE_DIR", cache.path());
    assert!(run(command.envs(variables.iter().copied())).contains("1 passed"));
}

/// A folder in which the command sees the stand-in as its GPU, and has a cache of its own.
pub struct Machine(pub Folder);

impl Machine {
    pub fn with(files: &[(&str, &str)]) -> Self {
        Machine(Folder::with(files))
    }

    pub fn run(&self, words: &str) -> assert_cmd::Command {
        let mut command = self.0.run(words);
        command.env("HIPTIME_HIP_LIBRARY", hiptime_standin::library()).env_remove("HIPTIME_DEVICE");
        command.env("HIPTIME_STANDIN_LOG", self.0.path("calls.log")).env("HIPTIME_CACHE_DIR", self.0.path("cache"));
        command
    }

    /// The calls since the last look, which must have broken no rule.
    pub fn take_log(&self) -> Log {
        let log = Log::read(&self.0.path("calls.log"));
        self.0.write("calls.log", "");
        assert_eq!(log.violations(), [""; 0]);
        log
    }
}

#[track_caller]
pub fn assert_mentions(message: impl ToString, parts: &[&str]) {
    let message = message.to_string();
    for part in parts {
        assert!(message.contains(part), "`{part}` is not in: {message}");
    }
}
