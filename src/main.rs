//! `arena` gives one brief to many coding agents, and tells a fix from a green test run.

mod agent;
mod audit;
mod change;
mod cli;
mod config;
mod digest;
mod files;
mod grade;
mod hosts;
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

use std::io::{self, Write};
use std::process::ExitCode;

fn main() -> ExitCode {
    // A supervisor must still have a single thread, so this comes before any runtime.
    let mut arguments = std::env::args_os().skip(1);
    let first = arguments.next().unwrap_or_default();
    match sandbox::play_part(&first.to_string_lossy(), arguments) {
        None => cli::main().into(),
        Some(Ok(())) => ExitCode::SUCCESS,
        Some(Err(error)) => {
            let _ = writeln!(io::stderr(), "arena: {error}");
            ExitCode::FAILURE
        }
    }
}
