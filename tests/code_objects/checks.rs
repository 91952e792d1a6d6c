//! A launch from the command line is held against the kernel's metadata, which HIP does not do.

use crate::common::{complaint, json};
use crate::objects::{self, by_hiprtc};
use crate::rocm::{Machine, assert_mentions, hipcc, need};

const TRIPLE: &str = "bytes=0000803f0000004000004040";

fn machine_with(object: &[u8]) -> Machine {
    let machine = Machine::with(&[]);
    machine.0.write("k.hsaco", object);
    machine
}

#[test]
fn a_struct_is_passed_by_value() {
    let machine = machine_with(need!(objects::plain()));
    json(
        &mut machine.run(&format!("kernel k.hsaco --entry reverse --grid 2 --block 128 -n 2 f32:256 i32=-2 {TRIPLE}")),
    );
    let log = machine.take_log();
    let expected = [(-2i32).to_le_bytes(), 1f32.to_le_bytes(), 2f32.to_le_bytes(), 3f32.to_le_bytes()].concat();
    let given: Vec<_> = log.launches("reverse").iter().map(|launch| &launch.arguments[8..]).collect();
    assert_eq!(given, [&expected; 3]);
}

#[test]
fn what_does_not_fit_is_named_and_nothing_is_launched() {
    let machine = machine_with(need!(objects::plain()));
    for (words, causes) in [
        ("--block 128 f32:256 i32=1", &["takes 3 arguments", "2 were given"][..]),
        ("--block 128 u64=1 i32=1 TRIPLE", &["argument 0", "pointer"]),
        ("--block 128 f32:256 i64=1 TRIPLE", &["argument 1", "4-byte"]),
        ("--block 128 f32:256 f32:256 TRIPLE", &["argument 1", "the buffer f32:256"]),
        ("--block 128 f32:256 i32=1 bytes=00", &["argument 2", "fields of 12 bytes"]),
        ("--block 256 f32:256 i32=1 TRIPLE", &["256 threads", "at most 128"]),
        ("--block 128 --shared 65000 f32:256 i32=1 TRIPLE", &["65000 dynamic and 1024 static", "65536"]),
    ] {
        let words = format!("kernel k.hsaco --entry reverse --grid 1 {}", words.replace("TRIPLE", TRIPLE));
        assert_mentions(complaint(&mut machine.run(&words), 2), causes);
        assert_eq!(machine.take_log().launches("reverse").len(), 0);
    }
}

#[test]
fn a_partial_block_runs_only_where_the_metadata_allows_it() {
    need!(hipcc());
    let words = "kernel k.hsaco --entry nothing --global 1000 --block 256 -n 1";
    let uniform = machine_with(&need!(by_hiprtc("--offload-arch=gfx90a")));
    assert_mentions(complaint(&mut uniform.run(words), 2), &["no multiple of the block", "-fno-offload-uniform-block"]);

    let cured = machine_with(&need!(by_hiprtc("--offload-arch=gfx90a -fno-offload-uniform-block")));
    json(&mut cured.run(words));
    assert_eq!(cured.take_log().launches("nothing")[0].global, [1000, 1, 1]);
}
