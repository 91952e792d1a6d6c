use crate::context::{context, hiptime_context};
use crate::options::{Plan, hiptime_options};
use crate::pointers::{borrow, null, store, text, texts};
use crate::program::hiptime_program;
use crate::results::{create_result, hiptime_measurement, hiptime_report};
use crate::status::{guarded, hiptime_status};
use hiptime::{BufferSpec, Context, Error, Program, Result};
use std::ffi::{c_char, c_int, c_void};

/// Queues work on `stream`, the context's, without waiting for it. It returns 0, or anything else to end the run.
/// It must not throw or longjmp.
pub type hiptime_callback = Option<unsafe extern "C" fn(user: *mut c_void, stream: *mut c_void) -> c_int>;

pub(crate) unsafe fn closure(
    ctx: &Context,
    callback: hiptime_callback,
    user: *mut c_void,
) -> Result<impl FnMut() -> Result<()> + use<>> {
    let callback = callback.ok_or_else(|| null("callback"))?;
    let stream = ctx.raw_stream();
    Ok(move || match unsafe { callback(user, stream) } {
        0 => Ok(()),
        code => Err(Error::call(format!("the callback returned {code}"))),
    })
}

/// Makes one warm-up call, records an event, makes `n` calls, records another, waits, and divides by `n`.
/// `user` is only passed on. For warnings about the figure, use hiptime_measure with `runs` set.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hiptime_time_loop(
    ctx: *const hiptime_context,
    n: u64,
    callback: hiptime_callback,
    user: *mut c_void,
    time_us: *mut f64,
) -> hiptime_status {
    guarded(|| unsafe {
        let ctx = context(ctx)?;
        store(time_us, "time_us", || Ok(hiptime::time_loop(ctx, n, closure(ctx, callback, user)?)?.as_micros()))
    })
}

/// Generates an op's inputs, each written like "f32:1024x768", and times it as hiptime_time_loop does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hiptime_time_op(
    ctx: *const hiptime_context,
    op: *const c_char,
    inputs: *const *const c_char,
    input_count: usize,
    n: u64,
    time_us: *mut f64,
) -> hiptime_status {
    guarded(|| unsafe {
        let inputs = texts(inputs, input_count, "inputs")?.into_iter().map(str::parse);
        let program = Program::op(&text(op, "op")?.parse()?, inputs.collect::<Result<Vec<BufferSpec>>>()?)?;
        store(time_us, "time_us", || Ok(hiptime::time_program(context(ctx)?, &program, n)?.as_micros()))
    })
}

/// Generates a program's buffers, and times it as hiptime_time_loop does. It runs in this process.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hiptime_time_program(
    ctx: *const hiptime_context,
    program: *const hiptime_program,
    n: u64,
    time_us: *mut f64,
) -> hiptime_status {
    guarded(|| unsafe {
        let program = borrow(program, "program")?.0.clone().trust();
        store(time_us, "time_us", || Ok(hiptime::time_program(context(ctx)?, &program, n)?.as_micros()))
    })
}

/// Measures a callback, and says how sure the figure is.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hiptime_measure(
    ctx: *const hiptime_context,
    callback: hiptime_callback,
    user: *mut c_void,
    options: *const hiptime_options,
    measurement: *mut *mut hiptime_measurement,
) -> hiptime_status {
    unsafe {
        create_result(measurement, "measurement", || {
            let ctx = context(ctx)?;
            let plan = Plan::read(options)?;
            plan.check_callback()?;
            hiptime::measure_fn(ctx, closure(ctx, callback, user)?, &plan.options)
        })
    }
}

/// Measures a program, and says how sure the figure is.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hiptime_measure_program(
    ctx: *const hiptime_context,
    program: *const hiptime_program,
    options: *const hiptime_options,
    measurement: *mut *mut hiptime_measurement,
) -> hiptime_status {
    unsafe {
        create_result(measurement, "measurement", || {
            let plan = Plan::read(options)?;
            hiptime::measure(context(ctx)?, &plan.place(&borrow(program, "program")?.0), &plan.options)
        })
    }
}

/// Measures two programs in turns on the same inputs, and says which is faster.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hiptime_compare(
    ctx: *const hiptime_context,
    old_program: *const hiptime_program,
    new_program: *const hiptime_program,
    options: *const hiptime_options,
    report: *mut *mut hiptime_report,
) -> hiptime_status {
    unsafe {
        create_result(report, "report", || {
            let old = borrow(old_program, "old_program")?;
            let new = borrow(new_program, "new_program")?;
            let plan = Plan::read(options)?;
            hiptime::compare(context(ctx)?, &plan.place(&old.0), &plan.place(&new.0), &plan.options)
        })
    }
}
