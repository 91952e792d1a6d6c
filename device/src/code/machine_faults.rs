//! Tells from how another program ended whether the machine failed it. Such programs give no code for that.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

/// How lines end that give the C library's words for a shortage, or a compiler driver's for a killed child.
const ENDINGS: [&str; 8] = [
    "No space left on device",
    "Disk quota exceeded",
    "Cannot allocate memory",
    "Too many open files",
    "Resource temporarily unavailable",
    "Input/output error",
    "failed to map segment from shared object",
    "unable to execute command: Killed",
];

/// What GCC, LLVM and the runtimes of C++ and Rust say when memory runs out.
const PHRASES: [&str; 7] = [
    "out of memory allocating",
    "virtual memory exhausted",
    "Killed signal terminated program",
    "LLVM ERROR: out of memory",
    "memory exhausted",
    "instance of 'std::bad_alloc'",
    "memory allocation of ",
];

/// The line of `log` that says that the disk is full, or that memory ran out.
pub fn shortage_in(log: &str) -> Option<&str> {
    // Compilers also quote the source, indented or with its strings.
    let own_words = |line: &&str| !line.starts_with(' ') && !line.contains('"') && !line.contains("#error");
    let is_shortage = |line: &&str| {
        ENDINGS.iter().any(|ending| line.trim_end_matches(['\'', '.']).ends_with(ending))
            || PHRASES.iter().any(|phrase| line.contains(phrase))
    };
    log.lines().filter(own_words).find(is_shortage)
}

/// By the kernel's out-of-memory killer, a limit, a job scheduler or a person.
pub fn was_stopped_from_outside(status: ExitStatus) -> bool {
    let signals = [libc::SIGKILL, libc::SIGTERM, libc::SIGHUP, libc::SIGINT, libc::SIGXCPU, libc::SIGXFSZ];
    status.signal().is_some_and(|signal| signals.contains(&signal))
}

#[test]
fn a_shortage_is_told_from_source_that_speaks_of_one() {
    for (log, is_shortage) in [
        ("k.cpp:9:1: fatal error: error writing to /tmp/k.s: No space left on device\ncompilation terminated.", true),
        ("cc1plus: out of memory allocating 65536 bytes after a total of 1000 bytes", true),
        ("c++: fatal error: Killed signal terminated program cc1plus", true),
        ("k.hip:3:5: error: expected ';'\n    3 | puts(x) // No space left on device", false),
        ("k.hip:1:2: error: #error No space left on device", false),
    ] {
        assert_eq!(shortage_in(log).is_some(), is_shortage, "{log}");
    }
}
