//! The keys of `[tune]` that say what right outputs are.

use super::node::Node;
use super::program_file::{ProgramFile, located};
use crate::error::Result;
use crate::workload::{BufferSpec, Program};
use std::path::{Path, PathBuf};

/// What a file says that right outputs are.
#[derive(Default)]
pub(crate) struct Expected {
    pub buffers: Vec<(String, BufferSpec)>,
    pub reference: Option<Program>,
    pub rtol: Option<f64>,
    pub atol: Option<f64>,
    /// The files that say so.
    pub files: Vec<PathBuf>,
}

impl ProgramFile {
    /// Whether the file says what right outputs are, by `expect` or `reference`.
    pub fn has_expectation(&self) -> bool {
        self.root.get("tune").is_some_and(|tune| tune.get("expect").or(tune.get("reference")).is_some())
    }

    pub(crate) fn expected(&self) -> Result<Expected> {
        let Some(tune) = self.root.get("tune") else { return Ok(Expected::default()) };
        let read = || {
            let buffer = |node: &Node| {
                Ok((node.key.clone(), node.at(BufferSpec::parse_in(&node.text(&self.params)?, self.folder()))?))
            };
            let buffers = tune.entries_of("expect")?.iter().map(buffer).collect::<Result<Vec<_>>>()?;
            let mut files = Vec::from_iter(buffers.iter().filter_map(|(_, spec)| spec.file()).map(PathBuf::from));
            let reference = match tune.get("reference") {
                Some(node) if !buffers.is_empty() => {
                    return Err(node.error("give `expect` or `reference`, and not both"));
                }
                Some(node) => {
                    let path = self.folder().join(node.text(&self.params)?);
                    let program = node.at(self.reference(&path))?;
                    files.extend(program.files().into_iter().chain([path]));
                    Some(program)
                }
                None => None,
            };
            let amount = |key| tune.get(key).map(|node| node.amount(&self.params)).transpose();
            Ok(Expected { buffers, reference, rtol: amount("rtol")?, atol: amount("atol")?, files })
        };
        read().map_err(|error| located(&self.path, error))
    }

    /// The reference takes this file's values for the parameters that both have, tuned ones aside.
    fn reference(&self, path: &Path) -> Result<Program> {
        let mut file = ProgramFile::open(path)?;
        for (name, value) in &self.params {
            if file.has_param(name) && self.axes.iter().all(|(tuned, _)| tuned != name) {
                file = file.set(name, value.clone())?;
            }
        }
        file.program()
    }
}
