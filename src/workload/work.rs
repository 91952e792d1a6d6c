//! How much a program computes and moves, in all and in each step.

use super::program::Action;
use super::{Op, Program, Step};
use crate::results::StepTime;
use crate::tensor::Shape;
use indexmap::IndexMap;

impl Program {
    /// The flops and bytes of one run, where known.
    pub(crate) fn work(&self) -> (Option<f64>, Option<f64>) {
        let flops = || self.steps.values().map(|step| self.flops_of(step)).sum::<Option<f64>>();
        let bytes = || self.steps.values().map(|step| self.bytes_of(step)).sum::<Option<f64>>();
        (self.flops.or_else(|| flops().filter(|&flops| flops > 0.0)), self.bytes.or_else(bytes))
    }

    /// The op of a step, with the shapes of its inputs and of its result.
    fn operands<'s>(&self, step: &'s Step) -> Option<(&'s Op, Vec<Shape>, Shape)> {
        let Action::Op { op, inputs, out } = &step.action else { return None };
        let shape = |name: &String| self.view(name).expect("adding a step checks its views").shape;
        Some((op, inputs.iter().map(shape).collect(), shape(out)))
    }

    fn flops_of(&self, step: &Step) -> Option<f64> {
        self.operands(step).map(|(op, inputs, out)| op.flops(&Vec::from_iter(&inputs), &out))
    }

    fn bytes_of(&self, step: &Step) -> Option<f64> {
        step.bytes.or_else(|| {
            let (_, inputs, out) = self.operands(step)?;
            Some(inputs.iter().chain([&out]).map(|shape| shape.distinct_bytes() as f64).sum())
        })
    }

    /// From a time for each step. The repeats of one are added up.
    pub(crate) fn step_times(&self, times_us: &[f64]) -> Vec<StepTime> {
        let mut all = IndexMap::new();
        for ((name, step), time_us) in self.steps.iter().zip(times_us) {
            let name = step.repeat_of.as_ref().unwrap_or(name);
            let repeats = step.repeat_of.as_ref().map(|_| 0);
            let none_yet = || StepTime { name: name.clone(), time_us: 0.0, repeats, bytes: Some(0.0) };
            let total = all.entry((name, repeats)).or_insert_with(none_yet);
            total.time_us += time_us;
            total.repeats = total.repeats.map(|repeats| repeats + 1);
            total.bytes = total.bytes.zip(self.bytes_of(step)).map(|(sum, bytes)| sum + bytes);
        }
        all.into_values().collect()
    }
}
