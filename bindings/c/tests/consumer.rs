//! Installs the library, and builds and runs a CMake project against it outside the tree, under AddressSanitizer.

#[path = "../../../tests/common/skipping.rs"]
mod skipping;
#[path = "../../../tests/checking/table.rs"]
mod table;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

fn here(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Where cargo put this test, and the libraries that it built for it.
fn built(path: &str) -> PathBuf {
    std::env::current_exe().unwrap().with_file_name(path)
}

fn has(is_there: bool, what: &str) -> bool {
    if !is_there {
        skipping::skip(what);
    }
    is_there
}

fn has_program(name: &str) -> bool {
    has(Command::new(name).arg("--version").output().is_ok(), name)
}

fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{command:?}: {}\n{stdout}\n{stderr}", output.status);
    stdout.into()
}

fn documented(language: &str) -> String {
    let page = if language == "c" { "guides/compiler.md" } else { "reference/c.md" };
    let page = fs::read_to_string(here("../../docs").join(page)).unwrap();
    page.split_once(&format!("```{language}\n")).unwrap().1.split_once("```").unwrap().0.into()
}

struct Project(tempfile::TempDir);

impl Project {
    fn new() -> Self {
        let project = Project(tempfile::tempdir().unwrap());
        let own = fs::read_dir(here("tests/consumer")).unwrap().map(|entry| entry.unwrap().path());
        for file in own.chain(["examples/time_op.cpp", "benches/overhead.c"].map(here)) {
            fs::copy(&file, project.path("").join(file.file_name().unwrap())).unwrap();
        }
        for (name, language) in [("documented.cmake", "cmake"), ("documented.c", "c"), ("tuner.cpp", "cpp")] {
            fs::write(project.path(name), documented(language)).unwrap();
        }
        run(project.command(here("install.sh")).arg("first place").arg(built("")));
        fs::rename(project.path("first place"), project.path("prefix")).unwrap();
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(self.0.path()).env_remove("LD_LIBRARY_PATH").env("HIPTIME_DEVICE", "cpu");
        // Someone who has only the library has no worker.
        command.env("HIPTIME_WORKER", "/no/worker");
        command
    }

    fn program(&self, name: &str) -> Command {
        let mut command = self.command(self.path("build").join(name));
        // Up to GCC 13, the leak check may crash on a loaded library's thread-local storage (google/sanitizers#1322).
        command.env("ASAN_OPTIONS", "intercept_tls_get_addr=0");
        command
    }
}

fn assert_statuses_of_the_table(project: &Project) {
    fs::write(project.path("all.hip"), table::source()).unwrap();
    let candidates = table::candidates();
    let mut command = project.program("statuses");
    for kind in 0..candidates.len() {
        let file = project.path(&format!("{kind}.toml"));
        fs::write(&file, table::program(kind)).unwrap();
        command.arg(file);
    }
    let printed = run(&mut command);
    assert_eq!(printed.lines().count(), candidates.len());
    for (statuses, candidate) in printed.lines().zip(candidates) {
        assert_eq!(statuses, [candidate.status; 3].join(" "), "{}", candidate.name);
    }
}

#[test]
fn a_cmake_project_uses_the_installed_library() {
    if !has_program("cmake") {
        return;
    }
    let project = Project::new();
    run(project.command("cmake").args(["-S", ".", "-B", "build"]).env("CMAKE_PREFIX_PATH", project.path("prefix")));
    run(project.command("cmake").args(["--build", "build", "--parallel", "2"]));

    let worker = Some(built("../hiptime")).filter(|worker| has(worker.exists(), "the hiptime command (--workspace)"));
    run(project.program("from_c").args(worker));
    run(&mut project.program("from_cpp"));
    assert!(run(&mut project.program("documented")).contains("us, between"));
    assert!(run(&mut project.program("tuner")).contains("block "));
    assert_statuses_of_the_table(&project);

    // A real code object, on the stand-in for HIP's runtime.
    let runtime = built("libhiptime_standin.so");
    if has_program("hipcc") && has(runtime.exists(), "the stand-in for HIP (--workspace)") {
        let source =
            "#include <hip/hip_runtime.h>\nextern \"C\" __global__ void kernel(float *x, float *y) { *y = *x; }";
        fs::write(project.path("op.hip"), source).unwrap();
        run(project.command("hipcc").args(["--genco", "--offload-arch=gfx90a", "op.hip", "-o", "op.co"]));
        let mut example = project.program("time_op");
        example.env("HIPTIME_DEVICE", "hip:0").env("HIPTIME_HIP_LIBRARY", runtime);
        assert!(run(example.args(["op.co", "kernel", "256", "64", "f32:256", "f32:256"])).contains(" ms on hip:0"));
    }
}

#[test]
fn pkg_config_gives_flags_that_link() {
    if !has_program("pkg-config") {
        return;
    }
    let project = Project::new();
    let mut query = project.command("pkg-config");
    let flags = run(query.args(["--cflags", "--libs", "hiptime"]).env("PKG_CONFIG_PATH", "prefix/lib/pkgconfig"));
    run(project.command("cc").arg("documented.c").args(flags.split_whitespace()));
    let printed = run(project.command(project.path("a.out")).env("LD_LIBRARY_PATH", "prefix/lib"));
    assert!(printed.contains("us, between"));
}
