use crate::common::{Folder, complaint, example, json};
use crate::rocm::{assert_mentions, hipcc, hiprtc, need, or_skip, run};
use serde_json::Value;
use std::process::Command;

const KERNELS: &str = "
extern \"C\" __global__ void nested(const float4 *x, float *y, int rows, int columns) {
    __shared__ float sums[256];
    for (int row = 0; row < rows; row++) {
        float sum = 0;
#pragma nounroll
        for (int column = 0; column < columns; column++) {
            float4 v = x[(row * columns + column) * 256 + threadIdx.x];
            sum += v.x * v.y + v.z * v.w;
        }
        sums[threadIdx.x] = sum;
        __syncthreads();
        y[row * 256 + threadIdx.x] = sums[255 - threadIdx.x];
    }
}
extern \"C\" __global__ void spilling(const int *x, int *y) {
    int kept[300];
    for (int i = 0; i < x[0]; i++) kept[i] = x[i + threadIdx.x];
    y[threadIdx.x] = kept[x[threadIdx.x]];
}
";

fn objdump() -> Option<&'static str> {
    let found = ["llvm-objdump-15", "llvm-objdump"].into_iter().find(|name| Command::new(name).output().is_ok());
    or_skip(found, "llvm-objdump")
}

fn kernel<'a>(report: &'a Value, name: &str) -> &'a Value {
    report["kernels"].as_array().unwrap().iter().find(|kernel| kernel["name"] == name).unwrap()
}

#[test]
fn the_listing_and_the_counts_are_those_of_llvm_objdump() {
    let (hipcc, objdump) = (need!(hipcc()), need!(objdump()));
    for arch in ["gfx90a", "gfx1030"] {
        let folder = Folder::with(&[]);
        folder.write(
            "k.co",
            hipcc.build(&format!("-O3 --cuda-device-only --no-gpu-bundle-output -c --offload-arch={arch}"), &[KERNELS]),
        );
        let report = json(&mut folder.run("inspect k.co --asm"));
        for name in ["nested", "spilling"] {
            let dump = run(Command::new(objdump).arg(format!("--disassemble-symbols={name}")).arg(folder.path("k.co")));
            let mut theirs =
                Vec::from_iter(dump.lines().filter_map(|line| line.strip_prefix('\t')?.split_whitespace().next()));
            theirs
                .truncate(theirs.iter().rposition(|word| !["s_nop", "s_code_end", "..."].contains(word)).unwrap() + 1);
            let found = kernel(&report, name);
            let ours = found["asm"]
                .as_array()
                .unwrap()
                .iter()
                .map(|line| line["text"].as_str().unwrap().split(' ').next().unwrap());
            assert_eq!(Vec::from_iter(ours), theirs);
            let counted = &found["instructions"];
            assert_eq!(counted["total"], theirs.len());
            for (class, start) in [
                ("valu", "v_"),
                ("lds", "ds_"),
                ("global_load", "global_load"),
                ("scratch", "buffer_"),
                ("wait", "s_waitcnt"),
            ] {
                let is_of_class =
                    |word: &&&str| word.starts_with(start) && !word.ends_with("_inv") && !word.ends_with("depctr");
                assert_eq!(
                    counted["by_class"][class],
                    theirs.iter().filter(is_of_class).count(),
                    "{class} of {name} for {arch}"
                );
            }
        }
        let loops = kernel(&report, "nested")["instructions"]["loops"].as_array().unwrap().clone();
        assert_eq!(loops.len(), 1, "{loops:?}");
        assert_eq!(loops[0]["widths"], serde_json::json!({"global_load": {"16": 1}}));
        assert_eq!(loops[0]["by_class"]["barrier"], 0);
        assert!(kernel(&report, "spilling")["instructions"]["by_class"]["scratch"].as_u64() > Some(1));
    }
}

#[test]
fn source_is_listed_with_its_lines_which_change_no_instruction() {
    let library = need!(hiprtc());
    let folder = Folder::with(&[("k.hip", KERNELS)]);
    for arch in ["gfx942", "gfx1100"] {
        let inspect = |flags| {
            json(folder.run(&format!("inspect k.hip --arch {arch} {flags}")).env("HIPTIME_HIPRTC_LIBRARY", &library))
        };
        let (plain, listed) = (inspect(""), inspect("--asm"));
        assert_eq!(kernel(&plain, "nested")["instructions"], kernel(&listed, "nested")["instructions"]);
        let lines = kernel(&listed, "nested")["asm"].as_array().unwrap();
        let barrier = lines.iter().find(|line| line["text"] == "s_barrier").unwrap();
        assert_eq!((&barrier["file"], &barrier["line"]), (&"k.hip".into(), &12.into()));
    }
}

#[test]
fn a_library_has_a_line_for_each_kernel_of_one_target_and_details_for_a_few() {
    let source = String::from_iter((1..=12).map(|size| {
        format!("__global__ void norm_{size}(int *y) {{ __shared__ int s[{size}00]; s[y[0]] = 1; __syncthreads(); y[1] = s[y[2]]; }}\n")
    }));
    let folder = Folder::with(&[]);
    folder
        .write("lib.co", need!(hipcc()).build("-O1 --genco --offload-arch=gfx90a --offload-arch=gfx1030", &[&source]));
    let text = |words| String::from_utf8(folder.run(words).assert().success().get_output().stdout.clone()).unwrap();
    let table = text("inspect lib.co --sort lds");
    assert!(table.lines().count() < 20 && table.lines().nth(1).unwrap().ends_with(" norm_12"), "{table}");
    assert_mentions(&table, &["12 kernels for gfx1030", "another of its targets: gfx90a"]);
    assert_eq!(text("inspect lib.co --entry norm_1* --arch gfx90a").matches("  registers").count(), 4);
    assert_mentions(complaint(&mut folder.run("inspect lib.co --entry nrom_2"), 2), &["did you mean `norm_2`?"]);
    assert_mentions(complaint(&mut folder.run("inspect lib.co --sort vgpr"), 2), &["did you mean `vgprs`?"]);
}

#[test]
fn explaining_says_what_differs_between_two_sides_and_between_a_winner_and_the_next() {
    let library = need!(hiprtc());
    let narrow = "__global__ void k(const float *x, float *y) { for (int i = 0; i < 4; i++) y[i * 64 + threadIdx.x] = x[i * 64 + threadIdx.x]; }";
    let wide = "__global__ void k(const float *x, float *y) { ((float4 *)y)[threadIdx.x] = ((const float4 *)x)[threadIdx.x]; }";
    let program = "[[step]]\nkernel = 'narrow.hip'\ngrid = 1\nblock = 64\nargs = ['f32:256', 'f32:256:out']";
    let folder = Folder::with(&[("narrow.hip", narrow), ("wide.hip", wide), ("narrow.toml", program)]);
    let text = |words: &str| {
        let mut command = folder.run(&format!("{words} --explain --arch gfx942 --device cpu --max-time 0.02"));
        let output = command.env("HIPTIME_HIPRTC_LIBRARY", &library).assert().success().get_output().stdout.clone();
        String::from_utf8(output).unwrap().split_whitespace().collect::<Vec<_>>().join(" ")
    };
    assert_mentions(text("compare narrow.toml wide.hip"), &["what differs old new", "global_load widths 4×4B 1×16B"]);
    let tuning = format!("tune {} -D m=64 -D n=64 -D k=64 --sample 2", example("gemm.toml").display());
    assert_mentions(text(&tuning), &["what differs the winner the next"]);
}

#[test]
fn a_gpu_that_the_compiler_does_not_know_is_an_error_and_no_crash() {
    let folder = Folder::with(&[("k.hip", KERNELS)]);
    let mut inspect = folder.run("inspect k.hip --arch gfx943");
    inspect.env("HIPTIME_HIPRTC_LIBRARY", need!(hiprtc())).env("HIPTIME_COMPILER", "hiprtc");
    assert_mentions(complaint(&mut inspect, 1), &["does not know the target gfx943"]);
}
