//! Lists of `[[step]]` tables, among which a group repeats its own.

use super::node::Node;
use super::step::StepReader;
use crate::error::Result;
use crate::results::Params;
use crate::text::join;
use crate::workload::Program;
use crate::workload::program::MOST_STEPS;
use crate::workload::space::check_param_name;
use std::collections::{HashMap, HashSet};

/// The name of a group's index. `None` for a step.
pub(super) fn index_of(node: &Node) -> Result<Option<String>> {
    if node.get("repeat").or(node.get("step")).is_none() {
        return Ok(None);
    }
    node.check_keys(&["repeat", "index", "step"], "a group, whose steps are [[step.step]] tables")?;
    let index = node.get("index").map_or(Ok("i".into()), Node::template)?;
    node.at(check_param_name(&index)).map(|()| Some(index))
}

pub(super) struct GroupReader<'a> {
    steps: StepReader<'a>,
    /// Of the groups that are open, outermost first.
    indices: Vec<String>,
    /// What all runs of a step are called together, by the address of its table.
    labels: HashMap<*const Node, String>,
    used_labels: HashSet<String>,
    /// The name of the latest step of each label.
    latest: HashMap<String, String>,
}

impl<'a> GroupReader<'a> {
    pub fn new(steps: StepReader<'a>) -> Self {
        GroupReader {
            steps,
            indices: Default::default(),
            labels: Default::default(),
            used_labels: Default::default(),
            latest: Default::default(),
        }
    }

    pub fn add_steps(&mut self, program: &mut Program, nodes: &[Node], params: &mut Params) -> Result<()> {
        nodes.iter().try_for_each(|node| match index_of(node)? {
            Some(index) => self.add_group(program, node, index, params),
            None => self.add_step(program, node, params),
        })
    }

    fn add_group(&mut self, program: &mut Program, node: &Node, index: String, params: &mut Params) -> Result<()> {
        let steps = node.items_of("step");
        let repeat = if steps.is_empty() { None } else { node.get("repeat") };
        let repeat =
            repeat.ok_or_else(|| node.error("a group needs `repeat`, and its steps as [[step.step]] tables"))?;
        let times = repeat.whole::<usize>(params)?;
        let most = MOST_STEPS / steps.len();
        if !(1..=most).contains(&times) {
            return Err(repeat.error(format_args!(
                "`repeat` is {times}; give 1 to {most}, as a program has at most {MOST_STEPS} steps"
            )));
        }
        if params.contains_key(&index) {
            return Err(node
                .error(format_args!("the index `{index}` is a param already; name another, like index = \"layer\"")));
        }
        self.indices.push(index.clone());
        for value in 0..times as i64 {
            params.insert(index.clone(), value.into());
            self.add_steps(program, steps, params).map_err(|error| match value {
                0 => error,
                _ => crate::error::input!("{error} (with {index}={value})"),
            })?;
        }
        params.pop();
        self.indices.pop();
        Ok(())
    }

    fn add_step(&mut self, program: &mut Program, node: &Node, params: &Params) -> Result<()> {
        let mut step = self.steps.read(program, node, params)?;
        for earlier in step.after.iter_mut().filter(|name| !program.steps.contains_key(*name)) {
            *earlier = self.latest.get(earlier).unwrap_or(earlier).clone();
        }
        if self.indices.is_empty() {
            return node.at(program.add_step(step));
        }
        let has_index = |name: &&Node| self.indices.iter().any(|index| name.mentions(index));
        let written = node.get("name").filter(has_index).map(Node::template).transpose()?;
        let label = self.labels.entry(node).or_insert_with(|| {
            let plain = written.clone().unwrap_or_else(|| step.plain_name());
            let mut choices = [plain.clone()].into_iter().chain((2..).map(|number| format!("{plain} #{number}")));
            choices
                .find(|label| !program.steps.contains_key(label) && self.used_labels.insert(label.clone()))
                .unwrap_or_default()
        });
        let place = join(self.indices.iter().map(|index| format!("[{}]", params[index])), "");
        let name = if written.is_some() { step.plain_name() } else { format!("{label}{place}") };
        self.latest.insert(label.clone(), name.clone());
        step.repeat_of = Some(label.clone());
        node.at(program.add_step(step.name(name)))
    }
}
