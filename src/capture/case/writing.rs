//! A case as a folder: program.toml, its code objects and its data.

use super::assembly::{Case, CaseBuffer, CaseStep};
use super::memory::{Pages, length, over_the_limit};
use crate::code::{Names, demangle, demangle_in_full, spellings};
use crate::error::{Error, Result, require};
use crate::text::join;
use std::collections::HashMap;
use std::path::Path;

pub(super) const PROGRAM_FILE: &str = "program.toml";
const WIDTH: usize = 120;

const TYPING: &str = "A code object has no types, so these are bytes, and are checked byte for byte. Give one its type, as in \"arg0.bin:f32\" or \"arg0.bin:f16:64x128\", and it is checked with tolerances.";

fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}

/// For a string in which braces would be an expression.
fn literal(text: &str) -> String {
    quoted(&text.replace('{', "{{").replace('}', "}}"))
}

fn comment(text: &str) -> String {
    let mut lines = vec![String::from("#")];
    for word in text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty()) {
        match lines.last_mut().filter(|line| line.len() == 1 || line.len() + word.len() < WIDTH) {
            Some(line) => *line += &format!(" {word}"),
            None => lines.push(format!("# {word}")),
        }
    }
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
        let known = self.names.entry(blake3::hash(bytes)).or_insert_with(|| name.clone()).clone();
        let path = self.folder.join(&known);
        if !path.exists() {
            self.bytes += bytes.len() as u64;
            std::fs::write(&path, bytes)
                .map_err(|error| Error::Machine(format!("cannot write {}: {error}", path.display())))?;
        }
        Ok(known)
    }
}

impl CaseBuffer {
    fn view_at(&self, address: u64) -> String {
        match address - self.range.start + self.margins[0] {
            0 => self.name.clone(),
            offset => format!("{}:byte_offset={offset}", self.name),
        }
    }

    /// What pointers may lead to.
    fn own_bytes(&self) -> String {
        match self.margins {
            [0, 0 | 8] => self.name.clone(),
            [front, _] => quoted(&format!("{}:{}:byte_offset={front}", self.name, length(&self.range))),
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
    let (symbol, kernels) = (&step.snapshot.symbol, &step.snapshot.code.metadata.kernels);
    let name = demangle(symbol);
    let [.., identifier] = &spellings(symbol);
    let namesakes =
        Vec::from_iter(kernels.iter().map(|kernel| kernel.name.as_str()).filter(|other| other.contains(identifier)));
    let found = Names::new(namesakes.iter().copied()).find(Some(&name));
    let is_plain =
        name.len() <= 100 && !name.contains(['{', '(']) && found.is_ok_and(|place| namesakes[place] == symbol);
    if is_plain { name } else { symbol.clone() }
}

impl Case<'_> {
    fn step_lines(&self, step: &CaseStep, code_file: &str) -> Vec<String> {
        let (snapshot, shape) = (step.snapshot, step.snapshot.shape);
        let mut lines = vec!["\n[[step]]".into()];
        lines.extend(demangle_in_full(&snapshot.symbol).map(|declaration| comment(&declaration)));
        lines.extend([format!("kernel = {}", quoted(code_file)), format!("entry = {}", literal(&entry(step)))]);
        let block = shape.block.map(|threads| u64::from(threads.max(1)));
        lines.push(match (0..3).all(|axis| shape.global[axis].is_multiple_of(block[axis])) {
            true => format!("grid = {}", sizes([0, 1, 2].map(|axis| shape.global[axis] / block[axis]))),
            false => format!("global = {}", sizes(shape.global)),
        });
        lines.push(format!("block = {}", sizes(block)));
        lines.extend((shape.shared_bytes > 0).then(|| format!("shared = {}", shape.shared_bytes)));
        let view_at = |address| Some(self.buffers[step.buffer_at(address)?].view_at(address));
        let arguments = Vec::from_iter(snapshot.arguments.iter().map(|given| {
            let (fields, is_struct) = given.fields(view_at);
            let fields = join(fields.iter().map(|field| quoted(field)), ", ");
            if is_struct { format!("[{fields}]") } else { fields }
        }));
        let one_line = Some(format!("args = [{}]", arguments.join(", "))).filter(|line| line.len() <= WIDTH);
        lines.push(one_line.unwrap_or_else(|| format!("args = [\n    {},\n]", arguments.join(",\n    "))));
        let symbols = step
            .symbols()
            .map(|(symbol, place)| format!("symbols.{} = {}", key(symbol), quoted(&self.buffers[place].name)));
        lines.extend(symbols);
        lines
    }

    /// `notes` open the program file. Gives the size of the other files.
    pub fn write(&self, folder: &Path, pages: &Pages, notes: &[String]) -> Result<u64> {
        std::fs::create_dir(folder).map_err(|error| Error::writing(folder, error))?;
        let mut files = Files { folder, names: HashMap::new(), bytes: 0 };
        let mut lines = Vec::from_iter(notes.iter().map(|note| comment(note)));
        let symbols = indexmap::IndexSet::<_>::from_iter(self.steps.iter().map(|step| &step.snapshot.symbol));
        let names = symbols.into_iter().map(|symbol| spellings(symbol)).map(|[.., with_scope, _]| with_scope);
        let names = indexmap::IndexSet::<_>::from_iter(names);
        let name = String::from_iter(join(names, ", ").chars().take(100));
        lines.extend([format!("name = {}\n", literal(&name)), comment(TYPING), "[buffers]".into()]);
        let (mut pointers, mut expected) = (Vec::new(), Vec::new());
        let mut buffers = Vec::from_iter(&self.buffers);
        buffers.sort_by_key(|CaseBuffer { name, .. }| (!name.starts_with("arg"), name.len(), name));
        for buffer in buffers {
            let CaseBuffer { name, before, after, is_written, is_variable, .. } = buffer;
            let role = match (is_written, self.resets, is_variable) {
                (false, ..) => "",
                (_, true, false) => ":reset",
                _ => ":out",
            };
            let file = files.add(format!("{name}.bin"), &self.contents(buffer, before, pages)?)?;
            lines.push(format!("{name} = {}", quoted(&(file + role))));
            if *is_written {
                let file = files.add(format!("{name}.after.bin"), &self.contents(buffer, after, pages)?)?;
                expected.push(format!("expect.{name} = {}", quoted(&file)));
            }
            if let Some(original) = &buffer.original {
                let file = files.add(format!("{name}.original.bin"), &self.contents(buffer, original, pages)?)?;
                lines.push(format!("# In the application, {name} started as {file}."));
            }
            let targets = buffer.targets.iter().map(|&place| &self.buffers[place]);
            pointers.extend(targets.map(|target| format!("{name}.{} = {:#x}", target.own_bytes(), target.range.start)));
        }
        if !pointers.is_empty() {
            lines.push(
                "\n# The first buffer has pointers into the second, which was at this address.\n[pointers]".into(),
            );
            lines.append(&mut pointers);
        }
        let mut code_files = HashMap::new();
        for step in &self.steps {
            let code = &step.snapshot.code;
            if !code_files.contains_key(&code.hash) {
                let number = if code_files.is_empty() { String::new() } else { (code_files.len() + 1).to_string() };
                code_files.insert(code.hash, files.add(format!("kernel{number}.co"), &code.bytes)?);
            }
            lines.extend(self.step_lines(step, &code_files[&code.hash]));
        }
        if !expected.is_empty() {
            lines.push("\n# What the application's launch left. Each takes its buffer's type.\n[check]".into());
            lines.append(&mut expected);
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
