//! The real NVRTC, and a stand-in for the driver. HIPTIME_TEST_CUDA is a prefix that has NVRTC and CUDA's headers.
#![allow(dead_code)]

use crate::common::{Folder, skipping::skip};
use assert_cmd::Command;
use std::path::{Path, PathBuf};

/// The stand-in's two devices.
pub const DEVICES: [(&str, &str); 2] = [("cuda:0", "sm_80"), ("cuda:1", "sm_90")];

pub struct Rig {
    pub folder: Folder,
    pub prefix: PathBuf,
    pub driver: PathBuf,
}

pub fn in_tree(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

impl Rig {
    pub fn new(files: &[(&str, &str)]) -> Option<Self> {
        Self::with_driver(12090, files)
    }

    /// Each rig has its own driver, so that no state is shared, and its own cache, so that NVRTC really runs.
    pub fn with_driver(version: u32, files: &[(&str, &str)]) -> Option<Self> {
        let Some(prefix) = std::env::var_os("HIPTIME_TEST_CUDA").map(PathBuf::from) else {
            skip("NVRTC and CUDA's headers, in the prefix HIPTIME_TEST_CUDA (see docs/reference/cuda.md)");
            return None;
        };
        let folder = Folder::with(files);
        let driver = folder.path("libcuda.so.1");
        let mut compiler = Command::new("c++");
        compiler.args(["-std=c++17", "-shared", "-fPIC", &format!("-DVERSION={version}")]);
        for target in std::fs::read_dir(prefix.join("targets")).expect("HIPTIME_TEST_CUDA has no `targets`") {
            compiler.arg("-I").arg(target.unwrap().path().join("include"));
        }
        compiler.arg(in_tree("tests/cuda/driver.cpp")).arg("-o").arg(&driver).assert().success();
        Some(Rig { folder, prefix, driver })
    }

    /// The command with these words, on cuda:0 unless they name a device.
    pub fn run(&self, words: &str) -> Command {
        let mut command = self.folder.run(words);
        command.env("HIPTIME_DEVICE", "cuda:0").env("HIPTIME_CUDA_LIBRARY", &self.driver);
        command.env("CUDA_HOME", &self.prefix).env_remove("HIPTIME_NVRTC_LIBRARY");
        command.env("HIPTIME_CACHE_DIR", self.folder.path("cache")).env("STANDIN_LOG", self.folder.path("launches"));
        command
    }

    /// The symbol of each launch since the last call.
    pub fn take_launches(&self) -> Vec<String> {
        let log = std::fs::read_to_string(self.folder.path("launches")).unwrap_or_default();
        self.folder.write("launches", "");
        log.lines().map(String::from).collect()
    }

    /// A cubin that NVRTC made for an earlier command.
    pub fn cached_cubin(&self, kernel: &str) -> Vec<u8> {
        let find = |bytes: &[u8], part: &[u8]| bytes.windows(part.len()).position(|window| window == part);
        let entries = std::fs::read_dir(self.folder.path("cache")).unwrap();
        let mut entries = entries.map(|entry| std::fs::read(entry.unwrap().path()).unwrap());
        let entry = entries.find(|entry| find(entry, format!(".text.{kernel}").as_bytes()).is_some()).unwrap();
        entry[find(&entry, b"\x7fELF").unwrap()..].into()
    }
}
