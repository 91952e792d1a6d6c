//! A launch in a loop may write what is there already. A snapshot does not show that, and a kernel that did nothing
//! would pass the check.

use super::assembly::Case;
use super::memory::{Addresses, Memory, Pages, length};
use super::replay::{Outcome, Replayer};
use crate::error::Result;
use std::collections::BTreeSet;

/// For each step.
const MOST_TRIED: usize = 32;

#[derive(Default)]
pub(super) struct UnchangedOutputs {
    /// The buffers that now start with zeros where they are written.
    pub cleared: Vec<String>,
    pub untried: Vec<String>,
}

/// Of a one-step case: each stretch from an argument's pointer to the next that the launch left as it was.
fn unchanged_parts(alone: &Case, piece: usize) -> Vec<Addresses> {
    let (snapshot, buffer) = (alone.steps[0].snapshot, &alone.buffers[piece]);
    let (range, may_be_output) = (&buffer.range, buffer.targets.is_empty() && !buffer.is_variable);
    let bounds =
        BTreeSet::from_iter(snapshot.roots().filter(|root| range.contains(root)).chain([range.start, range.end]));
    let parts = bounds.iter().zip(bounds.iter().skip(1)).map(|(&start, &end)| start..end);
    parts.filter(|part| may_be_output && !snapshot.changed.overlaps(part)).collect()
}

/// Runs with zeros in `part`. If the launch then puts back what was there, those bytes stay zeros from now on.
fn clear(alone: &mut Case, piece: usize, part: &Addresses, replayer: &mut Replayer, pages: &mut Pages) -> Result<bool> {
    let (mut trial, buffer) = (alone.clone(), alone.buffers[piece].clone());
    let offset = (part.start - buffer.range.start) as usize;
    let inside = offset..offset + length(part) as usize;
    let start_with = |trial: &mut Case, bytes: &[u8], pages: &mut Pages| {
        let (mut whole, mut memory) = (buffer.before.read(pages, &buffer.range)?, Memory::default());
        whole[inside.clone()].copy_from_slice(bytes);
        memory.add(pages, buffer.range.start, &whole).map(|()| trial.buffers[piece].before = memory.into())
    };
    start_with(&mut trial, &vec![0; inside.len()], pages)?;
    match replayer.run(&trial, pages)? {
        Outcome::Same => {}
        Outcome::Differs(all) if all.iter().all(|difference| difference.place == piece) => {}
        _ => return Ok(false),
    }
    let (left, mut bytes) = (replayer.contents(&buffer)?, buffer.before.read(pages, part)?);
    let written = || left[inside.clone()].iter().zip(&bytes).filter(|(written, _)| **written != 0);
    if written().next().is_none() || written().any(|(written, old)| written != old) {
        return Ok(false);
    }
    bytes.iter_mut().zip(&left[inside.clone()]).for_each(|(old, written)| *old ^= written);
    start_with(&mut trial, &bytes, pages)?;
    trial.buffers[piece].is_written = true;
    Ok(replayer.reproduces(&trial, pages)?.then(|| *alone = trial).is_some())
}

impl UnchangedOutputs {
    /// Tries the buffers that the case's last step brought, which are those from the place `first` on.
    pub fn clear_in_last_step(
        &mut self,
        case: &mut Case,
        first: usize,
        replayer: &mut Replayer,
        pages: &mut Pages,
    ) -> Result<()> {
        let Some(step) = case.steps.last() else { return Ok(()) };
        let (mut alone, mut tries) = (Case::of(step.snapshot, &step.layout, pages)?, 0..MOST_TRIED);
        let mut pieces = Vec::from_iter((0..step.buffers.len()).filter(|&piece| step.buffers[piece] >= first));
        pieces.sort_by_key(|&piece| !alone.buffers[piece].name.starts_with("arg"));
        for piece in pieces {
            let (buffer, parts) = (&mut case.buffers[step.buffers[piece]], unchanged_parts(&alone, piece));
            for part in parts {
                if tries.next().is_none() {
                    self.untried.push(buffer.name.clone());
                } else if clear(&mut alone, piece, &part, replayer, pages)? {
                    (buffer.before, buffer.is_written) = (alone.buffers[piece].before.clone(), true);
                    self.cleared.push(buffer.name.clone());
                }
            }
        }
        [&mut self.cleared, &mut self.untried].into_iter().for_each(|names| names.dedup());
        Ok(())
    }
}
