//! Every dispatch in Chrome's trace format, written as it comes.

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
    /// Each process, device and queue.
    tracks: IndexSet<(u32, u32, u32)>,
}

impl Timeline {
    pub fn new(path: &Path) -> Self {
        let draft = tempfile::tempfile().map(BufWriter::new);
        Timeline { path: path.into(), draft, labels: HashMap::new(), tracks: IndexSet::new() }
    }

    pub fn add(
        &mut self,
        process: u32,
        event: &Event,
        ((kernel, row), times_ns): ((usize, usize), [u64; 2]),
        totals: &Totals,
    ) {
        let label = self.labels.entry(row).or_insert_with(|| {
            let shape = totals.shape_of(row).map_or(json!({}), |shape| json!(launch_shape(shape)));
            format!(r#""name":{},"args":{shape}"#, json!(demangle(&totals.symbol(kernel))))
        });
        let track = self.tracks.insert_full((process, event.device, event.queue)).0 + 1;
        let [begin, length] =
            [times_ns[0], times_ns[1] - times_ns[0]].map(|nanos| format!("{}.{:03}", nanos / 1000, nanos % 1000));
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
        let track = |(place, (process, device, queue)): (usize, &(u32, u32, u32))| {
            let name = format!("GPU node {device}, queue {queue}");
            json!({"ph": "M", "name": "thread_name", "pid": process, "tid": place + 1, "args": {"name": name}})
        };
        crate::files::save(&self.path, |file| {
            writeln!(file, r#"{{"displayTimeUnit":"ns","traceEvents":["#)?;
            draft.rewind().and_then(|()| io::copy(&mut draft, file))?;
            writeln!(file, "{}]}}", crate::text::join(self.tracks.iter().enumerate().map(track), ",\n"))
        })
    }
}
