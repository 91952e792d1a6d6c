//! What a source or a symbol declares, as far as that can be read with no compiler.

use super::names::{demangle_in_full, split_parameters};
use super::tokens::is_word;
use crate::tensor::DType;

/// The text before and after each place where `word` stands as a whole word.
pub(super) fn uses<'a>(text: &'a str, word: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
    let sides = text.match_indices(word).map(|(at, _)| (&text[..at], &text[at + word.len()..]));
    sides.filter(|(before, after)| !before.ends_with(is_word) && !after.starts_with(is_word))
}

fn last_word(text: &str) -> &str {
    &text[text.trim_end_matches(is_word).len()..]
}

/// Whether `name` stands where a define in its place could not compile: as a variable, a parameter or a member.
pub(super) fn declares(source: &str, name: &str) -> bool {
    const BEFORE_A_VALUE_OR_TYPE: [&str; 10] =
        ["", "return", "case", "else", "sizeof", "new", "const", "volatile", "unroll", "if"];
    uses(source, name).any(|(before, after)| {
        let before = before.trim_end_matches([' ', '\t']);
        let pointed_to = last_word(before.trim_end_matches(['*', '&', ' ']));
        let follows_a_type = !BEFORE_A_VALUE_OR_TYPE.contains(&last_word(before)) || pointee(pointed_to).is_some();
        let is_member = before.ends_with("->") || (before.ends_with('.') && !before.ends_with(".."));
        is_member || (follows_a_type && after.trim_start().starts_with(['>', ',', '=', ';', '(', ')', '[']))
    })
}

/// A type's numbers, and how many of them it has if it is one of HIP's vectors.
pub(crate) fn numbers_of(name: &str) -> Option<(DType, Option<usize>)> {
    let words = name.split_whitespace().filter(|word| !["const", "volatile"].contains(word));
    let name = words.collect::<Vec<_>>().join(" ");
    let template = ["HIP_vector_type<", "hiptime::Vector<"].iter().find_map(|start| name.strip_prefix(start));
    if let Some((element, lanes)) = template.and_then(|arguments| arguments.split_once(',')) {
        return Some((number_type(element)?, Some(lanes.trim_matches(|c: char| !c.is_ascii_digit()).parse().ok()?)));
    }
    let vector = || {
        let (element, lanes) = name.split_at_checked(name.len().checked_sub(1)?)?;
        Some((number_type(element)?, Some(lanes.parse().ok()?)))
    };
    number_type(&name).map(|dtype| (dtype, None)).or_else(vector)
}

/// Narrow integers are left out, as they stand for any bytes.
fn pointee(name: &str) -> Option<DType> {
    Some(numbers_of(name)?.0).filter(|dtype| dtype.is_float() || dtype.size() >= 4)
}

fn number_type(name: &str) -> Option<DType> {
    Some(match name.trim_start_matches("std::") {
        "bool" => DType::Bool,
        "char" | "signed char" => DType::I8,
        "unsigned char" => DType::U8,
        "short" => DType::I16,
        "unsigned short" => DType::U16,
        "double" => DType::F64,
        "float" => DType::F32,
        "__half" | "half" | "_Float16" => DType::F16,
        "__hip_bfloat16" | "hip_bfloat16" | "__nv_bfloat16" => DType::Bf16,
        "int" | "int32_t" => DType::I32,
        "long" | "long long" | "int64_t" => DType::I64,
        "unsigned" | "unsigned int" | "uint32_t" => DType::U32,
        "unsigned long" | "unsigned long long" | "uint64_t" | "size_t" => DType::U64,
        _ => return None,
    })
}

/// What each parameter of a kernel points to: by its symbol, or for a C name by its one declaration in `source`.
pub(super) fn pointees(symbol: &str, source: &str) -> Vec<Option<DType>> {
    let declared = || {
        let declarations = uses(source, symbol).filter(|(before, _)| last_word(before.trim_end()) == "void");
        match declarations.take(2).collect::<Vec<_>>()[..] {
            [(_, after)] => Some(after.split_inclusive(')').next()?.to_owned()),
            _ => None,
        }
    };
    let declaration = demangle_in_full(symbol).or_else(declared).unwrap_or_default();
    let of = |parameter: &str| match parameter.split_once('*') {
        Some((pointed_to, rest)) => pointee(pointed_to).filter(|_| !rest.contains('*')),
        None => {
            // In a source, the parameter's name follows its type.
            let (dtype, lanes) =
                numbers_of(parameter).or_else(|| numbers_of(parameter.trim().trim_end_matches(is_word)))?;
            lanes.and(Some(dtype))
        }
    };
    parameters_of(&declaration).into_iter().map(of).collect()
}

pub(crate) fn parameters_of(declaration: &str) -> Vec<&str> {
    let (list, mut depth) = (split_parameters(declaration.trim()).1, 0);
    let is_between = |c| {
        depth += i32::from(c == '<') - i32::from(c == '>');
        c == ',' && depth == 0
    };
    list.trim_matches(['(', ')']).split(is_between).collect()
}

#[test]
fn pointers_are_read_from_symbols_and_from_c_declarations() {
    use DType::{F32, F64, I32};
    assert_eq!(pointees("_Z1kIdEvPKT_PiPPfi", ""), [Some(F64), Some(I32), None, None]);
    assert_eq!(pointees("_Z1kP15HIP_vector_typeIdLj2EES_IfLj4EEPh", ""), [Some(F64), Some(F32), None]);
    let source = "extern \"C\" __global__ void k(const float *__restrict__ x,\n  T *y, int n) { k2(x); }";
    assert_eq!(pointees("k", source), [Some(F32), None, None]);
    assert_eq!(pointees("k", "void k(const float4 a, int2, float b, Pair c)"), [Some(F32), Some(I32), None, None]);
}

#[test]
fn a_name_that_is_declared_is_told_from_one_that_is_used() {
    for source in ["template <int N> void k();", "void k(float *N, int);", "a.N = 1;", "constexpr Size N = 4;"] {
        assert!(declares(source, "N"), "{source}");
    }
    for source in ["x[N] = a * N;", "return N;", "#pragma unroll N\n(x)++;", "f<const N>(N, 1); const N x;"] {
        assert!(!declares(source, "N"), "{source}");
    }
}
