//! The hash of all the code that a program file's candidates may run, whatever the problem's size.

use super::groups::index_of;
use super::node::Node;
use super::program_file::ProgramFile;
use crate::code::Code;
use crate::error::Result;
use crate::key::{Family, Key, KeyBuilder};
use crate::results::{Param, Params};
use indexmap::IndexSet;

/// Params may choose a step's file, its folders and its headers. So many choices are followed.
const MOST_CHOICES: usize = 10_000;

/// As in `#include HEADER`.
fn names_a_header(value: &str) -> bool {
    value.starts_with(['"', '<'])
}

impl ProgramFile {
    /// `None` if some file that a compiler may read is not known.
    pub(super) fn code_key(&self) -> Result<Option<Key<Family>>> {
        let mut key = KeyBuilder::new();
        let no_define = self.root.get("tune").and_then(|tune| tune.get("no_define"));
        let tables = ["buffers", "views", "pointers"].into_iter().filter_map(|name| self.root.get(name));
        let of_base = self.base.as_ref().and_then(|base| base.root.get("buffers"));
        tables.chain(no_define).chain(of_base).for_each(|node| node.add_to(&mut key, &[]));
        Ok(self.add_steps(&mut key, self.root.items_of("step"), &[])?.then(|| key.finish()))
    }

    /// `indices` are those of the groups that the steps are in. False if some file is not known.
    fn add_steps(&self, key: &mut KeyBuilder<Family>, steps: &[Node], indices: &[String]) -> Result<bool> {
        for step in steps {
            // Files count by what is in them, wherever they are.
            step.add_to(key, &["kernel", "include", "step"]);
            if let Some(index) = index_of(step)? {
                let inner = step.items_of("step");
                if !self.add_steps(key.add(inner.len()), inner, &[indices, &[index]].concat())? {
                    return Ok(false);
                }
            }
            let Some(kernel) = step.get("kernel") else { continue };
            let Some(choices) = self.choices(step, indices) else { return Ok(false) };
            let codes = choices.iter().map(|params| self.code_of(step, kernel, params).ok());
            // A file that is missing is those candidates' own failure.
            for code in IndexSet::<_>::from_iter(codes) {
                key.add(code.is_some());
                if !code.map_or(Ok(true), |code| step.at(code.add_files_to(key)))? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// The params at each combination of the axes that may decide which files a step reads.
    fn choices(&self, step: &Node, indices: &[String]) -> Option<Vec<Params>> {
        let defines = step.entries_of("defines").unwrap_or_default().iter();
        let headers = defines.filter(|define| define.template().is_ok_and(|text| names_a_header(&text)));
        let nodes = Vec::from_iter(
            ["kernel", "include", "flags", "compile_commands"].iter().flat_map(|key| step.items_of(key)).chain(headers),
        );
        // How far an index goes may depend on the problem.
        if indices.iter().any(|index| nodes.iter().any(|node| node.mentions(index))) {
            return None;
        }
        let firsts = indices.iter().map(|index| (index.clone(), Param::Whole(0)));
        let mut choices = vec![Params::from_iter(self.grid.params.clone().into_iter().chain(firsts))];
        for (name, values) in self.written_axes.iter().filter(|(_, values)| values.len() > 1) {
            let is_header = |value: &Param| matches!(value, Param::Text(text) if names_a_header(text));
            let decides = values.iter().any(is_header) || nodes.iter().any(|node| node.mentions(name));
            let values = if decides { &values[..] } else { &values[..1] };
            if choices.len() * values.len() > MOST_CHOICES {
                return None;
            }
            let with = |params: &Params, value: &Param| {
                let mut params = params.clone();
                params[name] = value.clone();
                params
            };
            choices = choices.iter().flat_map(|params| values.iter().map(|value| with(params, value))).collect();
        }
        Some(choices)
    }

    /// With only the options that say which files it reads.
    fn code_of(&self, step: &Node, kernel: &Node, params: &Params) -> Result<Code> {
        let mut code = Code::file(self.folder().join(kernel.text(params)?))?;
        let tuned = self.grid.axes.keys().map(|name| Ok((name, params[name].to_string())));
        let defines =
            step.entries_of("defines")?.iter().map(|define| define.text(params).map(|text| (&define.key, text)));
        for define in tuned.chain(defines) {
            let (name, value) = define?;
            code = if names_a_header(&value) { code.define(name, value) } else { code };
        }
        for folder in step.items_of("include") {
            code = code.include(self.folder().join(folder.text(params)?));
        }
        for flag in step.items_of("flags") {
            code = code.flag(flag.text(params)?);
        }
        match step.get("compile_commands") {
            Some(database) => code.with_compile_commands(self.folder().join(database.text(params)?)),
            None => Ok(code),
        }
    }
}
