use crate::arguments::{each, hiptime_argument};
use crate::context::{context, hiptime_context};
use crate::options::{Plan, hiptime_options, unless_zero};
use crate::pointers::{borrow, borrow_mut, growable, optional_text, text};
use crate::program::hiptime_program;
use crate::results::{create_result, hiptime_report};
use crate::status::{guarded, hiptime_status};
use hiptime::{CompareOptions, Program, Result, Tolerances};
use std::ffi::c_char;

/// How to compare. Where a function takes these, null means the defaults.
#[repr(C)]
pub struct hiptime_compare_options {
    /// sizeof(hiptime_compare_options)
    pub size: usize,
    /// A new program whose outputs differ is always "wrong". With this, so is one that lacks an output of the old one.
    pub check: bool,
    /// Checks every timed run, on inputs that the candidate has never seen. It implies `check`.
    pub strict: bool,
    /// Compilers at once. By default one for each core.
    pub jobs: usize,
    /// If not 0, outputs are not checked.
    pub no_check: u64,
}

unsafe fn change(program: *mut hiptime_program, with: impl FnOnce(Program) -> Program) -> Result<()> {
    let program = &mut unsafe { borrow_mut(program, "program") }?.0;
    *program = with(std::mem::take(program));
    Ok(())
}

/// Has measuring check that a run leaves `values` in the buffer `name`. It takes the place of a reference.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hiptime_program_expect(
    program: *mut hiptime_program,
    name: *const c_char,
    values: *const hiptime_argument,
) -> hiptime_status {
    guarded(|| unsafe {
        let name = text(name, "name")?;
        let values = borrow(values, "values")?.read_buffer("values")?;
        change(program, |program| program.expect(name, values))
    })
}

/// Has measuring check the outputs against those of a copy of `reference`, whose buffers of the same names get the same
/// values. It takes the place of any expected values.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hiptime_program_set_reference(
    program: *mut hiptime_program,
    reference: *const hiptime_program,
) -> hiptime_status {
    guarded(|| unsafe {
        let reference = borrow(reference, "reference")?.0.clone();
        change(program, |program| program.reference(reference))
    })
}

/// Sets the tolerances of the buffer `name`, or of all if it is null. NaN leaves one as it is. In a comparison, only the
/// old program's count.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hiptime_program_set_tolerance(
    program: *mut hiptime_program,
    name: *const c_char,
    rtol: f64,
    atol: f64,
) -> hiptime_status {
    guarded(|| unsafe {
        let name = optional_text(name, "name")?;
        let mut given = Tolerances::default();
        if !rtol.is_nan() {
            given = if let Some(name) = name { given.rtol_of(name, rtol) } else { given.rtol(rtol) };
        }
        if !atol.is_nan() {
            given = if let Some(name) = name { given.atol_of(name, atol) } else { given.atol(atol) };
        }
        change(program, |program| program.tolerances(&given))
    })
}

/// Measures each new program beside the old one, and ranks them. The results are the old one's and then theirs. One that
/// is wrong or does not compile gets its status, and the rest go on; with `in_worker`, so does one that faults or hangs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hiptime_compare_many(
    ctx: *const hiptime_context,
    old_program: *const hiptime_program,
    new_programs: *const *const hiptime_program,
    new_count: usize,
    options: *const hiptime_options,
    compare_options: *const hiptime_compare_options,
    report: *mut *mut hiptime_report,
) -> hiptime_status {
    unsafe {
        create_result(report, "report", || {
            let plan = Plan::read(options)?;
            let given = growable(compare_options, "compare_options")?;
            let old = plan.place(&borrow(old_program, "old_program")?.0);
            let new =
                each(new_programs, new_count, "new_programs", |&one, name| Ok(plan.place(&borrow(one, name)?.0)))?;
            let mut settings = CompareOptions::default();
            settings.check = given.check;
            settings.no_check = given.no_check != 0;
            settings.strict = given.strict;
            settings.jobs = unless_zero(given.jobs);
            settings.options = plan.options;
            hiptime::compare_many(context(ctx)?, &old, &new, &settings)
        })
    }
}
