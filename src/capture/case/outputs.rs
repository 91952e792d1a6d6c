//! A launch in a loop may write what is there already. A snapshot does not show that, and a kernel that left those
//! results out would pass the check.

use super::assembly::{Case, Starts};
use super::memory::{Addresses, Memory, Pages, length};
use super::replay::Replayer;
use crate::error::Result;
use std::collections::{BTreeSet, HashSet};

/// For each step.
const MOST_TRIED: usize = 32;
/// Zeros come first, since they are safe as indices and counts. The other is a huge number in most types.
const FILLS: [u8; 2] = [0, 0x7b];
/// Fewer than one in so many results may be there by chance.
const CHANCE: usize = 10;
const WORD: usize = 4;

#[derive(Default)]
pub(super) struct StaleOutputs {
    /// The pieces of the last step that were not tried.
    pub untried: Vec<usize>,
    /// Each kernel's parts that it was found to read.
    inputs: HashSet<(String, Addresses)>,
}

struct Trial<'a, 'b> {
    /// A case of one step.
    case: &'a mut Case<'b>,
    replayer: &'a mut Replayer,
    pages: &'a mut Pages,
    allows_rounding: bool,
}

/// Each stretch of a buffer from an argument's pointer to the next.
fn parts(case: &Case, piece: usize) -> Vec<Addresses> {
    let (roots, buffer) = (case.steps[0].snapshot.roots(), &case.buffers[piece]);
    let bounds = BTreeSet::from_iter(
        roots.filter(|root| buffer.range.contains(root)).chain([buffer.range.start, buffer.range.end]),
    );
    let parts = bounds.iter().zip(bounds.iter().skip(1)).map(|(&start, &end)| start..end);
    parts.filter(|_| buffer.targets.is_empty() && !buffer.is_variable).collect()
}

impl<'b> Trial<'_, 'b> {
    /// For each word, whether the application's launch left it as it was.
    fn unchanged_words(&self, part: &Addresses) -> Result<Vec<bool>> {
        let snapshot = self.case.steps[0].snapshot;
        let (before, after) = (snapshot.before.read(self.pages, part)?, snapshot.after.read(self.pages, part)?);
        // Rounding changes the low half.
        let from = if self.allows_rounding { WORD / 2 } else { 0 };
        Ok(before
            .chunks(WORD)
            .zip(after.chunks(WORD))
            .map(|(before, after)| before.get(from..) == after.get(from..))
            .collect())
    }

    fn starting_with(&mut self, piece: usize, part: &Addresses, bytes: &[u8]) -> Result<Case<'b>> {
        let (mut case, mut memory) = (self.case.clone(), Memory::default());
        let buffer = &mut case.buffers[piece];
        let mut whole = buffer.before.read(self.pages, &buffer.range)?;
        whole[(part.start - buffer.range.start) as usize..][..bytes.len()].copy_from_slice(bytes);
        memory.add(self.pages, buffer.range.start, &whole)?;
        (buffer.before, buffer.is_written) = (memory.into(), true);
        Ok(case)
    }

    /// Runs with `fill` in the part, to see where that is written. Results that were there already then start as `fill`,
    /// if the launch still does the same. `None` if it needs what was there, and else whether there were any.
    fn clear(&mut self, piece: usize, part: &Addresses, unchanged: &[bool], fill: u8) -> Result<Option<bool>> {
        let filled = self.starting_with(piece, part, &vec![fill; length(part) as usize])?;
        if !self.replayer.run(&filled, self.pages)?.is_right(self.allows_rounding, Some(piece)) {
            return Ok(None);
        }
        let buffer = &self.case.buffers[piece];
        let (left, mut start) = (self.replayer.contents(buffer)?, buffer.before.read(self.pages, part)?);
        let (mut written, mut stale) = (0, 0);
        let left = left[(part.start - buffer.range.start) as usize..].chunks(WORD);
        for ((start, left), &is_unchanged) in start.chunks_mut(WORD).zip(left).zip(unchanged) {
            let mut bytes = start.iter_mut().zip(left).filter(|(_, left)| **left != fill).peekable();
            let is_written = bytes.peek().is_some();
            (written, stale) = (written + usize::from(is_written), stale + usize::from(is_written && is_unchanged));
            bytes.filter(|_| is_unchanged).for_each(|(byte, _)| *byte = fill);
        }
        if stale * CHANCE <= written {
            return Ok(Some(false));
        }
        let cleared = self.starting_with(piece, part, &start)?;
        let is_right = self.replayer.run(&cleared, self.pages)?.is_right(self.allows_rounding, None);
        Ok(is_right.then(|| *self.case = cleared).map(|()| true))
    }
}

impl StaleOutputs {
    /// What the outputs of a one-step case are to start as.
    pub fn starts(
        &mut self,
        mut case: Case,
        replayer: &mut Replayer,
        pages: &mut Pages,
        allows_rounding: bool,
    ) -> Result<Starts> {
        let (symbol, mut starts, mut tries) = (case.steps[0].snapshot.symbol.clone(), Starts::new(), 0..MOST_TRIED);
        let mut pieces = Vec::from_iter(0..case.buffers.len());
        pieces.sort_by_key(|&piece| !case.buffers[piece].name.starts_with("arg"));
        let all = Vec::from_iter(
            pieces.into_iter().flat_map(|piece| parts(&case, piece).into_iter().map(move |part| (piece, part))),
        );
        let mut trial = Trial { case: &mut case, replayer, pages, allows_rounding };
        for (piece, part) in all {
            let (unchanged, key) = (trial.unchanged_words(&part)?, (symbol.clone(), part.clone()));
            if self.inputs.contains(&key)
                || unchanged.iter().filter(|&&is_unchanged| is_unchanged).count() * CHANCE <= unchanged.len()
            {
                continue;
            } else if tries.next().is_none() {
                self.untried.push(piece);
                continue;
            }
            for fill in FILLS {
                match trial.clear(piece, &part, &unchanged, fill)? {
                    Some(true) => starts.extend([(piece, trial.case.buffers[piece].before.clone())]),
                    Some(false) => {}
                    None => {
                        self.inputs.extend((fill == 0).then_some(key));
                        break;
                    }
                }
            }
        }
        Ok(starts)
    }
}
