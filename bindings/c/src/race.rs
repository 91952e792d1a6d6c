use crate::arguments::{each, hiptime_named_buffer};
use crate::context::{context, hiptime_context};
use crate::options::{Plan, duration, hiptime_options, unless_zero};
use crate::pointers::{growable, optional_path, optional_text};
use crate::program::{hiptime_program, open_file};
use crate::results::{create_result, hiptime_report};
use crate::status::hiptime_status;
use crate::timing::{closure, hiptime_callback};
use hiptime::{Candidate, Context, Error, Result, TuneOptions};
use std::ffi::{c_char, c_void};

/// One entrant of a race: a program, or a callback, whose outputs are not checked.
#[repr(C)]
pub struct hiptime_candidate {
    /// It may be null.
    pub name: *const c_char,
    pub program: *const hiptime_program,
    pub callback: hiptime_callback,
    pub user: *mut c_void,
}

/// How to race. Where a function takes these, null means the defaults.
#[repr(C)]
pub struct hiptime_race_options {
    /// sizeof(hiptime_race_options)
    pub size: usize,
    /// What named buffers must hold after one run.
    pub expect: *const hiptime_named_buffer,
    pub expect_count: usize,
    /// A program whose outputs the candidates must match. With neither this nor `expect`, they are held against the
    /// largest group of them that agree.
    pub reference: *const hiptime_program,
    /// By default the tolerances follow the type.
    pub rtol: f64,
    pub atol: f64,
    /// Makes a tolerance of 0 mean 0, and not the default.
    pub exact: bool,
    /// Compilers at once. By default one for each core.
    pub jobs: usize,
    /// A file that takes each result as it comes, and that a later race goes on from.
    pub journal: *const c_char,
    /// The wall time after which the best so far wins.
    pub budget_seconds: f64,
    /// Tries only this many candidates, chosen by the seed.
    pub sample: usize,
    /// If not 0, every timed run is checked, on inputs that the candidate has never seen. It needs `reference`.
    pub strict: u64,
    /// Tries at most this many candidates, each chosen by a model of those before it. The results are then in the order
    /// in which they were tried.
    pub trials: usize,
    /// "model", "random" or "exhaustive". By default the model with `trials` or a budget, and random with `sample`.
    pub strategy: *const c_char,
    /// For hiptime_race_file: a store that takes the winner, and whose winners the model starts from.
    pub store: *const c_char,
    /// "time", "flops" or "bandwidth". By default what the program file says, and else time.
    pub objective: *const c_char,
    /// If not 0, outputs are not checked.
    pub no_check: u64,
    /// If not 0, and there is no `expect` or `reference`, the largest group of candidates that agree is right.
    pub majority: u64,
}

unsafe fn tune_options(plan: &Plan, race: *const hiptime_race_options) -> Result<TuneOptions> {
    let given = unsafe { growable(race, "race_options") }?;
    let mut tune = TuneOptions::default();
    tune.options = plan.options.clone();
    unsafe {
        let expected = |one: &hiptime_named_buffer, name: &str| Ok((one.name(name)?, one.buffer.read_buffer(name)?));
        tune.expect = each(given.expect, given.expect_count, "expect", expected)?;
        tune.reference = given.reference.as_ref().map(|reference| plan.place(&reference.0));
        tune.journal = optional_path(given.journal);
        tune.store = optional_path(given.store);
        tune.objective = optional_text(given.objective, "objective")?.map(str::parse).transpose()?;
        tune.strategy = optional_text(given.strategy, "strategy")?.map(str::parse).transpose()?;
    }
    if given.rtol != 0.0 || given.exact {
        tune.tolerances = tune.tolerances.rtol(given.rtol);
    }
    if given.atol != 0.0 || given.exact {
        tune.tolerances = tune.tolerances.atol(given.atol);
    }
    [tune.jobs, tune.sample, tune.trials] = [given.jobs, given.sample, given.trials].map(unless_zero);
    tune.strict = given.strict != 0;
    tune.no_check = given.no_check != 0;
    tune.majority = given.majority != 0;
    tune.budget = duration(given.budget_seconds, "budget_seconds")?;
    Ok(tune)
}

impl hiptime_candidate {
    unsafe fn read(&self, place: &str, ctx: &Context, plan: &Plan) -> Result<Candidate<'static>> {
        let name = unsafe { optional_text(self.name, &format!("{place}.name")) }?;
        match (unsafe { self.program.as_ref() }, self.callback) {
            (Some(program), None) => Ok(plan.place(&program.0).named(name.unwrap_or(program.0.name())).into()),
            (None, Some(_)) => {
                plan.check_callback()?;
                Ok(Candidate::closure(name.unwrap_or(place), unsafe { closure(ctx, self.callback, self.user) }?))
            }
            _ => Err(Error::Input(format!("give `{place}` one of `program` and `callback`"))),
        }
    }
}

/// Finds the fastest right candidate. One that is wrong or does not compile gets its status, and the race goes on;
/// with `in_worker`, so does one that faults or hangs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hiptime_race(
    ctx: *const hiptime_context,
    candidates: *const hiptime_candidate,
    candidate_count: usize,
    options: *const hiptime_options,
    race_options: *const hiptime_race_options,
    report: *mut *mut hiptime_report,
) -> hiptime_status {
    unsafe {
        create_result(report, "report", || {
            let ctx = context(ctx)?;
            let plan = Plan::read(options)?;
            let candidates = each(candidates, candidate_count, "candidates", |one, place| one.read(place, ctx, &plan))?;
            hiptime::tune(ctx, candidates, &tune_options(&plan, race_options)?)
        })
    }
}

/// Races the `[tune.space]` of a program file, with `params` as for hiptime_program_from_file. It needs `in_worker`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hiptime_race_file(
    ctx: *const hiptime_context,
    path: *const c_char,
    params: *const *const c_char,
    param_count: usize,
    options: *const hiptime_options,
    race_options: *const hiptime_race_options,
    report: *mut *mut hiptime_report,
) -> hiptime_status {
    unsafe {
        create_result(report, "report", || {
            let ctx = context(ctx)?;
            let file = open_file(path, params, param_count)?;
            let plan = Plan::read(options)?;
            if !plan.in_worker {
                return Err(Error::Input("a file's space is raced in a worker process; set `in_worker`".into()));
            }
            hiptime::tune_file(ctx, &file, &tune_options(&plan, race_options)?)
        })
    }
}
