//! The `[tune]` tables.

use super::node::Node;
use super::{ProgramFile, located, param_name};
use crate::error::{Result, input, require};
use crate::results::{Param, Params};
use crate::text::join;
use crate::workload::integer::Formula;
use crate::workload::{BufferSpec, Program};
use std::collections::HashSet;

const MOST_CANDIDATES: u64 = 10_000_000;

pub(super) fn axes(root: &Node) -> Result<Vec<(String, Vec<Param>)>> {
    let Some(tune) = root.get("tune") else { return Ok(Vec::new()) };
    tune.check_keys(&["space", "restrict", "expect", "reference", "rtol", "atol"], "[tune]")?;
    let axis = |entry: &Node| {
        let values = entry.items().iter().map(Node::param).collect::<Result<Vec<_>>>()?;
        if values.is_empty() || values.iter().collect::<HashSet<_>>().len() < values.len() {
            return Err(entry.error(format_args!("`{}` needs at least one value, and each only once", entry.key)));
        }
        Ok((param_name(entry)?, values))
    };
    tune.entries_of("space")?.iter().map(axis).collect()
}

/// What a file says that right outputs are.
#[derive(Default)]
pub(crate) struct Expected {
    pub buffers: Vec<(String, BufferSpec)>,
    pub reference: Option<Program>,
    pub rtol: Option<f64>,
    pub atol: Option<f64>,
}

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

    /// Whether the file says what right outputs are, by `expect` or `reference`.
    pub fn has_expectation(&self) -> bool {
        self.root.get("tune").is_some_and(|tune| tune.get("expect").or(tune.get("reference")).is_some())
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

    pub(crate) fn expected(&self) -> Result<Expected> {
        let Some(tune) = self.root.get("tune") else { return Ok(Expected::default()) };
        let read = || {
            let buffer = |node: &Node| {
                Ok((node.key.clone(), node.at(BufferSpec::parse_in(&node.text(&self.params)?, self.folder()))?))
            };
            let buffers = tune.entries_of("expect")?.iter().map(buffer).collect::<Result<Vec<_>>>()?;
            let reference = match tune.get("reference") {
                Some(node) if !buffers.is_empty() => {
                    return Err(node.error("give `expect` or `reference`, and not both"));
                }
                Some(node) => Some(node.at(self.reference(&node.text(&self.params)?))?),
                None => None,
            };
            let amount = |key| tune.get(key).map(|node| node.amount(&self.params)).transpose();
            Ok(Expected { buffers, reference, rtol: amount("rtol")?, atol: amount("atol")? })
        };
        read().map_err(|error| located(&self.path, error))
    }

    /// The reference takes this file's values for the parameters that both have, tuned ones aside.
    fn reference(&self, name: &str) -> Result<Program> {
        let mut file = ProgramFile::open(self.folder().join(name))?;
        for (name, value) in &self.params {
            if file.has_param(name) && self.axes.iter().all(|(tuned, _)| tuned != name) {
                file = file.set(name, value.clone())?;
            }
        }
        file.program()
    }
}
