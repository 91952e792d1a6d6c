//! Follows a guide of the manual: writes its files, and runs its commands.

use super::{Folder, command_path};
use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

/// A command of a guide, with what the guide shows and what it really printed.
pub struct Step {
    pub shown: String,
    pub printed: String,
}

/// A block whose first line is a comment with a file's name is that file. A command exits with 0 unless a comment
/// after it says otherwise. `set_up` is given each command's shell, in which MORE_FLAGS may add to it.
pub fn follow(guide: &str, folder: &Folder, set_up: impl Fn(&mut Command)) -> Vec<Step> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    std::os::unix::fs::symlink(root.join("examples"), folder.path("examples")).unwrap();
    let page = std::fs::read_to_string(root.join("docs/guides").join(guide)).unwrap();
    let mut steps = Vec::new();
    for block in page.split("```").skip(1).step_by(2) {
        let (language, text) = block.split_once('\n').unwrap();
        if language != "console" {
            folder.write(text.lines().next().unwrap().trim_start_matches(['/', '#', ' ']), text);
            continue;
        }
        for step in format!("\n{text}").split("\n$ ").skip(1) {
            let (line, shown) = step.split_once('\n').unwrap_or((step, ""));
            let mut shell = Command::new("bash");
            shell
                .arg("-c")
                .arg(format!("hiptime() {{ \"$0\" \"$@\" $MORE_FLAGS; }}; exec 2>&1; {line}"))
                .arg(command_path());
            set_up(shell.current_dir(folder.path("")).env("HIPTIME_DEVICE", "cpu"));
            let output = shell.output().unwrap();
            let printed = String::from_utf8(output.stdout).unwrap();
            let code = line.split_once("# exits with ").map_or(0, |(_, code)| code.parse().unwrap());
            assert_eq!(output.status.code(), Some(code), "{line}\n{printed}");
            steps.push(Step { shown: shown.into(), printed });
        }
    }
    steps
}

impl Step {
    /// Figures, verdicts and warnings differ from run to run, and most words do not.
    #[track_caller]
    pub fn assert_is_as_shown(&self) {
        let words = |text: &str| {
            let lasting = text.lines().filter(|line| !line.starts_with("warning") && !line.starts_with("device"));
            let words = lasting.flat_map(|line| line.split(|letter: char| !letter.is_alphabetic()));
            BTreeSet::from_iter(words.filter(|word| word.len() > 2).map(String::from))
        };
        let (shown, printed) = (words(&self.shown), words(&self.printed));
        let missing = Vec::from_iter(shown.difference(&printed));
        assert!(4 * missing.len() <= shown.len(), "{missing:?} are not in:\n{}", self.printed);
    }
}
