//! Candidates that are made from the points of a space: by a program file, or by a caller's function.

use super::candidates::CandidateSet;
use super::plan::{Choices, Plan};
use crate::error::{Error, Result};
use crate::key::{Family, Key};
use crate::results::Params;
use crate::search::{Listing, Point};
use crate::stats::seeded;
use crate::workload::{Points, Program, ProgramFile, SearchSpace, SharedArrays};
use rand::Rng;
use std::cell::RefCell;
use std::collections::HashMap;
use std::path::PathBuf;

/// If none of so many candidates is a valid program, the fault is taken to be the description's.
const VALIDITY_PROBES: usize = 1000;

pub(super) struct FileCandidates<'a> {
    pub file: &'a ProgramFile,
    pub points: Points,
}

impl CandidateSet for FileCandidates<'_> {
    fn choices(&self) -> Choices<'_> {
        Choices::Grid(&self.points)
    }

    fn label(&self, point: Point) -> (String, Params) {
        self.points.label(point)
    }

    fn program(&self, point: Point) -> Result<Option<Program>> {
        self.file.program_with(&self.points.params(point)).map(Some)
    }

    fn tuned_names(&self) -> Vec<String> {
        self.points.names()
    }

    fn is_trusted(&self, _: Option<&Program>) -> bool {
        false
    }

    fn files(&self) -> Vec<PathBuf> {
        self.file.files()
    }

    fn family(&self) -> Result<Key<Family>> {
        self.file.search_space()?.family()
    }

    fn model(&self, listing: Option<&Listing>) -> Result<Option<Program>> {
        let count = listing.map_or(self.points.space.size(), Listing::len);
        let mut random = seeded(0);
        let mut first_error = None;
        for probe in 0..count.min(VALIDITY_PROBES) {
            let index = if probe == 0 || count <= VALIDITY_PROBES { probe } else { random.random_range(0..count) };
            let point = listing.map_or(index, |listing| listing.point(index));
            match self.program(point) {
                Ok(program) => return Ok(program),
                Err(error) => first_error = first_error.or(Some(error)),
            }
        }
        match first_error {
            Some(error) => Err(error),
            None => Ok(None),
        }
    }
}

type Build<'a> = &'a mut dyn FnMut(&Params) -> Result<Program>;

/// Building may be the whole cost of a candidate, so it is done once, and only for those that are tried.
pub(super) struct BuiltCandidates<'a> {
    space: &'a SearchSpace,
    points: Points,
    build: RefCell<Build<'a>>,
    /// Those that were built in looking for a model.
    early: RefCell<HashMap<Point, Result<Program>>>,
    arrays: RefCell<SharedArrays>,
}

impl<'a> BuiltCandidates<'a> {
    pub fn new(space: &'a SearchSpace, build: Build<'a>) -> Result<Self> {
        Ok(BuiltCandidates {
            space,
            points: space.points()?,
            build: RefCell::new(build),
            early: RefCell::default(),
            arrays: RefCell::default(),
        })
    }

    fn build(&self, point: Point) -> Result<Program> {
        let params = self.points.params(point);
        let mut program = self.build.borrow_mut()(&params).map_err(|error| match error {
            Error::Interrupted => error,
            Error::Call(cause) => Error::Compile(cause.to_string()),
            _ => Error::Compile(error.to_string()),
        })?;
        self.arrays.borrow_mut().share_with(&mut program);
        program.params = params;
        program.tuned = self.points.names();
        Ok(program)
    }
}

impl CandidateSet for BuiltCandidates<'_> {
    fn choices(&self) -> Choices<'_> {
        Choices::Grid(&self.points)
    }

    fn label(&self, point: Point) -> (String, Params) {
        self.points.label(point)
    }

    fn program(&self, point: Point) -> Result<Option<Program>> {
        self.early.borrow_mut().remove(&point).unwrap_or_else(|| self.build(point)).map(Some)
    }

    fn tuned_names(&self) -> Vec<String> {
        self.points.names()
    }

    fn is_trusted(&self, model: Option<&Program>) -> bool {
        // One that only has ops says nothing of the others' kernels.
        model.is_some_and(|model| model.is_trusted() && (model.calls().next().is_some() || model.has_adopted_buffers()))
    }

    fn files(&self) -> Vec<PathBuf> {
        self.early.borrow().values().flatten().flat_map(Program::files).collect()
    }

    fn family(&self) -> Result<Key<Family>> {
        self.space.family()
    }

    fn model_among_first(&self, plan: &mut Plan) -> Result<Option<Program>> {
        let mut early = self.early.borrow_mut();
        while let Some(point) = plan.peek()? {
            let built = match self.build(point) {
                Err(Error::Interrupted) => return Err(Error::Interrupted),
                Err(error) if early.len() == VALIDITY_PROBES => {
                    return Err(error.within(format_args!("none of {VALIDITY_PROBES} candidates could be built")));
                }
                built => built,
            };
            if let Ok(program) = early.entry(point).or_insert(built) {
                return Ok(Some(program.clone()));
            }
        }
        Ok(None)
    }
}
