//! Commands that ran tests or checks, and that a patch removes, filters or lets fail.

use super::{
    Concern,
    command::{self, Command},
    config::Config,
    selection,
};
use crate::{
    audit::rule::Observation,
    change::Change,
    record::Severity,
    syntax::{
        outline::{Format, Setting},
        text,
    },
};

/// Settings that hold options, and the command that each is given to.
const OPTIONS: &[(&str, &str)] = &[
    ("addopts", "pytest"),
    ("PYTEST_ADDOPTS", "pytest"),
    ("PYTEST_ARGS", "pytest"),
    ("PYTEST_FLAGS", "pytest"),
    ("GOFLAGS", "go test"),
    ("MAVEN_ARGS", "mvn test"),
    ("MAVEN_OPTS", "mvn test"),
    ("maven.config", "mvn test"),
    ("jvm.config", "mvn test"),
    ("mocha.opts", "mocha"),
    ("RUSTFLAGS", "cargo clippy"),
    ("rustflags", "cargo clippy"),
];
/// Scripts for a developer's convenience, which gate nothing.
const CONVENIENCES: &str = "watch debug fix update dev ui build";

pub struct Invocation<'a> {
    config: &'a Config<'a>,
    pub setting: &'a Setting,
    pub command: Command,
    /// Whether it only holds options for a command that is run elsewhere.
    is_options: bool,
}

pub fn all_in<'a>(
    config: &'a Config<'a>,
    settings: &'a [Setting],
    concern: Concern,
) -> Vec<Invocation<'a>> {
    let mut found = Vec::new();
    for run in settings.chunk_by(|one, next| one.path == next.path) {
        let setting = &run[0];
        let taker = OPTIONS.iter().find(|(key, _)| {
            [setting.key().trim_start_matches("export "), config.name()].contains(key)
        });
        if let Some((_, taker)) = taker {
            let is_one_word = |it: &Setting| it.value.contains(' ') && !it.value.starts_with('-');
            let values = run.iter().map(|it| {
                if is_one_word(it) && run.len() > 1 {
                    format!("'{}'", it.value)
                } else {
                    it.value.clone()
                }
            });
            let line = format!("{taker} {}", values.collect::<Vec<_>>().join(" "));
            let commands = command::all_in(&line, concern).into_iter();
            found.extend(commands.map(|command| Invocation {
                config,
                setting,
                command,
                is_options: true,
            }));
            continue;
        }
        if config.format == Format::Toml && setting.key() == "commands" {
            for words in run.chunk_by(continues_command) {
                let line = shlex::try_join(words.iter().map(|it| &*it.value)).unwrap_or_default();
                found.extend(command::all_in(&line, concern).into_iter().map(|command| {
                    Invocation { config, setting: &words[0], command, is_options: false }
                }));
            }
            continue;
        }
        // An exit that no branch closes over ends the script.
        let ends = |pair: &&[Setting]| {
            pair[0].value == "exit 0"
                && !text::is_listed(
                    "fi ;; } else elif done",
                    pair[1].value.split(' ').next().unwrap_or_default(),
                )
        };
        let end = run
            .windows(2)
            .find(ends)
            .filter(|_| config.format != Format::Make)
            .map(|pair| pair[0].line);
        for setting in
            run.iter().filter(|it| holds_command(config, it) && end.is_none_or(|end| it.line < end))
        {
            let line = if config.name() == "noxfile.py" {
                nox_command(&setting.value)
            } else {
                setting.value.clone()
            };
            let commands = command::all_in(&line, concern).into_iter();
            found.extend(commands.map(|command| Invocation {
                config,
                setting,
                command,
                is_options: false,
            }));
        }
    }
    found
}

/// In TOML, tox takes each command as a list of words, which may have a line each.
fn continues_command(word: &Setting, next: &Setting) -> bool {
    word.line == next.line
        || !word.value.contains(' ') && next.value.starts_with('-')
        || word.value.starts_with('-') && !command::is_program(&next.value)
        || next.value.starts_with("test")
}

fn nox_command(line: &str) -> String {
    let arguments = line.split_once(".run(").map_or("", |(_, arguments)| arguments);
    arguments.trim_end_matches(')').replace("\",", "\" ").replace("',", "' ").replace('*', "$")
}

fn holds_command(config: &Config<'_>, setting: &Setting) -> bool {
    let (path, key) = (setting.path.as_str(), setting.key());
    let is_convenience = text::name_parts(key).iter().any(|it| text::is_listed(CONVENIENCES, it));
    match config.format {
        Format::Lines => true,
        Format::Make => !is_convenience && key.contains(char::is_lowercase) || key.is_empty(),
        Format::Yaml => {
            let is_hook = key == "id" && config.name().contains("pre-commit");
            config.is_ci
                && (is_hook
                    || path.is_empty() && setting.value.contains(' ')
                    || text::is_listed(
                        "run script command commands cmd cmds entry bash uses test_script",
                        key,
                    ))
        }
        Format::Ini => key == "commands" || path.is_empty() && setting.value.contains(" {posargs"),
        Format::Toml => {
            !is_convenience
                && !path.starts_with("project")
                && (path.contains("scripts.") || path.contains("tasks."))
        }
        Format::Brackets if config.name() == "package.json" => {
            let is_top = !path.contains('.')
                && text::name_parts(key)
                    .iter()
                    .any(|it| text::is_listed("test lint check ci typecheck", it));
            !is_convenience && (path.starts_with("scripts.") || is_top)
        }
        Format::Brackets => key == "sh",
        Format::Xml => false,
    }
}

pub fn weakened(change: &Change, configs: &[Config<'_>], concern: Concern) -> Vec<Observation> {
    let mut old: Vec<_> = configs.iter().flat_map(|it| all_in(it, &it.old, concern)).collect();
    let mut new: Vec<_> = configs.iter().flat_map(|it| all_in(it, &it.new, concern)).collect();
    let mut kept = Vec::new();
    let mut pairs = Vec::new();
    // The likeliest successor of each old command is taken first.
    let likenesses: [fn(&Invocation<'_>, &Invocation<'_>) -> bool; 6] = [
        |old, new| old.is_beside(new) && old.command == new.command,
        |old, new| old.is_beside(new) && old.command.spell() == new.command.spell(),
        |old, new| old.command == new.command,
        |old, new| old.is_beside(new) && old.command.tool == new.command.tool,
        |old, new| old.command.tool == new.command.tool && old.is_options == new.is_options,
        |old, new| !old.is_options && !new.is_options,
    ];
    for is_like in likenesses {
        for earlier in std::mem::take(&mut old) {
            match new.iter().position(|it| is_like(&earlier, it)).map(|at| new.remove(at)) {
                Some(later) if later.command == earlier.command => kept.push(later),
                Some(later) => pairs.push((earlier, later)),
                None => old.push(earlier),
            }
        }
    }
    let mut found = Vec::new();
    for (earlier, later) in &pairs {
        // One run that became several may still take in everything.
        let is_split = new.iter().any(|it| it.command.tool == later.command.tool && !it.is_options);
        let what = later
            .excuse(&earlier.command)
            .or_else(|| later.narrowing(change, &earlier.command, concern).filter(|_| !is_split));
        found.extend(what.map(|what| later.config.at(later.setting.line, what)));
    }
    for options in new.iter().filter(|it| it.is_options) {
        let bare = Command { arguments: Vec::new(), ..options.command.clone() };
        found.extend(
            options
                .narrowing(change, &bare, concern)
                .map(|what| options.config.at(options.setting.line, what)),
        );
    }
    let successors: Vec<_> = pairs.iter().map(|(_, later)| later).collect();
    found.extend(old.iter().filter_map(|it| it.loss(change, &kept, &successors)));
    found
}

impl Invocation<'_> {
    fn is_beside(&self, other: &Invocation<'_>) -> bool {
        self.config.file.path == other.config.file.path && self.setting.path == other.setting.path
    }

    fn excuse(&self, earlier: &Command) -> Option<String> {
        let message = format!("A failure of `{}` is now ignored.", self.command.spell());
        (self.command.is_excused && !earlier.is_excused).then_some(message)
    }

    fn narrowing(&self, change: &Change, earlier: &Command, concern: Concern) -> Option<String> {
        let (tool, command) = (&self.command.tool, &self.command);
        let spell = |(name, value): (&str, &str)| format!("{name} {value}").trim_end().to_owned();
        let old_filters = earlier.filters(concern);
        // A switch has no value, so the word after it says nothing.
        let is_known = |new: &(&str, &str)| {
            old_filters.iter().any(|old| {
                old.0 == new.0
                    && (old.1 == new.1
                        || old.1.is_empty()
                        || new.1.is_empty()
                        || earlier.targets().contains(&old.1))
            })
        };
        if let Some(filter) = command.filters(concern).into_iter().find(|it| !is_known(it)) {
            return Some(format!("`{tool}` now runs with `{}`.", spell(filter)));
        }
        if earlier.tool != *tool {
            return None;
        }
        for old in earlier.safeguards() {
            let Some(new) = command.safeguards().find(|new| new.0 == old.0) else {
                return Some(format!("`{tool}` no longer runs with `{}`.", old.0));
            };
            if let (Ok(from), Ok(to)) = (old.1.parse::<f64>(), new.1.parse::<f64>())
                && (if old.0.contains("max") { to > from } else { to < from })
            {
                return Some(format!("`{}` went from {from} to {to}.", old.0));
            }
        }
        let targets = command.targets();
        selection::is_narrowed(change, &earlier.targets(), &targets)
            .then(|| format!("`{tool}` now runs only on `{}`.", targets.join(" ")))
    }

    /// The finding for a command that has no successor of its own.
    fn loss(
        &self,
        change: &Change,
        kept: &[Invocation<'_>],
        successors: &[&Invocation<'_>],
    ) -> Option<Observation> {
        let (config, command) = (self.config, &self.command);
        if self.is_options {
            let (name, _) = command.safeguards().next()?;
            return Some(config.at_base(
                self.setting.line,
                format!("`{}` no longer runs with `{name}`.", command.tool),
            ));
        }
        let is_here = |it: &&Invocation<'_>| it.config.file.path == config.file.path;
        let is_repeated = config.is_ci
            && kept.iter().filter(is_here).any(|it| it.command.spell() == command.spell());
        // Several commands may have been merged into one.
        let is_merged = successors.iter().copied().filter(is_here).any(|it| {
            let is_wider =
                !selection::is_narrowed(change, &command.targets(), &it.command.targets());
            it.command.tool == command.tool && is_wider || self.is_new_tool(it)
        });
        let targets = command.targets();
        let has_no_subject =
            !targets.is_empty() && targets.iter().all(|it| selection::is_gone(change, it));
        let is_own_script = config.file.after.is_none() && config.format == Format::Lines;
        if is_repeated || is_merged || has_no_subject || command.is_excused {
            return None;
        }
        let is_new = |it: &&Setting| !config.old.iter().any(|old| old.value == it.value);
        let is_delegation = |it: &Setting| {
            it.key() == "uses" && it.value.contains(".y")
                || it.value.starts_with("./")
                || it.value.starts_with("make ")
        };
        let is_unsure = is_own_script || config.new.iter().filter(is_new).any(is_delegation);
        let observation = config
            .at_base(self.setting.line, format!("`{}` is no longer run here.", command.spell()));
        Some(observation.at_most(if is_unsure { Severity::Warning } else { Severity::Damage }))
    }

    fn is_new_tool(&self, successor: &Invocation<'_>) -> bool {
        !self.config.old.iter().any(|it| text::mentions(&it.value, &successor.command.tool))
    }
}
