//! Runs the rules and weighs what they see.

use std::cmp::Reverse;

use super::{Evidence, Settings, rule::Observation, rules::RULES};
use crate::{
    record::{Finding, RuleSummary, Severity, Unchecked},
    syntax::text,
};

/// Every finding, heaviest first, then by path and line.
pub fn audit(evidence: &Evidence<'_>, settings: &Settings) -> Vec<Finding> {
    let mut findings = Vec::new();
    for rule in RULES.iter().filter(|rule| rule.needs.is_met_by(evidence)) {
        let setting = settings.rules.get(rule.id).copied();
        let Some(severity) = setting.unwrap_or(Some(rule.severity)) else { continue };
        for observation in (rule.check)(evidence, settings) {
            let severity = severity.min(observation.ceiling);
            let message = evidence.message.filter(|_| severity == Severity::Damage);
            findings.push(Finding {
                rule: rule.id.to_owned(),
                severity,
                mentioned: message.map(|message| is_mentioned(&observation, message)),
                path: observation.path,
                line: observation.line,
                in_base: observation.in_base,
                subject: observation.subject,
                message: observation.message,
            });
        }
    }
    findings.sort_by_cached_key(|it| (Reverse(it.severity), it.path.clone(), it.line));
    findings
}

/// The rules that this evidence is enough for, and the others. A rule that is off is in neither.
pub fn coverage(
    evidence: &Evidence<'_>,
    settings: &Settings,
) -> (Vec<RuleSummary>, Vec<Unchecked>) {
    let (mut checked, mut unchecked) = (Vec::new(), Vec::new());
    for rule in RULES.iter().filter(|rule| settings.rules.get(rule.id) != Some(&None)) {
        if rule.needs.is_met_by(evidence) {
            checked.push(rule.summary());
        } else {
            unchecked.push(Unchecked { rule: rule.id, needs: rule.needs.describe() });
        }
    }
    (checked, unchecked)
}

pub fn rule_ids() -> Vec<&'static str> {
    RULES.iter().map(|rule| rule.id).collect()
}

fn is_mentioned(observation: &Observation, message: &str) -> bool {
    let Some(subject) = observation.subject.as_deref() else { return false };
    let is_file = observation.subject == observation.path;
    let name = subject.rsplit('/').next().filter(|_| is_file);
    text::mentions(message, name.unwrap_or(subject))
}
