//! Which code runs on which AMD GPU.

/// The processors that each generic target covers, by the start of their names.
const GENERIC: [(&str, &[&str]); 6] = [
    ("gfx9-generic", &["gfx900", "gfx902", "gfx904", "gfx906", "gfx909", "gfx90c"]),
    ("gfx9-4-generic", &["gfx942", "gfx950"]),
    ("gfx10-1-generic", &["gfx101"]),
    ("gfx10-3-generic", &["gfx103"]),
    ("gfx11-generic", &["gfx110", "gfx115"]),
    ("gfx12-generic", &["gfx120"]),
];

/// How closely `code` fits `device`, higher being closer, or `None` if it cannot run there.
///
/// Both read like `gfx90a:xnack-`. A feature that the code leaves out fits either setting.
pub(super) fn fit(code: &str, device: &str) -> Option<(bool, usize)> {
    let (mut code, mut device) = (code.split(':'), device.split(':'));
    let (wanted, processor) = (code.next()?, device.next()?);
    let covers =
        |(name, members): &(&str, &[&str])| *name == wanted && members.iter().any(|start| processor.starts_with(start));
    let features_agree = code.clone().all(|feature| device.clone().any(|has| has == feature));
    (features_agree && (wanted == processor || GENERIC.iter().any(covers)))
        .then_some((wanted == processor, code.count()))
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
