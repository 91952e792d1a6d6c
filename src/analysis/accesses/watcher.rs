//! Follows the threads of one launch's blocks, and passes each step of theirs to what keeps count.

use super::model::MemoryModel;
use super::races::{Races, Touch};
use super::regions::{Found, LoadedImage, Region, Regions};
use super::sites::{START, SiteKey, Sites, Visit};
use super::source_map::SourceMap;
use super::undo::Undo;
use super::waves::Waves;
use crate::code::Code;
use crate::device::LaunchConfig;
use crate::device::observation::{Observation, Observer};
use crate::results::{AccessKind, Space};
use std::ops::ControlFlow;

/// A load that strays no further stays within the guards, so the kernel can go on. Its value may never be used.
const HARMLESS_DISTANCE: u64 = 1024;
/// A thread that asks for one address so many times in a row is waiting for another block, which is not running.
const MOST_REPEATS: u64 = 1 << 23;

/// An access outside every buffer and array.
#[derive(Clone, Copy)]
pub(super) struct Stray {
    pub site: usize,
    pub block: u64,
    pub thread: usize,
    pub address: u64,
    pub bytes: u64,
    pub nearest: usize,
}

/// Why a block could not be run to its end.
#[derive(Clone, Copy)]
pub(super) enum Halt {
    Strayed,
    Waits { site: usize },
    NoSymbols,
}

#[derive(Clone, Copy, Default)]
struct Thread {
    site: usize,
    chain: usize,
    barriers: u64,
    wave_operations: u64,
}

pub(super) struct Watcher<'a> {
    pub model: &'a MemoryModel,
    image: &'a [u8],
    pub source_map: SourceMap<'a>,
    buffers: &'a [Region],
    config: LaunchConfig,
    pub regions: Regions,
    pub sites: Sites,
    pub waves: Waves,
    /// These two are kept only where they are wanted.
    pub races: Option<Races>,
    pub undo: Option<Undo>,
    pub stray: Option<Stray>,
    pub halt: Option<Halt>,
    pub observations: u64,
    block: u64,
    threads: Vec<Thread>,
    running: Option<usize>,
    /// The wave whose lanes are being recorded, and the barriers that it has passed.
    recording: Option<(usize, u64)>,
    /// The running thread's last address, and how often it has asked for that since any other.
    repeats: (u64, u64),
}

impl<'a> Watcher<'a> {
    pub fn new(
        model: &'a MemoryModel,
        image: &'a [u8],
        code: &'a Code,
        buffers: &'a [Region],
        config: LaunchConfig,
    ) -> Self {
        Watcher {
            model,
            image,
            source_map: SourceMap::new(image, code),
            buffers,
            config,
            regions: Regions::default(),
            sites: Sites::default(),
            waves: Waves::new(model.wave_size as usize),
            races: None,
            undo: None,
            stray: None,
            halt: None,
            observations: 0,
            block: 0,
            threads: Vec::new(),
            running: None,
            recording: None,
            repeats: (0, 0),
        }
    }

    pub fn start_block(&mut self, block: u64, is_in_middle: bool) {
        self.block = block;
        self.threads = vec![Thread { site: START, chain: START, ..Default::default() }; self.config.threads() as usize];
        self.waves.is_in_middle = is_in_middle;
        self.races.iter_mut().for_each(Races::start_block);
    }

    pub fn finish_wave(&mut self) {
        if self.recording.take().is_some() {
            self.waves.count(&mut self.sites, &self.regions, self.model);
        }
    }

    /// The back end runs one wave up to its barrier, and then the next.
    fn switch_to(&mut self, thread: usize) {
        let wave = Some((thread / self.model.wave_size as usize, self.threads[thread].barriers));
        if wave != self.recording {
            self.finish_wave();
            self.recording = wave;
        }
        self.running = Some(thread);
        self.repeats = (0, 0);
    }

    fn find_regions(&mut self, start: u64, thread_anchor: u64) -> Result<(), Halt> {
        if self.source_map.image_start == 0 {
            self.source_map.image_start = start;
            let image = LoadedImage { bytes: self.image, start, thread_anchor };
            self.regions =
                Regions::new(self.buffers, &image, self.config.shared_bytes.into()).ok_or(Halt::NoSymbols)?;
        }
        Ok(())
    }

    /// Moves a thread on to a site, and gives that.
    #[inline]
    fn visit(&mut self, thread: usize, instruction: u64, kind: Option<AccessKind>, visit: Visit) -> usize {
        let Thread { site: from, chain, .. } = self.threads[thread];
        let site = self.sites.step(from, SiteKey { chain, instruction, kind });
        self.threads[thread].site = site;
        let lane = thread & (self.model.wave_size as usize - 1);
        self.waves.record(lane, from, Visit { site: site as u32, ..visit });
        site
    }

    /// GCC stores a struct that is made in place field by field. Gives the site of its first field, if this is a later one.
    fn extend_last_access(&mut self, thread: usize, instruction: u64, kind: AccessKind, next: Visit) -> Option<usize> {
        let Thread { site, chain, .. } = self.threads[thread];
        let last = self.waves.last_visit(thread & (self.model.wave_size as usize - 1))?;
        let keys = [self.sites.all[site].key, SiteKey { chain, instruction, kind: Some(kind) }];
        let follows = (last.region, last.offset + u64::from(last.bytes)) == (next.region, next.offset);
        if last.bytes == 0
            || !follows
            || keys[0].kind != Some(kind)
            || !self.source_map.are_one_place(&self.sites, keys)
        {
            return None;
        }
        last.bytes = last.bytes.saturating_add(next.bytes);
        Some(site)
    }

    fn access(
        &mut self,
        thread: usize,
        kind: AccessKind,
        address: u64,
        bytes: u64,
        instruction: u64,
    ) -> Result<(), Halt> {
        let index = match self.regions.find(address, bytes) {
            Found::NotTheUsers => return Ok(()),
            Found::Inside(index) => index,
            Found::Outside { nearest, distance } => {
                let site = self.visit(thread, instruction, Some(kind), Visit::default());
                let stray = Stray { site, block: self.block, thread, address, bytes, nearest };
                if kind == AccessKind::Load && distance <= HARMLESS_DISTANCE {
                    self.stray.get_or_insert(stray);
                    return Ok(());
                }
                self.stray = Some(stray);
                return Err(Halt::Strayed);
            }
        };
        let offset = address - self.regions.all[index].start;
        let visit = Visit { site: 0, region: index as u32, offset, bytes: bytes.min(u32::MAX.into()) as u32 };
        let site = match self.extend_last_access(thread, instruction, kind, visit) {
            Some(site) => site,
            None => self.visit(thread, instruction, Some(kind), visit),
        };
        let region = &self.regions.all[index];
        match (region.space, &mut self.races, &mut self.undo) {
            (Some(Space::Lds), Some(races), _) => {
                let Thread { barriers, wave_operations, .. } = self.threads[thread];
                let touch = Touch { site, kind, thread, barriers, wave_operations };
                races.note(index, address..address + bytes, touch, self.model.wave_size as usize);
            }
            // SAFETY: the access was found to be inside the region.
            (Some(Space::Global), _, Some(undo)) if kind != AccessKind::Load => unsafe {
                undo.save(region, offset, bytes)
            },
            _ => {}
        }
        self.repeats = (address, if self.repeats.0 == address { self.repeats.1 + 1 } else { 0 });
        if self.repeats.1 > MOST_REPEATS && self.config.block_count() > 1 { Err(Halt::Waits { site }) } else { Ok(()) }
    }

    #[inline]
    fn follow(&mut self, observation: Observation) -> Result<(), Halt> {
        match (observation, self.running) {
            (Observation::Start { thread, image, thread_anchor }, _) => {
                self.find_regions(image, thread_anchor)?;
                self.switch_to(thread);
            }
            (Observation::Resume { thread, is_after_barrier }, _) => {
                let Thread { barriers, wave_operations, .. } = &mut self.threads[thread];
                *barriers += u64::from(is_after_barrier);
                *wave_operations = if is_after_barrier { 0 } else { *wave_operations + 1 };
                self.switch_to(thread);
            }
            (Observation::Pause, _) | (_, None) => self.running = None,
            (Observation::Branch { instruction }, Some(thread)) => {
                self.visit(thread, instruction, None, Visit::default());
            }
            (Observation::Call { instruction }, Some(thread)) => {
                self.threads[thread].chain = self.sites.call(self.threads[thread].chain, instruction);
            }
            (Observation::Return, Some(thread)) => {
                self.threads[thread].chain = self.sites.caller(self.threads[thread].chain);
            }
            (Observation::Access { kind, address, bytes, instruction }, Some(thread)) => {
                self.access(thread, kind, address, bytes, instruction)?;
            }
        }
        Ok(())
    }
}

impl Observer for Watcher<'_> {
    fn observe(&mut self, observation: Observation) -> ControlFlow<()> {
        self.observations += 1;
        self.halt = self.follow(observation).err();
        if self.halt.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}
