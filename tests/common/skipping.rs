//! Tests that need more than Rust and a C++ compiler.

use std::io::Write;

/// Says what a test lacks, and notes it for the count that scripts/test.sh ends with. With HIPTIME_REQUIRE_ALL=1 it is
/// a failure.
pub fn skip(what: &str) {
    assert!(std::env::var_os("HIPTIME_REQUIRE_ALL").is_none(), "this test needs {what}");
    eprintln!("skipped: this test needs {what}");
    if let Some(list) = std::env::var_os("HIPTIME_TEST_SKIPPED") {
        let line = format!("{}::{}\t{what}\n", env!("CARGO_CRATE_NAME"), std::thread::current().name().unwrap());
        std::fs::File::options().append(true).open(list).unwrap().write_all(line.as_bytes()).unwrap();
    }
}
