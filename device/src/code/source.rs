use super::bundle;
use super::mapped::MappedFile;
use super::rewriting::{with_overrides, with_unroll_factors};
use super::tokens::source_text;
use crate::error::{Error, Result, input, require};
use crate::text::{self, as_cpp_spells, is_identifier};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use std::borrow::Cow;
use std::io::Read;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Device code: HIP source with its options, or what a compiler made of it.
///
/// ```
/// let code = hiptime_device::Code::source("__global__ void zero(T *x) { x[threadIdx.x] = 0; }").define("T", "float");
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Code {
    origin: Origin,
    is_source: bool,
    #[doc(hidden)]
    pub defines: Vec<(String, String)>,
    pub(crate) includes: Vec<PathBuf>,
    pub(crate) flags: Vec<String>,
    /// Flags that only a compiler for AMD's GPUs is given.
    #[serde(default)]
    pub(super) amd_flags: Vec<String>,
    /// Defines that win over the source's own.
    #[serde(default)]
    overrides: Vec<(String, String)>,
    /// Only hiptime's own kernels have any, and those are never sent to another process.
    #[serde(skip)]
    pub(super) headers: Headers,
}

/// The name and the text of each.
pub type Headers = &'static [(&'static str, &'static str)];

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
enum Origin {
    File(PathBuf),
    Memory(Arc<ByteBuf>),
}

/// A smaller file is copied, since it may well be written over while it is in use.
const MOST_READ_WHOLE: u64 = 32 << 20;

const BINARY_EXTENSIONS: [&str; 8] = ["hsaco", "co", "so", "o", "hipfb", "cubin", "ptx", "fatbin"];

/// Without its parameters.
pub(super) fn macro_name(name: &str) -> &str {
    name.split('(').next().unwrap_or(name)
}

fn is_macro(name: &str) -> bool {
    let Some((name, parameters)) = name.strip_suffix(')').and_then(|name| name.split_once('(')) else {
        return is_identifier(name);
    };
    is_identifier(name) && parameters.chars().all(|c| c.is_ascii_alphanumeric() || "_, .".contains(c))
}

impl Code {
    fn new(origin: Origin, is_source: bool) -> Self {
        Code {
            origin,
            is_source,
            defines: Vec::new(),
            includes: Vec::new(),
            flags: Vec::new(),
            amd_flags: Vec::new(),
            overrides: Vec::new(),
            headers: &[],
        }
    }

    /// A file of source, a code object, an offload bundle, a program built by hipcc, a cubin or PTX.
    pub fn file(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let mut start = Vec::new();
        text::open_file(path)?.0.take(256).read_to_end(&mut start).map_err(|error| Error::reading(path, error))?;
        let named_binary =
            path.extension().is_some_and(|extension| BINARY_EXTENSIONS.iter().any(|known| extension == *known));
        let is_binary = named_binary || bundle::has_known_magic(&start) || text::text_of(&start).contains('\0');
        Ok(Code::new(Origin::File(path.into()), !is_binary))
    }

    /// HIP source in memory.
    pub fn source(text: impl Into<String>) -> Self {
        Code::new(Origin::Memory(Arc::new(text.into().into_bytes().into())), true)
    }

    /// The bytes of any compiled form that [`Code::file`] takes.
    pub fn object(bytes: impl Into<Vec<u8>>) -> Self {
        Code::new(Origin::Memory(Arc::new(bytes.into().into())), false)
    }

    /// Defines a macro, such as `N` or `SQUARE(x)`, replacing an earlier one of that name.
    pub fn define(mut self, name: impl Into<String>, value: impl ToString) -> Self {
        let name = name.into();
        self.defines.retain(|(known, _)| macro_name(known) != macro_name(&name));
        self.defines.push((name, as_cpp_spells(&value.to_string())));
        self
    }

    #[doc(hidden)]
    pub fn with_headers(self, headers: Headers) -> Self {
        Code { headers, ..self }
    }

    #[doc(hidden)]
    pub fn override_define(mut self, name: &str, value: impl ToString) -> Self {
        self.overrides.push((name.into(), value.to_string()));
        self
    }

    pub(super) fn overrides(&self, name: &str) -> bool {
        self.overrides.iter().any(|(overridden, _)| overridden == name)
    }

    /// Adds a folder to search for headers.
    pub fn include(mut self, folder: impl Into<PathBuf>) -> Self {
        self.includes.push(folder.into());
        self
    }

    /// Adds one argument to the compiler's command line.
    pub fn flag(mut self, flag: impl Into<String>) -> Self {
        self.flags.push(flag.into());
        self
    }

    /// Has source compiled with a table of lines, which changes no instruction.
    #[doc(hidden)]
    pub fn with_lines(self) -> Self {
        if self.is_source { self.flag("-g1") } else { self }
    }

    pub(super) fn define_names(&self) -> impl Iterator<Item = &str> {
        self.defines.iter().map(|(name, _)| macro_name(name))
    }

    /// The headers that `-include` names, and the other flags.
    pub(super) fn forced_headers_and_other_flags(&self) -> (Vec<&str>, Vec<&String>) {
        let (mut headers, mut others) = (Vec::new(), Vec::new());
        let mut given = self.flags.iter();
        while let Some(flag) = given.next() {
            match flag.strip_prefix("-include").or_else(|| flag.strip_prefix("--include")) {
                Some("") => headers.extend(given.next().map(String::as_str)),
                // `-include-pch` is another option.
                Some(name) if !name.starts_with('-') => headers.push(name.trim_start_matches('=')),
                // What follows is for a part of the compiler.
                _ if flag.starts_with("-X") => others.extend([flag].into_iter().chain(given.next())),
                _ => others.push(flag),
            }
        }
        (headers, others)
    }

    /// The flags that a compiler gets, with the language's standard spelt one way and no older than `oldest`, as in 11.
    pub(super) fn flags_with_standard(&self, oldest: u32) -> Vec<String> {
        let mut given = self.forced_headers_and_other_flags().1.into_iter();
        let mut flags = Vec::new();
        while let Some(flag) = given.next() {
            let standard =
                match flag.strip_prefix('-').and_then(|flag| flag.trim_start_matches('-').strip_prefix("std")) {
                    Some("") => given.next().map(String::as_str),
                    rest => rest.and_then(|rest| rest.strip_prefix(['=', ' '])),
                };
            let Some((dialect, version)) = standard.and_then(|standard| standard.trim().split_once("++")) else {
                flags.push(standard.map_or_else(|| flag.clone(), |standard| format!("-std={standard}")));
                continue;
            };
            let year = match version {
                "98" => Some(0),
                "0x" => Some(11),
                "1y" => Some(14),
                _ => version.parse().ok(),
            };
            let version = year.map_or_else(|| version.into(), |year: u32| year.max(oldest).to_string());
            flags.push(format!("-std={dialect}++{version}"));
        }
        flags
    }

    #[cfg(feature = "compile-commands")]
    pub(super) fn without_options(&self) -> Self {
        Code::new(self.origin.clone(), self.is_source)
    }

    #[doc(hidden)]
    pub fn without_defines(&self) -> Self {
        Code { defines: Vec::new(), ..self.clone() }
    }

    #[doc(hidden)]
    pub fn is_source(&self) -> bool {
        self.is_source
    }

    #[doc(hidden)]
    pub fn path(&self) -> Option<&Path> {
        if let Origin::File(path) = &self.origin { Some(path) } else { None }
    }

    /// What messages call it.
    #[doc(hidden)]
    pub fn name(&self) -> Cow<'_, str> {
        self.path().map_or(if self.is_source { "<source>" } else { "<code object>" }.into(), Path::to_string_lossy)
    }

    pub(crate) fn bytes(&self) -> Result<Box<dyn Deref<Target = [u8]> + '_>> {
        Ok(match &self.origin {
            Origin::File(path) if path.metadata().is_ok_and(|file| file.len() > MOST_READ_WHOLE) => {
                Box::new(MappedFile::open(path, bundle::LARGEST_OBJECT)?)
            }
            Origin::File(path) => Box::new(text::read_bytes(path, bundle::LARGEST_OBJECT)?),
            Origin::Memory(bytes) => Box::new(&bytes[..]),
        })
    }

    /// Where headers are looked for: beside the file first.
    pub(super) fn search_folders(&self) -> impl Iterator<Item = &Path> {
        let own = self
            .path()
            .and_then(Path::parent)
            .map(|folder| if folder == Path::new("") { Path::new(".") } else { folder });
        own.into_iter().chain(self.includes.iter().map(PathBuf::as_path))
    }

    #[doc(hidden)]
    pub fn check_options(&self) -> Result<()> {
        for (name, value) in self.defines.iter().chain(&self.overrides) {
            require!(
                is_macro(name),
                "`{name}` cannot be a define's name; use letters, digits and _, as in N or SQUARE(x)"
            );
            let unclosed_comment = value.rsplit_once("/*").is_some_and(|(_, rest)| !rest.contains("*/"));
            let spills = value.contains(['\n', '\r', '\0']) || value.trim_end().ends_with('\\') || unclosed_comment;
            require!(!spills, "the define {name} must stay on one line");
        }
        match self.includes.iter().find(|folder| !folder.is_dir()) {
            Some(folder) => Err(input!("the include folder {} does not exist", folder.display())),
            None => Ok(()),
        }
    }

    pub(super) fn read_source(&self) -> Result<String> {
        self.check_options()?;
        let source = source_text(&self.bytes()?);
        require!(!source.contains('\0'), "{} is neither source text nor a code object", self.name());
        Ok(with_overrides(with_unroll_factors(source, &self.defines), &self.overrides))
    }
}
