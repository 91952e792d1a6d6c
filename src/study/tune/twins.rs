//! Candidates with the same code and the same launch are measured once.

use super::journal::Record;
use super::trial::{Trial, index_of};
use crate::key::{Candidate, KeyBuilder};
use crate::results::Measurement;
use crate::search::Point;
use std::collections::HashMap;

/// The hash of a trial's compiled code and its launches. `None` for a closure, and while it has no code.
pub(super) fn identity(trial: &Trial) -> Option<String> {
    let executable = trial.executable.as_ref()?;
    let mut key = KeyBuilder::<Candidate>::new();
    if executable.program.calls().next().is_some() {
        for built in executable.code.as_ref()?.iter() {
            key.add((&built.images, &built.entries));
        }
    }
    key.add((trial.launch_key?, trial.work));
    Some(key.finish().to_string())
}

/// By its identity, each candidate that one device has measured, with its first result.
#[derive(Default)]
pub(super) struct Originals(HashMap<String, (Point, Record)>);

impl Originals {
    /// The first result of another candidate with this identity.
    pub fn record_for(&self, point: Point, identity: &Option<String>) -> Option<Record> {
        let (original, record) = self.0.get(identity.as_ref()?)?;
        if *original == point { None } else { Some(record.clone()) }
    }

    /// Takes a candidate's first result, and gives the earlier candidate that it is a twin of.
    pub fn add(&mut self, point: Point, record: &Record) -> Option<Point> {
        let (original, _) = self.0.entry(record.identity.clone()?).or_insert_with(|| (point, record.clone()));
        if *original == point { None } else { Some(*original) }
    }
}

/// Gives each twin the last result of its original, at no cost. One of a leader leads too.
pub(super) fn copy_results(trials: &mut [Trial], leaders: &mut Vec<Point>) {
    let originals = leaders.clone();
    for index in 0..trials.len() {
        let Some(original) = trials[index].twin_of else { continue };
        let result = trials[index_of(trials, original)].result.clone();
        let twin = &mut trials[index];
        twin.result.check.clone_from(&result.check);
        twin.update(Measurement { launches: 0, device_ms: 0.0, same_as: Some(result.name.clone()), ..result });
        if originals.contains(&original) {
            leaders.push(twin.point);
        }
    }
}
