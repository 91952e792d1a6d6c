//! What an instruction's text tells of it.

use crate::results::InstructionClass::{self, *};

/// The first whose start fits a mnemonic gives its class.
const BY_START: [(&[&str], InstructionClass); 11] = [
    (&["v_mfma", "v_smfmac", "v_wmma", "v_swmmac"], Matrix),
    (&["v_"], Valu),
    (&["s_waitcnt_depctr", "s_wait_alu"], Other),
    (&["s_wait"], Wait),
    (&["s_barrier"], Barrier),
    (&["s_branch", "s_cbranch", "s_setpc", "s_swappc", "s_call"], Branch),
    (&["s_load", "s_buffer_load"], ScalarLoad),
    (HINTS_AND_CONTROLS, Other),
    (&["s_"], Salu),
    (&["ds_"], Lds),
    (&["scratch_"], Scratch),
];

#[rustfmt::skip]
const HINTS_AND_CONTROLS: &[&str] = &[
    "s_nop", "s_endpgm", "s_code_end", "s_sleep", "s_setprio", "s_delay_alu", "s_clause", "s_sendmsg", "s_trap", "s_sethalt",
    "s_dcache", "s_icache", "s_gl1", "s_inst_prefetch", "s_set_inst_prefetch", "s_prefetch", "s_denorm_mode", "s_round_mode",
];

/// Where control goes after an instruction.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Next {
    Follows,
    Jumps,
    MayJump,
    Ends,
}

pub(super) struct Decoded {
    pub text: String,
    pub length: usize,
    pub class: InstructionClass,
    /// For a load or a store: whether it is a store, and the bytes that it moves for one lane.
    pub width: Option<(bool, u32)>,
    pub next: Next,
}

impl Decoded {
    pub fn new(text: String, length: usize) -> Self {
        let mnemonic = text.split_whitespace().next().unwrap_or_default();
        let has = |words: &[&str]| words.iter().any(|word| mnemonic.contains(word));
        let fits = |(starts, _): &&(&[&str], _)| starts.iter().any(|start| mnemonic.starts_with(start));
        let is_load = has(&["_load", "_read"]);
        let is_store = has(&["_store", "_write"]);
        let class = match BY_START.iter().find(fits) {
            Some((_, class)) => *class,
            None if is_load || has(&["_sample", "_gather"]) => GlobalLoad,
            None if is_store || has(&["_atomic"]) => GlobalStore,
            None => Other,
        };
        let moves_data =
            matches!(class, GlobalLoad | GlobalStore | ScalarLoad | Lds | Scratch) && (is_load || is_store);
        let addresses = if has(&["read2", "write2", "_2addr"]) { 2 } else { 1 };
        let width =
            mnemonic.split('_').find_map(bytes_of).filter(|_| moves_data).map(|bytes| (is_store, addresses * bytes));
        let next = match mnemonic {
            "s_branch" => Next::Jumps,
            _ if mnemonic.starts_with("s_cbranch") => Next::MayJump,
            _ if has(&["s_endpgm", "s_setpc"]) => Next::Ends,
            _ => Next::Follows,
        };
        Decoded { text, length, class, width, next }
    }
}

/// The bytes that a part of a mnemonic names, as `dwordx4`, `b128` and `ushort` do.
fn bytes_of(part: &str) -> Option<u32> {
    match part {
        "byte" | "ubyte" | "sbyte" => Some(1),
        "short" | "ushort" | "sshort" => Some(2),
        "dword" => Some(4),
        _ => match part.strip_prefix("dwordx") {
            Some(words) => Some(4 * words.parse::<u32>().ok()?),
            None => Some(part.strip_prefix(['b', 'u', 'i'])?.parse::<u32>().ok()? / 8),
        },
    }
}

#[test]
fn both_families_of_mnemonics_have_their_classes_and_widths() {
    for (text, class, width) in [
        ("global_load_dwordx4 v[0:3], v[4:5], off", GlobalLoad, Some((false, 16))),
        ("global_load_d16_hi_b16 v0, v1, s[0:1]", GlobalLoad, Some((false, 2))),
        ("buffer_store_b96 v[0:2], off, s[0:3], 0", GlobalStore, Some((true, 12))),
        ("global_atomic_add_f32 v0, v1, s[0:1]", GlobalStore, None),
        ("ds_read2st64_b64 v[0:3], v4", Lds, Some((false, 16))),
        ("ds_store_2addr_b32 v0, v1, v2", Lds, Some((true, 8))),
        ("ds_bpermute_b32 v0, v1, v2", Lds, None),
        ("s_load_b256 s[0:7], s[0:1], null", ScalarLoad, Some((false, 32))),
        ("v_readlane_b32 s0, v0, 1", Valu, None),
        ("v_wmma_f32_16x16x16_f16 v[0:7], v[8:15], v[16:23], v[0:7]", Matrix, None),
        ("s_wait_loadcnt 0x0", Wait, None),
        ("buffer_gl0_inv", Other, None),
    ] {
        let decoded = Decoded::new(text.into(), 4);
        assert_eq!((decoded.class, decoded.width), (class, width), "{text}");
    }
}
