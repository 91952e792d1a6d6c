//! How many waves of a kernel fit on a compute unit.

use crate::error::{Result, require};
use crate::results::{KernelInfo, LimitedBy, NextOccupancy, Occupancy};

/// On gfx9, the waves that a SIMD holds with at most so many SGPRs. With more it holds 7.
const SGPR_STEPS: [(u32, u32); 3] = [(80, 10), (88, 9), (100, 8)];

/// What the waves of a block share: a compute unit, RDNA's workgroup processor, or NVIDIA's multiprocessor.
#[derive(Clone, Copy, Debug)]
pub struct UnitLimits {
    pub simds: u32,
    pub wave_size: u32,
    /// On each SIMD.
    pub most_waves: u32,
    /// For each lane of a SIMD.
    pub vgprs: u32,
    pub vgpr_granule: u32,
    pub has_sgpr_limit: bool,
    pub lds_bytes: u32,
    pub lds_granule: u32,
    /// What the runtime adds to each block's.
    pub reserved_lds_bytes: u32,
    pub most_blocks: u32,
    /// Whether blocks of one wave, which need no barrier, are free of `most_blocks`.
    pub frees_single_waves: bool,
    /// RDNA in CU mode has two of these in each unit that the runtime counts.
    pub per_reported_unit: u32,
}

/// What a kernel needs, whatever its launch.
#[derive(Clone, Copy, Debug)]
pub struct Resources {
    pub vgprs: u32,
    /// More than `vgprs` where the compiler was told to keep the occupancy low.
    pub allocated_vgprs: u32,
    pub sgprs: Option<u32>,
    pub spills: Option<u32>,
    pub scratch_bytes: u32,
    pub limits: Option<UnitLimits>,
}

impl UnitLimits {
    /// The figures are those of LLVM's AMDGPU back end.
    pub(super) fn of_amd(arch: &str, wave_size: u32, cu_mode: bool) -> Option<Self> {
        let (vgprs, vgpr_granule, most_waves, lds_kib, lds_granule) = match arch.strip_prefix("gfx")? {
            "900" | "902" | "904" | "906" | "908" | "909" | "90c" => (256, 4, 10, 64, 512),
            "90a" | "940" | "941" | "942" => (512, 8, 8, 64, 512),
            "950" => (512, 8, 8, 160, 1280),
            "1100" | "1101" | "1151" | "1200" | "1201" | "12-generic" => (1536, 24, 16, 128, 1024),
            "1102" | "1103" | "1150" | "1152" | "1153" => (1024, 16, 16, 128, 1024),
            number if number.starts_with("103") || number == "10-3-generic" => (1024, 16, 16, 128, 1024),
            _ => return None,
        };
        let is_rdna = arch.starts_with("gfx1");
        let [wide, halves] = [wave_size == 64, cu_mode].map(|halved| if is_rdna && halved { 2 } else { 1 });
        [32, 64].contains(&wave_size).then_some(UnitLimits {
            simds: 4 / halves,
            wave_size,
            most_waves,
            vgprs: vgprs / wide,
            vgpr_granule: vgpr_granule / wide,
            has_sgpr_limit: !is_rdna,
            lds_bytes: (lds_kib << 10) / halves,
            lds_granule,
            reserved_lds_bytes: 0,
            most_blocks: if is_rdna { 32 / halves } else { 16 },
            frees_single_waves: true,
            per_reported_unit: halves,
        })
    }

    fn waves_with_vgprs(&self, vgprs: u32) -> u32 {
        (self.vgprs / self.vgpr_granule / vgprs.max(1).div_ceil(self.vgpr_granule)).min(self.most_waves)
    }

    fn waves_with_sgprs(&self, sgprs: Option<u32>) -> u32 {
        if !self.has_sgpr_limit {
            return self.most_waves;
        }
        let Some(sgprs) = sgprs else { return self.most_waves };
        SGPR_STEPS.iter().find(|(most, _)| sgprs <= *most).map_or(7, |(_, waves)| *waves).min(self.most_waves)
    }

    fn blocks_with_lds(&self, bytes: u32) -> u32 {
        let granules = bytes.saturating_add(self.reserved_lds_bytes).div_ceil(self.lds_granule);
        (self.lds_bytes / self.lds_granule).checked_div(granules).unwrap_or(u32::MAX)
    }
}

impl Resources {
    /// A unit takes only whole blocks. A compiler, which does not know the block, leaves that out for registers.
    pub fn occupancy(&self, block: u32, lds_bytes: u32, is_block_known: bool) -> Option<Occupancy> {
        let unit = self.limits?;
        let block_waves = block.div_ceil(unit.wave_size).max(1);
        // Every limit is in waves on the whole unit.
        let step = if is_block_known { block_waves } else { 1 };
        let by_registers = |waves_per_simd: u32| waves_per_simd * unit.simds / step * step;
        let most_blocks = if block_waves == 1 && unit.frees_single_waves { u32::MAX } else { unit.most_blocks };
        let by_block = (unit.most_waves * unit.simds / block_waves).min(most_blocks) * block_waves;
        let by_lds = unit.blocks_with_lds(lds_bytes).saturating_mul(block_waves);
        let by_sgprs = by_registers(unit.waves_with_sgprs(self.sgprs));
        let is_padded = by_registers(unit.waves_with_vgprs(self.allocated_vgprs)) < by_block.min(by_lds).min(by_sgprs);
        let by_vgprs = by_registers(unit.waves_with_vgprs(if is_padded { self.allocated_vgprs } else { self.vgprs }));

        let limits = [
            (LimitedBy::Block, by_block),
            (LimitedBy::Lds, by_lds),
            (LimitedBy::Vgprs, by_vgprs),
            (LimitedBy::Sgprs, by_sgprs),
        ];
        let waves = by_block.min(by_lds).min(by_vgprs).min(by_sgprs);
        let waves_per_simd = waves.div_ceil(unit.simds);
        let (first, _) = limits.into_iter().find(|(_, most)| most.div_ceil(unit.simds) == waves_per_simd)?;

        let wanted = (waves_per_simd * unit.simds + 1).next_multiple_of(step);
        let next = (wanted <= by_block).then(|| {
            let waves_per_simd = wanted.div_ceil(unit.simds);
            let blocks = wanted.div_ceil(block_waves);
            let sgprs = SGPR_STEPS.iter().rev().find(|(_, waves)| *waves >= waves_per_simd).map(|(most, _)| *most);
            let lds_bytes = unit.lds_bytes / unit.lds_granule / blocks * unit.lds_granule;
            NextOccupancy {
                waves_per_simd,
                vgprs: (by_vgprs < wanted).then(|| unit.vgprs / unit.vgpr_granule / waves_per_simd * unit.vgpr_granule),
                sgprs: if by_sgprs < wanted { sgprs } else { None },
                lds_bytes: (by_lds < wanted).then(|| lds_bytes.saturating_sub(unit.reserved_lds_bytes)),
            }
        });
        Some(Occupancy {
            waves_per_simd,
            max_waves_per_simd: unit.most_waves,
            limited_by: if waves_per_simd == unit.most_waves { LimitedBy::None } else { first },
            block,
            blocks_per_unit: waves / block_waves * unit.per_reported_unit,
            next,
        })
    }
}

impl KernelInfo {
    pub(super) fn resources(&self) -> Resources {
        Resources {
            vgprs: self.vgprs,
            allocated_vgprs: self.allocated_vgprs,
            sgprs: Some(self.sgprs),
            spills: Some(self.vgpr_spills.saturating_add(self.sgpr_spills)),
            scratch_bytes: self.scratch_bytes,
            limits: UnitLimits::of_amd(&self.arch, self.wave_size, self.cu_mode),
        }
    }

    /// Its occupancy with blocks of `block` threads and `shared` bytes of dynamic shared memory. With no block, it is
    /// counted for the largest, as the compiler does. `None` on a GPU whose limits are not known.
    pub fn occupancy_for(&self, block: Option<u32>, shared: u32) -> Result<Option<Occupancy>> {
        let name = &self.name;
        let most = if self.max_block == 0 { 1024 } else { self.max_block };
        let threads = block.unwrap_or(most);
        let lds_bytes = self.lds_bytes.saturating_add(shared);
        require!((1..=most).contains(&threads), "{name} takes blocks of 1 to {most} threads, and not {threads}");
        let resources = self.resources();
        // A block reaches only half of a workgroup processor's.
        let room =
            resources.limits.map_or(u32::MAX, |unit| if unit.has_sgpr_limit { unit.lds_bytes } else { 64 << 10 });
        require!(lds_bytes <= room, "{name} would have {lds_bytes} bytes of LDS, and {} allows {room}", self.arch);
        Ok(resources.occupancy(threads, lds_bytes, block.is_some()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::Rng;

    fn on(arch: &str, vgprs: u32, sgprs: u32) -> Resources {
        let limits = UnitLimits::of_amd(arch, if arch.starts_with("gfx1") { 32 } else { 64 }, false);
        Resources { vgprs, allocated_vgprs: vgprs, sgprs: Some(sgprs), spills: None, scratch_bytes: 0, limits }
    }

    #[test]
    fn each_resource_can_be_the_limit() {
        for (resources, block, lds_bytes, expected) in [
            (on("gfx942", 64, 20), 256, 0, (8, LimitedBy::None)),
            (on("gfx942", 65, 20), 256, 0, (7, LimitedBy::Vgprs)),
            (on("gfx942", 65, 20), 1024, 0, (4, LimitedBy::Vgprs)),
            (on("gfx908", 8, 90), 256, 0, (8, LimitedBy::Sgprs)),
            (on("gfx908", 8, 20), 128, 0, (8, LimitedBy::Block)),
            // Three would fit but for the granule.
            (on("gfx90a", 8, 20), 256, 21_600, (2, LimitedBy::Lds)),
            (on("gfx950", 8, 20), 256, 40_960, (4, LimitedBy::Lds)),
            (on("gfx1100", 97, 106), 256, 0, (12, LimitedBy::Vgprs)),
        ] {
            let found = resources.occupancy(block, lds_bytes, true).unwrap();
            assert_eq!((found.waves_per_simd, found.limited_by), expected, "{resources:?}");
        }
        assert_eq!(on("gfx1250", 8, 8).occupancy(256, 0, true), None);
    }

    #[test]
    fn the_advice_gives_what_it_says_and_asks_no_more_than_it_must() {
        let mut random = <rand::rngs::StdRng as rand::SeedableRng>::seed_from_u64(16);
        for case in 0..20_000 {
            let arch = ["gfx908", "gfx942", "gfx950", "gfx1030", "gfx1201"][case % 5];
            let [vgprs, sgprs, block] = [256, 106, 1024].map(|most| random.random_range(1..=most));
            let lds_bytes = random.random_range(0..65536) >> random.random_range(0..6);
            let is_known = case % 2 == 0;
            let now = on(arch, vgprs, sgprs).occupancy(block, lds_bytes, is_known).unwrap();
            let Some(next) = now.next else {
                assert!(matches!(now.limited_by, LimitedBy::None | LimitedBy::Block), "{now:?}");
                continue;
            };
            let advice = [next.vgprs, next.sgprs, next.lds_bytes];
            let waves_with = |raised: Option<usize>| {
                let [vgprs, sgprs, lds_bytes] = [0, 1, 2].map(|place| {
                    advice[place]
                        .map_or([vgprs, sgprs, lds_bytes][place], |most| most + u32::from(raised == Some(place)))
                });
                on(arch, vgprs, sgprs).occupancy(block, lds_bytes, is_known).unwrap().waves_per_simd
            };
            assert!(next.waves_per_simd > now.waves_per_simd && waves_with(None) >= next.waves_per_simd, "case {case}");
            for place in (0..3).filter(|&place| advice[place].is_some()) {
                assert_eq!(waves_with(Some(place)), now.waves_per_simd, "case {case}");
            }
        }
    }
}
