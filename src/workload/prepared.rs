//! A program on a device: compiled, allocated, filled and checked, so that running it only queues launches.

use super::bound_step::{BoundStep, bind_call};
use super::declared::{check_types, check_variables_are_set};
use super::placing::{Binding, Placing};
use super::program::Action;
use super::slot::RUNS;
use super::view::split_view;
use super::{KernelCall, Program, Slot, Slots};
use crate::code::{Built, LeftOut};
use crate::device::{Buffer, Context, Event, Kernel, Launch};
use crate::error::{Result, require};
use crate::text::{distinct, join};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

pub(crate) struct Prepared {
    pub program: Arc<Program>,
    /// The first is the one in use; the rest are for rotating through cold memory, or through fresh inputs.
    copies: Vec<BufferSet>,
    last_used: usize,
    seed: u64,
    plans: Vec<Plan>,
    /// Each stream but the context's own, with the event that joins it back.
    side_streams: BTreeMap<u32, (Context, Event)>,
    fork: Option<Event>,
    /// The buffers that are refilled before every launch.
    resetting: Vec<usize>,
    placing: Placing,
    /// The variables of its modules that a run may change, by name.
    variables: Vec<(String, Rc<Slot>)>,
}

/// A set of buffers, and what each step queues on them.
struct BufferSet {
    slots: Vec<Rc<Slot>>,
    steps: Vec<BoundStep>,
}

/// Where a program's code came from, each with its version.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Makers {
    pub compiler: Option<String>,
    pub library: Option<String>,
}

/// What a step needs besides its launches.
struct Plan {
    kernel: Option<Kernel>,
    stream: u32,
    /// Earlier steps on other streams.
    waits_for: Vec<usize>,
    /// Recorded after the step, if another waits for it.
    done: Option<Event>,
    /// Variables that must be set on every run, each from the buffer at that place.
    symbols: Vec<(Buffer, usize)>,
}

impl Plan {
    #[inline]
    fn set_symbols(&self, stream: &Context, slots: &[Rc<Slot>]) -> Result<()> {
        self.symbols.iter().try_for_each(|(variable, index)| variable.copy_from(stream, &slots[*index].buffer))
    }
}

impl Prepared {
    /// `built` is what [`Program::compile`] gave.
    ///
    /// # Safety
    /// The program's kernels are loaded into this process.
    pub unsafe fn new(
        ctx: &Context,
        program: Arc<Program>,
        built: &[Built],
        seed: u64,
        slots: &mut Slots,
    ) -> Result<Self> {
        require!(!program.steps.is_empty(), "the program has no steps");
        let mut kernels = HashMap::new();
        for ((code, entries), built) in program.modules().into_iter().zip(built) {
            let loaded = unsafe { Kernel::load_all(ctx, built) }.map_err(|error| error.within(code.name()))?;
            kernels.extend(entries.into_iter().map(|entry| (code, entry)).zip(loaded));
        }
        let mut plans = Vec::<Plan>::new();
        let mut side_streams = BTreeMap::new();
        for step in program.steps.values() {
            if step.stream != 0 && !side_streams.contains_key(&step.stream) {
                side_streams.insert(step.stream, (ctx.new_stream()?, Event::new(ctx)?));
            }
            let earlier = step.after.iter().filter_map(|name| program.steps.get_index_of(name));
            let waits_for: Vec<_> = earlier.filter(|&place| plans[place].stream != step.stream).collect();
            for &place in &waits_for {
                plans[place].done = Some(Event::new(ctx)?);
            }
            let kernel = if let Action::Kernel(call) = &step.action {
                let kernel = &kernels[&(&call.code, call.entry.clone())];
                check_types(&program, call, kernel)?;
                check_variables_are_set(&program, call, kernel)?;
                Some(kernel.clone())
            } else {
                None
            };
            plans.push(Plan { kernel, stream: step.stream, waits_for, done: None, symbols: Vec::new() });
        }
        let fork = (!side_streams.is_empty()).then(|| Event::new(ctx)).transpose()?;
        let placing = Placing::new(ctx, &program, plans.iter().map(|plan| plan.kernel.as_ref()))?;
        let resetting =
            (0..program.buffers.len()).filter(|&place| placing.resets(place, &program.buffers[place])).collect();
        let mut prepared = Prepared {
            program,
            copies: Vec::new(),
            last_used: 0,
            seed,
            plans,
            side_streams,
            fork,
            resetting,
            placing,
            variables: Vec::new(),
        };
        prepared.add_copy(ctx, slots)?;
        prepared.restore_changed(ctx)?;
        prepared.set_symbols(ctx)?;
        prepared.save_variables(ctx)?;
        ctx.synchronize()?;
        Ok(prepared)
    }

    fn place_of(&self, name: &str) -> usize {
        self.program.buffers.get_index_of(split_view(name).0).expect("adding a step checks its names")
    }

    /// The buffer among `slots` that a name or a view means.
    fn buffer_in(&self, slots: &[Rc<Slot>], name: &str) -> Buffer {
        let whole = &slots[self.place_of(name)].buffer;
        self.program.view(name).and_then(|view| view.of(whole)).expect("adding a step checks its views")
    }

    fn add_copy(&mut self, ctx: &Context, pool: &mut Slots) -> Result<()> {
        let slots = self.placing.slots(ctx, &self.program, pool, self.seed)?;
        let buffer = |name: &str| self.buffer_in(&slots, name);
        let bind = |((name, step), plan): ((&String, &super::Step), &Plan)| {
            BoundStep::new(ctx, &step.action, plan.kernel.as_ref(), buffer)
                .map_err(|error| if self.plans.len() > 1 { error.within(format_args!("step `{name}`")) } else { error })
        };
        let steps = self.program.steps.iter().zip(&self.plans).map(bind).collect::<Result<_>>()?;
        self.copies.push(BufferSet { slots, steps });
        Ok(())
    }

    /// A variable is set once, unless its buffer resets or two steps fill it differently.
    fn set_symbols(&mut self, ctx: &Context) -> Result<()> {
        let bindings = &self.placing.bindings;
        let sources: HashMap<_, _> = bindings.iter().map(|each| (each.variable.address(), each.place)).collect();
        let conflicting = bindings.iter().any(|each| sources[&each.variable.address()] != each.place);
        for Binding { step, variable, place } in bindings {
            let spec = &self.program.buffers[*place];
            if conflicting || spec.resets || spec.is_output {
                self.plans[*step].symbols.push((variable.clone(), *place));
            }
        }
        self.refill_symbols(ctx)
    }

    /// Keeps the first contents of each variable that nothing else fills before every run.
    fn save_variables(&mut self, ctx: &Context) -> Result<()> {
        let copied = self.plans.iter().flat_map(|plan| &plan.symbols).map(|(variable, index)| (variable, *index));
        let storage = |index: usize| self.program.buffers[index].shape.storage_bytes();
        let refilled: HashSet<_> = copied
            .chain(self.placing.output_variables())
            .map(|(variable, index)| (variable.address(), storage(index)))
            .collect();
        let mut saved = Vec::new();
        for kernel in self.one_kernel_of_each_module() {
            for (name, variable) in kernel.writable_variables(ctx)? {
                if !refilled.contains(&(variable.address(), variable.shape().storage_bytes())) {
                    saved.push((name, Rc::new(Slot::of_variable(ctx, variable)?)));
                }
            }
        }
        self.variables = saved;
        Ok(())
    }

    pub fn variables(&self) -> impl Iterator<Item = (&String, &Rc<Slot>)> {
        self.variables.iter().map(|(name, slot)| (name, slot))
    }

    pub fn has_symbols(&self) -> bool {
        self.placing.has_variables()
    }

    /// Queues filling the variables from the first copy of the buffers, as they are now.
    pub fn refill_symbols(&self, ctx: &Context) -> Result<()> {
        self.placing
            .bindings
            .iter()
            .try_for_each(|each| each.variable.copy_from(ctx, &self.slots_of(0)[each.place].buffer))
    }

    pub fn slots_of(&self, copy: usize) -> &[Rc<Slot>] {
        &self.copies[copy].slots
    }

    /// Has the next runs use the copies in order, from the first.
    pub fn rewind(&mut self) {
        self.last_used = self.copies.len() - 1;
    }

    /// Adds a copy of the buffers from each of `pools` that it has none from yet. Rivals then share those too.
    pub fn add_copies(&mut self, ctx: &Context, pools: &mut [Slots]) -> Result<()> {
        for pool in pools.iter_mut().skip(self.copies.len() - 1) {
            self.add_copy(ctx, pool)?;
        }
        Ok(())
    }

    /// The buffers that the last run used, in the program's order.
    pub fn slots(&self) -> &[Rc<Slot>] {
        &self.copies[self.last_used].slots
    }

    pub fn named_slots(&self) -> impl Iterator<Item = (&String, &Rc<Slot>)> {
        self.program.buffers.keys().zip(self.slots())
    }

    pub fn resets(&self) -> bool {
        !self.resetting.is_empty()
    }

    /// Those of its own kernels, without a library's.
    pub fn launches(&self) -> impl Iterator<Item = &Launch> {
        self.copies[0].steps.iter().flat_map(BoundStep::launches)
    }

    /// The bytes of each launch's arguments. A library's call counts as one launch.
    pub fn argument_sizes(&self) -> impl Iterator<Item = usize> {
        self.copies[0].steps.iter().flat_map(BoundStep::argument_sizes)
    }

    /// The number of launches of each step. Empty if steps may overtake each other.
    pub fn launches_in_order(&self) -> Vec<usize> {
        let steps = self.copies[0].steps.iter().filter(|_| self.side_streams.is_empty());
        steps.map(|step| step.argument_sizes().count()).collect()
    }

    pub fn makers(&self) -> Makers {
        let listed = |names: Vec<&str>| (!names.is_empty()).then(|| join(names, "; "));
        Makers {
            compiler: listed(distinct(self.launches().filter_map(Launch::compiler))),
            library: listed(distinct(self.copies[0].steps.iter().filter_map(BoundStep::library))),
        }
    }

    fn kernels(&self) -> impl Iterator<Item = &Kernel> {
        self.plans.iter().filter_map(|plan| plan.kernel.as_ref())
    }

    fn one_kernel_of_each_module(&self) -> impl Iterator<Item = &Kernel> {
        IndexMap::<_, _>::from_iter(self.kernels().map(|kernel| (kernel.module_identity(), kernel))).into_values()
    }

    /// The file and line of what suggests that a kernel relies on lockstep, where the device has none.
    pub fn lockstep_sign(&self) -> Option<&String> {
        self.kernels().find_map(|kernel| kernel.declared().lockstep_sign.as_ref())
    }

    pub fn may_use_shared_memory(&self) -> bool {
        self.kernels().any(|kernel| !kernel.declared().has_no_shared_memory)
    }

    /// What its sources were compiled without.
    pub fn left_out(&self) -> LeftOut {
        self.one_kernel_of_each_module().map(Kernel::left_out).collect()
    }

    pub fn copies(&self) -> usize {
        self.copies.len()
    }

    /// Makes or frees copies of the buffers until there are `wanted`.
    pub fn set_copies(&mut self, ctx: &Context, wanted: usize) -> Result<()> {
        if wanted < self.copies.len() {
            self.check_guards(ctx)?;
            self.copies.truncate(wanted);
            self.last_used = 0;
        }
        while self.copies.len() < wanted {
            self.add_copy(ctx, &mut Slots::default())?;
        }
        Ok(())
    }

    /// Queues the refill of the `:reset` buffers.
    pub fn reset(&self, ctx: &Context) -> Result<()> {
        self.resetting.iter().try_for_each(|&place| self.slots()[place].restore(ctx))
    }

    /// Queues the refill of every buffer and variable that a run has changed.
    pub fn restore_changed(&self, ctx: &Context) -> Result<()> {
        let all = self.slots().iter().chain(self.variables().map(|(_, slot)| slot));
        all.filter(|slot| slot.dirty.get()).try_for_each(|slot| slot.restore(ctx))
    }

    pub fn check_guards(&self, ctx: &Context) -> Result<()> {
        let all = || self.copies.iter().flat_map(|copy| self.program.buffers.keys().zip(&copy.slots));
        let hint = || self.program.index_hint().unwrap_or_default();
        // A long overrun also reaches the start of the next buffer, which is not the one to blame.
        [true, false].into_iter().try_for_each(|past_the_end| {
            all().try_for_each(|(name, slot)| slot.check_guards(ctx, name, past_the_end, hint))
        })
    }

    /// A step's launch with another build of its kernel, whose variables are made what the step would find.
    pub fn launch_in_place_of(&self, ctx: &Context, step: usize, call: &KernelCall, other: &Kernel) -> Result<Launch> {
        let plan = &self.plans[step];
        plan.set_symbols(ctx, self.slots_of(0))?;
        let own = plan.kernel.as_ref().map(|kernel| kernel.writable_variables(ctx)).transpose()?;
        let own = HashMap::<_, _>::from_iter(own.unwrap_or_default());
        for (name, variable) in other.writable_variables(ctx)? {
            own.get(&name).map_or(Ok(()), |contents| variable.copy_from(ctx, contents))?;
        }
        bind_call(ctx, other, call, |name| self.buffer_in(self.slots_of(0), name))
    }

    /// Queues one step alone, on the context's own stream.
    pub fn run_step(&self, ctx: &Context, step: usize) -> Result<()> {
        self.plans[step].set_symbols(ctx, self.slots_of(0))?;
        self.copies[0].steps[step].queue(ctx, drop)
    }

    /// Queues one run, on the next copy of the buffers. `marks` has a pair of events for each step, or is empty.
    /// `before_launch` is told the bytes of each launch's arguments.
    #[inline]
    pub fn run(&mut self, ctx: &Context, marks: &[[Event; 2]], mut before_launch: impl FnMut(usize)) -> Result<()> {
        RUNS.set(RUNS.get() + 1);
        self.last_used = if self.last_used + 1 == self.copies.len() { 0 } else { self.last_used + 1 };
        if let Some(fork) = &self.fork {
            fork.record(ctx)?;
            self.side_streams.values().try_for_each(|(stream, _)| stream.order_after(fork))?;
        }
        let BufferSet { slots, steps } = &self.copies[self.last_used];
        for (place, (plan, step)) in self.plans.iter().zip(steps).enumerate() {
            let stream = if plan.stream == 0 { ctx } else { &self.side_streams[&plan.stream].0 };
            plan.waits_for
                .iter()
                .flat_map(|&earlier| &self.plans[earlier].done)
                .try_for_each(|event| stream.order_after(event))?;
            plan.set_symbols(stream, slots)?;
            marks.get(place).map_or(Ok(()), |[start, _]| start.record(stream))?;
            step.queue(stream, &mut before_launch)?;
            marks.get(place).map_or(Ok(()), |[_, stop]| stop.record(stream))?;
            plan.done.iter().try_for_each(|done| done.record(stream))?;
        }
        self.side_streams
            .values()
            .try_for_each(|(stream, join)| join.record(stream).and_then(|()| ctx.order_after(join)))
    }
}
