//! Gathers the tasks of a new run that cannot be graded, so that one start finds them all.

use super::{Event, Observer, RunError, disk};
use crate::grade::GradeError;
use crate::record::SkippedTask;
use crate::sandbox;

#[derive(Default)]
pub struct Unsound(Vec<SkippedTask>);

impl Unsound {
    /// Gives the error back unless it is that task's own.
    pub fn add(&mut self, error: RunError, observer: &Observer) -> Result<(), RunError> {
        let message = error.to_string();
        // What an unsound task's tests print says nothing of our disk.
        if !matches!(error, RunError::Task { cause: GradeError::Unsound(_), .. }) {
            disk::heed(&message);
        }
        match error {
            RunError::Task { task, cause }
                if !sandbox::is_interrupted() && disk::full_disk().is_none() =>
            {
                observer(Event::Note(&message));
                self.0.push(SkippedTask { task, reason: cause.cause() });
                Ok(())
            }
            other => Err(other),
        }
    }

    /// The tasks that the run goes without, unless they refuse it.
    pub fn settle(self, sound: usize, may_skip: bool) -> Result<Vec<SkippedTask>, RunError> {
        if self.0.is_empty() || may_skip && sound > 0 {
            return Ok(self.0);
        }
        Err(RunError::Unsound { tasks: self.0.into_iter().map(|it| it.task).collect(), sound })
    }
}

pub fn explain(tasks: &[String], sound: usize) -> String {
    let all = tasks.len() + sound;
    if sound == 0 {
        return format!("none of the {all} tasks can be graded, for the reasons above.");
    }
    format!(
        "{} of the {all} tasks cannot be graded, for the reasons above: {}.\nNo agent was started. \
         Correct them, or pass --skip-unsound to run the rest.",
        tasks.len(),
        tasks.join(", ")
    )
}
