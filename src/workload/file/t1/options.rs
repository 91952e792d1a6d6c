//! `CompilerOptions`. A compiler has options that load and run other programs, so only known ones pass.

use super::field::Field;
use crate::error::Result;
use crate::workload::file::node::{Node, escaped};

const FLAGS: [&str; 8] = [
    "-w",
    "-g",
    "-Wall",
    "-Wextra",
    "-ffast-math",
    "-funroll-loops",
    "-munsafe-fp-atomics",
    "-fgpu-flush-denormals-to-zero",
];
const FLAG_STARTS: [&str; 7] = ["-std=", "--std=", "-O", "-U", "-Wno-", "-fno-", "-ffp-contract="];

#[derive(Default)]
pub(super) struct CompilerOptions {
    pub defines: Vec<Node>,
    pub includes: Vec<Node>,
    pub flags: Vec<Node>,
}

pub(super) fn read(kernel: &Field) -> Result<CompilerOptions> {
    let mut options = CompilerOptions::default();
    let fields = kernel.items_of("CompilerOptions");
    let texts = fields.iter().map(Field::text).collect::<Result<Vec<_>>>()?;
    let mut words =
        fields.iter().zip(&texts).flat_map(|(field, text)| text.split_whitespace().map(move |word| (field, word)));
    while let Some((field, word)) = words.next() {
        let mut value_of = |option| match word.strip_prefix(option)? {
            "" => words.next().map(|(_, value)| value),
            value => Some(value),
        };
        let is_plain = word.chars().all(|c| c.is_ascii_alphanumeric() || "-_=+".contains(c));
        if let Some(define) = value_of("-D") {
            let (name, value) = define.split_once('=').unwrap_or((define, "1"));
            options.defines.push(Node::of_text(name, &field.place, escaped(value)));
        } else if let Some(folder) = value_of("-I") {
            options.includes.push(Node::of_text("include", &field.place, escaped(folder)));
        } else if word.trim_start_matches('-') == "use_fast_math" {
            options.flags.push(Node::of_text("flags", &field.place, "-ffast-math"));
        } else if is_plain && (FLAGS.contains(&word) || FLAG_STARTS.iter().any(|start| word.starts_with(start))) {
            options.flags.push(Node::of_text("flags", &field.place, word));
        } else {
            return Err(field.error(format_args!(
                "a T1 file cannot pass `{word}` to the compiler; remove it, or write a program file, whose `flags` take any"
            )));
        }
    }
    Ok(options)
}
