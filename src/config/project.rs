//! Where a project keeps its tasks, its lineup and its runs.

use std::path::{Path, PathBuf};

use super::{ConfigError, Task, Vocabulary, values};
use crate::{files, text};

const TASKS_FOLDER: &str = "tasks";
pub const RUNS_FOLDER: &str = "runs";
pub const LINEUP_FILES: [&str; 2] = ["arena.yaml", "arena.yml"];

/// Loads the tasks that the arguments name, by file or by name. No argument means all.
pub fn find_tasks(arguments: &[String], vocabulary: &Vocabulary) -> Result<Vec<Task>, ConfigError> {
    let listed = files::list(Path::new(TASKS_FOLDER)).unwrap_or_default();
    let known: Vec<PathBuf> = listed.into_iter().filter(|path| is_yaml_file(path)).collect();
    if arguments.is_empty() && known.is_empty() {
        return Err(ConfigError::Usage(format!(
            "there is no task here. Write {TASKS_FOLDER}/NAME.yaml, or give the path of a task file. \
             `arena init` writes an example."
        )));
    }
    let named: Result<Vec<_>, _> =
        arguments.iter().map(|argument| find_task(argument, &known)).collect();
    let paths = if arguments.is_empty() { known } else { named? };

    let mut tasks: Vec<Task> = Vec::new();
    for path in paths {
        let task = Task::load(&path, vocabulary)?;
        match tasks.iter().find(|other| other.name == task.name) {
            None => tasks.push(task),
            Some(same) if same.file == task.file => {}
            Some(other) => {
                return Err(ConfigError::Usage(format!(
                    "{} and {} would both be the task `{}`. Rename one.",
                    other.file.display(),
                    task.file.display(),
                    task.name
                )));
            }
        }
    }
    Ok(tasks)
}

/// The file that a run's task was read from, or else its namesake in this project.
pub fn todays_file(recorded: &Task) -> Option<PathBuf> {
    let here = |ending| Path::new(TASKS_FOLDER).join(format!("{}.{ending}", recorded.name));
    [recorded.file.clone(), here("yaml"), here("yml")].into_iter().find(|file| file.is_file())
}

/// `arena.yaml` in the current folder, else in the project that holds the task.
pub fn default_lineup_file(task: &Task) -> Option<PathBuf> {
    let folders = [Path::new("")].into_iter().chain(task.file.ancestors().nth(2));
    let mut paths = folders.flat_map(|folder| LINEUP_FILES.map(|name| folder.join(name)));
    paths.find(|path| path.is_file())
}

fn find_task(argument: &str, known: &[PathBuf]) -> Result<PathBuf, ConfigError> {
    let given = &values::with_home(argument);
    let is_named =
        |path: &&PathBuf| [path.file_stem(), path.file_name()].contains(&Some(given.as_os_str()));
    match known.iter().find(is_named) {
        _ if is_yaml_file(given) => Ok(given.to_owned()),
        Some(path) => Ok(path.clone()),
        None if given.is_file() => Ok(given.to_owned()),
        None => {
            let names: Vec<&str> =
                known.iter().filter_map(|path| path.file_stem()?.to_str()).collect();
            let advice = if names.is_empty() {
                format!(
                    "Give the path of a task file, or the name of one under {TASKS_FOLDER}/. \
                     `arena init` writes an example."
                )
            } else {
                text::suggestion(&given.file_stem().unwrap_or_default().to_string_lossy(), &names)
            };
            Err(ConfigError::Usage(format!("there is no task `{argument}`. {advice}")))
        }
    }
}

fn is_yaml_file(path: &Path) -> bool {
    // Editors and macOS leave hidden companions such as `._demo.yaml`.
    let is_hidden = path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    !is_hidden
        && path.is_file()
        && path.extension().is_some_and(|ending| {
            ending.eq_ignore_ascii_case("yaml") || ending.eq_ignore_ascii_case("yml")
        })
}
