//! The unusual ranges of inputs that strict checking tries.

use crate::tensor::DType;
use crate::timing::local::InputRange;
use crate::workload::Program;

/// One sign only, and small values.
const RANGES_OF_ALL: [(f64, f64); 3] = [(0.0, 1.0), (-1.0, 0.0), (-0.01, 0.01)];
/// One is enough for `exp` to overflow an f32, and one is not. In every input at once, they would leave few tasks well
/// conditioned.
const LARGE: [f64; 2] = [100.0, 10.0];
const LARGE_INTEGER: i128 = 1 << 20;
const MOST_MADE_LARGE: usize = 8;

/// An input whose range nobody chose.
struct OpenInput<'a> {
    index: usize,
    name: &'a String,
    dtype: DType,
}

fn open_inputs(program: &Program) -> impl Iterator<Item = OpenInput<'_>> {
    let used = program.used_buffers();
    let buffers = program.buffers.iter().enumerate();
    let open = buffers.filter(move |(_, (name, spec))| spec.has_default_range() && used.contains(name.as_str()));
    open.map(|(index, (name, spec))| OpenInput { index, name, dtype: spec.shape.dtype() })
}

/// A kernel may take integers for indices, and the built-in ops never do.
fn takes_any_integer(program: &Program) -> bool {
    program.calls().next().is_none()
}

/// `inputs` are the buffers that the reference reads and leaves as they are.
pub(super) fn ranges_for(reference: &Program, inputs: &[String]) -> Vec<InputRange> {
    let open = open_inputs(reference).filter(|input| input.dtype.is_float()).map(|input| input.index);
    // No factor varies a zero.
    let zeros = inputs.iter().filter_map(|name| reference.buffers.get_full(name));
    let zeros = zeros.filter(|(.., spec)| spec.starts_as_zeros() && spec.has_floats_to_vary()).map(|(index, ..)| index);
    let floats = Vec::from_iter(open.chain(zeros));
    let mut ranges = Vec::new();
    if !floats.is_empty() {
        ranges.extend(RANGES_OF_ALL.map(|(low, high)| InputRange { low, high, buffers: floats.clone() }));
    }
    for &index in floats.iter().take(MOST_MADE_LARGE) {
        ranges.extend(LARGE.map(|size| InputRange { low: -size, high: size, buffers: vec![index] }));
    }
    if takes_any_integer(reference) {
        let integers = open_inputs(reference).filter_map(|input| Some((input.index, input.dtype.whole_range()?)));
        ranges.extend(integers.take(MOST_MADE_LARGE).map(|(index, all)| InputRange {
            low: all.start.max(-LARGE_INTEGER) as f64,
            high: all.end.min(LARGE_INTEGER) as f64,
            buffers: vec![index],
        }));
    }
    ranges
}

/// The integer inputs that get no other range.
pub(super) fn integers_in_one_range(reference: &Program) -> Vec<String> {
    if takes_any_integer(reference) {
        return Vec::new();
    }
    open_inputs(reference).filter(|input| !input.dtype.is_float()).map(|input| input.name.clone()).collect()
}

/// The same for a function's float inputs, each range with the names of those that get it. Their usual range may have
/// one sign, so they get both too.
pub(super) fn ranges_for_arguments(floats: &[String]) -> Vec<(f64, f64, Vec<String>)> {
    let of_all = RANGES_OF_ALL.into_iter().chain([(-1.0, 1.0)]).map(|(low, high)| (low, high, floats.to_vec()));
    let large =
        floats.iter().take(MOST_MADE_LARGE).flat_map(|name| LARGE.map(|size| (-size, size, vec![name.clone()])));
    of_all.chain(large).filter(|(.., names)| !names.is_empty()).collect()
}

/// Says which inputs it is for, and its ends.
pub(super) fn describe(range: &InputRange, reference: &Program) -> String {
    let which = match range.buffers[..] {
        [index] => format!("`{}`", reference.buffers.keys()[index]),
        _ => "its inputs".into(),
    };
    format!("{which} in {}..{}", range.low, range.high)
}
