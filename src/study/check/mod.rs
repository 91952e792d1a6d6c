//! The policy of checking: what outputs are held against, and whom to blame. `verify` compares the buffers.

mod checker;
mod groups;
mod old;
mod reference;
mod strict;

pub(crate) use checker::{CheckResult, Checker};
pub(crate) use groups::GroupName;
pub(crate) use old::OldOutputs;
pub(crate) use reference::Depth;
pub use strict::secret_seed;
pub(crate) use strict::{NO_CALLERS_TENSORS, too_quick};
