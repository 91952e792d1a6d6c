//! The candidates of a program file.

use super::node::Node;
use super::program_file::{ProgramFile, located};
use crate::error::{Result, require};
use crate::key::{Family, Key, KeyBuilder};
use crate::results::{Objective, Param};
use crate::workload::Program;
use crate::workload::buffer_spec::{BufferSpec, split_file};
use crate::workload::space::{Points, RuleText, SearchSpace};
use std::collections::BTreeSet;
use std::path::PathBuf;

/// So many points are asked which files they read.
const MOST_POINTS_ASKED: usize = 1000;

impl ProgramFile {
    /// How many points of the tuning space pass its restrictions. It fails past 10 million.
    pub fn candidates(&self) -> Result<usize> {
        self.points()?.count()
    }

    /// Its tuning space as it is written, whatever was pinned, with the problem as it is set. It reads the kernels'
    /// files, so that a [`Store`](crate::Store) can tell this version of them from others.
    pub fn search_space(&self) -> Result<SearchSpace> {
        let mut grid = self.grid.clone();
        grid.axes.extend(self.written_axes.clone().into_iter().filter(|(_, values)| values.len() > 1));
        let code = self.code_key().map_err(|error| located(&self.path, error))?;
        let name = self.path.file_name().unwrap_or_default().to_string_lossy().into();
        Ok(SearchSpace { grid, rules: self.rules()?, code, details: self.shapes_of_data_files(), name })
    }

    /// A file that a param names is left out, since the param tells the problems apart. `None` if there is no other, or
    /// if one cannot be read, as where only the store and the code are shipped.
    fn shapes_of_data_files(&self) -> Option<Key<Family>> {
        let mut shapes = Vec::new();
        for file in self.base.as_deref().into_iter().chain([self]) {
            for entry in file.root.entries_of("buffers").ok()? {
                let text = entry.template().ok()?;
                let is_attached = file.attachments.buffers.contains_key(&entry.key);
                if split_file(text.trim()).is_some() && !text.contains('{') && !is_attached {
                    shapes.push(BufferSpec::parse_in(&text, file.folder()).ok()?.shape.to_string());
                }
            }
        }
        (!shapes.is_empty()).then(|| KeyBuilder::new().add(shapes).finish())
    }

    pub(crate) fn points(&self) -> Result<Points> {
        Points::new(self.grid.clone(), &self.rules()?)
    }

    pub(crate) fn objective(&self) -> Result<Option<Objective>> {
        let read = |node: &Node| node.at(node.text(&self.grid.params)?.parse());
        self.tune_setting("objective").map(read).transpose().map_err(|error| located(&self.path, error))
    }

    /// Whether it has `check = false`, and was given no reference.
    pub(crate) fn waives_check(&self) -> Result<bool> {
        let read = |node: &Node| match node.param()?.canonical() {
            Param::Whole(value @ (0 | 1)) => Ok(value == 0 && self.given_reference.is_none()),
            _ => Err(node.error("`check` under [tune] is true or false")),
        };
        self.tune_setting("check").map_or(Ok(false), read).map_err(|error| located(&self.path, error))
    }

    fn tune_setting(&self, key: &str) -> Option<&Node> {
        self.root.get("tune")?.get(key)
    }

    fn rules(&self) -> Result<Vec<RuleText>> {
        let path = self.path.display();
        require!(
            !self.grid.axes.is_empty(),
            "{path} has nothing to tune; add a [tune.space] table with a list of values for each param"
        );
        let nodes = self.root.get("tune").into_iter().flat_map(|tune| tune.items_of("restrict"));
        let rules = nodes.map(|node| Ok(RuleText { place: format!("{path}:{}", node.place), text: node.template()? }));
        rules.collect::<Result<_>>().map_err(|error| located(&self.path, error))
    }

    /// The files that it and its candidates read. In a large space: those that one param at a time can name.
    pub(crate) fn files(&self) -> Vec<PathBuf> {
        let mut points = vec![vec![0; self.grid.axes.len()]];
        let is_small =
            self.grid.axes.values().map(|values| values.len() as f64).product::<f64>() <= MOST_POINTS_ASKED as f64;
        for (axis, values) in self.grid.axes.values().enumerate() {
            for start in 0..if is_small { points.len() } else { 1 } {
                let point = points[start].clone();
                let moved = |place| [&point[..axis], &[place], &point[axis + 1..]].concat();
                points.extend((1..values.len().min(MOST_POINTS_ASKED)).map(moved));
            }
        }
        let programs = points.iter().filter_map(|point| self.program_with(&self.grid.params_at(point)).ok());
        let mut files: BTreeSet<_> = programs.flat_map(|program| program.files()).collect();
        let checking = self.checking_of_tuning().unwrap_or_default();
        files.extend(Program { checking, ..Default::default() }.files());
        files.into_iter().chain(self.own_files()).collect()
    }

    /// Its own path, its base's and its references'.
    pub(crate) fn own_files(&self) -> Vec<PathBuf> {
        let of_base = self.base.iter().flat_map(|base| base.own_files());
        self.reference_paths().chain(of_base).chain([self.path.clone()]).collect()
    }
}
