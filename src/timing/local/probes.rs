//! Runs that change what a right kernel cannot depend on: the bytes beyond its buffers, the order of its threads, and
//! how often it has run.

use super::batch_timer::BatchTimer;
use super::resources::TimingResources;
use super::workload::{LoadedWorkload, Work};
use crate::device::Buffer;
use crate::error::{Error, Result};
use crate::results::Method;
use crate::timing::{Request, Samples};
use crate::verify::{Criterion, Expectation, Pair, compare_by, has_changed_widely, sample_checksum};
use crate::workload::{Draw, Prepared, Slot};
use indexmap::IndexMap;
use std::rc::Rc;

/// Outputs may also differ by chance, so a disturbance must change them this often, with a plain run between that does not.
const CONFIRMATIONS: usize = 2;

/// The launches in a row over which a kernel that keeps state in a variable must stay right.
const LAUNCHES_IN_A_ROW: usize = 16;

/// Far from any seed that a user would give.
const OTHER_SEEDS: u64 = 1 << 63;

/// Repeated, these are a NaN, a huge float and a hugely negative one. `fmaxf` and `fminf` pass over a NaN.
const POISONS: [u8; 3] = [0xff, 0x7b, 0xfb];

#[derive(Clone, Copy, Default)]
struct Disturbance<'s> {
    /// The buffers that have `poison` on both sides.
    poisoned: &'s [Rc<Slot>],
    poison: u8,
    is_reversed: bool,
    /// The launches before it, whose variables are not put back.
    earlier_launches: usize,
}

type Results = IndexMap<String, Buffer>;

struct Prober<'p, 'a> {
    resources: &'p mut TimingResources,
    workload: &'p mut LoadedWorkload<'a>,
    /// It gives the tolerances, and names the results that count. If it names none, all do.
    expectation: &'p Expectation,
    spent: Samples,
}

/// Fails if a program's results depend on what lies beyond a buffer. With `checked`, it also fails if they depend on the
/// order of its threads, or on how often it has run. The answer has only the cost.
pub(super) fn probe(
    resources: &mut TimingResources,
    workload: &mut LoadedWorkload,
    checked: Option<&Expectation>,
) -> Result<Samples> {
    let can_repeat = workload.slots().all(|(_, slot)| slot.can_restore());
    let Work::Program(prepared) = &mut workload.work else { return Ok(Samples::default()) };
    if !can_repeat || prepared.program.calls().next().is_none() {
        return Ok(Samples::default());
    }
    prepared.set_copies(&resources.ctx, 1)?;
    workload.refresh(&resources.ctx, true)?;
    let unchecked = Expectation::default();
    let mut prober = Prober::new(resources, workload, checked.unwrap_or(&unchecked));
    prober.probe(checked.is_some())?;
    if checked.is_some() {
        prober.look_for_counted_launches()?;
    }
    Ok(prober.spent)
}

/// Refuses a kernel that may rely on a wave's lanes running in step, and that does. It is left as if it had not run.
pub(super) fn check_order_of_lanes(resources: &mut TimingResources, workload: &mut LoadedWorkload) -> Result<()> {
    let Some(sign) = workload.program().and_then(|prepared| prepared.lockstep_sign()).cloned() else { return Ok(()) };
    let ctx = resources.ctx.clone();
    workload.refresh(&ctx, true)?;
    let expectation = Expectation::default();
    let mut prober = Prober::new(resources, workload, &expectation);
    let forward = prober.copy_of_results()?;
    let changed = prober.result_changed_by(Disturbance { is_reversed: true, ..Default::default() }, &forward)?;
    workload.refresh(&ctx, true)?;
    workload.runs = 0;
    workload.changed.clear();
    match changed {
        None => Ok(()),
        Some(name) => Err(Error::Compile(format!(
            "{sign}: `{name}` depends on the order of a wave's lanes, so the kernel relies on lockstep, which the cpu back end does not have; put __syncwarp() between its steps on shared memory, or run it on a GPU"
        ))),
    }
}

impl<'p, 'a> Prober<'p, 'a> {
    fn new(
        resources: &'p mut TimingResources,
        workload: &'p mut LoadedWorkload<'a>,
        expectation: &'p Expectation,
    ) -> Self {
        Prober { resources, workload, expectation, spent: Samples::default() }
    }

    fn probe(&mut self, varies_order: bool) -> Result<()> {
        let all = Vec::from_iter(self.workload.slots().map(|(_, slot)| slot.clone()));
        // Most kernels give the same bits every time, which takes no memory to show.
        let usual_checksums = self.checksums_after(Disturbance::default())?;
        for poison in POISONS {
            let is_reversed = varies_order && poison == POISONS[0];
            if self.checksums_after(Disturbance { poisoned: &all, poison, is_reversed, earlier_launches: 0 })?
                == usual_checksums
            {
                continue;
            }
            let usual = self.copy_of_results()?;
            self.look_for_stray_read(&all, poison, &usual)?;
            if is_reversed {
                self.look_for_race(&usual)?;
            }
        }
        Ok(())
    }

    fn look_for_stray_read(&mut self, all: &[Rc<Slot>], poison: u8, usual: &Results) -> Result<()> {
        let around = |poisoned| Disturbance { poisoned, poison, ..Default::default() };
        if self.result_changed_by(around(all), usual)?.is_none() {
            return Ok(());
        }
        let names = Vec::from_iter(self.workload.slots().map(|(name, _)| name.clone()));
        for (buffer, slot) in names.iter().zip(all) {
            if let Some(result) = self.result_surely_changed_by(around(std::slice::from_ref(slot)), usual)? {
                return Err(Error::Fault(format!(
                    "a kernel reads outside the buffer `{buffer}` ({}), and `{result}` depends on what lies there; check its bounds test, the grid and the size arguments",
                    slot.spec.shape
                )));
            }
        }
        Ok(())
    }

    fn look_for_race(&mut self, usual: &Results) -> Result<()> {
        match self.result_surely_changed_by(Disturbance { is_reversed: true, ..Default::default() }, usual)? {
            None => Ok(()),
            Some(result) => Err(Error::Wrong(format!(
                "`{result}` depends on the order in which threads or blocks run; look for a missing barrier or a write that should be atomic, or mark it :scratch if any order is right"
            ))),
        }
    }

    /// A kernel whose second launch differs needs its host to clear the variable. One whose second does not seems to
    /// need no such thing, and so would be shipped without it.
    fn look_for_counted_launches(&mut self) -> Result<()> {
        let is_changed = self.workload.is_changed();
        let Some((variable, _)) = self.workload.variables().find(|(_, slot)| is_changed(slot)) else { return Ok(()) };
        let variable = variable.clone();
        let usual = self.copy_of_results()?;
        let after = |earlier_launches| Disturbance { earlier_launches, ..Default::default() };
        if self.result_changed_by(after(1), &usual)?.is_some() {
            return Ok(());
        }
        match self.result_surely_changed_by(after(LAUNCHES_IN_A_ROW - 1), &usual)? {
            None => Ok(()),
            Some(result) => Err(Error::Wrong(format!(
                "`{result}` is the same in its first two launches and not in later ones, since the variable `{variable}` keeps its value between them"
            ))),
        }
    }

    fn result_surely_changed_by(&mut self, disturbance: Disturbance, usual: &Results) -> Result<Option<String>> {
        let mut changed = None;
        for _ in 0..CONFIRMATIONS {
            changed = self.result_changed_by(disturbance, usual)?;
            if changed.is_none() || self.result_changed_by(Disturbance::default(), usual)?.is_some() {
                return Ok(None);
            }
        }
        Ok(changed)
    }

    /// The first result that is then outside its tolerance.
    fn result_changed_by(&mut self, disturbance: Disturbance, usual: &Results) -> Result<Option<String>> {
        self.run(disturbance)?;
        let Expectation { tolerances, typical, .. } = self.expectation;
        for (name, slot) in self.results() {
            let Some(expected) = usual.get(name) else { return Ok(Some(name.clone())) };
            let pairs = [Pair::new(name, &slot.buffer, expected)];
            let criterion = Criterion::EachElement { scale: 1.0 };
            if compare_by(&self.resources.ctx, &pairs, tolerances, typical, criterion)?.flaw.is_some() {
                return Ok(Some(name.clone()));
            }
        }
        Ok(None)
    }

    fn checksums_after(&mut self, disturbance: Disturbance) -> Result<Vec<u64>> {
        self.run(disturbance)?;
        self.results().map(|(_, slot)| sample_checksum(&self.resources.ctx, &slot.buffer, u64::MAX)).collect()
    }

    /// Of a plain run.
    fn copy_of_results(&mut self) -> Result<Results> {
        self.run(Disturbance::default())?;
        self.results().map(|(name, slot)| Ok((name.clone(), slot.buffer.duplicate(&self.resources.ctx)?))).collect()
    }

    fn results(&self) -> impl Iterator<Item = (&String, &Slot)> {
        let named = Vec::from_iter(self.expectation.values.names());
        self.workload.results().filter(move |(name, _)| named.is_empty() || named.contains(name))
    }

    /// Runs once on fresh buffers. A large input is only sampled for changes, as reading it all may take far longer.
    fn run(&mut self, disturbance: Disturbance) -> Result<()> {
        let ctx = self.resources.ctx.clone();
        let has_shared_memory = self.workload.program().is_some_and(Prepared::may_use_shared_memory);
        if disturbance.is_reversed && ctx.capabilities().uses_host_cores && has_shared_memory {
            self.leave_other_values()?;
        }
        self.workload.refresh(&ctx, false)?;
        for _ in 0..disturbance.earlier_launches {
            self.launch()?;
            self.workload.variables().for_each(|(_, slot)| slot.dirty.set(false));
            self.workload.restore_markers(&ctx)?;
        }
        disturbance.poisoned.iter().try_for_each(|slot| slot.buffer.poison_guards(&ctx, disturbance.poison))?;
        ctx.reverse_threads(disturbance.is_reversed);
        let launched = self.launch();
        ctx.reverse_threads(false);
        launched?;
        disturbance.poisoned.iter().try_for_each(|slot| slot.buffer.set_guards(&ctx))?;
        self.workload.note_changes(&ctx, |slot| has_changed_widely(&ctx, slot)).map(drop)
    }

    /// Runs on other values, so that a read which comes too early does not find the right value from the run before.
    fn leave_other_values(&mut self) -> Result<()> {
        let ctx = self.resources.ctx.clone();
        self.workload.refresh(&ctx, false)?;
        let inputs = self.workload.slots().map(|(_, slot)| slot.clone());
        let drawn = Vec::from_iter(inputs.filter(|slot| slot.spec.has_values() && !slot.is_adopted()));
        for (slot, seed) in drawn.iter().zip(OTHER_SEEDS..) {
            slot.redraw(&ctx, Draw { varies: slot.spec.has_floats_to_vary(), ..Draw::of_seed(seed) })?;
            // A dirty buffer would be refilled before the run.
            slot.dirty.set(false);
        }
        let launched = self.launch();
        drawn.iter().for_each(|slot| slot.dirty.set(true));
        launched
    }

    fn launch(&mut self) -> Result<()> {
        let timer = BatchTimer::new(self.resources, self.workload, false);
        let run = timer.and_then(|timer| timer.take(&Request::new(Method::Events, 1, 1)));
        self.spent.add_cost_of(&run.map_err(|error| self.workload.after_failure(error))?);
        Ok(())
    }
}
