//! What turns a point into something to run, and a list that does.

use super::plan::{Choices, Plan};
use crate::error::Result;
use crate::key::{Family, Key, KeyBuilder};
use crate::results::Params;
use crate::search::{Listing, Point};
use crate::workload::Program;
use std::path::PathBuf;

pub(super) type Closure<'a> = Box<dyn FnMut() -> Result<()> + 'a>;

/// One entrant of [`tune`](crate::tune). It converts from a [`Program`].
pub struct Candidate<'a> {
    listed: ListedCandidate,
    closure: Option<Closure<'a>>,
}

enum ListedCandidate {
    Program(Box<Program>),
    Closure(String),
}

impl ListedCandidate {
    fn program(&self) -> Option<&Program> {
        match self {
            ListedCandidate::Program(program) => Some(program),
            ListedCandidate::Closure(_) => None,
        }
    }
}

impl<'a> Candidate<'a> {
    /// A closure that queues its work on the context's stream. Its outputs are not checked.
    pub fn closure(name: impl Into<String>, call: impl FnMut() -> Result<()> + 'a) -> Self {
        Candidate { listed: ListedCandidate::Closure(name.into()), closure: Some(Box::new(call)) }
    }
}

impl From<Program> for Candidate<'_> {
    fn from(program: Program) -> Self {
        Candidate { listed: ListedCandidate::Program(Box::new(program)), closure: None }
    }
}

pub(super) trait CandidateSet {
    fn choices(&self) -> Choices<'_>;

    /// A candidate's name and params.
    fn label(&self, point: Point) -> (String, Params);

    /// `None` for a closure.
    fn program(&self, point: Point) -> Result<Option<Program>>;

    /// The names of the params that tell candidates apart.
    fn tuned_names(&self) -> Vec<String>;

    /// Whether all may run in the caller's process.
    fn is_trusted(&self, model: Option<&Program>) -> bool;

    /// The files that its candidates read, as far as that is known.
    fn files(&self) -> Vec<PathBuf>;

    fn family(&self) -> Result<Key<Family>>;

    /// A candidate that is a valid program, to hold what is expected against, if one can be had with no plan.
    fn model(&self, _listing: Option<&Listing>) -> Result<Option<Program>> {
        Ok(None)
    }

    /// The same, from those that are going to be tried.
    fn model_among_first(&self, _plan: &mut Plan) -> Result<Option<Program>> {
        Ok(None)
    }
}

pub(super) struct CandidateList {
    entries: Vec<ListedCandidate>,
}

impl CandidateList {
    /// The closures come apart, since they go to the device once and stay there.
    pub fn new<'a>(candidates: impl Iterator<Item = Candidate<'a>>) -> (Self, Vec<(Point, Closure<'a>)>) {
        let mut entries = Vec::new();
        let mut closures = Vec::new();
        for (point, candidate) in candidates.enumerate() {
            entries.push(candidate.listed);
            if let Some(closure) = candidate.closure {
                closures.push((point, closure));
            }
        }
        (CandidateList { entries }, closures)
    }

    fn programs(&self) -> impl Iterator<Item = &Program> {
        self.entries.iter().filter_map(ListedCandidate::program)
    }
}

impl CandidateSet for CandidateList {
    fn choices(&self) -> Choices<'_> {
        Choices::List(self.entries.len(), Box::new(|point| self.label(point).1))
    }

    fn label(&self, point: Point) -> (String, Params) {
        match &self.entries[point] {
            ListedCandidate::Program(program) => (program.name.clone(), program.params.clone()),
            ListedCandidate::Closure(name) => (name.clone(), Params::new()),
        }
    }

    fn program(&self, point: Point) -> Result<Option<Program>> {
        Ok(self.entries[point].program().cloned())
    }

    fn tuned_names(&self) -> Vec<String> {
        self.label(0).1.into_keys().collect()
    }

    fn is_trusted(&self, _: Option<&Program>) -> bool {
        self.programs().all(Program::is_trusted)
    }

    fn files(&self) -> Vec<PathBuf> {
        self.programs().flat_map(Program::files).collect()
    }

    fn family(&self) -> Result<Key<Family>> {
        let mut key = KeyBuilder::new();
        let mut sources = std::collections::HashSet::new();
        for program in self.programs() {
            key.add(Vec::from_iter(program.steps.keys()));
            for call in program.calls() {
                key.add((&call.entry, &call.code.defines));
                if sources.insert(call.code.without_defines()) {
                    call.code.add_contents_to(&mut key)?;
                }
            }
        }
        Ok(key.finish())
    }

    fn model(&self, _: Option<&Listing>) -> Result<Option<Program>> {
        Ok(self.programs().next().cloned())
    }
}
