use crate::error::{Error, Result, require};
use crate::lock;
use rustix::fs::{FlockOperation, fcntl_lock};
use rustix::io::Errno;
use std::fs::{File, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

#[derive(Clone, Copy, PartialEq)]
struct FileId {
    device: u64,
    inode: u64,
}

impl FileId {
    fn of(file: Metadata) -> Self {
        FileId { device: file.dev(), inode: file.ino() }
    }
}

/// The journals that this process has open.
static OPEN: Mutex<Vec<FileId>> = Mutex::new(Vec::new());

/// Keeps other runs out with a POSIX lock. An `flock` would be inherited, and outlive a killed run in any child that was
/// just starting. A POSIX lock does not keep out its own process, so that has a list.
pub(super) struct LockedFile {
    pub path: PathBuf,
    pub file: File,
    /// After `file`, so that it is dropped once that is closed.
    _listed: Listed,
}

struct Listed(FileId);

impl LockedFile {
    pub fn open(path: &Path) -> Result<Self> {
        let failed = |error| Error::writing(path, error);
        let in_use = format!("another run is using the journal {}", path.display());
        let mut open = lock(&OPEN);
        // Even opening and closing it again would release the lock.
        require!(!path.metadata().is_ok_and(|file| open.contains(&FileId::of(file))), "{in_use}");
        let file = File::options().read(true).append(true).create(true).open(path).map_err(failed)?;
        let metadata = file.metadata().map_err(failed)?;
        require!(metadata.is_file(), "the journal {} is not a regular file", path.display());
        let locked = fcntl_lock(&file, FlockOperation::NonBlockingLockExclusive);
        require!(!matches!(locked, Err(Errno::AGAIN | Errno::ACCESS)), "{in_use}");
        let id = FileId::of(metadata);
        open.push(id);
        Ok(LockedFile { path: path.into(), file, _listed: Listed(id) })
    }
}

impl Drop for Listed {
    fn drop(&mut self) {
        lock(&OPEN).retain(|id| *id != self.0);
    }
}
