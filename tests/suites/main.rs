//! Sweeps, explanations and what CI takes, through the command on the cpu back end.

#[path = "../common/mod.rs"]
mod common;

mod explaining;
mod exports;
mod regressions;
mod sweeps;

use common::Folder;
use serde_json::Value;

const SQUARE: &str = "[params]\nn = 64\nT = 'f32'\n[buffers]\nx = '{T}:{n}'\n[[step]]\nop = 'square'\nargs = ['x']\n";

fn run(folder: &Folder, words: &str) -> assert_cmd::Command {
    let mut command = folder.run(words);
    command.env("HIPTIME_DEVICE", "cpu").env("HIPTIME_CACHE_DIR", folder.path("cache"));
    command.env("HIPTIME_LAST_CACHE_BYTES", "1000000");
    command
}

fn printed(folder: &Folder, words: &str, code: i32) -> String {
    String::from_utf8_lossy(&run(folder, words).assert().code(code).get_output().stdout).into()
}

fn read(folder: &Folder, name: &str) -> String {
    std::fs::read_to_string(folder.path(name)).unwrap()
}

/// The text at `pointer` in each item.
fn each(items: &Value, pointer: &str) -> Vec<String> {
    let text = |item: &Value| item.pointer(pointer).map(|value| value.as_str().map_or(value.to_string(), String::from));
    items.as_array().unwrap().iter().map(|item| text(item).unwrap_or_default()).collect()
}

#[track_caller]
fn assert_mentions(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "`{part}` is not in: {text}"));
}
