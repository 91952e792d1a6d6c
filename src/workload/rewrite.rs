use super::KernelCall;
use crate::code::Code;
use crate::error::{Result, require};
use serde::Deserialize;
use std::path::PathBuf;

/// How code that takes the place of a program's kernel is compiled and launched. What it leaves open stays as it was.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Rewrite {
    /// The kernel's name.
    pub entry: Option<String>,
    /// The launch in blocks.
    pub grid: Option<Vec<u64>>,
    /// The launch in work-items.
    pub global: Option<Vec<u64>>,
    /// The threads of a block.
    pub block: Option<Vec<u64>>,
    /// The dynamic shared memory of a block, in bytes.
    pub shared: Option<u32>,
    /// Further folders to search for headers.
    pub include: Vec<PathBuf>,
    /// Further arguments for the compiler.
    pub flags: Vec<String>,
}

impl Rewrite {
    pub(crate) fn with_options(&self, code: Code) -> Code {
        self.flags.iter().fold(self.include.iter().fold(code, Code::include), Code::flag)
    }

    /// `call` with this launch.
    pub(super) fn launching(&self, mut call: KernelCall) -> Result<KernelCall> {
        require!(self.grid.is_none() || self.global.is_none(), "give a grid or a global size, and not both");
        if let Some(name) = &self.entry {
            call = call.entry(name);
        }
        if let Some(blocks) = &self.grid {
            call = call.grid(blocks);
        }
        if let Some(work_items) = &self.global {
            call = call.global(work_items);
        }
        if let Some(threads) = &self.block {
            call = call.block(threads);
        }
        if let Some(bytes) = self.shared {
            call = call.shared(bytes);
        }
        Ok(call)
    }
}
