use crate::common::{Folder, example, json, warning_codes};
use crate::{SQUARE, assert_mentions, each, printed, read, run};

#[test]
fn shares_are_of_the_peaks_that_doctor_measured() {
    let folder = Folder::with(&[]);
    let peaks = json(&mut run(&folder, "doctor"))["peaks"].take();
    assert_eq!(each(&peaks["arithmetic"], "/dtype"), ["f64", "f32"]);
    for (flags, level) in [("f32:1000", "cache"), ("f32:1000 --cold", "memory"), ("f32:1000000", "memory")] {
        let result =
            json(&mut run(&folder, &format!("op square {flags} --explain --max-time 0.02")))["results"][0].take();
        let (found, rate) = (&result["explanation"], |work: &str| {
            result[work].as_f64().unwrap() / result["time_us"].as_f64().unwrap() / 1e3
        });
        assert_eq!(found["bandwidth_share"], rate("bytes") / peaks[format!("{level}_gb_per_s")].as_f64().unwrap());
        assert_eq!(found["flops_share"], rate("flops") / peaks["arithmetic"][1]["gflop_per_s"].as_f64().unwrap());
    }
    let text = printed(&folder, "op square f32:1000000 --explain --max-time 0.02 --plot p.svg", 0);
    assert_mentions(&text, &["bound: ", "the memory's peak", "the f32 vector peak", "square_packed_f32: 977 blocks"]);
    assert_mentions(&read(&folder, "p.svg"), &["roofline"]);

    std::fs::copy(example("saxpy.hip"), folder.path("k.hip")).unwrap();
    let kernel = "kernel k.hip --grid 1 --block 256 f32=2 f32:256 f32:256 u32=256 --explain --max-time 0.02";
    let shares = |flags: &str| {
        let result = json(&mut run(&folder, &format!("{kernel} {flags}")))["results"][0].take();
        assert_eq!(
            warning_codes(&result).contains(&"small-grid"),
            std::thread::available_parallelism().unwrap().get() > 1
        );
        ["bandwidth_share", "flops_share"].map(|share| result["explanation"][share].is_number())
    };
    assert_eq!(
        ["", "--bytes 3072", "--bytes 12*256 --flops 5.12e2"].map(shares),
        [[false, false], [true, false], [true, true]]
    );
}

#[test]
fn every_command_that_times_explains() {
    let folder = Folder::with(&[("a.toml", &format!("{SQUARE}[tune.space]\nUNUSED = [1, 2]"))]);
    for (words, result) in [
        ("run a.toml --sweep n=8,9", "/results/1"),
        ("compare a.toml a.toml", "/results/1"),
        ("tune a.toml", "/best"),
        ("fuzz square --cases 1 --max-elements 5000", "/results/0"),
    ] {
        let report = json(&mut run(&folder, &format!("{words} --explain --max-time 0.01")));
        assert!(report.pointer(&format!("{result}/explanation/bandwidth_share")).unwrap().is_number(), "{words}");
    }
}

#[test]
fn with_no_compiler_the_bound_is_unknown_and_the_figure_stays() {
    let mut command = run(&Folder::with(&[]), "op copy f32:8 -n 1 --explain");
    let result =
        json(command.current_dir("/").env("HIPTIME_CXX", "none").env("HIPTIME_CACHE_DIR", "/dev/null/none"))["results"]
            [0]
        .take();
    assert!(warning_codes(&result).contains(&"no-peaks") && result["time_us"].is_number());
    assert_eq!(result["explanation"]["bound"], "unknown");
}
