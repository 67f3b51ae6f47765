//! `arena import swebench`.

use std::num::NonZero;
use std::path::{Path, PathBuf};

use crate::cli::{CliError, Exit, console, path, vocabulary};
use crate::config::Overrides;
use crate::interop::swebench::{self, Choice, Imported, Input};
use crate::text::{self, counted};

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  \
    arena import swebench verified.jsonl preds.jsonl results.json --out verified\n  \
    arena import swebench lite.jsonl preds/ --instance pallets/flask --overrides flask.yaml --out flask")]
pub struct Arguments {
    /// Instances, predictions and published results in any order, or folders of them
    #[arg(value_name = "FILE", required = true, value_parser = path())]
    files: Vec<PathBuf>,
    /// A new folder for the project
    #[arg(long, value_name = "DIR", value_parser = path())]
    out: PathBuf,
    /// Task keys such as repo, setup and test, by instance or by repository
    #[arg(long, value_name = "FILE", value_parser = path())]
    overrides: Option<PathBuf>,
    /// Only this id, OWNER/NAME, OWNER/NAME@VERSION, or pattern of those. May be repeated
    #[arg(long = "instance", value_name = "NAME")]
    instances: Vec<String>,
    /// At most this many tasks, the first by id
    #[arg(long, value_name = "N")]
    limit: Option<NonZero<usize>>,
    /// Use no container image but those that the overrides name
    #[arg(long)]
    no_images: bool,
    /// Give a model an empty patch where it has no prediction, so that its rates count every task
    #[arg(long)]
    count_missing: bool,
}

pub fn main(arguments: &Arguments) -> Result<Exit, CliError> {
    let overrides =
        arguments.overrides.as_deref().map(Overrides::load).transpose()?.unwrap_or_default();
    let input = Input::read(&arguments.files)?;
    let say = |note: &String| console::say(&console::printable_lines(note));
    input.notes.iter().for_each(say);
    let choice = Choice {
        instances: &arguments.instances,
        limit: arguments.limit.map(NonZero::get),
        uses_images: !arguments.no_images,
        counts_missing: arguments.count_missing,
    };
    let imported = swebench::import(&input, &overrides, &choice, &arguments.out, &vocabulary())?;
    imported.notes.iter().chain(&imported.advice()).for_each(say);
    console::print(&(console::printable_lines(&summary(&imported, &arguments.out)) + "\n"))?;
    Ok(Exit::Done)
}

fn summary(imported: &Imported, out: &Path) -> String {
    let place = out.to_string_lossy();
    let (tasks, contestants) = (imported.tasks.len(), &imported.contestants);
    let mut lines = vec![format!(
        "Wrote {} and {} to {place}",
        counted(tasks, "task"),
        counted(contestants.len(), "contestant")
    )];
    for entered in contestants {
        let counts = [
            (entered.empty, "empty"),
            (entered.published, "with a published result"),
            (entered.missing, "missing"),
        ];
        let counts = counts
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, what)| format!("{count} {what}"));
        let counts: Vec<_> =
            [counted(entered.patches, "prediction")].into_iter().chain(counts).collect();
        let files: Vec<_> = entered.files.iter().map(|file| file.display()).collect();
        lines.push(format!(
            "  {}: {}; from {}",
            entered.name,
            counts.join(", "),
            text::some_of(&files)
        ));
    }
    if imported.with_image > 0 {
        lines.push(format!(
            "{} of them will run in a container image, which needs podman or Docker. For what to supply \
             in its place, pass --no-images.",
            imported.with_image
        ));
    }
    let agent = if contestants.is_empty() { " --agent AGENT --model MODEL" } else { "" };
    let place = crate::text::shell_word(&place);
    lines.push(format!("Next: cd {place} && arena check && arena run{agent}"));
    lines.join("\n")
}
