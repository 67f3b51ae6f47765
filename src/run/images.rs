//! How the tasks' images and `--sandbox` together settle a run's sandbox, and who can start there.

use std::collections::BTreeSet;

use super::plan::Order;
use super::{Entry, Event, Observer, RunError};
use crate::agent::Agent;
use crate::grade::Grader;
use crate::record::SandboxKind;
use crate::text;
use crate::workspace::{Site, User};

/// The kind to ask for. In a run that mixes tasks, it is for those that have no image.
pub fn sandbox_for(
    entries: &[Entry],
    wanted: Option<SandboxKind>,
) -> Result<Option<SandboxKind>, RunError> {
    let tasks = || entries.iter().map(|entry| &entry.task);
    let Some(plain) = tasks().find(|task| task.image.is_none()) else {
        expect_no_image(entries, wanted)?;
        return Ok(if entries.is_empty() { wanted } else { Some(SandboxKind::Container) });
    };
    if wanted == Some(SandboxKind::Container) {
        return Err(RunError::NoImage { task: plain.name.clone() });
    }
    // A run that has begun names the sandbox that its other tasks had.
    if !tasks().filter_map(|task| task.image.as_ref()).all(|image| image.id.is_some()) {
        expect_no_image(entries, wanted)?;
    }
    Ok(wanted)
}

fn expect_no_image(entries: &[Entry], wanted: Option<SandboxKind>) -> Result<(), RunError> {
    let with_image = entries.iter().find(|entry| entry.task.image.is_some());
    match with_image.zip(wanted.filter(|&kind| kind != SandboxKind::Container)) {
        Some((entry, sandbox)) => {
            Err(RunError::NeedsContainer { task: entry.task.name.clone(), sandbox })
        }
        None => Ok(()),
    }
}

/// A run names one sandbox as it starts, which is not that of its tasks with an image.
pub(super) fn note_mixture(orders: &[Order], site: &Site, observer: &Observer) {
    let with_image = orders.iter().filter(|order| order.task.image.is_some());
    let names: Vec<_> = with_image.map(|order| &order.task.name).collect();
    if !names.is_empty() && site.sandbox.kind() != SandboxKind::Container {
        let (names, others) = (text::some_of(&names), site.sandbox.kind());
        observer(Event::Note(&format!("In containers: {names}. Other tasks use {others}.")));
    }
}

/// Refuses an agent that could not work in the task's image.
pub fn expect_to_start<'a>(
    agents: impl Iterator<Item = &'a Agent>,
    grader: &Grader,
) -> Result<(), RunError> {
    let mut tried = BTreeSet::new();
    for agent in agents.filter(|agent| agent.program_name().is_none_or(|name| tried.insert(name))) {
        let workspace = grader.base().workspace(User::Nobody);
        let workspace = workspace.map_err(|cause| RunError::in_task(grader.task(), cause))?;
        agent.expect_in_image(workspace.enclosure())?;
    }
    Ok(())
}
