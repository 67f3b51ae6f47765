//! `arena export multivac`.

use std::path::PathBuf;

use crate::cli::bundled::Readable;
use crate::cli::{CliError, Exit, console, path, report};
use crate::files;
use crate::interop::multivac;

#[derive(clap::Args)]
pub struct Arguments {
    /// A judged run's folder, or a bundle [default: the latest under runs/]
    #[arg(value_parser = path())]
    run: Option<PathBuf>,
    /// The file to write. For several judged tasks, a folder that gets a TASK.json for each
    #[arg(long, value_name = "PATH", value_parser = path())]
    output: PathBuf,
    /// Only this task
    #[arg(long)]
    task: Option<String>,
}

pub fn main(Arguments { run, output, task }: &Arguments) -> Result<Exit, CliError> {
    let folder = Readable::find(run.as_deref())?;
    let run = report::load(&folder, "Passing over a file")?;
    let mut panels: Vec<_> =
        run.panels.iter().filter(|it| it.judgments.iter().any(|it| it.marks().is_some())).collect();
    let judged: Vec<&str> = panels.iter().map(|judging| judging.task.as_str()).collect();
    if judged.is_empty() {
        let place = folder.path().display();
        return Err(format!("{place} has no scores to export. Get them with `arena judge`.").into());
    }
    if let Some(task) = task {
        panels.retain(|judging| judging.task == *task);
        if panels.is_empty() {
            let advice = crate::text::suggestion(task, &judged);
            return Err(format!("--task: the run has no judged task `{task}`. {advice}").into());
        }
    }
    let is_folder = panels.len() > 1 || output.is_dir();
    if is_folder
        && (output.is_file()
            || output.extension().is_some_and(|it| it == "json") && !output.is_dir())
    {
        return Err("a file holds one task, and the run has several. Give --output a folder, or pick one with --task.".into());
    }
    for judging in panels {
        let brief = files::read(&folder.task(&judging.task).brief())?;
        let export = multivac::export(&run, judging, String::from_utf8_lossy(&brief).into_owned());
        let file =
            if is_folder { output.join(format!("{}.json", judging.task)) } else { output.clone() };
        files::write_json(&std::path::absolute(&file)?, &export)?;
        console::say(&format!("Wrote {}", file.display()));
    }
    Ok(Exit::Done)
}
