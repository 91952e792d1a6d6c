//! Watches a program's source on the CPU, in a worker of its own, so that no time is changed by it.

use crate::analysis::accesses::{Findings, MemoryModel, Purpose};
use crate::code::Toolchain;
use crate::error::{Error, Result, input, require};
use crate::isolate::Runner;
use crate::results::{Device, Measurement, Warning, WarningKind};
use crate::timing::Options;
use crate::timing::local::Executable;
use crate::workload::Program;
use std::sync::Arc;
use std::time::Duration;

/// The GPU that is counted for where there is none.
const USUAL_ARCH: &str = "gfx942";
/// A failure is reported without its line rather than later than this.
const LONGEST_SEARCH: Duration = Duration::from_secs(20);

fn is_on_cpu(timer: &Runner) -> bool {
    timer.device.info.device() == Device::Cpu
}

fn model_for(timer: &Runner) -> Result<MemoryModel> {
    let own = if is_on_cpu(timer) { USUAL_ARCH } else { &timer.device.info.arch };
    MemoryModel::of(timer.options.arch.as_deref().unwrap_or(own))
}

pub(in crate::study) fn check_has_source(program: &Program) -> Result<()> {
    let name = &program.name;
    require!(program.calls().next().is_some(), "accesses are counted in a kernel's source, and `{name}` has only ops");
    if let Some(call) = program.calls().find(|call| !call.code.is_source()) {
        return Err(input!("accesses are counted in a kernel's source, and {} is compiled code", call.code.name()));
    }
    require!(
        !program.has_adopted_buffers(),
        "accesses are counted on the CPU, which cannot reach the caller's device memory; give arrays or shapes"
    );
    Ok(())
}

/// Its code is kept only if that is for the cpu back end, with the model's waves.
fn for_watching(executable: &Executable, model: &MemoryModel, timer: &Runner) -> Executable {
    let code = executable.code.clone().filter(|_| is_on_cpu(timer) && model.wave_size == timer.device.info.wave_size);
    Executable { code, ..Executable::new(0, (*executable.program).clone(), executable.seed) }
}

fn watch(executable: Executable, model: MemoryModel, purpose: Purpose, options: &Options) -> Result<Findings> {
    let program = executable.program.clone();
    check_has_source(&program)?;
    let options = Options { worker_is_quiet: true, ..options.clone() };
    let mut runner = Runner::open(&Device::Cpu.into(), false, &options)?;
    let code = match &executable.code {
        Some(code) => code.clone(),
        None => Arc::new(runner.compile(&program, &Toolchain::Host { wave_size: model.wave_size })?),
    };
    let mut declared = code.iter().flat_map(|built| &built.declared);
    if purpose == Purpose::FindingRace && declared.all(|kernel| kernel.has_no_shared_memory) {
        return Ok(Findings::default());
    }
    if purpose != Purpose::Counting {
        runner.distrust();
    }
    runner.load(&Executable { code: Some(code), ..executable })?;
    runner.observe(0, model, purpose)
}

/// Gives a result its accesses. `timer` is what timed it.
pub(in crate::study) fn add_accesses(result: &mut Measurement, executable: &Executable, timer: &Runner) -> Result<()> {
    check_has_source(&executable.program)?;
    timer.options.control.report("counting", 1.0, || executable.program.name.clone());
    let model = model_for(timer)?;
    let findings = watch(for_watching(executable, &model, timer), model, Purpose::Counting, &timer.options);
    let Findings { accesses, flaw } = findings.map_err(|error| match error {
        Error::Interrupted => error,
        Error::Compile(_) => input!("the accesses cannot be counted, since the CPU cannot run this source: {error}"),
        _ => input!("the accesses cannot be counted: {error}"),
    })?;
    result.accesses = accesses;
    result.warnings.extend(flaw.map(|flaw| Warning::new(WarningKind::StrayLoad, format!("{flaw}; check its bounds"))));
    Ok(())
}

/// Adds the line of an access out of bounds to a fault, or those of a race in LDS to a wrong result, if it finds them.
///
/// Source that was given for a GPU runs on the host only if its accesses were asked for.
pub(in crate::study) fn with_lines_of_flaw(error: Error, executable: &Executable, timer: &Runner) -> Error {
    if !is_on_cpu(timer) && !timer.options.accesses {
        return error;
    }
    let extended = |message: String, purpose| {
        let options =
            Options { compile_timeout: timer.options.compile_timeout.min(LONGEST_SEARCH), ..timer.options.clone() };
        let found = model_for(timer).and_then(|mut model| {
            model.wave_size = timer.device.info.wave_size;
            watch(for_watching(executable, &model, timer), model, purpose, &options)
        });
        crate::text::join([message].into_iter().chain(found.unwrap_or_default().flaw), "\n  ")
    };
    match error {
        Error::Fault(message) => Error::Fault(extended(message, Purpose::FindingStray)),
        Error::Wrong(message) => Error::Wrong(extended(message, Purpose::FindingRace)),
        other => other,
    }
}
