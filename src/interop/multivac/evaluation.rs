//! One evaluation as either format writes it. The raw one has responses and each criterion's score.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Deserializer, de};
use serde_json::Value;

use super::{MultivacError, OWN_SOURCE};
use crate::record::{Criterion, Marks, Ruling, TOP_SCORE};
use crate::stats::panel::weighted;
use crate::{files, text};

/// Figures to two places that are this close may be roundings of one number.
pub const ROUNDING: f64 = 0.0101;

#[derive(Deserialize)]
pub struct Evaluation {
    #[serde(rename = "evaluation_id")]
    pub(super) id: String,
    pub(super) question_id: Option<String>,
    pub(super) question_text: String,
    pub(super) category: Option<String>,
    pub(super) timestamp: Option<String>,
    /// Ids, or objects with an `id`.
    #[serde(default)]
    pub(super) models_used: Vec<Value>,
    /// An export has none.
    pub(super) responses: Option<Vec<Response>>,
    pub(super) judgments: Vec<Slot>,
    #[serde(default)]
    pub(super) rankings: BTreeMap<String, Row>,
    pub(super) avg_score: Option<f64>,
    #[serde(default, deserialize_with = "whole")]
    pub(super) matrix_size: Option<usize>,
    #[serde(default)]
    pub(super) meta: Value,
}

#[derive(Deserialize)]
pub struct Response {
    pub model_key: String,
    pub model_name: Option<String>,
    #[serde(rename = "response")]
    pub text: Option<String>,
    pub generation_time_ms: Option<f64>,
    pub error: Option<String>,
}

/// A cell of the matrix, whether or not it holds a score.
#[derive(Deserialize)]
pub struct Slot {
    pub judge_key: String,
    pub judge_name: Option<String>,
    pub respondent_key: String,
    pub respondent_name: Option<String>,
    pub weighted_score: Option<f64>,
    brief_justification: Option<String>,
    error: Option<String>,
    #[serde(flatten)]
    others: BTreeMap<String, Value>,
}

/// What was published of one model.
#[derive(Deserialize)]
pub struct Row {
    pub average_score: Option<f64>,
    #[serde(default, deserialize_with = "whole")]
    pub score_count: Option<usize>,
    pub min_score: Option<f64>,
    pub max_score: Option<f64>,
    #[serde(default, deserialize_with = "whole")]
    pub rank: Option<usize>,
    #[serde(default, deserialize_with = "whole")]
    pub min_required_judges: Option<usize>,
}

impl Evaluation {
    pub fn read(path: &Path) -> Result<Self, MultivacError> {
        let refuse = |problem| MultivacError::Malformed { path: path.to_owned(), problem };
        let bytes = files::read(path)?;
        let bytes = text::without_byte_order_mark(&bytes);
        let evaluation: Self = serde_json::from_slice(&bytes).map_err(|error| {
            if error.is_data() {
                return refuse(error.to_string());
            }
            MultivacError::NotJson { path: path.to_owned(), problem: with_text(&error, &bytes) }
        })?;
        if evaluation.respondents().is_empty() {
            return Err(refuse("it names no model".to_owned()));
        }
        Ok(evaluation)
    }

    /// In the order of `models_used`.
    pub(super) fn respondents(&self) -> Vec<&str> {
        let used = self.models_used.iter().filter_map(|it| it.as_str().or(it["id"].as_str()));
        let answered = self.responses.iter().flatten().map(|it| it.model_key.as_str());
        distinct(
            used.chain(answered).chain(self.judgments.iter().map(|it| it.respondent_key.as_str())),
        )
    }

    pub(super) fn judges(&self) -> Vec<&str> {
        distinct(self.judgments.iter().map(|slot| slot.judge_key.as_str()))
    }

    pub(super) fn response(&self, model: &str) -> Option<&Response> {
        self.responses.iter().flatten().find(|response| response.model_key == model)
    }

    fn is_arenas(&self) -> bool {
        self.meta["source"].as_str().is_some_and(|source| source.starts_with(OWN_SOURCE))
    }

    /// The Multivac's own are the defaults. arena's exports state theirs.
    pub(super) fn criteria(&self) -> Vec<Criterion> {
        let stated = Vec::<Criterion>::deserialize(&self.meta["weights"]).ok();
        stated.filter(|_| self.is_arenas()).unwrap_or_else(Criterion::defaults)
    }

    pub(super) fn ruling(&self, slot: &Slot, criteria: &[Criterion]) -> Ruling {
        let failed = |reason: String| Ruling::Failed { reason };
        if let Some(error) = slot.error.as_ref().filter(|error| !error.is_empty()) {
            return failed(error.clone());
        }
        let given = |it: &Criterion| Some((it.name.clone(), slot.others.get(&it.name)?.as_f64()?));
        let scores: BTreeMap<String, f64> =
            criteria.iter().map(given).collect::<Option<_>>().unwrap_or_default();
        let recomputed = (!scores.is_empty()).then(|| weighted(&scores, criteria));
        let score = match (slot.weighted_score, recomputed) {
            (Some(stated), Some(own)) if stated > 0.0 && (stated - own).abs() > ROUNDING => own,
            (Some(score), _) | (None, Some(score)) => score,
            (None, None) => return failed("it has no score".to_owned()),
        };
        if let Some(stray) =
            scores.values().chain([&score]).find(|it| !(0.0..=TOP_SCORE).contains(*it))
        {
            return failed(format!("its score of {stray} is not from 0 to {TOP_SCORE}"));
        }
        if score <= 0.0 && !self.is_arenas() {
            return failed(
                "its score is 0, which is how the source writes that there is none".to_owned(),
            );
        }
        let justification = slot.brief_justification.clone().unwrap_or_default();
        Ruling::Scored(Marks { scores, score, justification })
    }
}

/// pandas writes a count as `9.0` once its column has a gap.
fn whole<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<usize>, D::Error> {
    let count = |number: f64| {
        let refusal = || de::Error::invalid_value(de::Unexpected::Float(number), &"a whole number");
        number.to_string().parse().map_err(|_| refusal())
    };
    Option::deserialize(deserializer)?.map(count).transpose()
}

/// The site's export is one long line, in which a column is hard to find.
fn with_text(error: &serde_json::Error, bytes: &[u8]) -> String {
    if bytes.trim_ascii().is_empty() {
        return "it is empty".to_owned();
    }
    if error.is_eof() {
        return format!("it is cut off at line {}", error.line());
    }
    let line = bytes.split(|&byte| byte == b'\n').nth(error.line().saturating_sub(1));
    let rest = line.and_then(|line| line.get(error.column().saturating_sub(1)..));
    let rest = String::from_utf8_lossy(rest.unwrap_or_default());
    format!("{error}, where it has `{}`", text::shorten(rest.trim(), 30))
}

fn distinct<'a>(keys: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut seen = std::collections::BTreeSet::new();
    keys.filter(|key| seen.insert(*key)).collect()
}
