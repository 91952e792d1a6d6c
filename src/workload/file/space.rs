//! The candidates of a program file.

use super::node::Node;
use super::program_file::{ProgramFile, located};
use super::restriction::Rules;
use crate::code::Code;
use crate::error::{Error, Result, input};
use crate::key::{Family, Key, KeyBuilder};
use crate::results::Params;
use crate::search::{Listing, Point, Space};
use crate::workload::Program;
use std::collections::BTreeSet;
use std::path::PathBuf;

/// Some seconds of testing points. Only a space of over 10 million points is held to it.
pub(crate) const MOST_LISTING_STEPS: usize = 50_000_000;

/// A step may take its file from a param. The family covers so many of that param's values.
const MOST_FILES_OF_A_STEP: usize = 1000;

pub(crate) struct FileSpace {
    pub file: ProgramFile,
    pub space: Space,
}

impl FileSpace {
    pub fn names(&self) -> Vec<String> {
        self.file.axes.iter().map(|(name, _)| name.clone()).collect()
    }

    /// The point's name, and all of the params there.
    pub fn label(&self, point: Point) -> (String, Params) {
        let params = self.file.params_at(&self.space.coordinates(point));
        (self.file.point_name(&params), params)
    }

    pub fn program(&self, point: Point) -> Result<Program> {
        self.file.program_with(&self.file.params_at(&self.space.coordinates(point)))
    }

    /// `None` if it is too large to list.
    pub fn list(&self, most_steps: usize) -> Result<Option<Listing>> {
        match self.space.list(most_steps)? {
            Some(listing) if listing.len() == 0 => {
                let tune = self.file.root.get("tune").unwrap_or(&self.file.root);
                Err(located(&self.file.path, tune.error("`restrict` rules out every candidate; loosen it")))
            }
            listing => Ok(listing),
        }
    }

    /// `model` is any of its programs.
    pub fn family(&self, model: &Program) -> Result<Key<Family>> {
        let (mut key, file) = (KeyBuilder::new(), &self.file);
        key.add(&file.axes);
        let rules = ["restrict", "no_define"].map(|name| file.root.get("tune")?.get(name));
        for node in file.root.get("buffers").into_iter().chain(rules.into_iter().flatten()) {
            node.add_to(&mut key, &[]);
        }
        for step in file.root.items_of("step") {
            step.add_to(&mut key, &["kernel", "include", "flags"]);
        }
        let kernels = file.root.items_of("step").iter().filter_map(|step| step.get("kernel"));
        for (node, call) in kernels.zip(model.calls()) {
            for name in self.files_of(node) {
                // One that is missing is those candidates' own failure.
                let Ok(mut code) = Code::file(file.folder().join(name)) else { continue };
                (code.defines, code.includes) = (call.code.defines.clone(), call.code.includes.clone());
                code.flags = call.code.flags.clone();
                code.add_contents_to(&mut key)?;
            }
        }
        Ok(key.finish())
    }

    /// Each name that a step's `kernel` takes over the space.
    fn files_of(&self, node: &Node) -> Vec<String> {
        let mut points = vec![self.file.params.clone()];
        for (name, values) in self.file.axes.iter().filter(|(name, _)| node.mentions(name)) {
            let with = |params: &Params, value: &crate::Param| {
                let mut params = params.clone();
                params[name] = value.clone();
                params
            };
            let all = points.iter().flat_map(|params| values.iter().map(|value| with(params, value)));
            points = all.take(MOST_FILES_OF_A_STEP).collect();
        }
        points.iter().filter_map(|params| node.text(params).ok()).collect()
    }
}

pub(crate) fn too_many_candidates() -> Error {
    input!(
        "the space has more than the limit of 10 million candidates, or takes too long to list; shorten its lists, restrict it, or try a sample"
    )
}

impl ProgramFile {
    /// How many points of the tuning space pass its restrictions. It fails past 10 million.
    pub fn candidates(&self) -> Result<usize> {
        Ok(self.space()?.list(MOST_LISTING_STEPS)?.ok_or_else(too_many_candidates)?.len())
    }

    /// The files that it and its candidates read. In a large space: those that one param at a time can name.
    pub(crate) fn files(&self) -> Vec<PathBuf> {
        let mut points = vec![vec![0; self.axes.len()]];
        let is_small =
            self.axes.iter().map(|(_, values)| values.len() as f64).product::<f64>() <= MOST_FILES_OF_A_STEP as f64;
        for (axis, (_, values)) in self.axes.iter().enumerate() {
            for start in 0..if is_small { points.len() } else { 1 } {
                let point = points[start].clone();
                let moved = |place| [&point[..axis], &[place], &point[axis + 1..]].concat();
                points.extend((1..values.len().min(MOST_FILES_OF_A_STEP)).map(moved));
            }
        }
        let programs = points.iter().filter_map(|point| self.program_with(&self.params_at(point)).ok());
        let mut files: BTreeSet<_> = programs.flat_map(|program| program.files()).collect();
        let checking = self.checking_of_tuning().unwrap_or_default();
        files.extend(Program { checking, ..Default::default() }.files());
        files.into_iter().chain(self.own_files()).collect()
    }

    /// Its own path, and its references'.
    pub(crate) fn own_files(&self) -> Vec<PathBuf> {
        self.reference_paths().chain([self.path.clone()]).collect()
    }

    pub(crate) fn space(&self) -> Result<FileSpace> {
        let path = self.path.display();
        let tune = self.root.get("tune").filter(|_| !self.axes.is_empty()).ok_or_else(|| {
            input!("{path} has nothing to tune; add a [tune.space] table with a list of values for each param")
        })?;
        let rules = Rules::read(self, tune).map_err(|error| located(&self.path, error))?;
        let space = Space::new(self.axes.iter().map(|(_, values)| values.len()).collect(), Box::new(rules));
        Ok(FileSpace { file: self.clone(), space: space.map_err(|error| error.within(path))? })
    }
}
