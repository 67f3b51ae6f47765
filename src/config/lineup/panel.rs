//! The `panel` of a lineup file: who judges, and on what.

use std::fmt;

use schemars::JsonSchema;
use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::{
    Contestant, Entrant, LineupFile, WrittenContestant, WrittenProject, lineup_from_flags,
    read_contestants,
};
use crate::config::yaml::{Document, Spanned};
use crate::config::{ConfigError, Vocabulary};
use crate::record::Criterion;
use crate::text;

/// A judge, by where its settings are from.
pub enum Nominee {
    Written(Contestant),
    /// A contestant as a run stored it, without the values of its `env`.
    Stored(Contestant),
}

impl Nominee {
    pub fn contestant(&self) -> &Contestant {
        let (Self::Written(contestant) | Self::Stored(contestant)) = self;
        contestant
    }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Panel")]
pub(super) struct WrittenPanel {
    /// The default is the contestants that can reply.
    judges: Option<Spanned<Vec<Spanned<WrittenJudge>>>>,
    /// Each criterion with its weight, or a list of names that weigh the same.
    #[schemars(with = "Option<crate::config::schema::Criteria>")]
    criteria: Option<Spanned<WrittenCriteria>>,
}

#[derive(JsonSchema)]
#[schemars(untagged, rename = "Judge")]
enum WrittenJudge {
    /// A contestant's name, or a model.
    Named(String),
    Described(Box<WrittenContestant>),
}

/// In the order written, each with its weight if it has one.
struct WrittenCriteria(Vec<(String, Option<Spanned<String>>)>);

impl LineupFile {
    fn written_panel(&self) -> Result<WrittenPanel, ConfigError> {
        let written = self.0.parse::<Option<WrittenProject<IgnoredAny>>>()?;
        Ok(written.and_then(|file| file.panel).unwrap_or_default())
    }

    /// Its contestants, of which a file for a panel may have none.
    pub fn any_contestants(&self, vocabulary: &Vocabulary) -> Result<Vec<Contestant>, ConfigError> {
        let written = self.0.parse::<Option<WrittenProject<Vec<_>>>>()?;
        read_contestants(
            &self.0,
            &written.and_then(|it| it.contestants).unwrap_or_default(),
            vocabulary,
        )
    }

    /// Unset where it lists none. A judge may be named after one of `stored`, the run's lineup.
    pub fn judges(
        &self,
        stored: &[Contestant],
        vocabulary: &Vocabulary,
    ) -> Result<Option<Vec<Nominee>>, ConfigError> {
        let document = &self.0;
        let Some(written) = self.written_panel()?.judges else { return Ok(None) };
        if written.value.is_empty() {
            let problem =
                "`judges` is empty. List some, or remove it to let the contestants judge.";
            return Err(document.error_at(&written, problem));
        }
        let mut judges: Vec<Nominee> = Vec::new();
        for entry in written.value {
            let place = entry.with(());
            let refuse = |problem: String| document.error_at(&place, problem);
            let judge = match entry.value {
                WrittenJudge::Named(name) => {
                    let own = self.any_contestants(vocabulary)?;
                    named_judge(name.trim(), &own, stored, vocabulary).map_err(refuse)?
                }
                WrittenJudge::Described(described) => {
                    let entry = [place.with(*described)];
                    Nominee::Written(read_contestants(document, &entry, vocabulary)?.remove(0))
                }
            };
            let Contestant { name, entrant, .. } = judge.contestant();
            if matches!(entrant, Entrant::Patch { .. }) {
                return Err(refuse(format!(
                    "`{name}` is a saved patch, which cannot reply. A judge is an `agent` or a `command`."
                )));
            }
            if judges.iter().any(|other| other.contestant().name.eq_ignore_ascii_case(name)) {
                return Err(refuse(format!(
                    "two judges are called `{name}`. Give each its own `name`."
                )));
            }
            judges.push(judge);
        }
        Ok(Some(judges))
    }

    /// Unset where it lists none.
    pub fn criteria(&self) -> Result<Option<Vec<Criterion>>, ConfigError> {
        self.written_panel()?.criteria.map(|written| read_criteria(&self.0, &written)).transpose()
    }
}

fn named_judge(
    name: &str,
    own: &[Contestant],
    stored: &[Contestant],
    vocabulary: &Vocabulary,
) -> Result<Nominee, String> {
    let find = |is_meant: &dyn Fn(&&Contestant) -> bool| {
        let written = own.iter().find(is_meant).cloned().map(Nominee::Written);
        written.or_else(|| stored.iter().find(is_meant).cloned().map(Nominee::Stored))
    };
    let found = find(&|it| it.name == name).or_else(|| find(&|it| it.model() == Some(name)));
    let as_model = || {
        let lineup = lineup_from_flags("chat", &[name.to_owned()], None, vocabulary).ok();
        lineup?.pop().filter(|_| name.contains('/')).map(Nominee::Written)
    };
    found.or_else(as_model).ok_or_else(|| {
        let mut names: Vec<&str> = own.iter().chain(stored).map(|it| it.name.as_str()).collect();
        names.sort_unstable();
        names.dedup();
        format!(
            "the judge `{name}` is no contestant. {} Or describe it as you would a contestant, such \
             as `{{agent: chat, model: openrouter/{name}}}`.",
            text::suggestion(name, &names)
        )
    })
}

fn read_criteria(
    document: &Document,
    written: &Spanned<WrittenCriteria>,
) -> Result<Vec<Criterion>, ConfigError> {
    let mut criteria: Vec<Criterion> = Vec::new();
    for (name, weight) in &written.value.0 {
        let name = name.trim();
        let is_taken = name.eq_ignore_ascii_case("justification")
            || criteria.iter().any(|other| other.name.eq_ignore_ascii_case(name));
        if is_taken || !name.contains(char::is_alphanumeric) {
            let problem =
                format!("`{name}` is taken, or is no name. Call the criterion something else.");
            return Err(document.error_at(written, problem));
        }
        let read = |weight: &Spanned<String>| {
            read_weight(&weight.value).ok_or_else(|| {
                let problem = format!(
                    "the weight of `{name}` is `{}`. Write a number such as 0.25, 2 or 25%.",
                    weight.value
                );
                document.error_at(weight, problem)
            })
        };
        let weight = weight.as_ref().map_or(Ok(1.0), read)?;
        criteria.extend((weight > 0.0).then(|| Criterion { name: name.to_owned(), weight }));
    }
    let total: f64 = criteria.iter().map(|criterion| criterion.weight).sum();
    if !total.is_normal() {
        let problem = "`criteria` needs one with a weight above zero, such as `{correctness: 1}`.";
        return Err(document.error_at(written, problem));
    }
    // Weights that add up already keep their very digits.
    if (total - 1.0).abs() > 1e-9 {
        for criterion in &mut criteria {
            criterion.weight /= total;
        }
    }
    Ok(criteria)
}

fn read_weight(written: &str) -> Option<f64> {
    let (number, whole) = written.trim().strip_suffix('%').map_or((written, 1.0), |it| (it, 100.0));
    let weight = number.trim().parse::<f64>().ok()? / whole;
    (weight.is_finite() && weight >= 0.0).then_some(weight)
}

impl<'de> Deserialize<'de> for WrittenJudge {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct NameOrKeys;

        impl<'de> Visitor<'de> for NameOrKeys {
            type Value = WrittenJudge;

            fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str("a contestant's name, or the keys of a contestant")
            }

            fn visit_str<E: Error>(self, name: &str) -> Result<WrittenJudge, E> {
                Ok(WrittenJudge::Named(name.to_owned()))
            }

            fn visit_map<A: MapAccess<'de>>(self, keys: A) -> Result<WrittenJudge, A::Error> {
                Box::deserialize(MapAccessDeserializer::new(keys)).map(WrittenJudge::Described)
            }
        }

        deserializer.deserialize_any(NameOrKeys)
    }
}

impl<'de> Deserialize<'de> for WrittenCriteria {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct WeightsOrNames;

        impl<'de> Visitor<'de> for WeightsOrNames {
            type Value = WrittenCriteria;

            fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str("criteria with their weights, or a list of names")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<WrittenCriteria, A::Error> {
                let mut criteria = Vec::new();
                while let Some((name, weight)) = map.next_entry()? {
                    criteria.push((name, Some(weight)));
                }
                Ok(WrittenCriteria(criteria))
            }

            fn visit_seq<A: SeqAccess<'de>>(
                self,
                mut list: A,
            ) -> Result<WrittenCriteria, A::Error> {
                let mut criteria = Vec::new();
                while let Some(name) = list.next_element()? {
                    criteria.push((name, None));
                }
                Ok(WrittenCriteria(criteria))
            }
        }

        deserializer.deserialize_any(WeightsOrNames)
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    fn file(text: &str) -> LineupFile {
        LineupFile(Document::from_bytes(Path::new("arena.yaml"), text.as_bytes()).unwrap())
    }

    #[test]
    fn weights_are_shares_however_they_are_written() {
        let shares = |criteria: &str| {
            let read = file(&format!("panel: {{criteria: {criteria}}}")).criteria();
            let pair = |it: Criterion| format!("{}={:.3}", it.name, it.weight);
            read.map(|read| read.unwrap().into_iter().map(pair).collect::<Vec<_>>().join(" "))
        };
        for written in ["{z: 0.75, a: .25}", "{z: 3, a: 1, off: 0}", "{z: 75%, a: '0.25'}"] {
            assert_eq!(shares(written).unwrap(), "z=0.750 a=0.250");
        }
        assert_eq!(shares("[z, a]").unwrap(), "z=0.500 a=0.500");
        for written in
            ["{}", "{a: 0}", "{a: -1}", "{a: much}", "{a: .nan}", "[a, A]", "[justification]"]
        {
            assert!(shares(written).is_err(), "{written}");
        }
    }

    #[test]
    fn a_judge_is_a_name_a_model_or_a_contestants_keys() {
        let vocabulary = Vocabulary { agents: vec!["chat", "a"], ..Vocabulary::default() };
        let judges = |list: &str| {
            let text =
                format!("contestants: [{{agent: a, model: p/first}}]\npanel:\n  judges: {list}");
            file(&text).judges(&[], &vocabulary).map_err(|error| error.to_string())
        };
        let read = judges("[first, q/second, {name: third, command: cat, env: {A: 1.10}}]");
        let read = read.unwrap().unwrap();
        let models: Vec<_> = read.iter().map(|judge| judge.contestant().model()).collect();
        assert_eq!(models, [Some("p/first"), Some("q/second"), None]);
        assert_eq!(read[2].contestant().env["A"], "1.10");
        for (list, advice) in [
            ("[frist]", "Did you mean `first`?"),
            ("[first, p/first]", "two judges are called `first`"),
            ("[{agent: a, modle: m}]", "model"),
            ("[]", "`judges` is empty"),
        ] {
            let error = judges(list).err().unwrap();
            assert!(error.starts_with("arena.yaml:3") && error.contains(advice), "{error}");
        }
    }
}
