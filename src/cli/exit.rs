//! The exit codes.

pub(super) const DONE: u8 = 0;
pub(super) const WORK_FAILED: u8 = 1;
pub(super) const BAD_INPUT: u8 = 2;
pub(super) const REGRESSION: u8 = 3;
/// What a shell gives for a program that Ctrl-C ended.
pub(super) const INTERRUPTED: u8 = 130;
