/// What a kernel takes, as far as its code tells.
#[derive(Clone, Debug, Default)]
pub struct Signature {
    /// `None` where the runtime does not tell: then the arguments are laid out as a compiler would.
    pub parameters: Option<Vec<Parameter>>,
    pub max_block: Option<u32>,
    /// The only block that it may be launched with.
    pub required_block: Option<[u32; 3]>,
    pub static_shared: u32,
    /// Whether a launch in work-items may end in a partial block.
    pub partial_blocks: bool,
    pub resources: Option<super::Resources>,
}

#[derive(Clone, Copy, Debug)]
pub struct Parameter {
    pub class: Class,
    pub size: usize,
    pub offset: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Class {
    Pointer,
    Integer,
    Real,
    /// A struct, or a number of unknown kind.
    Value,
    /// Only the size is known.
    Unknown,
}
