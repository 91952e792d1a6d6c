//! Takes each result as it comes, so that a run can go on where it stopped. docs/reference/tuning.md has the format.

use super::journal_lock::LockedFile;
use crate::error::{Error, Result, input, require};
use crate::lock;
use crate::results::{Check, Failure};
use crate::search::Point;
use crate::study::check::CheckResult;
use crate::timing::{Request, Samples};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::sync::Mutex;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Header {
    hiptime_journal: u32,
}

/// The answer to one request of one candidate.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Record {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub request: Option<Request>,
    pub samples: Samples,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
    #[serde(flatten)]
    pub check: CheckResult,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outputs: Option<Check>,
    /// For a first launch that was cut off for being far behind the best: after how long.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cut_off_us: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compiler: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub library: Option<String>,
    /// For a first launch: the hash of the compiled code and the launches.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub identity: Option<String>,
    /// For a first launch: the time that a model was told.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rough_us: Option<f64>,
    /// For a model's choice: the point.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub point: Option<Point>,
}

#[derive(Serialize, Deserialize)]
struct Line {
    /// The hash of all that the record depends on, then which request it answers.
    key: String,
    /// For people who read the file.
    name: String,
    #[serde(flatten)]
    record: Record,
}

#[derive(Default)]
pub(super) struct Journal {
    file: Option<Mutex<LockedFile>>,
    records: HashMap<String, Record>,
}

fn choice_key(search: &str, trial: usize) -> String {
    format!("{search} trial {trial}")
}

fn check_header(text: &[u8], path: &Path) -> Result<()> {
    let Ok(Header { hiptime_journal: version }) = serde_json::from_slice(text) else {
        return Err(input!("{} is not a hiptime journal, and is left as it is; name another file", path.display()));
    };
    require!(
        version == VERSION,
        "the journal {} has version {version}, and this hiptime reads {VERSION}; upgrade hiptime",
        path.display()
    );
    Ok(())
}

impl Journal {
    pub fn open(path: &Path) -> Result<Self> {
        let failed = |error| Error::writing(path, error);
        let locked = LockedFile::open(path)?;
        let mut file = &locked.file;
        let header = serde_json::to_string(&Header { hiptime_journal: VERSION }).unwrap_or_default() + "\n";
        let mut reader = BufReader::new(file);
        let mut line = Vec::new();
        let mut records = HashMap::new();
        let mut whole_bytes = 0;
        while reader.read_until(b'\n', &mut line).map_err(|error| Error::reading(path, error))? > 0 {
            let text = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
            if whole_bytes == 0 && !header.as_bytes().starts_with(text) {
                check_header(text, path)?;
            }
            if line.ends_with(b"\n") {
                whole_bytes += line.len() as u64;
                if let Ok(Line { key, record, .. }) = serde_json::from_slice(text) {
                    records.insert(key, record);
                }
            }
            line.clear();
        }
        // What follows the last line end was cut off in mid-write.
        file.set_len(whole_bytes).map_err(failed)?;
        if whole_bytes == 0 {
            file.write_all(header.as_bytes()).map_err(failed)?;
        }
        Ok(Journal { file: Some(Mutex::new(locked)), records })
    }

    pub fn is_kept(&self) -> bool {
        self.file.is_some()
    }

    /// What an earlier run recorded. A record that has neither a failure nor its times is damaged, and does not count.
    pub fn get(&self, key: &str) -> Option<&Record> {
        let has_times = |record: &Record| {
            let times_us = &record.samples.times_us;
            times_us.len() as u64 == record.request.map_or(1, |request| request.count)
                && times_us.iter().all(|&time| time >= 0.0)
        };
        self.records.get(key).filter(|record| record.failure.is_some() || has_times(record))
    }

    /// The points that a search has chosen, in order.
    pub fn choices(&self, search: &str) -> Vec<Point> {
        (0..).map_while(|trial| self.records.get(&choice_key(search, trial))?.point).collect()
    }

    pub fn put_choice(&self, search: &str, trial: usize, name: &str, point: Point) -> Result<()> {
        let key = choice_key(search, trial);
        if self.records.get(&key).is_some_and(|record| record.point == Some(point)) {
            return Ok(());
        }
        self.put(key, name, &Record { point: Some(point), ..Default::default() })
    }

    /// Each line is one write, with no buffer for a kill to lose.
    pub fn put(&self, key: String, name: &str, record: &Record) -> Result<()> {
        let Some(file) = &self.file else { return Ok(()) };
        let line =
            serde_json::to_string(&Line { key, name: name.into(), record: record.clone() }).unwrap_or_default() + "\n";
        let LockedFile { path, file, .. } = &mut *lock(file);
        file.write_all(line.as_bytes()).map_err(|error| Error::Unavailable(Error::writing(path, error).to_string()))
    }
}

#[test]
fn a_journal_of_version_1_opens_whole() {
    let text = include_str!("../../../tests/stored/journal-1.jsonl");
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let journal = Journal::open(file.path()).unwrap();
    assert_eq!(journal.records.keys().filter(|key| journal.get(key).is_some()).count(), text.lines().count() - 1);
    assert_eq!(std::fs::read_to_string(&file).unwrap(), text);
}

#[test]
fn one_run_at_a_time_has_a_journal_even_within_a_process() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let first = Journal::open(file.path()).unwrap();
    assert!(Journal::open(file.path()).is_err_and(|error| error.to_string().contains("another run")));
    drop(first);
    assert!(Journal::open(file.path()).is_ok());
}
