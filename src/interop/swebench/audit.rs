//! Audits every patch of some SWE-bench predictions, with no repository.

use rayon::prelude::*;

use super::{Input, Prediction};
use crate::config::{Globs, Vocabulary};
use crate::record::{AuditedPrediction, PatchState, PredictionsAudit};
use crate::run::audit::{self, AuditError, Request, Subject};

/// Where the input has a prediction's instance, its problem statement is the brief.
pub fn audit_predictions(
    input: &Input,
    scope: Option<&Globs>,
    vocabulary: &Vocabulary,
) -> Result<PredictionsAudit, AuditError> {
    let audit_one = |(id, prediction): (&String, &Prediction)| {
        let brief = input.instances.get(id).map(|instance| instance.problem_statement.as_str());
        let patch = Some(prediction.patch.as_bytes());
        audit::audit(&Request {
            subject: Subject { patch, repo: None, base: None, staged_only: false },
            scope: scope.cloned(),
            brief: brief.filter(|brief| !brief.trim().is_empty()),
            message: None,
            tests: None,
            vocabulary,
        })
    };
    let mut all =
        PredictionsAudit { predictions: Vec::new(), checked: Vec::new(), unchecked: Vec::new() };
    for model in &input.models {
        let outcomes: Vec<_> = model.predictions.par_iter().map(audit_one).collect();
        for ((id, prediction), outcome) in model.predictions.iter().zip(outcomes) {
            let (state, reason, findings) = match outcome.map(|outcome| outcome.audit) {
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
                resolved: prediction.published.as_ref().map(|published| published.resolved),
                state,
                reason,
                findings,
            });
        }
    }
    Ok(all)
}
