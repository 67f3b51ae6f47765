//! One task's panel: `panel.json`, and a folder for each judgment with the logs of its calls.
//!
//! A judgment's folder is named after its basis. So the path tells a judge nothing of the author,
//! and a judgment that goes stale is kept, and counts again if the change is undone.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use super::{RunFolder, sync_up_to};
use crate::digest;
use crate::files::{self, FileContext, FileError};
use crate::record::{Criterion, Judge, Judging, Judgment, Panel, Trial, TrialId};

const PANEL: &str = "panel.json";
const JUDGMENTS: &str = "judgments";
const JUDGMENT: &str = "judgment.json";

#[derive(Clone)]
pub struct PanelFolder {
    run: RunFolder,
    task: String,
    path: PathBuf,
}

impl RunFolder {
    pub fn panel(&self, task: &str) -> PanelFolder {
        let path = self.path().join("panels").join(task);
        PanelFolder { run: self.clone(), task: task.to_owned(), path }
    }

    /// What a judge is shown of a trial: its answer, or its patch.
    pub fn entry_text(&self, trial: &Trial) -> Result<String, FileError> {
        if trial.is_of_question() {
            return Ok(trial.answer().unwrap_or_default().to_owned());
        }
        Ok(String::from_utf8_lossy(&self.trial(&trial.id).patch()?).into_owned())
    }
}

/// All that a judgment rests on. A gateway is no part of it, so a judge may move to another.
pub fn basis_of(judge: &Judge, criteria: &[Criterion], entry: &TrialId, text: &str) -> String {
    // A weight's last bits need not survive JSON.
    let criteria: Vec<_> =
        criteria.iter().map(|it| format!("{}={:.6}", it.name, it.weight)).collect();
    let facts = serde_json::json!([judge.name, judge.make, criteria, entry.to_string(), text]);
    digest::sha256(facts.to_string())[..16].to_owned()
}

impl PanelFolder {
    pub fn save(&self, panel: &Panel) -> Result<(), FileError> {
        files::write_json(&self.path.join(PANEL), panel)?;
        sync_up_to(self.run.path(), &self.path)
    }

    /// Unset where the task was never judged.
    pub fn read(&self) -> Result<Option<Panel>, FileError> {
        let path = self.path.join(PANEL);
        let Some(panel) = read_if_there::<Panel>(&path)? else { return Ok(None) };
        // A run may come from anywhere, and its names become paths.
        let is_unsafe = |name: &&String| name.contains('/') || name.starts_with('.');
        match panel.judges.iter().map(|judge| &judge.name).find(is_unsafe) {
            Some(name) => {
                Err(io::Error::other(format!("`{name}` cannot be a name"))).cannot("read", &path)
            }
            None => Ok(Some(panel)),
        }
    }

    fn folder_of(&self, judgment: &Judgment) -> PathBuf {
        self.path.join(JUDGMENTS).join(&judgment.judge).join(&judgment.basis)
    }

    /// Where the output of the judgment's next call goes.
    pub fn next_logs(&self, judgment: &Judgment) -> PathBuf {
        self.folder_of(judgment).join((judgment.turns.len() + 1).to_string())
    }

    pub fn save_judgment(&self, judgment: &Judgment) -> Result<(), FileError> {
        let folder = self.folder_of(judgment);
        files::write_json(&folder.join(JUDGMENT), judgment)?;
        sync_up_to(&self.path, &folder)
    }

    /// Without waiting for the disk, since an import has thousands and can be repeated.
    pub fn save_imported(&self, judgment: &Judgment) -> Result<(), FileError> {
        let path = self.folder_of(judgment).join(JUDGMENT);
        files::write(&path, serde_json::to_vec_pretty(judgment).cannot("write", &path)?)
    }

    /// The stored panel with its judgments. A file that cannot be read costs only itself.
    pub fn load(&self, trials: &[Trial], unreadable: &mut Vec<FileError>) -> Option<Judging> {
        let panel = self.read().map_err(|error| unreadable.push(error)).ok()??;
        Some(self.judging(panel, trials, unreadable))
    }

    /// Sorts the stored judgments into those that hold for this panel and these trials, and the rest.
    pub fn judging(
        &self,
        panel: Panel,
        trials: &[Trial],
        unreadable: &mut Vec<FileError>,
    ) -> Judging {
        let within = |folder: PathBuf| files::list(&folder).unwrap_or_default();
        let folders = within(self.path.join(JUDGMENTS)).into_iter().flat_map(within);
        let mut stored = BTreeMap::new();
        for folder in folders.filter(|folder| folder.is_dir()) {
            match read_if_there::<Judgment>(&folder.join(JUDGMENT)) {
                Ok(judgment) => stored.extend(judgment.map(|it| (it.basis.clone(), it))),
                Err(error) => unreadable.push(error),
            }
        }
        let mut judgments = Vec::new();
        for trial in trials.iter().filter(|trial| trial.id.task == self.task) {
            let Ok(text) = self.run.entry_text(trial) else { continue };
            for judge in panel.judges.iter().filter(|judge| judge.may_judge(&trial.id)) {
                let found = stored.remove(&basis_of(judge, &panel.criteria, &trial.id, &text));
                judgments.extend(found.filter(|it| it.judge == judge.name && it.entry == trial.id));
            }
        }
        Judging { task: self.task.clone(), panel, judgments, stale: stored.into_values().collect() }
    }
}

fn read_if_there<T: serde::de::DeserializeOwned>(path: &Path) -> Result<Option<T>, FileError> {
    match files::read_json(path) {
        Err(error) if error.cause.kind() == io::ErrorKind::NotFound => Ok(None),
        read => read.map(Some),
    }
}
