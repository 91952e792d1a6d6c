//! The layout that docs/development.md promises, read from the source.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use syn::visit::Visit;
use syn::{Item, UseTree};

/// Each may use only those before it.
const FOLDERS: [&str; 17] = [
    "tensor",
    "stats",
    "search",
    "results",
    "expression",
    "code",
    "device",
    "workload",
    "analysis",
    "verify",
    "timing",
    "isolate",
    "store",
    "study",
    "capture",
    "render",
    "cli",
];

type Name = Vec<String>;

#[derive(Default)]
struct Module {
    /// The path behind each name that it imports.
    imports: BTreeMap<String, Name>,
    /// Every other path that it mentions.
    paths: Vec<Name>,
    /// Whether it only declares modules and passes their items on.
    is_index: bool,
}

impl Module {
    fn import(&mut self, tree: &UseTree, mut path: Name) {
        let (name, last) = match tree {
            UseTree::Path(step) => return self.import(&step.tree, [path, vec![step.ident.to_string()]].concat()),
            UseTree::Group(group) => return group.items.iter().for_each(|item| self.import(item, path.clone())),
            UseTree::Glob(_) => return self.paths.push(path),
            UseTree::Name(name) => (&name.ident, &name.ident),
            UseTree::Rename(rename) => (&rename.rename, &rename.ident),
        };
        if last == "self" {
            self.imports.insert(path[path.len() - 1].clone(), path);
        } else {
            path.push(last.to_string());
            self.imports.insert(name.to_string(), path);
        }
    }
}

impl Visit<'_> for Module {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.import(&item.tree, Vec::new());
    }

    fn visit_path(&mut self, path: &syn::Path) {
        if path.segments.len() > 1 {
            self.paths.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        }
        syn::visit::visit_path(self, path);
    }

    /// A module within a file holds tests, or re-exports.
    fn visit_item_mod(&mut self, _: &syn::ItemMod) {}
}

fn read(folder: &Path, name: Name, modules: &mut BTreeMap<Name, Module>) {
    for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let stem = path.file_stem().unwrap().to_str().unwrap().to_owned();
        let own = if stem == "mod" || stem == "lib" { name.clone() } else { [&name[..], &[stem]].concat() };
        if path.is_dir() {
            read(&path, own, modules);
            continue;
        }
        let file = syn::parse_file(&std::fs::read_to_string(&path).unwrap()).unwrap();
        let is_index = own.is_empty() || file.items.iter().all(|item| matches!(item, Item::Mod(_) | Item::Use(_)));
        modules.entry(own).or_insert(Module { is_index, ..Default::default() }).visit_file(&file);
    }
}

/// The file that defines what `path` names, if it is in this crate.
fn resolve(modules: &BTreeMap<Name, Module>, from: &Name, path: &[String]) -> Option<Name> {
    let mut at = from.clone();
    for (place, segment) in path.iter().enumerate() {
        let child = [&at[..], std::slice::from_ref(segment)].concat();
        // `use estimate::estimate` names both a module and a function, and `use which::which` a crate and one.
        let is_module = modules.contains_key(&child);
        let is_meant = |import: &&Name| if is_module { place + 1 == path.len() } else { import[0] != *segment };
        match (segment.as_str(), modules[&at].imports.get(segment).filter(is_meant)) {
            ("crate", _) => at.clear(),
            ("super", _) => drop(at.pop()),
            (_, Some(import)) if import.len() > 1 => {
                return resolve(modules, &at, &[import, &path[place + 1..]].concat());
            }
            _ if is_module => at = child,
            _ => return (place > 0).then_some(at),
        }
    }
    Some(at)
}

/// The files that each file of a crate needs.
fn needs(source: &str) -> BTreeMap<Name, BTreeSet<Name>> {
    let mut modules = BTreeMap::new();
    read(&PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(source), Vec::new(), &mut modules);
    let of = |(name, module): (&Name, &Module)| {
        let paths = module.imports.values().chain(&module.paths).filter(|_| !module.is_index);
        let needed = paths.filter_map(|path| resolve(&modules, name, path));
        (name.clone(), needed.filter(|needed| needed != name && !modules[needed].is_index).collect())
    };
    modules.iter().map(of).collect()
}

#[test]
fn no_two_files_need_each_other() {
    for source in ["src", "device/src", "bindings/c/src", "bindings/python/src", "preload/library"] {
        let mut left = needs(source);
        assert!(left.values().any(|needed| !needed.is_empty()));
        // Peeling off what needs nothing, and what nothing needs, leaves the cycles.
        for _ in 0..left.len() {
            let before = left.clone();
            left.values_mut().for_each(|needed| needed.retain(|name| before.contains_key(name)));
            left.retain(|name, needed| !needed.is_empty() && before.values().any(|other| other.contains(name)));
        }
        let joined = |names: &BTreeSet<Name>| Vec::from_iter(names.iter().map(|name| name.join("/"))).join(" ");
        let lines: Vec<_> =
            left.iter().map(|(name, needed)| format!("{}: {}", name.join("/"), joined(needed))).collect();
        assert!(lines.is_empty(), "in {source}:\n{}", lines.join("\n"));
    }
}

#[test]
fn a_folder_uses_only_those_before_it() {
    let rank = |name: &Name| FOLDERS.iter().position(|folder| name.first().is_some_and(|first| first == folder));
    for (name, needed) in needs("src").into_iter().chain(needs("device/src")) {
        assert!(name.len() < 2 || rank(&name).is_some(), "{name:?} is in an unknown folder");
        for other in needed {
            assert!(rank(&name).is_none() || rank(&other) <= rank(&name), "{name:?} uses {other:?}");
        }
    }
}

#[test]
fn the_manual_lists_every_warning() {
    let file = syn::parse_file(include_str!("../device/src/results/warning.rs")).unwrap();
    let kinds =
        file.items.iter().find_map(|item| if let Item::Enum(kinds) = item { Some(kinds) } else { None }).unwrap();
    let manual = include_str!("../docs/reference/warnings.md").replace('-', "");
    for kind in kinds.variants.iter().map(|kind| kind.ident.to_string()) {
        assert!(manual.contains(&format!("`{}`", kind.to_lowercase())), "{kind}");
    }
}
