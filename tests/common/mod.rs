//! Helpers that the integration tests share.
#![allow(dead_code)]

pub mod guides;
pub mod skipping;

use assert_cmd::Command;
use hiptime::{Context, Device, Options};
use std::path::{Path, PathBuf};

/// This build's command, unless HIPTIME_WORKER names one: the hardware report runs tests far from where they were built.
fn command_path() -> PathBuf {
    std::env::var_os("HIPTIME_WORKER").unwrap_or_else(|| env!("CARGO_BIN_EXE_hiptime").into()).into()
}

pub fn hiptime() -> Command {
    Command::new(command_path())
}

/// The report of a command that succeeds.
pub fn json(command: &mut Command) -> serde_json::Value {
    json_with_code(command, 0)
}

pub fn json_with_code(command: &mut Command, code: i32) -> serde_json::Value {
    if !command.get_args().any(|argument| argument == "--json") {
        command.arg("--json");
    }
    serde_json::from_slice(&command.assert().code(code).get_output().stdout).unwrap()
}

/// What a command that exits with `code` says on standard error.
pub fn complaint(command: &mut Command, code: i32) -> String {
    String::from_utf8_lossy(&command.assert().code(code).get_output().stderr).into()
}

pub fn warning_codes(result: &serde_json::Value) -> Vec<&str> {
    result["warnings"].as_array().unwrap().iter().map(|warning| warning["code"].as_str().unwrap()).collect()
}

/// The device that HIPTIME_DEVICE names, else the default one.
pub fn device() -> Context {
    Context::open(Device::Auto).unwrap()
}

pub fn cpu() -> Context {
    Context::open(Device::Cpu).unwrap()
}

/// Short measurements, with this build's worker.
pub fn quick() -> Options {
    let mut options = Options::default();
    options.max_time = std::time::Duration::from_millis(50);
    options.worker = vec![command_path()];
    options
}

/// A temporary folder that commands run in.
pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = Folder(tempfile::Builder::new().prefix("hiptime tést ").tempdir().unwrap());
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// The command with these words, split at spaces.
    pub fn run(&self, words: &str) -> Command {
        let mut command = hiptime();
        command.current_dir(self.0.path()).args(words.split_whitespace());
        command
    }

    /// The values of a .npy file in the folder.
    pub fn values<T: npyz::Deserialize>(&self, name: &str) -> Vec<T> {
        npyz::NpyFile::new(std::fs::File::open(self.path(name)).unwrap()).unwrap().into_vec().unwrap()
    }
}

pub fn example(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("examples").join(name)
}
