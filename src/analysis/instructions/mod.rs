//! The instructions of AMD code objects: decoded by comgr, and counted by class.

mod classes;
mod comgr;
mod counting;
mod decoder;

pub(crate) use decoder::{Decoder, Listing};
