//! MIGraphX's .mxr files.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| hiptime::fuzzing::read_compiled_program(bytes));
