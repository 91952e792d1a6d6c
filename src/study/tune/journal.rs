//! Takes each result as it comes, so that a run can go on where it stopped. docs/tuning.md has the format.

use crate::error::{Error, Result, input, require};
use crate::lock;
use crate::results::{Measurement, Status};
use crate::timing::{Request, Samples};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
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
    pub failure: Option<(Status, String)>,
    /// Names the group of candidates whose outputs agree with this one's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub group: Option<String>,
}

impl Record {
    pub fn failed(error: &Error) -> Self {
        Record { failure: Some((Measurement::failed("", error).status, error.to_string())), ..Default::default() }
    }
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
    file: Option<(PathBuf, Mutex<File>)>,
    known: HashMap<String, Record>,
}

impl Journal {
    pub fn open(path: &Path) -> Result<Self> {
        let failed = |error| Error::writing(path, error);
        let mut file = File::options().read(true).append(true).create(true).open(path).map_err(failed)?;
        require!(file.metadata().map_err(failed)?.is_file(), "the journal {} is not a regular file", path.display());
        require!(
            !matches!(file.try_lock(), Err(std::fs::TryLockError::WouldBlock)),
            "another run is using the journal {}",
            path.display()
        );
        let header = serde_json::to_string(&Header { hiptime_journal: VERSION }).unwrap_or_default() + "\n";
        let (mut reader, mut line, mut known, mut whole_bytes) = (BufReader::new(&file), Vec::new(), HashMap::new(), 0);
        while reader.read_until(b'\n', &mut line).map_err(|error| Error::reading(path, error))? > 0 {
            let text = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line);
            if whole_bytes == 0 && !header.as_bytes().starts_with(text) {
                let not_ours =
                    |_| input!("{} is not a hiptime journal, and is left as it is; name another file", path.display());
                let Header { hiptime_journal: version } = serde_json::from_slice(text).map_err(not_ours)?;
                require!(
                    version == VERSION,
                    "the journal {} has version {version}, and this hiptime reads {VERSION}; upgrade hiptime",
                    path.display()
                );
            }
            if line.ends_with(b"\n") {
                whole_bytes += line.len() as u64;
                known.extend(serde_json::from_slice(text).ok().map(|line: Line| (line.key, line.record)));
            }
            line.clear();
        }
        // What follows the last line end was cut off in mid-write.
        file.set_len(whole_bytes).map_err(failed)?;
        if whole_bytes == 0 {
            file.write_all(header.as_bytes()).map_err(failed)?;
        }
        Ok(Journal { file: Some((path.into(), Mutex::new(file))), known })
    }

    pub fn is_kept(&self) -> bool {
        self.file.is_some()
    }

    /// What an earlier run recorded. A record with no time and no failure is damaged, and does not count.
    pub fn get(&self, key: &str) -> Option<&Record> {
        self.known.get(key).filter(|record| record.failure.is_some() || !record.samples.times_us.is_empty())
    }

    /// Each line is one write, with no buffer for a kill to lose.
    pub fn put(&self, key: String, name: String, record: &Record) -> Result<()> {
        let Some((path, file)) = &self.file else { return Ok(()) };
        let line = serde_json::to_string(&Line { key, name, record: record.clone() }).unwrap_or_default() + "\n";
        lock(file)
            .write_all(line.as_bytes())
            .map_err(|error| Error::Unavailable(Error::writing(path, error).to_string()))
    }
}

#[test]
fn a_journal_of_version_1_opens_whole() {
    let (text, file) = (include_str!("../../../tests/stored/journal-1.jsonl"), tempfile::NamedTempFile::new().unwrap());
    std::fs::write(&file, text).unwrap();
    let journal = Journal::open(file.path()).unwrap();
    assert_eq!(journal.known.keys().filter(|key| journal.get(key).is_some()).count(), text.lines().count() - 1);
    assert_eq!(std::fs::read_to_string(&file).unwrap(), text);
}
