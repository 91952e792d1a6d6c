//! Fresh inputs for each run of a timed span.

use crate::device::Context;
use crate::error::Result;
use crate::tensor::Fill;
use crate::verify::Checksums;
use crate::workload::{Draw, Prepared, Slot};
use serde::{Deserialize, Serialize};

/// Few enough to read before work that was left running has gone far.
const SAMPLED_OUTPUTS: u64 = 256;

/// A range that some inputs are drawn from, in place of their own.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct InputRange {
    pub low: f64,
    pub high: f64,
    /// The indices of those inputs. The reference's buffers choose them, so that a candidate has no say.
    pub buffers: Vec<usize>,
}

impl InputRange {
    fn fill_at(&self, index: usize) -> Option<Fill> {
        if self.buffers.contains(&index) { Some(Fill::Uniform(self.low.into(), self.high.into())) } else { None }
    }
}

/// A seed that cannot be told from `earlier` by anyone who sees only what it fills. JSON's numbers hold it exactly.
pub(crate) fn next_seed(earlier: u64) -> u64 {
    let hash = blake3::derive_key("hiptime draw 1", &earlier.to_le_bytes());
    u64::from_le_bytes(std::array::from_fn(|index| hash[index])) >> 12
}

/// The indices of some of a program's buffers.
#[derive(Default)]
pub(super) struct Watched {
    pub inputs: Vec<usize>,
    pub outputs: Vec<usize>,
}

/// Run i of a span is on copy i of the buffers, which is filled from seed i just before the span.
pub(super) struct Draws {
    /// After the span, one for each run that it had.
    pub seeds: Vec<u64>,
    /// Whether each try at the span gets new seeds.
    is_fresh: bool,
    range: Option<InputRange>,
    /// The indices of the buffers whose given values are varied.
    varied: Vec<usize>,
    watched: Watched,
    inputs_before: Option<Checksums>,
    outputs_at_the_end: Option<Checksums>,
}

impl Draws {
    /// The seeds follow from `secret`.
    pub fn fresh(secret: u64, runs: u64, range: Option<InputRange>) -> Self {
        let seeds = (0..runs).map(|run| next_seed(secret.wrapping_add(run))).collect();
        Draws { seeds, is_fresh: true, ..Self::repeating(0, 0, range) }
    }

    pub fn repeating(seed: u64, runs: u64, range: Option<InputRange>) -> Self {
        Draws {
            seeds: vec![seed; runs as usize],
            is_fresh: false,
            range,
            varied: Vec::new(),
            watched: Watched::default(),
            inputs_before: None,
            outputs_at_the_end: None,
        }
    }

    pub fn varying(self, varied: &[usize]) -> Self {
        Draws { varied: varied.into(), ..self }
    }

    pub fn watching(self, watched: Watched) -> Self {
        Draws { watched, ..self }
    }

    /// Queues all that comes before the span.
    pub fn renew(&mut self, ctx: &Context, prepared: &mut Prepared) -> Result<()> {
        if self.is_fresh {
            for seed in &mut self.seeds {
                *seed = next_seed(*seed);
            }
        }
        // The last run comes first, since its work has had the least time to end.
        let slots = |indices: &[usize]| -> Vec<&Slot> {
            let copies = (0..self.seeds.len()).rev().map(|copy| prepared.slots_of(copy));
            copies.flat_map(|slots| indices.iter().map(|&index| &*slots[index])).collect()
        };
        let inputs = Checksums::new(ctx, &slots(&self.watched.inputs), None)?;
        let outputs = Checksums::new(ctx, &slots(&self.watched.outputs), Some(SAMPLED_OUTPUTS))?;
        for (copy, seed) in self.seeds.iter().enumerate() {
            for (index, slot) in prepared.slots_of(copy).iter().enumerate() {
                let range = self.range.as_ref().and_then(|range| range.fill_at(index));
                let varies = self.varied.contains(&index);
                slot.redraw(ctx, Draw { seed: seed.wrapping_add(index as u64), range, varies })?;
            }
        }
        prepared.refill_symbols(ctx)?;
        inputs.queue(ctx)?;
        self.inputs_before = Some(inputs);
        self.outputs_at_the_end = Some(outputs);
        prepared.rewind();
        Ok(())
    }

    /// Queues what follows the stop event at once.
    pub fn end_span(&mut self, ctx: &Context, runs: u64) -> Result<()> {
        self.seeds.truncate(runs as usize);
        if let Some(outputs) = &self.outputs_at_the_end {
            outputs.queue(ctx)?;
        }
        Ok(())
    }

    /// The index of an input that the span changed.
    pub fn changed_input(&self, ctx: &Context) -> Result<Option<usize>> {
        first_changed(ctx, &self.inputs_before, &self.watched.inputs)
    }

    /// The index of an output that has changed since the span ended.
    pub fn late_output(&self, ctx: &Context) -> Result<Option<usize>> {
        first_changed(ctx, &self.outputs_at_the_end, &self.watched.outputs)
    }
}

/// The checksums are of `buffers` in each copy.
fn first_changed(ctx: &Context, checksums: &Option<Checksums>, buffers: &[usize]) -> Result<Option<usize>> {
    let Some(checksums) = checksums else { return Ok(None) };
    Ok(checksums.first_changed(ctx)?.map(|found| buffers[found % buffers.len()]))
}
