use super::scan::{count_invalid, mismatches};
use super::{SavedBuffers, Tolerances};
use crate::device::{Buffer, Context};
use crate::error::Result;
use crate::tensor::Shape;
use crate::workload::Slot;
use serde::{Deserialize, Serialize};
use std::collections::hash_map::{Entry, HashMap};

/// The sets of expected outputs that stay on the device.
const MOST_KEPT: usize = 16;

/// What right outputs are.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Expectation {
    pub values: SavedBuffers,
    pub tolerances: Tolerances,
}

/// An expected output on the device.
struct Expected {
    buffer: Buffer,
    /// The mean size of its finite values.
    magnitude: f64,
}

impl Expected {
    fn upload(ctx: &Context, shape: &Shape, bytes: &[u8]) -> Result<Self> {
        let dtype = shape.dtype();
        let sizes = dtype.elements(bytes).map(|bits| dtype.decode(bits).abs()).filter(|size| size.is_finite());
        let magnitude = sizes.map(|size| size / shape.elements() as f64).sum();
        Ok(Expected { buffer: Buffer::from_bytes(ctx, shape, bytes)?, magnitude })
    }

    fn difference(&self, ctx: &Context, name: &str, actual: &Buffer, tolerances: Tolerances) -> Result<Option<String>> {
        let (rtol, atol) = tolerances.for_values(actual.shape().dtype(), self.magnitude);
        let Some((wrong, first)) = mismatches(ctx, actual, &self.buffer, rtol, atol)? else { return Ok(None) };
        let (got, wanted, all) =
            (actual.element(ctx, first)?, self.buffer.element(ctx, first)?, actual.shape().elements());
        Ok(Some(format!(
            "{wrong} of the {all} elements of `{name}` are off (rtol {rtol:e}, atol {atol:.1e}); element {first} is {got}, not {wanted}"
        )))
    }
}

pub(crate) fn not_finite(name: &str, slot: &Slot, count: u64) -> String {
    format!("{count} of the {} elements of `{name}` are NaN or infinite", slot.spec.shape.elements())
}

/// Compares a workload's buffers with expected ones, on the device.
#[derive(Default)]
pub(crate) struct Verifier {
    /// Each set's id, and its buffers by their offsets. The longest unused comes first.
    kept: Vec<(u64, HashMap<u64, Expected>)>,
}

impl Verifier {
    /// Says what is wrong, if anything. Those of `results` that have no expectation must be finite.
    pub fn verify<'s>(
        &mut self,
        ctx: &Context,
        buffer_named: impl Fn(&str) -> Option<&'s Slot>,
        results: impl Iterator<Item = (&'s String, &'s Slot)>,
        Expectation { values, tolerances }: &Expectation,
    ) -> Result<Option<String>> {
        let uploaded = self.uploaded(values.id);
        for (name, shape, offset) in &values.buffers {
            let Some(slot) = buffer_named(name) else { return Ok(Some(format!("it has no buffer `{name}`"))) };
            if slot.spec.shape.elements() != shape.elements() {
                return Ok(Some(format!("`{name}` is {}, and {shape} was expected", slot.spec.shape)));
            }
            let expected = match uploaded.entry(*offset) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(Expected::upload(ctx, shape, &values.read(shape, *offset)?)?),
            };
            if let Some(difference) = expected.difference(ctx, name, &slot.buffer, *tolerances)? {
                return Ok(Some(difference));
            }
        }
        let expected: std::collections::HashSet<_> = values.names().collect();
        for (name, slot) in results.filter(|(name, _)| !expected.contains(name)) {
            if let special @ 1.. = count_invalid(ctx, &slot.buffer)?[1] {
                return Ok(Some(not_finite(name, slot, special)));
            }
        }
        Ok(None)
    }

    fn uploaded(&mut self, id: u64) -> &mut HashMap<u64, Expected> {
        let known = self.kept.iter().position(|(known, _)| *known == id).map(|place| self.kept.remove(place));
        self.kept.drain(..self.kept.len().saturating_sub(MOST_KEPT));
        self.kept.push(known.unwrap_or((id, HashMap::new())));
        &mut self.kept.last_mut().expect("one was just pushed").1
    }
}
