//! A compiled program as the tree of a program file.

use super::buffers::{Buffer, Buffers, sizes_and_strides};
use super::format;
use super::memory::Tensor;
use super::steps::{Gemm, Step, Work};
use super::tracing::{Trace, check_can_run, comment_of};
use crate::code::{Code, MappedFile};
use crate::error::{Result, require};
use crate::tensor::{DType, Shape};
use crate::workload::BufferSpec;
use crate::workload::file::attachments::Attachments;
use crate::workload::file::node::{Node, escaped};
use crate::workload::ops::gemm::GemmSettings;
use std::collections::HashMap;
use std::path::Path;

pub(in crate::workload::file) struct Translation {
    pub root: Node,
    pub attachments: Attachments,
}

fn open(path: &Path) -> Result<MappedFile> {
    require!(!path.metadata().is_ok_and(|file| file.len() == 0), "{} is empty", path.display());
    MappedFile::open(path, u64::MAX)
}

pub(in crate::workload::file) fn translate(path: &Path) -> Result<Translation> {
    translate_bytes(&open(path)?, path).map_err(|error| error.within(path.display()))
}

/// `bytes` are those of the file at `path`.
pub(in crate::workload::file) fn translate_bytes(bytes: &[u8], path: &Path) -> Result<Translation> {
    let instructions = format::read(bytes)?;
    check_can_run(&instructions)?;
    let Trace { memory, schedule, outputs, .. } = Trace::of(&instructions, bytes)?;
    let buffers = Buffers::new(&memory, &outputs)?;
    Writer { path, buffers, attachments: Attachments::default(), code_files: HashMap::new(), fills: HashMap::new() }
        .write(&schedule.steps)
}

/// The text with which MIGraphX says what a candidate of tuning is.
pub(crate) fn comment_in(path: &Path) -> Result<Option<String>> {
    let file = open(path)?;
    Ok(comment_of(&format::read(&file).map_err(|error| error.within(path.display()))?))
}

/// The code objects of its kernels, whether or not it can be run.
pub(crate) fn code_in(path: &Path) -> Result<Vec<Code>> {
    let file = open(path)?;
    let instructions = format::read(&file).map_err(|error| error.within(path.display()))?;
    let objects = instructions.iter().map(|instruction| instruction.operator.code_object.to_vec());
    Ok(crate::text::distinct(objects.filter(|bytes| !bytes.is_empty())).into_iter().map(Code::object).collect())
}

struct Writer<'p> {
    path: &'p Path,
    buffers: Buffers,
    attachments: Attachments,
    /// The name that each distinct code object has among the attachments.
    code_files: HashMap<blake3::Hash, String>,
    /// The name of the buffer of one element that each fill copies from.
    fills: HashMap<(DType, u8), String>,
}

impl Writer<'_> {
    fn write(mut self, steps: &[Step]) -> Result<Translation> {
        let mut names = Vec::<String>::new();
        let mut nodes = Vec::new();
        for (index, step) in steps.iter().enumerate() {
            // An instruction on a tuple is a step for each member.
            let is_further_member = index > 0 && steps[index - 1].name == step.name;
            let name = if is_further_member { format!("{} #{}", step.name, index + 1) } else { step.name.clone() };
            nodes.push(self.step(step, &name, &names)?);
            names.push(name);
        }
        let buffers = self.buffer_table()?;
        let entries = vec![buffers, Node::of_list("step", "", nodes)];
        let inputs = self.buffers.by_name.into_iter().filter_map(|(name, buffer)| match buffer {
            Buffer::Input(shape) => Some((name, shape)),
            _ => None,
        });
        let attachments = Attachments { inputs: inputs.collect(), ..self.attachments };
        Ok(Translation { root: Node::of_table("", "", entries), attachments })
    }

    fn buffer_table(&mut self) -> Result<Node> {
        let form = |shape: &Shape| format!("{}:{}", shape.dtype(), sizes_and_strides(shape));
        let mut entries = Vec::new();
        for (name, buffer) in &self.buffers.by_name {
            let text = match buffer {
                // An integer may be an index, and only 0 is sure to be a valid one. Bytes are quantised values.
                Buffer::Input(shape) if !shape.dtype().is_float() && shape.dtype().size() > 1 => {
                    form(shape) + ":zeros:fixed"
                }
                Buffer::Input(shape) => form(shape),
                Buffer::Output(shape) => form(shape) + ":out",
                Buffer::Scratch(shape) => form(shape) + ":out:scratch",
                // Two compiles of a model have other literals, so these are no inputs of the problem.
                Buffer::Literal(shape, ranges) => {
                    let spec = BufferSpec::from_ranges(shape.clone(), self.path.into(), ranges.clone())?;
                    let file = format!("{name}.bin");
                    self.attachments.buffers.insert(name.clone(), spec.scratch());
                    format!("{file}:{}:scratch", form(shape))
                }
            };
            entries.push(Node::of_text(name, name, text));
        }
        let mut fills = Vec::from_iter(&self.fills);
        fills.sort_by_key(|(_, name)| *name);
        for ((dtype, byte), name) in fills {
            entries.push(Node::of_text(name, name, format!("{dtype}:1:fill={byte}:scratch")));
        }
        Ok(Node::of_table("buffers", "", entries))
    }

    fn step(&mut self, step: &Step, name: &str, earlier: &[String]) -> Result<Node> {
        let mut table = Table { place: name, entries: Vec::new() };
        table.text("name", name);
        match &step.work {
            Work::Kernel { code, symbol, global, local, arguments } => {
                table.text("kernel", &self.code_file(code));
                table.text("entry", symbol);
                table.number("global", *global);
                table.number("block", *local);
                let view = |argument: &Option<Tensor>| {
                    argument.as_ref().map_or("null".into(), |tensor| self.buffers.view(tensor))
                };
                table.list("args", arguments.iter().map(view));
            }
            Work::Copy { from, to } => table.op("copy", [self.buffers.view(from)], self.buffers.view(to)),
            Work::Fill { byte, to } => {
                // Only zero is the same as a byte and as an element.
                let dtype = if *byte == 0 { to.shape.dtype() } else { DType::U8 };
                let length = to.shape.storage_bytes() / dtype.size() as u64;
                let all = Tensor { shape: Shape::new(dtype, &[length])?, ..to.clone() };
                let name = self.buffers.unused_name(format!("fill_{dtype}_{byte}"));
                table.op("copy", [format!("{name}:{length}:strides=0")], self.buffers.view(&all));
                self.fills.insert((dtype, *byte), name);
            }
            Work::Gemm(gemm) => self.describe_gemm(gemm, &mut table),
        }
        table.number("bytes", bytes_moved(&step.work));
        if step.stream > 0 {
            table.number("stream", step.stream);
        }
        if !step.after.is_empty() {
            table.list("after", step.after.iter().map(|&index| earlier[index].clone()));
        }
        Ok(Node::of_table("step", name, table.entries))
    }

    fn describe_gemm(&self, gemm: &Gemm, table: &mut Table) {
        let terms = if gemm.beta == 0.0 { 2 } else { 3 };
        let inputs = gemm.inputs.iter().take(terms).map(|tensor| self.buffers.view(tensor));
        let is_narrow = gemm.sums_narrowly && gemm.out.shape.dtype() == DType::F16;
        let settings = GemmSettings {
            alpha: gemm.alpha,
            beta: gemm.beta,
            library: Some(gemm.library.into()),
            solution: gemm.solution,
            accumulate: is_narrow.then_some(DType::F16),
        };
        table.op(&format!("gemm{settings}"), inputs, self.buffers.view(&gemm.out));
    }

    fn code_file(&mut self, code: &[u8]) -> String {
        let next_name = format!("kernel_{}.co", self.code_files.len());
        let name = self.code_files.entry(blake3::hash(code)).or_insert(next_name);
        self.attachments.code.entry(name.clone()).or_insert_with(|| code.into());
        name.clone()
    }
}

/// As if it read or wrote each of its tensors once.
fn bytes_moved(work: &Work) -> u64 {
    work.tensors().iter().map(|tensor| tensor.shape.distinct_bytes()).fold(0, u64::saturating_add)
}

/// The entries of one step.
struct Table<'a> {
    place: &'a str,
    entries: Vec<Node>,
}

impl Table<'_> {
    fn text(&mut self, key: &str, text: &str) {
        self.entries.push(Node::of_text(key, self.place, escaped(text)));
    }

    fn number(&mut self, key: &str, number: u64) {
        self.entries.push(Node::of_param(key, self.place, i64::try_from(number).unwrap_or(i64::MAX)));
    }

    fn list(&mut self, key: &str, texts: impl IntoIterator<Item = String>) {
        let items = texts.into_iter().map(|text| Node::of_text(key, self.place, escaped(&text)));
        self.entries.push(Node::of_list(key, self.place, items.collect()));
    }

    fn op(&mut self, op: &str, inputs: impl IntoIterator<Item = String>, out: String) {
        self.text("op", op);
        self.list("args", inputs);
        self.text("out", &out);
    }
}
