//! Finds code that may rely on the lanes of a wave running in step, which on the cpu back end they do not.
//!
//! This is only a reason to look: running it with its lanes in another order shows whether it does.

use super::project::Project;
use super::tokens::words;

/// What keeps a compiler from reordering accesses, where a barrier has been left out.
pub(super) const SIGNS: [&str; 4] =
    ["volatile", "__threadfence_block", "__builtin_amdgcn_fence", "__atomic_signal_fence"];

/// The file and the offset of the first sign, if the entry may use shared memory too.
pub(super) fn first_sign(project: &Project, entry: &Option<String>) -> Option<(usize, usize)> {
    let reached = project.reached_from(std::slice::from_ref(entry));
    let texts = reached.iter().map(|&(file, declaration)| project.reading(file, declaration.range.clone()));
    let used = project.expanded_words(texts.clone());
    if !used.contains("__shared__") && !used.contains("HIP_DYNAMIC_SHARED") {
        return None;
    }
    let signs = project.macros.spellings_of(SIGNS);
    reached.iter().zip(texts).find_map(|(&(file, declaration), text)| {
        let sign = words(text).find(|word| signs.contains(word))?;
        Some((file, declaration.range.start + (sign.as_ptr().addr() - text.as_ptr().addr())))
    })
}
