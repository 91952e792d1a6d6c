//! Runs a program on the cpu back end, and watches a sample of the blocks of each of its kernels.

use super::model::MemoryModel;
use super::places::{Places, Watched, Weights};
use super::races::Races;
use super::regions::Region;
use super::undo::Undo;
use super::watcher::{Halt, Watcher};
use crate::code::{Built, Code, Toolchain};
use crate::device::{Context, Kernel, Launch};
use crate::error::{Error, Result, input};
use crate::results::{Access, Space};
use crate::workload::{Action, KernelCall, Prepared, Program};
use serde::{Deserialize, Serialize};
use std::collections::HashMap;

/// No further block of a program is begun after so many branches and accesses.
const OBSERVATIONS: u64 = 1 << 24;
/// The first, the last and one from the middle are watched however long they take.
const LEAST_BLOCKS: u64 = 3;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Purpose {
    Counting,
    FindingStray,
    FindingRace,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Findings {
    pub accesses: Vec<Access>,
    /// An access out of bounds, or the race that was looked for, in words.
    pub flaw: Option<String>,
}

/// A kernel that reports what it does.
struct ObservedKernel<'a> {
    kernel: Kernel,
    image: &'a [u8],
}

/// # Safety
/// The program's kernels run in this process, which has the cpu back end open as `ctx`.
pub(crate) unsafe fn observe(
    ctx: &Context,
    prepared: &Prepared,
    model: &MemoryModel,
    purpose: Purpose,
) -> Result<Findings> {
    let program = &prepared.program;
    let toolchain = Toolchain::Observed { wave_size: model.wave_size };
    let modules = program.modules();
    let build = |(code, entries): (&&Code, &indexmap::IndexSet<_>)| {
        toolchain.build(&(*code).clone().with_lines(), &Vec::from_iter(entries.iter().cloned()))
    };
    let built = modules.iter().map(build).collect::<Result<Vec<Built>>>()?;
    let mut kernels = HashMap::new();
    for ((code, entries), built) in modules.iter().zip(&built) {
        for ((entry, kernel), (image, _)) in
            entries.iter().zip(unsafe { Kernel::load_all(ctx, built) }?).zip(&built.entries)
        {
            kernels.insert((*code, entry), ObservedKernel { kernel, image: &built.images[*image] });
        }
    }

    let watched_steps = watched_steps(program);
    let last_step = watched_steps.keys().copied().max().unwrap_or(0);
    let buffers = buffers_of(prepared);
    let mut places = Places::default();
    let mut stray = None;
    prepared.reset(ctx)?;
    for (index, step) in program.steps.values().enumerate().take(last_step + 1) {
        if let (Action::Kernel(call), Some(&launches)) = (&step.action, watched_steps.get(&index)) {
            let observed = &kernels[&(&call.code, &call.entry)];
            let launch = prepared.launch_in_place_of(ctx, index, call, &observed.kernel)?;
            let mut watcher = Watcher::new(model, observed.image, &call.code, &buffers, call.config()?);
            watcher.races = (purpose == Purpose::FindingRace).then(Races::default);
            watcher.undo = (index < last_step).then(Undo::default);
            let of_middle = watch_blocks(ctx, &launch, call, &mut watcher, OBSERVATIONS / watched_steps.len() as u64)?;
            if let Some(undo) = watcher.undo.take() {
                // SAFETY: the buffers and the module are alive, and the stream is idle.
                unsafe { undo.restore() };
            }
            let watched = Watched { kernel: observed.kernel.name(), watcher: &watcher };
            stray = stray.or(watcher.stray.map(|stray| watched.stray_in_words(stray)));
            if let Some(flaw) = flaw_of(&watched, purpose)? {
                return Ok(Findings { flaw: Some(flaw), ..Default::default() });
            }
            places.add(&watched, &Weights { of_middle, launches: launches as f64 });
        }
        if index < last_step {
            prepared.run_step(ctx, index)?;
        }
    }
    Ok(Findings { accesses: places.finish(model), flaw: stray })
}

/// The steps with kernels, each with how many it stands for: the first of a group's repeats stands for all.
fn watched_steps(program: &Program) -> HashMap<usize, u64> {
    let mut first_of_name = HashMap::new();
    let mut launches = HashMap::new();
    for (index, (name, step)) in program.steps.iter().enumerate() {
        if matches!(step.action, Action::Kernel(_)) {
            let first = *first_of_name.entry(step.repeat_of.as_ref().unwrap_or(name)).or_insert(index);
            *launches.entry(first).or_default() += 1;
        }
    }
    launches
}

fn buffers_of(prepared: &Prepared) -> Vec<Region> {
    let regions = prepared.named_slots().map(|(name, slot)| Region {
        name: name.clone(),
        start: slot.buffer.address(),
        bytes: slot.buffer.shape().storage_bytes(),
        space: Some(Space::Global),
    });
    regions.collect()
}

/// The first, the last, and then the others in an order whose every start is spread evenly over them.
fn sampling_order(blocks: u64) -> impl Iterator<Item = u64> {
    fn common_divisor(a: u64, b: u64) -> u64 {
        if b == 0 { a } else { common_divisor(b, a % b) }
    }
    let middle = blocks.saturating_sub(2);
    let golden_step = (middle as f64 * (5f64.sqrt() - 1.0) / 2.0) as u64;
    let step = (golden_step..).find(|&step| common_divisor(step, middle) == 1).unwrap_or(1);
    let others = (1..=middle).map(move |turn| 1 + (u128::from(turn) * u128::from(step) % u128::from(middle)) as u64);
    [0, blocks - 1].into_iter().take(blocks.min(2) as usize).chain(others)
}

/// Gives how many blocks each one from the middle stands for.
fn watch_blocks(ctx: &Context, launch: &Launch, call: &KernelCall, watcher: &mut Watcher, budget: u64) -> Result<f64> {
    let blocks = call.config()?.block_count();
    for (done, block) in (0..).zip(sampling_order(blocks)) {
        let has_found_race = watcher.races.as_ref().is_some_and(Races::is_settled);
        if watcher.halt.is_some() || has_found_race {
            break;
        }
        if done >= LEAST_BLOCKS && watcher.observations > budget {
            return Ok((blocks - 2) as f64 / (done - 2) as f64);
        }
        watcher.start_block(block, done >= 2);
        launch.observe(ctx, block, watcher)?;
        watcher.finish_wave();
    }
    Ok(1.0)
}

/// What was looked for, if it was found. A launch that could not be watched to its end is an error.
fn flaw_of(watched: &Watched, purpose: Purpose) -> Result<Option<String>> {
    let watcher = watched.watcher;
    let stray = watcher.stray.map(|stray| watched.stray_in_words(stray));
    let race = watcher.races.as_ref().and_then(Races::found).map(|race| watched.race_in_words(race));
    match (purpose, watcher.halt) {
        (Purpose::FindingStray, _) if stray.is_some() => Ok(stray),
        (Purpose::FindingRace, _) if race.is_some() || stray.is_some() => Ok(race.or(stray)),
        (_, None) => Ok(None),
        (_, Some(Halt::Strayed)) => Err(Error::Fault(stray.unwrap_or_default())),
        (_, Some(Halt::Waits { site })) => {
            Err(input!("at {}, it waits for another block, and blocks are watched one at a time", watched.line(site)))
        }
        (_, Some(Halt::NoSymbols)) => {
            Err(input!("{} was compiled without its symbols; check its flags", watched.kernel))
        }
    }
}

#[test]
fn the_order_of_sampling_has_each_block_once_and_spreads_early() {
    for blocks in (1..40).chain([1000, 1024]) {
        let mut order = Vec::from_iter(sampling_order(blocks));
        order.sort_unstable();
        assert_eq!(order, Vec::from_iter(0..blocks));
    }
    let tenths =
        std::collections::BTreeSet::from_iter(sampling_order(1 << 20).take(16).map(|block| (block * 10) >> 20));
    assert_eq!(tenths.len(), 10);
}
