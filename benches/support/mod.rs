//! What the benchmarks share: their arguments, the recordings, and a little arithmetic.

use hiptime::sampling::Recording;
use hiptime::{Error, Result};
use std::path::PathBuf;

/// `[SECTION...] [FOLDER]`: the sections to run, all by default, and a folder of Kernel Tuner caches.
pub struct Arguments {
    sections: Vec<String>,
    folder: Option<PathBuf>,
}

impl Arguments {
    pub fn read(known: &[&str]) -> Self {
        // Cargo adds `--bench`.
        let words = std::env::args().skip(1).filter(|word| !word.starts_with("--"));
        let (sections, folders): (Vec<_>, Vec<_>) = words.partition(|word| known.contains(&word.as_str()));
        Arguments { sections, folder: folders.first().map(PathBuf::from) }
    }

    pub fn wants(&self, section: &str) -> bool {
        self.sections.is_empty() || self.sections.iter().any(|wanted| wanted == section)
    }

    /// The folder's recordings in order of name. With no folder there are none, and it says so.
    pub fn recordings(&self) -> Result<Vec<Recorded>> {
        let Some(folder) = &self.folder else {
            println!("\nThe rows on recordings are skipped: give a folder of Kernel Tuner caches as an argument.");
            return Ok(Vec::new());
        };
        let unreadable = |error| Error::Input(format!("cannot read the folder {}: {error}", folder.display()));
        let mut recordings = Vec::new();
        for entry in std::fs::read_dir(folder).map_err(unreadable)? {
            let entry = entry.map_err(unreadable)?;
            if let Some(name) = entry.file_name().to_string_lossy().trim_end_matches(".gz").strip_suffix(".json") {
                recordings.push(Recorded::new(name, entry.path())?);
            }
        }
        if recordings.is_empty() {
            return Err(Error::Input(format!("{} has no .json or .json.gz file", folder.display())));
        }
        recordings.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(recordings)
    }
}

pub struct Recorded {
    pub name: String,
    pub path: PathBuf,
    pub is_amd: bool,
    pub whole: Recording,
    /// The candidates that did not fail.
    pub recording: Recording,
}

impl Recorded {
    fn new(name: &str, path: PathBuf) -> Result<Self> {
        let whole = Recording::open(&path)?;
        let measured: Vec<_> = (0..whole.len()).filter(|&candidate| whole.true_time(candidate).is_some()).collect();
        // HIP gives some Instinct GPUs no name, so it is NVIDIA's that are recognised.
        let is_amd = !["NVIDIA", "GeForce", "Tesla", "RTX"].iter().any(|word| whole.device_name().contains(word));
        Ok(Recorded { name: name.into(), path, is_amd, recording: whole.subset(&measured), whole })
    }
}

pub fn true_times_us(recording: &Recording) -> Vec<f64> {
    (0..recording.len()).filter_map(|candidate| Some(recording.true_time(candidate)?.as_micros())).collect()
}

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

pub fn geometric_mean(values: &[f64]) -> f64 {
    mean(&values.iter().map(|value| value.ln()).collect::<Vec<_>>()).exp()
}

pub fn sorted(mut values: Vec<f64>) -> Vec<f64> {
    values.sort_by(f64::total_cmp);
    values
}

pub fn percent(fraction: f64) -> String {
    format!("{:.1}%", 100.0 * fraction)
}

/// Starts a Markdown table.
pub fn table<'a>(title: &str, columns: impl IntoIterator<Item = &'a str>) {
    let columns: Vec<_> = columns.into_iter().collect();
    println!("\n## {title}\n\n| {} |\n|{}", columns.join(" | "), "---|".repeat(columns.len()));
}

pub fn row(label: &str, cells: impl IntoIterator<Item = String>) {
    println!("| {label} | {} |", cells.into_iter().collect::<Vec<_>>().join(" | "));
}

pub fn target(what: &str, is_met: bool) {
    println!("\nTarget {}: {what}.", if is_met { "met" } else { "MISSED" });
}
