//! Whatever the text, a parser gives a value or an error. .fuzz/ drives the same parsers with coverage.

use hiptime::{Argument, BufferSpec, Op, Program, ProgramFile, Shape};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

const PIECES: &str = "f32 u8 bool f8e4m3 : x = .. 0 1 -1 7 1e308 nan 18446744073709551615 4294967296 strides= uniform= fill= out \
                      bytes= null a b ( ) , + - * / % < == and not min ceil_div { } n \" ' é [ ] .npy";

fn jumble() -> impl Strategy<Value = String> {
    prop::collection::vec(prop::sample::select(PIECES.split(' ').collect::<Vec<_>>()), 0..12)
        .prop_map(|pieces| pieces.concat())
}

fn is_clear<T>(result: hiptime::Result<T>) -> bool {
    result.err().is_none_or(|error| matches!(error, hiptime::Error::Input(message) if message.len() > 10))
}

proptest! {
    #![proptest_config(Config { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn arguments_and_ops(start in prop::sample::select(vec!["", "f32:", "i64:3x2:", "f16:1:uniform=", "a"]), rest in jumble()) {
        let text = format!("{start}{rest}");
        prop_assert!(is_clear(text.parse::<Argument>()) && is_clear(text.parse::<Op>()));
        if let Ok(spec) = text.parse::<BufferSpec>() {
            prop_assert_eq!(spec.shape().to_string().parse::<Shape>().unwrap().storage_bytes(), spec.shape().storage_bytes());
            prop_assert!(is_clear(Program::op(&"sum".parse().unwrap(), [spec])));
        }
    }

    #[test]
    fn program_files(place in 0.0..1.0, length in 0..8usize, patch in jumble()) {
        let mut text = include_str!("../examples/mlp-fused.toml").to_owned();
        let at = (place * (text.len() - length) as f64) as usize;
        text.replace_range(at..at + length, &patch);
        prop_assert!(is_clear(ProgramFile::parse(&text, "p.toml").and_then(|file| file.program())));
    }

    #[test]
    fn npy_files(at in 0..60usize, byte: u8, length in 0..90usize) {
        let header = b"{'descr': '<f4', 'fortran_order': False, 'shape': (2, 2), }\n";
        let mut bytes = [b"\x93NUMPY\x01\x00", &[header.len() as u8, 0][..], header, &[0; 16]].concat();
        bytes[at] = byte;
        let (file, whole) = (tempfile::NamedTempFile::new().unwrap(), bytes.len());
        std::fs::write(&file, &bytes[..(2 * length).min(whole)]).unwrap();
        prop_assert!(is_clear(BufferSpec::from_npy(file.path())));
    }
}

#[test]
fn the_limits_on_depth_and_steps_are_quick_refusals() {
    for text in [
        "(".repeat(100_000),
        "-".repeat(100_000),
        "a+".repeat(100_000) + "a",
        "abs(".repeat(65) + "a" + &")".repeat(65),
    ] {
        assert!(text.parse::<Op>().is_err());
    }
    let too_many = ProgramFile::parse(&"[[step]]\n".repeat(100_001), "p.toml").unwrap_err();
    assert!(too_many.to_string().contains("p.toml:100001: a program has at most 100,000 steps"), "{too_many}");
    assert!(ProgramFile::parse(&format!("a = {}", "[".repeat(100_000)), "p.toml").is_err());
}
