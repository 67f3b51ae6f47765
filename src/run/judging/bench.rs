//! Who judges one task, and on what: from `--lineup`, the run's own lineup file, or `arena.yaml`.

use std::path::PathBuf;

use super::Wishes;
use crate::config::{self, ConfigError, Contestant, LineupFile, Nominee};
use crate::panel::{default_judges, seat};
use crate::record::{Criterion, Panel};
use crate::run::{Entry, Resumption, RunError, resume};
use crate::store::RunFolder;

pub struct Bench {
    /// Its first judges are `judges`. Any after them were imported.
    pub panel: Panel,
    pub judges: Vec<Nominee>,
    /// The lineup files that bear on it.
    pub files: Vec<PathBuf>,
    /// The file that has the `env` of the run's contestants.
    env_file: PathBuf,
}

/// What one file says of the panel.
#[derive(Default)]
struct Say {
    judges: Option<Vec<Nominee>>,
    criteria: Option<Vec<Criterion>>,
}

impl Say {
    /// A file that was named for judging lends its contestants, if it lists no judges.
    fn of(
        file: &LineupFile,
        is_named: bool,
        lineup: &[Contestant],
        wishes: &Wishes<'_>,
    ) -> Result<Self, ConfigError> {
        let mut judges = file.judges(lineup, wishes.vocabulary)?;
        if judges.is_none() && is_named {
            let lent = default_judges(&file.any_contestants(wishes.vocabulary)?);
            judges = (!lent.is_empty()).then(|| lent.into_iter().map(Nominee::Written).collect());
        }
        Ok(Self { judges, criteria: file.criteria()? })
    }

    fn is_silent(&self) -> bool {
        self.judges.is_none() && self.criteria.is_none()
    }

    fn or(self, other: Self) -> Self {
        Self { judges: self.judges.or(other.judges), criteria: self.criteria.or(other.criteria) }
    }
}

impl Bench {
    /// The files' `limits` go into the terms of `resumption`.
    pub fn choose(
        Entry { task, lineup }: &Entry,
        folder: &RunFolder,
        resumption: &mut Resumption<'_>,
        wishes: &Wishes<'_>,
    ) -> Result<Self, RunError> {
        let stored = folder.panel(&task.name).read()?;
        let stored: Option<Panel> = resumption.relocated(&serde_json::json!(stored))?;
        let runs_file = resumption.terms.lineup_files.get(&task.name).cloned();
        let mut named = stored.as_ref().and_then(|panel| panel.lineup_file.clone());

        let paths = [named.clone(), runs_file.clone(), config::default_lineup_file(task)];
        let read = |path: Option<PathBuf>| {
            path.filter(|it| it.is_file()).map(|it| LineupFile::read(&it)).transpose()
        };
        let [remembered, of_run, of_project] = paths.map(read);
        let (remembered, others) = (remembered?, [of_run?, of_project?]);
        let all = || others.iter().rev().chain([&remembered]).flatten().chain(wishes.lineup);
        all().try_for_each(|file| file.update_limits(&mut resumption.terms.limits))?;

        let mut say = wishes
            .lineup
            .map(|it| Say::of(it, true, lineup, wishes))
            .transpose()?
            .unwrap_or_default();
        if !say.is_silent() {
            named = wishes.lineup.map(LineupFile::path);
        } else if let Some(file) = &remembered {
            say = Say::of(file, true, lineup, wishes)?;
        } else if let Some(stored) = stored.as_ref().filter(|_| named.is_some()) {
            say = recall(stored);
        }
        for file in others.iter().flatten() {
            say = say.or(Say::of(file, false, lineup, wishes)?);
        }
        // A run that has left its files behind keeps the panel that it has.
        if let Some(stored) =
            stored.as_ref().filter(|_| others.iter().all(Option::is_none) && named.is_none())
        {
            say = say.or(recall(stored));
        }

        let by_default = || default_judges(lineup).into_iter().map(Nominee::Stored).collect();
        let judges: Vec<Nominee> = say.judges.unwrap_or_else(by_default);
        let mut seats: Vec<_> =
            judges.iter().map(|judge| seat(judge.contestant(), lineup)).collect();
        let (earlier, import) =
            stored.map(|panel| (panel.judges, panel.import)).unwrap_or_default();
        for judge in earlier.into_iter().filter(|judge| judge.definition.is_none()) {
            if seats.iter().any(|seat| seat.name == judge.name) {
                let problem =
                    format!("`{}` is an imported judge. Give yours another `name`.", judge.name);
                return Err(ConfigError::Usage(problem).into());
            }
            seats.push(judge);
        }
        if judges.is_empty() {
            return Err(ConfigError::Usage(format!(
                "task `{}` has no judge, since none of its contestants can reply. Pass --lineup with \
                 a file that has `panel: {{judges: [{{agent: chat, model: PROVIDER/MODEL}}]}}`.",
                task.name
            ))
            .into());
        }
        let criteria = say.criteria.unwrap_or_else(Criterion::defaults);
        Ok(Self {
            panel: Panel { criteria, judges: seats, lineup_file: named, import },
            judges,
            files: all().map(LineupFile::path).collect(),
            env_file: runs_file.unwrap_or_else(|| task.file.clone()),
        })
    }

    pub fn restore_env(&mut self) -> Result<(), RunError> {
        self.judges.iter_mut().try_for_each(|judge| match judge {
            Nominee::Written(_) => Ok(()),
            Nominee::Stored(contestant) => resume::restore_env(contestant, None, &self.env_file),
        })
    }
}

fn recall(panel: &Panel) -> Say {
    let definitions = panel.judges.iter().filter_map(|judge| judge.definition.clone());
    let judges = definitions.filter_map(|it| serde_json::from_value(it).ok().map(Nominee::Stored));
    // The name becomes a path, and only the panel's own names were checked.
    let is_seated =
        |it: &Nominee| panel.judges.iter().any(|seat| seat.name == it.contestant().name);
    let judges: Vec<Nominee> = judges.filter(is_seated).collect();
    Say { judges: (!judges.is_empty()).then_some(judges), criteria: Some(panel.criteria.clone()) }
}
