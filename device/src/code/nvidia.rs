//! Finds the kernels in a cubin or in PTX.

use super::names::Names;
use super::{Built, bundle};
use crate::error::{Result, input, require};
use object::read::elf::{ElfFile64, SectionHeader};
use object::{LittleEndian, Object, ObjectSymbol, SymbolFlags, SymbolKind, elf};

/// In a symbol's `st_other`, this tells a `__global__` function from a `__device__` one.
const ENTRY_FLAG: u8 = 0x10;

pub(super) fn select(image: &[u8], entries: &[Option<String>]) -> Result<Built> {
    let kernels = kernels(image)?;
    let names = Names::new(kernels.iter().map(String::as_str));
    let find = |entry: &Option<String>| Ok((0, kernels[names.find(entry.as_deref())?].clone()));
    let entries = entries.iter().map(find).collect::<Result<_>>()?;
    Ok(Built { entries, images: vec![image.to_vec().into()], ..Default::default() })
}

/// The symbols of the image's kernels.
pub(super) fn kernels(image: &[u8]) -> Result<Vec<String>> {
    require!(!image.is_empty(), "the file is empty");
    match bundle::elf_machine(image) {
        Some(elf::EM_CUDA) => in_cubin(image).map_err(|cause| input!("the cubin is damaged: {cause}")),
        _ => in_ptx(image).ok_or_else(|| {
            input!("an NVIDIA GPU takes source, a cubin or PTX, and this is none of them; nvcc -cubin makes one")
        }),
    }
}

fn in_cubin(image: &[u8]) -> object::Result<Vec<String>> {
    let file = ElfFile64::<LittleEndian>::parse(image)?;
    // The driver is not told the image's length, so it would read past the end of a truncated one.
    for section in file.elf_section_table().iter().filter(|section| section.sh_type(LittleEndian) < elf::SHT_LOPROC) {
        section.data(LittleEndian, image)?;
    }
    let is_entry = |flags| matches!(flags, SymbolFlags::Elf { st_other, .. } if st_other & ENTRY_FLAG != 0);
    let kernels = file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text && is_entry(symbol.flags()));
    kernels.map(|symbol| symbol.name().map(String::from)).collect()
}

fn in_ptx(image: &[u8]) -> Option<Vec<String>> {
    let text = without_comments(&String::from_utf8_lossy(image));
    let words: Vec<_> =
        text.split(|c: char| c.is_whitespace() || "({".contains(c)).filter(|word| !word.is_empty()).collect();
    let entries = words.windows(2).filter(|pair| pair[0] == ".entry").map(|pair| pair[1].to_owned());
    // A kernel may be declared before it is defined.
    (words.first() == Some(&".version")).then(|| crate::text::distinct(entries))
}

/// The symbols of the variables in PTX's global memory.
pub(super) fn variables_in_ptx(image: &[u8]) -> Vec<String> {
    let text = without_comments(&String::from_utf8_lossy(image));
    let declarations = text.lines().map(|line| line.trim_start().trim_start_matches(".visible").trim_start());
    let name = |line: &str| {
        Some(line.strip_prefix(".global")?.split(['[', '=', ';']).next()?.split_whitespace().last()?.into())
    };
    declarations.filter_map(name).collect()
}

fn without_comments(mut text: &str) -> String {
    let mut kept = String::new();
    while let Some((before, after)) = text.split_once('/') {
        let skip = |end| after[1..].split_once(end).map_or("", |(_, rest)| rest);
        text = match after.bytes().next() {
            Some(b'/') => skip("\n"),
            Some(b'*') => skip("*/"),
            _ => after,
        };
        kept.extend([before, " "]);
    }
    kept + text
}

#[test]
fn comments_and_declarations_in_ptx_add_no_kernels() {
    let ptx =
        "// .entry no\n.version 8.0 /* .entry nor */\n.entry a();\n.visible .entry a() {}\n.entry\tb{}\n.func c() {}";
    assert_eq!(kernels(ptx.as_bytes()).unwrap(), ["a", "b"]);
    assert!(kernels(b".entry a() {} /").is_err());
}
