//! Kernels that crash, hang or print, and parents that die. On the cpu back end, where a crash is cheap.

mod common;

use common::{Folder, json, json_with_code};
use hiptime::{Code, Error, KernelCall, Program, measure};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

const KERNELS: &str = r#"
__global__ void scatter(float *x, const int *index) { x[(long)index[threadIdx.x] << 34] = 1; }
__global__ void before(float *x) { x[-1] = 1; }
__global__ void fails(int n) { assert(n == 0); }
__global__ void hangs(volatile int *x) { while (*x) {} }
__global__ void naps() { for (const long start = wall_clock64(); wall_clock64() - start < 5000000;) {} }
__global__ void chats() { printf("{\"not\": \"the report\"}\n"); getchar(); }"#;

fn kernel(words: &str) -> (Folder, assert_cmd::Command) {
    let folder = Folder::with(&[("k.hip", KERNELS)]);
    let command = folder.run(&format!("kernel k.hip --device cpu --grid 1 --block 1 --entry {words}"));
    (folder, command)
}

#[test]
fn a_failure_is_a_result_with_its_likely_cause() {
    for (words, status, cause) in [
        (
            "scatter f32:4 i32:4",
            "fault",
            "`arg1` holds random integers up to 127; if the kernel uses them as indices, fill it with uniform=0..N",
        ),
        ("before f32:4", "fault", "before the start of the buffer `arg0` (f32:4), at element -1"),
        ("fails i32=1", "fault", "Assertion `n == 0' failed"),
        ("hangs i32:1:fill=1 --timeout 0.3", "timeout", "did not end within 300.0 ms"),
        ("hangs i32:1:fill=1 --timeout 0.3 -n 1000", "timeout", "did not end"),
    ] {
        let result = &json_with_code(&mut kernel(words).1, 1)["results"][0];
        assert!(
            result["status"] == status
                && result["error"].as_str().unwrap().contains(cause)
                && result["time_us"].is_null(),
            "{result}"
        );
    }
}

#[test]
fn the_timeout_is_for_one_launch_and_not_for_all() {
    assert_eq!(json(&mut kernel("naps -n 30 --timeout 1").1)["results"][0]["launches"], 31);
}

#[test]
fn a_kernels_printf_and_getchar_reach_neither_the_report_nor_the_channel() {
    let (_folder, mut command) = kernel("chats -n 5000");
    assert_eq!(json(&mut command)["results"][0]["status"], "ok");
    assert!(common::complaint(&mut command, 0).contains("the report"));
}

#[test]
fn the_library_outlives_a_kernel_that_it_was_not_told_to_trust() {
    let call = KernelCall::new(Code::source(KERNELS)).entry("fails").grid(&[1]).block(&[1]).args([1.into()]);
    let (ctx, program, mut options) = (common::cpu(), Program::kernel(call).unwrap(), common::quick());
    assert!(matches!(measure(&ctx, &program, &options), Err(Error::Fault(_))));
    for worker in ["/no/such/worker", "true"] {
        options.worker = vec![worker.into()];
        assert!(
            matches!(measure(&ctx, &program, &options), Err(Error::Unavailable(message)) if message.contains("HIPTIME_WORKER"))
        );
    }
}

fn eventually<T>(mut find: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        match find() {
            Some(found) => return found,
            None => assert!(began.elapsed() < Duration::from_secs(120), "it never happened"),
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[test]
fn no_worker_is_left_behind_however_the_parent_ends() {
    for (signal, code) in [(libc::SIGKILL, None), (libc::SIGINT, Some(130))] {
        let folder = Folder::with(&[(
            "k.hip",
            "__global__ void k() { printf(\"running\\n\"); fflush(stdout); for (volatile int go = 1; go;) {} }",
        )]);
        let mut command = Command::new(env!("CARGO_BIN_EXE_hiptime"));
        command
            .args("kernel k.hip --device cpu --grid 1 --block 1".split(' '))
            .current_dir(folder.path(""))
            .stdout(Stdio::null());
        let mut parent = command.stderr(std::fs::File::create(folder.path("log")).unwrap()).spawn().unwrap();
        eventually(|| std::fs::read_to_string(folder.path("log")).unwrap().contains("running").then_some(()));
        let stats = || {
            std::fs::read_dir("/proc")
                .unwrap()
                .flatten()
                .filter_map(|entry| std::fs::read_to_string(entry.path().join("stat")).ok())
        };
        let field = |stat: &str, place| stat.rsplit(") ").next().unwrap().split(' ').nth(place).unwrap().to_owned();
        let group = field(&stats().find(|stat| field(stat, 1) == parent.id().to_string()).unwrap(), 2);
        // SAFETY: the process is this test's own child.
        unsafe { libc::kill(parent.id() as i32, signal) };
        assert_eq!(parent.wait().unwrap().code(), code);
        eventually(|| stats().all(|stat| field(&stat, 2) != group || field(&stat, 0) == "Z").then_some(()));
    }
}

/// glibc takes thread-local storage out of each new thread's stack, and some HIP runtimes ask for only 256 KiB.
#[test]
fn a_program_that_links_the_library_can_start_threads_with_small_stacks() {
    use object::read::elf::{ElfFile64, ProgramHeader};
    let bytes = std::fs::read(env!("CARGO_BIN_EXE_hiptime")).unwrap();
    let file = ElfFile64::<object::Endianness>::parse(&*bytes).unwrap();
    let mut segments = file.elf_program_headers().iter();
    let storage = segments.find(|segment| segment.p_type(file.endian()) == object::elf::PT_TLS).unwrap();
    assert!(storage.p_memsz(file.endian()) < 4096, "{storage:?}");
}
