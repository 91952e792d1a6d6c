//! Arguments, ops, their expressions, and sweeps.
#![no_main]

use hiptime::{Argument, BufferSpec, Op, Program, Sweep};

libfuzzer_sys::fuzz_target!(|text: &str| {
    drop(text.parse::<Argument>());
    drop(Sweep::default().parse_axis(text));
    // An op, then its inputs, a line each.
    let mut lines = text.lines();
    if let Some(Ok(op)) = lines.next().map(str::parse::<Op>) {
        drop(lines.map(str::parse).collect::<Result<Vec<BufferSpec>, _>>().and_then(|inputs| Program::op(&op, inputs)));
    }
});
