//! Where a file's declarations begin and end, and what they are called.
//!
//! This is read with no compiler, so it may be mistaken. Nothing is left out of a source on its word alone.

use super::macros::Macros;
use super::tokens::{Token, Tokens, blank, directives, is_word, words};
use std::collections::HashSet;
use std::ops::Range;

/// What follows these in brackets is no parameter list.
const ATTRIBUTES: [&str; 8] =
    ["__attribute__", "__attribute", "__launch_bounds__", "__align__", "__declspec", "alignas", "decltype", "_Pragma"];
/// The words that may follow a parameter list.
const QUALIFIERS: [&str; 10] =
    ["const", "volatile", "noexcept", "override", "final", "throw", "try", "requires", "asm", "__attribute__"];
pub(super) const CLASSES: [&str; 3] = ["struct", "class", "union"];
const NOT_NAMES: [&str; 9] = ["struct", "class", "union", "enum", "typedef", "using", "final", "noexcept", "const"];
/// Deeper classes are not taken apart.
const DEEPEST: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    /// With a body or without.
    Function,
    Class,
    /// A variable, an alias or an enumeration.
    Other,
    /// A use of one of the source's macros, which may declare anything.
    MacroUse,
    /// It declares nothing: an assertion, an explicit instantiation or `using namespace`.
    Statement,
}

#[derive(Debug)]
pub(super) struct Declaration<'a> {
    pub range: Range<usize>,
    pub kind: Kind,
    pub names: Vec<&'a str>,
    /// The namespaces around it.
    pub scope: String,
    /// Whether its name has a scope before it, as `A::f` does.
    pub is_qualified: bool,
    /// A function's, from its initialisers on; or a class's braces.
    pub body: Option<Range<usize>>,
    pub members: Vec<Declaration<'a>>,
}

impl Declaration<'_> {
    /// All that comes before its body.
    pub fn head(&self) -> Range<usize> {
        self.range.start..self.body.as_ref().map_or(self.range.end, |body| body.start)
    }
}

/// A text that has no comments, without its directives and without the branches that would unbalance its brackets.
pub(super) fn one_reading(without_prose: &str) -> String {
    let mut code = without_prose.to_owned();
    // For each open conditional: where its branch starts, and whether that is to be left out.
    let mut open = Vec::<(usize, bool)>::new();
    for range in directives(without_prose) {
        blank(&mut code, range.clone());
        let parts = Vec::from_iter(words(&without_prose[range.clone()]).take(3));
        match parts.first().copied().unwrap_or_default() {
            "if" | "ifdef" | "ifndef" => open.push((range.end, parts == ["if", "0"])),
            kind @ ("else" | "elif" | "endif") => {
                let Some((start, is_left_out)) = open.pop() else { continue };
                let count = |marks: [char; 2]| code[start..range.start].matches(marks).count();
                let is_unbalanced = kind != "endif" && count(['{', '(']) != count(['}', ')']);
                if is_left_out {
                    blank(&mut code, start..range.start);
                }
                open.extend((kind != "endif").then_some((range.end, is_unbalanced)));
            }
            _ => {}
        }
    }
    code
}

/// Finds the declarations of each [`one_reading`] of a source and its headers.
pub(super) struct Outliner<'a> {
    macros: &'a Macros<'a>,
    /// The macros that may be whole declarations, or may open or close a namespace.
    whole: HashSet<&'a str>,
}

impl<'a> Outliner<'a> {
    pub fn new(macros: &'a Macros<'a>) -> Self {
        Outliner { macros, whole: macros.those_with(|body| body.contains([';', '{', '}']) || body.contains("_Pragma")) }
    }

    /// They end where the brackets stop matching.
    pub fn outline<'t>(&self, reading: &'t str) -> Vec<Declaration<'t>> {
        let tokens = Tokens::new(reading);
        Reader { outliner: self, tokens: &tokens }.declarations(0..tokens.all.len(), 0)
    }
}

struct Reader<'r, 't> {
    outliner: &'r Outliner<'r>,
    tokens: &'r Tokens<'t>,
}

/// What has been seen of a declaration so far, outside its brackets.
#[derive(Default)]
struct Head<'t> {
    names: Vec<&'t str>,
    /// The index of the last word, unless something other than its template arguments has followed.
    last_word: Option<usize>,
    is_qualified: bool,
    has_parameters: bool,
    has_class_key: bool,
    is_enumeration: bool,
    is_initialised: bool,
    /// The index of the `:` before a constructor's initialisers or a class's bases.
    colon: Option<usize>,
    class_body: Option<Range<usize>>,
}

impl<'t> Reader<'_, 't> {
    fn at(&self, index: usize) -> &'t str {
        self.tokens.text_at(index)
    }

    fn bytes_of(&self, indices: Range<usize>) -> Range<usize> {
        let Token { at, text } = self.tokens.all[indices.end - 1];
        self.tokens.all[indices.start].at..at + text.len()
    }

    fn declarations(&self, indices: Range<usize>, depth: usize) -> Vec<Declaration<'t>> {
        let mut found = Vec::new();
        let mut scopes = Vec::new();
        let mut index = indices.start;
        while index < indices.end {
            if let Some((name, next)) = self.scope_opening(index) {
                scopes.push(name);
                index = next;
            } else if self.at(index) == "}" {
                scopes.pop();
                index += 1;
            } else if [";", ":", "public", "protected", "private"].contains(&self.at(index)) {
                index += 1;
            } else {
                let Some((declaration, next)) = self.macro_use(index).or_else(|| self.declaration(index, depth)) else {
                    break;
                };
                found.push(Declaration { scope: scopes.concat(), ..declaration });
                index = next;
            }
        }
        found
    }

    /// The name of a namespace, or nothing for `extern "C"`, and the index after its brace.
    fn scope_opening(&self, index: usize) -> Option<(String, usize)> {
        let index = index + usize::from(self.at(index) == "inline");
        match self.at(index) {
            "extern" if self.at(index + 1) == "{" => Some((String::new(), index + 2)),
            "namespace" => {
                let end = (index..).find(|&end| ["{", "=", ";", ""].contains(&self.at(end)))?;
                let name = String::from_iter((index + 1..end).map(|part| self.at(part)));
                (self.at(end) == "{").then(|| (name + "::", end + 1))
            }
            _ => None,
        }
    }

    fn plain(&self, indices: Range<usize>, kind: Kind) -> (Declaration<'t>, usize) {
        let declaration = Declaration {
            range: self.bytes_of(indices.clone()),
            kind,
            names: Vec::new(),
            scope: String::new(),
            is_qualified: false,
            body: None,
            members: Vec::new(),
        };
        (declaration, indices.end)
    }

    /// A macro that stands alone, and not in the head of a declaration.
    fn macro_use(&self, start: usize) -> Option<(Declaration<'t>, usize)> {
        let name = self.at(start);
        let is_call = self.outliner.macros.has_parameters(name) && self.at(start + 1) == "(";
        let end = if is_call { self.tokens.after_brackets(start + 1)? } else { start + 1 };
        let stands_alone = match self.at(end) {
            ";" if is_call => true,
            "{" => false,
            _ => self.outliner.whole.contains(name),
        };
        stands_alone.then(|| self.plain(start..end + usize::from(self.at(end) == ";"), Kind::MacroUse))
    }

    /// The index after the `>` that closes the `<` at `start`. `None` if that is a comparison.
    fn after_angles(&self, start: usize) -> Option<usize> {
        let mut depth = 0;
        let mut index = start;
        // A comparison in a default argument, as in `template <bool B = N < 8>`, leaves one open.
        let mut last_closing = None;
        loop {
            match (self.at(index), self.at(index + 1)) {
                ("" | ";" | "}", _) => return last_closing,
                ("{", _) if last_closing.is_some() => return last_closing,
                ("(" | "[" | "{", _) => index = self.tokens.after_brackets(index)? - 1,
                ("<", "<" | "=") => index += 1,
                (">", "=") if self.tokens.all[index].at + 1 == self.tokens.all[index + 1].at => index += 1,
                ("<", _) => depth += 1,
                (">", _) if depth == 1 => return Some(index + 1),
                (">", _) => {
                    depth -= 1;
                    last_closing = (self.at(start - 1) == "template").then_some(index + 1);
                }
                _ => {}
            }
            index += 1;
        }
    }

    /// Also gives the index after it.
    fn declaration(&self, start: usize, depth: usize) -> Option<(Declaration<'t>, usize)> {
        let mut head = Head::default();
        let mut index = start;
        loop {
            let token = self.at(index);
            let word = head.last_word.take();
            let is_bracket = ["(", "[", "{"].contains(&token);
            let mut next = if is_bracket { self.tokens.after_brackets(index)? } else { index + 1 };
            match token {
                "" | "}" => return None,
                ";" => {
                    self.take_name(&mut head, word);
                    return Some(self.finish(start..next, head, None, depth));
                }
                "," => {
                    self.take_name(&mut head, word);
                    head.is_initialised = false;
                }
                _ if head.is_initialised => {}
                "=" => {
                    self.take_name(&mut head, word);
                    head.is_initialised = true;
                }
                "<" if word.is_some() => {
                    next = self.after_angles(index).unwrap_or(next);
                    head.last_word = word;
                }
                "operator" => {
                    head.names.push(token);
                    head.has_parameters = true;
                    let parameters = (index + 2..).find(|&at| ["(", ""].contains(&self.at(at)))?;
                    next = self.tokens.after_brackets(parameters)?;
                }
                "(" => self.read_parentheses(&mut head, word, index..next),
                "{" if head.colon.is_some() && head.has_parameters && word.is_some() => {}
                "{" if head.has_parameters => {
                    let body = head.colon.unwrap_or(index)..next;
                    return Some(self.finish(start..next, head, Some(body), depth));
                }
                "{" => self.read_braces(&mut head, word, index..next),
                "[" | "final" | "->" => self.take_name(&mut head, word),
                ":" => {
                    self.take_name(&mut head, word);
                    head.colon.get_or_insert(index);
                }
                _ if token.starts_with(is_word) => {
                    head.is_enumeration |= token == "enum";
                    head.has_class_key |= CLASSES.contains(&token);
                    head.last_word = Some(index);
                }
                _ => {}
            }
            index = next;
        }
    }

    fn take_name(&self, head: &mut Head<'t>, word: Option<usize>) {
        let is_in_bases = head.colon.is_some() && head.class_body.is_none();
        let is_in_return_type = head.has_parameters && word.is_some_and(|index| self.at(index - 1) != ",");
        if let Some(index) = word.filter(|&index| !NOT_NAMES.contains(&self.at(index)))
            && !is_in_bases
            && !is_in_return_type
        {
            head.is_qualified |= index > 0 && self.at(index - 1) == "::";
            head.names.push(self.at(index));
        }
    }

    fn read_parentheses(&self, head: &mut Head<'t>, word: Option<usize>, brackets: Range<usize>) {
        let before = word.map_or("", |index| self.at(index));
        let after = self.at(brackets.end);
        let is_attribute = ATTRIBUTES.contains(&before) || (after.starts_with(is_word) && !QUALIFIERS.contains(&after));
        if before.starts_with("__attribute") && [";", "=", ","].contains(&after) {
            // As in `typedef float four __attribute__((…));`.
            self.take_name(
                head,
                word.and_then(|index| index.checked_sub(1)).filter(|&index| self.at(index).starts_with(is_word)),
            );
        } else if ["*", "&"].contains(&self.at(brackets.start + 1)) && ["(", "["].contains(&after) {
            head.names.push(self.at(brackets.start + 2));
        } else if !is_attribute && word.is_some() {
            self.take_name(head, word);
            head.has_parameters = true;
        }
    }

    fn read_braces(&self, head: &mut Head<'t>, word: Option<usize>, brackets: Range<usize>) {
        self.take_name(head, word);
        if head.is_enumeration {
            let starts = brackets.filter(|&index| ["{", ","].contains(&self.at(index)));
            head.names.extend(starts.map(|index| self.at(index + 1)).filter(|name| name.starts_with(is_word)));
        } else if head.has_class_key {
            head.class_body.get_or_insert(brackets);
        }
    }

    fn finish(
        &self,
        indices: Range<usize>,
        head: Head<'t>,
        function_body: Option<Range<usize>>,
        depth: usize,
    ) -> (Declaration<'t>, usize) {
        let first = indices.start + usize::from(self.at(indices.start) == "extern");
        let kind = match (self.at(first), self.at(first + 1)) {
            ("static_assert", _) | ("using", "namespace") => return self.plain(indices, Kind::Statement),
            ("template", next) if next != "<" => return self.plain(indices, Kind::Statement),
            _ if head.names.iter().any(|name| !self.outliner.macros.bodies(name).is_empty()) => Kind::MacroUse,
            _ if head.class_body.is_some() => Kind::Class,
            _ if head.has_parameters => Kind::Function,
            _ => Kind::Other,
        };
        let members = match &head.class_body {
            Some(body) if depth < DEEPEST => self.declarations(body.start + 1..body.end - 1, depth + 1),
            _ => Vec::new(),
        };
        let body = function_body.or(head.class_body).map(|body| self.bytes_of(body));
        let (plain, next) = self.plain(indices, kind);
        (Declaration { names: head.names, is_qualified: head.is_qualified, body, members, ..plain }, next)
    }
}

#[test]
fn declarations_are_told_apart() {
    use Kind::*;
    let defines =
        "#define DEV static __device__\n#define OPEN namespace a {\n#define LAUNCH(T) template void go<T>(T)\n";
    let cases: [(&str, Kind, &[&str]); _] = [
        ("template <class T, int N = (1 > 0)> __global__ void __launch_bounds__(N) k(T *x) {}", Function, &["k"]),
        ("template <int N, bool B = N < 8> __device__ float f() { return B; }", Function, &["f"]),
        ("template __global__ void k<float, 2>(float *);", Statement, &[]),
        ("DEV std::pair<int, int> f(int x = 1) { return {x, x}; }", Function, &["f"]),
        ("__device__ float ADD(float a, float b) noexcept { return a + b; }", Function, &["ADD"]),
        ("auto run(const Tensor &x) -> Tensor { k<<<1, 1>>>(x); }", Function, &["run"]),
        ("A::A() : a{1}, b(2) {}", Function, &["A"]),
        ("PYBIND11_MODULE(name, m) { m.def(); }", Function, &["PYBIND11_MODULE"]),
        ("LAUNCH(float);", MacroUse, &[]),
        ("std::ostream &operator<<(std::ostream &, A) {}", Function, &["operator"]),
        ("__device__ A operator()(A a) { return a; }", Function, &["operator"]),
        ("typedef struct __align__(8) tag { int a; } pair, *pointer;", Class, &["tag", "pair", "pointer"]),
        ("struct [[nodiscard]] alignas(16) R { float v; };", Class, &["R"]),
        ("typedef float four __attribute__((ext_vector_type(4)));", Other, &["four"]),
        ("typedef void (*callback)(int, hipStream_t);", Other, &["callback"]),
        ("template <> struct Traits<half> final : Base<int> {};", Class, &["Traits"]),
        ("enum Kind : int { one = 1 };", Other, &["Kind", "one"]),
        ("enum { one = 1, two };", Other, &["one", "two"]),
        ("static const int a[] = {1}, b = f(c < 2);", Other, &["a", "b"]),
        ("static constexpr P tile(8), other(4);", Function, &["tile", "other"]),
        ("using Map = std::map<int, hipEvent_t>;", Other, &["Map"]),
        ("namespace py = pybind11;", Other, &["py"]),
        ("static_assert(sizeof(A) == 4);", Statement, &[]),
        ("using namespace std;", Statement, &[]),
        ("OPEN", MacroUse, &[]),
        ("#if A\nvoid f(int) {\n#else\nvoid f(long) {\n#endif\n}", Function, &["f"]),
    ];
    for (text, kind, names) in cases {
        let text = format!("{defines}{text}\nint after;");
        let mut macros = Macros::default();
        macros.read(&text);
        let reading = one_reading(&text);
        let found = Outliner::new(&macros).outline(&reading);
        let found = Vec::from_iter(found.iter().map(|declaration| (declaration.kind, &declaration.names[..])));
        assert_eq!(found, [(kind, names), (Other, &["after"])], "{text}");
    }
}
