//! Finds a word of LDS that one thread writes and another uses in another way, with no barrier between.

use crate::results::AccessKind;
use std::collections::HashMap;

#[derive(Clone, Copy)]
pub(super) struct Touch {
    pub site: usize,
    pub kind: AccessKind,
    pub thread: usize,
    /// The barriers that its thread has passed, and its operations of the wave since then.
    pub barriers: u64,
    pub wave_operations: u64,
}

#[derive(Clone, Copy)]
pub(super) struct Race {
    pub region: usize,
    pub first: Touch,
    pub second: Touch,
}

#[derive(Default)]
pub(super) struct Races {
    /// For each byte, its first access of each kind since a barrier. Stores alone often just set one flag.
    touches: HashMap<u64, [Option<Touch>; 3]>,
    between_waves: Option<Race>,
    /// Lockstep may hide it on a GPU, so it is only the second suspect.
    within_a_wave: Option<Race>,
}

impl Races {
    pub fn start_block(&mut self) {
        self.touches.clear();
    }

    pub fn note(&mut self, region: usize, addresses: std::ops::Range<u64>, second: Touch, wave_size: usize) {
        let is_recent = |touch: &Touch| touch.barriers == second.barriers;
        for address in addresses {
            let touches = self.touches.entry(address).or_default();
            touches[second.kind as usize] = touches[second.kind as usize].filter(is_recent).or(Some(second));
            for first in touches.iter().flatten().copied().filter(|first| is_recent(first) && first.kind != second.kind)
            {
                if first.thread / wave_size != second.thread / wave_size {
                    self.between_waves.get_or_insert(Race { region, first, second });
                } else if first.thread != second.thread && first.wave_operations == second.wave_operations {
                    self.within_a_wave.get_or_insert(Race { region, first, second });
                }
            }
        }
    }

    pub fn found(&self) -> Option<Race> {
        self.between_waves.or(self.within_a_wave)
    }

    pub fn is_settled(&self) -> bool {
        self.between_waves.is_some()
    }
}
