//! A source and its headers with only what the kernels use, for a compiler that cannot take the rest.
//!
//! Declarations are kept by name, so each overload and specialisation of a name that is used stays.

use super::Code;
use super::compiler::write;
use super::host_code::without_host_code;
use super::macros::{Macros, pasted_parts};
use super::names::demangle;
use super::outline::{Needed, host_method_bodies, one_reading, outline};
use super::source::macro_name;
use super::sources::{Sources, line_directive};
use super::tokens::{blank, directives, without_prose, words};
use crate::error::{Error, Result};
use std::collections::{HashMap, HashSet};
use std::path::{Component, Path, PathBuf};
use tempfile::TempDir;

/// How the headers of libraries for host code start. Any other that is missing may set a kernel's macros.
const HOST_LIBRARIES: [&str; 26] = [
    "cuda_runtime",
    "cuda.h",
    "GL/",
    "glad/",
    "GLFW/",
    "vulkan/",
    "hipblas",
    "rocblas",
    "hipfft",
    "rocfft",
    "hipsparse",
    "rocsparse",
    "hipsolver",
    "rocsolver",
    "rccl",
    "miopen",
    "roctracer",
    "roctx",
    "hip/hip_ext.h",
    "hip/hiprtc.h",
    "torch/",
    "ATen/",
    "c10/",
    "pybind11/",
    "Python.h",
    "mpi.h",
];

/// These set no macro of a kernel's, so one that does not use them compiles where they are not installed.
const TEMPLATE_LIBRARIES: [&str; 4] = ["hipcub/", "cub/", "rocprim/", "thrust/"];

pub(super) struct DeviceCode {
    pub code: Code,
    /// Whether anything was left out.
    pub is_smaller: bool,
    /// The headers of host libraries, which are taken as empty.
    pub skipped_headers: Vec<String>,
    _headers: TempDir,
}

impl DeviceCode {
    pub fn new(code: &Code, sources: &Sources, entries: &[Option<String>]) -> Result<Self> {
        let machine = |error| Error::Machine(format!("cannot make a folder to compile in: {error}; check TMPDIR"));
        let folder = crate::privacy::temporary_folder().map_err(machine)?;
        let copy_of = |path: &Path| -> Result<PathBuf> {
            let whole = std::path::absolute(path).map_err(machine)?;
            Ok(folder.path().join("files").join(whole.strip_prefix("/").unwrap_or(&whole)))
        };
        let save = |path: PathBuf, text: &str| {
            // A name with enough `..` in it would lead to the user's own file.
            let mut parts = path.strip_prefix(&folder).unwrap_or(&path).components();
            let step =
                |depth: u32, part| if part == Component::ParentDir { depth.checked_sub(1) } else { Some(depth + 1) };
            if parts.try_fold(0, step).is_none() {
                return Ok(());
            }
            std::fs::create_dir_all(path.parent().unwrap_or(&path)).map_err(machine)?;
            write(&path, text)
        };

        let texts = Vec::from_iter(sources.texts().map(String::as_str));
        let kept = used_parts(&texts, &code.defines, entries);
        for (path, &place) in &sources.paths {
            save(copy_of(path)?, &(line_directive(&path.to_string_lossy()) + &kept[place + 1]))?;
        }
        let among = |starts: &[&str]| {
            Vec::from_iter(
                sources.foreign.iter().filter(|name| starts.iter().any(|start| name.starts_with(start))).cloned(),
            )
        };
        let (skipped_headers, optional) = (among(&HOST_LIBRARIES), among(&TEMPLATE_LIBRARIES));
        skipped_headers.iter().try_for_each(|name| save(folder.path().join("absent").join(name), ""))?;
        for name in &optional {
            let if_installed = format!("#if __has_include_next(<{name}>)\n#include_next <{name}>\n#endif\n");
            save(folder.path().join("absent").join(name), &if_installed)?;
        }

        let mut smaller = Code::source(line_directive(&code.name()) + &kept[0]);
        let copies = sources.folders.iter().map(|folder| copy_of(folder)).collect::<Result<Vec<_>>>()?;
        let folders =
            copies.into_iter().chain([folder.path().join("absent")]).chain(code.search_folders().map(Path::to_owned));
        smaller.includes = folders.filter(|folder| folder.is_dir()).collect();
        smaller.defines.clone_from(&code.defines);
        for flag in &code.flags {
            let forced = Path::new(".").join(flag);
            let copy = sources.paths.contains_key(&forced).then(|| copy_of(&forced)).transpose()?;
            smaller.flags.push(copy.map_or_else(|| flag.clone(), |copy| copy.to_string_lossy().into()));
        }
        let is_smaller = kept != texts || !skipped_headers.is_empty() || !optional.is_empty();
        Ok(DeviceCode { code: smaller, is_smaller, skipped_headers, _headers: folder })
    }
}

/// The texts without what the entries cannot reach. Directives stay, and lines keep their numbers.
pub(super) fn used_parts(texts: &[&str], defines: &[(String, String)], entries: &[Option<String>]) -> Vec<String> {
    let texts = Vec::from_iter(texts.iter().map(|text| without_host_code(text)));
    let codes = Vec::from_iter(texts.iter().map(|text| without_prose(text)));
    let readings = Vec::from_iter(codes.iter().map(|code| one_reading(code)));
    let mut macros = Macros::default();
    codes.iter().for_each(|code| macros.read(code));
    defines.iter().for_each(|(name, value)| macros.define(macro_name(name), value));
    let outlines = Vec::from_iter(readings.iter().map(|reading| outline(reading, &macros)));

    let bodies_in = |file: usize| {
        let all = outlines[file].iter().map(|found| host_method_bodies(&readings[file], found.range.clone(), &macros));
        Vec::from_iter(all.flatten())
    };
    let host_bodies = Vec::from_iter((0..texts.len()).map(bodies_in));
    let mut on_device = codes.clone();
    for (code, bodies) in on_device.iter_mut().zip(&host_bodies) {
        bodies.iter().for_each(|body| blank(code, body.clone()));
    }

    let named = Vec::from_iter(entries.iter().flatten().map(|entry| demangle(entry)));
    let wants_all = named.is_empty() || named.len() < entries.len();
    let (mut by_name, mut reached) = (HashMap::<&str, Vec<_>>::new(), Vec::new());
    for (file, outline) in outlines.iter().enumerate() {
        for declaration in outline {
            let place = (file, declaration.range.clone());
            match &declaration.needed {
                Needed::Never => {}
                Needed::Kernel(name) if !wants_all => by_name.entry(name).or_default().push(place),
                Needed::Always | Needed::Kernel(_) => reached.push(place),
                Needed::ByName(names) => {
                    names.iter().for_each(|name| by_name.entry(name).or_default().push(place.clone()))
                }
            }
        }
    }
    let (mut kept, mut seen) = (HashSet::new(), HashSet::new());
    // A range-for calls these without naming them.
    let mut pending = Vec::from_iter(named.iter().map(String::as_str).chain(["begin end"]));
    loop {
        let new = reached.drain(..).filter(|place| kept.insert(place.clone()));
        pending.extend(new.map(|(file, range)| &on_device[file][range]));
        let Some(text) = pending.pop() else { break };
        for word in words(text).filter(|word| seen.insert(*word)) {
            reached.extend(by_name.remove(word).unwrap_or_default());
            pending.extend(macros.bodies(word));
            for part in macros.bodies(word).iter().flat_map(|body| pasted_parts(body)) {
                pending.extend(by_name.keys().filter(|name| name.starts_with(part) || name.ends_with(part)));
            }
        }
    }

    let smaller = |(file, text): (usize, &String)| {
        let mut bytes = text.clone().into_bytes();
        let unused =
            outlines[file].iter().map(|found| &found.range).filter(|&range| !kept.contains(&(file, range.clone())));
        for range in unused.chain(&host_bodies[file]) {
            bytes[range.clone()].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
        }
        for range in directives(&codes[file]) {
            // A loop's pragma goes with its loop.
            let line = &text.as_bytes()[range.clone()];
            let mut parts = words(&codes[file][range.clone()]);
            let is_for_loop = parts.next() == Some("pragma")
                && parts.any(|word| word.contains("unroll") || ["loop", "omp"].contains(&word));
            if !is_for_loop {
                bytes[range].copy_from_slice(line);
            }
        }
        String::from_utf8_lossy(&bytes).into_owned()
    };
    texts.iter().enumerate().map(smaller).collect()
}

#[test]
fn what_the_entry_reaches_stays_on_its_line() {
    let header = "#define CALL(x) scale_##x\nstruct Pool { hipStream_t stream; };\n__device__ int scale_up(int);\n";
    let source = "__global__ void a() { CALL(up)(1); }\n__global__ void b() {\n#pragma unroll\n#if X\nasm();\n#endif\n}\nint main() {}";
    let kept = used_parts(&[source, header], &[], &[Some("a".into())]);
    let lines = |text: &String| text.lines().map(str::trim).collect::<Vec<_>>().join("|");
    assert_eq!(lines(&kept[0]), "__global__ void a() { CALL(up)(1); }|||#if X||#endif||");
    assert_eq!(lines(&kept[1]), "#define CALL(x) scale_##x||__device__ int scale_up(int);");
}
