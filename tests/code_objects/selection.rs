//! Which entry of a file runs on which GPU.

use crate::common::{Folder, complaint};
use crate::objects::{self, bundle_of, by_hiprtc, chosen};
use crate::rocm::{assert_mentions, need};

#[test]
fn the_entry_fits_the_processor_and_its_features() {
    let bundle = need!(objects::bundle());
    for (gpu, code) in [
        ("gfx1030", "gfx1030"),
        ("gfx90a:sramecc+:xnack-", "gfx90a:xnack-"),
        ("gfx90a:sramecc-:xnack+", "gfx90a:xnack+"),
    ] {
        assert_eq!(chosen(bundle, "nothing", gpu).unwrap(), code);
    }
}

#[test]
fn code_that_states_a_feature_beats_code_that_takes_either() {
    let (any, stated) = (need!(objects::plain()), need!(by_hiprtc("--offload-arch=gfx90a:xnack+")));
    for bundle in [bundle_of(&[any, &stated]), bundle_of(&[&stated, any])] {
        assert_eq!(chosen(&bundle, "nothing", "gfx90a:sramecc+:xnack+").unwrap(), "gfx90a:xnack+");
        assert_eq!(chosen(&bundle, "nothing", "gfx90a:sramecc+:xnack-").unwrap(), "gfx90a");
    }
}

#[test]
fn when_none_fits_the_files_targets_are_listed() {
    let error = chosen(need!(objects::bundle()), "nothing", "gfx942:sramecc+:xnack-").unwrap_err();
    assert_mentions(error, &["gfx1030", "gfx90a:xnack+", "gfx90a:xnack-", "--offload-arch=gfx942"]);
}

#[test]
fn an_entry_that_hiptime_cannot_read_does_not_hide_one_that_fits() {
    let mut newer = need!(by_hiprtc("--offload-arch=gfx1201"));
    newer[8] = 9;
    let bundle = bundle_of(&[&newer, need!(objects::plain())]);
    assert_eq!(chosen(&bundle, "nothing", "gfx90a").unwrap(), "gfx90a");
    assert_mentions(chosen(&bundle, "nothing", "gfx1201").unwrap_err(), &["gfx90a", "version 11"]);
}

#[test]
fn a_mistyped_entry_gets_the_nearest_name() {
    assert_mentions(chosen(need!(objects::plain()), "revers", "gfx90a").unwrap_err(), &["did you mean `reverse`"]);
}

#[test]
fn the_cpu_says_that_a_code_object_needs_a_gpu() {
    let folder = Folder::with(&[]);
    folder.write("k.co", need!(objects::bundle()));
    let message = complaint(&mut folder.run("kernel k.co --entry nothing --grid 1 --block 64 --device cpu"), 2);
    assert_mentions(message, &["k.co", "needs an AMD GPU", "hiptime inspect"]);
}
