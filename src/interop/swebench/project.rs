//! Writes instances and predictions as an ordinary project.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use super::SwebenchError;
use super::input::{Input, Model};
use super::instance::Instance;
use super::task::{self, Draft, Gap};
use crate::config::{self, ConfigError, Overrides, Task, Vocabulary};
use crate::{files, text};

const NO_BRIEF: &str = "This instance was published without its problem statement.\n";

/// Which instances to take, and how.
pub struct Choice<'a> {
    /// Ids, repositories or patterns. None means all.
    pub instances: &'a [String],
    pub limit: Option<usize>,
    pub uses_images: bool,
    /// Whether a model that has no prediction for an instance gets an empty patch.
    pub counts_missing: bool,
}

#[derive(Default)]
pub struct Imported {
    pub tasks: Vec<String>,
    pub with_image: usize,
    pub contestants: Vec<Entered>,
    /// The instances that cannot be run, by why, and then by the name to give them in the overrides.
    gaps: BTreeMap<Gap, BTreeMap<String, Vec<String>>>,
    pub notes: Vec<String>,
}

pub struct Entered {
    pub name: String,
    pub files: Vec<PathBuf>,
    pub patches: usize,
    pub empty: usize,
    pub published: usize,
    pub missing: usize,
}

pub fn import(
    input: &Input,
    overrides: &Overrides,
    choice: &Choice<'_>,
    out: &Path,
    vocabulary: &Vocabulary,
) -> Result<Imported, SwebenchError> {
    let is_new = !out.exists();
    if !is_new && !files::list(out)?.is_empty() {
        return Err(SwebenchError::Usage(format!(
            "{} is not empty. Give --out a new folder.",
            out.display()
        )));
    }
    let mut imported = Imported { notes: stray_names(input, overrides), ..Imported::default() };
    for instance in choose(input, choice)? {
        if choice.limit == Some(imported.tasks.len()) {
            break;
        }
        let mut given = task::overrides_for(instance, overrides);
        if given.get("skip") == Some(&true.into()) {
            continue;
        }
        if !choice.uses_images {
            given.entry("image").or_insert("none".into());
        }
        let predictions =
            input.models.iter().filter_map(|model| model.predictions.get(&instance.id));
        let mut patches = predictions.map(|prediction| &prediction.patch).chain([&instance.patch]);
        let is_compiled = patches.any(|patch| task::changes_compiled_code(instance, patch));
        let written = match Draft::new(instance, given, is_compiled) {
            Ok(draft) => write_task(instance, &draft, out, vocabulary)?,
            Err(gap) => Err(gap),
        };
        match written {
            Ok(task) => {
                imported.with_image += usize::from(task.image.is_some());
                imported.tasks.push(task.name);
            }
            Err(gap) => imported.leave_out(instance, gap),
        }
    }
    if imported.tasks.is_empty() {
        files::list(out).unwrap_or_default().iter().try_for_each(|path| files::remove(path))?;
        is_new.then(|| files::remove(out)).transpose()?;
        let advice = imported.advice().unwrap_or_else(|| "The overrides skip them all.".to_owned());
        let lines = [vec![advice], imported.notes].concat().join("\n");
        return Err(SwebenchError::Usage(format!(
            "no instance can be run, so nothing was written.\n{lines}"
        )));
    }
    imported.write_lineup(&input.models, choice, out)?;
    Ok(imported)
}

fn choose<'a>(input: &'a Input, choice: &Choice<'_>) -> Result<Vec<&'a Instance>, SwebenchError> {
    if input.instances.is_empty() {
        return Err(SwebenchError::Usage(
            "none of the files holds instances. Add the data set, as JSON or JSON Lines; to read \
             predictions without it, use `arena audit --predictions`."
                .to_owned(),
        ));
    }
    if let Some(pattern) = choice.instances.iter().find(|pattern| !names_any(input, pattern)) {
        return Err(SwebenchError::Usage(format!(
            "--instance: {}",
            no_such_instance(input, pattern)
        )));
    }
    let is_chosen = |instance: &&Instance| {
        choice.instances.is_empty()
            || choice.instances.iter().any(|it| instance.closeness(it).is_some())
    };
    Ok(input.instances.values().filter(is_chosen).collect())
}

fn names_any(input: &Input, pattern: &str) -> bool {
    input.instances.values().any(|instance| instance.closeness(pattern).is_some())
}

fn no_such_instance(input: &Input, pattern: &str) -> String {
    let names = input.instances.values().flat_map(|instance| [&instance.id, &instance.repo]);
    let nearest = names.min_by_key(|name| strsim::levenshtein(name, pattern));
    format!(
        "`{pattern}` names no instance. The nearest name is `{}`.",
        nearest.map_or("", String::as_str)
    )
}

/// A mistyped name would otherwise change nothing, in silence.
fn stray_names(input: &Input, overrides: &Overrides) -> Vec<String> {
    let entries = overrides.entries.keys().filter(|name| !names_any(input, name));
    let mut notes: Vec<_> = entries
        .map(|name| format!("In the overrides, {}", no_such_instance(input, name)))
        .collect();
    for model in &input.models {
        let unknown: Vec<_> =
            model.predictions.keys().filter(|id| !input.instances.contains_key(*id)).collect();
        notes.extend((!unknown.is_empty()).then(|| {
            format!(
                "Left out of {}, as no file has their instances: {}.",
                model.name,
                text::some_of(&unknown)
            )
        }));
    }
    notes
}

/// Loads it too, so that a project that was imported is one that opens.
fn write_task(
    instance: &Instance,
    draft: &Draft,
    out: &Path,
    vocabulary: &Vocabulary,
) -> Result<Result<Task, Gap>, SwebenchError> {
    let id = &instance.id;
    if !config::is_safe_name(id) {
        return Ok(Err(Gap::new(
            "the id cannot be a file's name, so change it in the record",
            &[],
        )));
    }
    let yaml = match draft.to_yaml() {
        Ok(yaml) => yaml,
        Err(problem) => return Ok(Err(Gap::new(problem, &[]))),
    };
    let brief = Some(instance.problem_statement.as_str()).filter(|it| !it.trim().is_empty());
    let parts = [
        (format!("tasks/{id}.yaml"), yaml.as_str()),
        (format!("briefs/{id}.md"), &brief.unwrap_or(NO_BRIEF).replace('\0', "\u{2400}")),
        (format!("hidden-tests/{id}.patch"), &draft.test_patch),
        (format!("references/{id}.patch"), &instance.patch),
    ];
    for (path, text) in parts.iter().filter(|(_, text)| !text.trim().is_empty()) {
        files::write(&out.join(path), text)?;
    }
    let problem = match Task::load(&out.join(&parts[0].0), vocabulary) {
        Ok(task) => return Ok(Ok(task)),
        Err(ConfigError::AtLine { problem, .. } | ConfigError::InFile { problem, .. }) => problem,
        Err(other) => other.to_string(),
    };
    parts.iter().try_for_each(|(path, _)| files::remove(&out.join(path)))?;
    let problem =
        problem.split(" Paths are relative").next().unwrap_or_default().trim_end_matches('.');
    Ok(Err(Gap::new(format!("the task is not valid: {problem}"), &[])))
}

impl Imported {
    fn leave_out(&mut self, instance: &Instance, gap: Gap) {
        let is_shared =
            gap.keys.iter().any(|key| key.starts_with("setup") || key.starts_with("test:"));
        let name = match (&instance.repo, &instance.version) {
            (repo, _) if repo.is_empty() || !is_shared => instance.id.clone(),
            (repo, version) if version.is_empty() => repo.clone(),
            (repo, version) => format!("{repo}@{version}"),
        };
        self.gaps.entry(gap).or_default().entry(name).or_default().push(instance.id.clone());
    }

    /// What was left out, and what to put in the overrides for it.
    pub fn advice(&self) -> Option<String> {
        let mut advice = String::new();
        for (Gap { reason, keys }, entries) in &self.gaps {
            let count = text::counted(entries.values().map(Vec::len).sum(), "instance");
            if keys.is_empty() {
                let _ = writeln!(
                    advice,
                    "Left out {}: {reason}.",
                    entries.keys().cloned().collect::<Vec<_>>().join(", ")
                );
                continue;
            }
            let _ = writeln!(
                advice,
                "Left out {count}: {reason}. In a file for --overrides, adapt this:"
            );
            for (name, ids) in entries {
                let remark = if ids == std::slice::from_ref(name) {
                    String::new()
                } else {
                    format!("  # {}", ids.join(", "))
                };
                let _ = writeln!(advice, "  {name}:{remark}\n    {}", keys.join("\n    "));
            }
        }
        advice.pop().map(|_| advice)
    }

    fn write_lineup(
        &mut self,
        models: &[Model],
        choice: &Choice<'_>,
        out: &Path,
    ) -> Result<(), SwebenchError> {
        let mut lineup = String::new();
        for Model { name, files: sources, predictions, .. } in models {
            let chosen: BTreeMap<_, _> =
                self.tasks.iter().filter_map(|id| Some((id, predictions.get(id)?))).collect();
            if chosen.is_empty() {
                self.notes
                    .push(format!("{name} is left out, as it has no prediction for these tasks."));
                continue;
            }
            for id in
                self.tasks.iter().filter(|id| choice.counts_missing || chosen.contains_key(id))
            {
                let patch = chosen.get(id).map_or("", |prediction| &prediction.patch);
                files::write(&out.join(format!("patches/{name}/{id}.patch")), patch)?;
            }
            let published: BTreeMap<_, _> =
                chosen.iter().filter_map(|(id, it)| Some((id, it.published.as_ref()?))).collect();
            let _ = writeln!(lineup, "  - patches: patches/{name}");
            if !published.is_empty() {
                files::write_json(&out.join(format!("published/{name}.json")), &published)?;
                let _ = writeln!(lineup, "    published: published/{name}.json");
            }
            self.contestants.push(Entered {
                name: name.clone(),
                files: sources.clone(),
                patches: chosen.len(),
                empty: chosen.values().filter(|it| it.patch.trim().is_empty()).count(),
                published: published.len(),
                missing: self.tasks.len() - chosen.len(),
            });
        }
        if !lineup.is_empty() {
            files::write(&out.join(config::LINEUP_FILES[0]), format!("contestants:\n{lineup}"))?;
        }
        Ok(())
    }
}
