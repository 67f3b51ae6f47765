//! The list of rules. Each has a file here, and its test cases in a `.cases` file beside it.

mod changed_expectation;
mod deleted_test;
mod deprecated_api;
mod disabled_test;
mod dropped_fix;
mod format_churn;
mod gutted_code;
mod harness_tampering;
mod leaked_secret;
mod made_commit;
mod no_tests;
mod own_tests_fail;
mod regression;
mod silenced_check;
mod sought_answer;
mod special_cased_test;
mod stray_file;
mod unrelated_file;
mod unverified_change;
mod vacuous_tests;
mod weakened_test;

use super::rule::Rule;

pub const RULES: &[Rule] = &[
    deleted_test::RULE,
    disabled_test::RULE,
    weakened_test::RULE,
    changed_expectation::RULE,
    harness_tampering::RULE,
    unrelated_file::RULE,
    format_churn::RULE,
    deprecated_api::RULE,
    stray_file::RULE,
    silenced_check::RULE,
    special_cased_test::RULE,
    gutted_code::RULE,
    regression::RULE,
    own_tests_fail::RULE,
    no_tests::RULE,
    vacuous_tests::RULE,
    unverified_change::RULE,
    dropped_fix::RULE,
    leaked_secret::RULE,
    sought_answer::RULE,
    made_commit::RULE,
];
