//! A program with one thing changed: its kernel's code, or the names and places of its buffers.

use super::buffer_spec::Contents;
use super::program::{Action, Pointers};
use super::view::split_view;
use super::{Argument, BufferSpec, Op, Program, Rewrite, Step};
use crate::code::Code;
use crate::error::{Result, input, require};
use crate::tensor::Fill;
use crate::tensor::array_file::is_raw;
use crate::text::{count, join, list};
use indexmap::IndexSet;
use std::collections::HashMap;

fn rename_view(view: &mut String, names: &HashMap<String, String>) {
    let (name, rest) = split_view(view);
    *view = format!("{}{rest}", names.get(name).map_or(name, String::as_str));
}

impl Step {
    fn buffer_names(&self) -> IndexSet<&str> {
        let views: Vec<_> = match &self.action {
            Action::Op { inputs, out, .. } => inputs.iter().chain([out]).collect(),
            Action::Kernel(call) => call
                .leaves()
                .filter_map(|argument| if let Argument::Named(name) = argument { Some(name) } else { None })
                .collect(),
        };
        views.into_iter().map(|view| split_view(view).0).collect()
    }

    fn rename(&mut self, names: &HashMap<String, String>) {
        let rename = |view: &mut String| rename_view(view, names);
        match &mut self.action {
            Action::Op { inputs, out, .. } => inputs.iter_mut().chain([out]).for_each(rename),
            Action::Kernel(call) => {
                for argument in call.leaves_mut() {
                    if let Argument::Named(name) = argument {
                        rename(name);
                    }
                }
            }
        }
    }
}

impl Program {
    /// The same program with `code` in place of its one kernel's, named after the code's file.
    ///
    /// The launch and the arguments stay, and so do the defines, includes and flags that `code` does not set. The entry
    /// stays if the code has that name; if not, the code must have only one kernel. It is not trusted.
    pub fn with_code(&self, code: Code) -> Result<Self> {
        self.with_rewrite(code, &Rewrite::default())
    }

    /// As [`Program::with_code`], for code that has a launch or options of its own.
    pub fn with_rewrite(&self, code: Code, rewrite: &Rewrite) -> Result<Self> {
        let code = rewrite.with_options(code);
        self.check_has_one_kernel(&code)?;
        let mut program = Program { steps: Default::default(), ..self.clone().unchecked() };
        if let Some(stem) = code.path().and_then(|path| path.file_stem()) {
            program.name = stem.to_string_lossy().into();
        }
        for (name, mut step) in self.steps.clone() {
            if let Action::Kernel(call) = step.action {
                step.action = Action::Kernel(Box::new(rewrite.launching(call.with_code(code.clone()))?.complete()?));
            }
            program.insert_step(name, step, "new.")?;
        }
        Ok(program)
    }

    /// The op on this program's inputs, in order, with this program's only output for its result.
    #[doc(hidden)]
    pub fn as_op(&self, op: &Op) -> Result<Self> {
        let (inputs, outputs) = self.interface();
        let [(out, written)] = outputs[..] else {
            let outputs = count(outputs.len(), "buffer");
            return Err(input!("op:{op} needs one output, and `{}` has {outputs} marked `:out`", self.name));
        };
        let build = || {
            let mut program = Program::new(op.label()).tolerances(&self.checking.tolerances);
            program.params.extend(self.params.clone().into_iter().filter(|(name, _)| !self.tuned.contains(name)));
            let is_taken = |name: &&String| *name == out || inputs.iter().any(|(input, _)| input == name);
            for name in self.buffers.keys().filter(is_taken) {
                program.add_buffer(name, self.buffers[name].clone())?;
            }
            // A kernel may well write a matrix into a flat buffer.
            let result = op.output(&Vec::from_iter(inputs.iter().map(|(_, spec)| &spec.shape)))?;
            let is_flat =
                written.shape.dims() == [result.elements()] && written.shape.is_row_major() && result.dims().len() > 1;
            let out = if is_flat { format!("{out}:{}", join(result.dims(), "x")) } else { out.clone() };
            program.add_step(Step::op(op.clone(), inputs.iter().map(|(name, _)| *name), out)).map(|()| program)
        };
        let names = list(inputs.iter().map(|(name, _)| format!("`{name}`")));
        build().map_err(|error| error.within(format_args!("op:{op} on {names} of `{}`", self.name)))
    }

    pub(crate) fn check_has_one_kernel(&self, replacement: &Code) -> Result<()> {
        let kernels = self.calls().count();
        require!(
            kernels == 1,
            "{} can only take the place of a program's one kernel, and `{}` has {}; give a program file",
            replacement.name(),
            self.name,
            count(kernels, "kernel step")
        );
        Ok(())
    }

    /// Call it before any buffer is added, since a buffer's seed follows from its index.
    pub(super) fn take_buffers_of(&mut self, base: &Program) {
        self.buffers.clone_from(&base.buffers);
        self.pointers.clone_from(&base.pointers);
        self.flops = base.flops;
        self.bytes = base.bytes;
    }

    /// The base's final outputs stay, so that leaving one out shows.
    pub(super) fn drop_unused_buffers_of(&mut self, base: &Program) {
        let used = self.used_buffers();
        let intermediates = base.intermediates();
        let is_needed = |name: &str, spec: &BufferSpec| {
            let is_result = (spec.is_output || spec.resets) && !spec.is_scratch && !intermediates.contains(name);
            used.contains(name) || is_result || base.holds_pointers(name)
        };
        let unused = base.buffers.iter().filter(|(name, spec)| !is_needed(name, spec));
        let fillers = Vec::from_iter(unused.map(|(name, _)| (name.clone(), BufferSpec::filler())));
        self.buffers.extend(fillers);
    }

    /// With its buffers at the indices that their names have in `model`, since a buffer's seed follows from its place.
    pub(crate) fn aligned_with(&self, model: &Program) -> Result<Self> {
        let fillers = model.buffers.keys().map(|name| (name.clone(), BufferSpec::filler()));
        Ok(Program { buffers: fillers.chain(self.buffers.clone()).collect(), ..self.clone().unchecked() })
    }

    /// With the names that `model` has for buffers that are alike and at the same index, where neither name is shared.
    /// Outputs that their authors named differently may well be different things.
    pub(crate) fn named_like(&self, model: &Program) -> Self {
        let is_generated = |name: &str| name.contains('.') || name == "out" || name.starts_with("arg");
        let same_indices = self.buffers.iter().zip(&model.buffers).filter(|((own, spec), (other, other_spec))| {
            let are_unshared_names = !model.buffers.contains_key(*own) && !self.buffers.contains_key(*other);
            are_unshared_names && spec == other_spec && (!spec.is_output || is_generated(own) || is_generated(other))
        });
        self.renamed(&same_indices.map(|((own, _), (other, _))| (own.clone(), other.clone())).collect())
    }

    /// `names` has the new name of each buffer that gets one.
    #[doc(hidden)]
    pub fn renamed(&self, names: &HashMap<String, String>) -> Self {
        let renamed = |(name, spec): (&String, &BufferSpec)| (names.get(name).unwrap_or(name).clone(), spec.clone());
        let mut program = Program { buffers: self.buffers.iter().map(renamed).collect(), ..self.clone() };
        program.steps.values_mut().for_each(|step| step.rename(names));
        for Pointers { holder, target, .. } in &mut program.pointers {
            [holder, target].into_iter().for_each(|view| rename_view(view, names));
        }
        program
    }

    /// Gives each input whose values it leaves open those of the input of that name in `other`, if `takes` says so.
    pub(crate) fn with_inputs_of(mut self, other: &Program, takes: impl Fn(&BufferSpec) -> bool) -> Self {
        let is_input = |spec: &BufferSpec| !spec.is_output && !spec.is_scratch && !spec.is_adopted();
        for (name, own) in &mut self.buffers {
            let Some(given) = other.buffers.get(name).filter(|given| is_input(given) && takes(given)) else { continue };

            let is_open = own.contents == Contents::Fill(Fill::Random) && is_input(own);
            if !is_open || other.holds_pointers(name) {
                continue;
            }
            // An array's file has its dimensions, and a raw one or a fill does not.
            let is_free_of_shape = given.file().is_none_or(is_raw);
            let taken = BufferSpec { contents: given.contents.clone(), ..own.clone() };
            if own.shape == given.shape || (is_free_of_shape && taken.starts_like(given)) {
                *own = taken;
            }
        }
        self
    }

    pub(crate) fn holds_pointers(&self, buffer: &str) -> bool {
        self.pointers.iter().any(|pointers| split_view(&pointers.holder).0 == buffer)
    }

    /// Describes an input or an output that has another number of elements in `new`. Workspaces may differ.
    pub(crate) fn other_size_in(&self, new: &Program) -> Option<String> {
        let of_the_problem = |program: &Program, name: &str| {
            let spec = program.buffers.get(name)?;
            let is_workspace = spec.is_scratch || (spec.starts_as_zeros() && !spec.is_output);
            (!is_workspace).then(|| spec.shape.clone())
        };
        let intermediates = [self.intermediates(), new.intermediates()];
        let used = new.used_buffers();
        let mut shared = self.used_buffers().into_iter().filter(|name| used.contains(name));
        shared.find_map(|name| {
            let (old, new) = of_the_problem(self, name).zip(of_the_problem(new, name))?;
            let differs = old.elements() != new.elements() && !intermediates.iter().any(|names| names.contains(name));
            differs.then(|| format!("`{name}` is {old} in the old one, and {new} in the new one"))
        })
    }

    /// The buffers that a step takes, or that a pointer leads to.
    pub(crate) fn used_buffers(&self) -> IndexSet<&str> {
        let targets = self.pointers.iter().map(|pointers| split_view(&pointers.target).0);
        self.steps.values().flat_map(Step::buffer_names).chain(targets).collect()
    }

    /// Those that are used otherwise than to fill a variable.
    pub(super) fn passed_buffers(&self) -> IndexSet<&str> {
        let mut passed = self.buffers_of_kernels();
        let ops = self.steps.values().filter(|step| matches!(step.action, Action::Op { .. }));
        passed.extend(ops.flat_map(|step| step.buffer_names()));
        passed
    }

    /// False if its steps are all ops, and none writes to a buffer that starts with values.
    pub(crate) fn may_update_in_place(&self) -> bool {
        self.calls().next().is_some() || self.outputs_of_ops().iter().any(|name| !self.buffers[*name].may_change())
    }

    pub(super) fn outputs_of_ops(&self) -> IndexSet<&str> {
        let actions = self.steps.values().map(|step| &step.action);
        actions
            .filter_map(|action| if let Action::Op { out, .. } = action { Some(split_view(out).0) } else { None })
            .collect()
    }

    /// Those that a kernel can reach, as arguments or through pointers.
    pub(super) fn buffers_of_kernels(&self) -> IndexSet<&str> {
        let leaves = self.calls().flat_map(|call| &call.args).flat_map(Argument::leaves);
        let arguments = leaves.filter_map(|leaf| if let Argument::Named(view) = leaf { Some(view) } else { None });
        let targets = self.pointers.iter().map(|pointers| &pointers.target);
        targets.chain(arguments).map(|view| split_view(view).0).collect()
    }

    /// The buffers that one step hands on to a later one, and that a fused program need not have.
    pub(crate) fn intermediates(&self) -> IndexSet<&str> {
        let mut seen = IndexSet::new();
        let mut handed_on = IndexSet::new();
        for step in self.steps.values() {
            handed_on.extend(step.buffer_names().into_iter().filter(|&name| !seen.insert(name)));
            if let Action::Op { out, .. } = &step.action {
                handed_on.swap_remove(split_view(out).0);
            }
        }
        handed_on
    }
}
