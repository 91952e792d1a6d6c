use crate::context::{context, hiptime_context};
use crate::pointers::{borrow, create, destroy, null, store, text};
use crate::status::{guarded, hiptime_status};
use hiptime::timers::{Clock, Timer, Timers};
use hiptime::{Error, Result};
use std::ffi::c_char;

/// A list of intervals, each between two events on the context's stream. Only reading it waits for the device.
pub struct hiptime_timer(Timer);

#[inline]
unsafe fn with_timer(timer: *const hiptime_timer, action: impl FnOnce(&Timer) -> Result<()>) -> hiptime_status {
    guarded(|| action(&unsafe { borrow(timer, "timer") }?.0))
}

/// `name` is what messages call it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hiptime_timer_new(
    ctx: *const hiptime_context,
    name: *const c_char,
    timer: *mut *mut hiptime_timer,
) -> hiptime_status {
    guarded(|| unsafe {
        create(timer, "timer", || {
            Timers::new(context(ctx)?)?.timer(text(name, "name")?, Clock::Device).map(hiptime_timer)
        })
    })
}

/// Begins an interval.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hiptime_timer_start(timer: *mut hiptime_timer) -> hiptime_status {
    unsafe { with_timer(timer, Timer::start) }
}

/// Ends it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hiptime_timer_stop(timer: *mut hiptime_timer) -> hiptime_status {
    unsafe { with_timer(timer, Timer::stop) }
}

/// Waits for the intervals, and gives their sum. With `reset` it then forgets them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hiptime_timer_elapsed(
    timer: *mut hiptime_timer,
    reset: bool,
    total_us: *mut f64,
) -> hiptime_status {
    unsafe { with_timer(timer, |timer| store(total_us, "total_us", || Ok(timer.elapsed(reset)?.as_micros()))) }
}

/// Waits for the intervals, and gives each. `room`, the length of `times_us`, is at least hiptime_timer_size.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hiptime_timer_elapsed_list(
    timer: *mut hiptime_timer,
    reset: bool,
    times_us: *mut f64,
    room: usize,
) -> hiptime_status {
    let read = |timer: &Timer| {
        if times_us.is_null() && room > 0 {
            return Err(null("times_us"));
        }
        if timer.size() > room {
            return Err(Error::Input(format!("the timer has {} intervals, and `room` is {room}", timer.size())));
        }
        for (place, time) in timer.elapsed_list(reset)?.into_iter().take(room).enumerate() {
            unsafe { times_us.add(place).write(time.as_micros()) };
        }
        Ok(())
    };
    unsafe { with_timer(timer, read) }
}

/// The intervals since the last reset, a running one included.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hiptime_timer_size(timer: *const hiptime_timer, size: *mut usize) -> hiptime_status {
    unsafe { with_timer(timer, |timer| store(size, "size", || Ok(timer.size()))) }
}

/// Makes room for `intervals` in all, so that starting and stopping allocate nothing up to there.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hiptime_timer_pre_alloc(timer: *mut hiptime_timer, intervals: usize) -> hiptime_status {
    unsafe { with_timer(timer, |timer| timer.pre_alloc(intervals)) }
}

/// Forgets every interval, a running one too. The room stays.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hiptime_timer_reset(timer: *mut hiptime_timer) -> hiptime_status {
    guarded(|| unsafe { borrow(timer, "timer") }.map(|timer| timer.0.reset()))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn hiptime_timer_free(timer: *mut hiptime_timer) {
    unsafe { destroy(timer) }
}
