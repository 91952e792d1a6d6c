//! The candidates.

use crate::error::Result;
use crate::results::{Measurement, Params};
use crate::workload::{Program, Space};

pub(super) type Closure<'a> = Box<dyn FnMut() -> Result<()> + 'a>;

/// One entrant of [`tune`](crate::tune). It converts from a [`Program`].
pub struct Candidate<'a>(Entry, Option<Closure<'a>>);

impl<'a> Candidate<'a> {
    /// A closure that queues its work on the context's stream. Its outputs are not checked.
    pub fn closure(name: impl Into<String>, call: impl FnMut() -> Result<()> + 'a) -> Self {
        Candidate(Entry::Closure(name.into()), Some(Box::new(call)))
    }
}

impl From<Program> for Candidate<'_> {
    fn from(program: Program) -> Self {
        Candidate(Entry::Program(Box::new(program)), None)
    }
}

pub(super) enum Entry {
    Program(Box<Program>),
    Closure(String),
}

pub(super) enum Field {
    Space(Box<Space>),
    List(Vec<Entry>),
}

impl Field {
    /// The closures come apart, since they cannot be shared among threads.
    pub fn listed<'a>(candidates: impl Iterator<Item = Candidate<'a>>) -> (Self, Vec<(usize, Closure<'a>)>) {
        let (entries, closures): (Vec<_>, Vec<_>) =
            candidates.map(|Candidate(entry, closure)| (entry, closure)).unzip();
        (
            Field::List(entries),
            closures.into_iter().enumerate().filter_map(|(place, closure)| Some((place, closure?))).collect(),
        )
    }

    pub fn len(&self) -> usize {
        match self {
            Field::Space(space) => space.len(),
            Field::List(entries) => entries.len(),
        }
    }

    /// `None` for a closure.
    pub fn program(&self, candidate: usize) -> Option<Result<Program>> {
        match self {
            Field::Space(space) => Some(space.program(&space.params(candidate))),
            Field::List(entries) => {
                if let Entry::Program(program) = &entries[candidate] {
                    Some(Ok((**program).clone()))
                } else {
                    None
                }
            }
        }
    }

    pub fn is_trusted(&self) -> bool {
        matches!(self, Field::List(entries) if entries.iter().all(|entry| !matches!(entry, Entry::Program(program) if !program.is_trusted())))
    }

    /// The names of the parameters that tell candidates apart.
    pub fn tuned_names(&self) -> Vec<String> {
        match self {
            Field::Space(space) => space.names(),
            Field::List(_) => self.label(0).1.into_keys().collect(),
        }
    }

    fn label(&self, candidate: usize) -> (String, Params) {
        match self {
            Field::Space(space) => {
                let params = space.params(candidate);
                (space.name(&params), params)
            }
            Field::List(entries) => match &entries[candidate] {
                Entry::Program(program) => (program.name.clone(), program.params.clone()),
                Entry::Closure(name) => (name.clone(), Params::new()),
            },
        }
    }

    pub fn name(&self, candidate: usize) -> String {
        self.label(candidate).0
    }

    pub fn labelled(&self, candidate: usize, result: Measurement) -> Measurement {
        let (name, params) = self.label(candidate);
        let (flops, bytes) =
            self.program(candidate).and_then(Result::ok).map(|program| program.work()).unwrap_or_default();
        Measurement { name, params, flops, bytes, ..result }
    }
}
