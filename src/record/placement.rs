//! Where on a cluster a try took place.

use serde::{Deserialize, Serialize};

use super::{Run, Turn};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Placement {
    pub node: String,
    /// As `squeue` shows it.
    pub job: String,
    /// When the agent began, in seconds since 1970. It tells which agents worked at once.
    pub started: Option<f64>,
}

impl Run {
    /// What its times must be read with. On a cluster `--jobs` is only a ceiling, if it is given at
    /// all, so there this is measured.
    pub fn agents_at_once(&self) -> usize {
        let mut timed = self.turns().filter(|turn| turn.seconds.is_some());
        let measured = Some(most_at_once(self.turns())).filter(|&most| most > 0);
        measured
            .filter(|_| timed.all(|turn| turn.placement.is_some()))
            .unwrap_or(self.manifest.jobs)
    }
}

/// How many of these tries' agents worked on the cluster at one moment.
pub fn most_at_once<'a>(turns: impl IntoIterator<Item = &'a Turn>) -> usize {
    let span = |turn: &Turn| {
        let started = turn.placement.as_ref()?.started?;
        Some([(started, true), (started + turn.seconds?, false)])
    };
    let mut moments: Vec<_> = turns.into_iter().filter_map(span).flatten().collect();
    moments.sort_by(|left, right| left.0.total_cmp(&right.0));
    let counts = moments.iter().scan(0_usize, |working, &(_, begins)| {
        *working = if begins { *working + 1 } else { working.saturating_sub(1) };
        Some(*working)
    });
    counts.max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::Ending;

    #[test]
    fn only_agents_whose_times_overlap_worked_at_once() {
        let turn = |(started, seconds)| Turn {
            placement: Some(Placement { node: "n".into(), job: "1_0".into(), started }),
            seconds,
            ..Turn::ended(Ending::Finished, None)
        };
        let spans = [(0.0, 10.0), (1.0, 2.0), (4.0, 2.0), (11.0, 1.0)];
        let spans = spans.map(|(started, seconds)| (Some(started), Some(seconds)));
        let turns: Vec<_> = spans.into_iter().chain([(Some(5.0), None)]).map(turn).collect();
        assert_eq!([most_at_once(&turns), most_at_once(&turns[1..])], [2, 1]);
    }
}
