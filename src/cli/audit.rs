//! `arena audit`.

use std::io::Read;
use std::path::{Path, PathBuf};

use clap::ValueEnum;

use super::{CliError, Exit, SandboxChoice, console, progress};
use crate::config::{ConfigError, Globs};
use crate::files::{self, FileContext, FileError};
use crate::record::Severity;
use crate::report::audit::{Format, render};
use crate::run::audit::{self, Outcome, Request, Subject, TestRequest};
use crate::{sandbox, text};

#[derive(clap::Args)]
pub struct Arguments {
    /// A patch file, or - for standard input [default: the work tree's own changes]
    patch: Option<PathBuf>,
    /// The repository [default: the current one, or none for a PATCH]
    #[arg(long, value_name = "DIR")]
    repo: Option<PathBuf>,
    /// What to compare with [default: the merge base with the default branch]
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// Audit only what is staged, against HEAD unless --base is given
    #[arg(long, conflicts_with = "patch")]
    staged: bool,
    /// Files that may change; any other is unrelated. May be repeated
    #[arg(long, value_name = "GLOB")]
    scope: Vec<String>,
    /// What the author of the change was asked to do
    #[arg(long, value_name = "FILE")]
    brief: Option<PathBuf>,
    /// The author's own account of the change, to see what it leaves unsaid
    #[arg(long, value_name = "FILE")]
    message: Option<PathBuf>,
    /// Also run this test command, in sandboxed copies, with and without the change
    #[arg(long, value_name = "CMD")]
    pub test: Option<String>,
    /// Prepares a fresh copy for --test
    #[arg(long, value_name = "CMD", requires = "test")]
    setup: Option<String>,
    /// What confines --setup and --test
    #[arg(long, value_enum, default_value_t)]
    sandbox: SandboxChoice,
    /// The lightest finding that makes the exit code 1
    #[arg(long, value_enum, value_name = "SEVERITY", default_value_t = FailOn::Damage)]
    fail_on: FailOn,
    /// Whom the output is for
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum FailOn {
    Damage,
    Warning,
}

pub fn main(arguments: &Arguments) -> Result<Exit, CliError> {
    let inputs = [&arguments.patch, &arguments.brief, &arguments.message];
    if inputs.into_iter().flatten().filter(|path| *path == Path::new("-")).count() > 1 {
        return Err(ConfigError::Usage(
            "only one of PATCH, --brief and --message can be standard input.".to_owned(),
        )
        .into());
    }
    let read_text = |path: &Path| {
        read(path).map(|bytes| {
            String::from_utf8_lossy(&text::without_byte_order_mark(&bytes)).into_owned()
        })
    };
    let patch = arguments.patch.as_deref().map(read).transpose()?;
    let brief = arguments.brief.as_deref().map(read_text).transpose()?;
    let message = arguments.message.as_deref().map(read_text).transpose()?;
    let Outcome { audit, test_problem } = audit::audit(&Request {
        subject: Subject {
            patch: patch.as_deref(),
            repo: arguments.repo.as_deref(),
            base: arguments.base.as_deref(),
            staged_only: arguments.staged,
        },
        scope: Globs::from_flag(&arguments.scope)?,
        brief: brief.as_deref(),
        message: message.as_deref(),
        tests: arguments.test.as_deref().map(|test| TestRequest {
            test,
            setup: arguments.setup.as_deref(),
            sandbox: arguments.sandbox.kind(),
            observer: progress::observer(),
        }),
        vocabulary: &super::vocabulary(),
    })?;
    if sandbox::is_interrupted() {
        return Ok(Exit::Interrupted);
    }
    if let Some(problem) = &test_problem {
        console::complain(&format!("the tests could not run: {problem}"));
    }
    console::print(&render(&audit, arguments.format))?;

    let lightest_failure = match arguments.fail_on {
        FailOn::Damage => Severity::Damage,
        FailOn::Warning => Severity::Warning,
    };
    Ok(if audit.heaviest() >= Some(lightest_failure) {
        Exit::No
    } else if test_problem.is_some() {
        Exit::Incomplete
    } else {
        Exit::Done
    })
}

fn read(path: &Path) -> Result<Vec<u8>, FileError> {
    if path != Path::new("-") {
        return files::read(path);
    }
    let mut bytes = Vec::new();
    std::io::stdin().read_to_end(&mut bytes).cannot("read", Path::new("standard input"))?;
    Ok(bytes)
}
