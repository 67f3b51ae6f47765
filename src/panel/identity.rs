//! Whose entries are a judge's own model's, however each spells that model.

use std::sync::LazyLock;

use regex::Regex;

use crate::config::{Contestant, Entrant};
use crate::record::Judge;
use crate::text;

/// What a host adds to a model's name: Bedrock's region, maker and revision, a snapshot's date, a
/// context size, a quantisation.
static PACKAGING: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(concat!(
        r"^(?:[a-z]{2,}\.){1,2}\b|-v\d+:\d+$|\[\w+\]$|[-@]\d{4}-?\d\d-?\d\d\b|-\d{4}\b|",
        r"-preview-\d\d-\d\d\b|[-:.](?:i?q\d(?:_\w+)?|b?fp?(?:8|16)|int[48])\b"
    ))
});

/// Words that name a route, a tariff or a mode of one model.
const SAME_WEIGHTS: &[&str] = &[
    "free",
    "nitro",
    "floor",
    "online",
    "exacto",
    "cloud",
    "latest",
    "preview",
    "exp",
    "instruct",
    "it",
    "chat",
    "thinking",
    "high",
    "low",
    "gguf",
    "awq",
    "gptq",
    "mlx",
    "meta",
    "versatile",
];

/// What agents take for the newest model of a family.
const ALIASES: &[(&str, &str)] = &[
    ("sonnet", "claude"),
    ("opus", "claude"),
    ("haiku", "claude"),
    ("flash", "gemini"),
    ("pro", "gemini"),
];

/// A model's name, less all that differs between those who serve it.
#[derive(Debug, PartialEq)]
struct Model {
    /// Sorted, since both `claude-4-sonnet` and `claude-sonnet-4` are in use.
    words: Vec<String>,
    digits: String,
}

impl Model {
    fn named(written: &str) -> Self {
        let name = bare_name(written);
        let letters = name.split(|letter: char| !letter.is_alphabetic());
        let all: Vec<&str> = letters.filter(|word| !word.is_empty()).collect();
        let telling: Vec<&str> =
            all.iter().copied().filter(|it| !SAME_WEIGHTS.contains(it)).collect();
        let digits: String = name.chars().filter(char::is_ascii_digit).collect();
        let mut words = if telling.is_empty() { all } else { telling };
        if let [word] = words[..] {
            words
                .extend(ALIASES.iter().find(|(alias, _)| *alias == word).map(|(_, family)| family));
        }
        words.sort_unstable();
        Self { words: words.into_iter().map(str::to_owned).collect(), digits }
    }

    /// An alias may stand for any version, and a doubt goes against judging.
    fn may_be(&self, other: &Self) -> bool {
        let has = |word: &str| self.words.iter().any(|own| own == word);
        let has_alias = ALIASES.iter().any(|(alias, family)| has(alias) && has(family));
        let lacks_version = self.digits.is_empty() || other.digits.is_empty();
        self.words == other.words && (self.digits == other.digits || has_alias && lacks_version)
    }
}

/// In lower case, without its provider and its packaging.
pub(super) fn bare_name(model: &str) -> String {
    let last =
        model.trim().trim_end_matches('/').rsplit('/').next().unwrap_or(model).to_lowercase();
    PACKAGING.replace_all(&last, "").into_owned()
}

fn is_same_mind(one: &Contestant, other: &Contestant) -> bool {
    if one.name.eq_ignore_ascii_case(&other.name) {
        return true;
    }
    match (&one.entrant, &other.entrant) {
        // A variable may be what picks the model.
        (Entrant::Command { command: first, .. }, Entrant::Command { command: second, .. }) => {
            first.trim() == second.trim() && one.env.is_empty() && other.env.is_empty()
        }
        _ if one.model().or(other.model()).is_none() => false,
        // A command or a saved answer is often named after its model.
        _ => {
            let model = |of: &Contestant| Model::named(of.model().unwrap_or(&of.name));
            model(one).may_be(&model(other))
        }
    }
}

/// One judge for each model of a lineup, or its commands where it has no model.
pub fn default_judges(lineup: &[Contestant]) -> Vec<Contestant> {
    let has_models = lineup.iter().any(|contestant| contestant.model().is_some());
    let can_judge = |contestant: &&Contestant| match contestant.entrant {
        Entrant::Agent(_) => true,
        Entrant::Command { .. } => !has_models,
        Entrant::Patch { .. } => false,
    };
    let is_chat = |it: &Contestant| matches!(&it.entrant, Entrant::Agent(it) if it.agent == "chat");
    let mut judges: Vec<Contestant> = Vec::new();
    for contestant in lineup.iter().filter(can_judge) {
        match judges.iter_mut().find(|judge| is_same_mind(judge, contestant)) {
            None => judges.push(contestant.clone()),
            // It is the cheapest way to ask a model.
            Some(judge) if is_chat(contestant) && !is_chat(judge) => contestant.clone_into(judge),
            Some(_) => {}
        }
    }
    judges
}

/// A judge's record on the panel for this lineup.
pub fn seat(judge: &Contestant, lineup: &[Contestant]) -> Judge {
    let make = match &judge.entrant {
        Entrant::Agent(it) => {
            [&[it.agent.clone(), it.model.clone()], &it.args[..]].concat().join(" ")
        }
        Entrant::Command { command, .. } => command.clone(),
        Entrant::Patch { .. } => String::new(),
    };
    let own = lineup.iter().filter(|contestant| is_same_mind(judge, contestant));
    Judge {
        name: judge.name.clone(),
        make,
        own: own.map(|contestant| contestant.name.clone()).collect(),
        definition: serde_json::to_value(judge).ok(),
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use crate::config::AgentSettings;

    pub fn contestant(name: &str, agent: &str, model: &str) -> Contestant {
        let settings = AgentSettings {
            agent: agent.into(),
            model: model.into(),
            base_url: None,
            args: Vec::new(),
        };
        Contestant::plain(name.to_owned(), Entrant::Agent(settings))
    }

    pub fn command(name: &str, command: &str) -> Contestant {
        let entrant = Entrant::Command { command: command.to_owned(), folder: "/".into() };
        Contestant::plain(name.to_owned(), entrant)
    }

    #[test]
    fn a_model_is_one_under_each_of_its_spellings_and_no_other() {
        let families: &[&[&str]] = &[
            &[
                "claude-sonnet-4-5-20250929",
                "openrouter/anthropic/claude-sonnet-4.5",
                "bedrock/us.anthropic.claude-sonnet-4-5-20250929-v1:0",
                "vertex_ai/claude-sonnet-4-5@20250929",
                "Claude-4.5-Sonnet[1m]",
            ],
            &["claude-sonnet-4"],
            &["opus", "anthropic/claude-opus-4-6"],
            &["gpt-4o", "azure/gpt-4o-2024-08-06"],
            &["gpt-4o-mini"],
            &["gpt-4.1"],
            &["ollama/qwen3:8b", "Qwen/Qwen3-8B", "hf.co/Qwen/Qwen3-8B-GGUF:Q4_K_M"],
            &["ollama/qwen3:32b"],
            &["opencode/glm-5.3-flash-free", "openrouter/z-ai/glm-5.3-flash:free"],
            &["gemini-2.5-pro", "google/gemini-2.5-pro-preview-05-06"],
            &["ollama/llama3.1:8b", "meta-llama/Meta-Llama-3.1-8B-Instruct"],
            &["free"],
            &["high"],
            &["model-a"],
            &["model-b"],
        ];
        let all = || {
            (0..).zip(families).flat_map(|(family, names)| names.iter().map(move |it| (family, it)))
        };
        for (family, name) in all() {
            for (other_family, other) in all() {
                let is_same = Model::named(name).may_be(&Model::named(other));
                assert_eq!(is_same, family == other_family, "{name} and {other}");
            }
        }
    }

    #[test]
    fn a_model_judges_once_and_none_of_its_entries() {
        let lineup = [
            contestant("with-tools", "opencode", "openrouter/acme/big-2"),
            contestant("plain", "chat", "acme/big-2"),
            contestant("other", "codex", "small-1"),
            command("Big_2", "./wrapper"),
        ];
        let judges = default_judges(&lineup);
        let seats: Vec<_> = judges
            .iter()
            .map(|it| seat(it, &lineup))
            .map(|it| (it.name, it.own.join(" ")))
            .collect();
        assert_eq!(
            seats,
            [("plain".into(), "with-tools plain Big_2".into()), ("other".into(), "other".into())]
        );

        let commands = [command("a", "./x"), command("b", "./x"), command("c", "./y")];
        assert_eq!(default_judges(&commands).len(), 2);
        assert_eq!(seat(&commands[0], &commands).own, ["a", "b"]);
    }
}
