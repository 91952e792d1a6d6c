//! Which stream each step of a case is on, and what it waits for.
//!
//! The application's events are not seen. A step waits for those on other streams whose buffers it depends on, which is
//! the least that any right application does.

use super::assembly::Case;
use crate::workload::STREAMS;
use indexmap::IndexSet;
use std::collections::{BTreeMap, HashMap};

pub(super) struct Placement {
    pub stream: usize,
    /// The indices of earlier steps.
    pub after: Vec<usize>,
}

#[derive(Default)]
struct Users {
    writer: Option<usize>,
    readers_since: Vec<usize>,
}

/// One for each step.
pub(super) fn placements(case: &Case) -> Vec<Placement> {
    let mut handles = IndexSet::new();
    let mut users = HashMap::<usize, Users>::new();
    let mut placements = Vec::<Placement>::new();
    for (index, step) in case.steps.iter().enumerate() {
        let stream = handles.insert_full(step.snapshot.stream).0 % STREAMS as usize;
        let mut earlier = Vec::new();
        for &buffer in &step.buffers {
            let users = users.entry(buffer).or_default();
            earlier.extend(users.writer);
            if step.written.contains(&buffer) {
                earlier.append(&mut users.readers_since);
                users.writer = Some(index);
            } else {
                users.readers_since.push(index);
            }
        }
        earlier.sort_unstable();
        let mut latest_by_stream = BTreeMap::from_iter(earlier.into_iter().map(|step| (placements[step].stream, step)));
        latest_by_stream.remove(&stream);
        placements.push(Placement { stream, after: latest_by_stream.into_values().collect() });
    }
    placements
}
