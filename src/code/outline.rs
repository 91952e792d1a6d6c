//! The declarations at a file's top level, and what each declares, as far as that can be read with no compiler.

use super::macros::Macros;
use super::tokens::{Token, blank, directives, is_word, tokens, words};
use std::ops::Range;

/// What follows these in brackets is no parameter list.
const ATTRIBUTES: [&str; 8] =
    ["__attribute__", "__attribute", "__launch_bounds__", "__align__", "__declspec", "alignas", "decltype", "_Pragma"];
const ON_DEVICE: [&str; 5] = ["__device__", "__constant__", "__shared__", "constexpr", "consteval"];
const TYPES: [&str; 6] = ["struct", "class", "union", "enum", "typedef", "using"];

#[derive(Debug, PartialEq)]
pub(super) enum Needed<'a> {
    /// Host functions, which device code cannot call.
    Never,
    /// Where one of these names is used.
    ByName(Vec<&'a str>),
    Kernel(&'a str),
    /// Also all that is not understood.
    Always,
}

pub(super) struct Declaration<'a> {
    pub range: Range<usize>,
    pub needed: Needed<'a>,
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

/// Of [`one_reading`]. They end where the brackets stop matching.
pub(super) fn outline<'a>(code: &'a str, macros: &Macros) -> Vec<Declaration<'a>> {
    let (all, mut start, mut found) = (tokens(code), 0, Vec::new());
    while start < all.len() {
        let reader = Reader { tokens: &all[start..], macros };
        let Some((length, needed)) = reader.declaration() else { break };
        let last = all[start + length - 1];
        found.push(Declaration { range: all[start].at..last.at + last.text.len(), needed });
        start += length;
    }
    found
}

/// What is between the braces of a class's host methods. `range` is a declaration in `code`.
pub(super) fn host_method_bodies(code: &str, range: Range<usize>, macros: &Macros) -> Vec<Range<usize>> {
    let text = &code[range.clone()];
    let Some((head, rest)) = text.split_once('{').filter(|_| text.ends_with(';')) else { return Vec::new() };
    if head.contains('[') || !words(head).any(|word| ["struct", "class", "union"].contains(&word)) {
        return Vec::new();
    }
    let without = |members: String, label: &&str| members.replace(label, &" ".repeat(label.len()));
    let members = ["public:", "protected:", "private:"].iter().fold(rest.to_owned(), without);
    let body = |member: Declaration| {
        let (inside, mut depth) = (members[member.range.clone()].strip_suffix('}')?, 1);
        let opening = inside.rfind(|c| {
            depth += i32::from(c == '}') - i32::from(c == '{');
            depth == 0
        })?;
        let start = range.start + head.len() + 1 + member.range.start;
        (member.needed == Needed::Never).then_some(start + opening + 1..start + inside.len())
    };
    outline(&members, macros).into_iter().filter_map(body).collect()
}

struct Reader<'a, 'b> {
    /// From the start of a declaration to the end of the file.
    tokens: &'b [Token<'a>],
    macros: &'b Macros<'b>,
}

fn looks_like_macro(word: &str) -> bool {
    word.len() > 2 && !word.contains(char::is_lowercase)
}

impl<'a> Reader<'a, '_> {
    fn at(&self, place: usize) -> &'a str {
        self.tokens.get(place).map_or("", |token| token.text)
    }

    /// The place after the bracket that closes the one at `place`.
    fn after_brackets(&self, place: usize) -> Option<usize> {
        let mut depth = 0;
        let is_end = |token: &Token| {
            depth += i32::from("([{".contains(token.text)) - i32::from(")]}".contains(token.text));
            depth == 0
        };
        Some(place + self.tokens[place..].iter().position(is_end)? + 1)
    }

    /// `None` if the `<` at `place` is a comparison.
    fn after_angles(&self, mut place: usize) -> Option<usize> {
        let mut depth = 0;
        loop {
            match (self.at(place), self.at(place + 1)) {
                ("" | ";" | "}", _) => return None,
                ("(" | "[" | "{", _) => place = self.after_brackets(place)? - 1,
                ("<", "<" | "=") => place += 1,
                (">", "=") if self.tokens[place].at + 1 == self.tokens[place + 1].at => place += 1,
                ("<", _) => depth += 1,
                (">", _) if depth == 1 => return Some(place + 1),
                (">", _) => depth -= 1,
                _ => {}
            }
            place += 1;
        }
    }

    /// A macro that is whole declarations, or opens or closes a namespace.
    fn macro_call(&self) -> Option<(usize, Needed<'a>)> {
        let name = self.at(0);
        let length = if self.macros.has_parameters(name) && self.at(1) == "(" { self.after_brackets(1)? } else { 1 };
        let is_whole =
            self.macros.may_expand_to(name, |body| body.contains([';', '{', '}']) || body.contains("_Pragma"));
        let is_followed = self.at(length) == ";" && length > 1;
        let mut used = self.tokens[..length].iter().map(|token| token.text);
        let matters = |word| {
            let kinds = [&ON_DEVICE[..], &TYPES, &["__global__", "namespace", "_Pragma", "static_assert"]];
            kinds.iter().any(|kind| self.macros.may_mean(word, kind))
        };
        if !is_followed && (!is_whole || self.at(length) == "{") {
            return None;
        }
        Some((
            length + usize::from(is_followed),
            if length == 1 || used.any(matters) { Needed::Always } else { Needed::Never },
        ))
    }

    /// Its length in tokens. A namespace's opening and its closing count as one each.
    fn declaration(&self) -> Option<(usize, Needed<'a>)> {
        if let Some(call) = self.macro_call() {
            return Some(call);
        }
        // Without what is in brackets, but for the names that are declared there.
        let (mut head, mut place, mut function) = (Vec::new(), 0, None);
        let (mut names, mut is_initialised) = (Vec::new(), false);
        loop {
            let (token, last) = (self.at(place), head.last().copied().unwrap_or(""));
            let is_named = last.starts_with(is_word) && !is_initialised && function.is_none();
            let mut next = place + 1;
            match token {
                "" => return None,
                "}" => return Some((next, Needed::Always)),
                "{" if head.contains(&"namespace") || last == "extern" => return Some((next, Needed::Always)),
                "operator" if !is_initialised => {
                    function = Some(token);
                    next += self.tokens.get(next + 1..)?.iter().position(|token| token.text == "(")? + 1;
                }
                "<" if is_named => {
                    head.extend((last == "template").then_some("<"));
                    place = self.after_angles(place).unwrap_or(next);
                    continue;
                }
                "(" | "[" | "{" => next = self.after_brackets(place)?,
                _ => {}
            }
            let follows = self.at(next);
            let is_attribute = ATTRIBUTES.contains(&last)
                || (self.macros.has_parameters(last) || looks_like_macro(last)) && !["{", ";"].contains(&follows);
            match token {
                "(" if is_attribute && !is_initialised => head.insert(0, head[head.len() - 1]),
                "(" if is_named && ["*", "&"].contains(&self.at(place + 1)) => names.push(self.at(place + 2)),
                "(" if is_named && names.is_empty() && !head.contains(&"typedef") => function = Some(last),
                "{" if function.is_some() && ![",", "{"].contains(&follows) => {
                    return Some((next, self.of_function(&head, function?, true)));
                }
                "{" if head.contains(&"enum") => {
                    let starts = (place..next).filter(|&place| ["{", ","].contains(&self.at(place)));
                    names.extend(starts.map(|place| self.at(place + 1)).chain([last]));
                }
                "{" | "[" | "(" | ":" | "=" | "," | ";" | "final" if is_named && last != "final" => names.push(last),
                _ => {}
            }
            match (token, function) {
                (";", Some(name)) => return Some((next, self.of_function(&head, name, false))),
                (";", None) => return Some((next, self.of_other(&head, names))),
                ("(", _) if is_attribute && !is_initialised => _ = head.pop(),
                _ => head.push(token),
            }
            (is_initialised, place) = (token == "=" || (is_initialised && token != ","), next);
        }
    }

    fn has(&self, head: &[&str], wanted: &[&str]) -> bool {
        head.iter().any(|word| self.macros.may_mean(word, wanted))
    }

    fn of_function(&self, head: &[&str], name: &'a str, has_body: bool) -> Needed<'a> {
        let is_unknown = name == "operator" || name == "static_assert" || self.macros.has_parameters(name);
        let is_kernel = self.has(head, &["__global__"]);
        let is_on_device = is_kernel || name == "static_assert" || self.has(head, &ON_DEVICE);
        // One that is only declared may be asked for its type, and `const dim3 size(1, 2);` is no function.
        let may_be_used =
            !has_body && head.iter().take_while(|word| **word != "(").any(|word| ["<", "const"].contains(word));
        match (is_on_device, is_unknown) {
            (true, true) => Needed::Always,
            (true, false) if is_kernel => Needed::Kernel(name),
            _ if is_on_device || may_be_used => Needed::ByName(vec![name]),
            _ => Needed::Never,
        }
    }

    fn of_other(&self, head: &[&str], mut names: Vec<&'a str>) -> Needed<'a> {
        names.retain(|name| name.starts_with(is_word) && !TYPES.contains(name));
        // `--symbol` may name a variable that no kernel reads.
        let is_symbol = self.has(head, &["__device__", "__constant__"]);
        let is_unknown = names.is_empty() || names.iter().any(|name| !self.macros.bodies(name).is_empty());
        if is_symbol || is_unknown || head.contains(&"namespace") { Needed::Always } else { Needed::ByName(names) }
    }
}

#[test]
fn declarations_are_told_apart() {
    use Needed::{Always, ByName, Kernel, Never};
    let defines =
        "#define DEV static __device__\n#define OPEN namespace a {\n#define LAUNCH(T) template void go<T>(T)\n";
    let cases = [
        ("template <class T, int N = (1 > 0)> __global__ void __launch_bounds__(N) k(T *x) { x[0] = 1; }", Kernel("k")),
        ("template __global__ void k<float, 2>(float *);", Kernel("k")),
        ("DEV std::pair<int, int> f(int x = 1) { return {x, x}; }", ByName(vec!["f"])),
        ("Tensor run(const Tensor &x) { k<<<1, 1>>>(x); }", Never),
        ("A::A() : a{1}, b(2) {}", Never),
        ("PYBIND11_MODULE(name, m) { m.def(); }", Never),
        ("LAUNCH(float);", Never),
        ("std::ostream &operator<<(std::ostream &, A) {}", Never),
        ("__device__ A operator()(A a) { return a; }", Always),
        ("typedef struct __align__(8) tag { int a; } pair, *pointer;", ByName(vec!["tag", "pair", "pointer"])),
        ("typedef float four __attribute__((ext_vector_type(4)));", ByName(vec!["four"])),
        ("typedef void (*callback)(int, hipStream_t);", ByName(vec!["callback"])),
        ("template <> struct Traits<half> final : Base<int> {};", ByName(vec!["Traits", "Base"])),
        ("enum class Kind { one = 1, two };", ByName(vec!["one", "two", "Kind"])),
        ("static const int a[] = {1}, b = f(c < 2);", ByName(vec!["a", "b"])),
        ("using Map = std::map<int, hipEvent_t>;", ByName(vec!["Map"])),
        ("static_assert(sizeof(A) == 4);", Always),
        ("using namespace std;", Always),
        ("OPEN", Always),
        ("#define (x)\n(a) ++;", Always),
        ("#if A\nvoid f(int) {\n#else\nvoid f(long) {\n#endif\n}", Never),
    ];
    for (text, needed) in cases {
        let text = format!("{defines}{text}\nint after;");
        let (code, mut macros) = (one_reading(&text), Macros::default());
        macros.read(&text);
        let found = Vec::from_iter(outline(&code, &macros).into_iter().map(|declaration| declaration.needed));
        assert_eq!(found, [needed, ByName(vec!["after"])], "{text}");
    }
}
