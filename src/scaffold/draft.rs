//! A new task: worked out in full, and only then written.

use std::path::{Path, PathBuf};

use super::guess::{self, Commands};
use super::parts::Parts;
use super::review::Review;
use super::task_file::{SCHEMA, TaskFile};
use super::{ScaffoldError, Sighting, brief, create, is_taken};
use crate::change::BaseTree;
use crate::config::{self, IssueRecord, Source};
use crate::files::{self, FileContext, FileError};
use crate::github::{Address, Client};
use crate::workspace::{self, Fix, HistoryError, Snapshot, Start};
use crate::{syntax, text};

pub struct Request<'a> {
    pub name: &'a str,
    pub repo: &'a str,
    pub rev: Option<&'a str>,
    pub fix: Option<&'a str>,
    pub issue: Option<&'a str>,
    pub setup: Option<&'a str>,
    pub test: Option<&'a str>,
}

/// Where a task's parts lie by default.
pub struct Places {
    pub task: PathBuf,
    pub brief: PathBuf,
    pub hidden_folder: PathBuf,
    pub hidden_patch: PathBuf,
    pub reference: PathBuf,
}

/// Its path, its bytes, and a few words on what it holds.
type NewFile<'a> = (&'a PathBuf, Vec<u8>, String);

pub struct Draft {
    pub places: Places,
    pub commands: Commands,
    pub warnings: Vec<String>,
    pub notes: Vec<String>,
    pub chores: Vec<String>,
    /// Whether the fix has tests, or the user had written some.
    pub has_hidden_tests: bool,
    parts: Parts,
    preamble: String,
    task_file: String,
    /// Unset where the user had written one.
    brief: Option<String>,
}

impl Places {
    fn of(name: &str) -> Result<Self, ScaffoldError> {
        if !config::is_safe_name(name) {
            let advice = config::SAFE_NAME_ADVICE;
            return Err(ScaffoldError::BadName { name: name.to_owned(), advice });
        }
        if [".yaml", ".yml"].iter().any(|ending| name.ends_with(ending)) {
            let advice = "Leave the file's ending off.";
            return Err(ScaffoldError::BadName { name: name.to_owned(), advice });
        }
        let places = Self {
            task: format!("tasks/{name}.yaml").into(),
            brief: format!("briefs/{name}.md").into(),
            hidden_folder: format!("hidden-tests/{name}").into(),
            hidden_patch: format!("hidden-tests/{name}.patch").into(),
            reference: format!("tasks/{name}/fix.patch").into(),
        };
        expect_vacant([&places.task, &places.task.with_extension("yml")])?;
        Ok(places)
    }

    /// The user's own hidden tests, under any name that a task looks for.
    fn hidden_tests(&self) -> Option<PathBuf> {
        let is_empty = files::list(&self.hidden_folder).is_ok_and(|files| files.is_empty());
        let folder = Some(self.hidden_folder.clone()).filter(|_| !is_empty);
        let patches = [self.hidden_patch.clone(), self.hidden_patch.with_extension("diff")];
        folder.into_iter().chain(patches).find(|path| is_taken(path))
    }
}

impl Draft {
    /// `announce` hears each step that may take a while.
    pub fn new(
        request: &Request<'_>,
        announce: &dyn Fn(&'static str),
    ) -> Result<Self, ScaffoldError> {
        let places = Places::of(request.name)?;
        let source = Source::from_flag(request.repo, request.rev.or(request.fix))?;
        if request.rev.is_some()
            && !matches!(source, Source::GitUrl { .. } | Source::GitPath { .. })
        {
            return Err(HistoryError::NoHistory { flag: "--rev" }.into());
        }
        let sighting = request.issue.inspect(|_| announce("reading the issue")).map(Sighting::of);
        let sighting = sighting.transpose()?;
        announce("reading the repository");
        let (start, fix) = match request.fix {
            Some(fix) => find_fix(&source, fix.trim()).map(|(start, fix)| (start, Some(fix)))?,
            None => (Start::of(&source)?, None),
        };
        let parts = fix.as_ref().map(Parts::of).unwrap_or_default();
        let own_tests = places.hidden_tests();
        expect_vacant(own_tests.iter().filter(|_| !parts.hidden.is_empty()))?;
        expect_vacant([&places.reference].into_iter().filter(|_| !parts.reference.is_empty()))?;

        let commands = request.settle(guess::commands(&start.tree, &parts));
        let issue = sighting.as_ref().map(Sighting::record);
        let reference = format!("{}/fix.patch", request.name);
        let task_file = TaskFile {
            repo: &spelling_of(&source, request.repo),
            start: &start,
            reference: (!parts.reference.is_empty()).then_some(&reference),
            commands: &commands,
            issue: issue.as_ref(),
        };
        let report = match (&sighting, &fix) {
            (Some(sighting), _) => brief::from_issue(&sighting.issue),
            (None, Some(fix)) => brief::from_messages(&fix.messages),
            (None, None) => brief::blank(),
        };
        let paths = BaseTree::paths(&start.tree);
        let mut draft = Self {
            task_file: task_file.text(),
            brief: (!is_taken(&places.brief))
                .then(|| brief::with_orders(&report, &paths, commands.test.as_deref())),
            has_hidden_tests: own_tests.is_some() || !parts.hidden.is_empty(),
            preamble: fix.as_ref().map(preamble).unwrap_or_default(),
            warnings: Vec::new(),
            notes: Vec::from_iter(own_tests.map(|own| format!("Your {} is used.", own.display()))),
            chores: Vec::new(),
            places,
            commands,
            parts,
        };
        if text::pattern(r"^https?://[^/]*@").is_match(request.repo) {
            let task = draft.places.task.display();
            draft.warnings.push(format!(
                "the URL in {task} holds a login. Take it out before you share the task."
            ));
        }
        draft.consider_brief(sighting.as_ref(), &report, &start, issue.as_ref())?;
        draft.consider_parts(fix.as_ref());
        if let Some(sighting) = &sighting {
            draft.consider_issue(sighting, fix.is_some());
        }
        Ok(draft)
    }

    fn consider_brief(
        &mut self,
        sighting: Option<&Sighting>,
        report: &str,
        start: &Start,
        issue: Option<&IssueRecord>,
    ) -> Result<(), FileError> {
        let place = self.places.brief.display();
        let Some(brief) = self.brief.clone() else {
            self.notes.push(format!("Your {place} is kept as it is."));
            let own = syntax::text::decode(&files::read(&self.places.brief)?).unwrap_or_default();
            self.review(&own, start, issue);
            return Ok(());
        };
        let shows_picture = text::pattern(r"!\[[^\]]*\]\(|<img |/user-attachments/");
        self.chores.push(match sighting {
            _ if report == brief::PLACEHOLDER => format!("Describe the bug in {place}."),
            None => format!(
                "Rewrite {place} as a report of the bug. It is the commit's message, which tells of the fix."
            ),
            Some(Sighting { issue, .. }) if issue.address.is_pull_request => format!(
                "Rewrite {place} as a report of the bug. It is a pull request's text, which tells of the fix."
            ),
            Some(_) if !report.contains('\n') => {
                format!("Describe the bug in {place}: the issue has only a title.")
            }
            Some(_) if shows_picture.is_match(report) => {
                format!("Put the issue's pictures and attachments into words in {place}.")
            }
            Some(_) => format!("Read {place}: it is all that the contestants are told."),
        });
        self.review(&brief, start, issue);
        Ok(())
    }

    fn review(&mut self, brief: &str, start: &Start, issue: Option<&IssueRecord>) {
        let (Parts { hidden, reference }, preamble) = (&self.parts, &self.preamble);
        let review = Review { brief, base: &start.tree, hidden, reference, preamble, issue };
        self.chores.extend(review.warnings());
    }

    fn consider_parts(&mut self, fix: Option<&Fix>) {
        let (task, folder) = (self.places.task.display(), self.places.hidden_folder.display());
        if self.commands.test.is_none() {
            self.chores.push(format!(
                "Set `test` in {task}, and `setup` if it needs one: nothing in the repository says \
                 how to run its tests."
            ));
        }
        if !self.has_hidden_tests {
            let cause = if fix.is_some() { "The fix changes no test. " } else { "" };
            self.chores.push(format!(
                "{cause}Write tests that fail until the bug is fixed, and put them in {folder}/ at \
                 the paths that they would have in the repository."
            ));
        }
        let Some(fix) = fix else { return };
        if self.parts.reference.is_empty() {
            self.chores.push(format!(
                "The commit changes only tests, so there is no `reference`. If a later one fixes \
                 the bug, start again with --fix {:.10}^..LATER.",
                fix.commit
            ));
        }
        if fix.is_merge {
            self.notes.push(format!(
                "{:.10} is a merge: the fix is all that it brings to its first parent.",
                fix.commit
            ));
        }
        self.chores.extend(self.parts.chores(fix));
    }

    fn consider_issue(&mut self, sighting: &Sighting, has_fix: bool) {
        let Sighting { issue, timeline, .. } = sighting;
        let news = sighting.news(&IssueRecord::default());
        self.warnings.extend(news.iter().map(|news| format!("{} {news}", issue.address)));
        self.warnings.extend(sighting.caveat());
        let merged = timeline.pull_requests.iter().find(|(_, state)| **state == "merged");
        let fix = merged.map(|(url, _)| url).or(timeline.closing_commit.as_ref());
        if let Some(fix) = fix.filter(|_| issue.is_closed && !has_fix) {
            self.chores.push(format!(
                "The repository may have the fix already. To start from before it, with its tests, \
                 make the task with --fix {fix}."
            ));
        }
    }

    /// Writes all of the task's files or none. Gives each one's path, and what it holds.
    pub fn write(&self) -> Result<Vec<(PathBuf, String)>, ScaffoldError> {
        let Places { task, brief, hidden_folder, .. } = &self.places;
        let mut all = vec![(task, self.task_file.clone().into_bytes(), String::new())];
        all.extend(self.brief.iter().map(|text| (brief, text.clone().into_bytes(), String::new())));
        all.extend(self.patches()?);
        let schema = PathBuf::from(SCHEMA.0);
        if !is_taken(&schema) {
            all.push((&schema, SCHEMA.1.into(), "so that editors complete the keys".to_owned()));
        }
        let mut written: Vec<(PathBuf, String)> = Vec::new();
        let outcome = all.into_iter().try_for_each(|(path, bytes, summary)| {
            create(path, &bytes).map(|()| written.push((path.clone(), summary)))
        });
        let outcome = outcome.and_then(|()| {
            if !self.has_hidden_tests {
                files::create_folder(hidden_folder)?;
            } else if !self.parts.hidden.is_empty() && hidden_folder.is_dir() {
                // An empty folder would be taken in place of the patch.
                std::fs::remove_dir(hidden_folder).cannot("remove", hidden_folder)?;
            }
            Ok(())
        });
        if let Err(error) = outcome {
            written.iter().try_for_each(|(path, _)| files::remove(path))?;
            return Err(error.into());
        }
        Ok(written)
    }

    fn patches(&self) -> Result<Vec<NewFile<'_>>, ScaffoldError> {
        let mut patches = Vec::new();
        for (path, preamble, edits) in [
            (&self.places.hidden_patch, "", &self.parts.hidden),
            (&self.places.reference, self.preamble.as_str(), &self.parts.reference),
        ] {
            if !edits.is_empty() {
                let names: Vec<String> = edits.iter().map(crate::patch::FileEdit::name).collect();
                let patch = [preamble.as_bytes(), &workspace::patch_of(edits)?].concat();
                patches.push((path, patch, text::some_of(&names)));
            }
        }
        Ok(patches)
    }

    /// Rewrites the patches if `setup` has changed files that they change too, and says so.
    pub fn fit(&mut self, base: &Snapshot) -> Result<Option<String>, ScaffoldError> {
        let dropped = self.parts.fit(base)?;
        if dropped.is_empty() {
            return Ok(None);
        }
        for (path, patch, _) in self.patches()? {
            files::write_whole(path, patch)?;
        }
        Ok(Some(format!(
            "Left out of the patches, as `setup` rewrites it: {}.",
            dropped.join(", ")
        )))
    }
}

impl Request<'_> {
    /// The guess, but for what the user has said. An empty command means none.
    fn settle(&self, guessed: Commands) -> Commands {
        let choose = |given: Option<&str>, guessed| {
            given.map_or(guessed, |it| Some(it.to_owned()).filter(|it| !it.trim().is_empty()))
        };
        let is_own = self.setup.is_some() && self.test.is_some();
        Commands {
            setup: choose(self.setup, guessed.setup),
            test: choose(self.test, guessed.test),
            env: if is_own { Vec::new() } else { guessed.env },
        }
    }
}

fn expect_vacant<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Result<(), ScaffoldError> {
    let taken = paths.into_iter().find(|path| is_taken(path));
    taken.map_or(Ok(()), |path| Err(ScaffoldError::Exists(path.clone())))
}

/// `fix` is as git spells it, or a link to a commit or to a pull request.
fn find_fix(source: &Source, fix: &str) -> Result<(Start, Fix), ScaffoldError> {
    let link = text::pattern("^https?://.*/commits?/([0-9a-f]{7,64})").captures(fix);
    let by_git = match (link, Address::parse(fix)) {
        (Some(link), _) => Start::before(source, &link[1]),
        (None, Err(_)) => Start::before(source, fix),
        (None, Ok(_)) if fix.contains("/issues/") => {
            return Err(ScaffoldError::IssueAsFix(fix.to_owned()));
        }
        (None, Ok(address)) => {
            // A branch, too, may be called `fix/bug#12`.
            if !address.is_pull_request
                && let Ok(found) = Start::before(source, fix)
            {
                return Ok(found);
            }
            let number = address.number;
            let (base, head) = Client::new(address)?.pull_request_commits()?;
            match Start::before(source, &format!("{base}...{head}")) {
                Err(HistoryError::NoCommit { repo, .. })
                    if matches!(source, Source::GitPath { .. }) =>
                {
                    return Err(ScaffoldError::NotFetched { repo, number });
                }
                found => found,
            }
        }
    };
    Ok(by_git?)
}

/// `repo` for a file under `tasks/`. A path that was given as a relative one stays so.
fn spelling_of(source: &Source, given: &str) -> String {
    let given = given.trim();
    let Some(path) = source.local_path().filter(|_| !matches!(source, Source::GitUrl { .. }))
    else {
        return given.to_owned();
    };
    let from_here = Path::new(given).canonicalize().ok().filter(|_| Path::new(given).is_relative());
    if from_here.as_ref() != Some(&path) || Path::new("tasks").is_symlink() {
        return path.to_string_lossy().into_owned();
    }
    let relative: PathBuf = Path::new("..").join(given).components().collect();
    relative.to_string_lossy().into_owned()
}

/// As `git format-patch` begins a patch, so that `check` knows which commit not to name.
fn preamble(fix: &Fix) -> String {
    let subject = fix.messages.last().and_then(|message| message.lines().next());
    let subject = text::printable(subject.unwrap_or_default());
    format!("From {} Mon Sep 17 00:00:00 2001\nSubject: [PATCH] {subject}\n\n", fix.commit)
}
