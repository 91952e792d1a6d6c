//! Which code each of a process's kernels came from. A name does not tell: every module may have its own `fused`.

use crate::capture::paused::Arg::{At, Value};
use crate::capture::paused::{Paused, word};
use crate::error::{Error, Result};
use rangemap::RangeMap;
use std::collections::HashMap;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// It is the same for the same code in any process, and each time that the code is loaded.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Origin {
    /// A module, by the start of its image's hash.
    Image(u64),
    /// A kernel of a program or a library, by where its function for the host is.
    File(FileId, u64),
    /// Code that was not seen to load. Only its process and its handle tell it from other code.
    Unknown(u32, u64),
}

/// A file that is built again may keep its inode, but not its time.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct FileId {
    inode: u64,
    modified_ns: i64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct MappedFile {
    file: FileId,
    /// An address less this is an offset in the file.
    base: u64,
}

/// By address.
type MappedFiles = RangeMap<u64, MappedFile>;

#[derive(Default)]
pub(super) struct Origins {
    process: u32,
    modules: HashMap<u64, Origin>,
    functions: HashMap<u64, Origin>,
    files: MappedFiles,
}

impl Origins {
    pub fn new(process: u32) -> Self {
        Origins { process, ..Default::default() }
    }

    /// `function` is a host function or a `hipFunction_t`.
    pub fn of(&self, function: u64) -> Origin {
        match self.files.get(&function) {
            Some(&MappedFile { file, base }) => Origin::File(file, function.wrapping_sub(base)),
            None => self.functions.get(&function).copied().unwrap_or(Origin::Unknown(self.process, function)),
        }
    }

    pub fn add(&mut self, news: News) {
        match news {
            News::Files(files) => self.files = files,
            News::Module { handle, origin } => {
                self.modules.insert(handle, origin);
            }
            News::FunctionOfModule { handle, module } => {
                let origin = self.modules.get(&module).copied().unwrap_or(Origin::Unknown(self.process, module));
                self.functions.insert(handle, origin);
            }
            News::FunctionOfHost { handle, host_function, files } => {
                self.files = files;
                self.functions.insert(handle, self.of(host_function));
            }
        }
    }
}

/// What a pause tells of a process's code.
pub(super) enum News {
    Files(MappedFiles),
    Module { handle: u64, origin: Origin },
    FunctionOfModule { handle: u64, module: u64 },
    FunctionOfHost { handle: u64, host_function: u64, files: MappedFiles },
}

impl News {
    pub fn of_files(paused: &Paused) -> Result<Self> {
        mapped_files(paused.pause.process).map(News::Files)
    }

    /// From the function that has just returned. `None` if it has nothing to do with code, or if it failed.
    pub fn of_call(paused: &Paused) -> Result<Option<Self>> {
        let [result, _, source, name, _] = paused.pause.arguments;
        let news = match paused.name.as_str() {
            "hipModuleGetFunction" => {
                // A lookup that fails leaves an earlier handle in its place, and the hook is not told that it failed.
                paused.select_device()?;
                if paused.try_call("hipModuleGetFunction", &[At(0), Value(source), Value(name)], &[], 8)?.is_none() {
                    return Ok(None);
                }
                News::FunctionOfModule { handle: paused.read_word(result)?, module: source }
            }
            "hipGetFuncBySymbol" => News::FunctionOfHost {
                handle: paused.read_word(result)?,
                host_function: source,
                files: mapped_files(paused.pause.process)?,
            },
            name if name.starts_with("hipModuleLoad") => {
                let handle = paused.read_word(result)?;
                let origin = match paused.loaded_image() {
                    Ok(image) => Origin::Image(word(blake3::hash(&image).as_bytes(), 0)),
                    Err(_) => Origin::Unknown(paused.pause.process, handle),
                };
                News::Module { handle, origin }
            }
            _ => return Ok(None),
        };
        Ok(Some(news))
    }
}

fn mapped_files(process: u32) -> Result<MappedFiles> {
    let path = format!("/proc/{process}/maps");
    let maps = std::fs::read(&path).map_err(|error| Error::reading(Path::new(&path), error))?;
    Ok(String::from_utf8_lossy(&maps).lines().filter_map(parse_mapping).collect())
}

/// `None` for a line of /proc/PID/maps that is not of a file.
fn parse_mapping(line: &str) -> Option<(Range<u64>, MappedFile)> {
    let hex = |text| u64::from_str_radix(text, 16).ok();
    let fields: Vec<&str> = line.splitn(6, ' ').collect();
    let [addresses, _, offset, _, inode, name] = fields[..] else { return None };
    let (start, end) = addresses.split_once('-')?;
    let inode = inode.parse().ok()?;
    if inode == 0 {
        return None;
    }
    let modified_ns =
        Path::new(name.trim()).metadata().map_or(0, |file| file.mtime_nsec() + file.mtime() * 1_000_000_000);
    let addresses = hex(start)?..hex(end)?;
    let base = addresses.start.wrapping_sub(hex(offset)?);
    Some((addresses, MappedFile { file: FileId { inode, modified_ns }, base }))
}
