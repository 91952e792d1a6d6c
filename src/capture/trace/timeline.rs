//! Every dispatch in Chrome's trace format, written as it comes.

use super::matching::TimedDispatch;
use super::totals::{Totals, launch_shape};
use crate::code::demangle;
use crate::error::{Error, Result};
use hiptime_preload::protocol::Event;
use indexmap::IndexSet;
use serde_json::json;
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

pub(super) struct Timeline {
    path: PathBuf,
    /// The error is the first that a write gave.
    draft: io::Result<BufWriter<File>>,
    /// For each row of the totals, its name and its shape as JSON.
    labels: HashMap<usize, String>,
    tracks: IndexSet<Track>,
}

#[derive(PartialEq, Eq, Hash)]
struct Track {
    process: u32,
    device: u32,
    queue: u32,
}

impl Track {
    /// The event that gives the track its name.
    fn name_event(&self, index: usize) -> serde_json::Value {
        let name = format!("GPU node {}, queue {}", self.device, self.queue);
        json!({"ph": "M", "name": "thread_name", "pid": self.process, "tid": index + 1, "args": {"name": name}})
    }
}

fn microseconds(nanos: u64) -> String {
    format!("{}.{:03}", nanos / 1000, nanos % 1000)
}

impl Timeline {
    pub fn new(path: &Path) -> Self {
        let draft = tempfile::tempfile().map(BufWriter::new);
        Timeline { path: path.into(), draft, labels: HashMap::new(), tracks: IndexSet::new() }
    }

    pub fn add(&mut self, process: u32, event: &Event, dispatch: TimedDispatch, totals: &Totals) {
        let TimedDispatch { kernel, row, begin_ns, end_ns } = dispatch;
        let label = self.labels.entry(row).or_insert_with(|| {
            let shape = totals.shape_of(row).map_or(json!({}), |shape| json!(launch_shape(shape)));
            format!(r#""name":{},"args":{shape}"#, json!(demangle(&totals.symbol(kernel))))
        });
        let (index, _) = self.tracks.insert_full(Track { process, device: event.device, queue: event.queue });
        let track = index + 1;
        let begin = microseconds(begin_ns);
        let length = microseconds(end_ns - begin_ns);
        if let Ok(draft) = &mut self.draft
            && let Err(error) = writeln!(
                draft,
                r#"{{"ph":"X","cat":"kernel","pid":{process},"tid":{track},"ts":{begin},"dur":{length},{label}}},"#
            )
        {
            self.draft = Err(error);
        }
    }

    pub fn save(self) -> Result<()> {
        let mut draft =
            self.draft.and_then(|draft| Ok(draft.into_inner()?)).map_err(|error| Error::writing(&self.path, error))?;
        crate::files::save(&self.path, |file| {
            writeln!(file, r#"{{"displayTimeUnit":"ns","traceEvents":["#)?;
            draft.rewind()?;
            io::copy(&mut draft, file)?;
            let names = self.tracks.iter().enumerate().map(|(index, track)| track.name_event(index));
            writeln!(file, "{}]}}", crate::text::join(names, ",\n"))
        })
    }
}
