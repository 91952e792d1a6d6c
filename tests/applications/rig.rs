//! The applications, and a folder to run them in.

use crate::common::Folder;
use crate::rocm::{Hipcc, hipcc, run};
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

pub const KERNELS: &str = include_str!("kernels.h");

/// Kept between runs, by the hash of the sources.
fn build(compiler: &Hipcc) -> PathBuf {
    let sources = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/applications");
    let mut hasher = std::hash::DefaultHasher::new();
    [KERNELS, include_str!("application.hip"), include_str!("modules.cpp"), include_str!("on_host.cpp")]
        .hash(&mut hasher);
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("applications-{:x}", hasher.finish()));
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::copy(hiptime_standin::library(), folder.join("libamdhip64.so.6")).unwrap();
    if !folder.join("application").exists() {
        let compile =
            |flags: &str, source: &str| compiler.build(&format!("--offload-arch=gfx90a -O1 -w {flags}"), &[source]);
        let whole = include_str!("application.hip").replace("#include \"kernels.h\"", KERNELS);
        std::fs::write(folder.join("application.o"), compile("-c -fPIC", &whole)).unwrap();
        std::fs::write(folder.join("kernels.co"), compile("-c --cuda-device-only --no-gpu-bundle-output", KERNELS))
            .unwrap();
        let link = |source: &Path, words: &str| {
            run(Command::new("c++").current_dir(&folder).arg(source).args(words.split(' ')))
        };
        link(&sources.join("on_host.cpp"), "-std=c++17 -w -shared -fPIC -o on_host.so");
        link(&sources.join("modules.cpp"), "-o modules -ldl");
        link(Path::new("application.o"), "-o application -pthread -L. -l:libamdhip64.so.6 -Wl,-rpath,$ORIGIN");
    }
    folder
}

pub struct Rig {
    pub folder: Folder,
    built: &'static Path,
}

/// Its folder has `app`, `modules`, `kernels.co` and `libamdhip64.so.6`.
pub fn rig() -> Option<Rig> {
    static BUILT: OnceLock<PathBuf> = OnceLock::new();
    let compiler = hipcc()?;
    let rig = Rig { built: BUILT.get_or_init(|| build(&compiler)), folder: Folder::with(&[]) };
    for name in ["application", "modules", "kernels.co", "libamdhip64.so.6"] {
        std::os::unix::fs::symlink(rig.built.join(name), rig.folder.path(&name.replace("application", "app"))).unwrap();
    }
    Some(rig)
}

/// What `modules` takes before the names of its calls.
pub const MODULES: &str = "./modules ./libamdhip64.so.6 kernels.co";

impl Rig {
    /// `program` with these words, split at spaces.
    pub fn command(&self, program: &str, words: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.folder.path("")).args(words.split_whitespace());
        self.set_variables(&mut command);
        command
    }

    pub fn set_variables<'c>(&self, command: &'c mut Command) -> &'c mut Command {
        command.env("HIPTIME_STANDIN_KERNELS", self.built.join("on_host.so")).env_remove("HIPTIME_DEVICE");
        command.env("HIPTIME_STANDIN_LAUNCH_US", "10,scale=100").env("HIPTIME_HIP_LIBRARY", hiptime_standin::library());
        command.env("HIPTIME_CACHE_DIR", self.built.join("cache"))
    }

    pub fn hiptime(&self, words: &str) -> Command {
        self.command(env!("CARGO_BIN_EXE_hiptime"), words)
    }

    pub fn run(&self, words: &str) -> assert_cmd::Command {
        let mut command = assert_cmd::Command::from_std(self.hiptime(words));
        command.timeout(std::time::Duration::from_secs(200));
        command
    }

    pub fn text(&self, name: &str) -> String {
        std::fs::read_to_string(self.folder.path(name)).unwrap()
    }

    /// The values of a raw file.
    pub fn floats(&self, name: &str) -> Vec<f32> {
        std::fs::read(self.folder.path(name))
            .unwrap()
            .as_chunks()
            .0
            .iter()
            .map(|bytes| f32::from_le_bytes(*bytes))
            .collect()
    }
}
