//! `arena audit`.

use std::io::Read;
use std::path::{Path, PathBuf};

use clap::ValueEnum;

use super::{CliError, Exit, SandboxChoice, console, path, progress};
use crate::config::{ConfigError, Globs};
use crate::files::{self, FileContext, FileError};
use crate::interop::swebench::{self, Input};
use crate::record::{AuditedPrediction, Severity};
use crate::report::audit::{Format, render};
use crate::report::predictions::Report;
use crate::run::audit::{self, Outcome, Request, Subject, TestRequest};
use crate::{sandbox, text};

#[derive(clap::Args)]
pub struct Arguments {
    /// A patch file, or - for standard input [default: the work tree's own changes]
    patch: Option<PathBuf>,
    /// Audit each patch of SWE-bench predictions, and sum up by rule. Files of their published
    /// results and of their instances may follow
    #[arg(long, value_name = "FILE", num_args = 1.., value_parser = path())]
    #[arg(conflicts_with_all = ["patch", "repo", "base", "staged", "brief", "message", "test"])]
    predictions: Vec<PathBuf>,
    /// The repository [default: the current one; for a PATCH, none unless --base is given]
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
    /// What confines --setup and --test. A container needs a task's image, so it is not for an audit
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

impl FailOn {
    fn is_met_by(self, heaviest: Option<Severity>) -> bool {
        heaviest
            >= Some(match self {
                Self::Damage => Severity::Damage,
                Self::Warning => Severity::Warning,
            })
    }
}

pub fn main(arguments: &Arguments) -> Result<Exit, CliError> {
    if !arguments.predictions.is_empty() {
        return audit_predictions(arguments);
    }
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

    Ok(if arguments.fail_on.is_met_by(audit.heaviest()) {
        Exit::No
    } else if test_problem.is_some() {
        Exit::Incomplete
    } else {
        Exit::Done
    })
}

fn audit_predictions(arguments: &Arguments) -> Result<Exit, CliError> {
    let refuse =
        |problem: &str| Err(ConfigError::Usage(format!("--predictions: {problem}")).into());
    let render: fn(&Report<'_>) -> String = match arguments.format {
        Format::Text => |report| report.text(),
        Format::Json => |report| report.json(),
        Format::Markdown => |report| report.markdown(),
        Format::Sarif | Format::Github => {
            return refuse(
                "there is no one repository to point at. Use --format text, json or markdown.",
            );
        }
    };
    let input = Input::read(&arguments.predictions)?;
    if input.models.is_empty() {
        return refuse("no file holds a prediction, which has `instance_id` and `model_patch`.");
    }
    input.notes.iter().for_each(|note| console::say(&console::printable_lines(note)));
    let scope = Globs::from_flag(&arguments.scope)?;
    let audit = swebench::audit_predictions(&input, scope.as_ref(), &super::vocabulary())?;
    console::print(&render(&Report::of(&audit)))?;
    let heaviest = audit.predictions.iter().filter_map(AuditedPrediction::heaviest).max();
    Ok(if arguments.fail_on.is_met_by(heaviest) { Exit::No } else { Exit::Done })
}

fn read(path: &Path) -> Result<Vec<u8>, FileError> {
    if path != Path::new("-") {
        return files::read(path);
    }
    let mut bytes = Vec::new();
    std::io::stdin().read_to_end(&mut bytes).cannot("read", Path::new("standard input"))?;
    Ok(bytes)
}
