//! A case as a folder: program.toml, its code objects and its data.

use super::arguments::ArgumentText;
use super::assembly::{Case, CaseBuffer, CaseStep, Sides};
use super::memory::{Pages, length, over_the_limit};
use super::streams::{Placement, placements};
use crate::code::{Names, demangle, demangle_in_full, spellings};
use crate::error::{Error, Result, require};
use crate::text::join;
use hiptime_preload::protocol::Shape;
use indexmap::IndexSet;
use std::collections::HashMap;
use std::path::Path;

pub(super) const PROGRAM_FILE: &str = "program.toml";
const WIDTH: usize = 120;

const TYPING: &str = "The code does not tell the type of each buffer. One with none is checked byte for byte. Give it its type, as in \"arg0.bin:f32\" or \"arg0.bin:f16:64x128\", and it is checked with tolerances.";

#[derive(Clone, Copy)]
pub(super) enum Form<'a> {
    /// For a replay, whose buffers are read back as bytes.
    Trial,
    /// With types, and with notes at its start.
    Final { notes: &'a [String] },
}

fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}

/// For a string in which braces would be an expression.
fn literal(text: &str) -> String {
    quoted(&text.replace('{', "{{").replace('}', "}}"))
}

fn comment(text: &str) -> String {
    let mut lines = Vec::new();
    let mut line = String::from("#");
    let words = text.split(|character: char| character.is_whitespace() || character.is_control());
    for word in words.filter(|word| !word.is_empty()) {
        let fits = line == "#" || line.len() + word.len() < WIDTH;
        if !fits {
            lines.push(line);
            line = String::from("#");
        }
        line.push(' ');
        line.push_str(word);
    }
    lines.push(line);
    lines.join("\n")
}

/// Writes each distinct content once.
struct Files<'a> {
    folder: &'a Path,
    names: HashMap<blake3::Hash, String>,
    bytes: u64,
}

impl Files<'_> {
    /// Gives the name of the file that has these bytes.
    fn add(&mut self, name: String, bytes: &[u8]) -> Result<String> {
        let stored_name = self.names.entry(blake3::hash(bytes)).or_insert_with(|| name.clone()).clone();
        let path = self.folder.join(&stored_name);
        if !path.exists() {
            self.bytes += bytes.len() as u64;
            std::fs::write(&path, bytes)
                .map_err(|error| Error::Machine(format!("cannot write {}: {error}", path.display())))?;
        }
        Ok(stored_name)
    }
}

impl CaseBuffer {
    fn view_at(&self, address: u64) -> String {
        match address - self.range.start + self.margins.front {
            0 => self.name.clone(),
            offset => format!("{}:byte_offset={offset}", self.name),
        }
    }

    /// What follows its file's name. A last part of an element is left out.
    fn type_and_size(&self) -> String {
        let Some(dtype) = self.dtype() else { return String::new() };
        match self.bytes().is_multiple_of(dtype.size() as u64) {
            true => format!(":{dtype}"),
            false => format!(":{dtype}:{}", self.bytes() / dtype.size() as u64),
        }
    }

    /// What pointers may lead to.
    fn own_bytes(&self) -> String {
        match self.margins {
            Sides { front: 0, back: 0 | 8 } => self.name.clone(),
            Sides { front, .. } => quoted(&format!("{}:u8:{}:byte_offset={front}", self.name, length(&self.range))),
        }
    }
}

fn sizes(sizes: [u64; 3]) -> String {
    match sizes {
        [x, 1, 1] => x.to_string(),
        [x, y, 1] => format!("[{x}, {y}]"),
        [x, y, z] => format!("[{x}, {y}, {z}]"),
    }
}

/// The name that a rewritten kernel would have, unless that is too long to read or could mean another.
fn entry(step: &CaseStep) -> String {
    let symbol = &step.snapshot.symbol;
    let name = demangle(symbol);
    let [.., identifier] = &spellings(symbol);
    let all_symbols = step.snapshot.code.metadata.kernels.iter().map(|kernel| kernel.name.as_str());
    let candidates: Vec<&str> = all_symbols.filter(|other| other.contains(identifier)).collect();
    let found = Names::new(candidates.iter().copied()).find(Some(&name));
    let is_readable = name.len() <= 100 && !name.contains(['{', '(']);
    let is_unambiguous = found.is_ok_and(|index| candidates[index] == symbol);
    if is_readable && is_unambiguous { name } else { symbol.clone() }
}

fn shape_lines(shape: Shape) -> Vec<String> {
    let mut lines = Vec::new();
    let block = shape.block.map(|threads| u64::from(threads.max(1)));
    let has_whole_blocks = (0..3).all(|axis| shape.global[axis].is_multiple_of(block[axis]));
    if has_whole_blocks {
        let grid = [0, 1, 2].map(|axis| shape.global[axis] / block[axis]);
        lines.push(format!("grid = {}", sizes(grid)));
    } else {
        lines.push(format!("global = {}", sizes(shape.global)));
    }
    lines.push(format!("block = {}", sizes(block)));
    if shape.shared_bytes > 0 {
        lines.push(format!("shared = {}", shape.shared_bytes));
    }
    lines
}

fn argument_value(text: ArgumentText) -> String {
    match text {
        ArgumentText::Single(text) => quoted(&text),
        ArgumentText::Struct(fields) => format!("[{}]", join(fields.iter().map(|field| quoted(field)), ", ")),
    }
}

/// What the buffers add to each table of the program file.
#[derive(Default)]
struct BufferLines {
    buffers: Vec<String>,
    pointers: Vec<String>,
    check: Vec<String>,
}

impl Case<'_> {
    /// The names of its kernels.
    fn name(&self) -> String {
        let symbols: IndexSet<&String> = self.steps.iter().map(|step| &step.snapshot.symbol).collect();
        let mut names = IndexSet::new();
        for symbol in symbols {
            let [.., with_scope, _] = spellings(symbol);
            names.insert(with_scope);
        }
        join(names, ", ").chars().take(100).collect()
    }

    fn role_of(&self, buffer: &CaseBuffer) -> &'static str {
        if !buffer.is_written {
            ""
        } else if self.resets && !buffer.is_variable {
            ":reset"
        } else {
            ":out"
        }
    }

    /// Writes the buffers' files, the arguments' first.
    fn write_buffers(&self, files: &mut Files, pages: &Pages, form: Form) -> Result<BufferLines> {
        let mut lines = BufferLines::default();
        let arguments =
            self.steps.iter().flat_map(|step| step.snapshot.roots().filter_map(|root| step.buffer_at(root)));
        for index in IndexSet::<_>::from_iter(arguments.chain(0..self.buffers.len())) {
            let buffer = &self.buffers[index];
            let name = &buffer.name;
            let file = files.add(format!("{name}.bin"), &self.contents(buffer, &buffer.before, pages)?)?;
            let typed = if let Form::Final { .. } = form { file + &buffer.type_and_size() } else { file };
            lines.buffers.push(format!("{name} = {}", quoted(&(typed + self.role_of(buffer)))));
            if buffer.is_written {
                let file = files.add(format!("{name}.after.bin"), &self.contents(buffer, &buffer.after, pages)?)?;
                lines.check.push(format!("expect.{name} = {}", quoted(&file)));
            }
            if let Some(original) = &buffer.original {
                let file = files.add(format!("{name}.original.bin"), &self.contents(buffer, original, pages)?)?;
                lines.buffers.push(format!("# In the application, {name} started as {file}."));
            }
            for &index in &buffer.targets {
                let target = &self.buffers[index];
                lines.pointers.push(format!("{name}.{} = {:#x}", target.own_bytes(), target.range.start));
            }
        }
        Ok(lines)
    }

    /// On one line if they fit, and else one to a line.
    fn arguments_line(&self, step: &CaseStep) -> String {
        let view_at = |address| Some(self.buffers[step.buffer_at(address)?].view_at(address));
        let arguments: Vec<String> =
            step.snapshot.arguments.iter().map(|given| argument_value(given.text(view_at))).collect();
        let one_line = format!("args = [{}]", arguments.join(", "));
        if one_line.len() <= WIDTH { one_line } else { format!("args = [\n    {},\n]", arguments.join(",\n    ")) }
    }

    fn step_lines(&self, step: &CaseStep, code_file: &str) -> Vec<String> {
        let mut lines = vec!["\n[[step]]".into()];
        if let Some(declaration) = demangle_in_full(&step.snapshot.symbol) {
            lines.push(comment(&declaration));
        }
        lines.push(format!("kernel = {}", quoted(code_file)));
        lines.push(format!("entry = {}", literal(&entry(step))));
        lines.extend(shape_lines(step.snapshot.shape));
        lines.push(self.arguments_line(step));
        for (symbol, index) in step.symbols() {
            lines.push(format!("symbols.{} = {}", key(symbol), quoted(&self.buffers[index].name)));
        }
        lines
    }

    fn stream_lines(&self, index: usize, Placement { stream, after }: &Placement) -> Vec<String> {
        let name = |index: usize| {
            let [.., identifier] = spellings(&self.steps[index].snapshot.symbol);
            literal(&format!("{identifier} #{}", index + 1))
        };
        let mut lines = vec![format!("name = {}", name(index)), format!("stream = {stream}")];
        if !after.is_empty() {
            lines.push(format!("after = [{}]", join(after.iter().copied().map(name), ", ")));
        }
        lines
    }

    /// Writes the steps' code objects, and gives the steps' lines.
    fn write_steps(&self, files: &mut Files) -> Result<Vec<String>> {
        let mut lines = Vec::new();
        let mut code_files = HashMap::new();
        let placements = placements(self);
        let has_streams = placements.iter().any(|placement| placement.stream > 0);
        for (index, step) in self.steps.iter().enumerate() {
            let code = &step.snapshot.code;
            if !code_files.contains_key(&code.hash) {
                let number = if code_files.is_empty() { String::new() } else { (code_files.len() + 1).to_string() };
                code_files.insert(code.hash, files.add(format!("kernel{number}.co"), &code.bytes)?);
            }
            lines.extend(self.step_lines(step, &code_files[&code.hash]));
            if has_streams {
                lines.extend(self.stream_lines(index, &placements[index]));
            }
        }
        Ok(lines)
    }

    /// Gives the size of the files beside the program file.
    pub fn write(&self, folder: &Path, pages: &Pages, form: Form) -> Result<u64> {
        std::fs::create_dir(folder).map_err(|error| Error::writing(folder, error))?;
        let mut files = Files { folder, names: HashMap::new(), bytes: 0 };
        let notes = if let Form::Final { notes } = form { notes } else { &[] };
        let mut lines = Vec::from_iter(notes.iter().map(|note| comment(note)));
        lines.push(format!("name = {}\n", literal(&self.name())));
        if self.buffers.iter().any(|buffer| buffer.dtype().is_none()) {
            lines.push(comment(TYPING));
        }
        lines.push("[buffers]".into());
        let BufferLines { buffers, pointers, check } = self.write_buffers(&mut files, pages, form)?;
        lines.extend(buffers);
        if !pointers.is_empty() {
            lines.push(
                "\n# The first buffer has pointers into the second, which was at this address.\n[pointers]".into(),
            );
            lines.extend(pointers);
        }
        lines.extend(self.write_steps(&mut files)?);
        if !check.is_empty() {
            lines.push("\n# What the application's launch left. Each takes its buffer's type.\n[check]".into());
            lines.extend(check);
        }
        let path = folder.join(PROGRAM_FILE);
        std::fs::write(&path, lines.join("\n") + "\n").map_err(|error| Error::writing(&path, error))?;
        Ok(files.bytes)
    }
}

fn key(text: &str) -> String {
    if crate::text::is_identifier(text) { text.into() } else { quoted(text) }
}

pub(super) fn check_size(bytes: u64, most: u64) -> Result<()> {
    require!(bytes <= most, "{}", over_the_limit("the case takes", bytes, most));
    Ok(())
}
