//! Both compilers take the same sources and options, and say the same of them.

use crate::choose;
use crate::common::{complaint, json, json_with_code};
use crate::rocm::{Machine, assert_mentions, hipcc, need};
use assert_cmd::Command;
use std::os::unix::fs::MetadataExt;

const ONE_BLOCK: &str = "--grid 1 --block 64 -n 1";

/// A folder, with spaces and accents in its path, and one compiler.
struct Desk {
    machine: Machine,
    variables: Vec<(&'static str, String)>,
}

impl Desk {
    fn write(&self, name: &str, text: &str) {
        std::fs::create_dir_all(self.machine.0.path(name).parent().unwrap()).unwrap();
        self.machine.0.write(name, text);
    }

    fn kernel(&self, file: &str, words: &str) -> Command {
        let mut command = self.machine.run("kernel");
        command.arg(file).args(ONE_BLOCK.split(' ')).args(words.split_whitespace()).envs(self.variables.clone());
        command
    }

    /// The symbol of the kernel that the command timed.
    fn launched(&self, command: &mut Command) -> String {
        json(command);
        let log = self.machine.take_log();
        log.launches("").into_iter().find(|launch| launch.block == [64, 1, 1]).unwrap().kernel.clone()
    }

    fn compile_error(&self, command: &mut Command) -> String {
        let result = json_with_code(command, 1)["results"][0].take();
        assert_eq!(result["status"], "compile-error");
        result["error"].as_str().unwrap().into()
    }
}

const EVERYDAY: &str = r#"
extern "C" __global__ void everyday(float *x, __half *h, hip_bfloat16 *b, uint32_t n) {
    const std::size_t at = hipBlockIdx_x * hipBlockDim_x + hipThreadIdx_x;
    __shared__ float4 tile[64];
    tile[threadIdx.x] = make_float4(x[at], FLT_MAX, INT_MAX, INFINITY);
    __syncthreads();
    const int64_t wide = INT64_MAX - n;
    assert(wide > 0);
    h[at] = __hadd(h[at], __float2half(sqrtf(x[at]) + fmaxf(expf(x[at]), M_PI)));
    b[at] = hip_bfloat16(static_cast<float>(b[at]) + __shfl_down(tile[63 - at].x, 1));
    atomicAdd(x, __half2float(h[at]));
}"#;

fn everyday_source_needs_no_particular_includes(desk: Desk) {
    let all = "hip/hip_runtime.h hip/hip_fp16.h hip/hip_bfloat16.h cstdint cmath cfloat climits cassert cstddef";
    for headers in [all, ""] {
        let includes: String = headers.split_whitespace().map(|name| format!("#include <{name}>\n")).collect();
        desk.write("k.hip", &(includes + EVERYDAY));
        assert_eq!(desk.launched(&mut desk.kernel("k.hip", "f32:64 f16:64 bf16:64 u32=64")), "everyday");
    }
}

fn the_standard_librarys_names_work(desk: Desk) {
    let source = r#"
        #include <hip/hip_runtime.h>
        #include <hip/hip_bf16.h>
        #include <cmath>
        #include <cstdint>
        extern "C" __global__ void standard(float *x, __hip_bfloat16 *b, std::uint32_t n) {
            const float value = std::sqrt(std::fabs(x[n])) + std::exp(*x) + std::pow(*x, 2.0f) + std::tanh(*x);
            *b = __float2bfloat16(std::isnan(value) ? __bfloat162float(*b) : std::fmax(value, std::floor(*x)));
            *x = UINT8_MAX + INT16_MAX + SIZE_MAX + LLONG_MAX + std::abs(*x) + std::log(2.0 * *x);
        }"#;
    desk.write("k.hip", source);
    assert_eq!(desk.launched(&mut desk.kernel("k.hip", "f32:64 bf16:64 u32=1")), "standard");
}

fn a_template_is_instantiated_from_the_entry(desk: Desk) {
    desk.write("k.hip", "template <class T, int N> __global__ void scale(T *x) { x[threadIdx.x] *= N; }");
    for (entry, symbol) in [("scale<float, 4>", "_Z5scaleIfLi4EEvPT_"), ("scale<uint32_t,1+1>", "_Z5scaleIjLi2EEvPT_")]
    {
        assert_eq!(desk.launched(desk.kernel("k.hip", "f32:64").args(["--entry", entry])), symbol);
    }
}

fn an_error_shows_the_users_file_and_line(desk: Desk) {
    desk.write(
        "mé k.hip",
        "\u{feff}#include <hip/hip_runtime.h>\r\n__global__ void k() {\r\n    missing = N;\r\n}\r\n",
    );
    assert_mentions(desk.compile_error(&mut desk.kernel("mé k.hip", "-D N=1 -D M=2")), &["mé k.hip:3:5", "missing"]);
    desk.write("k.hip", "#include \"bad.h\"\n__global__ void k() { here(); }");
    desk.write("bad.h", "__device__\nnonsense here();");
    assert_mentions(desk.compile_error(&mut desk.kernel("k.hip", "")), &["bad.h:2:1", "nonsense"]);
}

fn the_cache_is_used_and_sees_every_change(desk: Desk) {
    desk.write("k.hip", "#include \"outer.h\"\nextern \"C\" __global__ void NAME() {}");
    desk.write("outer.h", "#include <inner.h>");
    desk.write("deep/inner.h", "#ifndef NAME\n#define NAME first\n#endif");
    let launched = |words: &str| desk.launched(desk.kernel("k.hip", words).args(["-I", "deep"]));
    let entries = || {
        let entries = std::fs::read_dir(desk.machine.0.path("cache")).unwrap().map(Result::unwrap);
        entries
            .filter(|entry| entry.path().is_file())
            .map(|entry| (entry.path(), entry.metadata().unwrap().ino()))
            .collect::<Vec<_>>()
    };
    assert_eq!(launched(""), "first");
    let stored = entries();
    assert_eq!((launched(""), stored.len()), ("first".into(), 1));
    // A second compile would have replaced the file.
    assert_eq!(entries(), stored);
    std::fs::write(&stored[0].0, "damaged").unwrap();
    assert_eq!(launched(""), "first");

    desk.write("deep/inner.h", "#ifndef NAME\n#define NAME other\n#endif");
    assert_eq!(launched(""), "other");
    assert_eq!(launched("-D NAME=defined_here"), "defined_here");
    // The stand-in refuses the other GPU's code.
    assert_eq!(desk.launched(desk.kernel("k.hip", "-I deep").env("HIPTIME_STANDIN_ARCH", "gfx1030")), "other");
}

fn paths_flags_and_defines_stay_text(desk: Desk) {
    const AWKWARD: &str = "é $(touch ran) `touch ran`; 'a' & b|c *";
    let (folder, temporary) = (format!("headers {AWKWARD}"), desk.machine.0.path(&format!("tmp {AWKWARD}")));
    let source = format!(
        "#include <found.h>\n#include \"beside.h\"\n\
         constexpr bool same(const char *a, const char *b) {{ return *a == *b && (!*a || same(a + 1, b + 1)); }}\n\
         static_assert(same(DEFINED, \"{AWKWARD}\") && same(FLAGGED, \"{AWKWARD}\"), \"changed\");\n\
         extern \"C\" __global__ void intact() {{}}"
    );
    let file = format!("source {AWKWARD}/k {AWKWARD}.hip");
    desk.write(&file, &source);
    desk.write(&format!("source {AWKWARD}/beside.h"), "\n");
    desk.write(&format!("{folder}/found.h"), "\n");
    std::fs::create_dir(&temporary).unwrap();
    let mut command = desk.kernel(&file, "");
    command.args(["-I", &folder, "-D", &format!("DEFINED=\"{AWKWARD}\"")]).env("TMPDIR", &temporary);
    assert_eq!(desk.launched(command.arg(format!("--flag=-DFLAGGED=\"{AWKWARD}\""))), "intact");
    assert!(!desk.machine.0.path("ran").exists());
}

fn flags_reach_the_compiler(desk: Desk) {
    let source = "#if defined(__OPTIMIZE_SIZE__) && __cplusplus > 201703 && defined(__FAST_MATH__)\n\
                  extern \"C\" __global__ void flagged() {}\n#endif";
    desk.write("k.hip", source);
    assert_eq!(desk.launched(&mut desk.kernel("k.hip", "--flag=-Os --flag=-std=c++20 --flag=-ffast-math")), "flagged");
    assert_mentions(desk.compile_error(&mut desk.kernel("k.hip", "--flag=-fno-such-thing")), &["-fno-such-thing"]);
}

/// The optimiser works each value out, and removes the check if it holds.
fn bfloat16_compiles_to_hips_values(desk: Desk) {
    const CHECK: &str = "CHECK(holds)=if (!(holds)) asm volatile(\"off: \" #holds)";
    let (source, run) =
        (include_str!("../kernels/bf16.hip"), || desk.kernel("k.hip", "i32:1 --entry values -D SUMS -D a=1 -D T=2"));
    desk.write("k.hip", source);
    assert_eq!(desk.launched(run().args(["-D", CHECK])), "values");
    desk.write("k.hip", &source.replace("high)) == 4)", "high)) == 1)"));
    run().args(["-D", CHECK]).assert().code(1);
}

fn any_standard_entry_and_define_work(desk: Desk) {
    desk.write(
        "k.hip",
        "template <int N> __global__ void k(float *x) { static_assert(SQ(N) == 4 && ON, \"\"); *x = std::sqrt(*x); }",
    );
    for standard in ["-std=c++11", "--std=gnu++14", "-std=c++98"] {
        let words = format!("f32:1 --entry k<(64/32)> -D SQ(x)=x*x -D ON=True --flag={standard}");
        assert_eq!(desk.launched(&mut desk.kernel("k.hip", &words)), "_Z1kILi2EEvPf");
    }
}

fn a_kernel_may_have_any_name(desk: Desk) {
    desk.write("k.hip", include_str!("../kernels/names.hip"));
    for (entry, symbol) in
        [("größe", "_Z7größePi"), ("outer::inner", "_ZN5outer2v15innerEPi"), ("both<int>(int *)", "_Z4bothIiEvPT_")]
    {
        assert_eq!(desk.launched(desk.kernel("k.hip", "i32:1").args(["--entry", entry])), symbol);
    }
}

fn a_buffer_of_another_float_type_is_refused(desk: Desk) {
    desk.write(
        "k.hip",
        "__global__ void cpp(int, const float *) {} extern \"C\" __global__ void c(int, const float *x) {}",
    );
    for entry in ["cpp", "c"] {
        json(&mut desk.kernel("k.hip", &format!("i32=1 f32:4 --entry {entry}")));
        assert_mentions(
            complaint(&mut desk.kernel("k.hip", &format!("i32=1 f64:4 --entry {entry}")), 2),
            &["f64", "f32"],
        );
    }
}

macro_rules! with_each_compiler {
    ($($test:ident),*) => {
        with_each_compiler!(@ hipcc: $($test),*);
        with_each_compiler!(@ hiprtc: $($test),*);
        with_each_compiler!(@ hiprtc_5: $($test),*);
    };
    (@ $compiler:ident: $($test:ident),*) => {
        mod $compiler {
            use super::*;
            $(#[test]
            fn $test() {
                let variables = need!(choose(stringify!($compiler)));
                super::$test(Desk { machine: Machine::with(&[]), variables });
            })*
        }
    };
}

with_each_compiler!(
    everyday_source_needs_no_particular_includes,
    the_standard_librarys_names_work,
    a_template_is_instantiated_from_the_entry,
    an_error_shows_the_users_file_and_line,
    the_cache_is_used_and_sees_every_change,
    paths_flags_and_defines_stay_text,
    flags_reach_the_compiler,
    bfloat16_compiles_to_hips_values,
    any_standard_entry_and_define_work,
    a_kernel_may_have_any_name,
    a_buffer_of_another_float_type_is_refused
);

#[test]
fn host_code_and_the_standard_library_go_to_hipcc_when_hiprtc_cannot_take_them() {
    need!(hipcc());
    let variables = need!(choose("hiprtc")).into_iter().filter(|(name, _)| *name != "HIPTIME_COMPILER").collect();
    let desk = Desk { machine: Machine::with(&[]), variables };
    let tutorial = "#include <hip/hip_runtime.h>\n#include <iostream>\n\
                    __global__ void hello() {}\nint main() { hello<<<1, 64>>>(); std::cout << 1; }";
    desk.write("k.hip", tutorial);
    assert_eq!(desk.launched(&mut desk.kernel("k.hip", "")), "_Z5hellov");
    // hipcc's runtime header brings in more of the standard library than the source asks for.
    desk.write("k.hip", "__global__ void hello() { static_assert(sizeof(std::pair<int, int>) == 8); }");
    assert_eq!(desk.launched(&mut desk.kernel("k.hip", "")), "_Z5hellov");
}
