//! The stored types, and the verdict that follows from them.

mod answers;
mod archive;
mod audit;
mod combined;
mod crossing;
mod environment;
mod finding;
mod panel;
mod placement;
mod predictions;
mod published;
mod regrade;
mod run;
mod setting;
mod test_id;
mod trajectory;
mod trial;
mod turn;
mod verdict;

pub use answers::{Answers, HiddenResult, OwnAnswers, OwnTest, Status, TestResult};
pub use archive::{Archive, Contents, TrialFile};
pub use audit::{Audit, Citation, RuleSummary, Unchecked};
pub use combined::{Accuracy, Attribution, DroppedFix, HunkOrigin, Input, Lineage, TracedHunk};
pub use crossing::{AsideCause, CrossFailure, CrossedTest, Crossing, SetAside};
pub use environment::{Environment, Versions};
pub use finding::{Finding, Severity};
pub use panel::{
    ANSWER_NOT_KEPT, Criterion, Import, Judge, Judging, Judgment, Marks, Panel, Ruling, TOP_SCORE,
};
pub use placement::{Placement, most_at_once};
pub use predictions::{AuditedPrediction, PatchState, PredictionsAudit};
pub use published::{LEFT_OUT, Liberty, LibertyKind, Published};
pub use regrade::{FindingName, GradeChange, Placeholder, Regrade, RegradedTask, TestChange};
pub use run::{FORMAT, JSON_FORMAT, Manifest, Run, SkippedTask, TaskRecord};
pub use setting::{Network, SandboxKind, TaskKind};
pub use test_id::TestId;
pub use trajectory::{Speaker, Step, TRAJECTORY_FILE, Trajectory};
pub use trial::{Grade, Trial, TrialId};
pub use turn::{CREDENTIAL_MASK, Ending, Turn, Usage};
pub use verdict::Verdict;
