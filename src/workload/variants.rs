//! A program with one thing changed: its kernel's code, or the names and places of its buffers.

use super::program::{Action, Pointers};
use super::view::split_view;
use super::{Argument, BufferSpec, Program, Step};
use crate::code::Code;
use crate::error::{Result, require};
use crate::text::count;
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
        self.check_has_one_kernel(&code)?;
        let mut program = Program { steps: Default::default(), ..self.clone().unchecked() };
        if let Some(stem) = code.path().and_then(|path| path.file_stem()) {
            program.name = stem.to_string_lossy().into();
        }
        for (name, mut step) in self.steps.clone() {
            if let Action::Kernel(call) = step.action {
                step.action = Action::Kernel(Box::new(call.with_code(code.clone())?));
            }
            program.insert_step(name, step, "new.")?;
        }
        Ok(program)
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

    /// With its buffers at the places of their namesakes in `model`, since a buffer's seed follows from its place.
    pub(crate) fn aligned_with(&self, model: &Program) -> Result<Self> {
        let fillers = model.buffers.keys().map(|name| (name.clone(), BufferSpec::filler()));
        Ok(Program { buffers: fillers.chain(self.buffers.clone()).collect(), ..self.clone().unchecked() })
    }

    /// With the names that `model` has for buffers that are alike and in the same place, where neither has a namesake.
    /// Outputs that their authors named differently may well be different things.
    pub(crate) fn named_like(&self, model: &Program) -> Self {
        let is_generated = |name: &str| name.contains('.') || name == "out" || name.starts_with("arg");
        let same_places = self.buffers.iter().zip(&model.buffers).filter(|((own, spec), (other, other_spec))| {
            let have_no_namesakes = !model.buffers.contains_key(*own) && !self.buffers.contains_key(*other);
            have_no_namesakes && spec == other_spec && (!spec.is_output || is_generated(own) || is_generated(other))
        });
        let names: HashMap<_, _> = same_places.map(|((own, _), (other, _))| (own.clone(), other.clone())).collect();
        let renamed = |(name, spec): (&String, &BufferSpec)| (names.get(name).unwrap_or(name).clone(), spec.clone());
        let mut program = Program { buffers: self.buffers.iter().map(renamed).collect(), ..self.clone() };
        program.steps.values_mut().for_each(|step| step.rename(&names));
        for Pointers { holder, target, .. } in &mut program.pointers {
            [holder, target].into_iter().for_each(|view| rename_view(view, &names));
        }
        program
    }

    /// The buffers that a step takes, or that a pointer leads to.
    pub(crate) fn used_buffers(&self) -> IndexSet<&str> {
        let targets = self.pointers.iter().map(|pointers| split_view(&pointers.target).0);
        self.steps.values().flat_map(Step::buffer_names).chain(targets).collect()
    }

    /// Those that are used otherwise than to fill a variable.
    pub(super) fn passed_buffers(&self) -> IndexSet<&str> {
        let mut passed = IndexSet::from_iter(self.pointers.iter().map(|pointers| split_view(&pointers.target).0));
        for step in self.steps.values() {
            match &step.action {
                Action::Op { .. } => passed.extend(step.buffer_names()),
                Action::Kernel(call) => {
                    passed.extend(call.args.iter().flat_map(Argument::leaves).filter_map(|leaf| {
                        if let Argument::Named(name) = leaf { Some(split_view(name).0) } else { None }
                    }))
                }
            }
        }
        passed
    }

    /// The buffers that one step hands on to a later one, and that a fused program need not have.
    pub(crate) fn intermediates(&self) -> IndexSet<&str> {
        let (mut seen, mut handed_on) = (IndexSet::new(), IndexSet::new());
        for step in self.steps.values() {
            handed_on.extend(step.buffer_names().into_iter().filter(|&name| !seen.insert(name)));
            if let Action::Op { out, .. } = &step.action {
                handed_on.swap_remove(split_view(out).0);
            }
        }
        handed_on
    }
}
