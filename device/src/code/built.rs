use crate::tensor::DType;
use crate::text::distinct;
use object::{Object, ObjectSection};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

/// Images to load, and for each entry asked for, its image and symbol.
#[derive(Default, Serialize, Deserialize)]
pub struct Built {
    pub images: Vec<ByteBuf>,
    pub entries: Vec<(usize, String)>,
    /// The name and version of what made them, where that is known.
    pub compiler: Option<String>,
    /// For each entry. It may be empty.
    pub declared: Vec<Declared>,
    pub left_out: LeftOut,
}

/// What a kernel's symbol or its source tells, and its image does not.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Declared {
    /// For each parameter, the type of number that each pointer in it leads to, or that it is a vector of, where that
    /// is known. A struct has an item for each of its pointers.
    pub numbers: Vec<Vec<Option<DType>>>,
    /// The variables that it reads and that only a host program would set.
    pub unset_variables: Vec<String>,
    /// On a device with no lockstep, the file and line of what suggests that it may rely on that.
    pub lockstep_sign: Option<String>,
    /// Whether its source is known to have none.
    pub has_no_shared_memory: bool,
}

/// What a source was compiled without.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct LeftOut {
    pub headers: Vec<String>,
    /// Each with its file and line.
    pub declarations: Vec<String>,
}

impl<'a> FromIterator<&'a LeftOut> for LeftOut {
    fn from_iter<I: IntoIterator<Item = &'a LeftOut>>(parts: I) -> Self {
        let parts = Vec::from_iter(parts);
        LeftOut {
            headers: distinct(parts.iter().flat_map(|part| part.headers.clone())),
            declarations: distinct(parts.iter().flat_map(|part| part.declarations.clone())),
        }
    }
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
