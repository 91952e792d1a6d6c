//! The real NVRTC compiles HIP through the command. The stand-in driver checks each cubin's target, and the size of
//! each launch's arguments against what NVRTC laid out.

mod common;
mod cuda;

use common::{complaint, example, json};
use cuda::{DEVICES, Rig, in_tree};
use std::collections::BTreeSet;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

/// Each file of kernels/, and how the name of one of its kernels starts.
const BUILT_IN: [(&str, &str); 9] = [
    ("clock", "gate"),
    ("compare", "compare"),
    ("fill", "fill_"),
    ("matmul", "matmul_"),
    ("median", "median_"),
    ("pointwise", "add_"),
    ("scan", "flush"),
    ("softmax", "softmax_"),
    ("sum", "sum_"),
];
const DIALECT: (&str, &str) = ("dialect.hip", include_str!("cuda/dialect.hip"));
const RUN_DIALECT: &str = "kernel dialect.hip -n 1 --grid 1 --block 32 f32:32 f32:128 f16:64 bf16:32 bf16:32 u64:32";

fn sources_in(folder: &str) -> Vec<String> {
    let names = std::fs::read_dir(in_tree(folder)).unwrap().map(|entry| entry.unwrap().file_name());
    let mut stems: Vec<_> = names.filter_map(|name| name.to_str()?.strip_suffix(".hip").map(String::from)).collect();
    stems.sort();
    stems
}

#[test]
fn every_built_in_kernel_and_a_fused_expression_compile() {
    assert_eq!(sources_in("kernels"), BUILT_IN.map(|(file, _)| file));
    let Some(rig) = Rig::new(&[]) else { return };
    for (device, arch) in DEVICES {
        for op in [
            "matmul f32:8x8 f32:8x8",
            "median i32:8x8",
            "add u8:8 u8:8",
            "softmax f16:8x8",
            "sum f64:8x8",
            "gelu(a*b+c) bf16:8 bf16:8 bf16:8",
        ] {
            let report = json(&mut rig.run(&format!("op {op} --device {device} --cold --max-time 0.01")));
            assert_eq!(report["device"]["arch"], arch);
        }
        json(&mut rig.run(&format!("op copy f32:8 --expect out=f32:8:zeros -n 1 --device {device}")));
        let launches = rig.take_launches();
        for (file, start) in BUILT_IN {
            assert!(launches.iter().any(|name| name.starts_with(start)), "nothing of {file}.hip ran on {arch}");
        }
    }
}

#[test]
fn the_kernels_for_peaks_compile_with_each_gpus_matrix_instructions() {
    let Some(rig) = Rig::new(&[]) else { return };
    for (device, arch) in DEVICES {
        json(&mut rig.run(&format!("op copy f32:8 -n 1 --explain --device {device}")));
        let launches = rig.take_launches();
        let ran = |kernel: &str| launches.iter().any(|name| name == kernel);
        assert!(ran("peak_copy") && ran("peak_bf16_vector") && ran("peak_tf32_matrix"), "{arch}");
        assert_eq!(ran("peak_f8_matrix"), arch == "sm_90");
    }
}

#[test]
fn every_example_compiles() {
    assert_eq!(sources_in("examples"), ["gemm", "saxpy", "transformer", "transpose"]);
    let Some(rig) = Rig::new(&[]) else { return };
    for (device, _) in DEVICES {
        json(rig.run(&format!("run -n 1 --device {device}")).arg(example("gemm.toml")));
        json(rig.run(&format!("run -n 1 --device {device} -D layers=1")).arg(example("transformer.toml")));
        json(rig.run(&format!("run -n 1 --device {device} -D way=tiled")).arg(example("transpose.toml")));
        let mut saxpy = rig.run(&format!("kernel -n 1 --device {device} --grid 1 --block 64"));
        json(saxpy.arg(example("saxpy.hip")).args(["f32=2", "f32:64", "f32:64", "u32=64"]));
        let launches = rig.take_launches().join(" ");
        assert!(launches.contains("gemm") && launches.contains("saxpy"));
    }
}

#[test]
fn hips_dialect_compiles_as_it_is() {
    let Some(rig) = Rig::new(&[DIALECT]) else { return };
    json(rig.run(RUN_DIALECT).args(["-D", "NATIVE_HALVES=1"]));
    json(rig.run(RUN_DIALECT).args([
        "--flag",
        "-DHIPTIME_ACTIVE_LANES",
        "--flag",
        "-O3",
        "--flag",
        "-ffast-math",
        "--flag",
        "-std=c++20",
    ]));
    rig.take_launches();
    let mut instance = rig.run("kernel -n 1 --grid 1 --block 4");
    json(instance.arg(in_tree("tests/kernels/language.hip")).args([
        "--entry",
        "library::scale<unsigned, 2 + 1>",
        "u32:4",
    ]));
    assert!(rig.take_launches().iter().any(|name| name.starts_with("_ZN7library5scaleIjLi3E")));
}

#[test]
fn a_wheel_is_found_and_needs_no_headers() {
    let Some(rig) = Rig::new(&[DIALECT]) else { return };
    let wheel = rig.folder.path("venv/lib/python3.12/site-packages/nvidia/cuda_nvrtc/lib");
    std::fs::create_dir_all(&wheel).unwrap();
    symlink(rig.prefix.join("lib/libnvrtc.so.12"), wheel.join("libnvrtc.so.12")).unwrap();
    let in_venv = || {
        let mut command = rig.run(RUN_DIALECT);
        command.env_remove("CUDA_HOME").env_remove("CUDA_PATH").env("VIRTUAL_ENV", rig.folder.path("venv"));
        command
    };
    json(&mut in_venv());
    assert!(complaint(in_venv().args(["-D", "NATIVE_HALVES=1"]), 1).contains("install nvidia-cuda-runtime"));
}

/// hiptime looks for the entry only once the source has compiled.
fn assert_compiles(command: &mut assert_cmd::Command) {
    let said = complaint(command.args(["--entry", "absent", "--grid", "1", "--block", "1"]), 2);
    assert!(said.contains("`absent`") && !said.contains("does not compile"), "{said}");
}

/// NVRTC as pip installs it, whose headers lack libcu++ and `crt`.
fn as_wheels(rig: &Rig) -> PathBuf {
    let target = std::fs::read_dir(rig.prefix.join("targets")).unwrap().next().unwrap().unwrap().path();
    for folder in ["wheels/cuda_nvrtc/lib", "wheels/cuda_runtime/include"] {
        std::fs::create_dir_all(rig.folder.path(folder)).unwrap();
    }
    for entry in std::fs::read_dir(target.join("include")).unwrap().map(Result::unwrap) {
        if !["crt", "cub", "cuda", "nv", "thrust"].iter().any(|name| entry.file_name() == *name) {
            symlink(entry.path(), rig.folder.path("wheels/cuda_runtime/include").join(entry.file_name())).unwrap();
        }
    }
    let library = rig.folder.path("wheels/cuda_nvrtc/lib/libnvrtc.so.12");
    symlink(rig.prefix.join("lib/libnvrtc.so.12"), &library).unwrap();
    library
}

/// The files of tests/kernels that the hardware report's tests have in them.
fn sources_of_the_hardware_report() -> BTreeSet<String> {
    let read = |path: &str| std::fs::read_to_string(in_tree(path)).unwrap();
    let script = read("scripts/hardware-report.sh");
    let tests = script.lines().find_map(|line| line.strip_prefix("tests=(")?.strip_suffix(')')).unwrap();
    let text: String = tests.split(' ').map(|name| read(&format!("tests/{name}.rs"))).collect();
    assert!(!text.contains("__global__"), "a kernel of these tests belongs in tests/kernels");
    text.split("include_str!(\"kernels/").skip(1).map(|rest| rest.split('"').next().unwrap().into()).collect()
}

#[test]
fn the_hardware_reports_tests_compile_with_a_toolkit_and_with_wheels() {
    let sources = sources_of_the_hardware_report();
    assert!(sources.contains("device_functions.hip") && sources.contains("methods.hip"), "{sources:?}");
    let Some(rig) = Rig::new(&[]) else { return };
    let wheels = as_wheels(&rig);
    for source in sources {
        let on = |device: &str| {
            let mut command = rig.run(&format!("kernel --device {device}"));
            command.arg(in_tree("tests/kernels").join(&source));
            command
        };
        assert_compiles(&mut on("cuda:0"));
        let mut with_wheels = on("cuda:1");
        with_wheels.env("HIPTIME_NVRTC_LIBRARY", &wheels);
        if source == "groups.hip" {
            // tests/language.rs skips its test on these words.
            let said = complaint(with_wheels.args(["--grid", "1", "--block", "1"]), 1);
            assert!(said.contains("install nvidia-cuda-cccl"), "{said}");
        } else {
            assert_compiles(&mut with_wheels);
        }
    }
}

#[test]
fn the_expressions_of_the_hardware_reports_tests_compile() {
    let Some(rig) = Rig::new(&[]) else { return };
    let of_floats = "relu(a*b+c)-gelu(a)/2+sigmoid(-b)*tanh(c)+min(exp(a),1.5e0)+max(log(abs(b)+1),sqrt(abs(c)))";
    for dtype in ["f64", "f32", "f16", "bf16"] {
        json(&mut rig.run(&format!("op {of_floats} {dtype}:9x40 {dtype}:9x1 {dtype}:40 -n 1")));
    }
    json(&mut rig.run("op a/b+abs(a)*3-max(a,b) i8:700 i8:700 -n 1"));
}

#[test]
fn hips_other_headers_compile_or_their_cure_is_named() {
    let Some(rig) = Rig::new(&[("k.hip", include_str!("cuda/headers.hip"))]) else { return };
    let wheels = as_wheels(&rig);
    let run = || rig.run("kernel k.hip -n 1 --grid 1 --block 32 f32:4");
    json(run().args(["-D", "GROUPS"]));
    // A define must not reach into hiptime's headers, where this is a parameter.
    json(run().args(["-D", "imaginary=2"]).env("HIPTIME_NVRTC_LIBRARY", &wheels));
    for (start, cure) in [
        ("#include <mma.h>", "install nvidia-cuda-crt"),
        ("#include <hip/hip_fp6.h>", "guard it with #ifndef __HIP_PLATFORM_NVIDIA__"),
        ("#include <hip/hip_fp8.h>\n__device__ __hip_fp8_e4m3_fnuz x;", "no fnuz formats"),
    ] {
        rig.folder.write("k.hip", format!("{start}\n__global__ void k(float *y) {{ *y = float(x); }}"));
        let said = complaint(run().env("HIPTIME_NVRTC_LIBRARY", &wheels), 1);
        assert!(said.contains(cure), "{said}");
    }
}

#[test]
fn only_source_that_needs_hoppers_own_instructions_is_built_for_them() {
    let Some(rig) = Rig::new(&[]) else { return };
    let run = |body: &str| {
        rig.folder.write("k.hip", format!("__global__ void k(char *x) {{\n{body}\n}}"));
        rig.run("kernel k.hip --device cuda:1 -n 1 --grid 1 --block 128 u8:4")
    };
    let said = complaint(&mut run("__shared__ volatile char tile[80000]; tile[x[0]] = 1; x[1] = tile[x[2]];"), 1);
    assert!(said.contains("too much shared data"), "{said}");
    json(&mut run("asm volatile(\"wgmma.fence.sync.aligned;\");"));
    json(&mut run("#ifndef __CUDA_ARCH_FEAT_SM90_ALL\n#error the slow path\n#endif"));

    json(&mut rig.run("op copy f32:8 -n 1 --explain --device cuda:1"));
    let peaks = rig.cached_cubin("peak_bf16_matrix");
    // Only the kernels that use wgmma have shared memory.
    assert!(String::from_utf8_lossy(&peaks).contains(".nv.shared.peak_bf16_matrix"));
}

#[test]
fn an_error_names_the_users_file_and_line() {
    let Some(rig) = Rig::new(&[("bad.hip", "\n__global__ void bad() { missing(); }")]) else { return };
    let said = complaint(&mut rig.run("kernel bad.hip --grid 1 --block 1"), 1);
    assert!(said.contains("bad.hip(2)") && said.contains("missing"), "{said}");
    let said = complaint(rig.run("op sum f32:8").env("HIPTIME_NVRTC_LIBRARY", &rig.driver), 2);
    assert!(said.contains("cannot load NVRTC"), "{said}");
}

#[test]
fn an_old_standard_and_hiptimes_own_bfloat16_compile() {
    let Some(rig) = Rig::new(&[DIALECT, ("bf16.hip", include_str!("kernels/bf16.hip"))]) else { return };
    json(rig.run(RUN_DIALECT).arg("--flag=-std=gnu++11"));
    let bare = rig.folder.path("bare/libnvrtc.so.12");
    std::fs::create_dir(rig.folder.path("bare")).unwrap();
    symlink(rig.prefix.join("lib/libnvrtc.so.12"), &bare).unwrap();
    let run = || rig.run("kernel bf16.hip -D SUMS --entry sums -n 1 --grid 1 --block 32 bf16:2");
    json(&mut run());
    json(run().env("HIPTIME_NVRTC_LIBRARY", bare));
}

#[test]
fn a_projects_file_compiles_without_its_host_code_and_its_assertions_hold() {
    let source = "#include <torch/extension.h>\n#include <cuda_fp16.h>\nstatic_assert(WIDTH > 2, \"too narrow\");
        struct Plan { torch::Tensor scratch; };
        template <class T> __global__ void k(T *y) { static int runs; *y = WIDTH + runs++; }
        void launch(Plan &plan) { k<<<1, 1>>>(plan.scratch.data_ptr<float>()); }
        int main() { return 0; }";
    let Some(rig) = Rig::new(&[("k.cu", source)]) else { return };
    let run = |width| rig.run(&format!("kernel k.cu --entry k<float> -D WIDTH={width} -n 1 --grid 1 --block 1 f32:1"));
    assert!(json(&mut run(4))["results"][0]["warnings"].to_string().contains("`Plan` (k.cu:4)"));
    assert!(complaint(&mut run(1), 1).contains("too narrow"));
}

#[test]
fn a_toolkit_comes_before_a_wheel_and_has_libcu_in_a_subfolder() {
    let source = "#include <cuda/std/mock>\n__global__ void k(int *x) { *x = __any(*x) + sizeof(mock::__any); }";
    let Some(rig) = Rig::new(&[("k.hip", source)]) else { return };
    for folder in ["venv/lib/python3.12/site-packages/nvidia/cuda_nvrtc", "toolkit"] {
        for part in ["lib", "include"] {
            std::fs::create_dir_all(rig.folder.path(folder).join(part)).unwrap();
        }
        symlink(rig.prefix.join("lib/libnvrtc.so.12"), rig.folder.path(folder).join("lib/libnvrtc.so.12")).unwrap();
        rig.folder.write(&format!("{folder}/include/cuda_fp16.h"), "");
        rig.folder.write(&format!("{folder}/include/cuda_bf16.h"), "struct __nv_bfloat16; struct __nv_bfloat162;");
    }
    for folder in ["crt", "cccl/cuda/std"] {
        std::fs::create_dir_all(rig.folder.path("toolkit/include").join(folder)).unwrap();
    }
    rig.folder.write("toolkit/include/cccl/cuda/std/mock", "namespace mock { struct __any { __any(...); }; }");
    let mut command = rig.run("kernel k.hip -n 1 --grid 1 --block 32 i32:1");
    command.env_remove("CUDA_HOME").env_remove("CUDA_PATH").env("VIRTUAL_ENV", rig.folder.path("venv"));
    // The built-in kernels need the real headers, so only the user's source is compiled here.
    let said = command.env("CONDA_PREFIX", rig.folder.path("toolkit")).output().unwrap().stderr;
    assert!(!String::from_utf8_lossy(&said).contains("k.hip"), "{}", String::from_utf8_lossy(&said));
    assert!(!rig.cached_cubin("_Z1kPi").is_empty());
}

#[test]
fn a_card_that_works_is_the_default_beside_amd_graphics_with_no_runtime() {
    let Some(rig) = Rig::new(&[]) else { return };
    std::fs::create_dir_all(rig.folder.path("sys/class/kfd/kfd/topology/nodes/1")).unwrap();
    rig.folder.write("sys/class/kfd/kfd/topology/nodes/1/gpu_id", "51234");
    let mut command = rig.run("op copy f32:8 -n 1");
    command.env_remove("HIPTIME_DEVICE").env("HIPTIME_SYSFS", rig.folder.path("sys")).env("HIP_VISIBLE_DEVICES", "-1");
    assert_eq!(json(&mut command)["device"]["backend"], "cuda");
}
