use super::buffer_spec::Contents;
use super::view::{View, split_view};
use super::{Argument, BufferSpec, KernelCall, Op};
use crate::code::{Built, Code, Toolchain};
use crate::error::{Error, Result, input, require};
use crate::results::Params;
use crate::tensor::{Fill, Tolerances};
use crate::text::{join, suggest};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

pub(super) const MOST_STEPS: usize = 100_000;
pub(crate) const STREAMS: u32 = 64;

/// Buffers and the steps that use them: plain data, not yet on a device. An op or a kernel is a program of one step.
///
/// ```
/// use hiptime::{Argument, Program, Step};
/// let mut program = Program::new("attention scores");
/// program.add_buffer("q", "f32:64x32".parse()?)?;
/// program.add_buffer("k", "f32:32x64".parse()?)?;
/// program.add_step(Step::op("matmul".parse()?, ["q", "k"], "scores"))?;
/// program.add_step(Step::op("softmax".parse()?, ["scores"], "weights"))?;
/// # Ok::<(), hiptime::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "UncheckedProgram")]
pub struct Program {
    pub(crate) name: String,
    pub(crate) params: Params,
    /// In the order of their seeds.
    pub(crate) buffers: IndexMap<String, BufferSpec>,
    /// By name. Their buffers are all [`Argument::Named`].
    pub(crate) steps: IndexMap<String, Step>,
    pub(super) flops: Option<f64>,
    pub(super) bytes: Option<f64>,
    /// The params that choose the code. The others are the problem's.
    pub(crate) tuned: Vec<String>,
    pub(crate) checking: Checking,
    pub(super) pointers: Vec<Pointers>,
}

/// See [`Program::add_pointers`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Pointers {
    pub holder: String,
    pub target: String,
    pub address: u64,
}

/// What a caller says that right outputs are.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Checking {
    pub expect: Vec<(String, BufferSpec)>,
    /// It counts only if `expect` is empty.
    pub reference: Option<Box<Program>>,
    pub tolerances: Tolerances,
}

#[derive(Deserialize)]
struct UncheckedProgram {
    name: String,
    params: Params,
    buffers: IndexMap<String, BufferSpec>,
    steps: IndexMap<String, Step>,
    flops: Option<f64>,
    bytes: Option<f64>,
    #[serde(default)]
    tuned: Vec<String>,
    #[serde(default)]
    checking: Checking,
    #[serde(default)]
    pointers: Vec<Pointers>,
}

impl TryFrom<UncheckedProgram> for Program {
    type Error = Error;

    fn try_from(unchecked: UncheckedProgram) -> Result<Self> {
        let UncheckedProgram { name, params, buffers, steps, flops, bytes, tuned, checking, pointers } = unchecked;
        let mut program = Program { name, params, flops, bytes, tuned, checking, ..Default::default() };
        buffers.into_iter().try_for_each(|(name, spec)| program.add_buffer(name, spec))?;
        steps.into_iter().try_for_each(|(name, step)| program.insert_step(name, step, ""))?;
        pointers.into_iter().try_for_each(|each| program.add_pointers(each.holder, each.target, each.address))?;
        Ok(program)
    }
}

/// One op or kernel of a [`Program`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub(crate) action: Action,
    name: Option<String>,
    pub(crate) stream: u32,
    pub(crate) after: Vec<String>,
    /// In a repeated group: what all repeats of this step are called together.
    #[serde(default)]
    pub(crate) repeat_of: Option<String>,
    /// What one run of it reads and writes, if that was given.
    #[serde(default)]
    pub(super) bytes: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Action {
    Op { op: Op, inputs: Vec<String>, out: String },
    Kernel(Box<KernelCall>),
}

impl Step {
    fn doing(action: Action) -> Self {
        Step { action, name: None, stream: 0, after: Vec::new(), repeat_of: None, bytes: None }
    }

    /// Its name, before a number tells it from others of that name.
    pub(super) fn plain_name(&self) -> String {
        self.name.clone().unwrap_or_else(|| match &self.action {
            Action::Op { op, .. } => op.to_string(),
            Action::Kernel(call) => call.default_name(),
        })
    }

    /// An op on named buffers, or on views of them such as `qkv:64x32:offset=2048`.
    ///
    /// `out` is a new row-major buffer, unless the program has one of that name.
    pub fn op(op: Op, inputs: impl IntoIterator<Item = impl Into<String>>, out: impl Into<String>) -> Self {
        Self::doing(Action::Op { op, inputs: inputs.into_iter().map(Into::into).collect(), out: out.into() })
    }

    /// A kernel.
    pub fn kernel(call: KernelCall) -> Self {
        Self::doing(Action::Kernel(Box::new(call)))
    }

    /// Names the step, for reports and for [`Step::after`].
    pub fn name(self, name: impl Into<String>) -> Self {
        Step { name: Some(name.into()), ..self }
    }

    /// Puts it on a stream other than 0. Only [`Step::after`] orders steps on different streams.
    pub fn stream(self, stream: u32) -> Self {
        Step { stream, ..self }
    }

    /// Makes it wait for an earlier step.
    pub fn after(mut self, step: impl Into<String>) -> Self {
        self.after.push(step.into());
        self
    }
}

impl Program {
    /// A program with nothing in it yet.
    pub fn new(name: impl Into<String>) -> Self {
        Program { name: name.into(), ..Default::default() }
    }

    /// One op. Its inputs are named `arg0` and up, and its result `out`, which is laid out in the order of the inputs.
    pub fn op(op: &Op, inputs: impl IntoIterator<Item = impl Into<BufferSpec>>) -> Result<Self> {
        let inputs: Vec<BufferSpec> = inputs.into_iter().map(Into::into).collect();
        if let Some(call) = op.as_kernel() {
            return Self::kernel(with_inputs(call, inputs)?);
        }
        let shapes: Vec<_> = inputs.iter().map(BufferSpec::shape).collect();
        let out = op.output_like_inputs(&shapes)?;
        let mut program = Program::new(format!("{} {}", op.label(), join(&shapes, " ")));
        program.buffers.extend(inputs.into_iter().enumerate().map(|(place, spec)| (format!("arg{place}"), spec)));
        let step = Step::op(op.clone(), program.buffers.keys(), "out");
        program.add_buffer("out", BufferSpec::from(out).out())?;
        program.add_step(step)?;
        Ok(program)
    }

    /// One kernel. Each buffer is named `argI`, I being its place among all of the arguments.
    pub fn kernel(call: KernelCall) -> Result<Self> {
        let mut program = Program::new(call.default_name());
        program.add_step_with_prefix(Step::kernel(call), |_| String::new())?;
        Ok(program)
    }

    /// Adds a buffer. The i-th one is filled from the seed S + i.
    pub fn add_buffer(&mut self, name: impl Into<String>, spec: BufferSpec) -> Result<()> {
        let name = name.into();
        // The name becomes a file's in a dump.
        let usable = !name.is_empty()
            && !name.starts_with('.')
            && !name.contains(|c: char| "/\\:=".contains(c) || c.is_control());
        require!(usable && name != "null", "`{name}` cannot be a buffer's name; use letters, digits and _");
        require!(!self.buffers.contains_key(&name), "there are two buffers named `{name}`");
        self.buffers.insert(name, spec);
        Ok(())
    }

    /// Says that the buffer `holder` has pointers into `target`, a buffer or a view, written as if that were at `address`.
    ///
    /// Each aligned 8 bytes of `holder` with such a value is changed to the real address when it is filled, and changed
    /// back when it is checked or dumped.
    pub fn add_pointers(&mut self, holder: impl Into<String>, target: impl Into<String>, address: u64) -> Result<()> {
        let holder = holder.into();
        let target = target.into();
        let spec = self.buffers.get(&holder);
        let spec =
            spec.ok_or_else(|| input!("unknown buffer `{holder}`; {}", suggest(&holder, self.buffers.keys())))?;
        let is_own = spec.shape.is_row_major() && !spec.is_adopted();
        require!(is_own, "`{holder}` cannot hold pointers, as it has strides or is the caller's memory");
        let end = address.checked_add(self.view(&target)?.shape.storage_bytes());
        require!(address > 0 && end.is_some(), "`{target}` cannot be at the address {address}; 0 is a null pointer");
        self.pointers.push(Pointers { holder, target, address });
        Ok(())
    }

    /// Adds a step. A kernel's own new buffers are named `STEP.argI`.
    pub fn add_step(&mut self, step: Step) -> Result<()> {
        let known = self.buffers.len();
        let prefix = |name: &str| name.replace(|c: char| !c.is_alphanumeric(), "_") + ".";
        self.add_step_with_prefix(step, prefix).inspect_err(|_| self.buffers.truncate(known))
    }

    fn add_step_with_prefix(&mut self, mut step: Step, prefix: fn(&str) -> String) -> Result<()> {
        let plain = step.plain_name();
        let is_taken = step.name.is_none() && self.steps.contains_key(&plain);
        let name = if is_taken { format!("{plain} #{}", self.steps.len() + 1) } else { plain };
        if let Action::Kernel(call) = step.action {
            step.action = Action::Kernel(Box::new(call.complete()?));
        }
        let mut prefix = prefix(&name);
        // Two names may differ only in what a buffer's name cannot hold.
        if let Action::Kernel(call) = &step.action
            && call.own_buffer_names().any(|own| self.buffers.contains_key(&format!("{prefix}{own}")))
            && !prefix.is_empty()
        {
            prefix = format!("{}_{}.", prefix.trim_end_matches('.'), self.steps.len() + 1);
        }
        self.insert_step(name, step, &prefix)
    }

    /// Holds a step against the buffers and the steps before it. `prefix` starts the names of its own new buffers.
    pub(super) fn insert_step(&mut self, name: String, mut step: Step, prefix: &str) -> Result<()> {
        require!(self.steps.len() < MOST_STEPS, "a program has at most {MOST_STEPS} steps");
        require!(step.stream < STREAMS, "stream {} is past the last one, {}", step.stream, STREAMS - 1);
        if let Some(name) = step.after.iter().find(|name| !self.steps.contains_key(*name)) {
            return Err(input!(
                "`after` names `{name}`, which is not an earlier step; {}",
                suggest(name, self.steps.keys())
            ));
        }
        require!(!self.steps.contains_key(&name), "there are two steps named `{name}`");
        match &mut step.action {
            Action::Op { op, inputs, out } => self.add_result(op, inputs, out)?,
            Action::Kernel(call) => self.name_buffers(call, prefix)?,
        }
        self.steps.insert(name, step);
        Ok(())
    }

    fn add_result(&mut self, op: &Op, inputs: &[String], out: &str) -> Result<()> {
        let views = inputs.iter().map(|name| self.view(name)).collect::<Result<Vec<_>>>()?;
        let shapes = Vec::from_iter(views.iter().map(|view| &view.shape));
        let result = op.output(&shapes)?;
        if !out.contains(':') && !self.buffers.contains_key(out) {
            op.check_layout(&shapes, &result)?;
            return self.add_buffer(out, BufferSpec::from(result).out());
        }
        let written = self.view(out)?;
        let known = &written.shape;
        let same_dims = known.dims() == result.dims() || (result.dims().is_empty() && known.elements() == 1);
        require!(
            op.may_give(result.dtype(), known.dtype(), shapes[0].dtype()) && same_dims,
            "the result is {result}, and `{out}` is {known}; give `out` a new name"
        );
        require!(
            known.distinct_bytes() == known.elements() * known.dtype().size() as u64,
            "`{out}` has strides that overlap, so it cannot take a result"
        );
        op.check_layout(&shapes, known)?;
        let reads = inputs.iter().zip(&views).enumerate();
        for (index, (name, read)) in reads.filter(|(_, (name, _))| split_view(name).0 == split_view(out).0) {
            require!(op.may_overwrite(index) || *read != written, "{op} cannot write to its own input `{out}`");
            require!(
                *read == written || !read.may_overlap(&written),
                "`{out}` may overlap the input `{name}`; write to another buffer"
            );
        }
        Ok(())
    }

    fn name_buffers(&mut self, call: &mut KernelCall, prefix: &str) -> Result<()> {
        call.config()?;
        require!(call.appended_args <= call.args.len(), "the call has fewer arguments than Triton appended");
        let is_whole_buffer = |value: &Argument| match value {
            Argument::Named(name) => !name.contains(':'),
            _ => matches!(value, Argument::Buffer(_)),
        };
        if let Some((name, _)) = call.symbols.iter().find(|(_, value)| !is_whole_buffer(value)) {
            return Err(input!("the symbol `{name}` needs a whole buffer, like f32:16 or f32:1:fill=0.5"));
        }
        let mut own_names = Vec::from_iter(call.own_buffer_names()).into_iter();
        for argument in call.leaves_mut() {
            if let Argument::Buffer(spec) = argument {
                let name = format!("{prefix}{}", own_names.next().unwrap_or_default());
                self.add_buffer(&name, spec.clone())?;
                *argument = Argument::Named(name);
            } else if let Argument::Named(name) = argument {
                self.view(name)?;
            }
        }
        Ok(())
    }

    /// The part of its buffer that a name or a view means.
    pub(super) fn view(&self, text: &str) -> Result<View> {
        let (name, modifiers) = split_view(text);
        let spec = self.buffers.get(name);
        let spec = spec.ok_or_else(|| input!("unknown buffer `{name}`; {}", suggest(name, self.buffers.keys())))?;
        View::parse(modifiers, &spec.shape).map_err(|error| error.within(format_args!("the view `{text}`")))
    }

    /// What reports call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Renames it.
    pub fn named(self, name: impl Into<String>) -> Self {
        Program { name: name.into(), ..self }
    }

    /// Sets the parameters that reports show for it.
    pub fn with_params(self, params: Params) -> Self {
        Program { params, ..self }
    }

    /// Sets the work of one run, which turns times into rates. A program of ops knows its own.
    pub fn with_work(self, flops: Option<f64>, bytes: Option<f64>) -> Self {
        Program { flops, bytes, ..self }
    }

    /// Lets the program's kernels, and its reference's, run in this process. Without this they run in a worker process.
    ///
    /// # Safety
    /// As for [`Kernel::load`](crate::Kernel::load).
    pub unsafe fn trust(mut self) -> Self {
        for step in self.steps.values_mut() {
            if let Action::Kernel(call) = &mut step.action {
                call.trusted = true;
            }
        }
        self.checking.reference = self.checking.reference.map(|reference| Box::new(unsafe { reference.trust() }));
        self
    }

    pub(crate) fn calls(&self) -> impl Iterator<Item = &KernelCall> {
        self.steps
            .values()
            .filter_map(|step| if let Action::Kernel(call) = &step.action { Some(&**call) } else { None })
    }

    /// The files that running it reads.
    pub(crate) fn files(&self) -> Vec<PathBuf> {
        let Checking { expect, reference, .. } = &self.checking;
        let specs = self.buffers.values().chain(expect.iter().map(|(_, spec)| spec));
        let data = specs.filter_map(BufferSpec::file);
        let code = self.modules().into_keys().flat_map(super::triton::files_of);
        data.map(PathBuf::from).chain(code).chain(reference.iter().flat_map(|reference| reference.files())).collect()
    }

    pub(crate) fn is_trusted(&self) -> bool {
        self.calls().all(|call| call.trusted) && self.checking.reference.as_deref().is_none_or(Program::is_trusted)
    }

    pub(crate) fn has_adopted_buffers(&self) -> bool {
        self.buffers.values().any(BufferSpec::is_adopted)
    }

    /// Each distinct code with the entries used from it. Steps with the same code share a module.
    pub(crate) fn modules(&self) -> IndexMap<&Code, indexmap::IndexSet<Option<String>>> {
        let mut modules: IndexMap<_, indexmap::IndexSet<_>> = IndexMap::new();
        for call in self.calls() {
            modules.entry(&call.code).or_default().insert(call.entry.clone());
        }
        modules
    }

    /// The code of each of its [modules](Program::modules). It needs no device.
    pub(crate) fn compile(&self, toolchain: &Toolchain) -> Result<Vec<Built>> {
        self.modules().into_iter().map(|(code, entries)| toolchain.build(code, &Vec::from_iter(entries))).collect()
    }

    /// What to add to the message of a stray write, if the program has generated integers: they are rarely valid indices.
    pub(crate) fn index_hint(&self) -> Option<String> {
        let is_random =
            |spec: &BufferSpec| spec.contents == Contents::Fill(Fill::Random) && !spec.shape.dtype().is_float();
        let (name, _) = self.buffers.iter().find(|(_, spec)| is_random(spec))?;
        Some(format!(
            ". `{name}` holds random integers up to 127; if the kernel uses them as indices, fill it with uniform=0..N"
        ))
    }

    /// What to add to the message of a bad memory access.
    pub(crate) fn fault_hint(&self) -> String {
        self.index_hint().unwrap_or_else(|| {
            ". The likely cause is an access out of bounds; check the grid, the size arguments and any index buffer's range (uniform=0..N)".into()
        })
    }
}

/// A kernel that carries its buffers needs no inputs; any that are given must match. One with no arguments takes them.
fn with_inputs(call: &KernelCall, inputs: Vec<BufferSpec>) -> Result<KernelCall> {
    let mut call = call.clone();
    let own: Vec<_> = call
        .args
        .iter()
        .filter_map(|argument| if let Argument::Buffer(spec) = argument { Some(spec.shape()) } else { None })
        .collect();
    if call.args.is_empty() {
        call.args = inputs.into_iter().map(Argument::Buffer).collect();
    } else if !inputs.is_empty() {
        let given: Vec<_> = inputs.iter().map(BufferSpec::shape).collect();
        require!(own == given, "the kernel expects {}, and was given {}", join(own, " "), join(given, " "));
    }
    Ok(call)
}
