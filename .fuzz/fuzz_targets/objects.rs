//! Bundles, code objects, cubins and PTX.
#![no_main]

use hiptime::{Code, fuzzing, inspect};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    drop(inspect(&Code::object(bytes)));
    fuzzing::nvidia_image(bytes);
});
