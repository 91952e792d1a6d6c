//! Compiles library/ as a shared library. Cargo has no stable way for one crate to embed another's.

use std::env::var;
use std::path::Path;
use std::process::Command;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=library");
    println!("cargo::rerun-if-changed=src/protocol.rs");
    let (target, library) = (var("TARGET")?, Path::new(&var("OUT_DIR")?).join("preload.so"));
    // ROCm runs nowhere else.
    if !(target.starts_with("x86_64-") && target.ends_with("-linux-gnu")) {
        return Ok(std::fs::write(library, "")?);
    }
    let mut rustc = Command::new(var("RUSTC")?);
    rustc.args(["library/lib.rs", "--crate-type=cdylib", "--edition=2024", "--cfg=standalone", "--target", &target]);
    rustc.args(["-Copt-level=2", "-Clto", "-Cpanic=abort", "-Cstrip=symbols", "-o"]).arg(library);
    rustc.args(var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    if rustc.status()?.success() { Ok(()) } else { Err("the preloaded library did not compile".into()) }
}
