//! `arena` gives one brief to many coding agents, and tells a fix from a green test run.

mod agent;
mod audit;
mod change;
mod cli;
mod config;
mod digest;
mod files;
mod grade;
mod patch;
mod record;
mod report;
mod run;
mod sandbox;
mod store;
mod suite;
mod syntax;
mod text;
mod workspace;

use std::process::ExitCode;

fn main() -> ExitCode {
    // A supervisor must still have a single thread, so this comes before any runtime.
    if std::env::args_os().nth(1).is_some_and(|first| first == sandbox::SUPERVISE_ARGUMENT) {
        return sandbox::supervise().map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS);
    }
    cli::main().into()
}
