//! Any shell command as a contestant: the brief is its input, and its output is its final message.

use std::path::{Path, PathBuf};

use super::driver::{Driver, Invocation, Metering, Output, Setting, Unfound};
use crate::record::{Ending, Trajectory, Turn};
use crate::sandbox::{Exit, installation_of};

/// Programs whose first argument is the real program.
const INTERPRETERS: &[&str] = &["sh", "bash", "zsh", "python", "python3", "node", "ruby", "perl"];
const SCRIPT_ENDINGS: &[&str] = &[".sh", ".py", ".js", ".mjs", ".cjs", ".ts", ".rb"];
const LONGEST_MESSAGE: usize = 100_000;

struct ShellCommand {
    script: String,
    shown: Vec<PathBuf>,
    unfound: Option<Unfound>,
}

/// `folder` is where the lineup is. A program there is shown to the command, by its full path.
pub fn locate(command: &str, folder: &Path, search_path: &str) -> Result<Box<dyn Driver>, String> {
    let command = command.trim_start();
    let mut located = ShellCommand { script: command.to_owned(), shown: Vec::new(), unfound: None };
    let Some((program, rest)) = first_word(command) else { return Ok(Box::new(located)) };

    let on_path =
        which::which_in(&program, Some(search_path), "/").ok().filter(|_| !program.contains('/'));
    if let Some(file) = file_beside(folder, &program).filter(|_| on_path.is_none()) {
        if which::which(&file).is_err() {
            return Err(format!("{0} is not executable. Run: chmod +x {0}", file.display()));
        }
        located.script = format!("{}{rest}", quoted(&file));
        located.show(file);
    } else if on_path.is_none() {
        located.unfound = Some(Unfound::Program(program.clone()));
    }

    let name = program.rsplit('/').next().unwrap_or_default();
    if INTERPRETERS.contains(&name)
        && let Some((argument, after)) = first_word(rest.trim_start())
    {
        if let Some(file) = file_beside(folder, &argument) {
            let interpreter = &located.script[..located.script.len() - rest.len()];
            located.script = format!("{interpreter} {}{after}", quoted(&file));
            located.show(file);
        } else if !argument.starts_with(['-', '~'])
            && SCRIPT_ENDINGS.iter().any(|it| argument.ends_with(it))
        {
            located.unfound.get_or_insert(Unfound::Script(argument));
        }
    }
    Ok(Box::new(located))
}

/// The files that `locate` may take for the command's program.
pub fn files_started_by(command: &str, folder: &Path) -> Vec<PathBuf> {
    let Some((program, rest)) = first_word(command.trim_start()) else { return Vec::new() };
    let is_interpreter = INTERPRETERS.contains(&program.rsplit('/').next().unwrap_or_default());
    let script = first_word(rest.trim_start()).filter(|_| is_interpreter).map(|(word, _)| word);
    [program].iter().chain(&script).filter_map(|word| file_beside(folder, word)).collect()
}

impl ShellCommand {
    fn show(&mut self, file: PathBuf) {
        self.shown.extend(installation_of(&file));
        self.shown.push(file);
    }
}

impl Driver for ShellCommand {
    fn memory_mb(&self) -> u64 {
        250
    }

    fn unfound(&self) -> Option<&Unfound> {
        self.unfound.as_ref()
    }

    fn metering(&self) -> Metering {
        Metering::Nothing
    }

    fn prints_events(&self) -> bool {
        false
    }

    fn invocation(&self, _setting: &Setting<'_>) -> Invocation {
        let arguments = ["/bin/sh", "-c", &self.script].map(str::to_owned).into();
        Invocation { arguments, shown: self.shown.clone(), ..Invocation::default() }
    }

    fn read(&self, output: &Output) -> Turn {
        let (ending, reason) = match output.exit {
            Exit::Code(0) => (Ending::Finished, None),
            Exit::Code(_) => (Ending::Crashed, Some(output.exit_with_last_words())),
            Exit::TimedOut(_) => (Ending::Timeout, Some(format!("it {}", output.exit))),
        };
        // The transcript keeps the whole of a long output, and its end is the conclusion.
        let printed = output.stdout.trim();
        let message =
            &printed[printed.ceil_char_boundary(printed.len().saturating_sub(LONGEST_MESSAGE))..];
        let mut trajectory = Trajectory::default();
        trajectory.reply().say(message);
        Turn {
            message: Some(message.to_owned()),
            trajectory: Some(trajectory),
            ..Turn::ended(ending, reason)
        }
    }
}

/// The first word and what follows it, unless only the shell can tell what that word means.
pub fn first_word(command: &str) -> Option<(String, &str)> {
    let is_boundary = |character: char| character.is_whitespace() || ";&|<>".contains(character);
    let ends = command.match_indices(is_boundary).map(|(end, _)| end).chain([command.len()]);
    // A boundary inside quotes leaves them open, so that the word is read on to the next one.
    let (end, mut words) =
        ends.into_iter().find_map(|end| Some((end, shlex::split(&command[..end])?)))?;
    let needs_the_shell = command[..end].contains(['$', '`', '=', '(', '{', '*', '?', '#']);
    words.pop().filter(|_| !needs_the_shell).map(|word| (word, &command[end..]))
}

fn file_beside(folder: &Path, word: &str) -> Option<PathBuf> {
    let in_home = word.strip_prefix("~/").zip(std::env::home_dir());
    let path = in_home.map_or_else(|| folder.join(word), |(rest, home)| home.join(rest));
    // The file's own link stays: a virtual environment's Python is known by its link's place.
    let file = path.parent()?.canonicalize().ok()?.join(path.file_name()?);
    file.is_file().then_some(file)
}

fn quoted(path: &Path) -> String {
    let path = path.to_string_lossy();
    crate::text::shell_word(&path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_word_is_read_as_the_shell_reads_it() {
        assert_eq!(first_word("./a.sh --flag"), Some(("./a.sh".into(), " --flag")));
        assert_eq!(first_word("'./my agent';true"), Some(("./my agent".into(), ";true")));
        for command in ["KEY=1 ./a.sh", "$AGENT go", "(cd x)", "> file", "'open"] {
            assert_eq!(first_word(command), None, "{command}");
        }
    }
}
