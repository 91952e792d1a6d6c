//! A folder with tests/kernels/planted.hip, and a space of some of its kinds.

use crate::common::Folder;
use serde_json::Value;
use std::os::unix::fs::PermissionsExt;

pub const TUNE: &str = "tune t.toml --device cpu --max-time 0.05 --timeout 2 --majority";
pub const REFERENCE: &str =
    "[buffers]\nunused = 'u8:1'\nx = 'f32:100'\n[[step]]\nop = 'a * 2'\nargs = ['x']\nout = 'y'";
pub const BY_REFERENCE: &str = "reference = 'plain.toml'";

pub fn space(kinds: &str, check: &str) -> String {
    let buffers = "x = 'f32:100'\ny = 'f32:100:out'\nworkspace = 'f32:100'";
    let step =
        "kernel = 'planted.hip'\nentry = 'twice'\ngrid = 2\nblock = 64\nargs = ['x', 'y', 'workspace', 'i32=100']";
    let kinds: Vec<_> = kinds.split(' ').collect();
    format!("[buffers]\n{buffers}\n[[step]]\n{step}\n[tune]\n{check}\n[tune.space]\nKIND = {kinds:?}")
}

pub fn project(kinds: &str, check: &str) -> Folder {
    Folder::with(&[
        ("planted.hip", include_str!("../kernels/planted.hip")),
        ("plain.toml", REFERENCE),
        ("t.toml", &space(kinds, check)),
    ])
}

pub fn statuses(report: &Value) -> String {
    let results = report["results"].as_array().unwrap();
    Vec::from_iter(results.iter().map(|result| result["status"].as_str().unwrap())).join(" ")
}

pub fn error(report: &Value, place: usize) -> &str {
    report["results"][place]["error"].as_str().unwrap()
}

/// A compiler that runs `script` first. The source is `"$TMPDIR"/*/kernel.cpp`.
pub fn compiler(folder: &Folder, script: &str) -> std::path::PathBuf {
    // The folder's name makes it unlike any compiler in the cache.
    folder.write("cxx", format!("#!/bin/sh\n# {}\n{script}\nexec c++ \"$@\"", folder.path("").display()));
    std::fs::set_permissions(folder.path("cxx"), std::fs::Permissions::from_mode(0o755)).unwrap();
    folder.path("cxx")
}

/// A space of an op, with `axes` axes of the values 1 to 10.
pub fn wide(axes: usize, restrict: &str) -> String {
    let axes: String = (0..axes).map(|axis| format!("\nP{axis} = {:?}", Vec::from_iter(1..=10))).collect();
    format!("[[step]]\nop = 'copy'\nargs = ['f32:4']\n[tune]\nrestrict = [{restrict}]\n[tune.space]{axes}")
}

pub fn names(report: &Value) -> Vec<&str> {
    report["results"].as_array().unwrap().iter().map(|result| result["name"].as_str().unwrap()).collect()
}
