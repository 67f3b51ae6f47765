//! `arena schema`.

use clap::ValueEnum;

use super::{CliError, Exit, console, vocabulary};
use crate::{config, report};

#[derive(clap::Args)]
pub struct Arguments {
    subject: Subject,
}

#[derive(Clone, Copy, ValueEnum)]
enum Subject {
    /// A task's file
    Task,
    /// `arena.yaml`, or any lineup file
    Lineup,
    /// What `arena report --format json` prints
    Results,
    /// What `arena audit --format json` prints
    Audit,
    /// What `arena audit --predictions FILE --format json` prints
    Predictions,
}

pub fn main(arguments: &Arguments) -> Result<Exit, CliError> {
    console::print(&schema_of(arguments.subject))?;
    Ok(Exit::Done)
}

fn schema_of(subject: Subject) -> String {
    let schema = match subject {
        Subject::Task => config::schema::task(&vocabulary()),
        Subject::Lineup => config::schema::lineup(&vocabulary()),
        Subject::Results => report::schema::results(),
        Subject::Audit => report::schema::audit(),
        Subject::Predictions => report::schema::predictions(),
    };
    format!("{schema:#}\n")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::files::expect_current;

    #[test]
    fn the_committed_schemas_are_current() {
        for &subject in Subject::value_variants() {
            let name = subject.to_possible_value().unwrap();
            expect_current(&format!("schemas/arena-{}.json", name.get_name()), &schema_of(subject));
        }
    }
}
