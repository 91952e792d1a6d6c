//! The variables of an image that a kernel can write. Each run may leave something in them for the next.

use super::nvidia::variables_in_ptx;
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection, ObjectSymbol, SymbolKind};

/// How the symbols start that a toolchain adds, and no kernel writes.
const NOT_THE_USERS: [&str; 12] = [
    "__hip_",
    "__clang_",
    "__oclc_",
    "__unnamed_",
    "__cudart_",
    "__nv_",
    "__dso_handle",
    "__TMC_END__",
    "$",
    "completed.",
    "DW.ref.",
    "_ZStL8__ioinit",
];
const WRITABLE_SECTIONS: [&str; 4] = [".data", ".bss", ".nv.global", ".nv.global.init"];

/// One of an image's writable variables, and how to find it once that is loaded.
#[derive(Clone, Debug)]
pub struct WritableVariable {
    pub symbol: String,
    pub location: Location,
}

#[derive(Clone, Debug)]
pub enum Location {
    /// The runtime finds it by its symbol.
    Exported,
    /// It is static, and lies this far from an exported variable.
    Beside { anchor: String, distance: i64, bytes: u64 },
    /// It is static, and the image exports no variable.
    Unknown,
}

pub fn writable_variables(image: &[u8]) -> Vec<WritableVariable> {
    let Ok(file) = ElfFile64::<Endianness>::parse(image) else {
        let exported = |symbol| WritableVariable { symbol, location: Location::Exported };
        return variables_in_ptx(image).into_iter().filter(|symbol| is_users(symbol)).map(exported).collect();
    };
    let is_writable = |section| {
        file.section_by_index(section)
            .is_ok_and(|section| section.name().is_ok_and(|name| WRITABLE_SECTIONS.contains(&name)))
    };
    let is_variable = |symbol: &object::read::elf::ElfSymbol64<_>| {
        symbol.kind() != SymbolKind::Section && symbol.size() > 0 && symbol.section_index().is_some_and(is_writable)
    };
    let exported = Vec::from_iter(file.dynamic_symbols().filter(is_variable));
    // NVIDIA's driver finds static ones too.
    let finds_all = file.elf_header().e_machine.get(file.endian()) == object::elf::EM_CUDA;
    let locate = |address: u64, bytes| match exported.first() {
        Some(anchor) => Location::Beside {
            anchor: anchor.name().unwrap_or_default().into(),
            distance: address.wrapping_sub(anchor.address()) as i64,
            bytes,
        },
        None => Location::Unknown,
    };
    if file.symbols().next().is_none() {
        // With its symbols stripped, each section that has more than a toolchain's own is one variable.
        let own_bytes: u64 =
            exported.iter().filter(|symbol| !symbol.name().is_ok_and(is_users)).map(|symbol| symbol.size()).sum();
        let sections = file.sections().filter(|section| is_writable(section.index()) && section.size() > own_bytes);
        let whole = |section: object::read::elf::ElfSection64<_>| WritableVariable {
            symbol: section.name().unwrap_or_default().into(),
            location: locate(section.address(), section.size()),
        };
        return sections.map(whole).collect();
    }
    let exported_names =
        std::collections::HashSet::<_>::from_iter(exported.iter().filter_map(|symbol| symbol.name().ok()));
    let describe = |symbol: object::read::elf::ElfSymbol64<_>| {
        let name = symbol.name().ok().filter(|name| is_users(name))?;
        let is_exported = finds_all || (symbol.is_global() && exported_names.contains(name));
        let location = if is_exported { Location::Exported } else { locate(symbol.address(), symbol.size()) };
        Some(WritableVariable { symbol: name.into(), location })
    };
    file.symbols().filter(is_variable).filter_map(describe).collect()
}

/// The cpu back end keeps its own state under hiptime's name.
fn is_users(symbol: &str) -> bool {
    !symbol.contains("hiptime") && !NOT_THE_USERS.iter().any(|start| symbol.starts_with(start))
}
