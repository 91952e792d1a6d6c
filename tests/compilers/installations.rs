//! hiprtc as it comes: with no headers, with its own, and in PyTorch's wheel.

use crate::common::{complaint, json};
use crate::rocm::{Machine, assert_mentions, hiprtc, need};
use assert_cmd::Command;
use std::path::Path;

const RUN: &str = "kernel k.hip --grid 1 --block 1 -n 1";

fn with_hiprtc(machine: &Machine, library: &Path, words: &str) -> Command {
    let mut command = machine.run(words);
    command.env("HIPTIME_COMPILER", "hiprtc").env("HIPTIME_HIPRTC_LIBRARY", library);
    command
}

/// A copy of hiprtc in `root/lib`, with these headers of HIP `version` in `root/include/hip`.
fn install(machine: &Machine, library: &Path, version: [u32; 2], headers: &[(&str, &str)]) -> impl Fn() -> Command {
    let (root, own_folder) = (machine.0.path("root"), library.parent().unwrap().to_owned());
    ["lib", "include/hip"].iter().for_each(|folder| std::fs::create_dir_all(root.join(folder)).unwrap());
    std::fs::copy(library, root.join("lib/libhiprtc.so.6")).unwrap();
    let [major, minor] = version;
    let version = format!("#define HIP_VERSION_MAJOR {major}\n#define HIP_VERSION_MINOR {minor}\n");
    for (name, text) in [("hip_version.h", version.as_str())].iter().chain(headers) {
        machine.0.write(&format!("root/include/hip/{name}"), text);
    }
    move || {
        let mut command = with_hiprtc(machine, &root.join("lib/libhiprtc.so.6"), RUN);
        command.env("LD_LIBRARY_PATH", &own_folder);
        command
    }
}

#[test]
fn what_is_built_in_needs_no_header_and_another_versions_is_never_read() {
    let (library, machine) = (need!(hiprtc()), Machine::with(&[]));
    let includes =
        ["complex", "cooperative_groups", "math_constants"].map(|name| format!("#include <hip/hip_{name}.h>\n"));
    let kernel =
        "__global__ void k() { cooperative_groups::this_thread_block().sync(); make_hipFloatComplex(HIP_PI_F, 0); }";
    machine.0.write("k.hip", includes.concat() + kernel);
    json(&mut with_hiprtc(&machine, &library, RUN));

    std::fs::create_dir_all(machine.0.path("other/include/hip")).unwrap();
    machine.0.write("other/include/hip/extra.h", "");
    for name in ["hip/extra.h", "hip/hip_fp8.h"] {
        machine.0.write("k.hip", format!("#include <{name}>\n__global__ void k(FromIt) {{}}"));
        let said = complaint(with_hiprtc(&machine, &library, RUN).env("ROCM_PATH", machine.0.path("other")), 1);
        assert_mentions(said, &[name, "was not installed with it"]);
    }
}

#[test]
fn the_headers_that_came_with_it_are_the_ones_read() {
    let source = "#include <hip/hip_bf16.h>\n#include <hip/hip_fp8.h>\n#include <hip/extra.h>\n__global__ void k(Bf16, Fp8, Extra) {}";
    let (library, machine) = (need!(hiprtc()), Machine::with(&[("k.hip", source)]));
    let headers =
        [("hip_bf16.h", "typedef int Bf16;"), ("hip_fp8.h", "typedef int Fp8;"), ("extra.h", "typedef int Extra;")];
    json(install(&machine, &library, [6, 4], &headers)().args(["i32=0"; 3]));
    // Before 6.4, hiprtc cannot compile ROCm's hip_bf16.h.
    assert_mentions(complaint(install(&machine, &library, [6, 3], &headers)().args(["i32=0"; 3]), 1), &["Bf16"]);
}

#[test]
fn a_wheels_comgr_is_found_by_the_workers_that_only_compile() {
    let file = "[[step]]\nkernel = 'k.hip'\ngrid = 1\nblock = 1\n[tune.space]\nN = [1, 2]";
    let (library, machine) =
        (need!(hiprtc()), Machine::with(&[("k.hip", "__global__ void k() { N; }"), ("t.toml", file)]));
    let (own, wheel) = (library.parent().unwrap(), machine.0.path("torch/lib"));
    std::fs::create_dir_all(&wheel).unwrap();
    std::fs::copy(&library, wheel.join("libhiprtc.so")).unwrap();
    // All but comgr can be found by name.
    for entry in own.read_dir().unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        if name == "libamd_comgr.so" || !(name.starts_with("libamd") || name.starts_with("libhiprtc.")) {
            std::os::unix::fs::symlink(entry.path(), wheel.join(name)).unwrap();
        }
    }
    let report = json(&mut with_hiprtc(&machine, &wheel.join("libhiprtc.so"), "tune t.toml --max-time 0.01"));
    assert!(report["results"][0]["compiler"].as_str().unwrap().contains("clang version 19"), "{report}");
}
