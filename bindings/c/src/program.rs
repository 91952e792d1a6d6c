use crate::arguments::{each, hiptime_argument};
use crate::kernel::hiptime_kernel;
use crate::pointers::{borrow, borrow_mut, create, destroy, null, optional_path, settings, text, texts};
use crate::status::{guarded, hiptime_status};
use hiptime::{Op, Program, ProgramFile, Result, Step};
use std::ffi::c_char;

/// The axis that an op takes by default. Any negative axis counts from the end.
pub const HIPTIME_LAST_AXIS: i64 = -1;

/// Buffers and the steps that use them: a description, on no device yet. An op or a kernel is a program of one step.
pub struct hiptime_program(pub(crate) Program);

unsafe fn read_op(op: *const c_char, axis: i64) -> Result<Op> {
    let op: Op = unsafe { text(op, "op") }?.parse()?;
    Ok(if axis == HIPTIME_LAST_AXIS { op } else { op.axis(axis) })
}

pub(crate) unsafe fn open_file(path: *const c_char, params: *const *const c_char, count: usize) -> Result<ProgramFile> {
    let file = ProgramFile::open(unsafe { optional_path(path) }.ok_or_else(|| null("path"))?)?;
    unsafe { settings(params, count, "params") }?
        .into_iter()
        .try_fold(file, |file, (name, value)| file.set(name, value))
}

unsafe fn create_program(program: *mut *mut hiptime_program, make: impl FnOnce() -> Result<Program>) -> hiptime_status {
    guarded(|| unsafe { create(program, "program", || make().map(hiptime_program)) })
}

/// One op, such as "softmax" or "relu(a*b+c)". Its inputs are named arg0 and up, and its result out.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hiptime_program_from_op(
    op: *const c_char,
    axis: i64,
    inputs: *const hiptime_argument,
    input_count: usize,
    program: *mut *mut hiptime_program,
) -> hiptime_status {
    unsafe {
        let inputs = || each(inputs, input_count, "inputs", |input, name| input.read_buffer(name));
        create_program(program, || Program::op(&read_op(op, axis)?, inputs()?))
    }
}

/// One kernel. Each buffer is named argI, I being its place among all of the arguments.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hiptime_program_from_kernel(
    kernel: *const hiptime_kernel,
    program: *mut *mut hiptime_program,
) -> hiptime_status {
    unsafe { create_program(program, || Program::kernel(hiptime_kernel::read(kernel)?)) }
}

/// A program file. Each of `params` is "NAME=VALUE", and overrides one of the file's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hiptime_program_from_file(
    path: *const c_char,
    params: *const *const c_char,
    param_count: usize,
    program: *mut *mut hiptime_program,
) -> hiptime_status {
    unsafe { create_program(program, || open_file(path, params, param_count)?.program()) }
}

/// The text of a program file. Paths in it are relative to the current folder.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hiptime_program_from_toml(
    toml: *const c_char,
    program: *mut *mut hiptime_program,
) -> hiptime_status {
    unsafe { create_program(program, || ProgramFile::parse(text(toml, "toml")?, "<program>")?.program()) }
}

/// A program with nothing in it yet.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hiptime_program_new(
    name: *const c_char,
    program: *mut *mut hiptime_program,
) -> hiptime_status {
    unsafe { create_program(program, || text(name, "name").map(Program::new)) }
}

/// Adds a buffer that steps can name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hiptime_program_add_buffer(
    program: *mut hiptime_program,
    name: *const c_char,
    buffer: *const hiptime_argument,
) -> hiptime_status {
    guarded(|| unsafe {
        let buffer = borrow(buffer, "buffer")?.read_buffer("buffer")?;
        borrow_mut(program, "program")?.0.add_buffer(text(name, "name")?, buffer)
    })
}

/// Adds a step that runs a kernel.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hiptime_program_add_kernel(
    program: *mut hiptime_program,
    kernel: *const hiptime_kernel,
) -> hiptime_status {
    guarded(|| unsafe { borrow_mut(program, "program")?.0.add_step(Step::kernel(hiptime_kernel::read(kernel)?)) })
}

/// Adds a step that runs an op on named buffers. `out` is a new buffer, unless the program has one of that name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hiptime_program_add_op(
    program: *mut hiptime_program,
    op: *const c_char,
    axis: i64,
    inputs: *const *const c_char,
    input_count: usize,
    out: *const c_char,
) -> hiptime_status {
    guarded(|| unsafe {
        let step = Step::op(read_op(op, axis)?, texts(inputs, input_count, "inputs")?, text(out, "out")?);
        borrow_mut(program, "program")?.0.add_step(step)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn hiptime_program_free(program: *mut hiptime_program) {
    unsafe { destroy(program) }
}
