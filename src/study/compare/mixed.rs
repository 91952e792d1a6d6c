//! A function and a program, of which either may be the old one.

use super::options::CompareOptions;
use super::ranking::{Blamed, Candidates, OLD, Ranking};
use crate::device::Context;
use crate::error::{Error, Result, require};
use crate::isolate::Runner;
use crate::results::{Check, Failure, Measurement, Method, Params, Report, Status, Time};
use crate::study::measure::{new_report, report};
use crate::study::points::{SweepPoint, visit_each};
use crate::timing::local::Executable;
use crate::timing::{Request, Sampler, Samples};
use crate::workload::Program;
use std::time::Instant;

const NEW: usize = 1;

struct Sides<'a> {
    runner: Runner<'a>,
    names: [String; 2],
    program: Executable,
    /// The program's checked run.
    checked: Measurement,
}

/// `program` is held to the function's results. It first runs once where it can do no harm, and then in this process.
///
/// # Safety
/// As for [`Program::trust`].
pub unsafe fn compare_with_function(
    ctx: &Context,
    (name, function): (String, impl FnMut() -> Result<()>),
    program: &Program,
    function_is_old: bool,
    settings: &CompareOptions,
) -> Result<Report> {
    let began = Instant::now();
    require!(!settings.strict, "a strict check takes two functions or two programs; leave it out");
    let ranking = Ranking::new(1, 1, settings)?;
    let mut once = settings.options.clone();
    (once.method, once.runs) = (Method::Loop, Some(1));
    let checked = report(ctx, program, &[once])?.results.swap_remove(0);
    let may_run = matches!(checked.status, Status::Ok | Status::Wrong | Status::Inconclusive);
    if !may_run && !function_is_old {
        return Err(Failure(checked.status, checked.error.unwrap_or_default()).into());
    }
    let (function_index, program_index) = if function_is_old { (OLD, NEW) } else { (NEW, OLD) };
    let mut names = [name, program.name().into()];
    names.swap(0, function_index);
    let mut runner = Runner::local(ctx, &settings.options);
    runner.load_closure(function_index, function)?;
    let program = Executable::new(program_index, unsafe { program.clone().trust() }, settings.options.seed);
    let mut sides = Sides { runner, names, program, checked };
    let only_point = SweepPoint::all([Params::new()].into_iter());
    let visits = visit_each(only_point, &settings.options.control, |_| ranking.compare_at(&mut sides, 0));
    Ok(ranking.report(visits.unless_all_failed()?, new_report(ctx.info(), Vec::new(), &settings.options, began)))
}

impl Sides<'_> {
    fn check(&self) -> Option<Check> {
        self.checked.check.clone().map(|check| Check { against: "old".into(), ..check })
    }
}

impl Sampler for Sides<'_> {
    fn sample(&mut self, candidate: usize, request: &Request) -> Result<Samples> {
        self.runner.sample(candidate, request)
    }

    fn event_cost(&mut self) -> Result<Time> {
        self.runner.event_cost()
    }
}

impl Candidates for Sides<'_> {
    fn prepare(&mut self, new: usize) -> Result<()> {
        if new == NEW
            && let Some(flaw) = &self.checked.error
        {
            return Err(Failure(self.checked.status, flaw.clone()).into());
        }
        if new == NEW || self.program.candidate == OLD {
            self.runner.load(&self.program)?;
        }
        Ok(())
    }

    fn finish(&mut self, _new: usize, results: &mut [Measurement]) -> Result<()> {
        for (index, result) in results.iter_mut().enumerate() {
            result.name.clone_from(&self.names[index]);
            (result.flops, result.bytes) = (self.checked.flops, self.checked.bytes);
            result.check = self.check().filter(|_| index == NEW);
        }
        Ok(())
    }

    fn blame(&mut self, new: usize, error: Error) -> Result<Blamed> {
        if new == OLD || self.checked.error.is_none() {
            return Err(error);
        }
        let result = Measurement { check: self.check(), ..Measurement::failed(&self.names[NEW], &error) };
        Ok(Blamed { candidate: NEW, result })
    }
}
