//! Finding runtimes and compilers on this machine.

use crate::text::variable;
use hip_sys::libloading;
use std::ffi::{CStr, OsStr, c_int, c_void};
use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::FromRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// The loaded library whose file name starts with `name`.
pub fn already_loaded(name: &str) -> Option<PathBuf> {
    all_loaded(name).next()
}

pub fn all_loaded(name: &str) -> impl Iterator<Item = PathBuf> {
    unsafe extern "C" fn collect(info: *mut libc::dl_phdr_info, _: usize, paths: *mut c_void) -> c_int {
        // SAFETY: the loader passes a valid record, and `paths` is the vector below.
        unsafe {
            if !(*info).dlpi_name.is_null() {
                let path = OsStr::from_bytes(CStr::from_ptr((*info).dlpi_name).to_bytes());
                (*paths.cast::<Vec<PathBuf>>()).push(path.into());
            }
        }
        0
    }
    let mut paths = Vec::<PathBuf>::new();
    // SAFETY: `collect` only appends to `paths`.
    unsafe { libc::dl_iterate_phdr(Some(collect), (&raw mut paths).cast()) };
    paths.into_iter().filter(move |path| starts_with(path, name))
}

fn starts_with(path: &Path, name: &str) -> bool {
    path.file_name().is_some_and(|file| file.as_bytes().starts_with(name.as_bytes()))
}

/// Where CUDA's libraries may be.
pub fn cuda_folders() -> Vec<PathBuf> {
    let mut folders =
        Vec::from_iter(["lib64", "lib"].iter().flat_map(|lib| under_variables(&["CUDA_HOME", "CUDA_PATH"], lib)));
    let in_wheels = |root: PathBuf| ["nvidia/cu13/lib", "nvidia/cuda_nvrtc/lib"].map(|folder| root.join(folder));
    folders.extend(site_packages().into_iter().flat_map(in_wheels));
    folders.extend(under_variables(&["CONDA_PREFIX"], "lib"));
    let toolkits = ["/usr/local/cuda".into(), "/opt/cuda".into()]
        .into_iter()
        .chain(entries_named(Path::new("/usr/local"), "cuda-"));
    folders.extend(toolkits.map(|toolkit: PathBuf| toolkit.join("lib64")));
    folders
}

/// The entries of `folder` whose names start with `name`, the highest version first.
pub fn entries_named(folder: &Path, name: &str) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).filter(|path| starts_with(path, name)).collect();
    paths.sort_by_cached_key(|path| std::cmp::Reverse((version_of(path), path.clone())));
    paths
}

/// The numbers in a file's name, so that 6.10 comes after 6.9.
fn version_of(path: &Path) -> Vec<u64> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.split(|c: char| !c.is_ascii_digit()).filter_map(|number| number.parse().ok()).collect()
}

/// `rest` under each of these variables' folders.
pub fn under_variables(names: &[&str], rest: &str) -> Vec<PathBuf> {
    names.iter().filter_map(|name| variable(name)).map(|root| Path::new(&root).join(rest)).collect()
}

static INTERPRETERS_FOLDERS: OnceLock<Vec<PathBuf>> = OnceLock::new();

/// Says where the Python that runs in this process imports from. Its executable cannot tell: in a virtual environment
/// that is the base interpreter.
pub fn set_package_folders(folders: Vec<PathBuf>) {
    INTERPRETERS_FOLDERS.get_or_init(|| folders);
}

/// The package folders of this process's Python, of the active environment, and of the one that this program is installed in.
pub fn site_packages() -> Vec<PathBuf> {
    let mut roots = under_variables(&["VIRTUAL_ENV", "CONDA_PREFIX"], "lib");
    let programs = std::env::current_exe().ok().into_iter().chain(find_program("python3"));
    roots.extend(programs.filter_map(|program| Some(program.parent()?.parent()?.join("lib"))));
    roots.extend(under_variables(&["HOME"], ".local/lib"));
    roots.push("/usr/local/lib".into());
    let versions = roots.iter().flat_map(|root| entries_named(root, "python3"));
    let found = versions.flat_map(|version| ["site-packages", "dist-packages"].map(|name| version.join(name)));
    INTERPRETERS_FOLDERS.get().into_iter().flatten().cloned().chain(found).collect()
}

/// Tells one build of a program or library from another, wherever it is installed: its length, and the hash of its
/// start, where a large binary has its build id.
pub fn file_identity(path: &Path) -> Option<(u64, String)> {
    let (file, length) = crate::text::open_file(path).ok()?;
    Some((length, blake3::Hasher::new().update_reader(file.take(256 << 10)).ok()?.finalize().to_string()))
}

/// A file with no name on any disk, for what can only be read by a path.
pub(crate) fn file_in_memory(contents: &[u8]) -> std::io::Result<File> {
    // SAFETY: the name is a C string, and nothing else owns the new descriptor.
    let mut file = match unsafe { libc::memfd_create(c"hiptime".as_ptr(), libc::MFD_CLOEXEC) } {
        -1 => return Err(std::io::Error::last_os_error()),
        descriptor => unsafe { File::from_raw_fd(descriptor) },
    };
    file.write_all(contents)?;
    Ok(file)
}

/// The cause of a failed load, which libloading may keep one level down.
pub fn load_failure(error: &libloading::Error) -> String {
    std::error::Error::source(error).map_or_else(|| error.to_string(), ToString::to_string)
}

/// The loaded library that holds the code at `address`.
pub fn containing(address: usize) -> Option<PathBuf> {
    // SAFETY: an all-zero record is valid, and dladdr leaves a C string or null in it.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        let found = libc::dladdr(address as *const c_void, &mut info) != 0 && !info.dli_fname.is_null();
        std::path::absolute(OsStr::from_bytes(found.then(|| CStr::from_ptr(info.dli_fname))?.to_bytes())).ok()
    }
}

/// A name with a slash in it is a path, and any other is looked for in PATH.
pub(super) fn find_program(name: &str) -> Option<PathBuf> {
    let can_run = |path: &PathBuf| path.metadata().is_ok_and(|file| file.is_file() && file.mode() & 0o111 != 0);
    let found = match name.contains('/') {
        true => Some(name.into()).filter(can_run),
        false => std::env::split_paths(&std::env::var_os("PATH")?).map(|folder| folder.join(name)).find(can_run),
    };
    std::path::absolute(found?).ok()
}

/// The system's C++ compiler.
pub(super) fn host_compiler() -> Option<PathBuf> {
    match variable("HIPTIME_CXX") {
        Some(name) => find_program(&name),
        None => variable("CXX").iter().map(String::as_str).chain(["c++", "g++", "clang++"]).find_map(find_program),
    }
}

#[test]
fn versions_sort_as_numbers() {
    let folder = tempfile::tempdir().unwrap();
    let names = ["libx64.so.10", "libx64.so.6.10.1", "libx64.so.6.9.40", "libx64.so.6", "libx64.so"];
    names.iter().for_each(|name| std::fs::write(folder.path().join(name), "").unwrap());
    assert_eq!(entries_named(folder.path(), "libx64.so"), names.map(|name| folder.path().join(name)));
}
