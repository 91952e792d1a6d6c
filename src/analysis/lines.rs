//! From an address in compiled code to its place in the user's source.

use crate::code::Code;
use addr2line::gimli::{Dwarf, EndianSlice, LittleEndian, SectionId};
use object::{Object, ObjectSection};
use std::path::{Path, PathBuf};

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct SourcePlace {
    pub file: String,
    pub line: u32,
    pub column: u32,
}

pub(super) struct Lines<'a> {
    context: addr2line::Context<EndianSlice<'a, LittleEndian>>,
    source: PathBuf,
    headers: Vec<PathBuf>,
}

impl<'a> Lines<'a> {
    /// `image` was compiled from `code`, [with its lines](Code::with_lines).
    pub fn new(image: &'a [u8], code: &Code) -> Option<Self> {
        let file = object::File::parse(image).ok()?;
        let section = |id: SectionId| {
            let data = file.section_by_name(id.name()).map(|section| section.data()).transpose()?;
            Ok::<_, object::Error>(EndianSlice::new(data.unwrap_or_default(), LittleEndian))
        };
        let context = addr2line::Context::from_dwarf(Dwarf::load(section).ok()?).ok()?;
        Some(Lines { context, source: code.name().into_owned().into(), headers: code.files() })
    }

    /// Within a function that is not the user's, such as `atomicAdd`, it is the place that called that.
    pub fn at(&self, address: u64) -> Option<SourcePlace> {
        let mut frames = self.context.find_frames(address).skip_all_loads().ok()?;
        while let Some(frame) = frames.next().ok()? {
            if let Some(location) = frame.location
                && let Some(line) = location.line
                && let Some(file) = location.file.and_then(|file| self.users_file(file.as_ref()))
            {
                return Some(SourcePlace { file, line, column: location.column.unwrap_or(0) });
            }
        }
        None
    }

    fn users_file(&self, path: &Path) -> Option<String> {
        if path.ends_with(self.source.strip_prefix(".").unwrap_or(&self.source)) {
            return Some(self.source.display().to_string());
        }
        let header = self.headers.iter().find(|header| header.file_name() == path.file_name())?;
        let here = std::env::current_dir().unwrap_or_default();
        Some(header.strip_prefix(here).unwrap_or(header).display().to_string())
    }
}
