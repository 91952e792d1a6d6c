//! The buffers that a program cannot share with other candidates: those that hold pointers, and those that are a module's
//! variables.

use super::program::{Action, Pointers};
use super::relocation::{Move, Relocation};
use super::view::split_view;
use super::{Argument, BufferSpec, Program, Slot, Slots};
use crate::device::{Buffer, Context, Kernel};
use crate::error::{Result, require};
use indexmap::{IndexMap, IndexSet};
use std::collections::HashMap;
use std::rc::Rc;

/// A variable that a step fills from the buffer at `place`.
pub(super) struct Binding {
    pub step: usize,
    pub variable: Buffer,
    pub place: usize,
}

pub(super) struct Placing {
    /// Those that are copied.
    pub bindings: Vec<Binding>,
    /// By place, the outputs that only one variable takes. They are that variable, so what is written to it is checked.
    variables: HashMap<usize, Buffer>,
    holders: IndexMap<usize, Vec<Pointers>>,
}

fn place_of(program: &Program, view: &str) -> usize {
    program.buffers.get_index_of(split_view(view).0).expect("a program checks its names")
}

impl Placing {
    /// `kernels` has one entry for each step.
    pub fn new<'a>(
        ctx: &Context,
        program: &Program,
        kernels: impl Iterator<Item = Option<&'a Kernel>>,
    ) -> Result<Self> {
        let mut bindings = Vec::new();
        for (step, (action, kernel)) in program.steps.values().map(|step| &step.action).zip(kernels).enumerate() {
            let (Action::Kernel(call), Some(kernel)) = (action, kernel) else { continue };
            for (name, argument) in &call.symbols {
                let Argument::Named(buffer) = argument else { continue };
                let variable = kernel.variable(ctx, name).map_err(|error| error.within(call.code.name()))?;
                let shape = &program.buffers[buffer].shape;
                let room = variable.shape().storage_bytes();
                let bytes = shape.storage_bytes();
                require!(bytes <= room, "the symbol `{name}` holds {room} bytes, and {shape} has {bytes}");
                bindings.push(Binding { step, variable, place: place_of(program, buffer) });
            }
        }
        let pairs =
            IndexSet::<_>::from_iter(bindings.iter().map(|binding| (binding.place, binding.variable.address())));
        let passed = program.passed_buffers();
        let is_variable = |Binding { place, variable, .. }: &mut Binding| {
            let name = &program.buffers.keys()[*place];
            let spec = &program.buffers[*place];
            let is_alone = pairs.iter().all(|(other, address)| (other == place) == (*address == variable.address()));
            spec.is_output && !spec.is_adopted() && !passed.contains(name.as_str()) && is_alone
        };
        let variables = bindings.extract_if(.., is_variable).map(|binding| (binding.place, binding.variable)).collect();
        let mut holders = IndexMap::<_, Vec<_>>::new();
        for pointers in &program.pointers {
            holders.entry(place_of(program, &pointers.holder)).or_default().push(pointers.clone());
        }
        Ok(Placing { bindings, variables, holders })
    }

    /// A variable starts each run with its buffer's first contents.
    pub fn resets(&self, place: usize, spec: &BufferSpec) -> bool {
        spec.resets || self.variables.contains_key(&place)
    }

    /// Each variable that is an output, with that buffer's index.
    pub fn output_variables(&self) -> impl Iterator<Item = (&Buffer, usize)> {
        self.variables.iter().map(|(&index, variable)| (variable, index))
    }

    pub fn has_variables(&self) -> bool {
        !self.bindings.is_empty() || !self.variables.is_empty()
    }

    /// A slot for each of the program's buffers, from `pool` where it can be shared.
    pub fn slots(&self, ctx: &Context, program: &Program, pool: &mut Slots, seed: u64) -> Result<Vec<Rc<Slot>>> {
        let is_own = |place: &usize| self.variables.contains_key(place) || self.holders.contains_key(place);
        let filler = BufferSpec::filler();
        let specs = program.buffers.values().enumerate();
        let mut slots =
            pool.get(ctx, specs.clone().map(|(place, spec)| if is_own(&place) { &filler } else { spec }), seed)?;
        let mut own = IndexMap::new();
        for (place, spec) in specs.filter(|(place, _)| is_own(place)) {
            let variable = self.variables.get(&place).map(|variable| Ok(variable.retyped(&spec.shape)));
            own.insert(place, variable.unwrap_or_else(|| Buffer::new(ctx, &spec.shape))?);
        }
        for (&place, buffer) in &own {
            let mut moves = Vec::new();
            for Pointers { target, address, .. } in self.holders.get(&place).into_iter().flatten() {
                let view = program.view(target)?;
                let at = place_of(program, target);
                let part = view.of(own.get(&at).unwrap_or(&slots[at].buffer))?;
                moves.push(Move {
                    name: target,
                    from: *address,
                    to: part.address(),
                    bytes: part.shape().storage_bytes(),
                });
            }
            let within =
                |error: crate::Error| error.within(format_args!("the pointers in `{}`", program.buffers.keys()[place]));
            let spec = &program.buffers[place];
            let relocation = Relocation::new(moves).map_err(within)?;
            let spec = &BufferSpec { resets: self.resets(place, spec), ..spec.clone() };
            slots[place] = Rc::new(Slot::on(ctx, buffer.clone(), spec, seed.wrapping_add(place as u64), relocation)?);
        }
        let at_risk = &program.buffers_of_kernels() - &program.outputs_of_ops();
        for (name, slot) in program.buffers.keys().zip(&slots) {
            pool.borrow_if_adopted(ctx, slot, at_risk.contains(name.as_str()))?;
        }
        Ok(slots)
    }
}
