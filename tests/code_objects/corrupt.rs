//! Truncated and corrupt files are refused as bad input: the runtime would read past their end.

use crate::objects::{self, ZLIB, ZSTD, bundle_of, compressed, inspect};
use crate::rocm::{assert_mentions, need};
use hiptime::Error;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, TestRng, TestRunner};

fn seeded(cases: u32) -> TestRunner {
    let config = Config { cases, failure_persistence: None, ..Default::default() };
    let rng = TestRng::deterministic_rng(config.rng_algorithm);
    TestRunner::new_with_rng(config, rng)
}

/// A file of each kind. Each ends with bytes that matter.
fn files() -> Option<Vec<Vec<u8>>> {
    let object = objects::plain()?;
    let bundle = bundle_of(&[object]);
    let packed = [(1, ZLIB), (1, ZSTD), (2, ZSTD), (3, ZLIB)];
    let packed = packed.map(|(version, method)| compressed(&bundle, version, method, bundle.len()));
    Some([vec![object.to_vec(), bundle], packed.to_vec()].concat())
}

#[test]
fn a_file_cut_anywhere_is_refused() {
    for (kind, file) in need!(files()).into_iter().enumerate() {
        let near_an_end = |length: &usize| *length < 128 || file.len() - length < 128;
        for length in (0..file.len()).filter(|length| near_an_end(length) || length % 37 == 0) {
            let outcome = inspect(&file[..length]);
            assert!(matches!(outcome, Err(Error::Input(_))), "file {kind}, {length} of {} bytes", file.len());
        }
    }
}

#[test]
fn overwritten_bytes_give_a_refusal_or_a_sane_description() {
    let files = need!(files());
    // Headers and metadata are at the two ends, and the extremes are what break sizes and offsets.
    let bytes = prop_oneof![Just(0), Just(0xff), Just(0x7f), any::<u8>()];
    let edit = (any::<Index>(), prop_oneof![Just(64), Just(2048), Just(usize::MAX)], any::<bool>(), 1..9usize, bytes);
    let damage = (any::<Index>(), prop::collection::vec(edit, 1..4));
    let outcome = seeded(4000).run(&damage, |(which, edits)| {
        let mut file = which.get(&files).clone();
        for (place, reach, from_end, length, byte) in edits {
            let place = place.index(reach.min(file.len()));
            let start = if from_end { file.len() - 1 - place } else { place };
            file.iter_mut().skip(start).take(length).for_each(|old| *old = byte);
        }
        match inspect(&file) {
            Ok(kernels) => {
                let mut arguments = kernels.iter().flat_map(|kernel| &kernel.args);
                prop_assert!(arguments.all(|argument| argument.offset + argument.size <= 1 << 20));
            }
            Err(error) => prop_assert!(matches!(error, Error::Input(_)), "{error:?}"),
        }
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn false_claims_of_size_are_refused() {
    let bundle = bundle_of(&[need!(objects::plain())]);
    for method in [ZLIB, ZSTD] {
        for (claimed, cause) in
            [(1 << 50, "the limit is"), (2 << 30, "length it claims"), (bundle.len() - 1, "corrupt")]
        {
            assert_mentions(inspect(&compressed(&bundle, 3, method, claimed)).unwrap_err(), &[cause]);
        }
    }
    // The count of entries, then the first one's offset, size and id's length.
    for field in [24, 32, 40, 48] {
        let mut wrong = bundle.clone();
        wrong[field..][..8].fill(0xff);
        assert_mentions(inspect(&wrong).unwrap_err(), &["corrupt"]);
    }
    assert_mentions(inspect(&compressed(&bundle, 4, ZLIB, bundle.len())).unwrap_err(), &["version 4"]);
    assert_mentions(inspect(&compressed(&bundle, 2, 7, bundle.len())).unwrap_err(), &["method 7"]);
}

#[test]
fn metadata_that_names_a_kernel_the_object_lacks_is_refused() {
    let mut object = need!(objects::plain()).to_vec();
    // The note comes before the table of symbols.
    let in_note = object.windows(10).position(|bytes| bytes == b"reverse.kd").unwrap();
    object[in_note] = b'p';
    assert_mentions(inspect(&object).unwrap_err(), &["corrupt", "reverse"]);
}
