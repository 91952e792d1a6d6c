//! Winners, kept in one SQLite file and looked up.

mod database;
mod keeping;
mod lookup;

pub use keeping::Store;
pub use lookup::Winners;
