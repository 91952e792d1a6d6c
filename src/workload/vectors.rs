//! Vectors and complex numbers as text: `float4=1,2,3,4`, `u32x2=1,2` and `c64=1-2j`.

use crate::error::{Result, require};
use crate::tensor::{DType, Number, Scalar};
use crate::text::count;

/// `None` if `name` is not such a type.
pub(super) fn parse_vector(name: &str, values: &str) -> Option<Result<Vec<Scalar>>> {
    let values = values.replace([' ', '(', ')', '[', ']', '{', '}'], "");
    let (dtype, lanes, parts) = match DType::part_of_complex(name) {
        Some(dtype) if !values.contains(',') => (dtype, 2, complex_parts(&values).into()),
        Some(dtype) => (dtype, 2, Vec::from_iter(values.split(','))),
        None => vector_type(name.trim()).map(|(dtype, lanes)| (dtype, lanes, values.split(',').collect()))?,
    };
    let read = || {
        require!(parts.len() == lanes, "{name} has {}, and was given {}", count(lanes, "value"), parts.len());
        parts.iter().map(|part| Scalar::new(dtype, part.parse::<Number>()?)).collect()
    };
    Some(read())
}

fn vector_type(name: &str) -> Option<(DType, usize)> {
    if name.parse::<DType>().is_ok() {
        return None;
    }
    let element = name.trim_start_matches('_').strip_suffix(['1', '2', '3', '4'])?;
    let dtype = match element {
        "dim" => DType::U32,
        "char" => DType::I8,
        "uchar" => DType::U8,
        "ushort" => DType::U16,
        "uint" => DType::U32,
        "longlong" => DType::I64,
        "ulong" | "ulonglong" => DType::U64,
        // `f33` is a misspelt scalar.
        _ if element.ends_with(|c: char| c.is_ascii_digit()) => return None,
        _ => element.trim_end_matches('x').parse().ok()?,
    };
    Some((dtype, name[name.len() - 1..].parse().ok()?))
}

/// Reads `1.5-2j`, as Python writes it.
fn complex_parts(text: &str) -> [&str; 2] {
    let Some(both) = text.strip_suffix(['j', 'i']) else { return [text, "0"] };
    let sign = both.rmatch_indices(['+', '-']).find(|&(at, _)| at > 0 && !both[..at].ends_with('e'));
    sign.map_or(["0", both], |(at, _)| both.split_at(at).into())
}
