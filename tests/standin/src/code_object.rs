//! Reads a code object. It shares nothing with hiptime's reader, so that each checks the other.

use object::read::elf::{ElfFile64, SectionHeader};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, SymbolKind};
use serde::Deserialize;

#[derive(Deserialize)]
pub struct CodeObject {
    #[serde(rename = "amdhsa.target")]
    pub target: String,
    #[serde(rename = "amdhsa.kernels")]
    pub kernels: Vec<Kernel>,
    /// Each one's symbol and first contents.
    #[serde(skip)]
    pub variables: Vec<(String, Vec<u8>)>,
}

#[derive(Clone, Deserialize)]
pub struct Kernel {
    #[serde(rename = ".name")]
    pub name: String,
    #[serde(rename = ".args", default)]
    pub arguments: Vec<Argument>,
    #[serde(rename = ".kernarg_segment_size")]
    pub kernarg_bytes: usize,
    #[serde(rename = ".group_segment_fixed_size")]
    pub shared_bytes: usize,
    #[serde(rename = ".max_flat_workgroup_size")]
    pub max_block: u32,
    #[serde(rename = ".uniform_work_group_size", default)]
    pub whole_blocks_only: u32,
}

#[derive(Clone, Deserialize)]
pub struct Argument {
    #[serde(rename = ".offset")]
    pub offset: usize,
    #[serde(rename = ".size")]
    pub size: usize,
    #[serde(rename = ".value_kind")]
    pub kind: String,
}

/// The runtime is given no length: the file ends with its table of sections.
///
/// # Safety
/// If `image` starts as an ELF file, all of it is there.
pub unsafe fn whole_file<'a>(image: *const u8) -> Option<&'a [u8]> {
    unsafe {
        (!image.is_null() && image.cast::<[u8; 4]>().read() == *b"\x7fELF").then(|| {
            let table = image.add(0x28).cast::<usize>().read_unaligned();
            let sections = usize::from(image.add(0x3c).cast::<u16>().read_unaligned());
            std::slice::from_raw_parts(image, table + 64 * sections)
        })
    }
}

impl Kernel {
    pub fn explicit_arguments(&self) -> impl Iterator<Item = &Argument> {
        self.arguments.iter().filter(|argument| !argument.kind.starts_with("hidden_"))
    }
}

impl CodeObject {
    pub fn read(bytes: &[u8]) -> Option<Self> {
        let file = ElfFile64::<LittleEndian>::parse(bytes).ok()?;
        let notes = file.elf_section_table().iter().filter_map(|section| section.notes(LittleEndian, bytes).ok()?);
        let mut parts = notes
            .flatten()
            .flatten()
            .filter(|note| note.name() == b"AMDGPU")
            .filter_map(|note| rmp_serde::from_slice::<CodeObject>(note.desc()).ok());
        let mut object = parts.next()?;
        object.kernels.extend(parts.flat_map(|part| part.kernels));
        object.target.drain(..object.target.find("gfx")?);
        let data = file.dynamic_symbols().filter(|symbol| symbol.kind() == SymbolKind::Data && symbol.size() > 0);
        let named = data.filter_map(|symbol| {
            let stored = file
                .section_by_index(symbol.section_index()?)
                .ok()?
                .data_range(symbol.address(), symbol.size())
                .ok()?;
            Some((symbol.name().ok()?.to_owned(), stored.map_or_else(|| vec![0; symbol.size() as usize], Vec::from)))
        });
        object.variables = named.filter(|(name, _)| !name.ends_with(".kd")).collect();
        Some(object)
    }

    /// The same processor, and every feature that the code states.
    pub fn runs_on(&self, device: &str) -> bool {
        self.target.split(':').all(|part| device.split(':').any(|has| has == part))
    }
}
