//! The variables that a kernel reads and that only a host program would set. hiptime runs no host code.

use super::declarations::uses;
use super::outline::Kind;
use super::project::{Located, Project};
use super::tokens::words;
use std::collections::HashSet;

/// How the runtime's functions that write to a variable, or give its address, end.
const SETTERS: [&str; 3] = ["ToSymbol", "ToSymbolAsync", "GetSymbolAddress"];

/// Whether a text could have one. Most do not, and need no outline.
pub(super) fn may_have_unset_variables(text: &str) -> bool {
    ["__constant__", "__managed__"].iter().chain(&SETTERS).any(|sign| text.contains(sign))
}

/// Those that the entry names, and that host code sets or that are `__constant__` with no value. `exported` has the
/// image's variables, where it lists them.
pub(super) fn unset_variables(project: &Project, entry: &Option<String>, exported: Option<&[String]>) -> Vec<String> {
    let device_code = project.device_code(std::slice::from_ref(entry));
    let constant = project.macros.spellings_of(["__constant__"]);
    let managed = project.macros.spellings_of(["__managed__"]);
    let host = HostCode::of(project);
    let is_exported = |name: &str| exported.is_none_or(|all| all.iter().any(|known| known == name));
    let mut unset = std::collections::BTreeSet::new();
    for &(located @ (_, declaration), text) in &device_code {
        if declaration.kind == Kind::Function || !project.may_be_for_device(located) {
            continue;
        }
        // A compiler may take a static one for a constant, and leave it out of the image.
        let is_static = words(text).any(|word| word == "static");
        for &name in declaration.names.iter().filter(|name| is_static || is_exported(name)) {
            let has_none = project.head_has(located, &constant) && initialiser(text, name).is_none();
            let is_cleared = host.only_clears(name) && initialiser(text, name).is_none_or(is_zero);
            let is_set = host.sets(name) || (project.head_has(located, &managed) && host.names(name));
            if has_none || (is_set && !is_cleared) {
                unset.insert(name);
            }
        }
    }
    // A macro may have declared it.
    let declared =
        HashSet::<&str>::from_iter(project.declarations().flat_map(|(_, found)| found.names.iter().copied()));
    let by_macro = exported.into_iter().flatten().map(String::as_str).filter(|name| !declared.contains(name));
    unset.extend(by_macro.filter(|name| host.sets(name) && !host.only_clears(name)));
    unset.into_iter().filter(|name| is_read(project, &device_code, name)).map(String::from).collect()
}

/// A field or a parameter of that name is something else.
fn is_read<'a>(project: &Project<'a>, device_code: &[(Located<'_, 'a>, &'a str)], name: &str) -> bool {
    let is_no_field =
        |(before, _): (&str, &str)| !before.trim_end().ends_with('.') && !before.trim_end().ends_with("->");
    device_code.iter().any(|&((file, declaration), text)| {
        let is_hidden = match declaration.kind {
            Kind::Function => words(project.reading(file, declaration.head())).any(|word| word == name),
            _ => declaration.names.contains(&name),
        };
        let macros = words(text).flat_map(|word| project.macros.bodies(word)).copied();
        !is_hidden && (uses(text, name).any(is_no_field) || project.expanded_words(macros).contains(name))
    })
}

/// The functions of the host.
struct HostCode<'p, 'a> {
    project: &'p Project<'a>,
    bodies: Vec<&'a str>,
    /// Each statement that may call one of [`SETTERS`], with its words and its function.
    setters: Vec<(&'a str, HashSet<&'a str>, &'a str)>,
}

impl<'p, 'a> HostCode<'p, 'a> {
    fn of(project: &'p Project<'a>) -> Self {
        let is_for_host = |&located: &Located| located.1.body.is_some() && !project.may_be_for_device(located);
        let functions = project.declarations().filter(is_for_host);
        let bodies = Vec::from_iter(functions.map(|(file, found)| project.reading(file, found.range.clone())));
        let mut setters = Vec::new();
        for &body in &bodies {
            for statement in body.split([';', '{', '}']) {
                let words = project.expanded_words([statement]);
                if words.iter().any(|word| SETTERS.iter().any(|end| word.ends_with(end))) {
                    setters.push((statement, words, body));
                }
            }
        }
        HostCode { project, bodies, setters }
    }

    fn names(&self, name: &str) -> bool {
        let statements = self.bodies.iter().flat_map(|body| body.split(';'));
        self.project.expanded_words(statements.filter(|statement| !statement.contains("FromSymbol"))).contains(name)
    }

    /// A helper may pass its parameter on to a setter, so then any mention counts.
    fn sets(&self, name: &str) -> bool {
        let is_helper = |(statement, _, body): &(&str, _, &str)| {
            let parameters = HashSet::<&str>::from_iter(words(body.split('{').next().unwrap_or_default()));
            first_argument(statement).is_some_and(|symbol| parameters.contains(symbol))
        };
        self.setters.iter().any(|(_, words, _)| words.contains(name))
            || (self.setters.iter().any(is_helper) && self.names(name))
    }

    /// Whether each setter of it copies a variable that is plainly zero, or takes its address for a fill with zeros.
    fn only_clears(&self, name: &str) -> bool {
        let clears = |(statement, _, body): &(&str, _, &str)| {
            if statement.contains("GetSymbolAddress") {
                let fills = Vec::from_iter(body.split(';').filter(|statement| statement.contains("Memset")));
                return !fills.is_empty()
                    && !body.contains("Memcpy")
                    && fills.iter().all(|fill| fill.split(',').nth(1).is_some_and(is_zero));
            }
            let source = statement.split(',').nth(1).and_then(|argument| words(argument).last());
            source.and_then(|source| initialiser(body, source)).is_some_and(is_zero)
        };
        let own = Vec::from_iter(self.setters.iter().filter(|(_, words, _)| words.contains(name)));
        !own.is_empty() && own.into_iter().all(clears)
    }
}

/// The symbol that a statement gives to a function whose name has `ToSymbol`.
fn first_argument(statement: &str) -> Option<&str> {
    words(statement.split_once("ToSymbol")?.1.split(',').next()?).last()
}

/// What `name` is given where `text` first has it, from the `=` or the brace on.
fn initialiser<'t>(text: &'t str, name: &'t str) -> Option<&'t str> {
    let (_, after) = uses(text, name).next()?;
    let start = after.split([',', ';', ')']).next()?.find(['=', '{'])?;
    after[start..].split(';').next()
}

fn is_zero(value: &str) -> bool {
    words(value).all(|word| {
        word.chars().all(|c| "0xfFuUlL".contains(c)) && word.starts_with('0')
            || ["f", "nullptr", "NULL", "false"].contains(&word)
    })
}
