//! `arena cross --adopt`: one contestant's test becomes a hidden test of the task.
//!
//! Each way of placing it is tried on a copy, and the task's own files are written last.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::Crosser;
use crate::config::{self, Task, Vocabulary};
use crate::files::{self, FileContext};
use crate::grade::{Duty, GradeError, Grader, Measure};
use crate::patch::FileEdit;
use crate::record::{CrossedTest, Crossing, TaskRecord, TestId, TrialId};
use crate::run::{Entry, Event, Resumption, RunError, plan};
use crate::suite::ExitCode;
use crate::transplant::Adoptee;
use crate::workspace::{self, Site};
use crate::{sandbox, text};

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("`arena cross` has run no test called `{name}`. {advice}")]
    NoTest { name: String, advice: String },
    #[error(
        "`{name}` could be several tests. Give more of its id, or its author with --from:\n{candidates}"
    )]
    ManyTests { name: String, candidates: String },
    #[error("`{test}` was set aside, and might fail a right fix: it {reason}")]
    SetAside { test: TestId, reason: String },
    #[error(
        "task `{0}` has no file here whose hidden tests could take it. Run this in the project that \
         has tasks/{0}.yaml."
    )]
    NoFile(String),
    #[error(
        "task `{0}` names its tests under `tests_to_fix` and `tests_to_keep`, so a new one would not \
         count. Remove both keys to have arena find them, and adopt it again."
    )]
    Listed(String),
    #[error("`{test}` was not adopted, and no file was changed. Among the hidden tests, {problem}")]
    DoesNotHold { test: TestId, problem: String },
}

pub struct Adopted {
    pub test: TestId,
    pub author: TrialId,
    /// The task's hidden tests: a folder, or a patch.
    pub place: PathBuf,
    /// The hidden files that are new or longer. Empty if one has the test already.
    pub files: Vec<String>,
    /// The names that it has as a hidden test.
    pub names: Vec<String>,
    /// The green trials that were seen to fail it there.
    pub exposes: Vec<TrialId>,
}

/// One adoption, ready to be tried.
struct Hearing<'a> {
    crosser: &'a Crosser<'a>,
    /// Of the task as it is today.
    grader: &'a Grader,
    site: &'a Site,
    crossing: &'a Crossing,
    test: &'a CrossedTest,
    place: &'a Path,
}

impl Crosser<'_> {
    /// `name` is a test's id, or the end of one. `author` says whose, where several have it.
    pub fn adopt(
        &self,
        name: &str,
        author: Option<&TrialId>,
        vocabulary: &Vocabulary,
    ) -> Result<Adopted, RunError> {
        let (record, crossing, test) = self.find(name, author)?;
        if let Some(aside) = &test.set_aside {
            let (test, reason) = (test.id.clone(), aside.reason.clone());
            return Err(Refusal::SetAside { test, reason }.into());
        }
        let resumption = Resumption::read(self.folder)?;
        let mut entries = resumption.graded_entries()?;
        let task = todays_task(&entries, record, vocabulary)?;
        entries.push(Entry { task: task.clone(), lineup: Vec::new() });
        let site = resumption.site(&entries, self.sandbox)?;
        let grader = self.prepare(&task, record, &site)?;
        let usual = || task.file.with_file_name("../hidden-tests").join(&task.name);
        let place = task.hidden_tests.clone().unwrap_or_else(usual);
        Hearing { crosser: self, grader: &grader, site: &site, crossing, test, place: &place }
            .hold()
    }

    fn find(
        &self,
        name: &str,
        author: Option<&TrialId>,
    ) -> Result<(&TaskRecord, &Crossing, &CrossedTest), Refusal> {
        let mut all = Vec::new();
        for record in &self.run.manifest.tasks {
            let crossings = self.run.crossings_of(record).into_iter();
            for crossing in crossings.filter(|it| author.is_none_or(|author| *author == it.author))
            {
                all.extend(crossing.tests.iter().map(|test| (record, crossing, test)));
            }
        }
        let is_named = |id: &TestId| {
            let start = id.as_str().strip_suffix(name).filter(|_| !name.is_empty());
            start.is_some_and(|it| it.is_empty() || it.ends_with("::") || it.ends_with('/'))
        };
        let mut named: Vec<_> =
            all.iter().copied().filter(|(.., test)| is_named(&test.id)).collect();
        // Contestants often choose one name, and the test that shows a hole is then the one meant.
        if named.iter().any(|(.., test)| !test.failures.is_empty()) {
            named.retain(|(.., test)| !test.failures.is_empty());
        }
        match named[..] {
            [only] => Ok(only),
            [] => {
                let holes = all.iter().filter(|(.., test)| !test.failures.is_empty());
                let holes: BTreeSet<&str> = holes.map(|(.., test)| test.id.name()).collect();
                let advice = if holes.is_empty() {
                    "Run it without --adopt to see the tests that show a hole.".to_owned()
                } else {
                    text::suggestion(name, &Vec::from_iter(holes))
                };
                Err(Refusal::NoTest { name: name.to_owned(), advice })
            }
            _ => {
                let lines =
                    named.iter().map(|(_, it, test)| format!("  {} --from {}", test.id, it.author));
                let candidates = lines.collect::<Vec<_>>().join("\n");
                Err(Refusal::ManyTests { name: name.to_owned(), candidates })
            }
        }
    }
}

fn todays_task(
    entries: &[Entry],
    record: &TaskRecord,
    vocabulary: &Vocabulary,
) -> Result<Task, RunError> {
    let recorded = entries.iter().find(|entry| entry.task.name == record.name);
    let file = recorded.and_then(|entry| config::todays_file(&entry.task));
    let mut task =
        Task::load(&file.ok_or_else(|| Refusal::NoFile(record.name.clone()))?, vocabulary)?;
    if !task.listed.is_empty() {
        return Err(Refusal::Listed(task.name).into());
    }
    task.hold_to_image(record.image_id.as_deref());
    if let Some(commit) = &record.commit {
        task.source.pin(commit);
    }
    Ok(task)
}

/// Without its case, whose name may change from run to run.
fn as_written(name: &str) -> String {
    TestId::new(name).without_case().to_string()
}

impl Hearing<'_> {
    fn hold(&self) -> Result<Adopted, RunError> {
        let (grader, id) = (self.grader, &self.test.id);
        let author = self.crosser.entrant(grader, &self.crossing.author)?;
        let tests: Vec<TestId> = self.crossing.tests.iter().map(|test| test.id.clone()).collect();
        let (_, part) = grader.parts_of(&author.edits, &tests);
        let base_has = |path: &Path| grader.base().snapshot().tracks(path);
        let adoptee =
            Adoptee { part: &part, test: id, hidden: &grader.key().hidden, base_has: &base_has };
        let outcome = |files, names, exposes| Adopted {
            test: id.clone(),
            author: author.id.clone(),
            place: self.place.canonicalize().unwrap_or_else(|_| self.place.to_owned()),
            files,
            names,
            exposes,
        };
        if let Some(file) = adoptee.hidden_twin() {
            return Ok(outcome(Vec::new(), vec![file], Vec::new()));
        }

        let mut first_problem = None;
        for placement in adoptee.placements() {
            match self.try_out(&placement)? {
                Ok(names) => {
                    self.write(&placement, self.place)?;
                    let exposes = self.test.failures.iter().map(|it| it.fix.clone()).collect();
                    return Ok(outcome(
                        placement.iter().map(FileEdit::name).collect(),
                        names,
                        exposes,
                    ));
                }
                Err(problem) => first_problem = first_problem.or(Some(problem)),
            }
        }
        let problem = first_problem.unwrap_or_else(|| {
            "it has no place: its file is a hidden one too, in a language that arena cannot merge."
                .to_owned()
        });
        Err(Refusal::DoesNotHold { test: id.clone(), problem }.into())
    }

    fn failed(&self, cause: impl Into<GradeError>) -> RunError {
        RunError::in_task(self.grader.task(), cause)
    }

    /// Adds the placement to the hidden tests at `target`, which are the task's or a copy of them.
    fn write(&self, placement: &[FileEdit], target: &Path) -> Result<(), RunError> {
        if !self.place.is_file() {
            files::create_folder(target)?;
            return Ok(workspace::lay(target, placement)?);
        }
        let (hidden, snapshot) = (&self.grader.key().hidden, self.grader.base().snapshot());
        let is_replaced = |old: &FileEdit| placement.iter().any(|new| new.path == old.path);
        // Where it can be, the patch is only added to, so that its author's own text stays.
        let (mut patch, mut edits) = (Vec::new(), placement.to_vec());
        if hidden.iter().any(is_replaced) {
            edits.extend(hidden.iter().filter(|old| !is_replaced(old)).cloned());
        } else {
            patch = text::without_byte_order_mark(&files::read(self.place)?).into_owned();
            patch.extend((!patch.ends_with(b"\n")).then_some(b'\n'));
        }
        patch.extend(snapshot.write_patch(&edits).map_err(|cause| self.failed(cause))?);
        Ok(files::write_whole(target, patch)?)
    }

    /// The names that it has among the hidden tests when placed so, or what is wrong with that.
    fn try_out(&self, placement: &[FileEdit]) -> Result<Result<Vec<String>, String>, RunError> {
        let (task, observer) = (self.grader.task(), self.crosser.observer);
        let cache = &self.site.cache;
        let scratch = tempfile::tempdir_in(cache).cannot("create a folder in", cache)?;
        let copy = scratch.path().join("hidden-tests");
        if !self.place.is_file() {
            self.write(&self.grader.key().hidden, &copy)?;
        }
        self.write(placement, &copy)?;
        let task = Task { hidden_tests: Some(copy), ..task.clone() };
        let grader = match plan::prepare(&task, self.site, Measure::UnlessCached, observer) {
            Err(error @ GradeError::Unsound(_)) if !sandbox::is_interrupted() => {
                return Ok(Err(format!("it makes the task unsound: {}", error.cause())));
            }
            prepared => prepared.map_err(|cause| self.failed(cause))?,
        };

        let [before, now] = [self.grader, &grader].map(|grader| {
            let duties = [Duty::ToFix, Duty::ToKeep, Duty::Existing].into_iter();
            let expected = duties.flat_map(|duty| grader.baseline().expected(duty));
            expected.map(|(name, _)| as_written(&name)).collect::<BTreeSet<_>>()
        });
        let mut names: Vec<String> = now.difference(&before).cloned().collect();
        if self.test.id == ExitCode::test() {
            names.push(self.test.id.title().to_owned());
        }
        if let Some(lost) = before.difference(&now).next() {
            return Ok(Err(format!("it would keep `{lost}` from counting.")));
        }
        if names.is_empty() {
            return Ok(Err("the task's command does not run it.".to_owned()));
        }
        observer(Event::Preparing { task: &task.name, step: "trying the green fixes" });
        let problem = self.misjudged_fix(&grader, &names, &scratch.path().join("logs"));
        observer(Event::Prepared { task: &task.name });
        if sandbox::is_interrupted() {
            return Err(sandbox::SandboxError::Interrupted.into());
        }
        Ok(problem?.map_or(Ok(names), Err))
    }

    /// As a hidden test, it must fail the very fixes that it failed as its author's.
    fn misjudged_fix(
        &self,
        grader: &Grader,
        names: &[String],
        logs: &Path,
    ) -> Result<Option<String>, RunError> {
        for id in &self.crossing.fixes {
            let edits = self.crosser.entrant(grader, id)?.edits;
            let unmet = grader.unmet_by(&edits, logs).map_err(|cause| self.failed(cause))?;
            let fails = unmet.iter().any(|name| names.contains(&as_written(name)));
            if fails != self.test.failures.iter().any(|failure| failure.fix == *id) {
                let (now, then) = if fails { ("fails", "passed") } else { ("passes", "failed") };
                return Ok(Some(format!(
                    "it {now} with the fix of {id}, with which it {then} before."
                )));
            }
        }
        Ok(None)
    }
}
