//! Compiles a space for a GPU that need not be there, and runs nothing.

use super::TuneOptions;
use super::candidates::CandidateSet;
use super::compiles::{CodeKeys, Compiles};
use super::plan::Plan;
use crate::code::{Built, kernels_of};
use crate::device::toolchain_for;
use crate::error::{Blame, Error, Result};
use crate::results::{DeviceInfo, Measurement, Report, ReportKind, Time, Tuning, Warning, WarningKind};
use crate::search::{Point, Strategy};
use crate::study::compilers::{Compilers, Compiling};
use crate::study::measure::new_report;
use crate::timing::{Control, Options};
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

pub(super) fn compile_only(set: &dyn CandidateSet, arch: &str, tune: &TuneOptions) -> Result<Report> {
    let began = Instant::now();
    let (target, toolchain) = toolchain_for(arch)?;
    // With no times, a model has nothing to learn from.
    let strategy = match tune.chosen_strategy() {
        Strategy::Model => Strategy::Random,
        other => other,
    };
    let tune = &TuneOptions { strategy: Some(strategy), ..tune.clone() };
    let listing = set.choices().list(tune.chosen_strategy(), &tune.options.control)?;
    set.model(listing.as_ref())?;
    let mut plan = Plan::new(&set.choices(), listing, tune)?;
    let options = Options { control: Control::default(), ..tune.options.clone() };
    let mut compiles = Compiles::new(Compilers::new(tune.jobs, false, toolchain, options));

    let results = compile_each(set, &mut plan, &mut compiles, tune, began)?;

    let mut warnings = Vec::new();
    if results.len() < plan.planned {
        let kind = if tune.options.control.is_stopped() { WarningKind::Interrupted } else { WarningKind::BudgetSpent };
        let message = format!("only {} of {} candidates were compiled", results.len(), plan.planned);
        warnings.push(Warning::new(kind, message));
    }
    let tuning = Tuning {
        space: set.tuned_names(),
        checked_against: "nothing".into(),
        compile_only: true,
        compiles: Some(compiles.count()),
        compile_ms: Time::from(began.elapsed()).as_millis(),
        ..plan.summary()
    };
    let report = new_report(&absent_device(target), results, &tune.options, began);
    Ok(Report { kind: ReportKind::Tuning, tuning: Some(tuning), warnings, ..report })
}

/// Compiles what the plan proposes, until that ends, the budget is spent or the run is stopped.
fn compile_each(
    set: &dyn CandidateSet,
    plan: &mut Plan,
    compiles: &mut Compiles,
    tune: &TuneOptions,
    began: Instant,
) -> Result<Vec<Measurement>> {
    let control = &tune.options.control;
    let mut pending = VecDeque::new();
    let mut results = Vec::new();
    while !control.is_stopped() && tune.budget.is_none_or(|budget| began.elapsed() < budget) {
        while pending.len() < 2 * compiles.compilers.jobs()
            && let Some(point) = plan.propose()?
        {
            pending.push_back((point, start_compiling(set, point, compiles)));
        }
        let Some((point, compiling)) = pending.pop_front() else { break };
        let (name, params) = set.label(point);
        control.report("compiling", results.len() as f64 / plan.planned as f64, || name.clone());
        let result = match compiling.and_then(|compiling| describe(&compiling.wait(control)?)) {
            Err(Error::Interrupted) => break,
            Err(error) if error.blame() != Blame::Workload => return Err(error),
            Err(error) => Measurement::failed("", &Error::Compile(error.to_string())),
            Ok(result) => result,
        };
        results.push(Measurement { name, params, ..result });
    }
    Ok(results)
}

fn start_compiling(set: &dyn CandidateSet, point: Point, compiles: &mut Compiles) -> Result<Compiling> {
    let program = Arc::new(set.program(point)?.unwrap_or_default());
    let keys = CodeKeys::of(&program);
    compiles.start(program, keys)
}

fn absent_device(target: String) -> DeviceInfo {
    let mut device = DeviceInfo::of_backend("none");
    device.name = format!("compiled for {target}");
    device.arch = target.split(':').next().unwrap_or_default().into();
    device.target = target;
    device
}

fn describe(modules: &[Built]) -> Result<Measurement> {
    let kernels = modules.iter().map(kernels_of).collect::<Result<Vec<_>>>()?.concat().concat();
    Ok(Measurement { kernels, compiler: modules.iter().find_map(|built| built.compiler.clone()), ..Default::default() })
}
