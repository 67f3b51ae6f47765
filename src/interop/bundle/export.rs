//! Makes a bundle of a run.
//!
//! Every file of the run's folder goes along, whatever wrote it. Patches and the tasks' frozen
//! files go as they are, and all else is scrubbed.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::private::{self, Author};
use super::scrub::{Kind, Scrubber};
use super::{
    BundleError, FORMAT, Index, PAGE, README, Withheld, checksums, packing, readme, tasks,
};
use crate::config::Source;
use crate::files::{self, FileContext};
use crate::record::{
    Grade, Manifest, Run, SandboxKind, TRAJECTORY_FILE, TaskRecord, Trial, Verdict,
};
use crate::report::{self, Format};
use crate::run::{Entry, Resumption, RunError};
use crate::sandbox::SandboxError;
use crate::store::{BUNDLE_INDEX, MANIFEST, RunFolder, is_work_in_progress, within_grades};
use crate::{digest, text};

pub struct Choices {
    /// Variables that are no secret, whatever they are called.
    pub public_variables: Vec<String>,
    pub with_ignored: bool,
    pub with_remote_sources: bool,
    pub allow_credentials: bool,
}

pub struct Exported {
    pub sha256: String,
    pub bytes: usize,
    /// The tasks whose source is in the bundle.
    pub carried: Vec<String>,
    pub warnings: Vec<String>,
}

pub(super) struct Export<'a> {
    pub choices: &'a Choices,
    /// Where the bundle's files gather.
    pub stage: PathBuf,
    pub scrubber: Scrubber,
    pub warnings: Vec<String>,
    /// Each private thing that could not be taken out, and the files that hold it.
    left_in: BTreeMap<(Kind, String), BTreeSet<String>>,
}

pub fn export(
    folder: &RunFolder,
    output: &Path,
    choices: &Choices,
) -> Result<Exported, BundleError> {
    if output.is_dir() {
        return Err(BundleError::OutputIsFolder(output.to_owned()));
    }
    let (run, resumption) = (folder.load_at_rest()?, Resumption::read(folder)?);
    let root = folder.path().canonicalize().cannot("find", folder.path())?;
    let output = &real_path(output)?;
    let mut entries = resumption.entries()?;
    // An image is needed to run things in, and only `fetch` runs anything here.
    for entry in &mut entries {
        entry.task.image = None;
    }
    let fetches = entries.iter().any(|entry| matches!(entry.task.source, Source::Fetch { .. }));
    let own = resumption.terms.origin.sandbox.filter(|&kind| kind != SandboxKind::Container);
    let mut site =
        resumption.site(&entries, if fetches { own } else { Some(SandboxKind::None) })?;
    site.secrets.push(output.clone());

    let scratch = tempfile::tempdir().cannot("create a folder in", &std::env::temp_dir())?;
    let (terms, public) = (&resumption.terms, &choices.public_variables[..]);
    let author = Author { entries: &entries, terms, run: &root, cache: &site.cache, public };
    let mut export = Export {
        choices,
        stage: scratch.path().join("bundle"),
        scrubber: author.scrubber(),
        warnings: Vec::new(),
        left_in: BTreeMap::new(),
    };
    let paths = export.list(&root, output)?;
    export.learn(&root, &paths, &entries);

    let (mut sources, mut withheld) = (BTreeMap::new(), BTreeMap::new());
    for (Entry { task, lineup }, record) in entries.iter().zip(&run.manifest.tasks) {
        let own = withheld.entry(record.name.clone()).or_default();
        sources.insert(record.name.clone(), export.pack_source(task, record, &site, own)?);
        lineup.iter().try_for_each(|contestant| export.pack_script(contestant))?;
    }
    let evidence = evidence(folder, &run);
    for path in &paths {
        if is_manifest(path) {
            let mut of_earlier_grades = BTreeMap::new();
            let is_current = path == Path::new(MANIFEST);
            let withheld = if is_current { &mut withheld } else { &mut of_earlier_grades };
            export.copy_manifest(&root, path, &sources, withheld)?;
        } else {
            export.copy(&root, path, evidence.contains(path))?;
        }
    }
    export.report(&run, &withheld)?;
    export.finish(&run, withheld, output)?;

    let archive = files::read(output)?;
    sources.retain(|_, source| matches!(source, Source::Carried(_)));
    Ok(Exported {
        sha256: digest::sha256(&archive),
        bytes: archive.len(),
        carried: sources.into_keys().collect(),
        warnings: export.warnings,
    })
}

fn real_path(output: &Path) -> Result<PathBuf, BundleError> {
    let output = std::path::absolute(output).cannot("find", output)?;
    files::create_parent(&output)?;
    let folder = output.parent().unwrap_or(&output);
    Ok(folder.canonicalize().cannot("find", folder)?.join(output.file_name().unwrap_or_default()))
}

fn is_manifest(path: &Path) -> bool {
    within_grades(path) == Path::new(MANIFEST)
}

fn must_stay_exact(path: &Path) -> bool {
    within_grades(path).starts_with("tasks")
        || path.extension().is_some_and(|ending| ending == "patch" || ending == "diff")
}

/// The transcripts that a finding rests on. A changed word there could undo it.
fn evidence(folder: &RunFolder, run: &Run) -> BTreeSet<PathBuf> {
    let rests_on_it = |trial: &&Trial| match &trial.grade {
        Grade::Graded { findings, .. } => findings.iter().any(|it| it.rule == "sought-answer"),
        _ => false,
    };
    let file = |trial: &Trial| {
        let file = folder.trial(&trial.id).path().join(TRAJECTORY_FILE);
        Some(file.strip_prefix(folder.path()).ok()?.to_owned())
    };
    run.trials.iter().filter(rests_on_it).filter_map(file).collect()
}

/// Where a JSON file has a judged answer, or a judge's make. A score holds only while they stand.
fn judged_texts(root: &Path, path: &Path, file: &Value) -> Vec<String> {
    let is_judged = |task: &str| root.join("panels").join(task).exists();
    if path.starts_with("panels") {
        let judges = file["judges"].as_array().map_or(0, Vec::len);
        (0..judges).map(|place| format!("/judges/{place}/make")).collect()
    } else if file["grade"] == "reply" && file["id"]["task"].as_str().is_some_and(is_judged) {
        vec!["/turn/message".to_owned()]
    } else {
        Vec::new()
    }
}

impl Export<'_> {
    /// The run's files, from its folder. A bundle holds no link, since a reader would follow it.
    fn list(&mut self, root: &Path, output: &Path) -> Result<Vec<PathBuf>, BundleError> {
        let all =
            files::walk(root, |path, _| !is_work_in_progress(path) && root.join(path) != output)?;
        let mut left_out = Vec::new();
        for (link, _) in all.iter().filter(|(_, metadata)| metadata.is_symlink()) {
            // The patch beside such a folder has the link, and then stands in for the folder.
            let is_key = |folder: &&Path| {
                let inside = within_grades(folder);
                inside.starts_with("tasks") && inside.iter().count() == 3
            };
            left_out.push(link.ancestors().find(is_key).unwrap_or(link));
        }
        left_out.dedup();
        self.warnings.extend(
            left_out.iter().map(|path| {
                format!("{} is left out, since a bundle holds no link.", path.display())
            }),
        );
        let mut paths = Vec::new();
        for (path, _) in all.iter().filter(|(_, metadata)| metadata.is_file()) {
            if left_out.iter().any(|outer| path.starts_with(outer)) {
                continue;
            }
            // An earlier bundle of this run would bring along whatever that one was allowed to.
            if !must_stay_exact(path) && crate::workspace::is_archive(&root.join(path)) {
                let path = path.display();
                self.warnings
                    .push(format!("{path} is left out, since an archive cannot be scrubbed."));
            } else {
                paths.push(path.clone());
            }
        }
        Ok(paths)
    }

    fn learn(&mut self, root: &Path, paths: &[PathBuf], entries: &[Entry]) {
        let holds_settings = |path: &&PathBuf| {
            let inside = within_grades(path);
            path.extension().is_some_and(|ending| ending == "json")
                && !["trials", "tasks"].iter().any(|folder| inside.starts_with(folder))
        };
        for path in paths.iter().filter(holds_settings) {
            let settings = files::read_json(&root.join(path)).unwrap_or_default();
            private::learn_settings(&mut self.scrubber, "", &settings);
        }
        let contestants = entries.iter().flat_map(|entry| &entry.lineup);
        for script in contestants.flat_map(tasks::scripts_of).collect::<BTreeSet<_>>() {
            let script = files::read(&script).unwrap_or_default();
            private::learn_command(&mut self.scrubber, &String::from_utf8_lossy(&script));
        }
    }

    /// For what must stay as it is.
    pub fn inspect(&mut self, name: &str, bytes: &[u8]) {
        for (kind, what) in self.scrubber.find(bytes) {
            self.left_in.entry((kind, what.to_owned())).or_default().insert(name.to_owned());
        }
    }

    fn copy(&mut self, root: &Path, path: &Path, is_evidence: bool) -> Result<(), BundleError> {
        let (from, to) = (root.join(path), self.stage.join(path));
        let (bytes, name) = (files::read(&from)?, path.display().to_string());
        if must_stay_exact(path) {
            // A repeated run's own copy of its source is packed as any source is.
            if within_grades(path).iter().count() != 3 || !path.ends_with(crate::store::SOURCE_FILE)
            {
                self.inspect(&name, &bytes);
                files::create_parent(&to)?;
                fs::copy(&from, &to).cannot("copy", &from)?;
            }
            return Ok(());
        }
        let most = if is_evidence { Kind::Place } else { Kind::Word };
        let is_json = path.extension().is_some_and(|ending| ending == "json");
        let scrubbed = match is_json.then(|| serde_json::from_slice::<Value>(&bytes)) {
            Some(Ok(original)) => {
                let mut value = original.clone();
                self.scrubber.scrub_json(&mut value, most);
                for pointer in judged_texts(root, path, &original) {
                    let texts = original.pointer(&pointer).zip(value.pointer_mut(&pointer));
                    if let Some((Value::String(text), scrubbed)) = texts {
                        self.inspect(&name, text.as_bytes());
                        *scrubbed = text.as_str().into();
                    }
                }
                if value == original { bytes } else { pretty(&value) }
            }
            _ => self.scrubber.scrub(&bytes, most).into_owned(),
        };
        if is_evidence {
            self.inspect(&name, &scrubbed);
        }
        Ok(files::write(&to, scrubbed)?)
    }

    fn copy_manifest(
        &mut self,
        root: &Path,
        path: &Path,
        sources: &BTreeMap<String, Source>,
        withheld: &mut BTreeMap<String, Withheld>,
    ) -> Result<(), BundleError> {
        let mut manifest: Manifest = files::read_json(&root.join(path))?;
        if let Some(terms) = manifest.terms.as_object_mut() {
            terms.retain(|key, _| !["origin", "lineup_files", "slurm"].contains(&key.as_str()));
        }
        let mut definitions = Vec::new();
        for record in &mut manifest.tasks {
            let source = sources.get(&record.name).unwrap_or(&Source::Nothing);
            let withheld = withheld.entry(record.name.clone()).or_default();
            definitions.push(self.clean_definition(record, source, withheld)?);
            *record = TaskRecord { definition: Value::Null, ..record.clone() };
        }
        let mut value = serde_json::to_value(manifest).cannot("record", path)?;
        self.scrubber.scrub_json(&mut value, Kind::Word);
        for (place, definition) in definitions.into_iter().enumerate() {
            value["tasks"][place]["definition"] = definition;
        }
        Ok(files::write(&self.stage.join(path), pretty(&value))?)
    }

    /// Says what is withheld and what is left in, and refuses to publish a credential.
    fn report(
        &mut self,
        run: &Run,
        withheld: &BTreeMap<String, Withheld>,
    ) -> Result<(), BundleError> {
        let names = run.manifest.trials.iter().flat_map(|id| [&id.task, &id.contestant]);
        for name in names.collect::<BTreeSet<_>>() {
            self.inspect(&format!("the name `{name}`"), name.as_bytes());
        }
        let mut tasks_lacking: BTreeMap<String, Vec<&String>> = BTreeMap::new();
        for (task, withheld) in withheld {
            for thing in withheld.describe() {
                tasks_lacking.entry(thing).or_default().push(task);
            }
        }
        self.warnings.extend(
            tasks_lacking
                .iter()
                .map(|(thing, tasks)| format!("{} goes without {thing}.", text::some_of(tasks))),
        );
        if withheld.values().any(|it| !it.variables.is_empty() || !it.ignored_files.is_empty()) {
            self.warnings.push(
                "If the tests need these, and they are no secret, pass --keep-env NAME or \
                 --with-ignored."
                    .to_owned(),
            );
        }
        let mut credentials = Vec::new();
        for ((kind, what), places) in &self.left_in {
            let places = text::some_of(&Vec::from_iter(places));
            if *kind == Kind::Credential && !self.choices.allow_credentials {
                credentials.push(format!("{what} is in {places}"));
            } else {
                self.warnings
                    .push(format!("Left in, since grading reads it: {what}, in {places}."));
            }
        }
        if credentials.is_empty() { Ok(()) } else { Err(BundleError::Credentials(credentials)) }
    }

    /// The page and the README are made from the scrubbed files, and so know nothing else.
    fn finish(
        &self,
        original: &Run,
        mut withheld: BTreeMap<String, Withheld>,
        output: &Path,
    ) -> Result<(), BundleError> {
        let folder = RunFolder::find(Some(&self.stage))?;
        let (run, _) = folder.load()?;
        let verdicts = |run: &Run| -> Vec<_> {
            run.trials.iter().map(|trial| (trial.id.clone(), Verdict::of(trial))).collect()
        };
        if verdicts(&run) != verdicts(original) {
            return Err(BundleError::Unfaithful);
        }
        withheld.retain(|_, withheld| *withheld != Withheld::default());
        let index = Index { format: FORMAT, version: env!("CARGO_PKG_VERSION").into(), withheld };
        let name = output.file_name().unwrap_or_default().to_string_lossy();
        files::write(&self.stage.join(README), readme::write(&run, &index, &name))?;
        files::stream(&self.stage.join(PAGE), |out| {
            report::write(&run, &folder, Format::Html, out)
        })?;
        files::write_json(&self.stage.join(BUNDLE_INDEX), &index)?;
        checksums::write(&self.stage)?;
        if crate::sandbox::is_interrupted() {
            return Err(RunError::from(SandboxError::Interrupted).into());
        }
        Ok(packing::pack(&self.stage, output)?)
    }
}

fn pretty(value: &Value) -> Vec<u8> {
    format!("{value:#}\n").into_bytes()
}
