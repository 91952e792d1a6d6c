//! One small task, y = 2x + 1, and candidates for it.

use crate::common::Folder;
use serde_json::Value;

pub const PROGRAM: &str = r#"
[params]
n = 1024
[buffers]
x = "f32:{n}"
y = "f32:{n}:out"
[[step]]
kernel = "plain.hip"
grid = 1
block = 1
args = ["y", "x", "u32={n}"]
"#;

/// A precision that the fewest samples reach, so that a test neither waits nor depends on the machine's speed.
pub const BRIEFLY: &str = "--precision 90 --max-time 30";

/// A kernel of one thread with this body. `work()` does the task, and `launch` counts from 1.
///
/// A variable with hiptime's name is not put back between runs, so it stands for any state that is out of reach.
pub fn kernel(body: &str) -> String {
    format!(
        "__device__ unsigned hiptime_launches;
         __global__ void affine(float *y, float *x, unsigned n) {{
             const unsigned launch = ++hiptime_launches;
             const auto work = [&] {{ for (unsigned i = 0; i < n; i++) y[i] = 2 * x[i] + 1; }};
             {body}
         }}"
    )
}

/// With `old.toml`, and NAME.hip for each name and body.
pub fn task(candidates: &[(&str, &str)]) -> Folder {
    let folder = Folder::with(&[("old.toml", PROGRAM), ("plain.hip", &kernel("work();"))]);
    candidates.iter().for_each(|(name, body)| folder.write(&format!("{name}.hip"), kernel(body)));
    folder
}

pub fn each<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|item| item[field].as_str().unwrap_or_default()).collect()
}
