//! A launch in a loop may write what is there already. A snapshot does not show that, and a kernel that left those
//! results out would pass the check.

use super::assembly::{Case, Starts};
use super::memory::{Addresses, Memory, Pages, length, offsets_from};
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

/// What a run with a filled part showed.
enum Clearing {
    /// The launch needs what was there.
    IsInput,
    /// No more of its results were there already than chance gives.
    NothingStale,
    /// Results were there already, and the case now starts without them.
    Cleared,
}

#[derive(Default)]
struct WordCounts {
    written: usize,
    /// Those of the written that the application's launch left as they were.
    stale: usize,
}

/// Each stretch of a buffer from an argument's pointer to the next. A variable or a buffer with pointers has none.
fn parts(case: &Case, piece: usize) -> Vec<Addresses> {
    let buffer = &case.buffers[piece];
    if buffer.is_variable || !buffer.targets.is_empty() {
        return Vec::new();
    }
    let mut bounds: BTreeSet<u64> = case.steps[0].snapshot.roots().filter(|root| buffer.range.contains(root)).collect();
    bounds.extend([buffer.range.start, buffer.range.end]);
    bounds.iter().zip(bounds.iter().skip(1)).map(|(&start, &end)| start..end).collect()
}

/// Every part with the index of its piece, the arguments' first.
fn all_parts(case: &Case) -> Vec<(usize, Addresses)> {
    let mut pieces = Vec::from_iter(0..case.buffers.len());
    pieces.sort_by_key(|&piece| !case.buffers[piece].is_argument());
    let mut all = Vec::new();
    for piece in pieces {
        all.extend(parts(case, piece).into_iter().map(|part| (piece, part)));
    }
    all
}

/// Puts `fill` in the bytes of `start` that a run wrote, where their word is `unchanged`. `left` is what the run left,
/// having started with `fill` all over.
fn fill_stale_words(start: &mut [u8], left: &[u8], unchanged: &[bool], fill: u8) -> WordCounts {
    let mut counts = WordCounts::default();
    for ((start_word, left_word), &is_unchanged) in start.chunks_mut(WORD).zip(left.chunks(WORD)).zip(unchanged) {
        let mut is_written = false;
        for (byte, &left_byte) in start_word.iter_mut().zip(left_word) {
            if left_byte != fill {
                is_written = true;
                if is_unchanged {
                    *byte = fill;
                }
            }
        }
        counts.written += usize::from(is_written);
        counts.stale += usize::from(is_written && is_unchanged);
    }
    counts
}

impl<'b> Trial<'_, 'b> {
    /// For each word, whether the application's launch left it as it was.
    fn unchanged_words(&self, part: &Addresses) -> Result<Vec<bool>> {
        let snapshot = self.case.steps[0].snapshot;
        let before = snapshot.before.read(self.pages, part)?;
        let after = snapshot.after.read(self.pages, part)?;
        // Rounding changes the low half.
        let from = if self.allows_rounding { WORD / 2 } else { 0 };
        Ok(before
            .chunks(WORD)
            .zip(after.chunks(WORD))
            .map(|(before, after)| before.get(from..) == after.get(from..))
            .collect())
    }

    fn starting_with(&mut self, piece: usize, part: &Addresses, bytes: &[u8]) -> Result<Case<'b>> {
        let mut case = self.case.clone();
        let mut memory = Memory::default();
        let buffer = &mut case.buffers[piece];
        let mut whole = buffer.before.read(self.pages, &buffer.range)?;
        whole[offsets_from(buffer.range.start, part)].copy_from_slice(bytes);
        memory.add(self.pages, buffer.range.start, &whole)?;
        buffer.before = memory.into();
        buffer.is_written = true;
        Ok(case)
    }

    /// Runs with `fill` in the part, to see where that is written. Results that were there already then start as `fill`,
    /// if the launch still does the same.
    fn clear(&mut self, piece: usize, part: &Addresses, unchanged: &[bool], fill: u8) -> Result<Clearing> {
        let filled = self.starting_with(piece, part, &vec![fill; length(part) as usize])?;
        if !self.replayer.run(&filled, self.pages)?.is_right(self.allows_rounding, Some(piece)) {
            return Ok(Clearing::IsInput);
        }
        let buffer = &self.case.buffers[piece];
        let left = self.replayer.contents(buffer)?;
        let mut start = buffer.before.read(self.pages, part)?;
        let offset = (buffer.margins.front + part.start - buffer.range.start) as usize;
        let counts = fill_stale_words(&mut start, &left[offset..], unchanged, fill);
        if counts.stale * CHANCE <= counts.written {
            return Ok(Clearing::NothingStale);
        }
        let cleared = self.starting_with(piece, part, &start)?;
        if !self.replayer.run(&cleared, self.pages)?.is_right(self.allows_rounding, None) {
            return Ok(Clearing::IsInput);
        }
        *self.case = cleared;
        Ok(Clearing::Cleared)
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
        let symbol = case.steps[0].snapshot.symbol.clone();
        let mut starts = Starts::new();
        let mut tried = 0;
        let mut trial = Trial { case: &mut case, replayer, pages, allows_rounding };
        for (piece, part) in all_parts(trial.case) {
            let unchanged = trial.unchanged_words(&part)?;
            let unchanged_count = unchanged.iter().filter(|&&is_unchanged| is_unchanged).count();
            let key = (symbol.clone(), part.clone());
            if self.inputs.contains(&key) || unchanged_count * CHANCE <= unchanged.len() {
                continue;
            }
            if tried == MOST_TRIED {
                self.untried.push(piece);
                continue;
            }
            tried += 1;
            for fill in FILLS {
                match trial.clear(piece, &part, &unchanged, fill)? {
                    Clearing::Cleared => {
                        starts.insert(piece, trial.case.buffers[piece].before.clone());
                    }
                    Clearing::NothingStale => {}
                    Clearing::IsInput => {
                        if fill == 0 {
                            self.inputs.insert(key);
                        }
                        break;
                    }
                }
            }
        }
        Ok(starts)
    }
}
