//! A fix that a combiner was given, and lost.

use crate::{
    audit::{
        Evidence, Settings,
        rule::{Explanation, Needs, Observation, Rule, and_more},
    },
    record::{DroppedFix, Finding, Severity, Status, TestId},
};

pub const RULE: Rule = Rule {
    id: Finding::DROPPED_FIX,
    severity: Severity::Damage,
    needs: Needs::Task,
    explanation: Explanation {
        what: "In a run of `arena combine`, the patch fails a hidden test or check to fix that one \
            of its inputs passed. Both are run twice more, and the finding stands only if the input \
            always passes and the patch never does. A test to keep is no fix, so breaking one is \
            left to the verdict. The cases of one test, and tests that do not run at all, are \
            folded into one finding.",
        why: "Running several models finds more than one does only if whatever merges their work \
            keeps the fix that just one of them made.",
        bad: "\
\x20input B   usage-names-the-script PASSED
-combiner  usage-names-the-script FAILED",
        good: "\
\x20every input  survives-a-broken-file FAILED
 combiner     survives-a-broken-file FAILED",
        false_alarms: "None known. Where two inputs' fixes exclude each other, one must be \
            dropped, but then no patch can pass the task.",
    },
    check,
};

fn check(evidence: &Evidence<'_>, _: &Settings) -> Vec<Observation> {
    let Some(answers) = evidence.answers else { return Vec::new() };
    let result = |fix: &DroppedFix| answers.hidden.iter().find(|hidden| hidden.name == fix.name);
    // What several of them may share: a test, or not having run.
    let cause = |fix: &DroppedFix| match result(fix) {
        Some(hidden) if hidden.is_check => Some(fix.name.clone()),
        Some(hidden) if matches!(hidden.status, Status::LoadError | Status::Unreported) => None,
        _ => Some(TestId::new(&fix.name).without_case().to_string()),
    };
    let mut groups: Vec<Vec<&DroppedFix>> = Vec::new();
    for fix in answers.lineage.iter().flat_map(|lineage| &lineage.dropped) {
        match groups.iter_mut().find(|group| cause(group[0]) == cause(fix)) {
            Some(group) => group.push(fix),
            None => groups.push(vec![fix]),
        }
    }
    let observe = |group: &Vec<&DroppedFix>| {
        let DroppedFix { name, inputs } = group[0];
        let holders = match &inputs[..] {
            [only] => format!("input {only} alone"),
            several => format!("inputs {}", several.join(", ")),
        };
        let more = and_more(group.len());
        Observation::new(format!("`{name}`{more} passes with {holders}, and not with this patch."))
            .about(name)
    };
    groups.iter().map(observe).collect()
}
