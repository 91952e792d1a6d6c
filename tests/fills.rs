//! Generated inputs, on the device that HIPTIME_DEVICE names.

mod reference;

use hiptime::{DType, Fill, Shape, generate_arguments};
use reference::DEVICE;

const TYPES: &str = "f64 f32 f16 bf16 f8e4m3 f8e5m2 f8e4m3fnuz f8e5m2fnuz i8 i16 i32 i64 u8 u16 u32 u64 bool";

fn values(shape: &str, seed: u64, fill: Fill) -> Vec<f64> {
    generate_arguments(&DEVICE, &[shape.parse().unwrap()], seed, fill).unwrap()[0].to_f64(&DEVICE).unwrap()
}

fn moments(values: &[f64]) -> (f64, f64) {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    (mean, (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / values.len() as f64).sqrt())
}

#[test]
fn the_default_fill_covers_its_range_in_every_type() {
    for dtype in TYPES.split(' ') {
        let range = if dtype.contains('f') {
            -1.0..1.0
        } else if dtype == "bool" {
            0.0..2.0
        } else {
            0.0..128.0
        };
        let (drawn, width) = (values(&format!("{dtype}:4099"), 0, Fill::default()), range.end - range.start);
        let middle = if dtype.contains('f') { 0.0 } else { (width - 1.0) / 2.0 };
        assert!(drawn.iter().all(|value| range.contains(value)), "{dtype}");
        assert!((moments(&drawn).0 - middle).abs() < 0.02 * width && moments(&drawn).1 > 0.24 * width, "{dtype}");
    }
}

/// The generator, written from its description in docs/reference/arguments.md.
fn draw(seed: u64, index: u64) -> u64 {
    let key = u64::from_le_bytes(*blake3::hash(&seed.to_le_bytes()).as_bytes().first_chunk().unwrap());
    let x = key.wrapping_add((index + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let x = (x ^ x >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ x >> 31
}

#[test]
fn a_uniform_fill_has_the_same_bytes_on_every_device() {
    let real = |index| (draw(7, index) >> 11) as f64 / 2f64.powi(53) * (5.7 - 0.3) + 0.3;
    let fill = Fill::Uniform(0.3.into(), 5.7.into());
    assert_eq!(values("f64:1031", 7, fill), (0..1031).map(real).collect::<Vec<_>>());
    assert_eq!(values("f32:1031", 7, fill), (0..1031).map(|index| f64::from(real(index) as f32)).collect::<Vec<_>>());
    let whole = |index| ((u128::from(draw(7, index)) * 1005) >> 64) as f64 - 5.0;
    assert_eq!(
        values("i16:1031", 7, Fill::Uniform((-5).into(), 1000.into())),
        (0..1031).map(whole).collect::<Vec<_>>()
    );
}

#[test]
fn small_floats_are_the_nearest_to_the_same_draws() {
    let exact = values("f64:2000", 3, Fill::default());
    for (dtype, bits) in [("f16", 11), ("bf16", 8), ("f8e4m3", 4), ("f8e5m2fnuz", 3)] {
        for (got, exact) in values(&format!("{dtype}:2000"), 3, Fill::default())
            .iter()
            .zip(&exact)
            .filter(|(_, exact)| (0.1..0.8).contains(&exact.abs()))
        {
            assert!(
                (got - exact).abs() <= 2f64.powi(exact.abs().log2().floor() as i32 - bits),
                "{dtype}: {got} for {exact}"
            );
        }
    }
}

#[test]
fn buffer_i_has_the_seed_s_plus_i() {
    let shape: Shape = "f32:100".parse().unwrap();
    let buffers = generate_arguments(&DEVICE, &[shape.clone(), shape], u64::MAX, Fill::default()).unwrap();
    assert_eq!(buffers[1].to_f64(&DEVICE).unwrap(), values("f32:100", 0, Fill::default()));
    assert_ne!(buffers[0].to_f64(&DEVICE).unwrap(), values("f32:100", 0, Fill::default()));
}

#[test]
fn constants_and_counts_are_exact_in_every_type() {
    for dtype in TYPES.split(' ') {
        assert_eq!(values(&format!("{dtype}:7"), 0, Fill::Zeros), [0.0; 7]);
        assert_eq!(values(&format!("{dtype}:7"), 0, Fill::Constant(1.into())), [1.0; 7]);
        let counted: Vec<_> = (0..7).map(|index| f64::from(if dtype == "bool" { index % 2 } else { index })).collect();
        assert_eq!(values(&format!("{dtype}:7"), 0, Fill::Iota), counted);
    }
    assert_eq!(values("u8:258", 0, Fill::Iota)[255..], [255.0, 0.0, 1.0]);
    assert_eq!(values("f8e4m3:1000", 0, Fill::Iota)[999], 448.0);
}

#[test]
fn normal_values_have_mean_0_and_deviation_1() {
    for dtype in ["f64", "f32", "bf16", "f8e4m3"] {
        let (mean, deviation) = moments(&values(&format!("{dtype}:5000"), 0, Fill::Normal));
        assert!(mean.abs() < 0.05 && (deviation - 1.0).abs() < 0.05, "{dtype}: {mean}, {deviation}");
    }
    assert!(generate_arguments(&DEVICE, &[Shape::new(DType::I32, &[4]).unwrap()], 0, Fill::Normal).is_err());
}
