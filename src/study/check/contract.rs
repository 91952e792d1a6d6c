//! What a check is given: its rules, what the reference showed, and a way to ask about a run.

use crate::error::Result;
use crate::verify::Verification;
use std::fmt;

/// What outputs are held against.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Against {
    /// A closure has no buffers that hiptime knows of.
    Nothing,
    /// The caller wants no check.
    Waived,
    Majority,
    Expect,
    Reference,
    Old,
}

impl fmt::Display for Against {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            Against::Nothing | Against::Waived => "nothing",
            Against::Majority => "majority",
            Against::Expect => "expect",
            Against::Reference => "reference",
            Against::Old => "old",
        })
    }
}

/// All that may differ between two checks of the same candidate.
#[derive(Clone, Copy)]
pub(crate) struct Rules {
    pub against: Against,
    /// Whether every timed run is checked, on inputs that the candidate has never seen.
    pub is_strict: bool,
    /// Whether a candidate is wrong if it lacks one of the reference's final outputs.
    pub needs_every_output: bool,
}

impl Rules {
    /// Whether a candidate is to replace its reference, and so has no say in the task. Other references are written
    /// to fit their candidates, and may have other types or more outputs.
    pub fn is_drop_in(&self) -> bool {
        self.against == Against::Old
    }
}

/// What a reference's first run showed.
#[derive(Default)]
pub(super) struct Contract {
    /// Whether it wrote anything that a candidate's outputs can be compared with.
    pub has_outputs: bool,
    /// Whether it is given any values. If not, a constant is the right answer.
    pub has_inputs: bool,
    /// The inputs that are fixed at zero, if there are no others. Otherwise only the integers among them, which a
    /// compiled program has until they are given values.
    pub hiding_zeros: Vec<String>,
    /// The name and the form of each output that it ends with.
    pub final_outputs: Vec<(String, String)>,
    /// What it leaves as it is, and does not mark as changing.
    pub inputs: Vec<String>,
    /// For each of a caller's outputs that came with values: the elements that it keeps, or makes from what was there.
    pub kept: Vec<(String, u64)>,
    /// Why it may have had other inputs than the candidates.
    pub unlike_input: Option<String>,
    pub redrawing: Redrawing,
}

/// What another seed does to the inputs.
#[derive(Default)]
pub(super) enum Redrawing {
    #[default]
    All,
    /// All are drawn anew, but these integers may be indices, and keep to their default range.
    InOneRange(Vec<String>),
    /// These inputs stay as they are.
    AllBut(Vec<String>),
    /// No input can be varied.
    None,
    /// This input is a file of bytes, which may hold floats.
    Untyped(String),
    /// The expected values hold for one set of inputs.
    NotAllowed,
}

/// What makes the right outputs. It has run once, on the task's own inputs.
pub(super) trait Reference {
    /// Holds its latest run against its first.
    fn compare_with_first(&mut self) -> Result<Verification>;

    fn run_again(&mut self) -> Result<()>;

    /// Whether another seed changes any input.
    fn can_redraw(&self) -> bool;

    /// Whether an output has too few elements to show its own typical size.
    fn has_small_output(&self) -> bool;

    /// Runs on the inputs of a new seed, and learns the typical size of small outputs from that.
    fn run_on_other_inputs(&mut self) -> Result<()>;

    /// Whether its outputs' tolerances are wide enough to hide a part of the work.
    fn has_wide_tolerances(&self) -> bool;

    /// The float inputs that can be drawn anew, each by itself.
    fn separate_inputs(&self) -> Vec<SeparateInput>;

    /// Runs on the task's own inputs, but for this one.
    fn run_with_other(&mut self, input: &str) -> Result<()>;

    /// The size of the largest finite value among its float inputs.
    fn largest_input(&mut self) -> Result<f64>;
}

pub(super) struct SeparateInput {
    pub name: String,
    /// Whether strict checking tries it in other ranges.
    pub has_open_range: bool,
}

/// A candidate that has just run on the task's own inputs.
pub(super) trait Run {
    /// What it has in place of this output of the reference, if the two cannot be compared.
    fn mismatch(&self, output: &str) -> Option<Mismatch>;

    /// Compares the outputs that it shares with the reference.
    fn compare(&mut self) -> Result<Verification>;

    /// Describes the outputs of its own that it left unwritten.
    fn unwritten(&mut self) -> Result<Option<String>>;

    /// The buffers or arguments that it changed, whatever it marks them as.
    fn changed(&mut self) -> Result<Vec<String>>;

    /// Whether its outputs depend on what this buffer starts as. A workspace's do not.
    fn needs(&mut self, buffer: &str) -> Result<bool>;

    /// An output that is filled for it, untimed, with values that the reference's does not get.
    fn prefilled_output(&self) -> Option<String>;

    /// See [`Contract::kept`].
    fn kept(&mut self) -> Result<Vec<(String, u64)>>;
}

pub(super) enum Mismatch {
    Missing,
    /// It has this other form.
    Form(String),
    /// It is the very memory that the reference's is.
    SameMemory,
}
