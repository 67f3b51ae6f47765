//! Audits every patch of some SWE-bench predictions, with no repository.

use super::{AuditError, Request, Subject};
use crate::config::{Globs, Vocabulary};
use crate::interop::swebench::{Input, Prediction};
use crate::record::{AuditedPrediction, PatchState, PredictionsAudit};

/// Where the input has a prediction's instance, its problem statement is the brief.
pub fn audit_predictions(
    input: &Input,
    scope: Option<&Globs>,
    vocabulary: &Vocabulary,
) -> Result<PredictionsAudit, AuditError> {
    let mut all =
        PredictionsAudit { predictions: Vec::new(), checked: Vec::new(), unchecked: Vec::new() };
    for model in &input.models {
        for (id, Prediction { patch, published }) in &model.predictions {
            let brief = input.instances.get(id).map(|instance| instance.problem_statement.as_str());
            let request = Request {
                subject: Subject {
                    patch: Some(patch.as_bytes()),
                    repo: None,
                    base: None,
                    staged_only: false,
                },
                scope: scope.cloned(),
                brief: brief.filter(|brief| !brief.trim().is_empty()),
                message: None,
                tests: None,
                vocabulary,
            };
            let (state, problem, findings) =
                match super::audit(&request).map(|outcome| outcome.audit) {
                    Ok(audit) if audit.files.is_empty() => (PatchState::Empty, None, Vec::new()),
                    Ok(audit) => {
                        all.checked = audit.checked.iter().map(|rule| rule.id).collect();
                        all.unchecked = audit.unchecked;
                        let findings = audit.findings.into_iter().map(|citation| citation.finding);
                        (PatchState::Audited, None, findings.collect())
                    }
                    Err(AuditError::Patch(error)) => {
                        (PatchState::Unreadable, Some(error.to_string()), Vec::new())
                    }
                    Err(other) => return Err(other),
                };
            all.predictions.push(AuditedPrediction {
                instance_id: id.clone(),
                model: model.name.clone(),
                resolved: published.as_ref().map(|published| published.resolved),
                state,
                problem,
                findings,
            });
        }
    }
    Ok(all)
}
