//! Every op against a plain host reference, on the device that HIPTIME_DEVICE names.

mod reference;

use hiptime::{FuzzOptions, Program, Step, fuzz};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use reference::{DEVICE, check, check_with, run};

const FLOATS: [&str; 4] = ["f64", "f32", "f16", "bf16"];
const INTEGERS: [&str; 8] = ["i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64"];

/// Dimensions, with a layout for each of two operands: an order of the axes, and a step along each (0 broadcasts).
#[derive(Debug, Clone)]
struct Case {
    dims: Vec<u64>,
    layouts: [(Vec<usize>, Vec<u64>); 2],
}

impl Case {
    fn buffer(&self, operand: usize, dtype: &str, dims: &[u64]) -> String {
        let ((order, steps), mut strides, mut dense) = (&self.layouts[operand], vec![0; dims.len()], 1);
        for &axis in order {
            strides[axis] = dense * steps[axis];
            dense *= dims[axis] * steps[axis].max(1);
        }
        let joined = |values: &[u64]| values.iter().map(u64::to_string).collect::<Vec<_>>().join("x");
        let fill = if dtype.starts_with('i') { ":uniform=-100..100" } else { "" };
        format!("{dtype}:{}:strides={}{fill}", joined(dims), joined(&strides))
    }
}

fn cases(ranks: std::ops::RangeInclusive<usize>) -> impl Strategy<Value = Case> {
    let extent = prop::sample::select(vec![1, 1, 2, 3, 7, 16, 32, 33, 64, 65, 200, 257, 1024, 1031]);
    let dims =
        prop::collection::vec(extent, ranks).prop_filter("too large", |dims| dims.iter().product::<u64>() <= 10_000);
    dims.prop_flat_map(|dims| {
        let row_major: Vec<_> = (0..dims.len()).rev().collect();
        let order = prop_oneof![Just(row_major.clone()), Just(row_major).prop_shuffle()];
        let layout = (order, prop::collection::vec(prop::sample::select(vec![1, 1, 1, 1, 1, 2, 3, 0]), dims.len()));
        [layout.clone(), layout].prop_map(move |layouts| Case { dims: dims.clone(), layouts })
    })
}

fn any_type() -> impl Strategy<Value = &'static str> {
    prop::sample::select([&FLOATS[..], &INTEGERS].concat())
}

proptest! {
    #![proptest_config(Config { cases: 60, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 30, ..Config::default() })]

    #[test]
    fn softmax_on_any_layout(case in cases(1..=3), dtype in prop::sample::select(&FLOATS), axis in 0..3usize) {
        check("softmax", Some((axis % case.dims.len()) as i64), &[case.buffer(0, dtype, &case.dims)]);
    }

    #[test]
    fn reductions_on_any_layout(case in cases(1..=3), dtype in any_type(), axis in 0..3usize) {
        for op in ["sum", "median"] {
            check(op, Some(-1 - (axis % case.dims.len()) as i64), &[case.buffer(0, dtype, &case.dims)]);
        }
    }

    #[test]
    fn pointwise_ops_on_any_layout(case in cases(1..=4), dtype in any_type(), broadcast in 0..5usize) {
        let other: Vec<_> = case.dims.iter().enumerate().map(|(axis, &dim)| if axis == broadcast { 1 } else { dim }).collect();
        let inputs = [case.buffer(0, dtype, &case.dims), case.buffer(1, dtype, &other)];
        check("add", None, &inputs);
        check("square", None, &inputs[..1]);
        check("copy", None, &inputs[..1]);
    }

    #[test]
    fn matmul_on_any_layout(case in cases(2..=3).prop_filter("too many batches", |case| case.dims.len() == 2 || case.dims[0] < 8),
                            dtype in any_type(), columns in prop::sample::select(vec![1, 5, 67])) {
        let rank = case.dims.len();
        let other = [&case.dims[..rank - 2], &[case.dims[rank - 1], columns]].concat();
        check("matmul", None, &[case.buffer(0, dtype, &case.dims), case.buffer(1, dtype, &other)]);
    }
}

#[test]
fn long_lines_are_split_among_blocks() {
    for (shape, axis) in [("f32:70000", 0), ("f16:2x33001", 1), ("f64:20001x3", 0)] {
        for op in ["softmax", "sum", "median"] {
            check(op, Some(axis), &[shape.into()]);
        }
    }
    check("median", Some(0), &["i16:20001x2:uniform=-30000..30000".into()]);
    check("median", None, &["u64:17000:uniform=0..9000000000000000".into()]);
}

#[test]
fn softmax_survives_large_and_masked_inputs() {
    check("softmax", None, &["f32:3x300:uniform=1000..1010".into()]);
    let mut masked = vec![f32::NEG_INFINITY; 40_000];
    masked[39_999] = -5.0;
    let spec = hiptime::BufferSpec::from_bytes(
        "f32:40000".parse().unwrap(),
        masked.iter().flat_map(|value| value.to_le_bytes()).collect(),
    );
    let out = &run(&Program::op(&"softmax".parse().unwrap(), [spec.unwrap()]).unwrap(), &["out".into()])[0];
    assert_eq!((out.values[39_999], out.values.iter().sum::<f64>()), (1.0, 1.0));
}

#[test]
fn matmul_takes_vectors_and_broadcasts_batches() {
    check("matmul", None, &["f32:2x1x3x5".into(), "f32:4x5x2".into()]);
    for (a, b, dims, values) in [
        ("i32:3", "i32:3", vec![], vec![5.0]),
        ("i32:2x3", "i32:3", vec![2], vec![5.0, 14.0]),
        ("i32:3", "i32:3x2", vec![2], vec![10.0, 13.0]),
    ] {
        let inputs = [a, b].map(|shape| format!("{shape}:iota").parse::<hiptime::BufferSpec>().unwrap());
        let out = run(&Program::op(&"matmul".parse().unwrap(), inputs).unwrap(), &["out".into()]).remove(0);
        assert_eq!((out.dims, out.values), (dims, values));
    }
}

#[test]
fn copy_moves_types_that_have_no_arithmetic() {
    for dtype in ["f8e4m3", "f8e5m2fnuz", "bool"] {
        check("copy", None, &[format!("{dtype}:5x70:strides=1x5")]);
    }
}

/// The Taylor series of the error function, which is exact enough on -1..1.
fn erf(x: f64) -> f64 {
    let terms = (0..30)
        .scan(x, |power, n| Some(std::mem::replace(power, -*power * x * x / f64::from(n + 1)) / f64::from(2 * n + 1)));
    terms.sum::<f64>() * std::f64::consts::FRAC_2_SQRT_PI
}

#[test]
fn expressions_fuse_every_function() {
    let text = "relu(a*b+c) - gelu(a)/2 + sigmoid(-b)*tanh(c) + min(exp(a), 1.5e0) + max(log(abs(b)+1), sqrt(abs(c)))";
    let formula: fn(&[f64]) -> f64 = |x| {
        let (a, b, c) = (x[0], x[1], x[2]);
        (a * b + c).max(0.0) - a * (1.0 + erf(a / 2f64.sqrt())) / 4.0
            + c.tanh() / (1.0 + b.exp())
            + a.exp().min(1.5)
            + (b.abs() + 1.0).ln().max(c.abs().sqrt())
    };
    for dtype in FLOATS {
        for shapes in [["9x40", "9x1", "40"], ["37x31:strides=1x37", "37x31", "1"]] {
            check_with(text, None, &shapes.map(|shape| format!("{dtype}:{shape}")), formula);
        }
    }
}

#[test]
fn integer_expressions_wrap_and_never_trap() {
    let inputs = ["i8:700:uniform=-128..128".into(), "i8:700:uniform=-1..2".into()];
    check_with("a / b + abs(a) * 3 - max(a, b)", None, &inputs, |x| {
        (if x[1] == 0.0 { 0.0 } else { x[0] / x[1] }) + x[0].abs() * 3.0 - x[0].max(x[1])
    });
}

#[test]
fn a_result_can_go_to_a_strided_buffer() {
    let mut program = Program::new("transpose");
    program.add_buffer("x", "i32:2x3:iota".parse().unwrap()).unwrap();
    program.add_buffer("y", "i32:2x3:strides=1x2:out".parse().unwrap()).unwrap();
    program.add_step(Step::op("square".parse().unwrap(), ["x"], "y")).unwrap();
    assert_eq!(run(&program, &["y".into()])[0].values, [0.0, 1.0, 4.0, 9.0, 16.0, 25.0]);
}

#[test]
fn every_fuzzed_layout_gives_the_references_values() {
    let mut settings = FuzzOptions::default();
    (settings.cases, settings.max_elements, settings.options.max_time) =
        (12, 9000, std::time::Duration::from_micros(1));
    let report = fuzz(&*DEVICE, &settings).unwrap();
    assert_eq!((report.results.len(), report.comparisons.len()), (72, 36));
    for result in report.results {
        let command = result.params["command"].to_string();
        let words: Vec<_> = command.split(' ').collect();
        let inputs: Vec<_> = words.iter().filter(|word| word.contains(':')).map(|word| word.to_string()).collect();
        check(words[2], command.contains("--axis 0").then_some(0), &inputs);
    }
}

#[test]
fn lines_longer_and_strips_wider_than_a_thread_holds() {
    for op in ["softmax", "sum", "median"] {
        check(op, Some(0), &["f32:70x2100".into()]);
        check(op, Some(1), &["f32:2x40x1025".into()]);
        check(op, None, &["f32:1500x3".into()]);
    }
    check("median", None, &["f32:2x9000:fill=3".into()]);
    check("softmax", None, &["f64:4x300:uniform=-700..0".into()]);
}

/// The cpu back end has a GPU's launches only if asked, and either wave size, for a whole process.
#[test]
fn all_of_this_holds_for_the_launches_of_a_gpu() {
    for wave_size in ["32", "64"].into_iter().filter(|_| DEVICE.info().backend == "cpu") {
        let mut again = std::process::Command::new(std::env::current_exe().unwrap());
        again.env("HIPTIME_CPU_OPS", "gpu").env("HIPTIME_CPU_WAVE_SIZE", wave_size);
        let output = again.args(["--skip", "launches_of_a_gpu", "--skip", "expressions"]).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    }
}
