//! Finds each kernel's bytes in its code object, and decodes them.

use super::classes::{Decoded, Next};
use super::comgr::Disassembler;
use super::counting::{Placed, count_kernel};
use crate::analysis::lines::Lines;
use crate::code::Code;
use crate::error::{Error, Result};
use crate::results::{Instruction, InstructionClass, KernelInfo};
use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};
use std::collections::HashMap;
use std::rc::Rc;

/// A library has few distinct instructions for its size, and comgr is slow, so each is decoded once, up to this many.
const MOST_REMEMBERED: usize = 1 << 20;
const LENGTHS: [usize; 3] = [4, 8, 12];

/// Whether each kernel gets its disassembly too.
#[derive(Clone, Copy)]
pub(crate) enum Listing<'a> {
    None,
    Plain,
    /// The object was compiled from this, [with its lines](Code::with_lines).
    WithLines(&'a Code),
}

struct ArchDecoder {
    disassembler: Disassembler,
    remembered: HashMap<Box<[u8]>, Rc<Decoded>>,
}

#[derive(Default)]
pub(crate) struct Decoder(HashMap<String, Result<ArchDecoder, String>>);

impl Decoder {
    /// Gives each of an object's kernels its instructions. It fails if that leaves any without, after trying them all.
    pub fn decode(&mut self, object: &[u8], kernels: &mut [KernelInfo], listing: Listing) -> Result<()> {
        let Some(arch) = kernels.first().map(|kernel| kernel.arch.clone()) else { return Ok(()) };
        let decoder = self.0.entry(arch).or_insert_with_key(|arch| {
            let disassembler = Disassembler::new(arch).map_err(|error| error.to_string())?;
            Ok(ArchDecoder { disassembler, remembered: HashMap::new() })
        });
        let decoder = decoder.as_mut().map_err(|cause| Error::Unavailable(cause.clone()))?;
        let functions = functions_of(object).unwrap_or_default();
        let lines = if let Listing::WithLines(code) = listing { Lines::new(object, code) } else { None };
        let mut outcome = Ok(());
        for kernel in kernels {
            let function = functions.get(&*kernel.symbol);
            let Some((function, mut instructions)) = function.and_then(|found| Some((found, decoder.decode(found)?)))
            else {
                outcome = Err(Error::Unavailable(format!(
                    "this ROCm's comgr cannot decode {} for {}",
                    kernel.name, kernel.arch
                )));
                continue;
            };
            mark_scratch(&mut instructions, kernel);
            kernel.instructions = Some(count_kernel(&instructions));
            if !matches!(listing, Listing::None) {
                kernel.asm =
                    instructions.iter().map(|placed| listed(placed, function.address, lines.as_ref())).collect();
            }
        }
        outcome
    }
}

struct Function<'a> {
    address: u64,
    bytes: &'a [u8],
    /// Assembly may state none. The bytes then go on to the next function.
    has_size: bool,
}

fn functions_of(object: &[u8]) -> Option<HashMap<&str, Function<'_>>> {
    let file = object::File::parse(object).ok()?;
    let symbols =
        Vec::from_iter(file.symbols().chain(file.dynamic_symbols()).filter(|symbol| symbol.kind() == SymbolKind::Text));
    let starts = std::collections::BTreeSet::from_iter(symbols.iter().map(ObjectSymbol::address));
    let mut functions = HashMap::new();
    for symbol in symbols {
        let Some(section) = symbol.section_index().and_then(|index| file.section_by_index(index).ok()) else {
            continue;
        };
        let address = symbol.address();
        let rest = section.data().ok()?.get(address.checked_sub(section.address())? as usize..)?;
        let to_next = starts.range(address..).nth(1).map_or(u64::MAX, |next| next - address);
        let has_size = symbol.size() > 0;
        let length = if has_size { symbol.size() } else { to_next }.min(rest.len() as u64);
        functions.insert(symbol.name().ok()?, Function { address, bytes: &rest[..length as usize], has_size });
    }
    Some(functions)
}

impl ArchDecoder {
    fn decode_one(&mut self, bytes: &[u8]) -> Option<Rc<Decoded>> {
        if let Some(known) = LENGTHS.iter().find_map(|&length| self.remembered.get(bytes.get(..length)?)) {
            return Some(known.clone());
        }
        let (text, length) = self.disassembler.decode(bytes)?;
        if self.remembered.len() == MOST_REMEMBERED {
            self.remembered.clear();
        }
        let decoded = Rc::new(Decoded::new(text, length));
        self.remembered.insert(bytes[..length].into(), decoded.clone());
        Some(decoded)
    }

    /// `None` if any of it is no instruction, since the counts would then be wrong.
    fn decode(&mut self, function: &Function) -> Option<Vec<Placed>> {
        let mut instructions = Vec::new();
        let mut offset = 0;
        while offset < function.bytes.len() {
            let bytes = &function.bytes[offset..];
            let decoded = self.decode_one(bytes)?;
            // A branch's first two bytes count words from its end.
            let distance = 4 + 4 * i64::from(i16::from_le_bytes([bytes[0], bytes[1]]));
            let is_branch = matches!(decoded.next, Next::Jumps | Next::MayJump);
            let target = (offset as u64).checked_add_signed(distance).filter(|_| is_branch);
            let length = decoded.length;
            instructions.push(Placed { offset: offset as u64, class: decoded.class, target, decoded });
            offset += length;
        }
        if !function.has_size {
            instructions.truncate(instructions.iter().rposition(|placed| placed.decoded.next != Next::Follows)? + 1);
        }
        Some(instructions).filter(|instructions| !instructions.is_empty())
    }
}

/// Before gfx940 and on RDNA 1 and 2, scratch is a buffer, whose descriptor comes in s[0:3] and may be moved at the start.
fn mark_scratch(instructions: &mut [Placed], kernel: &KernelInfo) {
    if kernel.scratch_bytes == 0 || !["gfx90", "gfx9-g", "gfx10"].iter().any(|start| kernel.arch.starts_with(start)) {
        return;
    }
    let moved_to = |placed: &Placed| {
        let registers = placed.decoded.text.strip_prefix("s_mov_b64 s[")?.strip_suffix("], s[0:1]")?;
        registers.split(':').next()?.parse::<u32>().ok()
    };
    let mut prologue = instructions.iter().take_while(|placed| placed.class == InstructionClass::Salu);
    let first = prologue.find_map(moved_to).unwrap_or(0);
    let descriptor = format!(", s[{first}:{}],", first + 3);
    for placed in instructions {
        if placed.decoded.text.starts_with("buffer_") && placed.decoded.text.contains(&descriptor) {
            placed.class = InstructionClass::Scratch;
        }
    }
}

fn listed(placed: &Placed, function_address: u64, lines: Option<&Lines>) -> Instruction {
    let mut instruction = Instruction::default();
    instruction.offset = placed.offset;
    instruction.text = placed.decoded.text.clone();
    instruction.target = placed.target;
    if let Some(place) = lines.and_then(|lines| lines.at(function_address + placed.offset)) {
        instruction.file = Some(place.file);
        instruction.line = Some(place.line);
    }
    instruction
}
