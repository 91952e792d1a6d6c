//! Kernels' names: as C++ writes them, and as users may.

use super::tokens::is_word;
use crate::error::{Result, input, require};
use crate::text::{list, suggest};
use cpp_demangle::{DemangleOptions, Symbol};
use object::{Object, ObjectSymbol};
use std::collections::HashMap;

const ANONYMOUS: &str = "(anonymous namespace)::";

fn demangle_with(symbol: &str, options: DemangleOptions) -> Option<String> {
    /// A short symbol can expand without end, so its expansion is cut off.
    struct Bounded(String);
    impl std::fmt::Write for Bounded {
        fn write_str(&mut self, text: &str) -> std::fmt::Result {
            self.0.push_str(text);
            if self.0.len() > 1 << 16 { Err(std::fmt::Error) } else { Ok(()) }
        }
    }
    let mut name = Bounded(String::new());
    // The demangler takes only ASCII, and lengths count bytes. So each other byte goes through it as a `$`.
    let is_hidden = |byte: &u8| !byte.is_ascii() || *byte == b'$';
    let ascii: Vec<_> = symbol.bytes().map(|byte| if is_hidden(&byte) { b'$' } else { byte }).collect();
    let mut bytes = symbol.bytes().filter(is_hidden);
    if !symbol.starts_with("_Z") {
        return None;
    }
    Symbol::new(&ascii[..]).ok()?.structured_demangle(&mut name, &options).ok()?;
    let shown: Vec<_> =
        name.0.bytes().map(|byte| if byte == b'$' { bytes.next().unwrap_or(byte) } else { byte }).collect();
    Some(String::from_utf8_lossy(&shown).replace(ANONYMOUS, ""))
}

/// `scale<float, 4>` for its mangled symbol. A C name stays as it is.
pub fn demangle(symbol: &str) -> String {
    demangle_with(symbol, DemangleOptions::new().no_params().no_return_type()).unwrap_or_else(|| symbol.into())
}

/// `scale<float, 4>(float*, int)`, for a C++ symbol.
pub fn demangle_in_full(symbol: &str) -> Option<String> {
    demangle_with(symbol, DemangleOptions::new().no_return_type())
}

/// The symbols of the variables that an image exports.
pub fn variables(image: &[u8]) -> Vec<String> {
    let Ok(file) = object::read::elf::ElfFile64::<object::Endianness>::parse(image) else { return Vec::new() };
    let data =
        file.dynamic_symbols().filter(|symbol| symbol.kind() == object::SymbolKind::Data && symbol.is_definition());
    let is_users = |name: &&str| !name.ends_with(".kd") && !name.starts_with("__hip_") && !name.contains("hiptime");
    data.filter_map(|symbol| symbol.name().ok()).filter(is_users).map(String::from).collect()
}

/// An entry without what a profiler prints around a name, which no source can spell.
pub(super) fn plain_entry(entry: &str) -> String {
    entry.trim().trim_start_matches("void ").replace(ANONYMOUS, "")
}

/// An entry's name, and its parameter list or nothing.
pub(super) fn split_parameters(entry: &str) -> (&str, &str) {
    let mut depth = 0;
    let opening = entry.rfind(|c| {
        depth += i32::from(c == ')') - i32::from(c == '(');
        depth == 0
    });
    match opening {
        Some(opening) if entry.ends_with(')') => entry.split_at(opening),
        _ => (entry, ""),
    }
}

/// Whether an entry names a template's instance.
pub(super) fn is_instance(entry: &str) -> bool {
    split_parameters(entry).0.trim_end().ends_with('>')
}

/// C++ for a kernel's address. A parameter list tells it from other functions of its name.
pub(super) fn address_of(entry: &str) -> String {
    let (name, parameters) = split_parameters(entry);
    // A demangler writes a function among a template's arguments with its parameters, as in `k<&f(float)>`.
    let without_parameters = |part: &str| {
        let split = part.split_once('(').filter(|(function, _)| function.chars().all(|c| is_word(c) || c == ':'));
        let split = split
            .filter(|(function, _)| !function.is_empty())
            .and_then(|(function, rest)| Some((function, rest.split_once(')')?.1)));
        split.map_or(part.to_owned(), |(function, rest)| format!("{function}{rest}"))
    };
    let name = ["<&", ", &"].iter().fold(name.to_owned(), |name, start| {
        let mut parts = name.split(start);
        let first = parts.next().unwrap_or_default().to_owned();
        parts.fold(first, |before, part| before + start + &without_parameters(part))
    });
    if parameters.is_empty() { format!("&{name}") } else { format!("static_cast<void (*){parameters}>(&{name})") }
}

/// The text with each character literal, such as `'('` or `'\n'`, as a 0.
fn without_characters(mut text: &str) -> String {
    let mut plain = String::new();
    while let Some((before, after)) = text.split_once('\'') {
        let length = match after.as_bytes() {
            [b'\\', b' '..=b'~', b'\'', ..] => 3,
            [b' '..=b'[' | b']'..=b'~', b'\'', ..] => 2,
            _ => 0,
        };
        plain = plain + before + "0";
        text = &after[length..];
    }
    plain + text
}

/// An entry's name goes into generated source, so it must be a name and nothing more. Its template arguments, or the
/// parameters that tell it from its overloads, may be any that stay within their brackets and their line.
pub(super) fn check_entry(entry: &str) -> Result<()> {
    let (name, rest) = entry.trim().split_at(entry.trim().find(['<', '(']).unwrap_or(entry.trim().len()));
    let is_name = name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_alphanumeric() || "_:$. ".contains(c));
    let rest = without_characters(rest);
    let mut open = Vec::new();
    let stays_inside = rest.chars().all(|c| match (c, "([{".find(c), ")]}".find(c)) {
        (_, Some(kind), _) => {
            open.push(kind);
            true
        }
        (.., Some(kind)) => open.pop() == Some(kind),
        (c, ..) => !c.is_control() && !";#\\\"".contains(c),
    });
    let is_closed = open.is_empty() && (rest.is_empty() || rest.ends_with(['>', ')']));
    require!(
        is_name && stays_inside && is_closed && !["//", "/*", "??"].iter().any(|start| rest.contains(start)),
        "`{entry}` is not a kernel's name; write one like scale<float, 4>"
    );
    Ok(())
}

/// Finds a symbol by any name a user would give it: mangled, qualified or not, with or without template arguments.
pub struct Names<'a> {
    symbols: Vec<&'a str>,
    /// For each spelling, how loose it is and the symbol's place.
    spellings: HashMap<String, Vec<(usize, usize)>>,
}

fn squeeze(name: &str) -> String {
    name.trim_start_matches("::").split_whitespace().collect()
}

/// Each way to name a symbol, without spaces, the strictest first.
pub fn spellings(symbol: &str) -> [String; 6] {
    let full = squeeze(&demangle(symbol));
    let base = full.split('<').next().unwrap_or_default();
    let scope = base.rfind("::").map_or(0, |at| at + 2);
    let with_parameters = squeeze(&demangle_in_full(symbol).unwrap_or_default());
    [symbol, &with_parameters, &full, &full[scope..], base, &base[scope..]].map(String::from)
}

impl<'a> Names<'a> {
    pub fn new(symbols: impl IntoIterator<Item = &'a str>) -> Self {
        let symbols: Vec<_> = symbols.into_iter().collect();
        let mut spellings: HashMap<_, Vec<_>> = HashMap::new();
        for (place, symbol) in symbols.iter().enumerate() {
            for (looseness, spelling) in self::spellings(symbol).into_iter().enumerate() {
                spellings.entry(spelling).or_default().push((looseness, place));
            }
        }
        Names { symbols, spellings }
    }

    /// The place of the kernel that `entry` names, or of the only one.
    pub fn find(&self, entry: Option<&str>) -> Result<usize> {
        let names = || self.symbols.iter().map(|symbol| demangle(symbol));
        require!(
            !self.symbols.is_empty(),
            "it has no __global__ function; a template needs its arguments in the entry, as in 'scale<float, 4>'"
        );
        let Some(entry) = entry else {
            require!(
                self.symbols.len() == 1,
                "it has {} kernels; name one as the entry (--entry): {}",
                self.symbols.len(),
                list(names())
            );
            return Ok(0);
        };
        self.find_named("kernel", entry)
    }

    pub fn find_variable(&self, name: &str) -> Result<usize> {
        self.find_named("__constant__ or __device__ variable", name)
    }

    /// Those whose names are `entry` with more namespaces inside it.
    fn in_inline_namespaces(&self, entry: &str) -> Option<Vec<(usize, usize)>> {
        let entry = squeeze(entry);
        let (scope, name) = entry.rsplit_once("::")?;
        let mut found = self.spellings.get(name)?.clone();
        found.retain(|&(_, place)| demangle(self.symbols[place]).starts_with(&format!("{scope}::")));
        Some(found).filter(|found| !found.is_empty())
    }

    fn find_named(&self, what: &str, entry: &str) -> Result<usize> {
        let names = self.symbols.iter().map(|symbol| demangle(symbol));
        let found = self.spellings.get(&squeeze(entry)).cloned().or_else(|| self.in_inline_namespaces(entry));
        let found = found.ok_or_else(|| input!("it has no {what} `{entry}`; {}", suggest(entry, names)))?;
        let strictest = found.iter().map(|(looseness, _)| *looseness).min();
        let places: Vec<_> =
            found.iter().filter(|(looseness, _)| Some(*looseness) == strictest).map(|found| found.1).collect();
        let described = |&place: &usize| {
            let symbol = self.symbols[place];
            format!("{} ({symbol})", demangle_in_full(symbol).unwrap_or_else(|| symbol.into()))
        };
        let one_symbol = places.iter().all(|&place| self.symbols[place] == self.symbols[places[0]]);
        require!(one_symbol, "`{entry}` could be any of {}; name one in full", list(places.iter().map(described)));
        Ok(places[0])
    }
}

#[test]
fn kernels_are_found_by_any_unambiguous_name() {
    let names = Names::new(["_ZN2ns5scaleIfLi4EEEvPT_", "_ZN2ns5scaleIdLi4EEEvPT_", "_Z3addPf", "f"]);
    for (entry, place) in [("scale<float,4>", 0), ("ns::scale<double, 4>", 1), ("add", 2), ("_Z3addPf", 2), ("f", 3)] {
        assert_eq!(names.find(Some(entry)).unwrap(), place);
    }
    assert!(names.find(Some("scale")).unwrap_err().to_string().contains("could be any of"));
    assert!(names.find(Some("ad")).unwrap_err().to_string().contains("did you mean `add`"));
    assert!(names.find(None).unwrap_err().to_string().contains("4 kernels"));
    assert_eq!(names.find(Some("add(float *)")).unwrap(), 2);
}

#[test]
fn an_entry_is_any_name_and_nothing_more() {
    for entry in [
        "k<64/32>",
        "ns::k<(1 > 0), 'a', sizeof(int[2]) % 3>",
        "größe",
        "k<'(', '\\n'>",
        "k<1 ? 2 : ~3 | !4>",
        "k(float *)",
    ] {
        check_entry(entry).unwrap();
    }
    for entry in ["k>;int x", "k<1>; int j<2>", "k<1)>", "k<1//>", "k<1\n#error>", "k<1> + 1", "<1>", "k<\"\">", ""] {
        assert!(check_entry(entry).is_err(), "{entry}");
    }
}

#[test]
fn a_function_among_a_templates_arguments_loses_its_parameters() {
    assert_eq!(address_of("k<&a::f(float, int), 3 & (1), &g()>"), "&k<&a::f, 3 & (1), &g>");
}
