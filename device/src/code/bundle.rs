//! Takes code objects out of what holds them: clang's offload bundles, plain or compressed, and host programs.

use crate::error::{Result, input, require};
use crate::text::size;
use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection};
use std::io::Read;

pub const LARGEST_OBJECT: u64 = 2 << 30;
const ELF: &[u8] = b"\x7fELF";
const PLAIN: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED: &[u8] = b"CCOB";

pub(super) fn has_known_magic(start: &[u8]) -> bool {
    [ELF, PLAIN, COMPRESSED].iter().any(|magic| start.starts_with(magic))
}

pub(super) fn elf_machine(bytes: &[u8]) -> Option<u16> {
    Some(u16::from_le_bytes(*bytes.strip_prefix(ELF)?.get(14..)?.first_chunk()?))
}

/// Every AMD code object in `bytes`, not yet validated.
pub fn unpack(bytes: &[u8]) -> Result<Vec<Vec<u8>>> {
    let mut objects = Vec::new();
    visit_objects(bytes, &mut |object| {
        objects.push(object.to_vec());
        Ok(())
    })?;
    Ok(objects)
}

pub type Visit<'a> = dyn FnMut(&[u8]) -> Result<()> + 'a;

/// As [`unpack`], with only one bundle in memory at a time.
pub fn visit_objects(bytes: &[u8], visit: &mut Visit) -> Result<()> {
    require!(!bytes.is_empty(), "the file is empty");
    require!(has_known_magic(bytes), "this is not a code object, an offload bundle or a program built by hipcc");
    let mut rest = match elf_machine(bytes) {
        Some(object::elf::EM_AMDGPU) => return visit(bytes),
        _ if bytes.starts_with(ELF) => fat_binary(bytes)?,
        _ => bytes,
    };
    let mut has_any = false;
    let visit = &mut |object: &[u8]| {
        has_any = true;
        visit(object)
    };
    let mut budget = LARGEST_OBJECT;
    // A program has a bundle for each source file, with padding between them.
    while let Some(start) =
        (0..rest.len()).find(|&at| rest[at..].starts_with(PLAIN) || rest[at..].starts_with(COMPRESSED))
    {
        rest = &rest[start..];
        let length = if rest.starts_with(PLAIN) {
            read_plain(rest, visit)?
        } else {
            let (plain, length) = decompress(rest, &mut budget)?;
            read_plain(&plain, visit)?;
            length
        };
        rest = &rest[length..];
    }
    require!(has_any, "it holds no AMD code object; bitcode (-fgpu-rdc) and SPIR-V must be linked first");
    Ok(())
}

/// An image that is given with no length, as the runtime is. `read` takes an offset and a length.
pub fn read_whole(mut read: impl FnMut(u64, u64) -> Result<Vec<u8>>) -> Result<Vec<u8>> {
    let magic = read(0, 4)?;
    let mut number = |offset, width| Cursor(&read(offset, width)?).number(width);
    let length = if magic == ELF {
        // Its table of sections comes last.
        number(0x28, 8)?.saturating_add(64 * number(0x3c, 2)?)
    } else if PLAIN.starts_with(&magic) {
        let mut at = PLAIN.len() as u64 + 8;
        let mut end = 0;
        for _ in 0..number(at - 8, 8)?.min(1 << 16) {
            end = number(at, 8)?.saturating_add(number(at + 8, 8)?).max(end);
            at += 24 + number(at + 16, 8)?.min(LARGEST_OBJECT);
        }
        end.max(at)
    } else {
        require!(magic == COMPRESSED, "it is not a code object or an offload bundle");
        let version = number(4, 2)?;
        require!(version > 1, "it is a compressed bundle of version 1, which does not tell its length");
        number(8, if version == 2 { 4 } else { 8 })?
    };
    require!(length <= LARGEST_OBJECT, "it claims {}; the limit is {}", size(length), size(LARGEST_OBJECT));
    read(0, length)
}

fn fat_binary(bytes: &[u8]) -> Result<&[u8]> {
    let corrupt = |error| input!("the ELF file is cut short or corrupt ({error})");
    let file = ElfFile64::<LittleEndian>::parse(bytes).map_err(corrupt)?;
    let section = file.section_by_name(".hip_fatbin");
    let section = section
        .ok_or_else(|| input!("this host program has no device code (no .hip_fatbin section); build it with hipcc"))?;
    require!(
        section.file_range().is_some(),
        "its device code was moved out of the file, as ROCm's kpack archives do (.hip_fatbin is NOBITS); give the code object itself, or the library as it was built"
    );
    section.data().map_err(corrupt)
}

struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    fn take(&mut self, length: u64) -> Result<&'a [u8]> {
        self.0.split_off(..length as usize).ok_or_else(|| input!("the bundle is cut short or corrupt"))
    }

    fn number(&mut self, width: u64) -> Result<u64> {
        Ok(self.take(width)?.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }
}

/// Returns the bundle's length.
fn read_plain(bundle: &[u8], visit: &mut Visit) -> Result<usize> {
    let mut table = Cursor(&bundle[PLAIN.len()..]);
    let mut end = 0;
    let mut copied = 0;
    for _ in 0..table.number(8)? {
        let offset = table.number(8)?;
        let length = table.number(8)?;
        let id_length = table.number(8)?;
        table.take(id_length)?;
        let mut contents = Cursor(bundle);
        contents.take(offset)?;
        let entry = contents.take(length)?;
        end = end.max((offset + length) as usize);
        copied += entry.len();
        require!(copied <= end, "the bundle is corrupt: its entries overlap");
        if elf_machine(entry) == Some(object::elf::EM_AMDGPU) {
            visit(entry)?;
        }
    }
    Ok(end.max(bundle.len() - table.0.len()))
}

fn corrupt(cause: &dyn std::fmt::Display) -> crate::Error {
    input!("the compressed bundle is corrupt ({cause})")
}

#[cfg(feature = "compressed-bundles")]
fn decoder<'a>(method: u64, packed: &'a mut &[u8]) -> Result<Box<dyn Read + 'a>> {
    Ok(match method {
        0 => Box::new(flate2::bufread::ZlibDecoder::new(packed)),
        1 => Box::new(ruzstd::decoding::StreamingDecoder::new(packed).map_err(|error| corrupt(&error))?),
        _ => return Err(corrupt(&format!("compression method {method} is unknown"))),
    })
}

#[cfg(not(feature = "compressed-bundles"))]
fn decoder(_method: u64, _packed: &mut &[u8]) -> Result<std::io::Empty> {
    Err(crate::Error::needs_feature("a compressed bundle", "compressed-bundles"))
}

/// Returns the plain bundle, and the length of the compressed one.
fn decompress(bundle: &[u8], budget: &mut u64) -> Result<(Vec<u8>, usize)> {
    let mut header = Cursor(&bundle[COMPRESSED.len()..]);
    let version = header.number(2)?;
    let method = header.number(2)?;
    let (total, plain_length) = match version {
        1 => (bundle.len() as u64, header.number(4)?),
        2 => (header.number(4)?, header.number(4)?),
        3 => (header.number(8)?, header.number(8)?),
        _ => return Err(input!("the compressed bundle has version {version}; hiptime reads versions 1 to 3")),
    };
    header.take(8)?;
    require!(
        plain_length <= *budget,
        "the bundle claims to unpack to {}; the limit is {}",
        size(plain_length),
        size(LARGEST_OBJECT)
    );
    *budget -= plain_length;
    let header_length = bundle.len() - header.0.len();
    let mut packed = header.take(total.wrapping_sub(header_length as u64))?;
    let packed_length = packed.len();

    // The claimed length only limits the reading. Memory grows with what really comes out, and only past the magic.
    let mut plain = Vec::new();
    {
        let mut decoder = decoder(method, &mut packed)?.take(plain_length + 1);
        (&mut decoder).take(PLAIN.len() as u64).read_to_end(&mut plain).map_err(|error| corrupt(&error))?;
        require!(plain == PLAIN, "the compressed bundle is corrupt: it does not hold a bundle");
        decoder.read_to_end(&mut plain).map_err(|error| corrupt(&error))?;
    }
    require!(
        plain.len() as u64 == plain_length,
        "the compressed bundle is corrupt: it does not unpack to the length it claims"
    );
    // Version 1 does not give its length: it ends where its stream does.
    let unread = if version == 1 { packed.len() } else { 0 };
    Ok((plain, header_length + packed_length - unread))
}
