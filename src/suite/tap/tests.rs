//! TAP as its producers print it, and as code under test may disturb it.

use super::*;
use crate::files;

/// Each test with its status, sorted, or nothing if the output is not TAP.
fn results(files: &[(&str, &str)], output: &str, code: i32) -> Option<Vec<String>> {
    let root = tempfile::tempdir().unwrap();
    for (path, text) in files {
        files::write(&root.path().join(path), text).unwrap();
    }
    let results = read(output.as_bytes(), Exit::Code(code), &mut Sources::new(root.path()))?;
    Some(results.ids().map(|id| format!("{id} {:?}", results.status(id))).collect())
}

#[track_caller]
fn expect(files: &[(&str, &str)], output: &str, code: i32, expected: &[&str]) {
    assert_eq!(results(files, output, code).unwrap(), expected, "{output}");
}

#[test]
fn ordinary_output_is_not_tap() {
    for output in
        ["ok\n", "ok 1 file copied\n", "ok  \tshop/cart\t0.01s\n", "1..3\n", "okay 1\n1..1"]
    {
        assert_eq!(results(&[], output, 0), None, "{output}");
    }
}

#[test]
fn titles_lose_numbers_times_and_directives() {
    let output = "1..7\r\nok 1 - a \\# b # time=3ms\r\nnot ok 2 c in 12ms\nok 3 d # skip why\n\
                  not ok 4 - e # TODO\nok 5 f#1 [x]\n\x1b[32mok 6\x1b[0m\nok 7\n";
    let expected = [
        "::a # b Passed",
        "::c Failed",
        "::d Skipped",
        "::e Skipped",
        r"::f#1 \[x] Passed",
        "::untitled assertions Passed",
    ];
    expect(&[], output, 1, &expected);
}

#[test]
fn a_stream_that_is_cut_short_passes_nothing() {
    let outputs = [
        "1..2\nok 1 a\n",
        "TAP version 13\nok 1 a\n",
        "1..1\nok 1 a\nBail out! no database\n",
        "ok 1 a\n1..2\n",
        "1..1\n    1..2\n    ok 1\nok 1 a\n",
    ];
    for output in outputs {
        expect(&[], output, 0, &["::a Failed"]);
    }
}

#[test]
fn printed_result_lines_do_not_cover_a_failure() {
    let outputs = [
        "1..1\nok 1 a\nnot ok 1 a\n",
        "1..1\nnot ok 1 a\nok 1 a\n",
        "1..1\nok a\nnot ok 1 a\n",
        "TAP version 13\nok 1 a\n1..1\nnot ok 2 a\n1..2\n",
        "TAP version 13\nok 1 a\n1..1\nTAP version 13\nnot ok 1 a\n1..1\n",
        "1..1\nok 1 a\n  ---\nnot ok 1 a\n",
        // Only the exit status shows that the real line is missing.
        "1..1\nok 7 a\nok 1 a\n",
    ];
    for output in outputs {
        expect(&[], output, 1, &["::a Failed"]);
    }
}

#[test]
fn chatter_and_diagnostics_are_not_results() {
    let output = "ok then\nTAP version 14\nok 1 - a\n  ---\n  log: |\n    not ok 1 - quoted\n    1..1\n  ...\n\
                  ok, saved\nok 200 OK\nnot ok at all\nok 2 - b\n1..2\nok\n";
    expect(&[], output, 0, &["::a Passed", "::b Passed"]);
}

#[test]
fn each_stream_of_prove_has_its_file() {
    let output = "t/a.t ..... \n1..1\nok 1 - loads\nok\nt/b.t .. \nnot ok 1 - loads\n\
                  # Subtest: sums\n    ok 1 - small\n    ok 2\n    1..2\nok 2 - sums\n1..2\nFailed 1/2 subtests\n";
    let expected = ["t/a.t::loads Passed", "t/b.t::loads Failed", "t/b.t::sums Passed"];
    expect(&[("t/a.t", ""), ("t/b.t", "")], output, 1, &expected);
}

#[test]
fn bats_tests_are_found_by_their_titles() {
    let files = [
        ("src/sum.sh", "# \"adds\""),
        ("test/a.bats", "@test \"starts\" {}\n@test \"adds\" {}"),
        ("test/b.bats", "@test \"starts\" {}\n@test \"is $size\" {}"),
    ];
    let output = "1..4\nok 1 starts\nok 2 adds\nnot ok 3 starts\n# (in test file)\nok 4 is 3\n";
    let expected = [
        "test/a.bats::adds Passed",
        "test/a.bats::starts Passed",
        "test/b.bats::is 3 Passed",
        "test/b.bats::starts Failed",
    ];
    expect(&files, output, 1, &expected);
}

#[test]
fn node_tap_nests_tests_in_files_and_assertions_in_tests() {
    let output = "TAP version 14\n1..2\n# Subtest: test/a.js\n    # Subtest: sum\n        # Subtest: small\n\
        \x20           ok 1 - should be equal\n            1..1\n        ok 1 - small # time=1ms\n        1..1\n\
        \x20   ok 1 - sum # time=2ms\n    # Subtest: mean\n        not ok 1 - should be equal\n        1..1\n\
        \x20   not ok 2 - mean\n    1..2\nnot ok 1 - test/a.js # time=9ms\n\
        # Subtest: test/b.js\n    ok 1 - plain\n    1..1\nok 2 - test/b.js\n";
    let expected = [
        "test/a.js::mean Failed",
        "test/a.js::sum::small Passed",
        "test/b.js::untitled assertions Passed",
    ];
    expect(&[("test/a.js", ""), ("test/b.js", "")], output, 1, &expected);
}

#[test]
fn a_subtest_may_follow_its_point_in_braces() {
    let output = "TAP version 13\n1..1\nnot ok 1 - a.test.js # time=3ms {\n    1..2\n\
                  \x20   ok 1 - one\n    not ok 2 - two\n}\n";
    expect(&[("a.test.js", "")], output, 1, &["a.test.js::one Passed", "a.test.js::two Failed"]);
}

#[test]
fn tape_names_a_test_in_the_comment_before_its_assertions() {
    let files = [
        (
            "test/a.js",
            "test('sum', t => { t.test('small', t => {}) }); test('old', {skip: 'why'}, run)",
        ),
        ("test/b.js", "test('mean', t => { t.test('small', t => {}) }); test('of ' + n, run)"),
    ];
    let output = "TAP version 13\n# sum\n# small\nok 1 should be equal\n# a remark\nok 2 should be equal\n\
                  # SKIP old why\n# mean\n# small\nnot ok 3 should be equal\n  ---\n    expected: 1\n  ...\n\
                  # of 3\nok 4 (unnamed assert)\n\n1..4\n# tests 4\n# pass  3\n# fail  1\n";
    let expected = [
        "test/a.js::old Skipped",
        "test/a.js::sum::small Passed",
        "test/b.js::mean::small Failed",
        "test/b.js::of …[of 3] Passed",
    ];
    expect(&files, output, 1, &expected);
}
