//! A kernel as Triton leaves it in its cache: a code object with a JSON file beside it.

use crate::common::{complaint, json};
use crate::rocm::{Machine, assert_mentions, hiprtc, need, or_skip, run};
use std::process::Command;

const SCRIPT: &str = r#"
import pathlib, shutil, triton, triton.language as tl
from triton.backends.compiler import GPUTarget

@triton.jit
def row_sums(x, out, columns, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    row = tl.load(x + tl.program_id(0) * columns + at, mask=at < columns, other=0.0)
    tl.store(out + tl.program_id(0), tl.sum(row))

signature = {"x": "*fp32", "out": "*fp32", "columns": "i32", "BLOCK": "constexpr"}
source = triton.compiler.ASTSource(row_sums, signature, {"BLOCK": 1024})
kernel = triton.compile(source, target=GPUTarget("hip", "gfx942", 64), options={"num_warps": 2})
for suffix in ("hsaco", "json"):
    shutil.copy(next(pathlib.Path("triton-cache").glob(f"*/row_sums.{suffix}")), ".")
print(kernel.metadata.shared)
"#;

fn python() -> Option<std::ffi::OsString> {
    let has_triton = |python: &_| {
        Command::new(python).args(["-c", "import triton"]).output().is_ok_and(|output| output.status.success())
    };
    or_skip(std::env::var_os("HIPTIME_TEST_PYTHON").filter(has_triton), "a Python with triton, in HIPTIME_TEST_PYTHON")
}

#[test]
fn tritons_json_gives_the_block_the_lds_and_the_trailing_pointers() {
    let (python, hiprtc, machine) = (need!(python()), need!(hiprtc()), Machine::with(&[("make.py", SCRIPT)]));
    let mut make = Command::new(python);
    make.arg("make.py").current_dir(machine.0.path("")).env("TRITON_CACHE_DIR", machine.0.path("triton-cache"));
    let shared_bytes: usize = run(&mut make).trim().parse().unwrap();
    assert!(shared_bytes > 0);
    let kernel = |words: &str| {
        let mut command = machine.run(&format!("kernel row_sums.hsaco --grid 8 -n 1 f32:8x1000 f32:8 {words}"));
        command.env("HIPTIME_STANDIN_ARCH", "gfx942:sramecc+:xnack-").env("HIPTIME_HIPRTC_LIBRARY", &hiprtc);
        command
    };

    let described = json(&mut machine.run("inspect row_sums.hsaco"))["kernels"][0].take();
    assert_eq!([&described["name"], &described["arch"]], ["row_sums", "gfx942"]);
    let kinds: Vec<_> = described["args"].as_array().unwrap().iter().map(|argument| &argument["kind"]).collect();
    assert_eq!(kinds, ["pointer", "pointer", "value", "pointer", "pointer"]);

    json(&mut kernel("i32=1000"));
    let launch = machine.take_log().launches("row_sums")[0].clone();
    assert_eq!((launch.global, launch.block, launch.shared_bytes), ([1024, 1, 1], [128, 1, 1], shared_bytes));
    assert_eq!(launch.arguments[16..], [&1000u32.to_le_bytes()[..], &[0; 20]].concat());

    assert_mentions(complaint(&mut kernel("i32=1000 i32=1024"), 2), &["3 arguments besides Triton's own", "constexpr"]);
    assert_mentions(complaint(&mut kernel("i32=1000 --block 256"), 2), &["a block of 128"]);

    let mut metadata: serde_json::Value =
        serde_json::from_slice(&std::fs::read(machine.0.path("row_sums.json")).unwrap()).unwrap();
    metadata["global_scratch_size"] = 256.into();
    machine.0.write("row_sums.json", metadata.to_string());
    json(&mut kernel("i32=1000"));
    let arguments = machine.take_log().launches("row_sums")[0].arguments.clone();
    assert_eq!([&arguments[24..32], &arguments[32..]].map(|pointer| pointer == [0; 8]), [false, true]);

    machine.0.write("row_sums.json", &metadata.to_string()[..metadata.to_string().len() - 1]);
    assert_mentions(complaint(&mut kernel("i32=1000"), 2), &["row_sums.json", "corrupt"]);
}
