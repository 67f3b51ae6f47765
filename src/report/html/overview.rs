//! All of the page that reads without its script.

use std::collections::BTreeSet;

use askama::Template;

use super::address;
use super::blocks::{Blocks, Field, Grid, Painter, Prose};
use super::excerpt::Excerpt;
use super::matrix::Matrix;
use super::obstacles::Obstacles;
use super::opening::Opening;
use super::privacy::Privacy;
use super::rates::Rates;
use super::scatter::Effort;
use crate::record::{Archive, Ending, Run, Severity, TaskKind, Trial, Verdict};
use crate::report::caveats::caveats;
use crate::report::listing::Listing;
use crate::report::phrases::{cost_line, headline};
use crate::report::section::Section;
use crate::report::standings::Standings;
use crate::report::tally::{Facts, Summary};
use crate::report::topics;

/// What all tasks share: the bytes of their briefs, and the cells of their tables of hidden tests.
const ROOM_OF_BRIEFS: usize = 1_000_000;
const HIDDEN_CELLS: usize = 30_000;

#[derive(Template)]
#[template(path = "overview.html")]
pub struct Overview<'a> {
    opening: Opening,
    findings: Obstacles,
    errors: Obstacles,
    rates: Option<Rates<'a>>,
    effort: Option<Effort<'a>>,
    /// Unset where it would only repeat the one task's table.
    matrix: Option<Matrix<'a>>,
    topics: Vec<Topic>,
    /// Already drawn, since a table's markup is far smaller than its cells.
    tasks: Vec<String>,
    caveats: Vec<Prose>,
    version: &'a str,
}

struct Topic {
    title: Prose,
    blocks: Blocks,
}

#[derive(Template)]
#[template(path = "task.html")]
struct Task<'a> {
    name: &'a str,
    address: String,
    headline: String,
    /// Whether it is one of several, and so folded.
    is_folded: bool,
    is_question: bool,
    commit: Option<&'a str>,
    brief: Option<String>,
    trials: Option<Grid>,
    hidden: Option<Matrix<'a>>,
    topics: Vec<Topic>,
}

impl<'a> Overview<'a> {
    pub fn of(run: &'a Run, archive: &dyn Archive, privacy: &Privacy) -> Self {
        let (standings, listings) = (Standings::of(run), Listing::of(run));
        let (sections, mut painter) = (topics::sections(run), Painter::default());
        let ranked: Vec<&str> = standings.contestants.iter().map(|it| it.contestant).collect();
        let brief_room = (ROOM_OF_BRIEFS / listings.len().max(1)).clamp(1000, 50_000);
        let most_tests = (HIDDEN_CELLS / (listings.len() * ranked.len()).max(1)).clamp(5, 500);
        let mut tasks = Vec::new();
        for (listing, task) in listings.iter().zip(&run.manifest.tasks) {
            let brief = archive.brief(listing.task).map(|brief| {
                Excerpt::of(&privacy.hide(Excerpt::of_file(&brief).text.trim_start()), brief_room)
            });
            let drawn = Task {
                name: listing.task,
                address: address::of_task(listing.task),
                headline: headline(&Summary::of(listing.trials.iter().copied())),
                is_folded: listings.len() > 1,
                is_question: task.kind == TaskKind::Question,
                commit: task.commit.as_deref().map(|commit| commit.get(..12).unwrap_or(commit)),
                brief: brief.map(|brief| brief.text),
                trials: (!listing.trials.is_empty()).then(|| trials(listing, &mut painter)),
                hidden: Matrix::of_hidden_tests(listing, &ranked, most_tests),
                topics: Topic::all(&sections, Some(listing.task), &mut painter),
            };
            tasks.push(drawn.to_string());
        }
        let effort = Effort::of(run, &standings);
        let cost = cost_line(run).filter(|_| effort.is_none());
        Self {
            opening: Opening::of(run, &standings),
            findings: Obstacles::of_findings(&run.trials),
            errors: Obstacles::of_errors(&run.trials, privacy),
            rates: Rates::of(run, &standings, &mut painter),
            effort,
            matrix: (listings.len() > 1 || standings.attempts > 1)
                .then(|| Matrix::of_tasks(run, &listings, &ranked)),
            topics: Topic::all(&sections, None, &mut painter),
            tasks,
            caveats: caveats(run).into_iter().chain(cost).map(Prose).collect(),
            version: &run.manifest.version,
        }
    }

    pub fn title(&self) -> String {
        format!("{}: {}", self.opening.subject, self.opening.headline())
    }
}

impl Topic {
    fn all(sections: &[Section], task: Option<&str>, painter: &mut Painter) -> Vec<Self> {
        let topic = |section: &Section| Self {
            title: Prose(section.title.clone()),
            blocks: painter.blocks(&section.title, &section.blocks),
        };
        sections.iter().filter(|section| section.task.as_deref() == task).map(topic).collect()
    }
}

/// Each row has its trial's address, so that a link to a trial leads somewhere with no script.
fn trials(listing: &Listing<'_>, painter: &mut Painter) -> Grid {
    const AFTER_VERDICT: usize = 2;
    let mut grid = painter.table("Trials", &listing.table());
    let remarks: Vec<String> = listing.trials.iter().copied().map(remark).collect();
    let has_remarks = remarks.iter().any(|remark| !remark.is_empty());
    for ((row, trial), remark) in grid.rows.iter_mut().zip(&listing.trials).zip(&remarks) {
        row.id = Some(address::of_trial(&trial.id));
        row.fields[0].link.clone_from(&row.id);
        row.fields[1].class = format!("verdict {}", Verdict::of(trial));
        if has_remarks {
            row.fields.insert(AFTER_VERDICT, Field::plain(remark, "rules"));
        }
    }
    if has_remarks {
        grid.header.insert(AFTER_VERDICT, Field::plain("why", ""));
    }
    grid
}

/// The rules that weigh in its verdict, and its ending unless it simply finished.
fn remark(trial: &Trial) -> String {
    let findings = Facts::of(trial).findings.iter().filter(|it| it.severity > Severity::Note);
    let rules: BTreeSet<String> = findings.map(|finding| format!("`{}`", finding.rule)).collect();
    let ending = (trial.turn.ending != Ending::Finished).then(|| trial.turn.ending.to_string());
    ending.into_iter().chain(rules).collect::<Vec<_>>().join(" ")
}
