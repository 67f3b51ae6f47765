//! Writes evaluations as an ordinary run: a question for each, a trial for each response, and a panel.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde_json::json;

use super::{Evaluation, MultivacError, published};
use crate::config::{self, Contestant, Entrant, Task};
use crate::digest;
use crate::files::FileError;
use crate::record::{
    ANSWER_NOT_KEPT, Ending, FORMAT, Grade, Import, Judge, Judging, Judgment, Manifest, Network,
    Panel, SandboxKind, TaskKind, TaskRecord, Trial, TrialId, Turn,
};
use crate::stats::panel::{PanelSummary, fewest_scores};
use crate::store::{RunFolder, SavedTurn, basis_of};

/// Gives the run, and for each evaluation whether it follows from its own judgments, in words.
pub fn import(
    evaluations: &[Evaluation],
    out: &Path,
) -> Result<(RunFolder, Vec<String>), MultivacError> {
    let started = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
    let (folder, _lock) = RunFolder::create(Some(out), &started)?;
    let names = safe_names(evaluations.iter().map(|evaluation| evaluation.id.as_str()));
    let (mut tasks, mut ids, mut findings) = (Vec::new(), Vec::new(), Vec::new());
    for (evaluation, task) in evaluations.iter().zip(names) {
        let conversion = Conversion::new(evaluation, task);
        let (trials, judging) = conversion.trials_and_judging();
        let summary = PanelSummary::of(&judging, &trials);
        let finding = published::compare(evaluation, &summary, &conversion.names);
        findings.push(format!("{}: {finding}", conversion.task));
        tasks.push(conversion.save(&folder, &trials, &judging, &finding)?);
        ids.extend(trials.into_iter().map(|trial| trial.id));
    }
    folder.save_manifest(&Manifest {
        format: FORMAT,
        version: env!("CARGO_PKG_VERSION").to_owned(),
        rules: Vec::new(),
        started,
        jobs: 1,
        tasks,
        trials: ids,
        terms: json!({"imported": true}),
        regrades: Vec::new(),
        skipped: Vec::new(),
    })?;
    Ok((folder, findings))
}

/// Each is fit for a folder, and unlike the others even where case is ignored.
fn safe_names<'a>(keys: impl Iterator<Item = &'a str>) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for key in keys {
        let plain = config::safe_name(key);
        let numbered = (2..).map(|number| format!("{plain}-{number}"));
        let is_free =
            |name: &String| names.iter().all(|it| it.to_lowercase() != name.to_lowercase());
        let free = [plain.clone()].into_iter().chain(numbered).find(is_free);
        names.extend(free);
    }
    names
}

struct Conversion<'a> {
    evaluation: &'a Evaluation,
    task: String,
    /// The name of each model, by its key.
    names: BTreeMap<&'a str, String>,
}

impl<'a> Conversion<'a> {
    fn new(evaluation: &'a Evaluation, task: String) -> Self {
        let mut keys = evaluation.respondents();
        let mere_judges: Vec<_> =
            evaluation.judges().into_iter().filter(|it| !keys.contains(it)).collect();
        keys.extend(mere_judges);
        let names = keys.iter().copied().zip(safe_names(keys.iter().copied())).collect();
        Self { evaluation, task, names }
    }

    fn trials_and_judging(&self) -> (Vec<Trial>, Judging) {
        let (evaluation, panel) = (self.evaluation, self.panel());
        let mut trials: Vec<Trial> =
            evaluation.respondents().into_iter().map(|key| self.trial(key, 1)).collect();
        let mut judgments = Vec::new();
        // A judge's second score for one model is for its second attempt, as arena exports it.
        let mut attempts: BTreeMap<(&str, &str), u32> = BTreeMap::new();
        for slot in evaluation.judgments.iter().filter(|slot| slot.judge_key != slot.respondent_key)
        {
            let attempt = attempts.entry((&slot.judge_key, &slot.respondent_key)).or_default();
            *attempt += 1;
            let trial = self.trial(&slot.respondent_key, *attempt);
            let judge =
                panel.judges.iter().find(|it| it.name == self.names[slot.judge_key.as_str()]);
            let Some(judge) = judge else { continue };
            let judgment = Judgment {
                judge: judge.name.clone(),
                entry: trial.id.clone(),
                basis: basis_of(
                    judge,
                    &panel.criteria,
                    &trial.id,
                    trial.answer().unwrap_or_default(),
                ),
                ruling: evaluation.ruling(slot, &panel.criteria),
                turns: Vec::new(),
            };
            // To give an empty answer no score is no failure.
            if !trial.is_entry() && judgment.marks().is_none() {
                continue;
            }
            if trials.iter().all(|known| known.id != trial.id) {
                trials.push(trial);
            }
            judgments.push(judgment);
        }
        (trials, Judging { task: self.task.clone(), panel, judgments, stale: Vec::new() })
    }

    fn trial(&self, key: &str, attempt: u32) -> Trial {
        let response = self.evaluation.response(key);
        let error = response.and_then(|it| it.error.clone()).filter(|error| !error.is_empty());
        let is_export = self.evaluation.responses.is_none();
        let was_scored = || self.evaluation.judgments.iter().any(|it| it.respondent_key == key);
        let message = response.and_then(|response| response.text.clone());
        let message =
            message.or_else(|| (is_export && was_scored()).then(|| ANSWER_NOT_KEPT.to_owned()));
        let milliseconds = response.and_then(|it| it.generation_time_ms).filter(|&time| time > 0.0);
        let ending = if error.is_some() { Ending::Provider } else { Ending::Finished };
        Trial {
            id: TrialId { task: self.task.clone(), contestant: self.names[key].clone(), attempt },
            sandbox: SandboxKind::None,
            network: Network::Open,
            test_network: Network::None,
            turn: Turn {
                model_replied: error.is_none(),
                seconds: milliseconds.map(|time| time / 1000.0),
                message,
                ..Turn::ended(ending, error)
            },
            grade: Grade::Reply,
            earlier_tries: Vec::new(),
        }
    }

    fn panel(&self) -> Panel {
        let evaluation = self.evaluation;
        let respondents = evaluation.respondents();
        let judge = |key: &str| Judge {
            name: self.names[key].clone(),
            make: "imported".to_owned(),
            own: respondents.contains(&key).then(|| self.names[key].clone()).into_iter().collect(),
            definition: None,
        };
        let used = |field| {
            evaluation.models_used.iter().map(move |it| (it["id"].as_str(), it[field].as_str()))
        };
        let answered = evaluation
            .responses
            .iter()
            .flatten()
            .map(|it| (Some(&*it.model_key), it.model_name.as_deref()));
        let judged = evaluation.judgments.iter().flat_map(|it| {
            [(&it.judge_key, &it.judge_name), (&it.respondent_key, &it.respondent_name)]
                .map(|(key, name)| (Some(key.as_str()), name.as_deref()))
        });
        let by_name = |(key, value): (Option<&str>, Option<&str>)| {
            Some((self.names.get(key?)?.clone(), value?.to_owned()))
        };
        let import = Import {
            evaluation_id: evaluation.id.clone(),
            question_id: evaluation.question_id.clone(),
            category: evaluation.category.clone(),
            timestamp: evaluation.timestamp.clone(),
            license: evaluation.meta["license"].as_str().map(str::to_owned),
            fewest_scores: self.fewest_scores(),
            display_names: judged.chain(answered).chain(used("name")).filter_map(by_name).collect(),
            providers: used("provider").filter_map(by_name).collect(),
        };
        Panel {
            criteria: evaluation.criteria(),
            judges: evaluation.judges().into_iter().map(judge).collect(),
            lineup_file: None,
            import: Some(import),
        }
    }

    /// Newer files state it. Older ones had no threshold, which shows in whom they rank.
    fn fewest_scores(&self) -> usize {
        let rows = || self.evaluation.rankings.values();
        let counts = |is_ranked| {
            rows()
                .filter(move |row| row.rank.is_some() == is_ranked)
                .filter_map(|row| row.score_count)
        };
        let usual = fewest_scores(self.evaluation.judges().len().saturating_sub(1));
        let above_unranked =
            counts(false).map(|count| count.saturating_add(1)).fold(usual, usize::max);
        let shown = counts(true).filter(|&count| count > 0).fold(above_unranked, usize::min);
        rows().find_map(|row| row.min_required_judges).unwrap_or(shown).max(1)
    }

    fn save(
        &self,
        folder: &RunFolder,
        trials: &[Trial],
        judging: &Judging,
        finding: &str,
    ) -> Result<TaskRecord, FileError> {
        let brief = &self.evaluation.question_text;
        let (frozen, panel) = (folder.task(&self.task), folder.panel(&self.task));
        frozen.save_brief(brief)?;
        for trial in trials {
            let folder = folder.trial(&trial.id);
            folder.save_patch(&[])?;
            folder.save_turn(&SavedTurn { turn: trial.turn.clone(), sandbox: None })?;
            folder.save_record(trial)?;
        }
        panel.save(&judging.panel)?;
        judging.judgments.iter().try_for_each(|judgment| panel.save_imported(judgment))?;

        let firsts = trials.iter().filter(|trial| trial.id.attempt == 1);
        let saved = || Entrant::Patch { path: PathBuf::new(), message: None };
        let lineup: Vec<_> =
            firsts.map(|it| Contestant::plain(it.id.contestant.clone(), saved())).collect();
        let credit = self.evaluation.meta["source"].as_str().unwrap_or("The Multivac");
        Ok(TaskRecord {
            name: self.task.clone(),
            kind: TaskKind::Question,
            commit: None,
            image_id: None,
            base: String::new(),
            brief_sha256: digest::sha256(brief),
            hidden_tests_sha256: digest::sha256([]),
            reference_sha256: None,
            runner: None,
            environment: None,
            notes: vec![format!("Imported from {credit}. {finding}")],
            definition: json!(Task::question(&self.task, brief)),
            lineup: json!(lineup),
        })
    }
}
