//! What each ecosystem's leftovers look like.

use std::sync::LazyLock;

use regex_lite::Regex;

use crate::{
    change::{FileVersion, Role},
    syntax::{self, text},
};

const BUILD_OUTPUT: &str = "build output or a tool's cache";
const SCRATCH: &str = "a scratch script";

/// Never content, even among a test's data.
const DEBRIS: &[(&str, &str)] = &[
    (
        r"(^|/)(__pycache__|\.(pytest|mypy|ruff)_cache|\.ipynb_checkpoints|\.hypothesis)/",
        BUILD_OUTPUT,
    ),
    (
        r"(^|/)(\.ds_store|thumbs\.db|nohup\.out|\.[^/]+\.sw[nop]|#[^/]+#)$",
        "an editor's or a shell's leftover",
    ),
    (r"\.(snap\.new|pending-snap|rs\.bk)$", "a tool's leftover"),
];

/// A pattern that ends in a slash names a folder.
const BY_PATH: &[(&str, &str)] = &[
    (
        r"(^|/)(node_modules|\.?venv|\.tox|\.nox|htmlcov|\.nyc_output|\.gradle|\.next|\.turbo|[^/]+\.egg-info|lcov-report|surefire-reports)/",
        BUILD_OUTPUT,
    ),
    (
        r"(^|/)(target/(debug|release|tmp|classes|test-classes|maven-status|generated-sources)|build/(lib|classes|reports|tmp|libs|test-results|bdist[^/]*)|_build)/",
        BUILD_OUTPUT,
    ),
    (r"^(dist|coverage|test-results|playwright-report)/", BUILD_OUTPUT),
    (
        r"\.(py[co]|class|o|obj|rlib|rmeta|pdb|tsbuildinfo|profraw|prof|pprof|cpuprofile|hprof|gcda|gcno)$",
        BUILD_OUTPUT,
    ),
    (
        r"(^|/)(\.coverage(\.[^/]+)?|(cover(age)?|c|a|cpu|mem)\.out|coverage\.(xml|json|html|txt)|lcov\.info|junit\.xml|\.eslintcache|__debug_bin[^/]*|\.rustc_info\.json)$",
        BUILD_OUTPUT,
    ),
    (r"^(target/)?[^/]+\.(exe|so|dll|dylib|jar|whl|tgz|tar\.gz|test)$", BUILD_OUTPUT),
    (
        r"(\.(bak\d*|backup|orig|original|rej|old|save|tmp|temp|broken)|\.\w+\.(new|fixed)|~)$|\.(bak|orig|old|backup)\.\w+$| copy( \d+)?\.\w+$",
        "a backup",
    ),
    (
        r"\.log(\.\d+)?$|^([^/]*[_-])?(out|output|results?|log|stdout|stderr|errors?|trace)\d*\.(txt|out)$|^[^/]+\.(out|err)$|^test[_-]?(output|results?)\.\w+$",
        "a log or saved output",
    ),
    (r"\.(db|sqlite3?|db-(journal|wal|shm)|rdb)$", "a database"),
    (r"^[^/]+\.(patch|diff)$", "a saved patch"),
    (
        r"(^|/)(local_settings\.py|settings_local\.py|\.env|\.env\.local|local\.properties|settings\.local\.json)$",
        "one machine's settings",
    ),
    (
        r"^(tmp|temp|scratch|repro(duce|duction)?([_-][^/]*)?|(test|dummy|tmp|temp|my|sample|fake)[_-]?(project|proj|app|site|repo))/",
        "a throwaway project",
    ),
];

/// Words that make a script a scratch file wherever it is.
const SCRATCH_WORDS: &str =
    "repro reproduce reproducer reproduction scratch scratchpad mre untitled";
/// Words that do so for a program that stands alone.
const TRIAL_WORDS: &str = "debug dbg tmp temp try quick foo experiment playground poc";
/// Words that do so only at the root.
const ROOT_WORDS: &str = "test tests testing verify verification check validate simulate simulation \
    demo issue bug fix patch investigate inspect explore analyze analyse trace minimal simple manual \
    final edge script";
const NOTE_WORDS: &str = "summary notes note plan todo investigation analysis findings scratch fix \
    fixes solution implementation report progress explanation verification debug debugging thoughts \
    description walkthrough";
/// Endings of scripts in languages that have no reader.
const SCRIPT_ENDINGS: &str = "sh bash ps1 bat rb php pl c cc cpp kt ipynb html sql";
const COPY_WORDS: &str = "old new backup bak orig original copy fixed";

/// Signs that a file is run rather than imported.
static PROGRAM: LazyLock<Regex> = LazyLock::new(|| {
    text::light_pattern(
        r"(?m)^(#!/|if __name__|print\(|console\.log\(|package main\b|(async )?fn main\(|\s*(public )?static void main\()",
    )
});

/// What shows that a project keeps such a file on purpose.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Precedent {
    None,
    /// Files of the same kind in the same place.
    Siblings,
    /// Tests at the root, or no sign of tests anywhere else.
    FlatLayout,
    /// The lack of a file that it could be a copy of.
    NoOriginal,
}

pub struct Leftover<'a> {
    pub kind: &'static str,
    /// The folder that is left over as a whole, with its last slash.
    pub folder: Option<&'a str>,
    /// Whether code that names it shows that it belongs.
    pub may_be_used: bool,
    /// Whether any other file that names it does.
    pub may_be_documented: bool,
    precedent: Precedent,
}

/// What a new file looks like, by its path and its content alone.
pub fn classify(version: &FileVersion) -> Option<Leftover<'_>> {
    type Table = Vec<(Regex, &'static str)>;
    static TABLES: LazyLock<[Table; 2]> = LazyLock::new(|| {
        [DEBRIS, BY_PATH]
            .map(|rows| rows.iter().map(|(it, kind)| (text::light_pattern(it), *kind)).collect())
    });
    let path = version.path.as_str();
    let lowercase = path.to_ascii_lowercase();
    let look_up = |table: &Table, may_be_used, precedent| {
        let (found, kind) =
            table.iter().find_map(|(it, kind)| Some((it.find(&lowercase)?, *kind)))?;
        let folder = Some(&path[..found.end()]).filter(|it| it.ends_with('/'));
        let may_be_used = may_be_used && (kind != BUILD_OUTPUT || version.role == Role::Test);
        Some(Leftover { kind, folder, may_be_used, may_be_documented: false, precedent })
    };
    if let Some(debris) = look_up(&TABLES[0], false, Precedent::None) {
        return Some(debris);
    }
    // Deep among the tests, a file may be read by a pattern or by a test that the patch leaves alone.
    let is_deep = version.role == Role::Test && path.matches('/').count() > 1;
    let is_copy = [".orig", ".rej", ".bak", "~"].iter().any(|it| lowercase.ends_with(it));
    if text::is_in_data_folder(path) && version.role == Role::Test
        || is_deep && version.source.is_none() && !is_copy
    {
        return None;
    }
    look_up(&TABLES[1], true, Precedent::Siblings).or_else(|| by_name(version))
}

fn by_name(version: &FileVersion) -> Option<Leftover<'static>> {
    let name = text::file_name(&version.path);
    let (stem, ending) = name.rsplit_once('.').unwrap_or((name, ""));
    let words = text::name_parts(stem);
    let has = |list: &str| words.iter().any(|word| text::is_listed(list, word));
    let is_at_root = name == version.path;
    let content = version.text.as_deref();
    let found = |kind, precedent| {
        Some(Leftover { kind, folder: None, may_be_used: true, may_be_documented: true, precedent })
    };
    if matches!(ending, "md" | "txt") {
        let is_shouted = !stem.contains(char::is_lowercase)
            && words.len() > 1
            && version.role != Role::Test
            && !version.path.to_lowercase().contains("doc")
            && !version.path.starts_with('.');
        let is_standard =
            has("release changelog readme security requirements template license constraints");
        let is_note = (is_at_root || is_shouted) && has(NOTE_WORDS) && !is_standard;
        return found("notes to self", Precedent::None).filter(|_| is_note);
    }
    if is_at_root
        && ending.is_empty()
        && !name.starts_with('.')
        && !version.is_partial
        && content.is_none_or(str::is_empty)
    {
        return found("a program's output", Precedent::None);
    }
    if version.source.is_none() && !text::is_listed(SCRIPT_ENDINGS, ending)
        || has("config conf setup") && !has(SCRATCH_WORDS)
    {
        return None;
    }
    let holds_tests = version.source.as_ref().is_some_and(|it| !it.tests.is_empty());
    let is_program = version.source.is_none() || content.is_some_and(|it| PROGRAM.is_match(it));
    let is_kept = version.path.split('/').rev().skip(1).any(|it| {
        text::is_listed("example examples doc docs samples bench benches benchmarks scripts tools cmd bin .github", it)
    });
    // A file that is compiled with its package has to stand beside it.
    let is_in_package = content
        .is_some_and(|it| it.lines().any(|it| it.starts_with("package ") && !it.contains(';')));
    let leads_with = |list| words.first().is_some_and(|word| text::is_listed(list, word));
    if words.len() > 1
        && words.last().is_some_and(|word| text::is_listed(COPY_WORDS, word))
        && !holds_tests
        && !has(SCRATCH_WORDS)
    {
        found("a copy of the file beside it", Precedent::NoOriginal)
    } else if !is_at_root {
        let is_scratch = has(SCRATCH_WORDS) && (is_program || leads_with("repro reproduce"))
            || is_program && leads_with(TRIAL_WORDS) && !is_kept && version.source.is_some()
            || is_program && leads_with("debug tmp temp") && version.path.contains("src/bin/");
        found(SCRATCH, Precedent::None).filter(|_| is_scratch && !holds_tests)
    } else if holds_tests && version.is_test_module {
        let precedent = if has(SCRATCH_WORDS) { Precedent::None } else { Precedent::FlatLayout };
        found("a trial test, away from the project's tests", precedent)
            .filter(|_| !is_in_package || leads_with("repro scratch tmp temp"))
    } else {
        let is_trial = has(SCRATCH_WORDS)
            || is_program && (has(TRIAL_WORDS) || has(ROOT_WORDS) && version.source.is_some());
        let precedent = if is_trial { Precedent::None } else { Precedent::FlatLayout };
        let is_suspect = is_trial
            || version.source.is_some()
                && !is_in_package
                && (words.len() > 1 && (leads_with(TRIAL_WORDS) || leads_with(ROOT_WORDS))
                    || leads_with("tmp temp")
                    || version.is_test_module)
            || leads_with("verify")
            || leads_with("test") && words.len() > 1;
        found(SCRATCH, precedent).filter(|_| is_suspect)
    }
}

impl Leftover<'_> {
    /// Whether the existing files, which may not be all of them, show that it is at home.
    pub fn is_usual_among(
        &self,
        version: &FileVersion,
        existing: &[String],
        is_whole_tree: bool,
    ) -> bool {
        let (folder, name) =
            version.path.split_at(version.path.len() - text::file_name(&version.path).len());
        let (stem, ending) = name.rsplit_once('.').unwrap_or((name, ""));
        let mut siblings =
            existing.iter().filter_map(|it| it.strip_prefix(folder)).filter(|it| !it.contains('/'));
        match (self.precedent, self.folder) {
            (Precedent::None, _) => false,
            (Precedent::Siblings, Some(folder)) => existing.iter().any(|it| it.starts_with(folder)),
            (Precedent::Siblings, None) => {
                let is_code = version.source.is_some();
                !is_code
                    && siblings.any(|it| {
                        it.rsplit_once('.')
                            .is_some_and(|(stem, other)| other == ending && !stem.is_empty())
                    })
                    && !matches!(ending, "txt" | "xml" | "json" | "properties")
            }
            (Precedent::NoOriginal, _) => {
                let original = stem.trim_end_matches(char::is_lowercase);
                let original = original.get(..original.len().saturating_sub(1)).unwrap_or_default();
                let is_telling = !is_whole_tree
                    && ["_old", "backup", "bak", "orig"].iter().any(|it| stem.ends_with(it));
                !is_telling && !siblings.any(|it| it == format!("{original}.{ending}"))
            }
            (Precedent::FlatLayout, _) if is_whole_tree => {
                let is_test = |path: &str| syntax::is_test_module(path);
                if version.is_test_module {
                    siblings.any(is_test) || !existing.iter().any(|it| is_test(it))
                } else {
                    siblings.any(is_module)
                }
            }
            (Precedent::FlatLayout, _) => siblings.any(is_module),
        }
    }
}

/// Whether a file at the root is the project's own code, and not a tool's configuration.
fn is_module(name: &str) -> bool {
    let is_for_tool = |word: &String| {
        text::is_listed("setup conftest noxfile config build manage tasks versioneer", word)
    };
    syntax::language_of(name).is_some()
        && !name.starts_with('.')
        && !text::name_parts(name).iter().any(is_for_tool)
}
