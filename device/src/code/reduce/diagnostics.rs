//! The errors in a log of GCC's, clang's or NVRTC's, each with the line of the user's that it is to be blamed on.

use crate::code::names::demangle;
use crate::code::tokens::words;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Position<'a> {
    pub file: &'a str,
    pub line: usize,
    /// From 1. It is 0 if the compiler gave none.
    pub column: usize,
}

#[derive(Debug, Default)]
pub(super) struct Diagnostic<'a> {
    /// With its context and its notes.
    pub lines: Vec<&'a str>,
    pub message: &'a str,
    /// Where it is, and then each use of a macro that led there.
    pub origin: Vec<Position<'a>>,
    /// Each use of a template that led there, the outermost last.
    pub instantiations: Vec<Position<'a>>,
}

impl Diagnostic<'_> {
    pub fn is_failed_assertion(&self) -> bool {
        self.message.contains("static assertion failed") || self.message.contains("static_assert failed")
    }
}

/// `file:3:5: rest`, `file:3: rest` or `file(3): rest`.
fn split_position(line: &str) -> Option<(Position<'_>, &str)> {
    let (start, rest) = line
        .match_indices(": ")
        .map(|(at, _)| (&line[..at], &line[at + 2..]))
        .find(|(start, _)| start.trim_end_matches(')').ends_with(|c: char| c.is_ascii_digit()))?;
    let (before, last) = start.trim_end_matches(')').rsplit_once([':', '('])?;
    let last = last.parse().ok()?;
    let position = match before.rsplit_once(':').and_then(|(file, line)| Some((file, line.parse().ok()?))) {
        Some((file, line)) => Position { file, line, column: last },
        None => Position { file: before, line: last, column: 0 },
    };
    Some((position, rest.trim_start()))
}

/// NVRTC's `… at line 3 of file`, or `… at line 3` for the file of the error itself.
fn position_in_context<'a>(line: &'a str, own_file: &'a str) -> Option<Position<'a>> {
    let (_, rest) = line.rsplit_once(" at line ")?;
    let (line, file) = rest.split_once(" of ").unwrap_or((rest, own_file));
    Some(Position { file: file.trim(), line: line.trim().parse().ok()?, column: 0 })
}

pub(super) fn errors_in(log: &str) -> Vec<Diagnostic<'_>> {
    let mut errors = Vec::<Diagnostic>::new();
    // GCC gives a template's uses before its errors, and only once for all of them.
    let mut context = Diagnostic::default();
    let mut is_in_error = false;
    for line in log.lines() {
        let current = if is_in_error { errors.last_mut() } else { None };
        let located = if line.starts_with(' ') { None } else { split_position(line) };
        match (located, current) {
            (Some((position, rest)), _)
                if ["error", "Error", "fatal error", "catastrophic error"]
                    .iter()
                    .any(|word| rest.starts_with(word)) =>
            {
                let lines = [&context.lines[..], &[line]].concat();
                let instantiations = context.instantiations.clone();
                errors.push(Diagnostic { lines, message: rest, origin: vec![position], instantiations });
                is_in_error = true;
            }
            (Some((position, rest)), _) if rest.contains("required ") && !rest.starts_with("note") => {
                context.lines.push(line);
                context.instantiations.push(position);
            }
            (Some((_, rest)), _) if rest.starts_with("warning") => is_in_error = false,
            (Some((position, rest)), Some(error)) => {
                error.lines.push(line);
                if rest.starts_with("note: in expansion of macro") {
                    error.origin.push(position);
                } else if rest.starts_with("note: in instantiation") || rest.starts_with("note: called by") {
                    error.instantiations.push(position);
                }
            }
            (None, _)
                if !line.starts_with(' ')
                    && (line.contains(": In ") || line.contains(": At ") || line.starts_with("In ")) =>
            {
                if !line.starts_with("In file included") {
                    context = Diagnostic { lines: vec![line], ..Default::default() };
                }
                is_in_error = false;
            }
            (None, Some(error)) if line.starts_with([' ', '\t']) || !line.contains(" generated") => {
                error.lines.push(line);
                error.instantiations.extend(position_in_context(line, error.origin[0].file));
            }
            _ => {}
        }
    }
    errors
}

/// The identifier of each function that a linker missed.
pub(super) fn undefined_in(log: &str) -> Vec<String> {
    const SIGNS: [&str; 4] =
        ["undefined reference to ", "undefined symbol: ", "undefined hidden symbol: ", "extern function "];
    let symbols = log.lines().filter_map(|line| SIGNS.iter().find_map(|sign| Some(line.split_once(sign)?.1)));
    let names = symbols.map(|symbol| demangle(symbol.trim_matches(['`', '\''])).replace("(anonymous namespace)", ""));
    let identifier = |name: String| Some(words(name.split(['(', '<', '[']).next()?).last()?.to_owned());
    names.filter_map(identifier).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines_of(log: &str) -> Vec<Vec<usize>> {
        let positions =
            |error: Diagnostic| error.origin.iter().chain(&error.instantiations).map(|at| at.line).collect();
        errors_in(log).into_iter().map(positions).collect()
    }

    #[test]
    fn each_compilers_errors_lead_to_the_outermost_use() {
        let gcc = "a: b.h: In instantiation of 'void f(T) [with T = int]':\na: b.h:5:3:   required from 'void g()'\n\
                   k.hip:9:1:   required from here\na: b.h:2:7: error: no\n    2 | x\na: b.h:3:7: error: nor\n\
                   k.hip: In function 'int main()':\nk.hip:1:20: error: 'x' was not declared\n\
                   k.hip:12:5: note: in expansion of macro 'CHECK'";
        assert_eq!(lines_of(gcc), [vec![2, 5, 9], vec![3, 5, 9], vec![1, 12]]);
        assert_eq!(errors_in(gcc)[0].origin, [Position { file: "a: b.h", line: 2, column: 7 }]);
        let clang = "k.hip:2:7: error: no\nk.hip:9:1: note: in instantiation of function template 'f' requested here\n\
                     k.hip:4:1: warning: hm\nk.hip:5:1: note: in instantiation of 'g' requested here\n1 error generated.";
        assert_eq!(lines_of(clang), [[2, 9]]);
        let nvrtc = "k.hip(2): error: no\n          detected during instantiation of \"void f(T)\" at line 9\n";
        assert_eq!(lines_of(nvrtc), [[2, 9]]);
    }

    #[test]
    fn each_linkers_undefined_functions_are_named() {
        let log = "k.cpp:(.text+0x1): undefined reference to `float a::f<int>(int)'\n\
                   ld.lld: error: undefined hidden symbol: g(float)\nptxas fatal : Unresolved extern function '_Z1hf'";
        assert_eq!(undefined_in(log), ["f", "g", "h"]);
    }
}
