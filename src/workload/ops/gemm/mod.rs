//! `matmul` by the GPU maker's library, which is loaded when it is first needed.

mod call;
mod cublas;
mod hipblaslt;
mod library;
mod problem;
mod rocblas;
mod settings;

pub(crate) use call::GemmCall;
pub(super) use problem::Problem;
pub(crate) use settings::GemmSettings;
pub(super) use settings::output;
