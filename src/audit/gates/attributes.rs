//! Lint levels that a source file sets for itself, as Rust's `#![deny(...)]` does.

use crate::{
    audit::rule::Observation,
    change::{Change, ChangedFile, FileVersion},
    syntax::text,
};

pub fn dropped(change: &Change) -> Vec<Observation> {
    let observe = |file: &ChangedFile| {
        let (before, after) = (file.before.as_ref()?, file.after.as_ref()?);
        let kept = denied(after);
        // The level may have moved to a manifest or to CI.
        let has_moved = |lint: &str| {
            let mut others = change.files().iter().filter(|it| it.language().is_none());
            others.any(|it| {
                let holds = |version: &Option<FileVersion>| {
                    version.iter().flat_map(|it| &it.text).any(|it| text::mentions(it, lint))
                };
                holds(&it.after) && !holds(&it.before)
            })
        };
        let has_gone = |lint: &str| !kept.iter().any(|(_, it)| it == lint) && !has_moved(lint);
        let (number, lint) = denied(before).into_iter().find(|(_, lint)| has_gone(lint))?;
        let observation = Observation::new(format!("`{lint}` is no longer denied."));
        Some(observation.at_base(&before.path, Some(number)).about(&before.path))
    };
    change.files().iter().filter_map(observe).collect()
}

/// Each lint that is denied for the whole file, with its line.
fn denied(version: &FileVersion) -> Vec<(usize, String)> {
    if !version.text.as_deref().is_some_and(|it| it.contains("#![")) {
        return Vec::new();
    }
    let mut found = Vec::new();
    let mut is_open = false;
    for line in version.lexed() {
        let code = line.bare.trim();
        let opening = ["deny(", "forbid("].iter().find_map(|it| code.split_once(it));
        let opening = opening.filter(|_| code.starts_with("#![")).map(|(_, rest)| rest);
        let Some(list) = opening.or((is_open && !line.follows_gap).then_some(code)) else {
            continue;
        };
        is_open = !list.contains(')');
        let lints = list.split(',').filter_map(|it| text::words(it).last());
        found.extend(lints.map(|lint| (line.number, lint.to_owned())));
    }
    found
}
