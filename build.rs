//! Compiles kernels/ for the host, and with hipcc for AMD GPUs, and embeds the sources for other devices.

use anyhow::{Context, Result, ensure};
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const LINKED_WAVE_SIZE: u32 = 64;

/// For one target, a code object of each source.
struct GpuObjects {
    target: String,
    files: Vec<PathBuf>,
}

fn main() -> Result<()> {
    // ROCM_PATH is left out: any hipcc's code serves, and a change here rebuilds the library.
    println!("cargo::rerun-if-changed=kernels");
    println!("cargo::rerun-if-env-changed=HIPTIME_GPU_TARGETS");
    let kernels = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("kernels");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    // hipcc goes through a shell, so it gets only plain relative paths.
    let _ = fs::remove_file(out.join("kernels"));
    std::os::unix::fs::symlink(&kernels, out.join("kernels"))?;

    let sources = files_in(&kernels, "hip")?;
    let host_compiler = compile_for_host(&sources, &out)?;
    let objects = compile_for_gpus(&sources, &out)?;
    Ok(fs::write(out.join("kernels.rs"), table(&sources, &files_in(&kernels, "h")?, &objects, &host_compiler)?)?)
}

fn files_in(folder: &Path, extension: &str) -> Result<Vec<PathBuf>> {
    let entries = fs::read_dir(folder).with_context(|| format!("reading {}", folder.display()))?;
    let mut files = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    files.retain(|path| path.extension().is_some_and(|found| found == extension));
    files.sort();
    Ok(files)
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// The Rust that src/kernels.rs includes.
fn table(sources: &[PathBuf], headers: &[PathBuf], objects: &[GpuObjects], host_compiler: &str) -> Result<String> {
    let mut table = String::from("unsafe extern \"C\" {\n");
    for source in sources {
        writeln!(table, "fn hiptime_linked_{}() -> *const std::ffi::c_void;", stem(source))?;
    }
    writeln!(table, "}}\nstatic OWN_KERNELS: OwnKernels = OwnKernels {{")?;
    writeln!(table, "host_compiler: {host_compiler:?}, linked_wave_size: {LINKED_WAVE_SIZE}, headers: &[")?;
    for header in headers {
        writeln!(table, "(\"{}.h\", include_str!({header:?})),", stem(header))?;
    }
    writeln!(table, "], files: &[")?;
    for (index, source) in sources.iter().enumerate() {
        let name = stem(source);
        writeln!(table, "OwnFile {{ name: \"{name}.hip\", source: include_str!({source:?}),")?;
        writeln!(table, "linked: hiptime_linked_{name}, objects: &[")?;
        for GpuObjects { target, files } in objects {
            writeln!(table, "({target:?}, include_bytes!({:?})),", files[index])?;
        }
        writeln!(table, "] }},")?;
    }
    Ok(table + "] };\n")
}

/// Links each file's kernels into the library, and returns the compiler's name.
fn compile_for_host(sources: &[PathBuf], out: &Path) -> Result<String> {
    fs::create_dir_all(out.join("hip"))?;
    for header in ["hip/hip_runtime.h", "hip/hip_fp16.h"] {
        fs::write(out.join(header), "")?;
    }
    let mut build = cc::Build::new();
    for name in sources.iter().map(|source| stem(source)) {
        let wrapper = out.join(format!("{name}.cpp"));
        let text = format!(
            "#include \"cpu/runtime.h\"\nnamespace {{\n#include \"kernels/{name}.hip\"\n}}\n\
             extern \"C\" const hiptime::Kernel *hiptime_linked_{name}() {{ return hiptime::first_kernel; }}\n"
        );
        fs::write(&wrapper, text)?;
        build.file(wrapper);
    }
    build.cpp(true).std("c++17").opt_level(3).debug(false).warnings(false);
    build.flag("-iquote").flag(env::var("DEP_HIPTIME_DEVICE_PRELUDE")?).include(out);
    build.define("HIPTIME_WAVE_SIZE", &*LINKED_WAVE_SIZE.to_string());
    // With no exceptions or guarded statics the library needs no C++ runtime. Contraction would change the fills.
    build.cpp_link_stdlib(None).flags(["-fno-exceptions", "-fno-threadsafe-statics", "-ffp-contract=off"]);
    build.flags(["-fno-math-errno", "-fno-trapping-math", "-fno-strict-aliasing"]).try_compile("hiptime_kernels")?;
    let version = build.get_compiler().to_command().arg("--version").output()?.stdout;
    Ok(String::from_utf8_lossy(&version).lines().next().unwrap_or_default().to_owned())
}

/// The targets of the AMD GPUs that the kernel's driver lists. Any other GPU compiles the sources at run time.
fn gpus_here() -> Vec<String> {
    let nodes = fs::read_dir("/sys/class/kfd/kfd/topology/nodes").into_iter().flatten().flatten();
    let target_of = |properties: String| {
        let version = properties.lines().find_map(|line| line.strip_prefix("gfx_target_version "))?;
        let version: u32 = version.trim().parse().ok().filter(|version| *version > 0)?;
        Some(format!("gfx{}{:x}{:x}", version / 10_000, version / 100 % 100, version % 100))
    };
    let targets = nodes.filter_map(|node| target_of(fs::read_to_string(node.path().join("properties")).ok()?));
    Vec::from_iter(std::collections::BTreeSet::from_iter(targets))
}

fn compile_for_gpus(sources: &[PathBuf], out: &Path) -> Result<Vec<GpuObjects>> {
    let asked = env::var("HIPTIME_GPU_TARGETS").ok();
    let targets = match &asked {
        Some(list) => list.split(',').filter(|target| !target.is_empty()).map(String::from).collect(),
        None => gpus_here(),
    };
    let compile_all = |target: String| {
        let files = sources.iter().map(|source| hipcc(source, &target, out)).collect::<Result<_>>()?;
        Ok(GpuObjects { target, files })
    };
    let outcomes: Vec<Result<_>> = std::thread::scope(|scope| {
        let threads = Vec::from_iter(targets.into_iter().map(|target| scope.spawn(move || compile_all(target))));
        threads.into_iter().map(|thread| thread.join().expect("a compile thread panicked")).collect()
    });
    match asked {
        Some(_) => outcomes.into_iter().collect::<Result<_>>().context("compiling for HIPTIME_GPU_TARGETS"),
        // There may be no hipcc, or one that does not know a target.
        None => Ok(outcomes.into_iter().flatten().collect()),
    }
}

fn hipcc(source: &Path, target: &str, out: &Path) -> Result<PathBuf> {
    let in_rocm = Path::new(&env::var_os("ROCM_PATH").unwrap_or("/opt/rocm".into())).join("bin/hipcc");
    let usual = if in_rocm.exists() { in_rocm.into() } else { "hipcc".into() };
    let mut command = Command::new(env::var_os("HIPTIME_HIPCC").unwrap_or(usual));
    let name = stem(source);
    let object = format!("{name}-{target}.co");
    command.args(["--genco", "-O3", "-std=c++17", &format!("--offload-arch={target}")]);
    let output = command.args([&format!("kernels/{name}.hip"), "-o", &object]).current_dir(out).output()?;
    ensure!(output.status.success(), "{name}.hip for {target}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(out.join(object))
}
