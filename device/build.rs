//! Embeds prelude/, which every compiler is given.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let prelude = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("prelude");
    println!("cargo::rerun-if-changed=prelude");
    println!("cargo::metadata=prelude={}", prelude.display());

    let mut rows = String::new();
    for file in headers_under(&prelude)? {
        rows += &format!("({:?}, include_str!({file:?})),\n", file.strip_prefix(&prelude)?);
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("prelude.rs"), format!("&[{rows}]"))?)
}

fn headers_under(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut headers = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            headers.extend(headers_under(&path)?);
        } else if path.extension().is_some_and(|extension| extension == "h") {
            headers.push(path);
        }
    }
    headers.sort();
    Ok(headers)
}
