//! Files and values as people have them, through the command on the cpu back end.

#[path = "../common/mod.rs"]
mod common;

mod arrays;
mod models;
mod outputs;
mod privacy;
mod raw;
mod tables;
mod values;
