//! The ways in which a source is changed before a compiler sees it. Its lines keep their numbers.

/// What follows `#name` on a line.
fn directive<'a>(line: &'a str, name: &str) -> Option<&'a str> {
    Some(line.trim_start().strip_prefix('#')?.trim_start().strip_prefix(name)?.trim_start())
}

/// The name on a `#define` line, unless it takes parameters.
pub(super) fn defined_by(line: &str) -> Option<&str> {
    directive(line, "define")?.split_whitespace().next().filter(|name| !name.contains('('))
}

/// Kernel Tuner's convention: a `loop_unroll_factor…` of 0 leaves the loop to the compiler. Not every compiler expands a
/// macro in a pragma either.
pub(super) fn with_unroll_factors(source: String, defines: &[(String, String)]) -> String {
    let factors = Vec::from_iter(defines.iter().filter(|(name, _)| name.contains("loop_unroll_factor")));
    if factors.is_empty() {
        return source;
    }
    let rewritten = |line: &str| {
        let name = directive(line, "pragma")?.strip_prefix("unroll")?.split_whitespace().next()?;
        let (_, factor) = factors.iter().find(|(known, _)| known == name)?;
        Some(line.replacen(name, factor, 1).replacen("#", if factor == "0" { "//" } else { "#" }, 1))
    };
    source.split_inclusive('\n').map(|line| rewritten(line).unwrap_or_else(|| line.into())).collect()
}

/// Clang's own spelling of `__global__` and its kin, as generated code has it, which other compilers pass over.
pub(super) fn with_macros_for_attributes(mut source: String) -> String {
    if source.contains("__attribute__((") {
        for name in ["global", "device", "shared", "constant"] {
            let attribute = format!("__attribute__(({name}))");
            source = source.replace(&attribute, &format!("{:1$}", format!("__{name}__"), attribute.len()));
        }
    }
    source
}

/// Has each of `overrides` win over a `#define` of that name, in the source or in a header that it includes.
pub(super) fn with_overrides(source: String, overrides: &[(String, String)]) -> String {
    if overrides.is_empty() {
        return source;
    }
    let again: String =
        overrides.iter().map(|(name, value)| format!("#undef {name}\n#define {name} {value}\n")).collect();
    let rewritten = |(place, line): (usize, &str)| {
        let redefines = defined_by(line).is_some_and(|defined| overrides.iter().any(|(name, _)| name == defined));
        match redefines || directive(line, "include").is_some_and(|header| header.starts_with('"')) {
            true => format!("{line}\n{again}#line {}\n", place + 2),
            false => format!("{line}\n"),
        }
    };
    source.lines().enumerate().map(rewritten).collect()
}

#[test]
fn a_factor_goes_into_its_pragma_and_0_removes_that() {
    let source = "#pragma unroll loop_unroll_factor_a\n  # pragma unroll loop_unroll_factor_b\n#pragma unroll N\n";
    let defines = [("loop_unroll_factor_a", "4"), ("loop_unroll_factor_b", "0"), ("N", "0")];
    let defines = defines.map(|(name, value)| (name.into(), value.into()));
    assert_eq!(
        with_unroll_factors(source.into(), &defines),
        "#pragma unroll 4\n  // pragma unroll 0\n#pragma unroll N\n"
    );
}
