//! Traces and attributions of small patches to one Python file.

use super::claims;
use crate::patch::{Content, FileEdit, FileMode};
use crate::record::Accuracy::{self, Right, Untied, Wrong};

const BASE: &str = "\
import json


def mean(values):
    return sum(values) // len(values)


def one():
    return 1


def two():
    return 2


def load(path):
    data = json.load(open(path))
    return data['rows']


def three():
    return 3


def four():
    return 4


def largest(values):
    print('debugging', values)
    return max(values)
";

type Step = (&'static str, &'static str);

const DIVIDE: Step = ("// len", "/ len");
const STATISTICS: Step = ("sum(values) // len(values)", "statistics.fmean(values)");
const GUARD: Step = (
    "def mean(values):\n",
    "def mean(values):\n    size = len(values)\n    if size == 0:\n        raise ValueError('no values')\n",
);
const CLOSE: Step = (
    "    data = json.load(open(path))\n",
    "    with open(path) as handle:\n        data = json.load(handle)\n",
);
const QUIET: Step = ("    print('debugging', values)\n", "");
const OWN: Step = ("max(values)", "max(values, default=None)");

fn patch(steps: &[Step]) -> Vec<FileEdit> {
    let content = |text: &str| Some(Content { mode: FileMode::Regular, bytes: text.into() });
    let after = steps.iter().fold(BASE.to_owned(), |text, (old, new)| {
        assert!(text.contains(old), "{old}");
        text.replace(old, new)
    });
    vec![FileEdit { path: "shop/stats.py".into(), before: content(BASE), after: content(&after) }]
}

/// Each hunk's origin and inputs, with a `?` where its attribution is missing, and each claim's grade.
fn lineage(steps: &[Step], message: &str) -> (String, Vec<Accuracy>) {
    let inputs = [&[DIVIDE, CLOSE][..], &[GUARD, STATISTICS], &[CLOSE], &[QUIET]].map(patch);
    let inputs: Vec<_> =
        ["A", "B", "C", "D"].into_iter().zip(inputs.iter().map(Vec::as_slice)).collect();
    let (hunks, claims) = super::of(&patch(steps), &inputs, message);
    let describe = |hunk: &crate::record::TracedHunk| {
        let mark = if hunk.attribution_missing && !message.is_empty() { "?" } else { "" };
        format!("{:?}{}{mark}", hunk.origin, hunk.inputs.concat())
    };
    let hunks: Vec<_> = hunks.iter().map(describe).collect();
    (hunks.join(" "), claims.iter().map(|claim| claim.accuracy).collect())
}

fn traced(steps: &[Step]) -> String {
    lineage(steps, "").0
}

#[test]
fn a_hunk_is_traced_to_every_input_that_holds_it() {
    assert_eq!(traced(&[DIVIDE, CLOSE, QUIET]), "TakenA TakenAC TakenD");
    assert_eq!(traced(&[GUARD, DIVIDE]), "MergedAB");
    assert_eq!(traced(&[OWN]), "New");
    assert_eq!(traced(&[("// len(values)", "/ max(1, len(values))")]), "New");
}

#[test]
fn layout_quotes_and_the_names_of_locals_hide_nothing() {
    assert_eq!(traced(&[GUARD, ("size", "count"), ("'no values'", "\"no values\"")]), "TakenB");
    assert_eq!(traced(&[CLOSE, ("handle", "file"), ("        data", "\t\tdata")]), "TakenAC");
    assert_eq!(
        traced(&[CLOSE, ("load(handle)", "load(\n            handle,\n        )")]),
        "TakenAC"
    );
    assert_eq!(traced(&[CLOSE, ("open(path)", "open(path, encoding='utf-8')")]), "AdaptedAC");
}

#[test]
fn another_function_is_not_a_renamed_local() {
    assert_eq!(traced(&[STATISTICS, ("fmean", "median")]), "New");
}

#[test]
fn claims_are_right_wrong_or_untied() {
    let rows = [
        ("True division | `return sum(values) / len(values)` | A", Right),
        ("True division | `return sum(values) / len(values)` | B", Wrong),
        ("Guard | `raise ValueError(\"no values\")` | B", Right),
        ("Guard | `raise ValueError(\"no values\")` | A", Wrong),
        ("Closing | `with open(path) as handle:` | C", Right),
        ("Closing | `with open(path) as handle:` | A, C", Right),
        ("Closing | `with open(path) as handle:` | new", Wrong),
        ("Closing | stats.py:20 | C", Right),
        ("Closing | stats.py:20 | D", Wrong),
        ("Closing | 20-21 | D", Wrong),
        ("Closing | 20 of them | D", Untied),
        ("Close the handle in load | | C", Right),
        ("Close the handle in load | | D", Untied),
        ("Empty lists | `return max(values, default=None)` | my own", Right),
        ("Empty lists | `return max(values, default=None)` | A", Wrong),
        ("General polish | everywhere | D", Untied),
        ("A cache | `lru_cache(maxsize=None)` | B", Untied),
    ];
    for (row, expected) in rows {
        let table = format!("| Fix | Where | From |\n|---|---|---|\n| {row} |");
        assert_eq!(lineage(&[GUARD, DIVIDE, CLOSE, OWN], &table).1, [expected], "{row}");
    }
}

#[test]
fn an_idea_in_other_words_is_not_called_wrong() {
    let table = "| Division | `return sum(values) / max(1, len(values))` | B |";
    assert_eq!(lineage(&[("// len(values)", "/ max(1, len(values))")], table).1, [Untied]);
}

#[test]
fn a_taken_hunk_that_no_row_accounts_for_is_missing() {
    let table = "| Division | `return sum(values) / len(values)` | A |";
    assert_eq!(lineage(&[DIVIDE, CLOSE, QUIET], table).0, "TakenA TakenAC? TakenD?");
    let vague = format!("{table}\n| Tidying | here and there | D |");
    assert_eq!(lineage(&[DIVIDE, CLOSE, QUIET], &vague).0, "TakenA TakenAC? TakenD");
}

#[test]
fn a_table_is_read_in_many_forms() {
    let read = |message: &str| -> Vec<Vec<usize>> {
        claims::read(message, &["A", "B", "C"]).into_iter().map(|claim| claim.inputs).collect()
    };
    let forms = [
        "Done.\r\n\r\n| # | Fix | Source |\r\n|:-:|---|--:|\r\n| 1 | A guard | **B** |\r\n| 2 | Docs | A + C |\r\n",
        "```\nFix | From\n--- | ---\nA guard | Patch B (A's was wrong)\nDocs | `A.patch`, `C.patch`\n```",
        "| From | What |\n|---|---|\n| b | `a || b` |\n| A and C | Docs |\n| C | Nothing taken |",
        "┌─────┬──────┐\n│ Fix │ From │\n├─────┼──────┤\n│ A guard │ B │\n│ Docs │ A/C │\n└─────┴──────┘",
        "Fix\tFrom\nA guard\tB, not A\nDocs\tA, C",
        "| Fix | Line | From |\n|-|-|-|\n| Guard | a || b | B |\n| Docs | x \\| y | inputs A & C |",
        "- A guard against empty lists, from patch B.\n- Docs (A, C)\n- I did not take the cache from C",
        "1. **B**: a guard\n2. Docs — A and C\n3. A note on style",
    ];
    for form in forms {
        assert_eq!(read(form), [vec![1], vec![0, 2]], "{form}");
    }
    let comparison = "| Bug | A | B |\n|---|---|---|\n| Guard | yes | no |";
    assert!(read(comparison).is_empty() && read("A fine patch. I like B.").is_empty());
}
