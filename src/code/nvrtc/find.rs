//! Where NVRTC and CUDA's headers are.

use crate::code::library::{already_loaded, containing, entries_named, site_packages, under_variables};
use crate::text::variable;
use std::path::{Path, PathBuf};

/// CUDA 13 compiles for nothing older than this.
const OLDEST_IN_13: u32 = 75;

/// `HIPTIME_NVRTC_LIBRARY`, else the first whose code this GPU and this driver can run.
pub(super) fn library(capability: u32, driver_major: u32) -> Option<PathBuf> {
    if let Some(named) = variable("HIPTIME_NVRTC_LIBRARY") {
        return Some(named.into());
    }
    let majors = if driver_major >= 13 && capability >= OLDEST_IN_13 { &[13, 12][..] } else { &[12] };
    let names: Vec<_> = majors.iter().map(|major| format!("libnvrtc.so.{major}")).collect();
    let installed = folders()
        .into_iter()
        .flat_map(|folder| names.iter().map(move |name| folder.join(name)))
        .find(|path| path.is_file());
    installed.or_else(|| names.iter().find_map(|name| already_loaded(name).or_else(|| known_to_loader(name))))
}

fn folders() -> Vec<PathBuf> {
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

fn known_to_loader(name: &str) -> Option<PathBuf> {
    containing(super::api::load(Path::new(name)).ok()?.nvrtcCreateProgram as usize)
}

/// The headers that were installed with `library`. Those of another version may not compile with it.
pub(super) fn headers(library: &Path) -> Option<PathBuf> {
    let in_conda = format!("../targets/{}-linux/include", std::env::consts::ARCH.replace("aarch64", "sbsa"));
    // /usr/include is left out: NVRTC cannot read the C library's headers there.
    let places = ["../include", "../../cuda_runtime/include", &in_conda];
    let folders = places.into_iter().filter_map(|place| library.parent()?.join(place).canonicalize().ok());
    folders.filter(|folder| folder != Path::new("/usr/include")).find(|folder| folder.join("cuda_fp16.h").is_file())
}
