//! Compiled code on disk, by the hash of what went into it. A cache that cannot be used only costs time.

use crate::key::{Compile, Key};
use crate::privacy::{create_private_folder, is_trusted};
use crate::text::{open_file, variable};
use std::fs;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

/// A folder of the cache, with a limit of its own.
pub struct Shelf {
    name: &'static str,
    most_bytes: u64,
    /// Listing a long folder is slow, so about one in so many writes does it.
    writes_per_trim: u16,
}

pub const CODE: Shelf = Shelf { name: "", most_bytes: 2 << 30, writes_per_trim: 256 };
pub(super) const PRELUDES: Shelf = Shelf { name: "preludes", most_bytes: 512 << 20, writes_per_trim: 1 };

pub fn cache_folder() -> Option<PathBuf> {
    let under = |name, rest| variable(name).map(|root| Path::new(&root).join(rest));
    under("HIPTIME_CACHE_DIR", "")
        .or_else(|| under("XDG_CACHE_HOME", "hiptime"))
        .or_else(|| under("HOME", ".cache/hiptime"))
}

/// Ties the contents to their key, so that a damaged entry and one under another's name are both misses.
fn seal(key: Key<Compile>, contents: &[u8]) -> blake3::Hash {
    blake3::keyed_hash(key.0.as_bytes(), contents)
}

impl Shelf {
    /// An entry is code that will run, so one that another user could have written is a miss.
    pub fn get(&self, key: Key<Compile>) -> Option<Vec<u8>> {
        let (mut file, _) = open_file(&cache_folder()?.join(self.name).join(key.0.to_string())).ok()?;
        if !is_trusted(&file.metadata().ok()?) {
            return None;
        }
        let mut stated = [0; blake3::OUT_LEN];
        let mut contents = Vec::new();
        file.read_exact(&mut stated).and_then(|()| file.read_to_end(&mut contents)).ok()?;
        (seal(key, &contents) == stated).then_some(contents)
    }

    pub fn put(&self, key: Key<Compile>, contents: &[u8]) {
        let Some(folder) = cache_folder().map(|root| root.join(self.name)) else { return };
        let store = || {
            create_private_folder(&folder)?;
            let mut file = tempfile::NamedTempFile::new_in(&folder)?;
            file.write_all(seal(key, contents).as_bytes())?;
            file.write_all(contents)?;
            file.persist(folder.join(key.0.to_string()))?;
            if u16::from(key.0.as_bytes()[0]) % self.writes_per_trim == 0 {
                trim(&folder, self.most_bytes)
            } else {
                Ok(())
            }
        };
        if let Err(error) = store() {
            crate::log(format_args!("cannot cache compiled code in {}: {error}", folder.display()));
        }
    }
}

/// Removes the oldest entries past `limit`, and nothing that is not an entry.
fn trim(folder: &Path, limit: u64) -> std::io::Result<()> {
    let mut entries = Vec::new();
    for entry in fs::read_dir(folder)?.flatten() {
        if blake3::Hash::from_hex(entry.file_name().as_encoded_bytes()).is_ok() {
            let metadata = entry.metadata()?;
            entries.push((metadata.modified()?, metadata.len(), entry.path()));
        }
    }
    entries.sort();
    let mut kept = 0;
    for (_, length, path) in entries.into_iter().rev() {
        kept += length;
        if kept > limit {
            fs::remove_file(path)?;
        }
    }
    Ok(())
}

#[test]
fn trimming_keeps_the_newest_entries_and_strangers() {
    let folder = tempfile::tempdir().unwrap();
    let names = ["notes.txt".to_owned(), blake3::hash(b"old").to_string(), blake3::hash(b"new").to_string()];
    for (age, name) in names.iter().enumerate() {
        let mut file = fs::File::create(folder.path().join(name)).unwrap();
        file.write_all(&[0; 10]).unwrap();
        file.set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_secs(age as u64)).unwrap();
    }
    trim(folder.path(), 15).unwrap();
    assert_eq!(names.map(|name| folder.path().join(name).exists()), [true, false, true]);
}
