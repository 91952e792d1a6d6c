//! Gives each input to every parser: arguments, expressions, program files, and bundles with their code objects.
#![no_main]

use hiptime::{Argument, BufferSpec, Code, Op, Program, ProgramFile, inspect};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    drop(inspect(&Code::object(bytes)));
    let Ok(text) = str::from_utf8(bytes) else { return };
    drop(text.parse::<Argument>());
    drop(ProgramFile::parse(text, "fuzzed.toml").and_then(|file| file.program()));
    // An op, then its inputs, a line each.
    let mut lines = text.lines();
    if let Some(Ok(op)) = lines.next().map(str::parse::<Op>) {
        drop(lines.map(str::parse).collect::<Result<Vec<BufferSpec>, _>>().and_then(|inputs| Program::op(&op, inputs)));
    }
});
