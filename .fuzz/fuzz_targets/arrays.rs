//! .npy, .npz and .safetensors files.
#![no_main]

use hiptime::{BufferSpec, fuzzing};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for extension in [".npy", ".npz", ".safetensors"] {
        let file = tempfile::NamedTempFile::with_suffix(extension).unwrap();
        std::fs::write(&file, bytes).unwrap();
        let specs = ["", ":bf16", ":a:i8"].map(|rest| format!("{}{rest}", file.path().display()).parse::<BufferSpec>());
        // A device's memory is what limits a larger one.
        specs.iter().flatten().filter(|spec| spec.shape().elements() < 1 << 20).for_each(fuzzing::read_values);
    }
});
