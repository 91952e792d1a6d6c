//! Whether a source needs `sm_90a`, which has Hopper's own instructions. No other source gets it: it also lifts the
//! limit on static shared memory, so a tuning's winner might not build for the `sm_90` of the user's project.

use crate::code::compiler::Unit;

pub(super) const PLAIN: &str = "sm_90";
pub(super) const SPECIFIC: &str = "sm_90a";

/// The macros by which a source chooses those instructions where it may have them.
const MACROS: [&str; 2] = ["__CUDA_ARCH_FEAT_SM90_ALL", "__CUDA_ARCH_SPECIFIC__"];
/// How the assembler refuses such an instruction, and how libcu++ does.
const REFUSALS: [&str; 2] = ["not supported on .target 'sm_90'", "SM_90a"];

pub(super) fn is_asked_for(unit: &Unit) -> bool {
    let embedded = unit.code.headers.iter().filter(|(name, _)| unit.sources.mention(name));
    let mut texts = unit.sources.texts().map(String::as_str).chain(embedded.map(|(_, text)| *text));
    texts.any(|text| MACROS.iter().any(|name| text.contains(name)))
}

pub(super) fn is_missed_in(log: &str) -> bool {
    REFUSALS.iter().any(|refusal| log.contains(refusal))
}
