//! The 95% interval of a rate.

use schemars::JsonSchema;
use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};

/// The normal distribution's 97.5th percentile.
const Z: f64 = 1.959_963_984_540_054;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Count {
    pub hits: u32,
    pub total: u32,
}

impl Count {
    pub fn rate(self) -> Option<f64> {
        (self.total > 0).then(|| f64::from(self.hits) / f64::from(self.total))
    }
}

impl std::iter::Sum for Count {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |sum, part| Self {
            hits: sum.hits + part.hits,
            total: sum.total + part.total,
        })
    }
}

/// A 95% confidence interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

/// Wilson's score interval (1927). With several clusters it is taken at the effective sample size
/// of Korn and Graubard (1998), since attempts at one task go alike.
pub fn clustered_wilson(clusters: &[Count]) -> Option<Interval> {
    let clusters: Vec<Count> = clusters.iter().copied().filter(|count| count.total > 0).collect();
    let all: Count = clusters.iter().copied().sum();
    let rate = all.rate()?;
    let size = effective_size(&clusters, rate, all.total.into()).unwrap_or(all.total.into());
    let weight = Z * Z / size;
    let centre = rate + weight / 2.0;
    let margin = (weight * (rate * (1.0 - rate) + weight / 4.0)).sqrt();
    Some(Interval {
        low: if all.hits == 0 { 0.0 } else { (centre - margin) / (1.0 + weight) },
        high: if all.hits == all.total { 1.0 } else { (centre + margin) / (1.0 + weight) },
    })
}

/// Unset for a single cluster, which has no spread to measure.
fn effective_size(clusters: &[Count], rate: f64, total: f64) -> Option<f64> {
    let sum = |term: &dyn Fn(f64, f64) -> f64| -> f64 {
        clusters.iter().map(|count| term(count.hits.into(), count.total.into())).sum()
    };
    let number = sum(&|_, _| 1.0);
    let t = StudentsT::new(0.0, 1.0, number - 1.0).ok()?.inverse_cdf(0.975);
    // What is left if each cluster's attempts are all one and the same (Kish, 1965).
    let least = total * total / sum(&|_, size| size * size);
    let spread = rate * (1.0 - rate);
    if spread == 0.0 {
        return Some(least);
    }
    let squares = sum(&|hits, size| (hits - rate * size).powi(2));
    let variance = number / (number - 1.0) * squares / (total * total);
    Some(((spread / variance).min(total) * (Z / t).powi(2)).max(least))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stats::assert_close;

    fn interval(clusters: &[(u32, u32)]) -> Option<Interval> {
        let counts: Vec<_> = clusters.iter().map(|&(hits, total)| Count { hits, total }).collect();
        clustered_wilson(&counts)
    }

    #[track_caller]
    fn expect(clusters: &[(u32, u32)], low: f64, high: f64) {
        let interval = interval(clusters).unwrap();
        assert_close(interval.low, low);
        assert_close(interval.high, high);
    }

    // The values are statsmodels': `proportion_confint`, and cluster-robust errors from `OLS`.
    #[test]
    fn one_task_has_the_plain_wilson_interval() {
        expect(&[(0, 1)], 0.0, 0.793_450_686);
        expect(&[(1, 1)], 0.206_549_314, 1.0);
        expect(&[(5, 9), (0, 0)], 0.266_651_293, 0.811_221_479);
        expect(&[(10, 10)], 0.722_467_200, 1.0);
        expect(&[(81, 263)], 0.255_288_520, 0.366_209_577);
    }

    #[test]
    fn no_trials_have_no_interval() {
        assert_eq!(interval(&[]), None);
        assert_eq!(interval(&[(0, 0), (0, 0)]), None);
    }

    #[test]
    fn attempts_at_one_task_count_for_less_than_as_many_tasks() {
        let mixed =
            [(5, 5), (4, 5), (2, 5), (3, 5), (1, 5), (4, 5), (3, 4), (0, 3), (2, 5), (3, 5)];
        expect(&mixed, 0.377_989_630, 0.749_941_289);
        expect(&[(2, 4); 12], 0.348_613_239, 0.651_386_761);
    }

    #[test]
    fn attempts_that_always_agree_count_as_one() {
        expect(&[(5, 5), (0, 5), (5, 5), (0, 5)], 0.150_038_989, 0.849_961_011);
        expect(&[(5, 5); 3], 0.438_502_968, 1.0);
        expect(&[(1, 1), (1, 1), (0, 1)], 0.207_659_601, 0.938_508_055);
    }
}
