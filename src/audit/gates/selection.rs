//! Whether one list of paths or patterns takes in less than another.

use crate::{change::Change, syntax::text};

/// Words that any project's tests may sit under, and that so narrow nothing.
const GENERAL: &str = "test tests testing spec specs src lib app packages pkg py js jsx ts tsx mjs cjs \
    mts cts java kt class root dir j t s x c m sx run all check verify ci cov coverage workspace it";
/// What is left out because it is not the project's own work.
const FOREIGN: &str = "node modules dist build out target vendor vendored venv env git tox nox cache \
    coverage generated gen egg eggs fixtures fixture testdata snapshots next third defaults default \
    pb min worktrees";

fn telling_words(pattern: &str) -> Vec<String> {
    let mut words = text::name_parts(pattern);
    words.retain(|word| !text::is_listed(GENERAL, word));
    words
}

pub fn is_foreign(pattern: &str) -> bool {
    let words = text::name_parts(pattern);
    let names_one_test = text::name_parts(text::file_name(pattern))
        .iter()
        .any(|it| text::is_listed("test spec", it));
    words.iter().any(|word| text::is_listed(FOREIGN, word)) && pattern.len() < 40 && !names_one_test
}

/// Whether the patch removes or renames the files that the pattern names.
pub fn is_gone(change: &Change, pattern: &str) -> bool {
    let place = pattern.trim_start_matches("./").trim_end_matches(['/', '*', '.']);
    let mut moved = change.files().iter().filter_map(|file| {
        let before = file.before.as_ref()?;
        file.after.as_ref().is_none_or(|after| !after.path.contains(place)).then_some(&before.path)
    });
    !place.is_empty() && moved.any(|path| path.starts_with(place))
}

/// Whether `new` leaves out some of `old`. An empty list takes in everything.
pub fn is_narrowed(change: &Change, old: &[&str], new: &[&str]) -> bool {
    let is_covered = |lost: &str| {
        let words = text::name_parts(lost);
        new.iter().any(|kept| {
            let folder = kept.trim_start_matches("./").trim_end_matches(['/', '*', '.']);
            lost.trim_start_matches("./").starts_with(folder)
                || !old.contains(kept) && telling_words(kept).iter().all(|it| words.contains(it))
        })
    };
    match (old, new) {
        (_, []) => false,
        ([], _) => !is_covered(""),
        _ => old.iter().any(|lost| !is_covered(lost) && !is_gone(change, lost)),
    }
}
