//! The instructions of the kernels that measure peaks.

use crate::common::json;
use crate::rocm::{Machine, hiprtc, need};
use object::{Object, ObjectSection, ObjectSymbol};

/// The words of a kernel that is in the cache.
fn cached_words(machine: &Machine, kernel: &str) -> Vec<u32> {
    let in_entry = |entry: std::fs::DirEntry| {
        let bytes = std::fs::read(entry.path()).ok()?;
        let start = bytes.windows(4).position(|window| window == b"\x7fELF")?;
        let file = object::File::parse(&bytes[start..]).ok()?;
        let symbol = file.symbol_by_name(kernel)?;
        let code = file.section_by_name(".text")?.data_range(symbol.address(), symbol.size()).ok()??;
        Some(code.chunks_exact(4).map(|word| u32::from_le_bytes(word.try_into().unwrap())).collect())
    };
    std::fs::read_dir(machine.0.path("cache")).unwrap().flatten().find_map(in_entry).unwrap()
}

#[test]
fn rdna_pairs_every_multiply_add_of_its_f32_peak() {
    // The top bits of a dual-issue instruction, both of whose operations are v_dual_fmac_f32.
    const PAIR_OF_FMACS: u32 = 0b110010 << 9;
    let library = need!(hiprtc());
    for arch in ["gfx1100", "gfx1201"] {
        let machine = Machine::with(&[]);
        let mut command = machine.run("op copy f32:8 -n 1 --explain");
        command.env("HIPTIME_STANDIN_ARCH", arch).env("HIPTIME_COMPILER", "hiprtc");
        json(command.env("HIPTIME_HIPRTC_LIBRARY", &library));
        let pairs =
            cached_words(&machine, "peak_f32_vector").iter().filter(|&word| word >> 17 == PAIR_OF_FMACS).count();
        // A round has eight steps in each of twelve chains.
        assert_eq!(pairs, 96, "{arch}");
    }
}
