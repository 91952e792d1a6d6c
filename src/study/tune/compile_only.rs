//! Compiles a space for a GPU that need not be there, and runs nothing.

use super::TuneOptions;
use super::candidates::CandidateSet;
use super::compiles::{CodeKeys, Compiles};
use super::plan::Plan;
use crate::code::{Built, kernels_of};
use crate::device::toolchain_for;
use crate::error::{Blame, Error, Result};
use crate::results::{DeviceInfo, Measurement, Report, ReportKind, Time, Tuning, Warning, WarningKind};
use crate::search::Strategy;
use crate::study::compilers::Compilers;
use crate::study::measure::new_report;
use crate::timing::{Control, Options};
use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

pub(super) fn compile_only(set: &dyn CandidateSet, arch: &str, tune: &TuneOptions) -> Result<Report> {
    let (began, control) = (Instant::now(), &tune.options.control);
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

    let (mut pending, mut results) = (VecDeque::new(), Vec::new());
    while !control.is_stopped() && tune.budget.is_none_or(|budget| began.elapsed() < budget) {
        while pending.len() < 2 * compiles.compilers.jobs()
            && let Some(point) = plan.propose()?
        {
            let program = set.program(point).map(|program| Arc::new(program.unwrap_or_default()));
            pending.push_back((
                point,
                program.and_then(|program| compiles.start(program.clone(), CodeKeys::of(&program))),
            ));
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

    let cut_short = (results.len() < plan.planned).then(|| {
        let kind = if control.is_stopped() { WarningKind::Interrupted } else { WarningKind::BudgetSpent };
        Warning::new(kind, format!("only {} of {} candidates were compiled", results.len(), plan.planned))
    });
    let tuning = Tuning {
        space: set.tuned_names(),
        checked_against: "nothing".into(),
        compile_only: true,
        compiles: Some(compiles.count()),
        compile_ms: Time::from(began.elapsed()).as_millis(),
        ..plan.summary()
    };
    let mut device = DeviceInfo::of_backend("none");
    device.name = format!("compiled for {target}");
    device.arch = target.split(':').next().unwrap_or_default().into();
    device.target = target;
    let report = new_report(&device, results, &tune.options, began);
    Ok(Report { kind: ReportKind::Tuning, tuning: Some(tuning), warnings: Vec::from_iter(cut_short), ..report })
}

fn describe(modules: &[Built]) -> Result<Measurement> {
    let kernels = modules.iter().map(kernels_of).collect::<Result<Vec<_>>>()?.concat();
    Ok(Measurement { kernels, compiler: modules.iter().find_map(|built| built.compiler.clone()), ..Default::default() })
}
