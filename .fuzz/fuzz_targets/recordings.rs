//! Kernel Tuner's caches and T4 results.
#![no_main]

use hiptime::sampling::{Recording, race_with};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    if let Ok(recording) = Recording::open(&file) {
        drop(race_with(&mut recording.clone(), recording.len(), &Default::default()));
    }
});
