//! The `hiptime` command.

fn main() -> std::process::ExitCode {
    hiptime::cli::main(
        std::env::args_os().collect(),
        vec![std::env::current_exe().unwrap_or_else(|_| "hiptime".into())],
    )
    .into()
}
