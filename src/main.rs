//! `arena` gives one brief to many coding agents, and tells a fix from a green test run.

mod agent;
mod audit;
mod change;
mod cli;
mod completion;
mod config;
mod digest;
mod files;
mod github;
mod grade;
mod hosts;
mod http;
mod interop;
mod kernel;
mod lineage;
mod logs;
mod panel;
mod patch;
mod record;
mod report;
mod run;
mod sandbox;
mod scaffold;
mod slurm;
mod stats;
mod store;
mod suite;
mod syntax;
mod text;
mod transplant;
mod workspace;

use std::io::{self, Write};
use std::process::ExitCode;

fn main() -> ExitCode {
    // A supervisor must still have a single thread, so this comes before any runtime.
    let first = std::env::args_os().nth(1).unwrap_or_default();
    let (first, rest) = (first.to_string_lossy(), || std::env::args_os().skip(2));
    let part = sandbox::play_part(&first, rest()).or_else(|| agent::play_part(&first, rest()));
    match part.or_else(|| workspace::play_part(&first, rest())) {
        None => cli::main().into(),
        Some(Ok(())) => ExitCode::SUCCESS,
        Some(Err(error)) => {
            let _ = writeln!(io::stderr(), "arena: {error}");
            ExitCode::FAILURE
        }
    }
}
