use crate::tensor::DType;
use object::{Object, ObjectSection};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

/// Images to load, and for each entry asked for, its image and symbol.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Built {
    pub images: Vec<ByteBuf>,
    pub entries: Vec<(usize, String)>,
    /// The name and version of what made them, where that is known.
    pub compiler: Option<String>,
    /// For each entry, what its parameters point to, as far as its name or its source tells.
    pub pointees: Vec<Vec<Option<DType>>>,
    /// The source's headers that were taken as empty.
    pub skipped_headers: Vec<String>,
}

/// The compiler that an ELF image names. GCC's start-up code may be linked into what clang compiled.
pub(super) fn compiler_of(image: &[u8]) -> Option<String> {
    let file = object::File::parse(image).ok()?;
    let comment = String::from_utf8_lossy(file.section_by_name(".comment")?.data().ok()?);
    ["clang version", "GCC"]
        .iter()
        .find_map(|name| comment.split('\0').find(|line| line.contains(name)))
        .map(Into::into)
}
