//! Buffers that are kept on the host, so that they outlive a worker and serve every device.

use crate::device::{Buffer, Context};
use crate::error::{Error, Result};
use crate::tensor::Shape;
use serde::{Deserialize, Serialize};
use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};

/// Says where some buffers are saved, to any process.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct SavedBuffers {
    /// Never used again, as the path may be.
    pub(super) id: u64,
    path: PathBuf,
    /// Each one's name, its row-major shape, and its offset in the file.
    pub buffers: Vec<(String, Shape, u64)>,
}

/// The file has no name, so it goes with this process however that ends.
pub(crate) struct SavedFile {
    _file: File,
    pub contents: SavedBuffers,
}

fn failed(error: std::io::Error) -> Error {
    Error::Machine(format!(
        "cannot keep the expected outputs in {}: {error}; check TMPDIR",
        std::env::temp_dir().display()
    ))
}

impl SavedFile {
    /// `fill` has some process [`SavedBuffers::append`] to the empty file.
    pub fn create(fill: impl FnOnce(SavedBuffers) -> Result<SavedBuffers>) -> Result<Self> {
        static FILES: AtomicU64 = AtomicU64::new(1);
        let file = tempfile::tempfile().map_err(failed)?;
        let path = format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd()).into();
        let contents = fill(SavedBuffers { id: FILES.fetch_add(1, Ordering::Relaxed), path, buffers: Vec::new() })?;
        Ok(SavedFile { _file: file, contents })
    }
}

impl SavedBuffers {
    pub fn append(&mut self, ctx: &Context, name: &str, buffer: &Buffer) -> Result<()> {
        let offset = self.buffers.last().map_or(0, |(_, shape, offset)| offset + shape.storage_bytes());
        let bytes = buffer.to_bytes(ctx)?;
        File::options()
            .write(true)
            .open(&self.path)
            .and_then(|file| file.write_all_at(&bytes, offset))
            .map_err(failed)?;
        self.buffers.push((name.into(), Shape::new(buffer.shape().dtype(), buffer.shape().dims())?, offset));
        Ok(())
    }

    pub(super) fn read(&self, shape: &Shape, offset: u64) -> Result<Vec<u8>> {
        let mut bytes = vec![0; shape.storage_bytes() as usize];
        File::open(&self.path).and_then(|file| file.read_exact_at(&mut bytes, offset)).map_err(failed)?;
        Ok(bytes)
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.buffers.iter().map(|(name, ..)| name)
    }
}
