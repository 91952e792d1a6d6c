//! Occupancy beside the compiler's own figure, on generated kernels.

use crate::common::{Folder, complaint, json};
use crate::rocm::{self, assert_mentions, need};
use hiptime::{Code, KernelInfo, LimitedBy, inspect};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

const KERNELS: usize = 40;

fn clang() -> Option<PathBuf> {
    let found = std::env::var_os("HIPTIME_TEST_CLANG").map(|prefix| Path::new(&prefix).join("bin/clang"));
    rocm::or_skip(found, "conda-forge's clang and lld, their prefix in HIPTIME_TEST_CLANG")
}

/// Compiles `k.cl` to `k.co`, and gives the compiler's occupancy of each kernel.
fn compile(clang: &Path, folder: &Folder, target: &str) -> HashMap<String, u32> {
    let flags =
        format!("--target=amdgcn-amd-amdhsa -mcpu={target} -nogpulib -O2 -Rpass-analysis=kernel-resource-usage");
    let mut command = std::process::Command::new(clang);
    let output =
        command.args(flags.split(' ')).args(["k.cl", "-o", "k.co"]).current_dir(folder.path("")).output().unwrap();
    let remarks = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{remarks}");
    let values =
        |label: &'static str| remarks.lines().filter_map(move |line| line.split_once(label)?.1.split(' ').next());
    values("Function Name: ")
        .map(String::from)
        .zip(values("Occupancy [waves/SIMD]: ").map(|waves| waves.parse().unwrap()))
        .collect()
}

fn kernel(name: &str, block: u32, registers: &str, lds_bytes: u32, attribute: &str) -> String {
    let lds = match lds_bytes / 4 {
        0 => String::new(),
        words => format!("volatile __local int lds[{words}]; lds[*out] = 1;"),
    };
    format!(
        "__attribute__((amdgpu_flat_work_group_size({block}, {block}){attribute})) __kernel void {name}(__global int *out) \
         {{ {lds} __asm__ volatile(\"\" ::: {registers}); }}\n"
    )
}

#[test]
fn it_is_the_compilers_on_every_family() {
    let (clang, mut random, mut limits) = (need!(clang()), rand::rngs::StdRng::seed_from_u64(16), BTreeSet::new());
    for (target, lds_granule) in [
        ("gfx908", 512),
        ("gfx90a", 512),
        ("gfx942", 512),
        ("gfx950", 1280),
        ("gfx1030", 1024),
        ("gfx1030 -mcumode", 1024),
        ("gfx1100", 1024),
        ("gfx1100 -mwavefrontsize64", 1024),
        ("gfx1102", 1024),
        ("gfx1150", 1024),
        ("gfx1151", 1024),
        ("gfx1200 -mcumode -mwavefrontsize64", 1024),
        ("gfx1201", 1024),
    ] {
        let mut source = String::new();
        for place in 0..KERNELS {
            let block = *[32, 64, 96, 128, 192, 256, 320, 512, 1024].choose(&mut random).unwrap();
            // A larger block leaves each thread fewer registers.
            let most = if block <= 256 { 256 } else { 60 } >> random.random_range(0..3);
            let mut registers = format!("\"v{}\", \"s{}\"", random.random_range(0..most), random.random_range(4..100));
            if target.starts_with("gfx9") && place % 3 == 0 {
                registers += &format!(", \"a{}\"", random.random_range(0..most));
            }
            // The compiler leaves the granule out.
            let lds_bytes = if place % 2 == 0 {
                lds_granule * (random.random_range(0..=50) >> random.random_range(0..3))
            } else {
                0
            };
            let attribute = if place % 10 == 9 && block <= 128 { ", amdgpu_waves_per_eu(1, 3)" } else { "" };
            source += &kernel(&format!("k{place}"), block, &registers, lds_bytes, attribute);
        }
        let folder = Folder::with(&[("k.cl", &source)]);
        let expected = compile(&clang, &folder, target);
        let kernels: Vec<KernelInfo> = inspect(&Code::file(folder.path("k.co")).unwrap()).unwrap();
        assert_eq!((kernels.len(), expected.len()), (KERNELS, KERNELS));
        for kernel in kernels {
            let found = kernel.occupancy.as_ref().unwrap();
            assert_eq!(found.waves_per_simd, expected[&kernel.name], "{target}: {kernel:#?}");
            assert_eq!(found.limited_by == LimitedBy::None, found.waves_per_simd == found.max_waves_per_simd);
            let launched = kernel.occupancy_for(Some(kernel.max_block), 0).unwrap().unwrap();
            assert!((1..=found.waves_per_simd).contains(&launched.waves_per_simd), "{target}: {kernel:#?}");
            limits.insert(found.limited_by.to_string());
        }
    }
    assert_eq!(Vec::from_iter(limits), ["block", "lds", "none", "sgprs", "vgprs"]);
}

#[test]
fn inspect_counts_for_a_launch_and_says_what_would_give_more() {
    let clang = need!(clang());
    let spilling =
        "__kernel void indexed(__global int *out) { volatile int own[200]; own[out[0]] = 1; out[1] = own[out[2]]; }";
    let folder = Folder::with(&[("k.cl", &(kernel("k", 512, "\"v69\"", 0, "") + spilling))]);
    compile(&clang, &folder, "gfx942");
    let occupancy = |flags: &str| {
        let found = &json(&mut folder.run(&format!("inspect k.co {flags}")))["kernels"][0]["occupancy"];
        format!(
            "{} of {}, {}",
            found["waves_per_simd"],
            found["max_waves_per_simd"],
            found["limited_by"].as_str().unwrap()
        )
    };
    assert_eq!(
        ["", "--block 512", "--block 16,16 --shared 20000"].map(occupancy),
        ["7 of 8, vgprs", "6 of 8, vgprs", "3 of 8, lds"]
    );
    let output = folder.run("inspect k.co --block 256").output().unwrap();
    assert_mentions(String::from_utf8_lossy(&output.stdout), &["limited by VGPRs", "at most 64 VGPRs would give 8"]);
    assert_mentions(String::from_utf8_lossy(&output.stderr), &["scratch: indexed"]);
    assert_mentions(complaint(&mut folder.run("inspect k.co --block 1024"), 2), &["1 to 512 threads"]);
    assert_mentions(complaint(&mut folder.run("inspect k.co --shared 70000"), 2), &["allows 65536"]);
}
