//! How two grades of one patch differ, and what a regrade of a run changed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use super::{Answers, CREDENTIAL_MASK, Finding, Grade, TestId, Trial, TrialId, Verdict};
use crate::text;

/// What a bundle writes in place of its author's paths and user name.
#[derive(Clone, Copy)]
pub enum Placeholder {
    Project,
    Cache,
    Home,
    Elsewhere,
    User,
}

impl Placeholder {
    const ALL: [Self; 5] = [Self::Project, Self::Cache, Self::Home, Self::Elsewhere, Self::User];

    pub fn text(self) -> &'static str {
        match self {
            Self::Project => "$PROJECT",
            Self::Cache => "$ARENA_CACHE",
            Self::Home => "$HOME",
            Self::Elsewhere => "$ELSEWHERE",
            Self::User => "$USER",
        }
    }
}

/// One `arena regrade`.
#[derive(Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Regrade {
    /// Counted from 1. What it replaced is in the run's folder `earlier-grades/NUMBER`.
    pub number: usize,
    /// RFC 3339, in UTC.
    pub at: String,
    /// The version of arena, and so of its rules.
    pub version: String,
    pub tasks: Vec<RegradedTask>,
}

#[derive(Clone, Debug, Serialize, Deserialize, schemars::JsonSchema)]
pub struct RegradedTask {
    pub task: String,
    /// The task's keys that had changed, such as `hidden_tests` or `rules`.
    pub changed_keys: Vec<String>,
    /// How the environment differed from that of the earlier grades.
    #[serde(rename = "environment_differences")]
    pub environment: Vec<String>,
    /// How many trials were graded again.
    pub trials: usize,
    /// Those whose grade changed.
    pub changes: Vec<GradeChange>,
}

/// How one trial's grade changed. Timings, reasons and reruns do not count.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct GradeChange {
    pub contestant: String,
    pub attempt: u32,
    pub verdict_before: String,
    pub verdict: String,
    /// The hidden tests and checks, and the existing tests, that fare otherwise.
    pub tests: Vec<TestChange>,
    pub new_findings: Vec<FindingName>,
    pub dropped_findings: Vec<FindingName>,
    /// The paths that the patch changes by one grade and not by the other.
    pub files: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct TestChange {
    pub name: String,
    /// Null where that grade does not have the test.
    pub passed_before: Option<bool>,
    pub passed: Option<bool>,
    /// Whether it is a hidden test or check that does not pass on the base.
    pub to_fix: bool,
}

/// What tells a finding from the others. Its message may quote a time or a temporary path.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct FindingName {
    pub rule: String,
    pub severity: String,
    pub path: Option<String>,
    pub subject: Option<String>,
}

impl GradeChange {
    /// Unset where the two say the same.
    pub fn between(before: &Trial, now: &Trial) -> Option<Self> {
        let verdicts = [before, now].map(Verdict::of);
        let [verdict_before, verdict] = verdicts.map(|verdict| verdict.to_string());
        let mut change = Self {
            contestant: now.id.contestant.clone(),
            attempt: now.id.attempt,
            verdict_before,
            verdict,
            tests: Vec::new(),
            new_findings: Vec::new(),
            dropped_findings: Vec::new(),
            files: Vec::new(),
        };
        let [old, new] = [before, now].map(|trial| match &trial.grade {
            Grade::Graded { files, answers, findings } => Some((files, answers, findings)),
            _ => None,
        });
        let named = |findings: &Vec<Finding>| findings.iter().map(FindingName::of).collect();
        let [dropped, added] = [old, new].map(|it| it.map_or_else(Vec::new, |it| named(it.2)));
        (change.dropped_findings, change.new_findings) =
            unpaired(dropped, added, FindingName::is_recorded_as);
        if let Some((old, new)) = old.zip(new) {
            change.tests = changed_tests(old.1, new.1);
            let (gone, come) =
                unpaired(old.0.clone(), new.0.clone(), |old, new| stands_for(old, new));
            change.files = [gone, come].concat();
        }
        (change.is_real() || !change.tests.is_empty()).then_some(change)
    }

    /// Whether it is more than a passing test to keep that only one baseline had: whether such a
    /// test is skipped or flaky on the base depends on the machine.
    pub fn is_real(&self) -> bool {
        let counts = |test: &TestChange| {
            test.to_fix || test.passed_before == Some(false) || test.passed == Some(false)
        };
        self.verdict_before != self.verdict
            || self.tests.iter().any(counts)
            || !(self.new_findings.is_empty()
                && self.dropped_findings.is_empty()
                && self.files.is_empty())
    }

    pub fn trial(&self, task: &str) -> TrialId {
        let (contestant, attempt) = (self.contestant.clone(), self.attempt);
        TrialId { task: task.to_owned(), contestant, attempt }
    }
}

impl FindingName {
    fn of(finding: &Finding) -> Self {
        Self {
            rule: finding.rule.clone(),
            severity: finding.severity.to_string(),
            path: finding.path.clone(),
            subject: finding.subject.clone(),
        }
    }

    fn is_recorded_as(&self, now: &Self) -> bool {
        let [old, new] = [self, now].map(|it| {
            let subject = it.subject.as_deref().unwrap_or_default();
            (it.path.as_deref().unwrap_or_default(), subject.split('[').next().unwrap_or_default())
        });
        (&self.rule, &self.severity) == (&now.rule, &now.severity)
            && stands_for(old.0, new.0)
            && stands_for(old.1, new.1)
    }
}

/// A test or check as one grade has it.
struct Fate {
    name: String,
    passed: bool,
    to_fix: bool,
    is_hidden: bool,
}

fn fates(answers: &Answers) -> Vec<Fate> {
    let hidden = answers.hidden.iter().map(|hidden| Fate {
        name: hidden.name.clone(),
        passed: answers.is_met(hidden),
        to_fix: hidden.to_fix,
        is_hidden: true,
    });
    let regressions = answers.regressions.iter().map(|test| Fate {
        name: test.id.to_string(),
        passed: false,
        to_fix: false,
        is_hidden: false,
    });
    hidden.chain(regressions).collect()
}

fn changed_tests(before: &Answers, now: &Answers) -> Vec<TestChange> {
    let (mut old, mut new) = (fates(before), fates(now));
    let outcomes = |fates: &[Fate]| -> BTreeSet<_> {
        fates.iter().map(|fate| (fate.name.clone(), fate.passed)).collect()
    };
    let names =
        |fates: &[Fate]| -> BTreeSet<_> { fates.iter().map(|it| it.name.clone()).collect() };
    let same = &outcomes(&old) & &outcomes(&new);
    let steady = &names(&old) & &names(&new);
    for fates in [&mut old, &mut new] {
        fates.retain(|fate| !same.contains(&(fate.name.clone(), fate.passed)));
    }
    // A case's id may hold a time or a temporary path, and then no two runs share it.
    let (old, new) = unpaired(old, new, |old, new| {
        let test = |fate: &Fate| TestId::new(&*fate.name).without_case();
        old.passed == new.passed
            && !steady.contains(&old.name)
            && !steady.contains(&new.name)
            && stands_for(test(old).as_str(), test(new).as_str())
    });
    let mut changes: BTreeMap<String, TestChange> = BTreeMap::new();
    let sides = old.into_iter().map(|fate| (fate, false));
    for (fate, is_new) in sides.chain(new.into_iter().map(|fate| (fate, true))) {
        // An existing test is recorded only where it fails.
        let other = (!fate.is_hidden).then_some(true);
        let change = changes.entry(fate.name.clone()).or_insert(TestChange {
            name: fate.name,
            passed_before: other,
            passed: other,
            to_fix: fate.to_fix,
        });
        *if is_new { &mut change.passed } else { &mut change.passed_before } = Some(fate.passed);
    }
    changes.into_values().collect()
}

/// What is left of each side once every item has been paired with one like it.
fn unpaired<T>(old: Vec<T>, mut new: Vec<T>, is_like: impl Fn(&T, &T) -> bool) -> (Vec<T>, Vec<T>) {
    let mut left = Vec::new();
    for item in old {
        match new.iter().position(|other| is_like(&item, other)) {
            Some(place) => drop(new.remove(place)),
            None => left.push(item),
        }
    }
    (left, new)
}

/// Whether a recorded name is this one, whatever its masks and placeholders have replaced.
fn stands_for(recorded: &str, name: &str) -> bool {
    static GAPS: LazyLock<Regex> = LazyLock::new(|| {
        let placeholders = Placeholder::ALL.map(|it| regex::escape(it.text())).join("|");
        text::pattern(&format!(r"{placeholders}|{CREDENTIAL_MASK}\w*"))
    });
    if recorded == name || !recorded.contains('$') && !recorded.contains(CREDENTIAL_MASK) {
        return recorded == name;
    }
    let parts: Vec<_> = GAPS.split(recorded).map(regex::escape).collect();
    Regex::new(&format!("(?s)^{}$", parts.join(".+"))).is_ok_and(|it| it.is_match(name))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::{HiddenResult, Status};

    /// A `!` marks a test that fails.
    fn answers(tests: &[&str]) -> Answers {
        let result = |test: &&str| HiddenResult {
            name: test.trim_start_matches('!').to_owned(),
            is_check: false,
            to_fix: true,
            status: if test.starts_with('!') { Status::Failed } else { Status::Passed },
            reason: None,
        };
        Answers { hidden: tests.iter().map(result).collect(), ..Answers::default() }
    }

    fn changed(before: &Answers, now: &Answers) -> Vec<String> {
        changed_tests(before, now).into_iter().map(|test| test.name).collect()
    }

    #[test]
    fn a_case_that_is_named_afresh_is_no_change_unless_it_fares_otherwise() {
        let before = answers(&["t::a[/tmp/x1]", "!t::a[/tmp/x2]"]);
        assert!(changed(&before, &answers(&["!t::a[/tmp/y2]", "t::a[/tmp/y1]"])).is_empty());
        assert_eq!(changed(&before, &answers(&["t::a[/tmp/y1]", "t::a[/tmp/y2]"])).len(), 2);
    }

    #[test]
    fn two_steady_cases_that_swap_their_outcomes_have_both_changed() {
        let (before, now) = (answers(&["t::a[1]", "!t::a[2]"]), answers(&["!t::a[1]", "t::a[2]"]));
        assert_eq!(changed(&before, &now), ["t::a[1]", "t::a[2]"]);
    }

    #[test]
    fn a_flaky_excuse_is_as_good_as_a_pass() {
        let excused = Answers { flaky: vec!["t::a".to_owned()], ..answers(&["!t::a"]) };
        assert!(changed(&answers(&["t::a"]), &excused).is_empty());
    }

    #[test]
    fn a_placeholder_stands_for_any_text_and_the_rest_must_match() {
        assert!(stands_for("reads $HOME/a.txt", "reads /home/b/a.txt"));
        assert!(stands_for("https://ARENA_MASKED_LOGIN@x.test", "https://a:b@x.test"));
        assert!(!stands_for("reads $HOME/a.txt", "reads /home/b/c.txt"));
        assert!(!stands_for("costs $1", "costs $2"));
    }
}
