//! A caller's array, of which one copy serves all programs that have it.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use std::sync::{Arc, OnceLock};

#[derive(Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct HostArray {
    bytes: ByteBuf,
    #[serde(skip)]
    hash: OnceLock<blake3::Hash>,
}

impl HostArray {
    pub fn new(bytes: Vec<u8>) -> Arc<Self> {
        Arc::new(HostArray { bytes: bytes.into(), hash: OnceLock::new() })
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn hash(&self) -> blake3::Hash {
        *self.hash.get_or_init(|| blake3::hash(&self.bytes))
    }
}

impl PartialEq for HostArray {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other) || self.bytes == other.bytes
    }
}
