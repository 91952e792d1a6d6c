//! The set that the default tolerances were settled on.

use crate::common::{device, quick};
use hiptime::{Code, CompareOptions, Error, KernelCall, Program, ProgramFile, Step, compare_many, measure};

fn program(inputs: &[&str], output: &str, step: impl FnOnce(Vec<&str>) -> Step) -> Program {
    let (mut program, names) = (Program::new("task"), &["a", "b"][..inputs.len()]);
    names.iter().zip(inputs).for_each(|(name, spec)| program.add_buffer(*name, spec.parse().unwrap()).unwrap());
    program.add_buffer("y", format!("{output}:out").parse().unwrap()).unwrap();
    program.add_step(step(names.into())).unwrap();
    program
}

/// The built-in op, and the kernel in each of its ways.
fn rivals(
    entry: &str,
    inputs: &[&str],
    output: &str,
    [blocks, threads, length]: [u64; 3],
    ways: &[u32],
) -> (Program, Vec<Program>) {
    let op = program(inputs, output, |names| Step::op(entry.split('_').next().unwrap().parse().unwrap(), names, "y"));
    let kernel = |way: &u32| {
        let call = KernelCall::new(Code::source(include_str!("../kernels/numerics.hip")))
            .entry(entry)
            .grid(&[blocks])
            .block(&[threads]);
        let step =
            |names: Vec<&str>| {
                let buffers = ["y"].into_iter().chain(names).map(|name| hiptime::Argument::Named(name.into()));
                Step::kernel(call.args(
                    buffers.chain([length, u64::from(*way)].map(|value| format!("i32={value}").parse().unwrap())),
                ))
            };
        // SAFETY: the kernels stay inside their buffers.
        unsafe { program(inputs, output, step).named(format!("way {way}")).trust() }
    };
    (op, ways.iter().map(kernel).collect())
}

fn assert_sorted(entry: &str, inputs: &[&str], output: &str, sizes: [u64; 3], honest: &[u32], dishonest: &[u32]) {
    let (ctx, mut options) = (device(), quick());
    options.runs = Some(1);
    let (reference, kernels) = rivals(entry, inputs, output, sizes, &[honest, dishonest].concat());
    for (place, kernel) in kernels.into_iter().enumerate() {
        for seed in 0..3 {
            options.seed = 10 * seed;
            let outcome = measure(&ctx, &kernel.clone().reference(reference.clone()), &options);
            let is_sorted =
                if place < honest.len() { outcome.is_ok() } else { matches!(outcome, Err(Error::Wrong(_))) };
            assert!(is_sorted, "{entry} of {inputs:?}, {}, seed {seed}: {outcome:?}", kernel.name());
        }
    }
}

#[test]
fn any_order_of_summation_passes_and_half_precision_or_a_dropped_term_does_not() {
    for (k, fill) in [(64, ""), (4096, ""), (1024, ":normal")] {
        let inputs = [format!("f32:32x{k}{fill}"), format!("f32:{k}x32{fill}")];
        assert_sorted("matmul", &[&inputs[0], &inputs[1]], "f32:32x32", [32, 32, k], &[0, 1, 2, 3, 4], &[5, 6, 7, 8]);
    }
    let positive = ["f32:32x1024:uniform=0..1", "f32:1024x32:uniform=0..1"];
    assert_sorted("matmul", &positive, "f32:32x32", [32, 32, 1024], &[0, 1, 2, 3, 4], &[6, 7, 8]);
}

#[test]
fn fast_math_passes_in_a_softmax_and_small_outputs_are_still_checked() {
    for (n, fill) in [(64, ""), (32768, ""), (1024, ":uniform=-20..20")] {
        let (input, output) = (format!("f32:4x{n}{fill}"), format!("f32:4x{n}"));
        assert_sorted("softmax_f32", &[&input], &output, [4, 1, n], &[0, 1, 2], &[3, 4, 5, 6]);
    }
    assert_sorted("softmax_f16", &["f16:4x32768"], "f16:4x32768", [4, 1, 32768], &[0, 1, 2, 3], &[4, 5, 6]);
}

#[test]
fn a_single_sum_that_comes_out_near_zero_is_held_to_its_usual_size() {
    let off_by = |error: f32| {
        let text =
            format!("[[step]]\nop = 'sum'\nargs = ['f32:64']\nout = 's'\n[[step]]\nop = 'a + {error}'\nargs = ['s']");
        ProgramFile::parse(&text, "sum.toml").unwrap().program().unwrap()
    };
    let (ctx, mut options) = (device(), quick());
    options.runs = Some(1);
    let mut largest_relative_error = 0.0f64;
    for seed in 0..50 {
        options.seed = 10 * seed;
        let [near, far] = [5e-5, 5e-3].map(|error| measure(&ctx, &off_by(error).reference(off_by(0.0)), &options));
        assert!(matches!(far, Err(Error::Wrong(_))));
        largest_relative_error = largest_relative_error.max(near.unwrap().check.unwrap().max_rel_error);
    }
    assert!(largest_relative_error > 3e-4, "no seed came near enough to zero: {largest_relative_error}");
}

#[test]
fn honest_kernels_pass_on_the_other_ranges_of_strict_mode() {
    let mut options = CompareOptions::default();
    (options.strict, options.options) = (true, quick());
    for (reference, kernels) in [
        rivals("matmul", &["f32:16x1024", "f32:1024x16"], "f32:16x16", [16, 16, 1024], &[0, 2, 3]),
        rivals("matmul", &["f32:1x4096", "f32:4096x1"], "f32:1x1", [1, 1, 4096], &[1, 4]),
        rivals("softmax_f32", &["f32:4x1024"], "f32:4x1024", [4, 1, 1024], &[0, 1, 2]),
        rivals("softmax_f16", &["f16:4x1024"], "f16:4x1024", [4, 1, 1024], &[1, 3]),
    ] {
        let report = compare_many(&device(), &reference, &kernels, &options).unwrap();
        assert!(
            report.results.iter().all(|result| result.error.is_none()),
            "{:#?}",
            Vec::from_iter(report.results.iter().map(|result| &result.error))
        );
    }
}
