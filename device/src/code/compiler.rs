//! What the compilers have in common.

use super::built::compiler_of;
use super::failure::Failure;
use super::machine_faults::was_stopped_from_outside;
use super::names::{Names, address_of, is_instance};
use super::sources::Sources;
use super::{Code, amdgpu, bundle, prelude};
use crate::error::{Error, Result};
use crate::key::{Compile, KeyBuilder};
use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use tempfile::TempDir;

/// Turns HIP source into code for one target. It needs no device.
pub(super) trait Compiler {
    /// Its name and where it is.
    fn describe(&self) -> String;
    /// Adds what tells it from any compiler that may give other code.
    fn identify(&self, key: &mut KeyBuilder<Compile>);
    /// Whether it can read this header, which is not one of the user's, as well as any compiler can.
    fn has_header(&self, _name: &str) -> bool {
        true
    }
    /// Whether it takes ROCm's own hip/hip_bf16.h, and not hiptime's.
    fn has_real_bf16(&self) -> bool {
        false
    }
    /// Whether CUDA's headers are its own.
    fn is_for_cuda(&self) -> bool {
        false
    }
    /// Whether [`Unit::is_reducing`] lets it compile what it otherwise rejects.
    fn takes_more_when_reducing(&self) -> bool {
        false
    }
    /// What to do about a rejection, where its log does not say.
    fn advice(&self, _log: &str) -> Option<String> {
        None
    }
    fn compile(&self, unit: &Unit) -> Result<Compiled, Failure>;
}

pub(super) struct Unit<'a> {
    pub code: &'a Code,
    /// The defines and the source.
    pub text: String,
    /// The kernels wanted. `None` is the file's only one.
    pub entries: &'a [Option<String>],
    pub sources: &'a Sources<'a>,
    /// Whether the file has failed as it stands, and what is rejected now will be left out.
    pub is_reducing: bool,
}

pub(super) struct Compiled {
    pub image: Vec<u8>,
    /// The symbol of each entry.
    pub symbols: Vec<String>,
    /// The parameter list of each entry, where the compiler gives it and its symbol does not.
    pub parameter_lists: Vec<String>,
    pub compiler: Option<String>,
    /// The headers that the compiler says it read. Its temporary ones may be among them.
    pub files_read: BTreeSet<PathBuf>,
}

impl Compiled {
    /// For an image that names its own compiler.
    pub fn new(image: Vec<u8>, symbols: Vec<String>) -> Self {
        Compiled {
            compiler: compiler_of(&image),
            image,
            symbols,
            parameter_lists: Vec::new(),
            files_read: BTreeSet::new(),
        }
    }
}

impl<'a> Unit<'a> {
    pub fn new(sources: &'a Sources<'a>, entries: &'a [Option<String>]) -> Self {
        Unit { code: sources.code, text: sources.text(entries), entries, sources, is_reducing: false }
    }

    /// The flags for AMD's compilers alone. They list the headers that they read in `list`.
    pub fn clang_options(&self, list: &Path) -> Vec<String> {
        let mut options = Vec::from(super::dependencies::clang_options(list));
        options.extend_from_slice(&self.code.amd_flags);
        options.extend(self.is_reducing.then(|| "-ferror-limit=1000".into()));
        options
    }

    /// The entries that name a template's instance, which exists only once something uses it.
    pub fn instances(&self) -> impl Iterator<Item = (usize, &str)> {
        self.entries
            .iter()
            .enumerate()
            .filter_map(|(index, entry)| Some((index, entry.as_deref().filter(|name| is_instance(name))?)))
    }

    /// Includes one of hiptime's headers in the middle of a source, out of reach of the user's defines.
    pub fn own_header(&self, name: &str) -> String {
        let each = |line: fn(&str) -> String| self.code.define_names().map(line).collect::<String>();
        let hide = each(|name| format!("#pragma push_macro(\"{name}\")\n#undef {name}\n"));
        format!("{hide}#include \"hiptime/{name}\"\n{}", each(|name| format!("#pragma pop_macro(\"{name}\")\n")))
    }

    /// The text for an AMD compiler. A variable holds each instance's address: that makes the instance, and leads to
    /// its symbol however its arguments were spelt. The anchor leads to variables that the runtime cannot look up.
    pub fn text_for_amd(&self, prelude: &str) -> String {
        let pointer = |(index, entry)| {
            format!("extern \"C\" {{ __device__ void *hiptime_entry_{index} = (void *){}; }}\n", address_of(entry))
        };
        let pointers = String::from_iter(self.instances().map(pointer));
        // From version 19 on, clang adds such a variable itself.
        let anchor = "#if __clang_major__ < 19\nextern \"C\" { __device__ char hiptime_anchor; }\n#endif\n";
        format!("{prelude}\n{}#line 1 \"<entry>\"\n{pointers}{anchor}", self.text)
    }

    /// Finds the entries in what an AMD compiler made of [`Unit::text_for_amd`].
    pub fn finish_for_amd(
        &self,
        output: &[u8],
        list: &Path,
        files_of_prelude: impl IntoIterator<Item = PathBuf>,
    ) -> Result<Compiled, Failure> {
        let image = bundle::unpack(output)?.swap_remove(0);
        let kernels = amdgpu::read(&image)?.kernels;
        // Older linkers let these through.
        if let Some(symbol) = amdgpu::undefined_function(&image) {
            return Err(Failure::from_log(&format!("undefined symbol: {}", super::names::demangle(&symbol))));
        }
        let names = Names::new(kernels.iter().map(|kernel| kernel.name.as_str()));
        let symbol = |(index, entry): (usize, &Option<String>)| {
            let instance = entry.as_ref().filter(|name| is_instance(name));
            let instance = instance.and_then(|_| amdgpu::function_behind(&image, &format!("hiptime_entry_{index}")));
            Ok(kernels[names.find(instance.as_deref().or(entry.as_deref()))?].name.clone())
        };
        let symbols = self.entries.iter().enumerate().map(symbol).collect::<Result<_>>()?;
        let mut files_read = super::dependencies::in_clangs_list(list);
        files_read.extend(files_of_prelude);
        Ok(Compiled { files_read, ..Compiled::new(image, symbols) })
    }

    /// A folder with the embedded headers and `extra` ones under `include`, for a compiler that reads files.
    pub fn workspace(&self, extra: impl IntoIterator<Item = (&'static str, String)>) -> Result<TempDir> {
        let folder = crate::privacy::temporary_folder()
            .map_err(|error| Error::Machine(format!("cannot make a folder to compile in: {error}; check TMPDIR")))?;
        let embedded = prelude::headers(self.code).into_iter().map(|(name, text)| (name, text.to_owned()));
        for (name, text) in embedded.chain(extra.into_iter().map(|(name, text)| (name.into(), text))) {
            write_under(folder.path(), &Path::new("include").join(name), &text)?;
        }
        Ok(folder)
    }
}

pub(super) fn write(path: &Path, text: &str) -> Result<()> {
    std::fs::write(path, text).map_err(|error| Error::Machine(format!("cannot write {}: {error}", path.display())))
}

/// Makes the folders on the way, but never `root`: a worker whose parent has gone may just have removed it.
pub(super) fn write_under(root: &Path, relative: &Path, text: &str) -> Result<()> {
    let mut folder = root.to_owned();
    for part in relative.parent().into_iter().flatten() {
        folder.push(part);
        drop(std::fs::create_dir(&folder));
    }
    write(&root.join(relative), text)
}

/// Runs a compiler and reads the file that it made.
pub(super) fn run(command: &mut Command, product: &Path) -> Result<Vec<u8>, Failure> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output = command.arg("-o").arg(product).env("LC_ALL", "C").stdin(Stdio::null()).output();
    let output = output.map_err(|error| {
        let is_passing = matches!(error.kind(), ErrorKind::OutOfMemory | ErrorKind::WouldBlock);
        (if is_passing { Error::Machine } else { Error::Unavailable })(format!("cannot run {program}: {error}"))
    })?;
    if !output.status.success() {
        let log = String::from_utf8_lossy(&output.stderr);
        let ending = format!("{program} failed: {}", output.status);
        return Err(match log.trim() {
            _ if was_stopped_from_outside(output.status) => Error::Machine(ending).into(),
            "" => Error::Compile(ending).into(),
            _ => Failure::from_log(&log),
        });
    }
    let no_output = |error| Error::Compile(format!("{program} made no output ({error}); check its flags"));
    Ok(std::fs::read(product).map_err(no_output)?)
}

/// A log's start, which has the cause, and its end, which may have the cure.
pub(super) fn shortened(log: &str) -> String {
    const FIRST_LINES: usize = 40;
    const LAST_LINES: usize = 2;
    let lines = Vec::from_iter(log.lines().filter(|line| !line.trim().is_empty()));
    if lines.len() <= FIRST_LINES + LAST_LINES + 1 {
        return lines.join("\n");
    }
    let (first, rest) = lines.split_at(FIRST_LINES);
    let (middle, last) = rest.split_at(rest.len() - LAST_LINES);
    format!("{}\n({} more lines)\n{}", first.join("\n"), middle.len(), last.join("\n"))
}
