//! A source and the user's headers, found before any compiler has run, so that they can be its key in the cache.
//!
//! Conditionals are ignored, so this may find too many headers and defines, and never too few.

use super::Code;
use super::bundle::LARGEST_OBJECT;
use super::declarations::{declares, uses};
use super::headers::{BF16, BFLOAT16, C_HEADERS, HIP_HEADERS};
use super::rewriting::defined_by;
use super::source::macro_name;
use super::tokens::{code_only, source_text, without_prose};
use crate::error::Result;
use crate::key::{Compile, Key, KeyBuilder, Kind};
use crate::text;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

const FOLDER_OPTIONS: [&str; 4] = ["-I", "-isystem", "-iquote", "-idirafter"];
const FILE_OPTIONS: [&str; 4] = ["-include", "--include", "-imacros", "--imacros"];
/// Any other flag that starts so may have the compiler read a file.
const READING_FLAGS: [&str; 8] = ["@", "-i", "--i", "-Wp,", "--config", "--pre-include", "--options-file", "-optf"];

pub(super) struct Sources<'a> {
    pub code: &'a Code,
    pub source: String,
    /// The texts of the user's own.
    headers: Vec<String>,
    /// The real path of each, with its index in `headers`.
    real_paths: BTreeMap<PathBuf, usize>,
    /// Each path by which one is found, with that index.
    pub paths: BTreeMap<PathBuf, usize>,
    /// Where they are looked for.
    pub folders: Vec<PathBuf>,
    /// For each `#include`, the indices in `headers` of the files that it may mean.
    includes: Vec<Vec<usize>>,
    /// The names of the headers that are not the user's.
    pub foreign: BTreeSet<String>,
    /// False if only a preprocessor could tell which file some `#include` or flag means.
    pub is_complete: bool,
}

impl<'a> Sources<'a> {
    pub fn read(code: &'a Code) -> Result<Self> {
        let mut folders: Vec<PathBuf> = code.search_folders().map(Path::to_owned).collect();
        folders.extend(FOLDER_OPTIONS.iter().flat_map(|name| flag_values(code, name)).map(PathBuf::from));
        for variable in ["CPATH", "CPLUS_INCLUDE_PATH"] {
            folders.extend(std::env::var_os(variable).iter().flat_map(std::env::split_paths));
        }
        let is_complete = code
            .flags
            .iter()
            .all(|flag| path_option(flag).is_some() || !READING_FLAGS.iter().any(|start| flag.starts_with(start)));
        let source = code.read_source()?;
        let mut sources = Sources {
            code,
            source,
            headers: Vec::new(),
            real_paths: BTreeMap::new(),
            paths: BTreeMap::new(),
            folders,
            includes: Vec::new(),
            foreign: BTreeSet::new(),
            is_complete,
        };
        let forced = FILE_OPTIONS.iter().flat_map(|option| flag_values(code, option));
        let forced: String = forced.map(|name| format!("#include \"{name}\"\n")).collect();
        let mut pending = vec![(Some(PathBuf::from(".")), forced), (None, sources.source.clone())];
        while let Some((own_folder, text)) = pending.pop() {
            for operand in text.replace("\\\n", "").lines().flat_map(include_operands) {
                let Some(name) = literal_name(operand).or_else(|| defined_name(code, operand)) else {
                    sources.is_complete = false;
                    continue;
                };
                let in_folders = own_folder.iter().chain(&sources.folders).map(|folder| folder.join(name));
                let mut found = Vec::new();
                for path in in_folders.chain(Path::new(name).is_absolute().then(|| name.into())) {
                    let Some(real) = path.canonicalize().ok().filter(|real| real.is_file()) else { continue };
                    let index = *sources.real_paths.entry(real).or_insert_with(|| {
                        let header = source_text(&text::read_bytes(&path, LARGEST_OBJECT).unwrap_or_default());
                        pending.push((path.parent().map(Path::to_owned), header.clone()));
                        sources.headers.push(header);
                        sources.headers.len() - 1
                    });
                    // A compiler's own headers are no part of the user's source, wherever they are found.
                    if !name.starts_with("hip/") {
                        sources.paths.insert(path, index);
                    }
                    if !found.contains(&index) {
                        found.push(index);
                    }
                }
                if found.is_empty() && !code.headers.iter().any(|(own, _)| *own == name) {
                    sources.foreign.insert(name.to_owned());
                }
                sources.includes.push(found);
            }
        }
        Ok(sources)
    }

    /// Adds the source, the headers and the flags. Folders count only by what is found in them.
    pub fn add_to<K: Kind>(&self, key: &mut KeyBuilder<K>) {
        let mut flags = Vec::new();
        let mut is_path = false;
        for flag in &self.code.flags {
            if !std::mem::take(&mut is_path) {
                let option = path_option(flag);
                is_path = option == Some(flag);
                flags.push(option.unwrap_or(flag));
            }
        }
        flags.extend(self.code.amd_flags.iter().map(String::as_str));
        key.add((&self.source, &self.headers, &self.includes, flags));
    }

    /// `None` if not all that the compiler would read is known.
    pub fn finish_key(&self, mut key: KeyBuilder<Compile>, entries: &[Option<String>]) -> Option<Key<Compile>> {
        self.add_to(&mut key);
        // Debug information has the files' names.
        if self.code.flags.iter().any(|flag| flag.starts_with("-g")) {
            key.add((self.code.name(), Vec::from_iter(self.paths.keys()), std::env::current_dir().ok()));
        }
        self.is_complete.then(|| key.add((self.code.headers, self.defines_read(entries), entries)).finish())
    }

    /// The defines that may change the code. The compiler is given no others.
    pub fn defines_read(&self, entries: &[Option<String>]) -> Vec<&'a (String, String)> {
        let values = self.code.defines.iter().map(|(_, value)| value);
        // Macros are expanded in the string of a `_Pragma`, and in no other.
        let code = |text: &String| if text.contains("_Pragma") { text.clone() } else { without_prose(text) };
        if self.code.defines.is_empty() {
            return Vec::new();
        }
        let texts = Vec::from_iter(self.texts().map(code));
        let own = texts.iter().chain(&self.code.flags).chain(values);
        let own: Vec<_> = own.chain(entries.iter().flatten()).map(String::as_str).collect();

        // Pasting makes names that stand nowhere, and a library's header may read any.
        let may_read_any = !self.reads_no_library() || own.iter().any(|text| text.contains("##"));
        let is_read = |name: &str| {
            may_read_any
                || ["_", "HIP", "CUDA", "NDEBUG"].iter().any(|start| name.starts_with(start))
                || own.iter().any(|text| has_word(text, name))
                || self.code.headers.iter().any(|(_, text)| has_word(text, name))
        };
        self.code.defines.iter().filter(|(name, _)| is_read(macro_name(name))).collect()
    }

    /// Whether all that it includes is the user's own, or HIP's and C's basic headers.
    pub fn reads_no_library(&self) -> bool {
        let is_basic =
            |name: &String| HIP_HEADERS.iter().chain(&C_HEADERS).chain(&[BFLOAT16, BF16]).any(|known| known == name);
        self.is_complete && self.foreign.iter().all(is_basic)
    }

    pub fn texts(&self) -> impl Iterator<Item = &String> {
        [&self.source].into_iter().chain(&self.headers)
    }

    /// The index among [`Sources::texts`] of the file that a compiler calls `name`.
    pub fn index_of(&self, name: &str) -> Option<usize> {
        if name == self.code.name().replace(['\n', '\r'], " ") {
            return Some(0);
        }
        Some(1 + self.real_paths.get(&Path::new(name).canonicalize().ok()?)?)
    }

    /// `file:line` for an offset into `text`, which is that of the file at `index` or has the same lines.
    pub fn file_and_line(&self, index: usize, text: &str, offset: usize) -> String {
        format!("{}:{}", self.name_of(index), 1 + text[..offset].matches('\n').count())
    }

    fn name_of(&self, index: usize) -> String {
        match self.paths.iter().find(|(_, header)| **header + 1 == index) {
            Some((path, _)) => path.strip_prefix(".").unwrap_or(path).display().to_string(),
            None => self.code.name().into(),
        }
    }

    /// Whether its contents are part of the key.
    pub fn covers(&self, path: &Path) -> bool {
        path.canonicalize().is_ok_and(|real| self.real_paths.contains_key(&real))
    }

    /// Whether some `__has_include` asks about this header.
    pub fn asks_for(&self, name: &str) -> bool {
        let mut questions = self.texts().flat_map(|text| text.split("__has_include").skip(1));
        questions.any(|rest| literal_name(rest.trim_start_matches(['(', ' '])) == Some(name))
    }

    pub fn mention(&self, part: &str) -> bool {
        self.texts().any(|text| text.contains(part))
    }

    /// A define that replaces a name which the source declares: by the source, or by a syntax error in the compiler's `log`.
    pub fn clashing_define(&self, log: &str) -> Option<&str> {
        let first_error = log.split("error: ").nth(1).filter(|error| error.starts_with("expected")).unwrap_or_default();
        let mut plain = self.code.defines.iter().map(|(name, _)| name.as_str()).filter(|name| !name.contains('('));
        plain.find(|name| {
            first_error.contains(&format!("macro '{name}'")) || self.texts().any(|text| declares(text, name))
        })
    }

    /// The defines, then the source, with its own name and line numbers for diagnostics.
    ///
    /// Defines go in the text and not on the command line, where they would reach the prelude and hipcc's shell.
    /// The headers of `-include` follow them, so as to see them.
    pub fn text(&self, entries: &[Option<String>]) -> String {
        let define = |(name, value): &(String, String)| format!("#define {name} {value}\n");
        let defines: String = self.defines_read(entries).into_iter().map(define).collect();
        let include = |name: &str| {
            let in_working_folder = std::path::absolute(name).ok().filter(|path| path.is_file());
            format!("#include \"{}\"\n", in_working_folder.as_deref().unwrap_or(Path::new(name)).display())
        };
        let forced: String = self.code.forced_headers_and_other_flags().0.into_iter().map(include).collect();
        format!("#line 1 \"<defines>\"\n{defines}{forced}{}{}\n\n", line_directive(&self.code.name()), self.source)
    }
}

impl Code {
    /// Its file, and the user's headers that it may read.
    #[doc(hidden)]
    pub fn files(&self) -> Vec<PathBuf> {
        let sources = self.is_source().then(|| Sources::read(self).ok()).flatten();
        let headers = sources.into_iter().flat_map(|sources| sources.real_paths.into_keys());
        self.path().map(Path::to_owned).into_iter().chain(headers).collect()
    }

    /// Adds its file and the user's headers, and none of its options. False if a compiler may read others.
    #[doc(hidden)]
    pub fn add_files_to<K: Kind>(&self, key: &mut KeyBuilder<K>) -> Result<bool> {
        if !self.is_source() {
            return self.add_contents_to(key).map(|()| true);
        }
        let sources = Sources::read(self)?;
        key.add((Vec::from_iter(sources.texts()), &sources.includes));
        Ok(sources.is_complete)
    }

    /// As [`Toolchain::key`](super::Toolchain::key), where the toolchain stays the same.
    #[doc(hidden)]
    pub fn key_within_a_run(&self, entries: &[Option<String>]) -> Result<Option<Key<Compile>>> {
        let mut key = KeyBuilder::new();
        if self.is_source() {
            return Ok(Sources::read(self)?.finish_key(key, entries));
        }
        self.add_contents_to(&mut key)?;
        Ok(Some(key.add(entries).finish()))
    }

    /// Each `#define` of the source and the user's headers, with the first word of its value.
    #[doc(hidden)]
    pub fn own_defines(&self) -> Vec<(String, String)> {
        let define = |line: &str| {
            let name = defined_by(line)?;
            Some((
                name.into(),
                line.split_whitespace().skip_while(|word| *word != name).nth(1).unwrap_or_default().into(),
            ))
        };
        Sources::read(self).iter().flat_map(Sources::texts).flat_map(|text| text.lines()).filter_map(define).collect()
    }

    /// Whether it declares a `__constant__` or `__device__` variable of this name.
    #[doc(hidden)]
    pub fn has_variable(&self, name: &str) -> bool {
        let declares = |text: &String| {
            let code = code_only(text);
            let mut statements =
                uses(&code, name).filter_map(|(before, _)| before.rsplit([';', '{', '}', '(', ',']).next());
            statements.any(|start| start.contains("__constant__") || start.contains("__device__"))
        };
        Sources::read(self).is_ok_and(|sources| sources.texts().any(declares))
    }

    /// Adds what the code is made of, but for its defines.
    #[doc(hidden)]
    pub fn add_contents_to<K: Kind>(&self, key: &mut KeyBuilder<K>) -> Result<()> {
        if self.is_source() {
            Sources::read(self)?.add_to(key);
        } else {
            key.add(serde_bytes::Bytes::new(&self.bytes()?));
        }
        Ok(())
    }
}

/// Has the next line count as the first of a file of this name.
pub(super) fn line_directive(name: &str) -> String {
    format!("#line 1 \"{}\"\n", name.replace('\\', r"\\").replace('"', "\\\"").replace(['\n', '\r'], " "))
}

fn has_word(text: &str, word: &str) -> bool {
    uses(text, word).next().is_some()
}

/// The option that a flag is, if that takes a folder or a file of headers.
fn path_option(flag: &str) -> Option<&'static str> {
    // `-include-pch` and `--include-directory` are other options.
    let is_option = |option: &&str| flag.strip_prefix(option).is_some_and(|rest| !rest.starts_with('-'));
    FOLDER_OPTIONS.into_iter().chain(FILE_OPTIONS).find(is_option)
}

/// The values of such an option, joined to it or following it.
fn flag_values<'a>(code: &'a Code, option: &'a str) -> impl Iterator<Item = &'a str> {
    let flags = code.flags.iter().enumerate().filter(move |(_, flag)| path_option(flag) == Some(option));
    flags.filter_map(move |(index, flag)| match &flag[option.len()..] {
        "" => code.flags.get(index + 1).map(String::as_str),
        value => Some(value.trim_start_matches('=')),
    })
}

/// Each `NAME` or `NAME=VALUE` that a flag defines.
pub(super) fn flag_defines(code: &Code) -> impl Iterator<Item = &str> {
    code.flags.iter().enumerate().filter_map(|(index, flag)| match flag.strip_prefix("-D")? {
        "" => code.flags.get(index + 1).map(String::as_str),
        define => Some(define),
    })
}

/// What the line includes, or asks about.
fn include_operands(line: &str) -> impl Iterator<Item = &str> {
    let asked = line.split("__has_include").skip(1).filter_map(|rest| rest.trim_start().strip_prefix('('));
    include_operand(line).into_iter().chain(asked.map(str::trim_start))
}

fn include_operand(line: &str) -> Option<&str> {
    let line = line.rsplit_once("*/").map(|(_, rest)| rest).filter(|rest| rest.contains('#')).unwrap_or(line);
    let operand = line.trim_start().strip_prefix('#')?.trim_start().strip_prefix("include")?;
    Some(operand.trim_start_matches("_next").trim())
}

fn literal_name(operand: &str) -> Option<&str> {
    operand.strip_prefix(['"', '<'])?.split(['"', '>']).next()
}

fn defined_name<'a>(code: &'a Code, operand: &str) -> Option<&'a str> {
    literal_name(&code.defines.iter().find(|(name, _)| name == operand)?.1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::key::Family;

    fn contents_key(code: &Code) -> Key<Family> {
        let mut key = KeyBuilder::new();
        code.add_contents_to(&mut key).unwrap();
        key.finish()
    }

    #[test]
    fn an_edit_to_any_reachable_header_changes_the_hash() {
        let folder = tempfile::tempdir().unwrap();
        let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
        std::fs::create_dir(folder.path().join("deep")).unwrap();
        write("k.hip", "#include <vector>\n # include \"deep/a.h\"\n#include CHOSEN");
        write("deep/a.h", "#include \"b.h\"\n#include \"a.h\"");
        let code =
            Code::file(folder.path().join("k.hip")).unwrap().define("CHOSEN", "\"c.h\"").flag("-include").flag("d.h");
        let hash = || contents_key(&code);
        for (name, text) in [("deep/b.h", "1"), ("deep/b.h", "2"), ("c.h", "3"), ("d.h", "4")] {
            let before = hash();
            assert_eq!(hash(), before);
            write(name, text);
            assert_ne!(hash(), before, "{name}");
        }
        assert_eq!(Sources::read(&code).unwrap().foreign, ["vector".to_owned()].into());
    }

    #[test]
    fn the_same_files_in_another_folder_have_the_same_hash() {
        let hash = || {
            let folder = tempfile::tempdir().unwrap();
            std::fs::create_dir(folder.path().join("deep")).unwrap();
            std::fs::write(folder.path().join("k.hip"), "#include <a.h>").unwrap();
            std::fs::write(folder.path().join("deep/a.h"), "int a;").unwrap();
            let code = Code::file(folder.path().join("k.hip")).unwrap();
            contents_key(&code.flag(format!("-I{}/deep", folder.path().display())))
        };
        assert_eq!(hash(), hash());
    }

    #[test]
    fn a_define_is_kept_for_a_file_that_a_flag_brings_in() {
        let header = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&header, "#define IS_SLOW (VARIANT == 1)").unwrap();
        for (flags, is_complete) in [
            ("-imacros F", true),
            ("--include F", true),
            ("--include=F", true),
            ("@F", false),
            ("-Wp,-include,F", false),
        ] {
            let flags = flags.replace('F', header.path().to_str().unwrap());
            let code = flags.split(' ').fold(Code::source("int a = IS_SLOW;").define("VARIANT", 1), Code::flag);
            let sources = Sources::read(&code).unwrap();
            assert_eq!((sources.defines_read(&[]).len(), sources.is_complete), (1, is_complete), "{flags}");
            assert_eq!(sources.headers.len(), usize::from(is_complete), "{flags}");
        }
    }

    #[test]
    fn a_define_is_left_out_only_where_nothing_can_read_it() {
        for (source, entry, is_read) in [
            ("int a = TILE_X;", None, true),
            ("int a = TILE_XY + MY_TILE_X;\n#include <hip/hip_runtime.h>", None, false),
            ("#define ALONG(axis) TILE_##axis", None, true),
            ("#include <rocwmma/rocwmma.hpp>", None, true),
            ("#include CHOSEN", None, true),
            ("template <int> void k();", Some("k<TILE_X>".to_owned()), true),
        ] {
            let code = Code::source(source).define("TILE_X", 1);
            assert_eq!(Sources::read(&code).unwrap().text(&[entry]).contains("#define TILE_X"), is_read, "{source}");
        }
    }
}
