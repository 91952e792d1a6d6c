//! The JSON file that Triton writes beside a kernel.

use crate::code::Code;
use crate::error::{Result, input, require};
use crate::text::read_text;
use serde::Deserialize;
use std::path::{Path, PathBuf};

/// How a Triton kernel is launched.
#[derive(Deserialize)]
pub(crate) struct TritonLaunch {
    pub name: String,
    /// Dynamic shared memory.
    pub shared: u32,
    num_warps: u32,
    warp_size: Option<u32>,
    target: Option<Target>,
    num_ctas: Option<u32>,
    #[serde(default)]
    launch_cooperative_grid: bool,
    triton_version: Option<String>,
    global_scratch_size: Option<u64>,
    profile_scratch_size: Option<u64>,
}

#[derive(Deserialize)]
struct Target {
    warp_size: u32,
}

/// The files that loading the code reads: its own, the user's headers, and Triton's metadata.
pub(crate) fn files_of(code: &Code) -> Vec<PathBuf> {
    let mut files = code.files();
    if let Some(path) = code.path()
        && !code.is_source()
        && matches!(TritonLaunch::beside(path), Ok(Some(_)))
    {
        files.push(path.with_extension("json"));
    }
    files
}

impl TritonLaunch {
    /// `None` if there is no JSON file of the same name, or it is not Triton's.
    pub fn beside(object: &Path) -> Result<Option<Self>> {
        let path = object.with_extension("json");
        let text = if path.is_file() { read_text(&path)? } else { String::new() };
        if !text.contains("\"num_warps\"") {
            return Ok(None);
        }
        let launch: Self = serde_json::from_str(&text)
            .map_err(|error| input!("{}: Triton's metadata is corrupt ({error})", path.display()))?;
        let plain = !launch.launch_cooperative_grid && launch.num_ctas.unwrap_or(1) == 1;
        require!(
            plain,
            "{}: hiptime cannot launch a cooperative grid or a cluster; compile with num_ctas=1",
            path.display()
        );
        Ok(Some(launch))
    }

    pub fn block(&self) -> u32 {
        self.num_warps
            .saturating_mul(self.warp_size.or(self.target.as_ref().map(|target| target.warp_size)).unwrap_or(64))
    }

    /// For each pointer that Triton appends to the user's arguments, the bytes that one block needs behind it.
    pub fn scratch(&self) -> Vec<u64> {
        let version: Vec<u32> =
            self.triton_version.iter().flat_map(|text| text.split('.')).map_while(|part| part.parse().ok()).collect();
        let since = |size: Option<u64>, first: [u32; 2]| size.or((version.as_slice() >= first.as_slice()).then_some(0));
        [since(self.global_scratch_size, [3, 3]), since(self.profile_scratch_size, [3, 5])]
            .into_iter()
            .flatten()
            .collect()
    }
}

#[test]
fn each_version_has_its_own_trailing_pointers() {
    let scratch = |rest: &str| {
        let text = format!(r#"{{"name": "k", "shared": 0, "num_warps": 4 {rest}}}"#);
        serde_json::from_str::<TritonLaunch>(&text).unwrap().scratch()
    };
    assert!(scratch("").is_empty());
    assert_eq!(scratch(r#", "triton_version": "3.4.0""#), [0]);
    assert_eq!(scratch(r#", "triton_version": "3.10.0", "global_scratch_size": 128"#), [128, 0]);
}
