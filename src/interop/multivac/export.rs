//! Writes one task's panel in the form that the Multivac's site exports.

use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use super::OWN_SOURCE;
use crate::record::{Judging, Judgment, Run, TaskKind};
use crate::stats::panel::{EntryStanding, PanelSummary};

const MONTHS: [&str; 12] =
    ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

#[derive(Serialize)]
pub struct Export {
    evaluation_id: String,
    question_id: String,
    question_text: String,
    category: String,
    timestamp: String,
    display_date: Option<String>,
    winner: Option<Value>,
    avg_score: Option<f64>,
    matrix_size: usize,
    models_used: Vec<Value>,
    #[serde(serialize_with = "in_order")]
    rankings: Vec<(String, Value)>,
    judgments: Vec<Value>,
    meta: Value,
}

fn in_order<S: Serializer>(pairs: &[(String, Value)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(pairs.iter().map(|(key, value)| (key, value)))
}

/// Only judgments with a score are in it, and only the contestants that have one.
pub fn export(run: &Run, judging: &Judging, brief: String) -> Export {
    let summary = PanelSummary::of(judging, &run.trials);
    let (task, import) = (run.manifest.task(&judging.task), judging.panel.import.as_ref());
    let title = |name: &str| {
        import.and_then(|it| it.display_names.get(name)).map_or(name, String::as_str).to_owned()
    };
    let provider = |name: &str| {
        let mut lineup = task.and_then(|task| task.lineup.as_array()).into_iter().flatten();
        let agent = lineup.find(|it| it["name"] == name).map(|it| &it["entrant"]["agent"]);
        let prefix = agent.and_then(|it| Some(it["model"].as_str()?.split_once('/')?.0));
        let imported = import.and_then(|it| it.providers.get(name)).map(String::as_str);
        imported.or(prefix).unwrap_or("unknown").to_owned()
    };
    let rows: Vec<&EntryStanding> = summary.ranking.iter().filter(|row| row.count > 0).collect();
    let ranking = |row: &&EntryStanding| {
        let name = &row.contestant;
        let figures = json!({
            "display_name": title(name), "provider": provider(name), "average_score": row.mean,
            "score_count": row.count, "min_score": row.min, "max_score": row.max, "rank": row.rank,
        });
        (name.clone(), figures)
    };
    let judgment = |it: &Judgment| {
        let (marks, respondent) = (it.marks()?, &it.entry.contestant);
        Some(json!({
            "judge_key": it.judge, "judge_name": title(&it.judge),
            "respondent_key": respondent, "respondent_name": title(respondent),
            "weighted_score": marks.score, "brief_justification": marks.justification,
        }))
    };
    let by_judge = judging
        .panel
        .judges
        .iter()
        .flat_map(|judge| judging.judgments.iter().filter(|it| it.judge == judge.name));
    let firsts = judging.entries(&run.trials).into_iter().map(|trial| &trial.id.contestant);
    let mut models: Vec<&String> = Vec::new();
    for name in firsts.filter(|name| rows.iter().any(|row| row.contestant == **name)) {
        if !models.contains(&name) {
            models.push(name);
        }
    }

    let timestamp =
        import.and_then(|it| it.timestamp.clone()).unwrap_or(run.manifest.started.clone());
    let moment =
        || run.manifest.started.chars().filter(char::is_ascii_digit).take(14).collect::<String>();
    let kind =
        if task.is_some_and(|task| task.kind == TaskKind::Question) { "question" } else { "code" };
    let criteria = &judging.panel.criteria;
    Export {
        evaluation_id: import.map_or_else(|| format!("{}-{}", judging.task, moment()), |it| it.evaluation_id.clone()),
        question_id: import.and_then(|it| it.question_id.clone()).unwrap_or(judging.task.clone()),
        question_text: brief,
        category: import.and_then(|it| it.category.clone()).unwrap_or(kind.to_owned()),
        display_date: display_date(&timestamp),
        timestamp,
        winner: rows.first().filter(|row| row.rank.is_some()).map(|row| {
            json!({"name": title(&row.contestant), "provider": provider(&row.contestant), "score": row.mean})
        }),
        avg_score: summary.mean,
        matrix_size: summary.count,
        models_used: models.iter().map(|it| json!({"id": it, "name": title(it), "provider": provider(it)})).collect(),
        rankings: rows.iter().map(ranking).collect(),
        judgments: by_judge.filter_map(judgment).collect(),
        meta: json!({
            "source": format!("{OWN_SOURCE} {}{}", env!("CARGO_PKG_VERSION"), import.map_or("", |_| ", from an imported evaluation")),
            "methodology": format!("{}x{} blind peer matrix evaluation", judging.panel.judges.len(), rows.len()),
            "criteria": criteria.iter().map(|it| it.name.as_str()).collect::<Vec<_>>().join(", "),
            "weights": criteria,
            "self_judgments": "excluded from rankings",
            "license": import.and_then(|it| it.license.as_ref()),
        }),
    }
}

/// `Jan 13, 2026`.
fn display_date(timestamp: &str) -> Option<String> {
    let number = |place| timestamp.get(place).and_then(|digits: &str| digits.parse::<usize>().ok());
    let month = MONTHS.get(number(5..7)?.checked_sub(1)?)?;
    Some(format!("{month} {:02}, {}", number(8..10)?, number(0..4)?))
}
