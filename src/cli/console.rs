//! Results go to standard output and messages to standard error, in colour only on a terminal.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use anstyle::AnsiColor;

use crate::files::{self, FileContext, FileError, Fill};
use crate::text;

pub fn print(results: &str) -> Result<(), FileError> {
    expect_written(anstream::stdout().write_all(results.as_bytes()))
}

/// For results that hold no colour codes.
pub fn stream(fill: impl Fill) -> Result<(), FileError> {
    expect_written(files::fill_buffered(io::stdout().lock(), fill))
}

fn expect_written(outcome: io::Result<()>) -> Result<(), FileError> {
    match outcome {
        // The reader has seen enough, as with `| head`.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.cannot("write to", Path::new("standard output")),
    }
}

pub fn say(message: &str) {
    // There is nowhere left to report a failure to.
    let _ = writeln!(anstream::stderr(), "{message}");
}

pub fn complain(error: &dyn Display) {
    let style = AnsiColor::Red.on_default().bold();
    say(&format!("{style}error:{style:#} {}", printable_lines(error)));
}

pub fn warn(warning: &dyn Display) {
    let style = AnsiColor::Yellow.on_default().bold();
    say(&format!("{style}warning:{style:#} {}", printable_lines(warning)));
}

/// An error may quote a file or a program's output.
pub fn printable_lines(message: &dyn Display) -> String {
    message.to_string().lines().map(text::printable).collect::<Vec<_>>().join("\n")
}
