//! Files that hold users' code or data are theirs alone, and code is loaded only from files that no one else can write.

use std::fs::{DirBuilder, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::Path;
use tempfile::TempDir;

const PRIVATE_FOLDER: u32 = 0o700;
const PRIVATE_FILE: u32 = 0o600;
const WRITABLE_BY_OTHERS: u32 = 0o022;

/// A folder that exists keeps its permissions.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(PRIVATE_FOLDER).create(path)
}

pub fn temporary_folder() -> io::Result<TempDir> {
    folder_named("hiptime", &std::env::temp_dir())
}

/// For what is to be moved to `parent` once it is whole.
pub fn draft_folder_in(parent: &Path) -> io::Result<TempDir> {
    folder_named(".hiptime", parent)
}

fn folder_named(prefix: &str, parent: &Path) -> io::Result<TempDir> {
    tempfile::Builder::new().prefix(prefix).permissions(Permissions::from_mode(PRIVATE_FOLDER)).tempdir_in(parent)
}

pub fn make_private(file: &Path) -> io::Result<()> {
    std::fs::set_permissions(file, Permissions::from_mode(PRIVATE_FILE))
}

/// Whether only this user, or root, can have written it.
pub fn is_trusted(file: &Metadata) -> bool {
    // SAFETY: it only reads the process's own user.
    let user = unsafe { libc::geteuid() };
    [0, user].contains(&file.uid()) && file.mode() & WRITABLE_BY_OTHERS == 0
}
