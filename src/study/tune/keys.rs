//! The keys that a journal's records are filed under.

use super::TuneOptions;
use super::plan::Choices;
use crate::error::Result;
use crate::isolate::Description;
use crate::key::{Candidate, Key, KeyBuilder};
use crate::results::Objective;
use crate::workload::{DataHashes, Program};

/// What every candidate of a run has in common: the options, the device, and what is expected. `None` if nothing is
/// journalled.
pub(super) fn run_key(
    tune: &TuneOptions,
    device: &Description,
    hashes: &mut DataHashes,
) -> Result<Option<KeyBuilder<Candidate>>> {
    if tune.journal.is_none() {
        return Ok(None);
    }
    let options = &tune.options;
    let info = &device.info;
    let mut key = KeyBuilder::new();
    let limits = [options.max_time, options.timeout, options.compile_timeout].map(|limit| limit.as_secs_f64());
    key.add((
        options.precision,
        limits,
        options.seed,
        options.cold,
        tune.checking().tolerances,
        (tune.strict, tune.no_check),
        tune.expect.len(),
    ));
    // Left out where they are absent, so that journals from before them keep their keys.
    if !options.clock.is_default() || options.sustain.is_some() {
        key.add((options.clock.to_string(), options.sustain.map(|sustain| sustain.as_secs_f64())));
    }
    key.add((&info.backend, &info.name, &info.target, info.compute_units, &info.runtime));
    // The ops and the fills are compiled too.
    key.add(device.toolchain.identity().finish());
    for (name, spec) in &tune.expect {
        hashes.add_buffer(&mut key, name, spec)?;
    }
    let reference = tune.reference.clone().unwrap_or_default();
    let is_complete = reference.add_to(&mut key, &device.toolchain, hashes)?;
    if is_complete { Ok(Some(key)) } else { Ok(None) }
}

/// `None` if not all that it depends on is known. What cannot be read fails again when it is loaded, and is its result.
pub(super) fn candidate_key(
    run: &KeyBuilder<Candidate>,
    name: &str,
    program: &Program,
    device: &Description,
    hashes: &mut DataHashes,
) -> Option<Key<Candidate>> {
    let mut key = run.clone();
    key.add(name);
    let is_complete = program.add_to(&mut key, &device.toolchain, hashes).ok()?;
    if is_complete { Some(key.finish()) } else { None }
}

/// What a model's choices depend on, but for how many it may make, and how many at once.
pub(super) fn search_key(
    run: &KeyBuilder<Candidate>,
    choices: &Choices,
    objective: Objective,
    model: &Program,
    device: &Description,
    hashes: &mut DataHashes,
) -> Option<String> {
    let mut key = run.clone();
    key.add(objective.to_string());
    match choices {
        Choices::Grid(points) => {
            key.add((&points.grid.params, &points.grid.axes));
        }
        Choices::List(count, params) => {
            for point in 0..*count {
                key.add(params(point));
            }
        }
    }
    candidate_key(&key, "the search", model, device, hashes).map(|key| key.to_string())
}
