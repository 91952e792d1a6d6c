//! What turns a point of a space into something to run.

use crate::error::Result;
use crate::key::{Family, Key, KeyBuilder};
use crate::results::Params;
use crate::search::{Listing, Point, Space};
use crate::stats::seeded;
use crate::workload::{FileSpace, Program};
use rand::Rng;
use std::path::PathBuf;

/// If none of so many candidates is a valid program, the fault is taken to be the description's.
const VALIDITY_PROBES: usize = 1000;

pub(super) type Closure<'a> = Box<dyn FnMut() -> Result<()> + 'a>;

/// One entrant of [`tune`](crate::tune). It converts from a [`Program`].
pub struct Candidate<'a>(Entry, Option<Closure<'a>>);

enum Entry {
    Program(Box<Program>),
    Closure(String),
}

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

pub(super) trait CandidateSet {
    fn space(&self) -> &Space;

    /// See [`Space::list`].
    fn list(&self, most_steps: usize) -> Result<Option<Listing>> {
        self.space().list(most_steps)
    }

    /// A candidate's name and params.
    fn label(&self, point: Point) -> (String, Params);

    /// `None` for a closure.
    fn program(&self, point: Point) -> Result<Option<Program>>;

    /// The names of the params that tell candidates apart.
    fn tuned_names(&self) -> Vec<String>;

    /// Whether all may run in the caller's process.
    fn is_trusted(&self) -> bool;

    /// The files that its candidates read.
    fn files(&self) -> Vec<PathBuf>;

    fn family(&self, model: &Program) -> Result<Key<Family>>;

    /// A candidate that is a valid program, to hold what is expected against. `None` if all are closures.
    fn model(&self, listing: Option<&Listing>) -> Result<Option<Program>>;
}

impl CandidateSet for FileSpace {
    fn space(&self) -> &Space {
        &self.space
    }

    fn list(&self, most_steps: usize) -> Result<Option<Listing>> {
        self.list(most_steps)
    }

    fn label(&self, point: Point) -> (String, Params) {
        self.label(point)
    }

    fn program(&self, point: Point) -> Result<Option<Program>> {
        self.program(point).map(Some)
    }

    fn tuned_names(&self) -> Vec<String> {
        self.names()
    }

    fn is_trusted(&self) -> bool {
        false
    }

    fn files(&self) -> Vec<PathBuf> {
        self.file.files()
    }

    fn family(&self, model: &Program) -> Result<Key<Family>> {
        self.family(model)
    }

    fn model(&self, listing: Option<&Listing>) -> Result<Option<Program>> {
        let (count, mut random) = (listing.map_or(self.space.size(), Listing::len), seeded(0));
        let spread = |probe| if probe == 0 || count <= VALIDITY_PROBES { probe } else { random.random_range(0..count) };
        let places = (0..count.min(VALIDITY_PROBES)).map(spread);
        let mut programs = places.map(|place| self.program(listing.map_or(place, |listing| listing.point(place))));
        match programs.next() {
            Some(Err(error)) => programs.find_map(Result::ok).map(Some).ok_or(error),
            first => first.transpose(),
        }
    }
}

pub(super) struct CandidateList {
    entries: Vec<Entry>,
    space: Space,
}

impl CandidateList {
    /// The closures come apart, since they go to the device once and stay there.
    pub fn new<'a>(candidates: impl Iterator<Item = Candidate<'a>>) -> (Self, Vec<(Point, Closure<'a>)>) {
        let (entries, closures): (Vec<_>, Vec<_>) =
            candidates.map(|Candidate(entry, closure)| (entry, closure)).unzip();
        let closures =
            closures.into_iter().enumerate().filter_map(|(point, closure)| Some((point, closure?))).collect();
        (CandidateList { space: Space::flat(entries.len()), entries }, closures)
    }

    fn programs(&self) -> impl Iterator<Item = &Program> {
        self.entries
            .iter()
            .filter_map(|entry| if let Entry::Program(program) = entry { Some(&**program) } else { None })
    }
}

impl CandidateSet for CandidateList {
    fn space(&self) -> &Space {
        &self.space
    }

    fn label(&self, point: Point) -> (String, Params) {
        match &self.entries[point] {
            Entry::Program(program) => (program.name.clone(), program.params.clone()),
            Entry::Closure(name) => (name.clone(), Params::new()),
        }
    }

    fn program(&self, point: Point) -> Result<Option<Program>> {
        Ok(if let Entry::Program(program) = &self.entries[point] { Some((**program).clone()) } else { None })
    }

    fn tuned_names(&self) -> Vec<String> {
        self.label(0).1.into_keys().collect()
    }

    fn is_trusted(&self) -> bool {
        self.programs().all(Program::is_trusted)
    }

    fn files(&self) -> Vec<PathBuf> {
        self.programs().flat_map(Program::files).collect()
    }

    fn family(&self, _: &Program) -> Result<Key<Family>> {
        let (mut key, mut sources) = (KeyBuilder::new(), std::collections::HashSet::new());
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
