use super::compare::{Criterion, compare_by};
use super::scan::count_invalid;
use super::{Pair, SavedBuffers, TypicalSizes, Verification, compare};
use crate::device::{Buffer, Context};
use crate::error::Result;
use crate::tensor::Tolerances;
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
    pub typical: TypicalSizes,
    /// Whether the results that are not among `values` may hold anything. If not, they must be finite.
    pub ignores_others: bool,
}

impl Expectation {
    /// Compares a run's outputs with others. Both are in the order of `values`.
    pub fn compare(
        &self,
        ctx: &Context,
        actual: &[Output],
        expected: &[Output],
        typical: &TypicalSizes,
        criterion: Criterion,
    ) -> Result<Verification> {
        let sides = self.values.names().zip(actual.iter().zip(expected));
        let pairs = Vec::from_iter(sides.map(|(name, (actual, expected))| Pair {
            slot: Some(&actual.slot),
            ..Pair::new(name, &actual.buffer, &expected.buffer)
        }));
        compare_by(ctx, &pairs, &self.tolerances, typical, criterion)
    }
}

/// What a run left in a slot.
pub(crate) struct Output {
    pub buffer: Buffer,
    pub slot: std::rc::Rc<Slot>,
}

pub(crate) fn not_finite(name: &str, slot: &Slot, count: u64) -> String {
    format!("{count} of the {} elements of `{name}` are NaN or infinite", slot.spec.shape.elements())
}

/// Compares a workload's buffers with expected ones, on the device.
#[derive(Default)]
pub(crate) struct Verifier {
    /// Each set's id, and its buffers by their offsets. The longest unused comes first.
    kept: Vec<(u64, HashMap<u64, Buffer>)>,
}

impl Verifier {
    pub fn verify<'s>(
        &mut self,
        ctx: &Context,
        buffer_named: impl Fn(&str) -> Option<&'s Slot>,
        results: impl Iterator<Item = (&'s String, &'s Slot)>,
        Expectation { values, tolerances, typical, ignores_others }: &Expectation,
    ) -> Result<Verification> {
        let uploaded = self.uploaded(values.id);
        for (_, shape, offset) in &values.buffers {
            if let Entry::Vacant(new) = uploaded.entry(*offset) {
                new.insert(Buffer::from_bytes(ctx, shape, &values.read(shape, *offset)?)?);
            }
        }
        let actual = |name: &String| buffer_named(name).map(|slot| slot.comparable(ctx)).transpose();
        let actuals = values.names().map(actual).collect::<Result<Vec<_>>>()?;
        let pairs = values.buffers.iter().zip(&actuals).filter_map(|((name, _, offset), actual)| {
            Some(Pair { name, actual: actual.as_ref()?, expected: &uploaded[offset], slot: buffer_named(name) })
        });
        let mut found = compare(ctx, &Vec::from_iter(pairs), tolerances, typical)?;
        let wrong = found.check.first_wrong.as_ref().and_then(|wrong| buffer_named(&wrong.buffer));
        if wrong.is_some_and(|slot| slot.spec.is_untyped())
            && let Some(flaw) = &mut found.flaw
        {
            *flaw += ". Those are bytes, as its file has no type; give it one, as in x.bin:f32, to allow for rounding";
        }
        if let Some(name) = values.names().find(|name| buffer_named(name).is_none()) {
            found.fail(format!("it has no buffer `{name}`"));
        }
        let expected: std::collections::HashSet<_> = values.names().collect();
        for (name, slot) in results.filter(|(name, _)| !ignores_others && !expected.contains(name)) {
            if let special @ 1.. = count_invalid(ctx, &slot.buffer)?[1] {
                found.fail(not_finite(name, slot, special));
            }
        }
        Ok(found)
    }

    fn uploaded(&mut self, id: u64) -> &mut HashMap<u64, Buffer> {
        let known = self.kept.iter().position(|(known, _)| *known == id).map(|place| self.kept.remove(place));
        self.kept.drain(..self.kept.len().saturating_sub(MOST_KEPT));
        self.kept.push(known.unwrap_or((id, HashMap::new())));
        &mut self.kept.last_mut().expect("one was just pushed").1
    }
}
