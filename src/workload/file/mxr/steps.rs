//! The instructions that do work on the device, and their order across streams.

use super::memory::Tensor;
use std::collections::{BTreeSet, HashMap};

pub(super) struct Step {
    pub name: String,
    pub work: Work,
    pub stream: u64,
    /// The indices of steps on other streams.
    pub after: BTreeSet<usize>,
}

pub(super) enum Work {
    Kernel {
        code: Vec<u8>,
        symbol: String,
        global: u64,
        local: u64,
        /// `None` stands for a tensor with no elements.
        arguments: Vec<Option<Tensor>>,
    },
    Copy {
        from: Tensor,
        to: Tensor,
    },
    /// Sets every byte.
    Fill {
        byte: u8,
        to: Tensor,
    },
    Gemm(Gemm),
}

pub(super) struct Gemm {
    pub library: &'static str,
    /// Two factors, and perhaps a term to add.
    pub inputs: Vec<Tensor>,
    pub out: Tensor,
    pub alpha: f64,
    pub beta: f64,
    pub solution: i32,
    /// Whether it sums in the type of its result, however narrow.
    pub sums_narrowly: bool,
}

impl Work {
    pub fn tensors(&self) -> Vec<&Tensor> {
        match self {
            Work::Kernel { arguments, .. } => arguments.iter().flatten().collect(),
            Work::Copy { from, to } => vec![from, to],
            Work::Fill { to, .. } => vec![to],
            Work::Gemm(gemm) => gemm.inputs.iter().chain([&gemm.out]).collect(),
        }
    }
}

/// Turns MIGraphX's events into the steps that each step waits for.
#[derive(Default)]
pub(super) struct Schedule {
    pub steps: Vec<Step>,
    pub stream: u64,
    /// For each stream, what is done when it has come as far as it is: its last step, and what it has waited for since.
    reached: HashMap<u64, BTreeSet<usize>>,
    events: HashMap<u64, BTreeSet<usize>>,
}

impl Schedule {
    pub fn add(&mut self, name: String, work: Work) {
        let stream = self.stream;
        let mut after = self.reached.insert(stream, [self.steps.len()].into()).unwrap_or_default();
        after.retain(|&earlier| self.steps[earlier].stream != stream);
        self.steps.push(Step { name, work, stream, after });
    }

    pub fn record(&mut self, event: u64) {
        self.events.insert(event, self.reached.get(&self.stream).cloned().unwrap_or_default());
    }

    pub fn wait_for(&mut self, event: u64) {
        self.reached.entry(self.stream).or_default().extend(self.events.get(&event).into_iter().flatten());
    }
}
