//! Reads parts of a file a piece at a time, so that gigabytes of weights need no copy on the host.

use crate::error::{Error, Result};
use crate::text::open_file;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

const PIECE_BYTES: u64 = 4 << 20;

/// `take` is given each piece, and how many bytes came before it.
pub(super) fn read_in_pieces(
    path: &Path,
    ranges: &[Range<u64>],
    mut take: impl FnMut(u64, &[u8]) -> Result<()>,
) -> Result<()> {
    let (file, _) = open_file(path)?;
    let mut piece = Vec::new();
    let mut taken = 0;
    for range in ranges {
        for start in range.clone().step_by(PIECE_BYTES as usize) {
            piece.resize((range.end - start).min(PIECE_BYTES) as usize, 0);
            file.read_exact_at(&mut piece, start).map_err(|error| Error::reading(path, error))?;
            take(taken, &piece)?;
            taken += piece.len() as u64;
        }
    }
    Ok(())
}
