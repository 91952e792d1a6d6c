//! A file's options from a project's compile_commands.json.

use super::Code;
use crate::error::{Result, input, require};
use crate::text::read_text;
use serde::Deserialize;
use std::path::{Path, PathBuf};

const FILE_NAME: &str = "compile_commands.json";
/// Options that take a path, which is relative to the command's folder.
const PATH_OPTIONS: [&str; 6] = ["-I", "-isystem", "-iquote", "-idirafter", "-include", "-imacros"];
/// Options that take a value and say nothing of the kernel. Their values must not be taken for options.
const OTHER_OPTIONS_WITH_VALUES: [&str; 8] =
    ["-o", "-x", "-MF", "-MT", "-MQ", "-include-pch", "-Xcompiler", "-Xarch_host"];
/// How the flags start that can change what a kernel computes or how quickly, and that any compiler takes.
const CODE_FLAGS: [&str; 15] = [
    "-fshort-enums",
    "-funsigned-char",
    "-fsigned-char",
    "-funroll-loops",
    "-fno-unroll-loops",
    "-std=",
    "-O",
    "-ffast-math",
    "-fno-fast-math",
    "-ffp-contract=",
    "-ffinite-math-only",
    "-fno-finite-math-only",
    "-funsafe-math-optimizations",
    "-fno-strict-aliasing",
    "-fwrapv",
];
/// And those that only a compiler for AMD's GPUs takes.
const AMD_FLAGS: [&str; 8] = [
    "-munsafe-fp-atomics",
    "-mwavefrontsize64",
    "-mno-wavefrontsize64",
    "-mcumode",
    "-fgpu-flush-denormals-to-zero",
    "-fno-offload-uniform-block",
    "-fno-hip-fp32-correctly-rounded-divide-sqrt",
    "--gpu-max-threads-per-block=",
];

#[derive(Deserialize)]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

impl Code {
    /// Adds the defines, the include folders and the flags that a project compiles this file with. `database` is its
    /// compile_commands.json, or the folder of that. The defines that the code has already stay.
    pub fn with_compile_commands(self, database: impl AsRef<Path>) -> Result<Self> {
        let database = database.as_ref();
        let database = if database.is_dir() { database.join(FILE_NAME) } else { database.into() };
        let (folder, arguments) = self.command_in(&database).map_err(|error| error.within(database.display()))?;
        let mut project = self.without_options();
        let mut arguments = arguments.iter().skip(1).map(String::as_str).filter(|argument| *argument != "-Xclang");
        while let Some(argument) = arguments.next() {
            let mut value_of = |option: &str| match argument.strip_prefix(option)? {
                "" => arguments.next(),
                joined if joined.starts_with('-') => None,
                joined => Some(joined),
            };
            if let Some((option, path)) =
                PATH_OPTIONS.iter().find_map(|option| Some((*option, folder.join(value_of(option)?))))
            {
                project = match option {
                    "-I" if path.is_dir() => project.include(path),
                    "-I" => project,
                    _ => project.flag(option).flag(path.to_string_lossy()),
                };
            } else if let Some(define) = value_of("-D") {
                let (name, value) = define.split_once('=').unwrap_or((define, "1"));
                project = project.define(name, value);
            } else if let Some(name) = value_of("-U") {
                project.defines.retain(|(defined, _)| defined != name);
                project = project.flag(format!("-U{name}"));
            } else if argument == "-mllvm" {
                project.amd_flags.extend([argument, arguments.next().unwrap_or_default()].map(String::from));
            } else if OTHER_OPTIONS_WITH_VALUES.contains(&argument) {
                arguments.next();
            } else if argument.trim_start_matches('-') == "use_fast_math" {
                project = project.flag("-ffast-math");
            } else if CODE_FLAGS.iter().any(|start| argument.starts_with(start)) {
                project = project.flag(argument);
            } else if AMD_FLAGS.iter().any(|start| argument.starts_with(start)) {
                project.amd_flags.push(argument.into());
            }
        }
        // The compilers set these themselves.
        project.defines.retain(|(name, _)| !name.starts_with("__HIP_PLATFORM_"));
        Ok(self.with_options_of(&project))
    }

    /// The folder that this file's command runs in, and its words.
    fn command_in(&self, database: &Path) -> Result<(PathBuf, Vec<String>)> {
        let own = if self.is_source() { self.path().and_then(|path| path.canonicalize().ok()) } else { None };
        let own = own.ok_or_else(|| input!("it has options only for source files, and {} is none", self.name()))?;
        let entries: Vec<Entry> = serde_json::from_str(&read_text(database)?)
            .map_err(|cause| input!("this is not a {FILE_NAME} ({cause})"))?;
        let folder_of = |entry: &Entry| database.parent().unwrap_or(database).join(&entry.directory);
        let is_own = |entry: &&Entry| folder_of(entry).join(&entry.file).canonicalize().is_ok_and(|file| file == own);
        let own_entries = Vec::from_iter(entries.iter().filter(is_own));
        require!(
            own_entries.len() <= 1,
            "it has {} commands for {}; give a copy with the one to use",
            own_entries.len(),
            self.name()
        );
        let entry = own_entries.first().ok_or_else(|| input!("it has no command for {}", self.name()))?;
        let words = entry.arguments.clone().or_else(|| shlex::split(entry.command.as_ref()?));
        let words = words.ok_or_else(|| input!("the command for {} is missing, or has an open quote", self.name()))?;
        let folder = folder_of(entry);
        Ok((folder.clone(), with_response_files(words, &folder)?))
    }
}

/// Puts the options of `@FILE`, and of nvcc's `--options-file FILE`, in their place.
fn with_response_files(words: Vec<String>, folder: &Path) -> Result<Vec<String>> {
    let mut expanded = Vec::new();
    let mut words = words.into_iter();
    while let Some(word) = words.next() {
        let file = match word.as_str() {
            "--options-file" | "-optf" => words.next(),
            _ => word.strip_prefix('@').or(word.strip_prefix("--options-file=")).map(String::from),
        };
        let Some(file) = file else {
            expanded.push(word);
            continue;
        };
        let options = shlex::split(&read_text(&folder.join(&file))?);
        expanded.extend(options.ok_or_else(|| input!("{file} has an open quote"))?);
    }
    Ok(expanded)
}
