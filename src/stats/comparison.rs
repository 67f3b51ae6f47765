//! Whether two contestants differ by more than chance. Every p-value is exact and two-sided.

use statrs::distribution::{Binomial, DiscreteCDF};
use statrs::function::factorial::ln_binomial;

use super::Count;

/// The sign test on the pairs that are not tied. For single attempts this is the exact `McNemar` test.
pub fn sign_test(wins: u32, losses: u32) -> f64 {
    let tosses = Binomial::new(0.5, u64::from(wins + losses));
    tosses.map_or(1.0, |tosses| (2.0 * tosses.cdf(wins.min(losses).into())).min(1.0))
}

/// Fisher's exact test, for attempts that do not come in pairs.
pub fn fisher_exact(one: Count, other: Count) -> f64 {
    /// Tables that are equally likely may differ in their last bits.
    const ROUNDING: f64 = 1e-7;
    let hits = one.hits + other.hits;
    let ways = |total: u32, chosen: u32| ln_binomial(total.into(), chosen.into());
    let chance = |own: u32| {
        (ways(one.total, own) + ways(other.total, hits - own) - ways(one.total + other.total, hits))
            .exp()
    };
    let seen = chance(one.hits) * (1.0 + ROUNDING);
    let possible = hits.saturating_sub(other.total)..=hits.min(one.total);
    possible.map(chance).filter(|&chance| chance <= seen).sum::<f64>().min(1.0)
}

/// Holm's correction (1979). Among the 36 pairs of nine equal contestants, some would otherwise
/// differ by chance.
pub fn holm(p_values: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..p_values.len()).collect();
    order.sort_by(|&left, &right| p_values[left].total_cmp(&p_values[right]));
    let mut corrected = p_values.to_vec();
    let (mut untested, mut floor) = (p_values.iter().map(|_| 1.0).sum::<f64>(), 0.0_f64);
    for index in order {
        floor = floor.max(p_values[index] * untested).min(1.0);
        corrected[index] = floor;
        untested -= 1.0;
    }
    corrected
}

// The values are those of SciPy's `binomtest` and `fisher_exact`, and statsmodels' `multipletests`.
#[cfg(test)]
mod tests {
    use super::*;
    use crate::stats::assert_close;

    #[test]
    fn the_sign_test_needs_six_tasks_to_separate_anyone() {
        for (wins, losses, p) in [
            (0, 0, 1.0),
            (1, 0, 1.0),
            (3, 3, 1.0),
            (0, 5, 0.0625),
            (6, 0, 0.031_25),
            (8, 2, 0.109_375),
            (520, 480, 0.217_448_293),
        ] {
            assert_close(sign_test(wins, losses), p);
        }
    }

    #[test]
    fn fishers_test_sums_every_table_that_is_no_more_likely() {
        for (one, other, p) in [
            ((0, 0), (0, 0), 1.0),
            ((1, 1), (0, 1), 1.0),
            ((3, 3), (3, 3), 1.0),
            ((5, 5), (0, 5), 0.007_936_508),
            ((8, 10), (1, 6), 0.034_965_035),
            ((30, 100), (45, 100), 0.040_534_007),
        ] {
            let [one, other] = [one, other].map(|(hits, total)| Count { hits, total });
            assert_close(fisher_exact(one, other), p);
        }
    }

    #[test]
    fn holms_correction_keeps_the_order_of_the_p_values() {
        assert!(holm(&[]).is_empty());
        let corrected = holm(&[0.01, 0.04, 0.03, 0.005, 0.9]);
        for (actual, expected) in corrected.into_iter().zip([0.04, 0.09, 0.09, 0.025, 0.9]) {
            assert_close(actual, expected);
        }
    }
}
