//! The files that a compiler says it read. Cached code is good only while each has the bytes that it had.

use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

/// File systems keep times in steps of up to this, so a file that changed so lately may change again unseen.
const COARSEST_TIME_STEP: Duration = Duration::from_secs(2);

/// An inode, a size, and the time of the last change in seconds and nanoseconds.
type Stamp = (u64, u64, i64, i64);

#[derive(Serialize, Deserialize)]
pub(super) struct Dependency {
    path: OsString,
    hash: [u8; blake3::OUT_LEN],
    /// While this holds, the file need not be read.
    stamp: Option<Stamp>,
}

fn stamp_of(path: &Path) -> Option<Stamp> {
    path.metadata().ok().map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
}

fn hash_of(path: &Path) -> Option<[u8; blake3::OUT_LEN]> {
    std::fs::read(path).ok().map(|bytes| blake3::hash(&bytes).into())
}

impl Dependency {
    /// `None` if the file has changed since the compiler `began`, as it is then not known what that read.
    pub fn new(path: &Path, began: SystemTime) -> Option<Self> {
        let hash = hash_of(path)?;
        let stamp @ (.., seconds, nanos) = stamp_of(path)?;
        let changed = SystemTime::UNIX_EPOCH + Duration::new(seconds.try_into().ok()?, nanos as u32);
        let age = began.duration_since(changed).ok()?;
        Some(Dependency { path: path.into(), hash, stamp: (age > COARSEST_TIME_STEP).then_some(stamp) })
    }

    pub fn path(&self) -> &Path {
        Path::new(&self.path)
    }

    pub fn is_unchanged(&self) -> bool {
        let path = self.path();
        (self.stamp.is_some() && stamp_of(path) == self.stamp) || hash_of(path) == Some(self.hash)
    }
}

/// What has clang append each header's path to `list`. A newer hiprtc runs it twice, and would overwrite a rule for make.
pub(super) fn clang_options(list: &Path) -> [String; 6] {
    ["-Xclang", "-header-include-file", "-Xclang", &list.to_string_lossy(), "-Xclang", "-sys-header-deps"]
        .map(String::from)
}

pub(super) fn in_clangs_list(list: &Path) -> BTreeSet<PathBuf> {
    let lines = std::fs::read(list).unwrap_or_default();
    lines.split(|&byte| byte == b'\n').flat_map(|line| unescaped(line, false)).collect()
}

/// What `-MD` wrote.
pub(super) fn in_rule_for_make(rule: &Path) -> BTreeSet<PathBuf> {
    unescaped(&std::fs::read(rule).unwrap_or_default(), true).into_iter().skip(1).collect()
}

fn unescaped(text: &[u8], is_for_make: bool) -> Vec<PathBuf> {
    let mut paths = vec![Vec::new()];
    let mut bytes = text.iter().copied().peekable();
    while let Some(byte) = bytes.next() {
        let escaped = match byte {
            b'\\' => bytes.next_if(|next| b" #\\\"\n".contains(next)),
            b'$' if is_for_make => bytes.next_if_eq(&b'$'),
            _ => None,
        };
        match (escaped, byte) {
            (Some(b'\n'), _) | (None, b' ' | b'\n') if is_for_make => paths.push(Vec::new()),
            _ => paths.last_mut().into_iter().for_each(|path| path.push(escaped.unwrap_or(byte))),
        }
    }
    paths.into_iter().filter(|path| !path.is_empty()).map(|path| OsString::from_vec(path).into()).collect()
}

#[test]
fn paths_come_out_of_a_rule_as_they_were() {
    let paths = unescaped(b"k.o: /a\\ b/k.h \\\n /c$$\\#.h\n", true);
    assert_eq!(paths, ["k.o:", "/a b/k.h", "/c$#.h"].map(PathBuf::from));
}
