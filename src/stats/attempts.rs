//! What several attempts at one task would give. Both estimates are unbiased.

use super::Count;

/// pass@k (Chen et al., 2021): the chance that one of `k` attempts hits. Unset with fewer attempts.
pub fn pass_any_of(k: u32, count: Count) -> Option<f64> {
    let misses = Count { hits: count.total - count.hits, ..count };
    pass_all_of(k, misses).map(|all_miss| 1.0 - all_miss)
}

/// pass^k (Yao et al., 2024): the chance that all of `k` attempts hit. Unset with fewer attempts.
pub fn pass_all_of(k: u32, Count { hits, total }: Count) -> Option<f64> {
    let draw = |drawn: u32| f64::from(hits.saturating_sub(drawn)) / f64::from(total - drawn);
    (k <= total).then(|| (0..k).map(draw).product())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stats::assert_close;

    #[test]
    fn both_match_a_count_of_every_way_to_choose_k_attempts() {
        for total in 1..=7 {
            for (hits, k) in (0..=total).flat_map(|hits| (1..=total).map(move |k| (hits, k))) {
                let choices = || (0_u32..1 << total).filter(|choice| choice.count_ones() == k);
                let share = |holds: &dyn Fn(u32) -> bool| {
                    let chosen_hits = |choice: u32| (choice & ((1 << hits) - 1)).count_ones();
                    let held: f64 = choices().map(|it| f64::from(holds(chosen_hits(it)))).sum();
                    held / choices().map(|_| 1.0).sum::<f64>()
                };
                let count = Count { hits, total };
                assert_close(pass_any_of(k, count).unwrap(), share(&|chosen| chosen > 0));
                assert_close(pass_all_of(k, count).unwrap(), share(&|chosen| chosen == k));
            }
        }
    }

    #[test]
    fn too_few_attempts_give_no_estimate() {
        assert_eq!(pass_any_of(1, Count::default()), None);
        assert_eq!(pass_all_of(3, Count { hits: 2, total: 2 }), None);
    }
}
