//! The pacer on a clock that the tests turn.

use std::num::NonZero;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::record::Usage;

#[derive(Default)]
struct Counts(BTreeMap<String, u32>);

impl Quota for Counts {
    fn is_spent(&self, limit: &Limit) -> bool {
        limit.rpd.is_some_and(|most| self.0.get(&limit.models).is_some_and(|&n| n >= most.get()))
    }

    fn take(&mut self, limits: &[&Limit]) -> Result<bool, FileError> {
        let is_granted = !limits.iter().any(|limit| self.is_spent(limit));
        for limit in limits.iter().filter(|_| is_granted) {
            *self.0.entry(limit.models.clone()).or_default() += 1;
        }
        Ok(is_granted)
    }
}

fn limit(prefix: &str, [parallel, rpm, rpd]: [u32; 3]) -> Limit {
    let [parallel, rpm, rpd] = [parallel, rpm, rpd].map(NonZero::new);
    Limit { models: prefix.to_owned(), is_one_model: false, parallel, rpm, rpd }
}

fn limited(limits: &[Limit]) -> Terms {
    Terms { limits: limits.to_vec(), ..Terms::default() }
}

fn profile(model: &str) -> Profile {
    Profile { identity: model.to_owned(), model: Some(model.to_owned()), ..Profile::default() }
}

/// With a trial for each model.
fn pacer<'a>(terms: &'a Terms, seats: usize, models: &[&str]) -> Pacer<'a> {
    let mut pacer = Pacer::new(terms, seats, 0.0);
    for (trial, model) in models.iter().enumerate() {
        pacer.enqueue(trial, &profile(model));
    }
    pacer
}

fn at(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

fn decide<'a>(pacer: &mut Pacer<'a>, seconds: u64) -> Vec<(usize, Decision<'a>)> {
    pacer.decide(at(seconds), &mut Counts::default()).unwrap()
}

fn starts(pacer: &mut Pacer<'_>, seconds: u64) -> Vec<usize> {
    let decisions = decide(pacer, seconds).into_iter();
    decisions.filter(|(_, decision)| *decision == Decision::Start).map(|(trial, _)| trial).collect()
}

fn ended(ending: Ending) -> Turn {
    Turn::ended(ending, None)
}

fn asking(seconds: f64) -> Turn {
    Turn { retry_after: Some(seconds), ..ended(Ending::RateLimit) }
}

fn costing(cost: f64) -> Turn {
    Turn { usage: Usage { cost_usd: Some(cost), ..Usage::default() }, ..ended(Ending::Finished) }
}

#[test]
fn retries_back_off_and_come_to_an_end() {
    let terms = Terms::default();
    let mut pacer = pacer(&terms, 1, &["a"]);
    assert_eq!(starts(&mut pacer, 0), [0]);
    let mut now = 0;
    for wait in [5, 15, 45] {
        assert!(matches!(pacer.end(0, &ended(Ending::Provider), at(now)), AfterTry::Retry(_)));
        now += wait;
        assert_eq!(decide(&mut pacer, now - 1), []);
        assert_eq!(pacer.alarm(), Some(at(now)));
        assert_eq!(starts(&mut pacer, now), [0]);
    }
    assert_eq!(pacer.end(0, &ended(Ending::Provider), at(now)), AfterTry::Grade);
    assert!(pacer.is_empty());
}

#[test]
fn only_the_providers_faults_are_retried() {
    use Ending::{Auth, Budget, ContextLength, Crashed, Finished, Harness, Timeout};
    for ending in [Finished, Timeout, Crashed, Budget, ContextLength, Auth, Harness] {
        let terms = Terms::default();
        let mut pacer = pacer(&terms, 1, &["a"]);
        starts(&mut pacer, 0);
        assert_eq!(pacer.end(0, &ended(ending), at(0)), AfterTry::Grade, "{ending}");
    }
}

#[test]
fn retry_after_quiets_the_contestant_and_its_seat_goes_to_another() {
    let terms = Terms::default();
    let mut pacer = pacer(&terms, 1, &["a", "a", "b"]);
    assert_eq!(starts(&mut pacer, 0), [0]);
    pacer.end(0, &asking(100.0), at(0));
    assert_eq!(decide(&mut pacer, 0), [(1, Decision::Wait(Wait::Provider)), (2, Decision::Start)]);
    pacer.end(2, &ended(Ending::Finished), at(1));
    assert_eq!(decide(&mut pacer, 99), []);
    assert_eq!(starts(&mut pacer, 100), [0]);
}

#[test]
fn a_long_retry_after_is_not_waited_for_and_a_senseless_one_is_ignored() {
    let terms = Terms::default();
    for (asked, until) in [(3600.0, at(3600)), (f64::INFINITY, LONGEST_ASKED)] {
        let mut pacer = pacer(&terms, 1, &["a", "a", "b"]);
        starts(&mut pacer, 0);
        let obstacle = Obstacle::Provider(until);
        assert_eq!(pacer.end(0, &asking(asked), at(0)), AfterTry::GradeForNow(obstacle.clone()));
        assert_eq!(decide(&mut pacer, 0), [(1, Decision::GiveUp(obstacle)), (2, Decision::Start)]);
    }
    for asked in [-1.0, f64::NAN] {
        let mut pacer = pacer(&terms, 1, &["a"]);
        starts(&mut pacer, 0);
        pacer.end(0, &asking(asked), at(0));
        assert_eq!(starts(&mut pacer, 5), [0]);
    }
}

#[test]
fn a_refused_login_stops_that_contestant_alone() {
    let terms = Terms::default();
    let mut pacer = pacer(&terms, 1, &["a", "b", "a"]);
    starts(&mut pacer, 0);
    pacer.end(0, &Turn::ended(Ending::Auth, Some("Log in.".into())), at(0));
    let stopped = Decision::GiveUp(Obstacle::Auth("Log in.".into()));
    assert_eq!(decide(&mut pacer, 0), [(1, Decision::Start), (2, stopped)]);
}

#[test]
fn a_throttled_provider_holds_up_no_other() {
    let terms = limited(&[limit("p/", [1, 0, 0]), limit("q/", [0, 20, 0])]);
    let mut pacer = pacer(&terms, 9, &["p/a", "p/b", "q/a", "q/b", "r/a"]);
    let expected = [
        (0, Decision::Start),
        (1, Decision::Wait(Wait::Parallel(&terms.limits[0]))),
        (2, Decision::Start),
        (3, Decision::Wait(Wait::Rpm(&terms.limits[1]))),
        (4, Decision::Start),
    ];
    assert_eq!(decide(&mut pacer, 0), expected);
    assert_eq!(pacer.alarm(), Some(at(3)));
    assert_eq!(starts(&mut pacer, 3), [3]);
    pacer.end(0, &ended(Ending::Finished), at(4));
    assert_eq!(starts(&mut pacer, 4), [1]);
}

#[test]
fn a_listed_model_does_not_limit_one_whose_name_starts_alike() {
    let terms = limited(&[Limit { is_one_model: true, ..limit("gpt-4", [1, 0, 0]) }]);
    assert_eq!(starts(&mut pacer(&terms, 9, &["gpt-4", "gpt-4o", "gpt-4"]), 0), [0, 1]);
}

#[test]
fn a_spent_quota_is_said_at_once_and_not_after_the_next_wait() {
    let terms = limited(&[limit("p", [1, 1, 3])]);
    let mut counts = Counts([("p".to_owned(), 2)].into());
    let decisions = pacer(&terms, 9, &["p/a", "p/b", "q"]).decide(at(0), &mut counts).unwrap();
    let left = Decision::GiveUp(Obstacle::Quota(&terms.limits[0]));
    assert_eq!(decisions, [(0, Decision::Start), (1, left), (2, Decision::Start)]);
}

#[test]
fn a_budget_lets_one_try_show_the_cost_and_then_starts_what_it_can_pay_for() {
    let terms = Terms { budget_usd: Some(1.0), ..Terms::default() };
    let mut pacer = pacer(&terms, 9, &["a"; 6]);
    assert_eq!(starts(&mut pacer, 0), [0]);
    pacer.end(0, &costing(0.3), at(1));
    assert_eq!(starts(&mut pacer, 1), [1, 2, 3]);
    pacer.end(1, &costing(0.3), at(2));
    pacer.end(2, &costing(0.3), at(2));
    assert_eq!(decide(&mut pacer, 2), []);
    pacer.end(3, &costing(0.1), at(3));
    pacer.enqueue(6, &Profile { is_free: true, ..profile("saved") });
    let broke = Decision::GiveUp(Obstacle::Budget);
    assert_eq!(decide(&mut pacer, 3), [(4, broke.clone()), (5, broke), (6, Decision::Start)]);
}

#[test]
fn a_contestants_own_budget_is_set_aside_and_an_unknown_cost_is_not() {
    let terms = Terms { budget_usd: Some(4.0), ..Terms::default() };
    let mut capped = Pacer::new(&terms, 9, 0.0);
    for trial in 0..4 {
        capped.enqueue(trial, &Profile { budget_usd: Some(2.0), ..profile("a") });
    }
    assert_eq!(starts(&mut capped, 0), [0, 1]);

    let mut silent = pacer(&terms, 9, &["a"; 3]);
    assert_eq!(starts(&mut silent, 0), [0]);
    silent.end(0, &ended(Ending::Finished), at(1));
    assert_eq!(starts(&mut silent, 1), [1, 2]);
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_limit_is_passed_and_every_trial_is_settled(
        models in prop::collection::vec(prop::sample::select(&["p/a", "p/b", "q/a"]), 1..25),
        numbers in [0..3u32, 0..30u32, 0..20u32],
        seats in 1..5usize,
        budget_usd in prop::option::of(0.1..5.0),
        tries in prop::collection::vec((0..6u8, 0..40u64), 100),
    ) {
        let terms = Terms { budget_usd, ..limited(&[limit("p/", numbers)]) };
        let [parallel, rpm, rpd] = numbers.map(|most| if most == 0 { usize::MAX } else { most as usize });
        let (mut pacer, mut counts) = (pacer(&terms, seats, &models), Counts::default());
        let is_limited = |trial: usize| models[trial].starts_with("p/");
        let mut tries = tries.into_iter();
        let mut working = BTreeSet::new();
        let (mut now, mut started, mut settled) = (Duration::ZERO, Vec::new(), Vec::new());
        loop {
            for (trial, decision) in pacer.decide(now, &mut counts).unwrap() {
                match decision {
                    Decision::Start => {
                        prop_assert!(budget_usd.is_none_or(|budget| pacer.spent_usd() < budget));
                        let (kind, seconds) = tries.next().expect("at most four for each trial");
                        working.insert((now + at(seconds), trial, kind));
                        started.extend(is_limited(trial).then_some(now));
                    }
                    Decision::GiveUp(_) => settled.push(trial),
                    Decision::Wait(_) => {}
                }
            }
            let in_last_minute = started.iter().filter(|&&start| now < start + at(59)).count();
            prop_assert!(working.len() <= seats && in_last_minute <= rpm && started.len() <= rpd);
            prop_assert!(working.iter().filter(|work| is_limited(work.1)).count() <= parallel);

            let next_end = working.first().map(|work| work.0);
            let Some(next) = next_end.into_iter().chain(pacer.alarm()).min() else { break };
            now = next;
            if next_end == Some(now) {
                let (_, trial, kind) = working.pop_first().unwrap();
                let turn = match kind {
                    0 => ended(Ending::Provider),
                    1 => asking(30.0),
                    _ => costing(f64::from(kind) / 10.0),
                };
                if !matches!(pacer.end(trial, &turn, now), AfterTry::Retry(_)) {
                    settled.push(trial);
                }
            }
        }
        settled.sort_unstable();
        prop_assert_eq!(settled, (0..models.len()).collect::<Vec<_>>());
    }
}
