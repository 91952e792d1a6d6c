//! How a GPU serves one request of a wave. docs/reference/code.md has these rules and their sources.

use crate::code::parse_target;
use crate::error::{Result, require};
use crate::results::AccessKind;
use serde::{Deserialize, Serialize};

const BANK_BYTES: u64 = 4;
/// No instruction moves more for one lane in LDS.
const WIDEST_IN_LDS: u64 = 16;
/// On CDNA, a load of 16 bytes serves a wave's first 32 lanes in these turns. Each entry is for four lanes.
const TURNS_OF_WIDE_LOADS: [usize; 8] = [0, 1, 2, 3, 1, 0, 3, 2];
const TURNS_OF_WIDE_LOADS_ON_64_BANKS: [usize; 8] = [0, 1, 1, 0, 1, 0, 0, 1];

/// What one lane asks for. `offset` counts from the start of its buffer or array.
#[derive(Clone, Copy)]
pub(super) struct LaneAccess {
    pub lane: usize,
    pub offset: u64,
    pub bytes: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct MemoryModel {
    pub arch: String,
    pub wave_size: u32,
    pub(super) line_bytes: u64,
    banks: u64,
    is_cdna: bool,
}

/// What a request takes, and the least that it could: bytes of cache lines, or turns of LDS.
#[derive(Clone, Copy, Default)]
pub(super) struct Cost {
    pub taken: u64,
    pub least: u64,
}

/// One turn's worth of lanes in LDS.
#[derive(Clone, Copy, Default)]
pub(super) struct Group {
    pub lanes: u64,
    pub ways: u64,
}

impl MemoryModel {
    pub fn of(arch: &str) -> Result<Self> {
        let arch = arch.trim().to_lowercase();
        if arch
            .strip_prefix("sm_")
            .is_some_and(|number| number.trim_end_matches('a').parse::<u16>().is_ok_and(|number| number >= 50))
        {
            return Ok(MemoryModel { arch, wave_size: 32, line_bytes: 32, banks: 32, is_cdna: false });
        }
        let arch = parse_target(&arch)?.split(':').next().unwrap_or_default().to_owned();
        let is_rdna = ["gfx10", "gfx11", "gfx12"].iter().any(|start| arch.starts_with(start));
        let is_known = is_rdna || ["gfx90", "gfx94", "gfx95", "gfx9-"].iter().any(|start| arch.starts_with(start));
        require!(is_known, "the waves, cache lines and banks of {arch} are not known; name a GPU that is like it");
        let is_cdna3_or_later = ["gfx94", "gfx95", "gfx9-4"].iter().any(|start| arch.starts_with(start));
        Ok(MemoryModel {
            wave_size: if is_rdna { 32 } else { 64 },
            line_bytes: if is_rdna || is_cdna3_or_later { 128 } else { 64 },
            banks: if arch.starts_with("gfx95") { 64 } else { 32 },
            is_cdna: is_cdna3_or_later || arch == "gfx908" || arch == "gfx90a",
            arch,
        })
    }

    pub(super) fn global_cost(&self, request: &[LaneAccess]) -> Cost {
        let mut spans = Vec::from_iter(request.iter().map(|access| (access.offset, access.offset + access.bytes)));
        spans.sort_unstable();
        let mut cost = Cost::default();
        let mut used_up_to = 0;
        let mut touched_up_to = 0;
        for (start, end) in spans {
            cost.least += end.saturating_sub(start.max(used_up_to));
            used_up_to = used_up_to.max(end);
            let first_line = start - start % self.line_bytes;
            let end_of_lines = end.next_multiple_of(self.line_bytes);
            cost.taken += end_of_lines.saturating_sub(first_line.max(touched_up_to));
            touched_up_to = touched_up_to.max(end_of_lines);
        }
        cost
    }

    pub(super) fn lds_cost(&self, kind: AccessKind, request: &[LaneAccess]) -> Cost {
        let groups = self.lds_groups(kind, request);
        Cost { taken: groups.iter().map(|group| group.ways).sum(), least: groups.len() as u64 }
    }

    /// The lanes that are served together, with how many turns each such group takes.
    pub(super) fn lds_groups(&self, kind: AccessKind, request: &[LaneAccess]) -> Vec<Group> {
        // Each word that is asked for, as its piece and turn, its bank, its index and its lane.
        let mut words = Vec::with_capacity(request.len());
        for &LaneAccess { lane, offset, bytes } in request {
            for piece in (0..bytes).step_by(WIDEST_IN_LDS as usize) {
                let width = WIDEST_IN_LDS.min(bytes - piece);
                let turn = (piece, self.turn_of(kind, lane, width));
                let indices = (offset + piece) / BANK_BYTES..(offset + piece + width).div_ceil(BANK_BYTES);
                words.extend(indices.map(|word| (turn, word % self.banks, word, lane)));
            }
        }
        words.sort_unstable();
        let group = |words: &[((u64, usize), u64, u64, usize)]| {
            // Lanes share a word that they load or store. Atomics on one word take turns.
            let ways = words.chunk_by(|a, b| a.1 == b.1).map(|of_bank| match kind {
                AccessKind::Atomic => of_bank.len(),
                _ => of_bank.chunk_by(|a, b| a.2 == b.2).count(),
            });
            let lanes = words.iter().fold(0u64, |mask, word| mask | 1 << word.3);
            Group { lanes: lanes.count_ones().into(), ways: ways.max().unwrap_or(1) as u64 }
        };
        words.chunk_by(|a, b| a.0 == b.0).map(group).collect()
    }

    fn turn_of(&self, kind: AccessKind, lane: usize, width: u64) -> usize {
        let width = width.next_power_of_two().max(BANK_BYTES);
        if self.is_cdna && kind == AccessKind::Load && width == WIDEST_IN_LDS {
            let turns = if self.banks == 64 { TURNS_OF_WIDE_LOADS_ON_64_BANKS } else { TURNS_OF_WIDE_LOADS };
            return lane / 32 * 4 + turns[lane % 32 / 4];
        }
        lane / (self.banks * BANK_BYTES / width) as usize
    }
}
