use crate::pointers::{borrow, create, destroy, store, text};
use crate::status::{c_string, guarded, hiptime_status};
use hiptime::{Context, Time};
use std::ffi::{CString, c_char, c_void};

/// A device, and the stream on it that is timed.
pub struct hiptime_context {
    inner: Context,
    description: CString,
    arch: CString,
}

impl hiptime_context {
    fn new(inner: Context) -> Self {
        hiptime_context { description: c_string(inner.info()), arch: c_string(&inner.info().arch), inner }
    }
}

pub(crate) unsafe fn context<'a>(ctx: *const hiptime_context) -> hiptime::Result<&'a Context> {
    unsafe { borrow(ctx, "ctx") }.map(|ctx| &ctx.inner)
}

/// Opens "auto", "hip:0", "cuda:0" or "cpu", with a stream of its own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hiptime_context_open(device: *const c_char, ctx: *mut *mut hiptime_context) -> hiptime_status {
    guarded(|| unsafe {
        create(ctx, "ctx", || Context::open(text(device, "device")?.parse()?).map(hiptime_context::new))
    })
}

/// The same device on the caller's hipStream_t or cudaStream_t, which must outlive it. Null is the default stream.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hiptime_context_adopt_stream(
    ctx: *const hiptime_context,
    stream: *mut c_void,
    adopted: *mut *mut hiptime_context,
) -> hiptime_status {
    guarded(|| unsafe { create(adopted, "adopted", || context(ctx)?.adopt_stream(stream).map(hiptime_context::new)) })
}

/// Its hipStream_t or cudaStream_t. On the cpu back end that is null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hiptime_context_stream(
    ctx: *const hiptime_context,
    stream: *mut *mut c_void,
) -> hiptime_status {
    guarded(|| unsafe { store(stream, "stream", || Ok(context(ctx)?.raw_stream())) })
}

/// A line that says what the device is. It lives as long as the context.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hiptime_context_description(
    ctx: *const hiptime_context,
    description: *mut *const c_char,
) -> hiptime_status {
    guarded(|| unsafe { store(description, "description", || Ok(borrow(ctx, "ctx")?.description.as_ptr())) })
}

/// The architecture to compile for, such as "gfx942". It lives as long as the context.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hiptime_context_arch(ctx: *const hiptime_context, arch: *mut *const c_char) -> hiptime_status {
    guarded(|| unsafe { store(arch, "arch", || Ok(borrow(ctx, "ctx")?.arch.as_ptr())) })
}

/// Waits for the work on its stream.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hiptime_context_synchronize(ctx: *const hiptime_context) -> hiptime_status {
    guarded(|| unsafe { context(ctx) }?.synchronize())
}

/// What was made from the context stays usable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hiptime_context_free(ctx: *mut hiptime_context) {
    unsafe { destroy(ctx) }
}

/// Queues a kernel that keeps the device busy for a known time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hiptime_spin(ctx: *const hiptime_context, time_us: f64) -> hiptime_status {
    guarded(|| hiptime::spin(unsafe { context(ctx) }?, Time::from_micros(time_us)))
}
