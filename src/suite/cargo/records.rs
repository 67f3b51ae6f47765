//! Turns the records that the wrappers leave into results.
//!
//! Each run of Cargo has a folder. In it are `broken.*` for a target that did not compile, `docs.*`
//! for a run of rustdoc, and `binary.*` for a test binary, with an `attempt.*` for each process.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::harness::{self, Entry};
use super::sources::{Crate, Tree};
use crate::record::{Status, TestId};
use crate::sandbox::Exit;
use crate::suite::results::WHOLE_SUITE;
use crate::suite::{Ended, Results};
use crate::syntax::inline::DOC_TEST_MARK;
use crate::{files, text};

pub fn read(ended: &Ended<'_>, records: &Path, runner: &str) -> Option<Results> {
    let is_the_runners = |run: &PathBuf| {
        if has(run, "nextest") {
            return runner == "nextest";
        }
        let holds = |kind| !below(run, kind).is_empty();
        runner == "cargo" && (has(run, "cargo") || holds("binary.") || holds("docs."))
    };
    let runs: Vec<PathBuf> = below(records, "run.").into_iter().filter(is_the_runners).collect();
    if runs.is_empty() {
        return None;
    }
    let mut reader = Reader {
        tree: Tree(ended.enclosure),
        output: text::plain_lines(ended.output.whole()),
        results: Results::none_from(runner),
        broken_packages: BTreeMap::new(),
        in_products: BTreeSet::new(),
        skipped: Vec::new(),
    };
    for record in runs.iter().flat_map(|run| below(run, "broken.")) {
        reader.broken(&record);
    }
    for run in &runs {
        reader.run(run);
    }
    let Reader { mut results, in_products, skipped, .. } = reader;
    for (id, reason) in skipped {
        if !has_run(&results, &id) {
            results.record(id, Status::Skipped, Some(&reason));
        }
    }
    results.test_files.retain(|file| !in_products.contains(file));
    results.declined =
        results.declined.iter().filter(|id| !has_run(&results, id)).cloned().collect();
    results.is_complete = runs.iter().all(|run| has(run, "exit"));
    Some(results)
}

fn has_run(results: &Results, id: &TestId) -> bool {
    matches!(results.status(id), Status::Passed | Status::Failed)
}

struct Reader<'a> {
    tree: Tree<'a>,
    output: Vec<String>,
    results: Results,
    /// Those whose library or program is a stub, so that no test of theirs means anything, and why.
    broken_packages: BTreeMap<PathBuf, String>,
    /// Files that some target takes in as code.
    in_products: BTreeSet<String>,
    /// Ignored tests, each with its reason.
    skipped: Vec<(TestId, String)>,
}

/// What Cargo asked of rustc or rustdoc.
struct Target {
    kind: String,
    package: PathBuf,
    /// The one that its paths start from.
    folder: PathBuf,
    root: String,
}

/// One process of a test binary.
struct Attempt {
    /// Empty if it was for all of them.
    test: String,
    log: String,
    exit: Option<Exit>,
}

impl Reader<'_> {
    fn run(&mut self, run: &Path) {
        let (binaries, docs) = (below(run, "binary."), below(run, "docs."));
        let is_over = has(run, "exit");
        for record in &binaries {
            self.binary(record, is_over);
        }
        for record in &docs {
            self.docs(record);
        }
        // As when a manifest does not parse, or a build script fails.
        if exit_in(&run.join("exit")).is_some_and(|exit| exit != Exit::Code(0))
            && binaries.is_empty()
            && docs.is_empty()
            && self.broken_packages.is_empty()
        {
            let error = self.output.iter().find(|line| line.starts_with("error"));
            let whole = TestId::new(WHOLE_SUITE);
            self.results.record_unloaded(whole, Status::LoadError, error.map(String::as_str));
        }
    }

    fn target(&self, record: &Path) -> Option<Target> {
        let text = text_in(&record.join("target"));
        let [kind, package, folder, root] = text.lines().collect::<Vec<_>>()[..] else {
            return None;
        };
        let root = self.tree.relative(&Path::new(folder).join(root))?;
        Some(Target { kind: kind.to_owned(), package: package.into(), folder: folder.into(), root })
    }

    fn broken(&mut self, record: &Path) {
        let Some(target) = self.target(record) else { return };
        let errors = harness::compile_errors(&text_in(&record.join("messages")));
        let place = |file: &Option<String>| self.tree.relative(&target.folder.join(file.as_ref()?));
        let at_fault: BTreeSet<String> =
            errors.iter().filter_map(|(_, file)| place(file)).collect();
        let reason = match errors.first().map(|(message, file)| (message, place(file))) {
            Some((message, Some(file))) => format!("{file} does not compile: {message}"),
            Some((message, None)) => format!("{} does not compile: {message}", target.root),
            None => format!("{} does not compile", target.root),
        };

        let sources = self.tree.read_crate(&target.root, &[]);
        let is_product = target.kind == "product";
        let affected = sources.files().filter(|file| {
            is_product
                || file.is_test_code
                || !file.titles.is_empty()
                || at_fault.contains(&file.path)
        });
        let mut affected: Vec<&str> = affected.map(|file| file.path.as_str()).collect();
        if affected.is_empty() {
            affected.push(&target.root);
        }
        for file in affected {
            // What the library lacks also fails in all that use it, and is the cause.
            if is_product || self.results.load_errors().all(|known| known.id.as_str() != file) {
                self.unloaded(file, &reason);
            }
        }
        self.note_files(&sources);
        if is_product {
            self.broken_packages.insert(target.package, reason);
        }
    }

    fn unloaded(&mut self, file: &str, reason: &str) {
        self.results.record_unloaded(TestId::new(file), Status::LoadError, Some(reason));
    }

    fn note_files(&mut self, sources: &Crate) {
        for file in sources.files() {
            let list = if file.is_test_code {
                &mut self.results.test_files
            } else {
                &mut self.in_products
            };
            list.insert(file.path.clone());
        }
    }

    fn binary(&mut self, record: &Path, is_over: bool) {
        let package = PathBuf::from(text_in(&record.join("package")).trim_end_matches('\n'));
        let compiled = harness::dependencies(&text_in(&record.join("sources")));
        let compiled = self.tree.locate(&package, &compiled);
        let sources = match compiled.first() {
            Some(root) => self.tree.read_crate(root, &compiled),
            None => Crate::default(),
        };
        self.note_files(&sources);
        let unlisted = "its binary cannot list its tests".to_owned();
        let cause = self.broken_packages.get(&package).cloned();
        if let Some(reason) = cause.or(has(record, "unlisted").then_some(unlisted)) {
            sources.files().for_each(|file| self.unloaded(&file.path, &reason));
            return;
        }

        let is_attempt = |path: &PathBuf| name_of(path).matches('.').count() == 1;
        let attempt = |path: PathBuf| Attempt {
            test: text_in(&path),
            log: text_in(&path.with_added_extension("log")),
            exit: exit_in(&path.with_added_extension("exit")),
        };
        let attempts = entries(record, "attempt.").into_iter().filter(is_attempt);
        let attempts: Vec<Attempt> = attempts.map(attempt).collect();
        if has(record, "libtest") {
            self.built_in_harness(record, &sources, &attempts, is_over);
            return;
        }
        // All that a harness of its own tells is its exit code.
        for Attempt { test, exit, .. } in &attempts {
            let id = sources.id(if test.is_empty() { "main" } else { test });
            self.results.collect(id.clone(), true);
            match exit {
                Some(Exit::Code(0)) => self.results.record(id, Status::Passed, None),
                Some(exit) => self.results.record(id, Status::Failed, Some(&format!("it {exit}"))),
                None => self.unfinished(id, is_over),
            }
        }
    }

    fn built_in_harness(
        &mut self,
        record: &Path,
        sources: &Crate,
        attempts: &[Attempt],
        is_over: bool,
    ) {
        let [all, selected, ignored] =
            ["all", "selected", "ignored"].map(|it| text_in(&record.join(it)));
        let ids: BTreeMap<&str, TestId> =
            harness::listed(&all).map(|name| (name, sources.id(name))).collect();
        for id in harness::listed(&selected).filter_map(|name| ids.get(name)) {
            self.results.collect(id.clone(), true);
        }
        for attempt in attempts {
            let entries = harness::entries(&attempt.log);
            for entry in &entries {
                let Some(id) = ids.get(entry.name) else { continue };
                self.enter(id.clone(), entry);
            }
            let is_pending = |name: &&str| entries.iter().all(|entry| entry.name != *name);
            match (ids.get(attempt.test.as_str()).cloned(), attempt.exit) {
                (Some(id), Some(exit)) if entries.is_empty() => {
                    let reason = format!("the test process {exit} while it ran");
                    self.results.record(id, Status::Failed, Some(&reason));
                }
                (Some(id), None) if entries.is_empty() => self.unfinished(id, is_over),
                // Tests start in the order of the list.
                (None, None) => {
                    let first =
                        harness::listed(&selected).find(is_pending).and_then(|it| ids.get(it));
                    if let Some(id) = first {
                        self.unfinished(id.clone(), is_over);
                    }
                }
                _ => {}
            }
        }

        // nextest never starts an ignored test.
        let is_attempted = |name: &&str| attempts.iter().any(|attempt| attempt.test == *name);
        for id in
            harness::listed(&ignored).filter(|it| !is_attempted(it)).filter_map(|it| ids.get(it))
        {
            self.decline(id.clone(), "it is ignored");
        }
        if is_over {
            let left_out = ids.values().filter(|id| !self.results.has(id));
            let left_out: Vec<TestId> = left_out.cloned().collect();
            self.results.declined.extend(left_out);
        }
        let compiled: BTreeSet<TestId> = ids.values().map(TestId::without_case).collect();
        for file in sources.files() {
            let written =
                file.titles.iter().map(|title| TestId::new(format!("{}::{title}", file.path)));
            for id in written.filter(|id| !compiled.contains(id)) {
                if file.conditional.contains(id.title()) {
                    self.decline(id, "a `cfg` leaves it out");
                }
            }
        }
    }

    fn enter(&mut self, id: TestId, entry: &Entry<'_>) {
        match entry.status {
            Status::Skipped => self.decline(id, entry.message.unwrap_or("it is ignored")),
            Status::Failed => {
                let found = || harness::failure_in(&self.output, entry.name);
                let reason = entry.message.map(str::to_owned).or_else(found);
                self.results.record(id, Status::Failed, reason.as_deref());
            }
            status => self.results.record(id, status, None),
        }
    }

    /// Another run in the same command, as with `--ignored`, may be there to run it.
    fn decline(&mut self, id: TestId, reason: &str) {
        self.results.declined.insert(id.clone());
        self.skipped.push((id, reason.to_owned()));
    }

    /// A test whose process was killed: by nextest if the run went on, and else with the run.
    fn unfinished(&mut self, id: TestId, is_over: bool) {
        if is_over {
            self.results.record(id, Status::Failed, Some("it was stopped before its end"));
        } else {
            self.results.collect(id.clone(), true);
            self.results.last_started = Some(id);
        }
    }

    /// An example is numbered among those of its item, since any edit above it changes its line.
    fn docs(&mut self, record: &Path) {
        let Some(target) = self.target(record) else { return };
        if self.broken_packages.contains_key(&target.package) {
            return;
        }
        let log = text_in(&record.join("log"));
        let entries = harness::entries(&log);
        let placed =
            entries.iter().filter_map(|entry| Some((harness::doc_test(entry.name)?, entry)));
        let mut examples: Vec<_> = placed.filter(|(_, it)| it.status != Status::Skipped).collect();
        examples.sort_by_key(|(place, _)| *place);
        let mut counts = BTreeMap::new();
        for ((file, item, _), entry) in examples {
            let file = self.tree.relative(&target.folder.join(file));
            let item = format!("{} {DOC_TEST_MARK}", item.replace('[', "(").replace(']', ")"));
            let test = format!("{}::{}", file.as_ref().unwrap_or(&target.root), item.trim_start());
            let count = counts.entry(test.clone()).and_modify(|count| *count += 1).or_insert(1);
            self.enter(TestId::new(format!("{test}[{count}]")), entry);
        }
    }
}

/// The paths in a folder whose names start so.
fn entries(folder: &Path, start: &str) -> Vec<PathBuf> {
    let all = files::is_real_folder(folder).then(|| files::list(folder).ok()).flatten();
    all.into_iter().flatten().filter(|path| name_of(path).starts_with(start)).collect()
}

fn below(folder: &Path, start: &str) -> Vec<PathBuf> {
    entries(folder, start).into_iter().filter(|path| files::is_real_folder(path)).collect()
}

fn name_of(path: &Path) -> std::borrow::Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

fn has(folder: &Path, name: &str) -> bool {
    folder.join(name).symlink_metadata().is_ok()
}

fn text_in(file: &Path) -> String {
    String::from_utf8_lossy(&files::read_untrusted(file).unwrap_or_default()).into_owned()
}

fn exit_in(file: &Path) -> Option<Exit> {
    text_in(file).trim().parse().ok().map(Exit::Code)
}
