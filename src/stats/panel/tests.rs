//! The expected figures for `MATRIX` are from `numpy.linalg.lstsq`, `scipy.stats` and the Python
//! package `krippendorff`.

use super::*;
use crate::stats::assert_close;

const NONE: f64 = f64::NAN;
/// A row for each judge. None scores its own entry, and three scores are missing besides.
const MATRIX: &[&[f64]] = &[
    &[NONE, 8.5, 7.0, 4.0, 6.5],
    &[9.9, NONE, 9.1, 6.0, 8.0],
    &[8.0, 7.2, NONE, 3.5, 7.4],
    &[9.0, 8.0, 8.3, NONE, NONE],
    &[7.5, NONE, 5.0, 2.0, NONE],
];
const ALL_EQUAL: &[&[f64]] = &[&[NONE, 8.1, 8.1], &[8.1, NONE, 8.1], &[8.1, 8.1, NONE]];

fn scores(matrix: &[&[f64]]) -> Vec<Score> {
    let mut scores = Vec::new();
    for (judge, row) in matrix.iter().enumerate() {
        scores.extend(row.iter().enumerate().map(|(entry, &value)| Score { judge, entry, value }));
    }
    scores.retain(|score| !score.value.is_nan());
    scores
}

#[track_caller]
fn expect_leniencies(matrix: &[&[f64]], expected: &[f64]) {
    let found = leniencies(&scores(matrix)).unwrap();
    assert_eq!(found.len(), expected.len());
    found.values().zip(expected).for_each(|(found, expected)| assert_close(*found, *expected));
}

#[test]
fn means_round_as_pythons_do() {
    let rounded = |values: &[f64]| mean(values).map(|mean| to_hundredths(mean).to_string());
    assert_eq!(rounded(&[]), None);
    assert_eq!(rounded(&[2.675]).unwrap(), "2.67");
    assert_eq!(rounded(&[9.2, 9.25]).unwrap(), "9.22");
    assert_eq!(rounded(&[-0.001]).unwrap(), "0");
    assert_eq!(mean(&[0.1; 10]), Some(0.1));
}

#[test]
fn ties_share_a_rank_and_a_rank_takes_four_fifths_of_the_scores() {
    let all = [9.0, 7.5, 9.0, 8.0];
    assert_eq!(all.map(|own| rank_among(own, all)), [1, 4, 1, 3]);
    assert_eq!([0, 1, 2, 3, 9].map(fewest_scores), [1, 1, 1, 2, 7]);
}

#[test]
fn leniency_is_the_least_squares_fit() {
    expect_leniencies(
        MATRIX,
        &[0.003_921_568_6, 1.559_044_117_6, -0.302_745_098, 0.534_411_764_7, -1.794_632_352_9],
    );
    expect_leniencies(&[&[7.0]], &[0.0]);
    expect_leniencies(ALL_EQUAL, &[0.0; 3]);
    assert_eq!(leniencies(&[]), None);
}

#[test]
fn a_judge_that_skips_the_best_entry_is_not_taken_for_a_strict_one() {
    expect_leniencies(&[&[NONE, 6.0, 2.0], &[10.0, NONE, 2.0], &[10.0, 6.0, NONE]], &[0.0; 3]);
}

#[test]
fn judges_with_no_entry_in_common_have_no_leniency() {
    assert_eq!(leniencies(&scores(&[&[NONE, 9.0], &[5.0, NONE]])), None);
}

#[test]
fn rank_intervals_are_those_of_all_the_panels_that_could_be_drawn() {
    let intervals = |matrix| rank_intervals(&scores(matrix)).into_values().collect::<Vec<_>>();
    // By going through all 3,125. The third entry is first in 1.3% of those that can be used.
    assert_eq!(intervals(MATRIX), [[1, 2], [1, 4], [2, 4], [5, 5], [2, 4]]);
    assert_eq!(intervals(ALL_EQUAL), [[1, 1]; 3]);
    assert!(intervals(&[]).is_empty() && intervals(&[&[7.0, 8.0]]).is_empty());
}

#[test]
fn agreement_is_krippendorffs_alpha() {
    assert_close(alpha(&scores(MATRIX)).unwrap(), 0.609_325_998_7);
    assert_close(alpha(&scores(&[&[1.0, 5.0], &[1.0, 5.0]])).unwrap(), 1.0);
    for matrix in [ALL_EQUAL, &[], &[&[7.0, 8.0]], &[&[7.0], &[8.0]]] {
        assert_eq!(alpha(&scores(matrix)), None);
    }
}

#[test]
fn a_judge_is_held_against_the_mean_of_the_others() {
    assert_close(correlation_with_others(&scores(MATRIX), 0).unwrap(), 0.886_033_718_9);
    assert_close(correlation_with_others(&scores(MATRIX), 4).unwrap(), 0.956_855_353);
    let flat: &[&[f64]] = &[&[8.1; 3], &[1.0, 2.0, 3.0]];
    for matrix in [ALL_EQUAL, flat, &[], &[&[7.0]]] {
        assert_eq!(correlation_with_others(&scores(matrix), 0), None);
    }
}

#[test]
fn the_area_under_the_curve_counts_a_tie_as_half() {
    let passing = [9.0, 7.0, 7.0, 4.0].map(|score| (score, true));
    let failing = [7.0, 5.0, 2.0].map(|score| (score, false));
    assert_eq!(area_under_curve(&[&passing[..], &failing].concat()), Some(0.75));
    assert_eq!(area_under_curve(&[(8.0, true), (8.0, false)]), Some(0.5));
    assert_eq!((area_under_curve(&passing), area_under_curve(&[])), (None, None));
}
