//! What a source or a symbol declares, as far as that can be read with no compiler.

use super::names::{demangle_in_full, split_parameters};
use super::tokens::is_word;
use crate::tensor::DType;
use std::collections::HashMap;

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
pub fn numbers_of(name: &str) -> Option<(DType, Option<usize>)> {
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

/// HIP's or CUDA's type for one, two or four 8-bit floats, or the cpu back end's.
fn fp8_type(name: &str) -> Option<DType> {
    const FORMATS: [(&str, DType); 4] = [
        ("e4m3", DType::F8E4M3),
        ("e5m2", DType::F8E5M2),
        ("e4m3_fnuz", DType::F8E4M3Fnuz),
        ("e5m2_fnuz", DType::F8E5M2Fnuz),
    ];
    if name.starts_with("hiptime::Fp8") {
        let interpretation: usize = last_word(name.trim_end_matches('>')).parse().ok()?;
        return FORMATS.get(interpretation).map(|(_, dtype)| *dtype);
    }
    let (_, format) = ["__hip_fp8", "__nv_fp8"].iter().find_map(|start| name.strip_prefix(start))?.split_once('_')?;
    FORMATS.iter().find(|(known, _)| *known == format).map(|(_, dtype)| *dtype)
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
        "__hip_bfloat16" | "hip_bfloat16" | "__nv_bfloat16" | "nv_bfloat16" | "__bf16" => DType::Bf16,
        "int" | "int32_t" => DType::I32,
        "long" | "long long" | "int64_t" => DType::I64,
        "unsigned" | "unsigned int" | "uint32_t" => DType::U32,
        "unsigned long" | "unsigned long long" | "uint64_t" | "size_t" => DType::U64,
        other => return fp8_type(other),
    })
}

/// The parameter list of a kernel: by its symbol, or for a C name by its one declaration in `codes`.
pub(super) fn parameter_list(symbol: &str, codes: &[String]) -> String {
    let declared = || {
        let all = codes.iter().flat_map(|code| uses(code, symbol));
        let is_declaration =
            |before: &str| before.rsplit([';', '{', '}']).next().is_some_and(|head| head.contains("__global__"));
        match all.filter(|(before, _)| is_declaration(before)).take(2).collect::<Vec<_>>()[..] {
            [(_, after)] => Some(after.split_inclusive(')').next()?.to_owned()),
            _ => None,
        }
    };
    demangle_in_full(symbol).or_else(declared).unwrap_or_default()
}

/// As [`Declared::numbers`](super::built::Declared::numbers). `codes` have the definitions of structs, and no comments.
pub(super) fn numbers_in(parameter_list: &str, codes: &[String]) -> Vec<Vec<Option<DType>>> {
    let of = |parameter: &str| {
        if parameter.contains('*') && !parameter.contains('<') || parameter.trim_end().ends_with('*') {
            return vec![pointed_to(parameter)];
        }
        // In a source, the parameter's name follows its type.
        let spellings = [parameter.trim(), parameter.trim().trim_end_matches(is_word).trim()];
        match spellings.into_iter().find_map(numbers_of) {
            Some((dtype, lanes)) => Vec::from_iter(lanes.map(|_| Some(dtype))),
            None => spellings.into_iter().find_map(|name| pointers_in_struct(name, codes, 0)).unwrap_or_default(),
        }
    };
    parameters_of(parameter_list).into_iter().map(of).collect()
}

/// The type of a parameter that is one number, or of the numbers that it points to.
pub(super) fn number_or_pointee(parameter: &str) -> Option<DType> {
    match numbers_of(parameter) {
        Some((dtype, None)) => Some(dtype),
        Some(_) => None,
        None => pointed_to(parameter),
    }
}

fn pointed_to(declaration: &str) -> Option<DType> {
    let (pointed_to, rest) = declaration.split_once('*')?;
    if rest.contains('*') { None } else { pointee(pointed_to.trim_end_matches(['(', ' '])) }
}

/// What each pointer of a plain struct leads to, in order. `None` unless it has one definition, and all of that is understood.
fn pointers_in_struct(name: &str, codes: &[String], depth: usize) -> Option<Vec<Option<DType>>> {
    const DEEPEST: usize = 8;
    let (name, arguments) =
        name.split_once('<').map_or((name, ""), |(name, rest)| (name, rest.trim_end_matches(['>', ' '])));
    let name = last_word(name.trim());
    let definitions = codes.iter().flat_map(|code| uses(code, name)).filter_map(|(before, after)| {
        let start = before.rsplit([';', '{', '}']).next()?;
        let (bases, rest) = after.split_once('{')?;
        let bases = if bases.trim().is_empty() { "" } else { bases.trim().strip_prefix(':')? };
        let body = rest.split_once('}')?.0;
        (last_word(start.trim_end()) == "struct" && !bases.starts_with(':')).then_some((start, bases, body))
    });
    let [(start, bases, body)] = Vec::from_iter(definitions.take(2))[..] else { return None };
    if depth > DEEPEST || name.is_empty() || body.contains(['#', '(', '{']) {
        return None;
    }
    let parameters = start.split_once('<').and_then(|(_, rest)| rest.rsplit_once('>')).map_or("", |(list, _)| list);
    let mut arguments =
        HashMap::<_, _>::from_iter(parameters.split(',').map(|each| last_word(each.trim())).zip(arguments.split(',')));
    let mut pointers = Vec::new();
    for base in bases.split(',').filter(|base| !base.trim().is_empty()) {
        pointers.extend(pointers_in_struct(base, codes, depth + 1)?);
    }
    for field in body.split(';').filter(|field| !field.trim().is_empty()) {
        if let Some((alias, meaning)) = field.trim().strip_prefix("using ").and_then(|rest| rest.split_once('=')) {
            arguments.insert(alias.trim(), arguments.get(meaning.trim()).copied().unwrap_or(meaning));
            continue;
        }
        let first = field.split(['*', ',', '[', '=']).next()?.trim();
        let spelt = if field[field.find(first)? + first.len()..].trim_start().starts_with('*') {
            first
        } else {
            first.trim_end_matches(is_word)
        };
        let spelt = spelt.split_whitespace().map(|word| arguments.get(word).copied().unwrap_or(word));
        let type_name = Vec::from_iter(spelt).join(" ");
        for declarator in field.split(',') {
            match declarator.matches('*').count() {
                0 if numbers_of(&type_name).is_some() || type_name.ends_with("_t") => {}
                1 if declarator.contains('[') => {
                    let length: u8 = declarator.split(['[', ']']).nth(1)?.trim().parse().ok()?;
                    pointers.extend(vec![pointee(&type_name); length.into()]);
                }
                _ if declarator.contains('[') => return None,
                0 => pointers.extend(pointers_in_struct(&type_name, codes, depth + 1)?),
                1 => pointers.push(pointee(&type_name)),
                _ => pointers.push(None),
            }
        }
    }
    Some(pointers)
}

pub fn parameters_of(declaration: &str) -> Vec<&str> {
    let list = split_parameters(declaration.trim()).1;
    let mut depth = 0;
    let is_between = |c| {
        depth += i32::from(c == '<') - i32::from(c == '>');
        c == ',' && depth == 0
    };
    list.trim_matches(['(', ')']).split(is_between).collect()
}

#[test]
fn pointers_are_read_from_symbols_from_c_declarations_and_from_structs() {
    use DType::{Bf16, F8E4M3Fnuz, F16, F32, F64, I32};
    let numbers = |symbol, source: &str| {
        let codes = [source.to_owned()];
        numbers_in(&parameter_list(symbol, &codes), &codes)
    };
    assert_eq!(numbers("_Z1kIdEvPKT_PiPPfi", "").concat(), [Some(F64), Some(I32), None]);
    assert_eq!(numbers("_Z1kP15HIP_vector_typeIdLj2EES_IfLj4EEPh", "").concat(), [Some(F64), Some(F32), None]);
    assert_eq!(numbers("_Z1kPK19__hip_fp8_e4m3_fnuzP15__hip_bfloat162", "").concat(), [Some(F8E4M3Fnuz), Some(Bf16)]);
    let source = "extern \"C\" __global__ void k(const float *__restrict__ x,\n  T *y, int n) { k2(x); }";
    assert_eq!(numbers("k", source), [vec![Some(F32)], vec![None], vec![]]);
    assert_eq!(
        numbers("k", "__global__ void k(const float4 a, int2, float b, Pair c)").concat(),
        [Some(F32), Some(I32)]
    );
    let structs =
        "struct In { const half *a, *b; size_t n; }; template <class T> struct All { In in; void *p; T *out; };";
    assert_eq!(numbers("_Z1k3AllIdE", structs), [[Some(F16), Some(F16), None, Some(F64)]]);
    let derived =
        "struct Base { float *x[2]; }; struct In : public Base { using Element = half; Element *__restrict__ y; };";
    assert_eq!(numbers("_Z1k2In", derived), [[Some(F32), Some(F32), Some(F16)]]);
    assert_eq!(numbers("_Z1k2In", "struct In { Unknown u; float *x; };"), [[]]);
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
