//! What identifies a program: all of it for a journal, and only its problem for pairing reports.

use super::buffer_spec::Contents;
use super::file_ranges::read_in_pieces;
use super::program::{Action, Pointers};
use super::{Argument, BufferSpec, Program};
use crate::code::Toolchain;
use crate::error::{Error, Result};
use crate::key::{self, Key, KeyBuilder};
use crate::results::{Benchmark, Params};
use crate::tensor::{DType, Fill};
use crate::text::{join, open_file};
use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

/// A benchmark lists so many inputs or outputs, and gives one hash for the rest.
const MOST_LISTED: usize = 32;

/// The hashes of files, which many candidates share.
#[derive(Default)]
pub(crate) struct DataHashes {
    files: HashMap<PathBuf, blake3::Hash>,
    members: HashMap<(PathBuf, String, DType), blake3::Hash>,
}

fn short(hash: blake3::Hash) -> String {
    hash.to_hex()[..24].into()
}

impl DataHashes {
    /// A buffer's shape and first contents, spelt one way.
    pub fn form(&mut self, spec: &BufferSpec) -> Result<String> {
        let contents = match &spec.contents {
            Contents::Fill(Fill::Random) | Contents::Marker => String::new(),
            Contents::Fill(Fill::Uniform(low, high)) => format!(":uniform={low}..{high}"),
            Contents::Fill(Fill::Normal) => ":normal".into(),
            Contents::Fill(Fill::Zeros) => ":fill=0".into(),
            Contents::Fill(Fill::Constant(value)) => format!(":fill={value}"),
            Contents::Fill(Fill::Iota) => ":iota".into(),
            Contents::Formula(text) => format!(":formula={text}"),
            Contents::Adopted(_) => ":tensor".into(),
            Contents::Bytes(array) => format!(":data={}", short(array.hash())),
            Contents::File(path) => {
                if !self.files.contains_key(path) {
                    let mut hasher = blake3::Hasher::new();
                    hasher.update_reader(open_file(path)?.0).map_err(|error| Error::reading(path, error))?;
                    self.files.insert(path.clone(), hasher.finalize());
                }
                format!(":data={}", short(self.files[path]))
            }
            Contents::Ranges(path, ranges) => {
                let mut hasher = blake3::Hasher::new();
                read_in_pieces(path, ranges, |_, piece| {
                    hasher.update(piece);
                    Ok(())
                })?;
                format!(":data={}", short(hasher.finalize()))
            }
            // An archive may be far larger than the part of it that is used.
            Contents::Member(path, name) => {
                match self.members.entry((path.clone(), name.clone(), spec.shape.dtype())) {
                    Entry::Occupied(known) => format!(":data={}", short(*known.get())),
                    Entry::Vacant(new) => format!(":data={}", short(*new.insert(blake3::hash(&spec.read_file()?)))),
                }
            }
        };
        Ok(format!("{}{contents}", spec.shape))
    }

    pub fn add_buffer(&mut self, key: &mut KeyBuilder<key::Candidate>, name: &str, spec: &BufferSpec) -> Result<()> {
        let address = if let Contents::Adopted(address) = spec.contents { address } else { 0 };
        key.add((name, self.form(spec)?, address, spec.is_output, spec.resets, spec.is_scratch));
        if spec.is_fixed {
            key.add("fixed");
        }
        Ok(())
    }
}

/// `None` for a buffer.
fn value_form(argument: &Argument) -> Option<String> {
    match argument {
        Argument::Buffer(_) | Argument::Named(_) => None,
        Argument::Scalar(scalar) => Some(scalar.form()),
        Argument::Bytes(bytes) => Some(format!("bytes={}", short(blake3::hash(bytes)))),
        Argument::Null => Some("null".into()),
        Argument::Vector(lanes) => Some(format!("[{}]", join(lanes.iter().map(|lane| lane.form()), ","))),
        Argument::Struct(fields) => {
            Some(format!("({})", join(fields.iter().map(|field| value_form(field).unwrap_or_default()), ",")))
        }
    }
}

fn shortened(mut forms: Vec<String>) -> Vec<String> {
    if forms.len() > MOST_LISTED {
        let rest = forms.split_off(MOST_LISTED);
        forms.push(format!("{} more={}", rest.len(), short(blake3::hash(rest.join(" ").as_bytes()))));
    }
    forms
}

impl Program {
    /// Adds all that its results depend on. False if some of that is not known.
    pub(crate) fn add_to(
        &self,
        key: &mut KeyBuilder<key::Candidate>,
        toolchain: &Toolchain,
        hashes: &mut DataHashes,
    ) -> Result<bool> {
        let modules = self.modules();
        key.add(modules.len());
        for (code, entries) in &modules {
            let Some(compile_key) = toolchain.key(code, &Vec::from_iter(entries.iter().cloned()))? else {
                return Ok(false);
            };
            key.add(compile_key);
        }
        key.add(self.launch_key(hashes)?);
        Ok(true)
    }

    /// Whether it launches the same code on the same values.
    pub(crate) fn does_the_same_as(&self, other: &Program) -> Result<bool> {
        let hashes = &mut DataHashes::default();
        Ok(self.modules() == other.modules() && self.launch_key(hashes)? == other.launch_key(hashes)?)
    }

    /// The hash of its buffers and its steps, but for their code.
    pub(crate) fn launch_key(&self, hashes: &mut DataHashes) -> Result<Key<key::Candidate>> {
        let key = &mut KeyBuilder::new();
        let modules = self.modules();
        key.add((self.buffers.len(), self.steps.len()));
        self.buffers.iter().try_for_each(|(name, spec)| hashes.add_buffer(key, name, spec))?;
        let argument = |argument: &Argument| match argument {
            Argument::Named(name) => Some(name.clone()),
            Argument::Struct(_) => {
                let names = argument
                    .leaves()
                    .into_iter()
                    .filter_map(|leaf| if let Argument::Named(name) = leaf { Some(name) } else { None });
                value_form(argument).map(|form| form + &join(names, "/"))
            }
            value => value_form(value),
        };
        for (name, step) in &self.steps {
            key.add((name, step.stream, &step.after));
            match &step.action {
                Action::Op { op, inputs, out } => key.add((op.label(), inputs, out)),
                Action::Kernel(call) => {
                    let config = call.config()?;
                    let args = Vec::from_iter(call.args.iter().map(argument));
                    let symbols = Vec::from_iter(call.symbols.iter().map(|(name, value)| (name, argument(value))));
                    let launch = (config.global, config.block, config.shared_bytes);
                    key.add((modules.get_index_of(&call.code), &call.entry, launch, args, symbols))
                }
            };
        }
        for Pointers { holder, target, address } in &self.pointers {
            key.add((holder, target, address));
        }
        Ok(key.finish())
    }

    pub(crate) fn benchmark(&self, hashes: &mut DataHashes) -> Result<Benchmark> {
        let params: Params = self.params.clone().into_iter().filter(|(name, _)| !self.tuned.contains(name)).collect();
        let key = KeyBuilder::<key::Benchmark>::new().add((&self.name, BTreeMap::from_iter(&params))).finish();
        let mut inputs = Vec::new();
        let mut outputs = Vec::new();
        for spec in self.buffers.values().filter(|spec| !spec.is_scratch) {
            if spec.contents == Contents::Marker { &mut outputs } else { &mut inputs }.push(hashes.form(spec)?);
        }
        inputs.extend(
            self.calls().flat_map(|call| &call.args[..call.args.len() - call.appended_args]).filter_map(value_form),
        );
        Ok(Benchmark { key: key.to_string(), params, inputs: shortened(inputs), outputs: shortened(outputs) })
    }
}
