//! AMD's code objects: ELF files with their kernels described in a note.

use super::declarations::{number_or_pointee, parameters_of};
use super::names::demangle_in_full;
use super::{Class, Parameter, Resources, Signature, UnitLimits, target};
use crate::error::{Result, input, require};
use crate::tensor::DType;
use object::elf::{EM_AMDGPU, ET_DYN, PT_LOAD};
use object::read::elf::{ElfFile64, FileHeader, ProgramHeader, SectionHeader};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol};
use serde::Deserialize;
use std::collections::HashMap;

const METADATA_NOTE: u32 = 32;
/// Of COMPUTE_PGM_RSRC1 in a kernel's descriptor.
const SETTINGS_OFFSET: u64 = 48;
/// More than any GPU's memory, counting the variables that take no room in the file.
const LARGEST_SEGMENT: u64 = 1 << 40;
const LARGEST_ARGUMENT_BLOCK: u64 = 1 << 20;

#[derive(Deserialize)]
pub struct Metadata {
    /// Such as `gfx90a:xnack-`.
    #[serde(rename = "amdhsa.target", default)]
    pub target: String,
    #[serde(rename = "amdhsa.kernels", default)]
    pub kernels: Vec<KernelMetadata>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct KernelMetadata {
    #[serde(rename = ".name")]
    pub name: String,
    /// The symbol through which the runtime launches it.
    #[serde(rename = ".symbol")]
    descriptor: String,
    #[serde(rename = ".args")]
    args: Vec<ArgumentMetadata>,
    #[serde(rename = ".group_segment_fixed_size")]
    pub lds_bytes: u32,
    #[serde(rename = ".private_segment_fixed_size")]
    pub scratch_bytes: u32,
    #[serde(rename = ".max_flat_workgroup_size")]
    pub max_block: u32,
    #[serde(rename = ".reqd_workgroup_size")]
    stated_block: [u32; 3],
    #[serde(rename = ".wavefront_size")]
    pub wave_size: u32,
    #[serde(rename = ".sgpr_count")]
    pub sgprs: u32,
    #[serde(rename = ".vgpr_count")]
    pub vgprs: u32,
    #[serde(rename = ".agpr_count")]
    pub agprs: u32,
    #[serde(rename = ".sgpr_spill_count")]
    pub sgpr_spills: u32,
    #[serde(rename = ".vgpr_spill_count")]
    pub vgpr_spills: u32,
    #[serde(rename = ".uniform_work_group_size")]
    whole_blocks_only: u32,
    /// These come from its descriptor, which is what the hardware goes by.
    #[serde(skip)]
    pub allocated_vgprs: u32,
    #[serde(skip)]
    pub cu_mode: bool,
}

#[derive(Deserialize)]
struct ArgumentMetadata {
    #[serde(rename = ".offset")]
    offset: u32,
    #[serde(rename = ".size")]
    size: u32,
    #[serde(rename = ".value_kind")]
    kind: String,
    #[serde(rename = ".name")]
    name: Option<String>,
    /// As the source spells it, such as `float*`.
    #[serde(rename = ".type_name")]
    type_name: Option<String>,
    /// Of a number, or of what a pointer leads to. Only kernels in assembly still have it.
    #[serde(rename = ".value_type")]
    value_type: Option<String>,
}

/// What the metadata or the symbol says of a parameter.
#[derive(Clone, Default)]
pub struct Declaration {
    pub name: Option<String>,
    /// That of a number, or of what a pointer leads to.
    pub dtype: Option<DType>,
}

impl KernelMetadata {
    /// The runtime fills in the hidden ones.
    fn given_arguments(&self) -> impl Iterator<Item = &ArgumentMetadata> {
        self.args.iter().filter(|argument| !argument.kind.starts_with("hidden_"))
    }

    /// One for each of its [parameters](Self::parameters).
    pub fn declarations(&self) -> Vec<Declaration> {
        let in_full = demangle_in_full(&self.name).unwrap_or_default();
        let in_symbol = parameters_of(&in_full);
        let is_each_in_symbol = in_symbol.len() == self.given_arguments().count();
        let declare = |(index, argument): (usize, &ArgumentMetadata)| {
            let spelt = if is_each_in_symbol { Some(in_symbol[index]) } else { argument.type_name.as_deref() };
            let stated = argument.value_type.as_ref().and_then(|name| name.parse().ok());
            Declaration { name: argument.name.clone(), dtype: spelt.and_then(number_or_pointee).or(stated) }
        };
        self.given_arguments().enumerate().map(declare).collect()
    }

    /// The arguments that a caller gives.
    pub fn parameters(&self) -> impl Iterator<Item = Parameter> {
        self.given_arguments().map(|argument| Parameter {
            class: if argument.kind == "global_buffer" { Class::Pointer } else { Class::Value },
            size: argument.size as usize,
            offset: argument.offset as usize,
        })
    }

    /// The only block that it was compiled for, if it states one.
    pub fn required_block(&self) -> Option<[u32; 3]> {
        (!self.stated_block.contains(&0)).then_some(self.stated_block)
    }

    pub fn signature(&self, target: &str) -> Signature {
        let resources = Resources {
            vgprs: self.vgprs,
            allocated_vgprs: self.allocated_vgprs,
            sgprs: Some(self.sgprs),
            spills: Some(self.vgpr_spills.saturating_add(self.sgpr_spills)),
            scratch_bytes: self.scratch_bytes,
            limits: UnitLimits::of_amd(target.split(':').next().unwrap_or_default(), self.wave_size, self.cu_mode),
        };
        Signature {
            parameters: Some(self.parameters().collect()),
            max_block: Some(self.max_block).filter(|&threads| threads > 0),
            static_shared: self.lds_bytes,
            partial_blocks: self.whole_blocks_only == 0,
            required_block: self.required_block(),
            resources: Some(resources),
        }
    }

    /// `settings` is the descriptor's COMPUTE_PGM_RSRC1.
    fn take_settings(&mut self, settings: u32, target: &str) {
        let has_wide_granule = self.wave_size == 32
            || ["gfx90a", "gfx94", "gfx95", "gfx9-4"].iter().any(|start| target.starts_with(start));
        self.allocated_vgprs = ((settings & 63) + 1) * if has_wide_granule { 8 } else { 4 };
        self.cu_mode = target.starts_with("gfx1") && settings >> 29 & 1 == 0;
    }
}

fn parse(bytes: &[u8]) -> Result<ElfFile64<'_, LittleEndian>> {
    ElfFile64::parse(bytes).map_err(|error| input!("the code object is cut short or corrupt ({error})"))
}

/// Reads the metadata, and checks all that the runtime would take on trust: it is given no length.
pub fn read(bytes: &[u8]) -> Result<Metadata> {
    let file = parse(bytes)?;
    let header = file.elf_header();
    require!(header.e_machine(LittleEndian) == EM_AMDGPU, "this ELF file is not for an AMD GPU");
    require!(
        header.e_type(LittleEndian) == ET_DYN,
        "the code object is not linked; build it with hipcc --genco, or ld.lld -shared"
    );
    let version = u32::from(header.e_ident.abi_version) + 2;
    require!((4..=6).contains(&version), "the code object has version {version}; hiptime reads versions 4 to 6");

    let sections_fit = file.elf_section_table().iter().all(|section| section.data(LittleEndian, bytes).is_ok());
    let segments_fit = file.elf_program_headers().iter().all(|segment| {
        let in_file = segment.p_filesz(LittleEndian);
        let in_memory = segment.p_memsz(LittleEndian);
        let loads_sanely =
            in_file <= in_memory && segment.p_vaddr(LittleEndian).saturating_add(in_memory) <= LARGEST_SEGMENT;
        segment.data(LittleEndian, bytes).is_ok() && (segment.p_type(LittleEndian) != PT_LOAD || loads_sanely)
    });
    require!(
        sections_fit && segments_fit,
        "the code object is cut short or corrupt (a part of it lies outside the file)"
    );

    let mut merged: Option<Metadata> = None;
    // Linking several objects leaves a note from each.
    let mut notes = file.elf_program_headers().iter().find_map(|segment| segment.notes(LittleEndian, bytes).ok()?);
    while let Some(note) = notes.as_mut().and_then(|notes| notes.next().ok()?) {
        if note.name() == b"AMDGPU" && note.n_type(LittleEndian) == METADATA_NOTE {
            let metadata = read_note(note.desc(), header.e_flags(LittleEndian))?;
            match &mut merged {
                Some(merged) => merged.kernels.extend(metadata.kernels),
                None => merged = Some(metadata),
            }
        }
    }
    let mut metadata =
        merged.ok_or_else(|| input!("the code object has no metadata note, so its kernels are unknown"))?;
    let symbols = file.symbols().chain(file.dynamic_symbols());
    let symbols: HashMap<_, _> = symbols.filter_map(|symbol| Some((symbol.name().ok()?, symbol))).collect();
    for kernel in &mut metadata.kernels {
        let descriptor = symbols.get(kernel.descriptor.as_str());
        let descriptor = descriptor.ok_or_else(|| {
            input!("the code object is corrupt (it describes a kernel {} that it lacks)", kernel.name)
        })?;
        let settings = || {
            let section = file.section_by_index(descriptor.section_index()?).ok()?;
            section.data_range(descriptor.address().checked_add(SETTINGS_OFFSET)?, 4).ok()??.try_into().ok()
        };
        if let Some(bytes) = settings() {
            kernel.take_settings(u32::from_le_bytes(bytes), &metadata.target);
        }
    }
    Ok(metadata)
}

fn read_note(note: &[u8], elf_flags: u32) -> Result<Metadata> {
    let mut decoder = rmp_serde::Deserializer::from_read_ref(note);
    decoder.set_max_depth(16);
    let mut metadata = Metadata::deserialize(&mut decoder)
        .map_err(|error| input!("the code object's metadata is corrupt ({error})"))?;
    // Kernels that were written in assembly, as hipBLASLt's are, may leave it out.
    if metadata.target.is_empty() {
        metadata.target = target::from_elf_flags(elf_flags)?;
    }
    let processor =
        metadata.target.find("gfx").ok_or_else(|| input!("the code object's metadata names no gfx target"))?;
    metadata.target.drain(..processor);
    let fits =
        |argument: &ArgumentMetadata| u64::from(argument.offset) + u64::from(argument.size) <= LARGEST_ARGUMENT_BLOCK;
    let sane = |kernel: &KernelMetadata| {
        kernel.args.iter().all(fits) && !kernel.name.is_empty() && !kernel.name.contains(char::is_control)
    };
    require!(metadata.kernels.iter().all(sane), "the code object's metadata is corrupt (a kernel's name or arguments)");
    Ok(metadata)
}

/// The function whose address the variable `pointer` holds.
pub(super) fn function_behind(bytes: &[u8], pointer: &str) -> Option<String> {
    let file = parse(bytes).ok()?;
    let place = file.dynamic_symbols().find(|symbol| symbol.name() == Ok(pointer))?.address();
    let (_, relocation) = file.dynamic_relocations()?.find(|(address, _)| *address == place)?;
    let function = file.dynamic_symbols().find(|symbol| match relocation.target() {
        object::RelocationTarget::Symbol(index) => symbol.index() == index,
        _ => symbol.kind() == object::SymbolKind::Text && symbol.address() == relocation.addend() as u64,
    })?;
    function.name().ok().map(String::from)
}

/// The symbol of a function that a code object calls and does not have.
pub(super) fn undefined_function(bytes: &[u8]) -> Option<String> {
    let file = parse(bytes).ok()?;
    let undefined =
        file.symbols().chain(file.dynamic_symbols()).filter(|symbol| symbol.is_undefined() && !symbol.is_weak());
    undefined
        .filter_map(|symbol| symbol.name().ok())
        .find(|name| !name.is_empty() && !name.starts_with("__"))
        .map(String::from)
}

/// A variable that a code object exports.
pub struct Variable {
    pub symbol: String,
    /// What it starts as. Empty for zeros.
    pub initial: Vec<u8>,
    /// Whether the loader writes addresses into it.
    pub is_relocated: bool,
}

pub fn exported_variables(bytes: &[u8]) -> Result<Vec<Variable>> {
    let file = parse(bytes)?;
    let users = std::collections::HashSet::<_>::from_iter(super::variables(bytes));
    let relocated =
        std::collections::BTreeSet::from_iter(file.dynamic_relocations().into_iter().flatten().map(|(at, _)| at));
    let describe = |symbol: object::read::elf::ElfSymbol64<_>| {
        let name = symbol.name().ok().filter(|name| users.contains(*name))?;
        let start = symbol.address();
        let section = file.section_by_index(symbol.section_index()?).ok()?;
        Some(Variable {
            symbol: name.into(),
            initial: section.data_range(start, symbol.size()).ok().flatten().unwrap_or_default().into(),
            is_relocated: relocated.range(start..start.saturating_add(symbol.size())).next().is_some(),
        })
    };
    Ok(file.dynamic_symbols().filter_map(describe).collect())
}
