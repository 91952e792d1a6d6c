//! Tuning on a caller's own memory.

use crate::common;
use hiptime::{Buffer, BufferSpec, Code, Context, KernelCall, Program, Status, TuneOptions, tune};

fn lend(ctx: &Context, values: [f32; 8]) -> Buffer {
    Buffer::from_bytes(ctx, &"f32:8".parse().unwrap(), &values.map(f32::to_le_bytes).concat()).unwrap()
}

/// Every other element, from `first` on.
fn view(buffer: &Buffer, first: u64) -> BufferSpec {
    // SAFETY: the view is inside the buffer, which outlives the tuning.
    unsafe { BufferSpec::adopt("f32:4:strides=2".parse().unwrap(), buffer.address() + 4 * first) }
}

/// With `Ok` for all that are right, which are equally fast.
fn statuses(ctx: &Context, bodies: &[&str], arguments: [BufferSpec; 2], expect: (&str, &str)) -> Vec<Status> {
    let program = |body: &&str| {
        let code =
            Code::source(format!("__global__ void k(float *x, float *y) {{ const int i = 2 * threadIdx.x; {body} }}"));
        let call = KernelCall::new(code).grid(&[1]).block(&[4]).args(arguments.clone().map(Into::into));
        // SAFETY: each stays within its views.
        Program::kernel(unsafe { call.trust() }).unwrap()
    };
    let mut options = TuneOptions::default();
    (options.options, options.expect) = (common::quick(), vec![(expect.0.into(), expect.1.parse().unwrap())]);
    let report = tune(ctx, bodies.iter().map(program), &options).unwrap();
    report.results.iter().map(|result| if result.error.is_none() { Status::Ok } else { result.status }).collect()
}

#[test]
fn an_output_never_passes_on_what_was_there_and_ends_with_the_winners_values() {
    let ctx = common::cpu();
    for before in [0.0, 6.0] {
        let memory = lend(&ctx, [3.0, before, 3.0, before, 3.0, before, 3.0, before]);
        let bodies = ["y[i] = 2 * x[i];", "", "if (i) y[i] = 2 * x[i];", "y[i] = 2 * x[i]; x[i] = 0;"];
        let seen = statuses(&ctx, &bodies, [view(&memory, 0), view(&memory, 1).out()], ("arg1", "f32:4:fill=6"));
        assert_eq!(seen, [Status::Ok, Status::Wrong, Status::Wrong, Status::Wrong], "{before}");
        assert_eq!(memory.to_f64(&ctx).unwrap(), [3.0, 6.0, 3.0, 6.0, 3.0, 6.0, 3.0, 6.0]);
    }
}

#[test]
fn a_buffer_that_is_updated_in_place_is_put_back() {
    let (ctx, values) = (common::cpu(), [5.0, 1.0, 5.0, 1.0, 5.0, 1.0, 5.0, 1.0]);
    let memory = lend(&ctx, values);
    let bodies = ["x[i] += y[i];", "x[i] -= y[i];", "x[i] = y[i] + x[i];"];
    let seen = statuses(&ctx, &bodies, [view(&memory, 0), view(&memory, 1)], ("arg0", "f32:4:fill=6"));
    assert_eq!(seen, [Status::Ok, Status::Wrong, Status::Ok]);
    assert_eq!(memory.to_f64(&ctx).unwrap(), values.map(f64::from));
}

#[test]
fn an_output_that_is_partly_written_or_added_to_keeps_the_rest() {
    let ctx = common::cpu();
    let partly = ["if (i < 4) y[i] = 2 * x[i];", "if (i < 2) y[i] = 2 * x[i];"];
    let memory = lend(&ctx, [3.0, 6.0, 3.0, 6.0, 3.0, 6.0, 3.0, 6.0]);
    let seen = statuses(&ctx, &partly, [view(&memory, 0), view(&memory, 1).out()], ("arg1", "f32:4:fill=6"));
    assert_eq!(seen, [Status::Ok, Status::Wrong]);
    assert_eq!(memory.to_f64(&ctx).unwrap(), [3.0, 6.0].repeat(4));

    let memory = lend(&ctx, [3.0, 1.0, 3.0, 1.0, 3.0, 1.0, 3.0, 1.0]);
    for (expected, status) in [("f32:4:fill=7", Status::Ok), ("f32:4:fill=0", Status::Wrong)] {
        let arguments = [view(&memory, 0), view(&memory, 1).out()];
        assert_eq!(statuses(&ctx, &["y[i] += 2 * x[i];"], arguments, ("arg1", expected)), [status]);
        assert_eq!(memory.to_f64(&ctx).unwrap(), [3.0, 7.0].repeat(4), "only a winner leaves its values");
    }
}
