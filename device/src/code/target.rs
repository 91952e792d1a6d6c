//! Which code runs on which AMD GPU.

use crate::error::{Result, input};

/// The processor of each number in an ELF header's flags.
#[rustfmt::skip]
const PROCESSORS: [(u32, &str); 40] = [
    (0x2c, "900"), (0x2d, "902"), (0x2e, "904"), (0x2f, "906"), (0x30, "908"), (0x31, "909"),
    (0x32, "90c"), (0x33, "1010"), (0x34, "1011"), (0x35, "1012"), (0x36, "1030"), (0x37, "1031"),
    (0x38, "1032"), (0x39, "1033"), (0x3d, "1035"), (0x3e, "1034"), (0x3f, "90a"), (0x40, "940"),
    (0x41, "1100"), (0x42, "1013"), (0x43, "1150"), (0x44, "1103"), (0x45, "1036"), (0x46, "1101"),
    (0x47, "1102"), (0x48, "1200"), (0x49, "1250"), (0x4a, "1151"), (0x4b, "941"), (0x4c, "942"),
    (0x4e, "1201"), (0x4f, "950"), (0x51, "9-generic"), (0x52, "10-1-generic"), (0x53, "10-3-generic"), (0x54, "11-generic"),
    (0x55, "1152"), (0x58, "1153"), (0x59, "12-generic"), (0x5f, "9-4-generic"),
];

/// The processors that each generic target covers, by the start of their names.
const GENERIC: [(&str, &[&str]); 6] = [
    ("gfx9-generic", &["gfx900", "gfx902", "gfx904", "gfx906", "gfx909", "gfx90c"]),
    ("gfx9-4-generic", &["gfx942", "gfx950"]),
    ("gfx10-1-generic", &["gfx101"]),
    ("gfx10-3-generic", &["gfx103"]),
    ("gfx11-generic", &["gfx110", "gfx115"]),
    ("gfx12-generic", &["gfx120"]),
];

/// As people write it: `gfx942`, `GFX90A:xnack-` or `MI300X`.
pub fn parse_target(text: &str) -> Result<String> {
    let lower = text.trim().to_lowercase();
    let products = [
        ("mi100", "gfx908"),
        ("mi21", "gfx90a"),
        ("mi25", "gfx90a"),
        ("mi30", "gfx942"),
        ("mi32", "gfx942"),
        ("mi35", "gfx950"),
    ];
    if let Some((_, target)) = products.iter().find(|(start, _)| lower.starts_with(start) && lower.len() > 4) {
        return Ok((*target).into());
    }
    let mut parts = lower.split(':');
    let number = parts.next().and_then(|processor| processor.strip_prefix("gfx")).unwrap_or_default();
    let is_number = (3..=4).contains(&number.len()) && number.chars().all(|c| c.is_ascii_hexdigit());
    let is_valid = (is_number || PROCESSORS.iter().any(|(_, known)| *known == number))
        && parts.all(|feature| ["xnack+", "xnack-", "sramecc+", "sramecc-"].contains(&feature));
    is_valid
        .then_some(lower)
        .ok_or_else(|| input!("`{text}` is not one AMD architecture; write one like gfx942, gfx1100 or gfx90a:xnack-"))
}

/// How closely `code` fits `device`, higher being closer, or `None` if it cannot run there.
///
/// Both read like `gfx90a:xnack-`. A feature that the code leaves out fits either setting.
pub fn fit(code: &str, device: &str) -> Option<(bool, usize)> {
    let mut code = code.split(':');
    let mut device = device.split(':');
    let wanted = code.next()?;
    let processor = device.next()?;
    let covers =
        |(name, members): &(&str, &[&str])| *name == wanted && members.iter().any(|start| processor.starts_with(start));
    let features_agree = code.clone().all(|feature| device.clone().any(|has| has == feature));
    (features_agree && (wanted == processor || GENERIC.iter().any(covers)))
        .then_some((wanted == processor, code.count()))
}

/// The target that the flags of a code object of version 4 or later name.
pub(super) fn from_elf_flags(flags: u32) -> Result<String> {
    let processor = PROCESSORS.iter().find(|(number, _)| *number == flags & 0xff);
    let (_, processor) = processor
        .ok_or_else(|| input!("the code object names no target, and its ELF flags {flags:#x} are of an unknown GPU"))?;
    let feature = |name: &str, shift: u32| match flags >> shift & 3 {
        2 => format!(":{name}-"),
        3 => format!(":{name}+"),
        _ => String::new(),
    };
    Ok(format!("gfx{processor}{}{}", feature("sramecc", 10), feature("xnack", 8)))
}

#[test]
fn elf_flags_name_the_processor_and_its_features() {
    assert_eq!([0x53f, 0xe4c].map(|flags| from_elf_flags(flags).unwrap()), ["gfx90a", "gfx942:sramecc+:xnack-"]);
    assert!(from_elf_flags(0x5ff).is_err());
}

#[test]
fn exact_beats_generic_and_stated_features_must_agree() {
    let device = "gfx942:sramecc+:xnack-";
    assert!(fit("gfx942:xnack-", device) > fit("gfx942", device));
    assert!(fit("gfx942", device) > fit("gfx9-4-generic:xnack-", device));
    assert!(fit("gfx9-4-generic", device).is_some());
    for unfit in ["gfx942:xnack+", "gfx90a", "gfx9-generic", "gfx94"] {
        assert_eq!(fit(unfit, device), None, "{unfit}");
    }
}
