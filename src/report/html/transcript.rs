//! What an agent did, step by step, or else what a command printed.

use serde::Serialize;
use serde_json::{Map, Value};

use super::excerpt::{Excerpt, fair_share, plain_output};
use super::privacy::Privacy;
use crate::record::{Archive, Contents, Speaker, Trajectory, Trial, TrialFile};
use crate::text;

/// Below this, an entry says too little, and some are left out instead.
const LEAST_FOR_ENTRY: usize = 300;
/// About what an entry's kind and title add to its text.
const ENTRY_OVERHEAD: usize = 100;

#[derive(Default, Serialize)]
pub struct Transcript {
    entries: Vec<Entry>,
    /// The files that hold it whole, if it is cut.
    whole: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Kind {
    /// What the model was told.
    Prompt,
    Thought,
    Reply,
    Call,
    Subagent,
    /// A command's own.
    Output,
    Gap,
}

#[derive(Serialize)]
struct Entry {
    kind: Kind,
    title: String,
    /// For a call, its main argument on one line.
    #[serde(skip_serializing_if = "String::is_empty")]
    gist: String,
    /// For a call, its arguments and then its result.
    texts: Vec<String>,
}

impl Entry {
    fn new(kind: Kind, title: &str, text: &str) -> Self {
        Self { kind, title: title.to_owned(), gist: String::new(), texts: vec![text.to_owned()] }
    }
}

impl Transcript {
    pub fn of(trial: &Trial, archive: &dyn Archive, room: usize, privacy: &Privacy) -> Self {
        let read = |file| archive.trial_file(&trial.id, file);
        let mut entries = Vec::new();
        let (mut sources, mut is_cut) = (vec![TrialFile::Trajectory], false);
        // A command counts no steps, and its trajectory only repeats the brief and its message.
        if trial.turn.steps.is_some_and(|steps| steps > 0) {
            match read(TrialFile::Trajectory) {
                Some(Contents::Whole(bytes)) => {
                    add_steps(&serde_json::from_slice(&bytes).unwrap_or_default(), &mut entries);
                }
                Some(Contents::Ends { .. }) => is_cut = true,
                None => {}
            }
        }
        if entries.is_empty() {
            sources.retain(|_| is_cut);
            for (file, title) in
                [(TrialFile::Stdout, "Standard output"), (TrialFile::Stderr, "Standard error")]
            {
                let output = read(file).as_ref().map(Excerpt::of_file);
                if let Some(output) = output.filter(|output| !output.text.is_empty()) {
                    is_cut |= output.is_cut;
                    entries.push(Entry::new(Kind::Output, title, &output.text));
                    sources.push(file);
                }
            }
        }
        is_cut |= cut(&mut entries, room, privacy);
        let whole = sources.into_iter().filter(|_| is_cut).map(TrialFile::path).collect();
        Self { entries, whole }
    }
}

fn add_steps(trajectory: &Trajectory, entries: &mut Vec<Entry>) {
    for step in &trajectory.steps {
        let (kind, title) = match step.source {
            Speaker::System => (Kind::Prompt, "System"),
            Speaker::User => (Kind::Prompt, "Prompt"),
            Speaker::Agent => (Kind::Reply, "Agent"),
        };
        let said =
            [(Kind::Thought, "Thinking", &step.reasoning_content), (kind, title, &step.message)];
        let said = said.into_iter().filter(|(_, _, text)| !text.trim().is_empty());
        entries.extend(said.map(|(kind, title, text)| Entry::new(kind, title, text.trim())));
        for call in &step.tool_calls {
            let mut results = step.observation.results.iter();
            let result = results.find(|result| result.source_call_id == call.id);
            let mut entry = Entry::new(Kind::Call, &call.function_name, &listed(&call.arguments));
            entry.gist = gist(&call.arguments);
            entry.texts.extend(result.map(|result| plain_output(result.content.as_bytes())));
            entries.push(entry);
        }
    }
    for (number, subagent) in (1..).zip(&trajectory.subagents) {
        entries.push(Entry::new(Kind::Subagent, &format!("Subagent {number}"), ""));
        add_steps(subagent, entries);
    }
}

fn spelled(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn listed(arguments: &Map<String, Value>) -> String {
    let line = |(name, value): (&String, &Value)| {
        let value = spelled(value);
        format!("{name}:{}{value}", if value.contains('\n') { '\n' } else { ' ' })
    };
    arguments.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// Agents name their tools' arguments differently, but these words recur.
fn gist(arguments: &Map<String, Value>) -> String {
    let named = |word: &&str| arguments.iter().find(|(name, _)| name.to_lowercase().contains(word));
    let main = ["command", "cmd", "pattern", "query", "url", "path", "file"].iter().find_map(named);
    main.or(arguments.iter().next()).map(|(_, value)| spelled(value)).unwrap_or_default()
}

/// Shortens the longest texts first, and drops the middle of a very long session. Says if it did.
fn cut(entries: &mut Vec<Entry>, room: usize, privacy: &Privacy) -> bool {
    let kept = (room / (LEAST_FOR_ENTRY + ENTRY_OVERHEAD) / 2).max(1);
    let mut is_cut = entries.len() > 2 * kept + 1;
    if is_cut {
        let middle = kept..entries.len() - kept;
        let title = format!("{} left out", text::counted(middle.len(), "step"));
        entries.splice(middle, [Entry::new(Kind::Gap, &title, "")]);
    }
    let sizes = entries.iter().flat_map(|entry| &entry.texts).map(String::len);
    let share = fair_share(sizes, room.saturating_sub(entries.len() * ENTRY_OVERHEAD));
    for entry in entries {
        let gist = privacy.hide_in_output(entry.gist.trim().lines().next().unwrap_or_default());
        entry.gist = text::shorten(&gist, 120);
        for text in &mut entry.texts {
            let excerpt = Excerpt::of(&privacy.hide_in_output(text), share);
            is_cut |= excerpt.is_cut;
            *text = excerpt.text;
        }
    }
    is_cut
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn session(calls: usize) -> Vec<Entry> {
        let mut trajectory = Trajectory::default();
        trajectory.add(Speaker::User, "Fix it.");
        for id in (0..calls).map(|number| number.to_string()) {
            trajectory.reply().call(&id, "bash", &json!({"about": "List", "command": "ls\npwd"}));
            trajectory.observe(&id, &"file\n".repeat(200));
        }
        trajectory.reply().say("Done.");
        let mut entries = Vec::new();
        add_steps(&trajectory, &mut entries);
        entries
    }

    #[test]
    fn a_call_has_its_gist_its_arguments_and_its_result() {
        let mut entries = session(1);
        assert!(!cut(&mut entries, 10_000, &Privacy::default()));
        assert_eq!(entries[1].gist, "ls");
        assert_eq!(entries[1].texts[0], "about: List\ncommand:\nls\npwd");
        assert_eq!(entries[1].texts[1].lines().count(), 200);
    }

    #[test]
    fn a_long_session_keeps_its_start_and_its_end_within_the_room() {
        let mut entries = session(500);
        assert!(cut(&mut entries, 8000, &Privacy::default()));
        assert_eq!([&entries[0].texts[0], &entries[20].texts[0]], ["Fix it.", "Done."]);
        assert_eq!(entries[10].title, "482 steps left out");
        assert!(serde_json::to_string(&entries).unwrap().len() < 10_000);
    }
}
