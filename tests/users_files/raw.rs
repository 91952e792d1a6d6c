//! Raw files, offsets in bytes, and pointers inside buffers.

use crate::common::{Folder, complaint, json};

const KERNEL: &str = "__global__ void pick(const float **table, float *y) { y[threadIdx.x] = *table[threadIdx.x]; }";
const PROGRAM: &str = r#"
[buffers]
x = "x.bin:f32"
table = "table.bin"
y = "f32:2:out"
[pointers]
table.x = 0x1000
[[step]]
kernel = "pick.hip"
grid = 1
block = 2
args = ["table:byte_offset=8", "y"]
[check]
expect.y = "y.bin"
"#;

fn folder() -> Folder {
    let folder = Folder::with(&[("pick.hip", KERNEL), ("pick.toml", PROGRAM), ("empty.bin", "")]);
    folder.write("x.bin", [1f32, 2.0, 3.0, 4.0, 5.0, 6.0].map(f32::to_le_bytes).concat());
    folder.write("table.bin", [0u64, 0x1014, 0x1004].map(u64::to_le_bytes).concat());
    folder.write("y.bin", [6f32, 2.0001].map(f32::to_le_bytes).concat());
    folder
}

#[test]
fn a_raw_file_takes_a_type_and_sizes() {
    let folder = folder();
    json(&mut folder.run("op sum x.bin:F32:2x3 -n 1 --device cpu --dump d"));
    assert_eq!(folder.values::<f32>("d/out.npy"), [6.0, 15.0]);
    for (form, cause) in
        [("x.bin:f32:2x2", "it has 6 f32 elements"), ("pick.hip.bin", "cannot read"), ("empty.bin", "empty")]
    {
        assert!(complaint(&mut folder.run(&format!("op copy {form} --device cpu")), 2).contains(cause), "{form}");
    }
    folder.write("odd.bin", [0; 6]);
    assert!(complaint(&mut folder.run("op copy odd.bin:f32 --device cpu"), 2).contains("not a whole number of f32"));
}

#[test]
fn pointers_are_moved_in_every_copy_of_the_buffers_and_moved_back_for_a_dump() {
    let folder = folder();
    let report = json(
        folder
            .run("run pick.toml --cold --device cpu --max-time 0.02 --dump d")
            .env("HIPTIME_LAST_CACHE_BYTES", "65536"),
    );
    assert_eq!(
        (&report["results"][0]["check"]["passed"], folder.values::<f32>("d/y.npy")),
        (&true.into(), vec![6.0, 2.0])
    );
    assert_eq!(folder.values::<u8>("d/table.npy"), std::fs::read(folder.path("table.bin")).unwrap());
    json(&mut folder.run("compare pick.toml pick.hip --strict --device cpu --max-time 0.02"));
}

#[test]
fn mistakes_are_named() {
    let folder = folder();
    for (right, wrong, cause) in [
        ("table.x", "table.z", "bad.toml:7: unknown buffer `z`"),
        ("table.x", "tabel.x", "did you mean `table`?"),
        ("0x1000", "0", "null pointer"),
        ("0x1000", "0x1000\ntable.y = 0x1010", "`x` and `y` overlap"),
        ("\"y\"]", "\"y:byte_offset=2\"]", "byte 2 is inside an element of f32"),
    ] {
        folder.write("bad.toml", PROGRAM.replace(right, wrong));
        let message = complaint(&mut folder.run("run bad.toml --device cpu"), 2);
        assert!(message.contains(cause), "{message}");
    }
}
