//! The guides' files and commands, as they stand there, and the manual's links.

mod common;
mod rocm;

use common::Folder;
use common::guides::{Step, follow};
use rocm::{assert_mentions, hiprtc, need};
use std::path::{Path, PathBuf};

fn follow_on_cpu(guide: &str) -> Vec<Step> {
    let steps = follow(guide, &Folder::with(&[]), |_| ());
    steps.iter().for_each(Step::assert_is_as_shown);
    steps
}

#[test]
fn a_first_kernel() {
    let steps = follow_on_cpu("first-kernel.md");
    assert_mentions(&steps[1].printed, &["matched `reference`"]);
    assert_mentions(&steps[2].printed, &["wrong"]);
}

#[test]
fn tuning_and_shipping_a_winner() {
    let steps = follow_on_cpu("tuning.md");
    assert_mentions(&steps[2].printed, &["nearest problem"]);
}

#[test]
fn a_gate_in_ci() {
    assert_mentions(&follow_on_cpu("ci.md")[0].printed, &["slower"]);
}

#[test]
fn why_a_kernel_is_slow() {
    let library = need!(hiprtc());
    let steps = follow("slow-kernel.md", &Folder::with(&[]), |shell| {
        shell.env("HIPTIME_HIPRTC_LIBRARY", &library);
    });
    steps[..3].iter().for_each(Step::assert_is_as_shown);
    assert_mentions(&steps[3].printed, &["what differs", "bound"]);
    steps[4].assert_is_as_shown();
}

#[test]
fn lines_wrap_at_the_terminals_width_and_few_warnings_are_shown() {
    let folder = Folder::with(&[]);
    let mut run = folder.run("op log(a) f32:64 --device cpu --precision 0.0001 --max-time 0.01");
    let text = String::from_utf8(run.env("COLUMNS", "48").assert().success().get_output().stdout.clone()).unwrap();
    assert!(text.lines().all(|line| line.chars().count() <= 48), "{text}");
    assert_eq!(text.matches("warning:").count(), 2, "{text}");
    assert_mentions(text, &["warning: not-finite"]);
}

fn pages_in(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let all = entries.flat_map(|path| if path.is_dir() { pages_in(&path) } else { vec![path] });
    all.filter(|path| path.extension().is_some_and(|extension| extension == "md")).collect()
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches(['#', ' ']).to_lowercase();
        words.replace(' ', "-").replace(|letter: char| !letter.is_alphanumeric() && !"-_".contains(letter), "")
    };
    let mut broken = Vec::new();
    for page in
        pages_in(&root.join("docs")).into_iter().chain(["README.md", "CHANGELOG.md"].map(|name| root.join(name)))
    {
        let text = std::fs::read_to_string(&page).unwrap();
        let prose = String::from_iter(text.split('`').step_by(2));
        for link in prose.split("](").skip(1).map(|rest| rest.split(')').next().unwrap()) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_heading = || {
                std::fs::read_to_string(&target)
                    .unwrap()
                    .lines()
                    .any(|line| line.starts_with('#') && anchor(line) == heading)
            };
            if !target.exists() || !(heading.is_empty() || has_heading()) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}
