//! Program files, with their expressions and rules.
#![no_main]

use hiptime::ProgramFile;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(file) = ProgramFile::parse(text, "fuzzed.toml") {
        drop((file.program(), file.candidates()));
    }
});
