//! Reading and replaying Kernel Tuner caches.

use flate2::{Compression, write::GzEncoder};
use hiptime::sampling::{Recording, Request, Sampler};
use hiptime::{Error, Method, Param, Result, Time};
use std::io::Write;

const CACHE: &str = r#"{"device_name": "made up", "tune_params_keys": ["block", "type"], "cache": {
"1,half": {"block": 1, "type": "half", "time": 9, "times": [40, 20, 1, 2, 3, 4, 5, 6]},
"2,half": {"block": 2, "type": "half", "time": "CompilationFailedConfig"},
"3,half": {"block": 3, "type": "half", "time": "RuntimeFailedConfig", "times": []},
"4,half": {"block": 4, "type": "half", "time": 7}}
}"#;

fn open(bytes: impl AsRef<[u8]>) -> Result<Recording> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes.as_ref()).unwrap();
    Recording::open(file.path())
}

fn gzipped(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

fn millis(recording: &mut Recording, candidate: usize, count: u64, batch: u64) -> Result<Vec<f64>> {
    let samples = recording.sample(candidate, &Request::new(Method::Auto, count, batch))?;
    Ok(samples.times_us.iter().map(|time| time / 1e3).collect())
}

#[test]
fn times_after_the_first_quarter_repeat_and_give_the_true_time() {
    let mut recording = open(CACHE).unwrap();
    assert_eq!(millis(&mut recording, 0, 3, 2).unwrap(), [30.0, 1.5, 3.5]);
    assert_eq!(millis(&mut recording, 0, 4, 1).unwrap(), [5.0, 6.0, 1.0, 2.0]);
    assert_eq!(recording.true_time(0), Some(Time::from_micros(3500.0)));
}

#[test]
fn a_candidate_with_only_a_mean_always_takes_that() {
    assert_eq!(millis(&mut open(CACHE).unwrap(), 3, 3, 1).unwrap(), [7.0; 3]);
}

#[test]
fn failed_candidates_fail_again_by_their_kind() {
    let mut recording = open(CACHE).unwrap();
    assert!(matches!(millis(&mut recording, 1, 1, 1), Err(Error::Compile(_))));
    assert!(matches!(millis(&mut recording, 2, 1, 1), Err(Error::Mismatch(_))));
    assert!(matches!(millis(&mut recording, 4, 1, 1), Err(Error::Input(_))));
    assert_eq!(recording.true_time(1), None);
}

#[test]
fn parameters_keep_their_order_and_type() {
    let params: Vec<_> = open(CACHE).unwrap().params(1).into_iter().collect();
    assert_eq!(params, [("block".into(), Param::Whole(2)), ("type".into(), Param::Text("half".into()))]);
}

#[test]
fn a_subset_is_renumbered_and_rewound() {
    let mut recording = open(CACHE).unwrap();
    millis(&mut recording, 0, 5, 1).unwrap();
    assert_eq!(millis(&mut recording.subset(&[3, 0]), 1, 1, 1).unwrap(), [40.0]);
}

#[test]
fn gzipped_and_windows_files_read_like_plain_ones() {
    let from_windows = format!("\u{feff}{}", CACHE.replace('\n', "\r\n"));
    for bytes in [gzipped(CACHE), gzipped(&from_windows), from_windows.into_bytes()] {
        assert_eq!(open(bytes).unwrap().len(), 4);
    }
}

#[test]
fn a_cache_from_an_interrupted_run_keeps_its_whole_lines() {
    let last_line = CACHE.find(r#""4,half""#).unwrap();
    assert_eq!(open(&CACHE[..last_line]).unwrap().len(), 3);
    assert_eq!(open(&CACHE[..last_line + 20]).unwrap().len(), 3);
    assert_eq!(open(CACHE.strip_suffix("}\n}").unwrap()).unwrap().len(), 4);
}

#[test]
fn bad_files_are_refused_with_the_cause() {
    let cases = [
        (Vec::new(), "not a Kernel Tuner cache"),
        (br#"{"schema": 1}"#.to_vec(), "not a Kernel Tuner cache"),
        (br#"{"tune_params_keys": [], "cache": {}}"#.to_vec(), "no candidates"),
        (CACHE.replace("40,", "-40,").into_bytes(), "candidate `1,half`: a time is negative"),
        (CACHE.replace(r#""block": 4,"#, "").into_bytes(), "candidate `4,half`: it has no `block`"),
        (gzipped(CACHE)[..60].to_vec(), "cut short"),
    ];
    for (bytes, cause) in cases {
        let error = open(bytes).unwrap_err();
        assert!(matches!(&error, Error::Input(message) if message.contains(cause)), "{error}");
    }
}

#[test]
fn t4_results_and_kernel_tuners_newer_caches_replay_alike() {
    let t4 = r#"{"results": [
        {"configuration": {"b": 1}, "times": {"runtimes": [0.002]}, "invalidity": "correct", "correctness": 1},
        {"configuration": {"b": 2}, "invalidity": "compile", "measurements": [{"name": "time", "value": "Failed"}]},
        {"configuration": {"b": 3}, "measurements": [{"name": "time", "value": 1000, "unit": "us"}]},
        {"configuration": {"b": 4}, "times": {"runtimes": [0.0]}, "correctness": 0}
        ], "metadata": {"timeunit": "seconds"}}"#;
    let cache = r#"{"cache": {"1": {"b": 1, "time": 2, "GFLOPS/W": -Infinity, "NaN": NaN},
        "2": {"b": 2, "time": 0.5, "__error__": "CompilationFailedConfig"}, "3": {"b": 3, "time": 1},
        "4": {"b": 4, "time": Infinity}}, "tune_params_keys": ["b"]}"#;
    for text in [t4, cache] {
        let mut recording = open(gzipped(text)).unwrap();
        let times = [0, 1, 2, 3].map(|candidate| recording.true_time(candidate).map(Time::as_millis));
        assert_eq!((times, recording.space()), ([Some(2.0), None, Some(1.0), None], vec!["b".into()]));
        assert!(matches!(millis(&mut recording, 1, 1, 1), Err(Error::Compile(_))));
    }
}
