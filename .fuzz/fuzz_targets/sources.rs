//! What is read of a source with no compiler: includes, host code, declarations and names.
#![no_main]

use hiptime::fuzzing;

libfuzzer_sys::fuzz_target!(|text: &str| fuzzing::source(text));
