//! The keys that say what right outputs are, under `[check]` or `[tune]`.

use super::node::Node;
use super::program_file::{ProgramFile, located};
use crate::code::Code;
use crate::error::{Result, require};
use crate::results::settings_text;
use crate::tensor::Tolerances;
use crate::workload::{BufferSpec, Checking, Op, Program};
use std::path::{Path, PathBuf};

impl ProgramFile {
    /// The program that the parameters make, with the file's `[check]`. A tuned parameter that was not set has its first
    /// value.
    pub fn program(&self) -> Result<Program> {
        Ok(Program { checking: self.checking()?, ..self.unchecked_program()? })
    }

    /// Whether the file says what right outputs are, by `expect` or `reference`.
    pub fn has_expectation(&self) -> bool {
        self.check_tables().any(|table| table.get("expect").or(table.get("reference")).is_some())
            || self.base.as_ref().is_some_and(|base| base.has_expectation())
    }

    /// A reference for this file's program: another program file, code to take the place of its kernel, or `op:NAME`.
    ///
    /// A program file takes this file's values for the parameters that both have, tuned ones aside.
    pub fn reference(&self, path: impl AsRef<Path>) -> Result<Program> {
        if let Some(op) = Op::in_place_of_file(path.as_ref()) {
            return self.unchecked_program()?.as_op(&op?);
        }
        if let Some(code) = Code::in_file(path.as_ref()) {
            return self.unchecked_program()?.with_code(code);
        }
        let file = ProgramFile::open(path)?;
        let mut taken = self.grid.params.clone();
        taken.retain(|name, _| file.has_param(name) && !self.grid.axes.contains_key(name));
        let reference = file.at(&taken)?.unchecked_program()?;
        taken.retain(|name, value| file.params().get(name) != Some(value));
        // One candidate of a space may well be its reference.
        if !taken.is_empty() && self.grid.axes.is_empty() {
            require!(
                !reference.does_the_same_as(&self.unchecked_program()?)?,
                "it takes this file's {}, and is then the same program, which would be checked against itself; in the reference, write out the value that is to differ",
                settings_text(&taken)
            );
        }
        Ok(reference)
    }

    /// Has tuning hold its candidates against this [reference](ProgramFile::reference), made anew for each problem.
    #[doc(hidden)]
    pub fn with_reference(self, path: impl Into<PathBuf>) -> Self {
        ProgramFile { given_reference: Some(path.into()), ..self }
    }

    /// Its own `[check]`, and then its base's.
    fn checking(&self) -> Result<Checking> {
        let of_base = self.base_at(&self.grid.params)?.map(|base| base.checking_in("check")).transpose()?;
        Ok(self.checking_in("check")?.over(&of_base.unwrap_or_default()))
    }

    /// What holds for its candidates.
    pub(crate) fn checking_of_tuning(&self) -> Result<Checking> {
        let reference = self.given_reference.as_ref().map(|path| self.reference(path).map(Box::new));
        let reference = reference.transpose().map_err(|error| error.within("the reference"))?;
        let written = self.checking_in("tune")?.over(&self.checking()?);
        Ok(Checking { reference, ..Default::default() }.over(&written))
    }

    /// The files that its references are in.
    pub(super) fn reference_paths(&self) -> impl Iterator<Item = PathBuf> {
        self.check_tables()
            .filter_map(|table| Some(self.folder().join(table.get("reference")?.text(&self.grid.params).ok()?)))
    }

    fn check_tables(&self) -> impl Iterator<Item = &Node> {
        ["check", "tune"].into_iter().filter_map(|name| self.root.get(name))
    }

    fn checking_in(&self, table: &str) -> Result<Checking> {
        let Some(table) = self.root.get(table) else { return Ok(Checking::default()) };
        let read = || {
            let buffer = |node: &Node| {
                Ok((node.key.clone(), node.at(BufferSpec::parse_in(&node.text(&self.grid.params)?, self.folder()))?))
            };
            let reference = |node: &Node| {
                let path = PathBuf::from(node.text(&self.grid.params)?);
                node.at(self.reference(if Op::in_place_of_file(&path).is_some() {
                    path
                } else {
                    self.folder().join(path)
                }))
            };
            let checking = Checking {
                expect: table.entries_of("expect")?.iter().map(buffer).collect::<Result<_>>()?,
                reference: table.get("reference").map(reference).transpose()?.map(Box::new),
                tolerances: Tolerances::from_lists(&self.amounts(table, "rtol")?, &self.amounts(table, "atol")?),
            };
            table.get("reference").unwrap_or(table).at(checking.check_is_unambiguous()).map(|()| checking)
        };
        read().map_err(|error| located(&self.path, error))
    }

    /// A number is for all buffers, and a table for those that it names.
    fn amounts(&self, table: &Node, key: &str) -> Result<Vec<(Option<String>, f64)>> {
        let mut amounts = Vec::new();
        for item in table.items_of(key) {
            match item.entries() {
                Ok(entries) => {
                    for entry in entries {
                        amounts.push((Some(entry.key.clone()), entry.amount(&self.grid.params)?));
                    }
                }
                Err(_) => amounts.push((None, item.amount(&self.grid.params)?)),
            }
        }
        Ok(amounts)
    }
}

impl Program {
    /// Reads a program file, with its parameters as written. [`ProgramFile`] can override them.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        ProgramFile::open(path)?.program()
    }
}
