//! Compiles kernels/ for the host, and for AMD GPUs where hipcc is found, and embeds the sources for other devices.

use anyhow::{Context, Result, ensure};
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const DEFAULT_GPU_TARGETS: &str = "gfx90a,gfx942,gfx1030,gfx1100,gfx1201";

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=kernels");
    println!("cargo::rerun-if-changed=prelude");
    for variable in ["HIPTIME_GPU_TARGETS", "HIPTIME_HIPCC", "ROCM_PATH"] {
        println!("cargo::rerun-if-env-changed={variable}");
    }
    let root = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?);
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let (sources, headers): (Vec<_>, Vec<_>) =
        files_under(&root.join("kernels"))?.into_iter().partition(|path| path.extension().is_some_and(|e| e == "hip"));

    let mut table = String::new();
    for (name, folder, files) in [
        ("KERNEL_SOURCES", "kernels", &sources),
        ("KERNEL_HEADERS", "kernels", &headers),
        ("PRELUDE", "prelude", &files_under(&root.join("prelude"))?),
    ] {
        writeln!(table, "pub(crate) static {name}: &[(&str, &str)] = &[")?;
        for file in files {
            writeln!(table, "({:?}, include_str!({file:?})),", file.strip_prefix(root.join(folder))?)?;
        }
        writeln!(table, "];")?;
    }
    table += &compile_for_gpus(&sources, &out)?;
    fs::write(out.join("embedded.rs"), table)?;
    fs::write(out.join("linked.rs"), compile_for_host(&root, &sources, &out)?)?;
    Ok(())
}

fn files_under(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).with_context(|| format!("reading {}", folder.display()))? {
        let path = entry?.path();
        if path.is_dir() {
            files.extend(files_under(&path)?);
        } else if path.extension().is_some_and(|extension| extension == "h" || extension == "hip") {
            files.push(path);
        }
    }
    files.sort();
    Ok(files)
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

/// Links each file's kernels into the library, and returns Rust that lists them.
fn compile_for_host(root: &Path, sources: &[PathBuf], out: &Path) -> Result<String> {
    fs::create_dir_all(out.join("hip"))?;
    for header in ["hip/hip_runtime.h", "hip/hip_fp16.h"] {
        fs::write(out.join(header), "")?;
    }
    let mut build = cc::Build::new();
    let (mut declarations, mut rows) = (String::new(), String::new());
    for name in sources.iter().map(|source| stem(source)) {
        let wrapper = out.join(format!("{name}.cpp"));
        let function = format!("hiptime_linked_{name}");
        fs::write(
            &wrapper,
            format!(
                "#include \"prelude/cpu/runtime.h\"\nnamespace {{\n#include \"kernels/{name}.hip\"\n}}\n\
                 extern \"C\" const hiptime::Kernel *{function}() {{ return hiptime::first_kernel; }}\n"
            ),
        )?;
        build.file(wrapper);
        write!(declarations, "fn {function}() -> *const Description;")?;
        write!(rows, "(\"{name}.hip\", {function}),")?;
    }
    build.cpp(true).std("c++17").opt_level(3).debug(false).warnings(false).include(root).include(out);
    build.define("HIPTIME_WAVE_SIZE", "64");
    // With no exceptions or guarded statics the library needs no C++ runtime. Contraction would change the fills.
    build.cpp_link_stdlib(None).flags(["-fno-exceptions", "-fno-threadsafe-statics", "-ffp-contract=off"]);
    build.flags(["-fno-math-errno", "-fno-trapping-math", "-fno-strict-aliasing"]).try_compile("hiptime_kernels")?;
    let version = build.get_compiler().to_command().arg("--version").output()?.stdout;
    let compiler = String::from_utf8_lossy(&version).lines().next().unwrap_or_default().to_owned();
    println!("cargo::rustc-env=HIPTIME_HOST_COMPILER={compiler}");
    Ok(format!("unsafe extern \"C\" {{ {declarations} }}\nstatic LINKED: &[(&str, ListKernels)] = &[{rows}];"))
}

/// Returns Rust that embeds a code object for each file and each target that this hipcc knows.
fn compile_for_gpus(sources: &[PathBuf], out: &Path) -> Result<String> {
    let in_rocm = Path::new(&env::var_os("ROCM_PATH").unwrap_or("/opt/rocm".into())).join("bin/hipcc");
    let hipcc = env::var_os("HIPTIME_HIPCC").unwrap_or(if in_rocm.exists() { in_rocm.into() } else { "hipcc".into() });
    let asked = env::var("HIPTIME_GPU_TARGETS").ok();
    // hipcc goes through a shell, so it gets only plain relative paths.
    let compile = |source: &Path, target: &str| -> Result<PathBuf> {
        let name = stem(source);
        let object = format!("{name}-{target}.co");
        let mut command = Command::new(&hipcc);
        command.args(["--genco", "-O3", "-std=c++17", &format!("--offload-arch={target}")]);
        let output = command.args([&format!("kernels/{name}.hip"), "-o", &object]).current_dir(out).output()?;
        ensure!(output.status.success(), "{name}.hip for {target}: {}", String::from_utf8_lossy(&output.stderr));
        Ok(out.join(object))
    };
    let _ = fs::remove_file(out.join("kernels"));
    std::os::unix::fs::symlink(sources[0].parent().context("kernels/ has no parent")?, out.join("kernels"))?;

    let targets: Vec<_> =
        asked.as_deref().unwrap_or(DEFAULT_GPU_TARGETS).split(',').filter(|t| !t.is_empty()).collect();
    let compiled: Vec<Result<Vec<_>>> = std::thread::scope(|scope| {
        let all_files = |target| move || sources.iter().map(|source| compile(source, target)).collect();
        let threads: Vec<_> = targets.iter().map(|target| scope.spawn(all_files(target))).collect();
        threads.into_iter().map(|thread| thread.join().expect("a compile thread panicked")).collect()
    });
    let mut table = String::from("pub(crate) static AMD_OBJECTS: &[(&str, &str, &[u8])] = &[\n");
    for (target, objects) in targets.iter().zip(compiled) {
        match objects {
            Ok(objects) => {
                for (source, object) in sources.iter().zip(objects) {
                    writeln!(table, "(\"{}.hip\", {target:?}, include_bytes!({object:?})),", stem(source))?;
                }
            }
            Err(error) if asked.is_some() => return Err(error.context("compiling for HIPTIME_GPU_TARGETS")),
            // No hipcc, or one that does not know this target: such a GPU compiles at run time.
            Err(_) => {}
        }
    }
    Ok(table + "];\n")
}
