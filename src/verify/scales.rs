//! The typical size around each expected element, which the default `atol` is a fraction of.

use crate::device::{Arg, Buffer, Context, LaunchConfig};
use crate::error::Result;
use crate::kernels;
use crate::tensor::{DType, Shape, as_bytes};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// As in kernels/compare.hip.
const THREADS: u32 = 64;
const LEVEL_SHIFT: u32 = 47;
const BY_ROWS_AND_COLUMNS: u64 = 1;
const BY_DRAWS: u64 = 2;

/// Fewer values do not show a typical size.
const SHORTEST_ROW: u64 = 32;
const VISITS_OF_A_LINE: u64 = 64;
const VISITS_OF_THE_WHOLE: u64 = 1024;

/// The mean size of each element of the small outputs, over several draws of the inputs.
///
/// A sum may happen to come out near zero. In a large output its neighbours show how large its terms were, and in a
/// small one only other draws can.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct TypicalSizes(BTreeMap<String, (u32, Vec<f64>)>);

impl TypicalSizes {
    /// The draws that make a mean.
    pub const DRAWS: u64 = 4;

    /// Whether an output is one of the small ones.
    pub fn is_needed_for(shape: &Shape) -> bool {
        shape.dtype().is_float() && shape.elements() < SHORTEST_ROW
    }

    /// Adds one draw of an output, if it is a small one.
    pub fn add(&mut self, ctx: &Context, name: &str, buffer: &Buffer) -> Result<()> {
        if Self::is_needed_for(buffer.shape()) {
            let values = buffer.to_f64(ctx)?;
            let (draws, sums) = self.0.entry(name.into()).or_insert_with(|| (0, vec![0.0; values.len()]));
            *draws += 1;
            sums.iter_mut()
                .zip(values)
                .filter(|(_, value)| value.is_finite())
                .for_each(|(sum, value)| *sum += value.abs());
        }
        Ok(())
    }

    fn levels(&self, name: &str, count: u64) -> Option<Vec<u8>> {
        let (draws, sums) = self.0.get(name).filter(|(_, sums)| sums.len() as u64 == count)?;
        let level = |sum: &f64| ((sum / f64::from(*draws)).min(f64::MAX).to_bits() >> LEVEL_SHIFT) as u16;
        Some(sums.iter().flat_map(|sum| level(sum).to_le_bytes()).collect())
    }
}

/// `Lines` of kernels/compare.hip.
#[derive(Clone)]
struct Lines {
    step: u64,
    length: u64,
    levels: Buffer,
}

impl Lines {
    fn words(&self) -> [u64; 3] {
        [self.step, self.length, self.levels.address()]
    }
}

pub(super) struct Scales {
    kind: u64,
    overall: Buffer,
    lines: [Lines; 2],
}

impl Scales {
    /// `expected` is an `Expected` of kernels/compare.hip, and `dims` say where its rows are.
    pub fn new(ctx: &Context, name: &str, expected: &[u8], dims: &[u64], typical: &TypicalSizes) -> Result<Self> {
        let count: u64 = dims.iter().product();
        let measure = |step: u64, length: u64, overall: Option<&Buffer>| {
            let line_count = count.div_ceil(step * length) * step;
            let lines = Lines { step, length, levels: Buffer::new(ctx, &Shape::new(DType::U16, &[line_count])?)? };
            let visits = if overall.is_some() { VISITS_OF_A_LINE } else { VISITS_OF_THE_WHOLE };
            let packed = as_bytes(&lines.words());
            let arguments = [
                Arg::Bytes(expected),
                count.into(),
                Arg::Bytes(&packed),
                line_count.into(),
                visits.into(),
                overall.map_or(Arg::Null, Arg::Buffer),
            ];
            let config = LaunchConfig::covering(line_count, THREADS.into(), THREADS);
            kernels::builtin(ctx, "compare.hip", "typical_levels")?.launch(ctx, &config, &arguments).map(|()| lines)
        };
        let whole = measure(1, count, None)?;
        let overall = Some(&whole.levels);
        let width = dims.iter().copied().rfind(|&dim| dim > 1).filter(|&dim| dim < count).unwrap_or(1);
        let columns = if width > 1 { measure(width, count / width, overall)? } else { whole.clone() };
        let (kind, own) = match typical.levels(name, count) {
            Some(levels) => {
                let levels = Buffer::from_bytes(ctx, &Shape::new(DType::U16, &[count])?, &levels)?;
                (BY_DRAWS, Lines { step: 1, length: 1, levels })
            }
            // Short rows are taken together.
            None => (BY_ROWS_AND_COLUMNS, measure(1, SHORTEST_ROW.next_multiple_of(width), overall)?),
        };
        Ok(Scales { kind, overall: whole.levels, lines: [own, columns] })
    }

    /// The end of `Tolerance` in kernels/compare.hip. With no scales its kind is `fixed`.
    pub fn words(scales: Option<&Scales>) -> Vec<u64> {
        scales.map_or(vec![0; 8], |Scales { kind, overall, lines }| {
            [&[*kind, overall.address()][..], &lines[0].words(), &lines[1].words()].concat()
        })
    }
}
