use super::Program;
use super::buffer_spec::Contents;
use serde_bytes::ByteBuf;
use std::collections::HashSet;
use std::sync::Arc;

/// One copy of each array that some programs hold, so that memory does not grow with their number.
#[derive(Default)]
pub(crate) struct SharedArrays(HashSet<Arc<ByteBuf>>);

impl SharedArrays {
    pub fn share_with(&mut self, program: &mut Program) {
        for spec in program.buffers.values_mut() {
            if let Contents::Bytes(bytes) = &mut spec.contents {
                match self.0.get(bytes) {
                    Some(known) => *bytes = known.clone(),
                    None => _ = self.0.insert(bytes.clone()),
                }
            }
        }
    }
}
