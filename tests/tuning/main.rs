//! `tune`: wrong or slower candidates never win, failures stop nothing, and nothing is lost.

#[path = "../common/mod.rs"]
mod common;

mod checking;
mod journal;
mod known_failures;
mod machine;
mod objectives;
mod project;
mod searching;
mod spaces;
mod stores;
mod t1;
mod tensors;
mod twins;
