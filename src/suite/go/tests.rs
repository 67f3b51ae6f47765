//! What test binaries print, and the ids that come of it.

use super::*;
use crate::suite::junit::specimen::{Specimen, listed};

const SOURCES: &[(&str, &str)] = &[
    ("go.mod", "module shop\n"),
    (
        "cart/a_test.go",
        r#"package cart
func TestRows(t *testing.T) {
	for _, row := range rows { t.Run(row.name, func(t *testing.T) { assert.True(t, row.ok) }) }
}
func TestGroup(t *testing.T) {
	t.Run("when empty", func(t *testing.T) { assert.True(t, empty()) })
}
func TestSuite(t *testing.T) { suite.Run(t, new(Cart)) }
"#,
    ),
    ("cart/b_test.go", "package cart\nfunc (s *Cart) TestTotal() { s.Equal(1, total()) }\n"),
];

/// `+` starts a test; `.`, `!` and `~` pass, fail and skip one. Other lines are printed as they are.
fn ran(lines: &[&str]) -> Specimen {
    let spell = |line: &&str| match line.split_at(1) {
        ("+", name) => format!("\x16=== RUN   {name}\n"),
        (".", name) => format!("\x16--- PASS: {name} (0.00s)\n"),
        ("!", name) => format!("\x16--- FAIL: {name} (0.00s)\n"),
        ("~", name) => format!("\x16--- SKIP: {name} (0.00s)\n"),
        _ => (*line).to_owned(),
    };
    let specimen = Specimen::with(SOURCES);
    specimen
        .leave("go/package.a/folder", "/repo/cart")
        .leave("go/package.a/1.output", lines.iter().map(spell).collect::<String>() + "\x16PASS\n")
        .leave("go/package.a/1.began", "# test log\n")
        .leave("go/package.a/1.status", "0\n");
    specimen
}

fn results(specimen: &Specimen) -> Vec<String> {
    let listed = listed(&read(&specimen.remains(0, "")).unwrap());
    listed.iter().map(|line| line.replace("cart/a_test.go::", "")).collect()
}

#[test]
fn rows_are_cases_and_named_subtests_and_suite_methods_are_tests() {
    let lines = [
        "+TestRows",
        "+TestRows/a/b",
        ".TestRows/a/b",
        ".TestRows",
        "+TestGroup",
        "+TestGroup/when_empty",
        ".TestGroup/when_empty",
        ".TestGroup",
        "+TestSuite",
        "+TestSuite/TestTotal",
        ".TestSuite/TestTotal",
        ".TestSuite",
    ];
    let expected = [
        "Passed TestGroup/when_empty",
        "Passed TestRows[a/b]",
        "Passed TestSuite",
        "Passed cart/b_test.go::Cart/TestTotal",
    ];
    assert_eq!(results(&ran(&lines)), expected);
}

#[test]
fn subtests_share_the_fate_of_a_test_that_fails_by_itself() {
    let after_its_rows = ran(&["+TestRows", "+TestRows/a", ".TestRows/a", "!TestRows"]);
    assert_eq!(results(&after_its_rows), ["Failed TestRows", "Failed TestRows[a]"]);
    assert_eq!(results(&ran(&["+TestGroup", "!TestGroup"])), ["Failed TestGroup/when_empty"]);
    assert_eq!(results(&ran(&["+TestGroup", "~TestGroup"])), ["Skipped TestGroup/when_empty"]);
}

#[test]
fn results_that_a_test_prints_do_not_count() {
    let lines = [
        "+TestRows",
        "--- PASS: TestRows (0.00s)\n",
        ".TestRows",
        ".TestGroup/when_empty",
        "+TestGroup",
        ".TestGroup",
        "+TestMadeUp",
        ".TestMadeUp",
        "no line end",
        "!TestRows",
    ];
    assert_eq!(results(&ran(&lines)), ["Failed TestRows"]);
}

#[test]
fn a_test_that_prints_its_own_pass_and_exits_fails() {
    let specimen = ran(&["+TestRows", ".TestRows"]);
    specimen.leave("go/package.a/1.began", "");
    assert_eq!(results(&specimen), ["Failed TestRows"]);
}

#[test]
fn a_binary_that_never_comes_to_its_tests_is_a_load_error() {
    let specimen = ran(&["panic: no database\n"]);
    specimen.leave("go/package.a/1.status", "2\n");
    files::remove(&specimen.host.exchange.join("go/package.a/1.began")).unwrap();
    assert_eq!(results(&specimen), ["LoadError cart/a_test.go", "LoadError cart/b_test.go"]);
}

#[test]
fn a_package_that_does_not_build_is_a_load_error_in_text_and_in_json() {
    let logs = [
        "cart/a.go:3:9: undefined: x\nFAIL\tshop/cart [build failed]\n",
        r#"{"Output":"cart/a.go:3:9: undefined: x\n"}
{"Output":"FAIL\tshop/cart [build failed]\n"}"#,
    ];
    for log in logs {
        let results = read(&Specimen::with(SOURCES).remains(1, log)).unwrap();
        let result = results.result(&TestId::new("cart/b_test.go::Cart/TestTotal"));
        assert_eq!(result.status, Status::LoadError);
        assert_eq!(result.reason.unwrap(), "cart/a.go:3:9: undefined: x");
        // A package that ran was built, whatever it printed.
        let specimen = ran(&["+TestRows", ".TestRows"]);
        assert_eq!(read(&specimen.remains(0, log)).unwrap().load_errors().count(), 0);
    }
}
