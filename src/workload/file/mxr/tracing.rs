//! Follows a program's instructions, to learn where each tensor lies and what is launched on it.

use super::format::{Binary, Instruction, Operator};
use super::memory::{Memory, Source, Tensor, Value};
use super::steps::{Gemm, Schedule, Work};
use crate::error::{Result, input, require};
use crate::text::{count, list};
use indexmap::IndexMap;
use serde::de::DeserializeOwned;
use std::collections::HashMap;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Nothing,
    Comment,
    Parameter,
    Literal,
    Arena,
    Temporary,
    Load,
    /// It gives its first input's memory, in a shape of its own.
    View,
    Slice,
    Member,
    /// It gives its first input as it is, if it has one.
    Same,
    Kernel,
    Copy,
    Fill,
    Gemm(&'static str),
    SetStream,
    Record,
    Wait,
    Return,
}

fn kind_of(op: &str) -> Option<Kind> {
    Some(match op {
        _ if op.starts_with("check_context::") => Kind::Nothing,
        "@comment" => Kind::Comment,
        "@param" => Kind::Parameter,
        "@literal" | "hip::hip_copy_literal" => Kind::Literal,
        "hip::hip_allocate_memory" => Kind::Arena,
        "hip::allocate" => Kind::Temporary,
        "load" => Kind::Load,
        "as_shape" | "broadcast" | "multibroadcast" | "reshape_lazy" | "scalar" | "squeeze" | "step" | "transpose"
        | "unsqueeze" => Kind::View,
        "slice" => Kind::Slice,
        "get_tuple_elem" => Kind::Member,
        // Inputs and outputs stay on the device.
        "identity" | "hip::sync_stream" | "hip::copy_to_gpu" | "hip::copy_from_gpu" => Kind::Same,
        "gpu::code_object" => Kind::Kernel,
        "hip::copy" => Kind::Copy,
        "hip::fill" => Kind::Fill,
        "gpu::gemm" | "gpu::quant_gemm" => Kind::Gemm("rocblas"),
        "gpu::hip_gemm" | "gpu::hip_quant_gemm" => Kind::Gemm("hipblaslt"),
        "gpu::set_stream" => Kind::SetStream,
        "gpu::record_event" => Kind::Record,
        "gpu::wait_event" => Kind::Wait,
        "@return" => Kind::Return,
        _ => return None,
    })
}

/// Names all that cannot be run, in one message.
pub(super) fn check_can_run(instructions: &[Instruction]) -> Result<()> {
    let mut unknown = IndexMap::<&str, usize>::new();
    for instruction in instructions {
        let has_computed_bounds = instruction.name == "slice" && instruction.inputs.len() > 1;
        if has_computed_bounds || kind_of(&instruction.name).is_none() {
            *unknown.entry(&instruction.name).or_default() += 1;
        }
    }
    let dynamic = Vec::from_iter(instructions.iter().filter(|instruction| instruction.shape.is_dynamic()));
    let mut causes = Vec::new();
    if !unknown.is_empty() {
        let ops = list(unknown.iter().map(|(op, &uses)| format!("`{op}` ({})", count(uses, "use"))));
        causes.push(format!("these have no code in the file, or are control flow: {ops}"));
    }
    if let Some(first) = dynamic.first() {
        causes.push(format!(
            "{} dynamic shapes, from `{}` on",
            count(dynamic.len(), "instruction") + " with",
            first.output
        ));
    }
    let is_compiled = instructions.iter().any(|instruction| instruction.name.contains("::"));
    require!(is_compiled, "it is not compiled; make it with migraphx-driver compile --gpu --binary");
    require!(
        causes.is_empty(),
        "hiptime cannot run it: {}. `hiptime trace` times it inside MIGraphX itself",
        causes.join("; and it has ")
    );
    Ok(())
}

/// The text of its last comment.
pub(super) fn comment_of(instructions: &[Instruction]) -> Option<String> {
    let last = instructions.iter().rfind(|instruction| kind_of(&instruction.name) == Some(Kind::Comment))?;
    last.operator.text.as_str().map(String::from)
}

fn field<T: DeserializeOwned>(value: &serde_json::Value, name: &str) -> Result<T> {
    T::deserialize(value).map_err(|error| input!("its `{name}` is missing or wrong ({error})"))
}

pub(super) struct Trace {
    pub memory: Memory,
    pub schedule: Schedule,
    /// What it returns, with tuples taken apart.
    pub outputs: Vec<Option<Tensor>>,
    /// Where the file is in memory, which tells each literal's place in it.
    file_start: usize,
}

impl Trace {
    /// `file` is what the instructions borrow from.
    pub fn of(instructions: &[Instruction], file: &[u8]) -> Result<Self> {
        let mut trace = Trace {
            memory: Memory::default(),
            schedule: Schedule::default(),
            outputs: Vec::new(),
            file_start: file.as_ptr().addr(),
        };
        let mut values = HashMap::<&str, Value>::new();
        for instruction in instructions {
            let mut follow = || {
                let value_of =
                    |id: &String| values.get(id.as_str()).ok_or_else(|| input!("its input `{id}` is not before it"));
                trace.follow(instruction, &instruction.inputs.iter().map(value_of).collect::<Result<Vec<_>>>()?)
            };
            let value =
                follow().map_err(|error| error.within(format_args!("{} {}", instruction.output, instruction.name)))?;
            values.insert(&instruction.output, value);
        }
        require!(!trace.schedule.steps.is_empty(), "it launches nothing on the GPU");
        // With no `@return`, its last instruction is its result.
        if let Some(last) = instructions.last().filter(|_| trace.outputs.is_empty()) {
            trace.outputs = values[last.output.as_str()].leaves().into_iter().map(Option::<&_>::cloned).collect();
        }
        Ok(trace)
    }

    fn follow(&mut self, instruction: &Instruction, inputs: &[&Value]) -> Result<Value> {
        let Instruction { operator, shape, .. } = instruction;
        let input = |index: usize| inputs.get(index).copied().ok_or_else(|| input!("it has too few inputs"));
        let memory = &mut self.memory;
        match kind_of(&instruction.name).unwrap_or(Kind::Nothing) {
            Kind::Nothing | Kind::Comment => {}
            Kind::Parameter => {
                let name: String = field(&operator.parameter, "parameter")?;
                let name_of = |index| if shape.members().is_some() { format!("{name}_{index}") } else { name.clone() };
                // A candidate of tuning takes its arena as a parameter.
                let source = |index| if name == "scratch" { Source::Arena } else { Source::Parameter(name_of(index)) };
                return Value::shaped_like(shape, |index, shape| Ok(memory.allocate(source(index), shape)));
            }
            Kind::Literal => {
                let literal = operator.literal.as_ref().or(instruction.literal.as_ref());
                return self.literal(&literal.ok_or_else(|| input!("it has no `literal`"))?.data, instruction);
            }
            Kind::Arena => return Value::shaped_like(shape, |_, shape| Ok(memory.allocate(Source::Arena, shape))),
            Kind::Temporary => {
                return Value::shaped_like(shape, |_, shape| Ok(memory.allocate(Source::Temporary, shape)));
            }
            Kind::Load | Kind::View | Kind::Slice if matches!(input(0)?, Value::Empty) => {}
            Kind::Load => return memory.load(input(0)?.tensor()?, field(&operator.offset, "offset")?, shape),
            Kind::View => return Value::shaped_like(shape, |_, shape| memory.view(input(0)?.tensor()?, 0, shape)),
            Kind::Slice => {
                let whole = input(0)?.tensor()?;
                let skipped =
                    skipped_elements(operator, shape.strides())?.saturating_mul(whole.shape.dtype().size() as u64);
                return Value::shaped_like(shape, |_, shape| memory.view(whole, skipped, shape));
            }
            Kind::Member => {
                let index: usize = field(&operator.index, "index")?;
                let Value::Tuple(members) = input(0)? else { return Err(input!("its input is no tuple")) };
                return members.get(index).cloned().ok_or_else(|| input!("its input has no member {index}"));
            }
            Kind::Same => return Ok(inputs.first().map_or(Value::Empty, |&first| first.clone())),
            Kind::Kernel => return self.kernel(instruction, inputs),
            Kind::Copy => {
                for (from, to) in input(0)?.leaves().into_iter().zip(input(1)?.leaves()) {
                    if let Some((from, to)) = from.zip(to) {
                        self.add_step(
                            instruction,
                            &instruction.name,
                            Work::Copy { from: from.clone(), to: to.clone() },
                        );
                    }
                }
                return Ok(self.written(input(1)?));
            }
            Kind::Fill => {
                let byte = field::<i64>(&operator.value, "value")? as u8;
                for to in input(0)?.leaves().into_iter().flatten() {
                    self.add_step(instruction, &instruction.name, Work::Fill { byte, to: to.clone() });
                }
                return Ok(self.written(input(0)?));
            }
            Kind::Gemm(library) => return self.gemm(library, instruction, inputs),
            Kind::SetStream => self.schedule.stream = field(&operator.stream, "stream")?,
            Kind::Record => self.schedule.record(field(&operator.event, "event")?),
            Kind::Wait => self.schedule.wait_for(field(&operator.event, "event")?),
            Kind::Return => {
                self.outputs = inputs.iter().flat_map(|value| value.leaves()).map(Option::<&_>::cloned).collect()
            }
        }
        Ok(Value::Empty)
    }

    fn literal(&mut self, data: &Binary, instruction: &Instruction) -> Result<Value> {
        let range_of = |chunk: &&[u8]| {
            let start = (chunk.as_ptr().addr() - self.file_start) as u64;
            start..start + chunk.len() as u64
        };
        let ranges = Vec::from_iter(data.chunks.iter().map(range_of));
        Value::shaped_like(&instruction.shape, |_, shape| {
            let fits = data.listed.is_empty() && data.len() == shape.storage_bytes();
            require!(fits, "it has {} bytes of data, and {shape} takes {}", data.len(), shape.storage_bytes());
            Ok(self.memory.allocate(Source::Literal(ranges.clone()), shape))
        })
    }

    fn kernel(&mut self, instruction: &Instruction, inputs: &[&Value]) -> Result<Value> {
        let operator = &instruction.operator;
        let symbol: String = field(&operator.symbol_name, "symbol_name")?;
        let work = Work::Kernel {
            code: operator.code_object.to_vec(),
            symbol: symbol.clone(),
            global: field(&operator.global, "global")?,
            local: field(&operator.local, "local")?,
            arguments: inputs.iter().flat_map(|value| value.leaves()).map(Option::<&_>::cloned).collect(),
        };
        let from_end = operator.output_arg.as_i64().unwrap_or(-1);
        let index = if from_end < 0 { from_end.saturating_add(inputs.len() as i64) } else { from_end };
        let output = usize::try_from(index).ok().and_then(|index| inputs.get(index));
        let output = output.ok_or_else(|| input!("it has no argument {from_end} for its output"))?;
        self.add_step(instruction, &symbol, work);
        self.reshaped(output, instruction)
    }

    fn gemm(&mut self, library: &'static str, instruction: &Instruction, inputs: &[&Value]) -> Result<Value> {
        let operator = &instruction.operator;
        // hipBLASLt's workspace comes before the result. The op has one of its own.
        let others = if library == "hipblaslt" { 2 } else { 1 };
        let terms = inputs.len().saturating_sub(others);
        require!((2..=3).contains(&terms), "it has {}", count(inputs.len(), "input"));
        let out = inputs[inputs.len() - 1];
        let gemm = Gemm {
            library,
            inputs: inputs[..terms].iter().map(|value| value.tensor().cloned()).collect::<Result<_>>()?,
            out: out.tensor()?.clone(),
            alpha: field(&operator.alpha, "alpha")?,
            beta: if terms == 3 { field(&operator.beta, "beta")? } else { 0.0 },
            solution: field::<Option<i32>>(&operator.solution_idx, "solution_idx")?.unwrap_or(0),
            sums_narrowly: operator.compute_fp32 == false || operator.compute_fp32 == 0,
        };
        self.add_step(instruction, &instruction.name, Work::Gemm(gemm));
        self.reshaped(out, instruction)
    }

    fn add_step(&mut self, instruction: &Instruction, op: &str, work: Work) {
        for tensor in work.tensors() {
            self.memory.allocations[tensor.allocation].is_used = true;
        }
        self.schedule.add(format!("{} {op}", instruction.output), work);
    }

    fn written(&mut self, value: &Value) -> Value {
        for tensor in value.leaves().into_iter().flatten() {
            self.memory.allocations[tensor.allocation].is_written = true;
        }
        value.clone()
    }

    /// An instruction's output argument, as later ones see it.
    fn reshaped(&mut self, output: &Value, instruction: &Instruction) -> Result<Value> {
        match (self.written(output), instruction.shape.shape()) {
            (Value::Tensor(tensor), Ok(Some(shape))) => self.memory.view(&tensor, 0, shape).map(Value::Tensor),
            (value, _) => Ok(value),
        }
    }
}

/// Before the start of a slice, which has the strides of what it is cut from.
fn skipped_elements(slice: &Operator, strides: &[u64]) -> Result<u64> {
    let starts: Vec<u64> = field(&slice.starts, "starts")?;
    let mut axes: Vec<usize> = field(&slice.axes, "axes")?;
    if axes.is_empty() {
        axes.extend(0..starts.len());
    }
    starts.iter().zip(axes).try_fold(0u64, |sum, (start, axis)| {
        let stride = strides.get(axis).ok_or_else(|| input!("it has no axis {axis}"))?;
        Ok(sum.saturating_add(start.saturating_mul(*stride)))
    })
}
