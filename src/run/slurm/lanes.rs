//! Turns `--jobs` and each `parallel` into what Slurm can enforce: a throttle on a chain of arrays.
//!
//! Trials that share the same limits form a lane, and each limit's seats are dealt out among its
//! lanes. A lane keeps its seats to the end, so a limit may be underused but is never passed.

use std::collections::{BTreeMap, BTreeSet};

use crate::run::Terms;

#[derive(Debug, PartialEq)]
pub struct Lane {
    /// Indexes into the models that were given.
    pub trials: Vec<usize>,
    /// Unset, it has no throttle.
    pub seats: Option<usize>,
}

/// `models` has each trial's model, where it will call one.
pub fn lanes(models: &[Option<&str>], terms: &Terms) -> Vec<Lane> {
    let parallel = terms.limits.iter().filter_map(|limit| {
        Some((Some(limit), usize::try_from(limit.parallel?.get()).unwrap_or(usize::MAX)))
    });
    let (limits, mut free): (Vec<_>, Vec<_>) =
        parallel.chain(terms.jobs.map(|jobs| (None, jobs.max(1)))).unzip();

    let mut groups: BTreeMap<BTreeSet<usize>, Vec<usize>> = BTreeMap::new();
    for (trial, model) in models.iter().enumerate() {
        let binds = |&bound: &usize| {
            limits[bound].is_none_or(|limit| model.is_some_and(|model| limit.covers(model)))
        };
        groups.entry((0..limits.len()).filter(binds).collect()).or_default().push(trial);
    }
    // A limit with fewer seats than lanes has them share one.
    for (bound, &seats) in free.iter().enumerate() {
        if groups.keys().filter(|bounds| bounds.contains(&bound)).count() > seats {
            let (bounds, trials): (Vec<_>, Vec<_>) =
                groups.extract_if(.., |bounds, _| bounds.contains(&bound)).unzip();
            let mut trials = trials.concat();
            trials.sort_unstable();
            groups.insert(bounds.into_iter().flatten().collect(), trials);
        }
    }

    let mut seats = vec![0; groups.len()];
    let mut is_dealing = true;
    while std::mem::take(&mut is_dealing) {
        for ((bounds, trials), seats) in groups.iter().zip(&mut seats) {
            if *seats < trials.len() && bounds.iter().all(|&bound| free[bound] > 0) {
                for &bound in bounds {
                    free[bound] -= 1;
                }
                *seats += 1;
                is_dealing = true;
            }
        }
    }
    let lane = |((bounds, trials), seats): ((BTreeSet<usize>, _), _)| Lane {
        trials,
        seats: (!bounds.is_empty()).then_some(seats),
    };
    groups.into_iter().zip(seats).map(lane).collect()
}

#[cfg(test)]
mod tests {
    use std::num::NonZero;

    use super::*;
    use crate::config::Limit;

    const MODELS: [Option<&str>; 5] = [Some("a/x"), Some("a/y"), Some("a/z"), Some("b"), None];
    const PREFIXES: [&str; 5] = ["", "a", "a/x", "a/y", "b"];

    fn terms(jobs: usize, parallel: [u32; 5]) -> Terms {
        let limit = |(models, most): (&str, u32)| Limit {
            models: models.into(),
            is_one_model: false,
            parallel: NonZero::new(most),
            rpm: None,
            rpd: None,
        };
        let limits = PREFIXES.into_iter().zip(parallel).map(limit).collect();
        Terms { jobs: Some(jobs).filter(|&jobs| jobs > 0), limits, ..Terms::default() }
    }

    #[test]
    fn a_tight_limit_slows_only_its_own_models() {
        let seats = |terms| -> Vec<_> {
            lanes(&MODELS.repeat(20), &terms).iter().map(|it| (it.trials.len(), it.seats)).collect()
        };
        assert_eq!(seats(terms(0, [0; 5])), [(100, None)]);
        assert_eq!(seats(terms(0, [0, 0, 1, 0, 0])), [(80, None), (20, Some(1))]);
        assert_eq!(seats(terms(10, [0, 0, 1, 0, 0])), [(20, Some(1)), (80, Some(9))]);
    }

    #[test]
    fn whatever_the_limits_each_trial_has_a_seat_and_no_limit_can_be_passed() {
        let (models, mut random) = (MODELS.repeat(6), fastrand::Rng::with_seed(9));
        for _ in 0..2000 {
            let terms = terms(random.usize(..7), [(); 5].map(|()| random.u32(..5)));
            let lanes = lanes(&models, &terms);
            let mut placed: Vec<_> = lanes.iter().flat_map(|lane| lane.trials.clone()).collect();
            placed.sort_unstable();
            assert!(placed.into_iter().eq(0..models.len()), "{terms:?}");
            assert!(lanes.iter().all(|lane| lane.seats != Some(0)), "{terms:?}");

            let at_once = |counts: &dyn Fn(&usize) -> bool| -> usize {
                let lanes = lanes.iter().filter(|lane| lane.trials.iter().any(counts));
                lanes.map(|lane| lane.seats.unwrap_or(lane.trials.len())).sum()
            };
            assert!(terms.jobs.is_none_or(|jobs| at_once(&|_| true) <= jobs), "{terms:?}");
            for limit in &terms.limits {
                let most = at_once(&|&trial| models[trial].is_some_and(|it| limit.covers(it)));
                assert!(limit.parallel.is_none_or(|it| most <= it.get() as usize), "{terms:?}");
            }
        }
    }
}
