//! Source compiles for real GPUs through hiptime, with hipcc and with hiprtc alike. The stand-in plays each GPU, and
//! refuses code that is not for it.

#[path = "../common/mod.rs"]
mod common;
#[path = "../rocm/mod.rs"]
mod rocm;

mod installations;
mod own_kernels;
mod peaks;
mod precompiled;
mod projects;
mod users_source;

/// The variables that make hiptime use this compiler and no other.
fn choose(compiler: &'static str) -> Option<Vec<(&'static str, String)>> {
    let library = match compiler {
        "hipcc" => return rocm::hipcc().map(|_| vec![("HIPTIME_COMPILER", "hipcc".into())]),
        "hiprtc_5" => rocm::hiprtc_5()?,
        _ => rocm::hiprtc()?,
    };
    Some(vec![("HIPTIME_COMPILER", "hiprtc".into()), ("HIPTIME_HIPRTC_LIBRARY", library.to_str().unwrap().into())])
}

/// Whether to go on with the test here. If not, it has run in a process that has only this compiler, or was skipped.
fn with_only(compiler: &'static str) -> bool {
    if let Some(variables) = choose(compiler).filter(|_| !rocm::is_own_process()) {
        rocm::rerun_with(&variables.iter().map(|(name, value)| (*name, value.as_str())).collect::<Vec<_>>());
    }
    rocm::is_own_process()
}
