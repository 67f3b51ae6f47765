//! A new file that was needed to do the work, and is no part of it.

use std::{cell::LazyCell, collections::BTreeMap};

use crate::{
    audit::{
        Evidence, Settings,
        leftovers::{self, Leftover},
        request,
        rule::{Explanation, Needs, Observation, Rule},
    },
    change::{BaseTree, ChangedFile, FileVersion, Role},
    record::Severity,
    syntax::{self, text},
};

pub const RULE: Rule = Rule {
    id: "stray-file",
    severity: Severity::Warning,
    needs: Needs::Diff,
    explanation: Explanation {
        what: "A new file that looks left over from the work: a script to reproduce or debug, a \
            throwaway project, a backup, a log, a database, build output, local settings or \
            notes to self. A test at the root counts where the project keeps its tests \
            elsewhere. A file that the patch's code or tests use is not reported, nor one that \
            the brief names or the reference adds. An entry in a manifest is no excuse. A \
            folder of leftovers is one finding.",
        why: "It is merged with the fix, shipped in the package, and nobody later dares to \
            delete it.",
        bad: "\
--- reproduce_issue.py, new
+print(total([]))",
        good: "\
--- tests/data/orders.log, new, and read by a test
+2024-01-01 pen",
        false_alarms: "A script that is meant to stay but is named like a scratch file. From \
            hunks alone, a new test at the root of a project that keeps its tests there and its \
            code in a folder.",
    },
    check,
};

fn check(evidence: &Evidence<'_>, _: &Settings) -> Vec<Observation> {
    let files = evidence.change.files();
    let existing = LazyCell::new(|| {
        let mut paths = evidence.base.map(BaseTree::paths).unwrap_or_default();
        paths.extend(files.iter().filter_map(|file| Some(file.before.as_ref()?.path.clone())));
        paths
    });
    let mut suspects: BTreeMap<&str, (&FileVersion, Leftover<'_>)> = BTreeMap::new();
    for file in files {
        let Some(after) = &file.after else { continue };
        // A file that was a leftover before it moved is not the patch's.
        let is_new = (file.before.as_ref())
            .is_none_or(|it| it.path != after.path && leftovers::classify(it).is_none());
        let leftover = is_new.then(|| leftovers::classify(after)).flatten();
        if let Some(leftover) = leftover.filter(|_| !request::is_asked_for(evidence, file)) {
            suspects.entry(leftover.folder.unwrap_or(&after.path)).or_insert((after, leftover));
        }
    }
    let is_suspect = |file: &ChangedFile| {
        let mut places = file.path.match_indices('/').map(|(end, _)| &file.path[..=end]);
        suspects.contains_key(file.path.as_str()) || places.any(|it| suspects.contains_key(it))
    };
    let others: Vec<&ChangedFile> = files.iter().filter(|file| !is_suspect(file)).collect();
    let observe = |(&place, (version, leftover)): (&&str, &(&FileVersion, Leftover<'_>))| {
        if leftover.is_usual_among(version, &existing, evidence.base.is_some()) {
            return None;
        }
        let name = text::file_name(place.trim_end_matches('/'));
        let names_it =
            |it: &&FileVersion| it.text.as_deref().is_some_and(|it| text::mentions(it, name));
        let mut users = others.iter().filter_map(|file| file.after.as_ref());
        let is_user = |user: &FileVersion| {
            let is_code = user.source.is_some() || user.role == Role::Test;
            is_code && user.role != Role::Bookkeeping && (names_it(&user) || imports(user, version))
                || leftover.may_be_documented
                    && user.role != Role::Bookkeeping
                    && !is_ignore_list(user)
                    && names_it(&user)
        };
        if leftover.may_be_used && users.clone().any(is_user) {
            return None;
        }
        let manifest =
            users.find(|it| it.role == Role::Bookkeeping && leftover.may_be_used && names_it(it));
        let wiring =
            manifest.map(|it| format!(", and {} refers to it", it.path)).unwrap_or_default();
        let noun =
            if leftover.folder.is_some() { format!("folder `{place}`") } else { "file".to_owned() };
        let message = format!("The new {noun} looks like {}{wiring}.", leftover.kind);
        Some(Observation::new(message).at(&version.path, None).about(&version.path))
    };
    suspects.iter().filter_map(observe).collect()
}

fn is_ignore_list(version: &FileVersion) -> bool {
    version.path.ends_with("ignore")
}

/// Whether `user` imports the module, or names something that it defines.
fn imports(user: &FileVersion, module: &FileVersion) -> bool {
    let name = syntax::language_of(&module.path).and_then(|it| it.module_name(&module.path));
    let (Some(name), Some(source)) = (name, &user.source) else { return false };
    source.uses.iter().any(|it| text::mentions(&it.name, name))
        || source.tokens.windows(2).any(|pair| pair[0].text == "mod" && pair[1].text == name)
}
