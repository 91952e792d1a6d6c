//! The `[tune]` tables.

use super::node::Node;
use super::program_file::{ProgramFile, located};
use crate::error::{Result, input, require};
use crate::results::Params;
use crate::text::join;
use crate::workload::Program;
use crate::workload::integer::Formula;

const MOST_CANDIDATES: u64 = 10_000_000;

/// The points of a file's space that pass its restrictions. Programs are made of them only when they are needed.
pub(crate) struct Space {
    file: ProgramFile,
    points: Vec<u32>,
}

impl Space {
    pub fn len(&self) -> usize {
        self.points.len()
    }

    pub fn names(&self) -> Vec<String> {
        self.file.axes.iter().map(|(name, _)| name.clone()).collect()
    }

    pub fn params(&self, candidate: usize) -> Params {
        let mut params = self.file.params.clone();
        self.file.move_to(self.points[candidate], &mut params);
        params
    }

    pub fn name(&self, params: &Params) -> String {
        self.file.point_name(params)
    }

    pub fn program(&self, params: &Params) -> Result<Program> {
        Ok(self.file.program_with(params)?.named(self.name(params)))
    }
}

impl ProgramFile {
    /// How many points of the tuning space pass its restrictions.
    pub fn candidates(&self) -> Result<usize> {
        self.space().map(|space| space.len())
    }

    /// The last axis moves fastest.
    fn move_to(&self, point: u32, params: &mut Params) {
        let mut rest = point as usize;
        for (name, values) in self.axes.iter().rev() {
            params[name].clone_from(&values[rest % values.len()]);
            rest /= values.len();
        }
    }

    fn point_name(&self, params: &Params) -> String {
        join(self.axes.iter().map(|(name, _)| format!("{name}={}", params[name])), " ")
    }

    pub(crate) fn space(&self) -> Result<Space> {
        let path = self.path.display();
        let tune = self.root.get("tune").filter(|_| !self.axes.is_empty());
        let tune = tune.ok_or_else(|| {
            input!("{path} has nothing to tune; add a [tune.space] table with a list of values for each param")
        })?;
        let size = self.axes.iter().fold(1u64, |size, (_, values)| size.saturating_mul(values.len() as u64));
        require!(
            size <= MOST_CANDIDATES,
            "{path}: the space has more than the limit of 10 million candidates; shorten its lists"
        );
        let passing = || {
            let parse = |node: &Node| node.at(Formula::parse(&node.text(&self.params)?, &self.params));
            let rules =
                tune.items_of("restrict").iter().map(|node| Ok((node, parse(node)?))).collect::<Result<Vec<_>>>()?;
            let (mut params, mut points) = (self.params.clone(), Vec::new());
            'points: for point in 0..size as u32 {
                self.move_to(point, &mut params);
                for (node, rule) in &rules {
                    if node.at(rule
                        .whole(&params)
                        .map_err(|error| error.within(format_args!("with {}", self.point_name(&params)))))?
                        == 0
                    {
                        continue 'points;
                    }
                }
                points.push(point);
            }
            if points.is_empty() {
                Err(tune.error("`restrict` rules out every candidate; loosen it"))
            } else {
                Ok(points)
            }
        };
        Ok(Space { points: passing().map_err(|error| located(&self.path, error))?, file: self.clone() })
    }
}
