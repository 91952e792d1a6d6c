use crate::common::{Folder, complaint, example, hiptime, json, quick, warning_codes};
use crate::rocm::assert_mentions;
use hiptime::{Access, Argument, Code, Device, KernelCall, Program, Step, measure};

const BY_HAND: &str = include_str!("by_hand.hip");

fn accesses(program: &Program, arch: &str) -> Vec<Access> {
    let mut options = quick();
    options.runs = Some(1);
    options.accesses = true;
    options.arch = Some(arch.into());
    measure(Device::Cpu, program, &options).unwrap().accesses
}

fn kernel(source: &str, grid: u64, arguments: &[&str]) -> Program {
    let arguments = arguments.iter().map(|text| text.parse().unwrap());
    Program::kernel(KernelCall::new(Code::source(source)).grid(&[grid]).block(&[64]).args(arguments)).unwrap()
}

/// Each kernel's name, and its comment.
fn cases() -> Vec<(&'static str, &'static str)> {
    let case = |line: &'static str| {
        Some((line.strip_prefix("__global__ void ")?.split('(').next()?, line.rsplit_once("// ")?.1))
    };
    BY_HAND.lines().filter_map(case).collect()
}

fn all_cases() -> Program {
    let mut program = Program::new("by hand");
    program.add_buffer("in", "f32:131072".parse().unwrap()).unwrap();
    program.add_buffer("out", "f32:1024:zeros:scratch".parse().unwrap()).unwrap();
    for (name, _) in cases() {
        let call = KernelCall::new(Code::source(BY_HAND)).entry(name).grid(&[1]).block(&[128]).shared(2048);
        program.add_step(Step::kernel(call.args(["in", "out"].map(|name| Argument::Named(name.into()))))).unwrap();
    }
    program
}

#[test]
fn every_figure_is_the_one_worked_out_by_hand() {
    assert!(cases().len() > 40);
    let mut misses = Vec::new();
    for (index, arch) in ["gfx942", "gfx1100"].into_iter().enumerate() {
        let all = accesses(&all_cases(), arch);
        for (name, comment) in cases() {
            let (access, answers) = comment.split_once(": ").unwrap();
            let (requests, figure) = answers.split(", ").nth(index).unwrap().split_once(' ').unwrap();
            let figure = figure.split('/').map(|part| part.parse::<f64>().unwrap()).reduce(|a, b| a / b).unwrap();
            let found =
                all.iter().filter(|found| found.kernel == name && format!("{} {}", found.space, found.kind) == access);
            let found = Vec::from_iter(
                found.map(|found| (found.requests, found.efficiency.or(found.conflict_ways), found.is_exact)),
            );
            if found != [(requests.parse().unwrap(), Some(figure), true)] {
                misses.push(format!("{name} on {arch}: {found:?}"));
            }
        }
    }
    assert_eq!(misses, [""; 0]);
}

#[test]
fn the_three_transposes_are_told_apart() {
    let worst = |params: &str| {
        let report = json(hiptime().arg("run").arg(example("transpose.toml")).args(params.split(' ')).args([
            "-n",
            "1",
            "--device",
            "cpu",
            "--accesses",
        ]));
        report["results"][0]["accesses"][0].clone()
    };
    let direct = worst("-D way=direct");
    assert_eq!((&direct["line"], &direct["kind"], &direct["requests"]), (&6.into(), &"store".into(), &16384.into()));
    assert_eq!(direct["efficiency"], 1.0 / 16.0);
    assert_mentions(&direct["pattern"], &["lanes are 4,096 bytes apart"]);
    let tiled = worst("-D way=tiled");
    assert_eq!((&tiled["line"], &tiled["space"], &tiled["conflict_ways"]), (&16.into(), &"lds".into(), &32.0.into()));
    assert_mentions(&tiled["pattern"], &["all 32 lanes fall on one bank"]);
    let padded = worst("-D way=tiled -D PAD=1");
    assert_eq!(padded["efficiency"].as_f64().or(padded["conflict_ways"].as_f64()), Some(1.0));
}

#[test]
fn the_arch_gives_the_size_of_a_line() {
    let program = kernel("__global__ void k(float *x) { x[64 * threadIdx.x] = 1; }", 1, &["f32:4096:zeros"]);
    let efficiency = |arch| accesses(&program, arch)[0].efficiency.unwrap();
    assert_eq!(["MI250X", "gfx950", "sm_90"].map(efficiency), [1.0 / 16.0, 1.0 / 32.0, 1.0 / 8.0]);
}

#[test]
fn a_large_launch_and_a_long_loop_are_scaled_up_from_a_sample() {
    let wide = kernel("__global__ void k(float *x) { x[threadIdx.x] = 1; }", 1_000_000, &["f32:64:zeros"]);
    let found = &accesses(&wide, "gfx942")[0];
    assert_eq!((found.requests, found.efficiency, found.is_exact), (1_000_000, Some(1.0), false));

    let source = "__global__ void k(const float *x, float *y) {
        float sum = 0;
        for (int i = 0; i < (threadIdx.x ? 40000 : 400000); i++) sum += x[i % 2 * 64 + threadIdx.x];
        y[threadIdx.x] = sum;
    }";
    let found = accesses(&kernel(source, 1, &["f32:128", "f32:64:out"]), "gfx942");
    // A tenth of the requests have all lanes and two lines, and the rest one lane and one line.
    let efficiency = (256.0 + 9.0 * 4.0) / (256.0 + 9.0 * 128.0);
    assert!((found[0].efficiency.unwrap() - efficiency).abs() < 0.002, "{found:?}");
    let found = Vec::from_iter(found.iter().map(|access| (access.line, access.requests, access.is_exact)));
    assert_eq!(found, [(3, 400_000, false), (4, 1, false)]);
}

#[test]
fn a_kernel_sees_what_the_whole_of_the_steps_before_it_wrote() {
    let source = "__global__ void count(int *x) { x[blockIdx.x * 64 + threadIdx.x] += 2 * threadIdx.x; }
        __global__ void gather(const int *x, float *y) { y[x[threadIdx.x]] = 1; }";
    let mut program = Program::new("two");
    program.add_buffer("x", "i32:128:zeros:reset".parse().unwrap()).unwrap();
    program.add_buffer("y", "f32:1024:zeros".parse().unwrap()).unwrap();
    for (entry, grid, names) in [("count", 2, &["x"][..]), ("gather", 1, &["x", "y"])] {
        let call = KernelCall::new(Code::source(source)).entry(entry).grid(&[grid]).block(&[64]);
        program.add_step(Step::kernel(call.args(names.iter().map(|name| Argument::Named(name.to_string()))))).unwrap();
    }
    let worst = &accesses(&program, "gfx942")[0];
    assert_eq!((&*worst.buffer, &*worst.pattern), ("y", "lanes are 8 bytes apart"));
}

#[test]
fn a_header_has_its_own_lines_and_a_side_with_no_source_is_still_compared() {
    let folder = Folder::with(&[
        ("copy.h", "\n__device__ inline float get(const float *x, int i) { return x[i]; }"),
        (
            "copy.hip",
            "#include \"copy.h\"\n__global__ void k(const float *x, float *y) { y[threadIdx.x] = get(x, threadIdx.x); }",
        ),
        ("copy.toml", "[[step]]\nkernel = 'copy.hip'\ngrid = 1\nblock = 64\nargs = ['f32:64', 'f32:64:out']"),
    ]);
    let report = json(&mut folder.run("compare op:copy copy.toml --accesses --device cpu --max-time 0.02"));
    assert!(warning_codes(&report["results"][0]).contains(&"no-accesses"));
    let places = report["results"][1]["accesses"]
        .as_array()
        .unwrap()
        .iter()
        .map(|access| format!("{} {}", access["file"], access["line"]));
    assert_eq!(Vec::from_iter(places), ["\"copy.h\" 2", "\"copy.hip\" 2"]);
}

#[test]
fn what_has_no_accesses_is_refused_by_name() {
    let waiting = "__global__ void k(volatile int *done) { if (blockIdx.x) while (!done[blockIdx.x - 1]) {} done[blockIdx.x] = 1; }";
    let folder = Folder::with(&[("waits.hip", waiting)]);
    for (words, cause) in [
        ("op sum f32:64 --accesses", "has only ops"),
        ("kernel waits.hip --grid 4 --block 1 i32:4:zeros --accesses --arch gfx9999", "are not known"),
        ("op sum f32:64 --arch gfx942", "does not choose the device"),
        ("kernel waits.hip --grid 4 --block 1 i32:4:zeros --accesses --arch pentium", "`pentium` is not"),
        ("kernel waits.hip --grid 4 --block 1 i32:4:zeros -n 1 --accesses", "waits.hip:1, it waits for another block"),
    ] {
        assert_mentions(complaint(folder.run(words).args(["--device", "cpu"]), 2), &[cause]);
    }
}
