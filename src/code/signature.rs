/// What a kernel takes, as far as its code tells.
#[derive(Clone, Debug, Default)]
pub(crate) struct Signature {
    /// `None` where the runtime does not tell: then the arguments are laid out as a compiler would.
    pub parameters: Option<Vec<Parameter>>,
    pub max_block: Option<u32>,
    pub static_shared: u32,
    /// Whether a launch in work-items may end in a partial block.
    pub partial_blocks: bool,
    /// The type that each parameter points to or is a vector of, where that is a known number. It may be empty.
    pub pointees: Vec<Option<crate::tensor::DType>>,
    /// The source's headers that were taken as empty.
    pub skipped_headers: Vec<String>,
    pub resources: Option<super::Resources>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Parameter {
    pub class: Class,
    pub size: usize,
    pub offset: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Class {
    Pointer,
    Integer,
    Real,
    /// A struct, or a number of unknown kind.
    Value,
    /// Only the size is known.
    Unknown,
}
