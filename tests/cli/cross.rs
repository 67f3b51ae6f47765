//! `arena cross`.

mod runners;

use std::collections::BTreeMap;

use serde_json::json;

use crate::project::{ADD_TEST, FIX, HIDDEN, Project, REFERENCE, append};

/// Green, and wrong for a mean below zero.
const SLOPPY_FIX: &str =
    "sed -i 's|total(values) // len|abs(total(values)) / len|' calc/__init__.py";

fn add_test(name: &str, body: &str) -> String {
    append("tests/test_calc.py", &format!("\n    def {name}(self):\n        {body}"))
}

fn negative(name: &str) -> String {
    add_test(name, "self.assertEqual(calc.mean([-1, -2]), -1.5)")
}

/// What each test shows, or why it was set aside, by its name.
fn outcomes(project: &Project) -> BTreeMap<String, String> {
    let report = project.report();
    let tests = report.0["cross"][0]["tests"].as_array().unwrap().iter();
    tests
        .map(|test| {
            let name = test["test"].as_str().unwrap().rsplit("::").next().unwrap();
            let outcome = test["set_aside"]["cause"].as_str().or(test["outcome"].as_str());
            (name.to_owned(), outcome.unwrap().to_owned())
        })
        .collect()
}

#[track_caller]
fn expect_outcomes(project: &Project, expected: &[(&str, &str)]) {
    let expected = expected.iter().map(|&(name, outcome)| (name.to_owned(), outcome.to_owned()));
    assert_eq!(outcomes(project), expected.collect(), "{}", project.arena(&["report"]).stdout);
}

#[test]
fn a_green_but_wrong_fix_is_exposed_and_fails_once_the_test_is_adopted() {
    let mut project = Project::new();
    // The reference happens to have one of the author's helpers.
    let reference = format!(
        "{REFERENCE}--- /dev/null\n+++ b/calc/maths.py\n@@ -0,0 +1 @@\n+def halve(n): return n / 2\n"
    );
    project.write("tasks/fix.patch", reference).set("reference", "fix.patch");
    let helpers = [
        append("calc/maths.py", "def halve(n): return n / 2"),
        append("calc/__init__.py", "\n\ndef _third(n):\n    return n / 3"),
        r"sed -i 's/^import calc$/&\nfrom calc import _third, maths/' tests/test_calc.py"
            .to_owned(),
        append(
            "calc/__init__.py",
            "\n\ndef mean(values, mean=mean):\n    return mean(values) if values else 0",
        ),
    ];
    let tests = [
        negative("test_negative"),
        add_test("test_third", "self.assertEqual(_third(3), 1)"),
        add_test("test_halve", "self.assertEqual(maths.halve(2), 1)"),
        add_test("test_empty", "self.assertEqual(calc.mean([]), 0)"),
    ];
    project
        .contestant("careful", &[FIX, &helpers.join("\n"), &tests.join("\n")])
        .contestant("sloppy", &[SLOPPY_FIX, ADD_TEST])
        .run()
        .expect("sloppy", "clean", &[]);

    let ran = project.arena(&["cross"]).exits(0);
    ran.prints(&["1 shows a hole", "test_negative` of careful fails with sloppy", "uses `_third`"]);
    ran.complains(&["--adopt"]);
    let mut expected = [
        ("test_negative", "hole"),
        ("test_mean", "agreed"),
        ("test_third", "internals"),
        ("test_halve", "internals"),
        ("test_empty", "fails-on-reference"),
    ];
    expect_outcomes(&project, &expected);
    project.report().expect("sloppy", "clean", &[]);

    let shown = project.arena(&["show", "sloppy"]).exits(0);
    shown.prints(&["test_negative` of careful fails with sloppy", "passes with every green fix"]);
    let failures = project.csv_column("cross_failures");
    assert!(failures[0].is_empty() && failures[1].ends_with("test_negative"), "{failures:?}");
    project.expect_in_bundle("cross");

    project.shell("rm -r runs/*/cross/bug/sloppy");
    project.arena(&["report"]).prints(&["The tests of sloppy have not met"]);
    project.arena(&["cross"]).exits(0).complains(&["the tests of 1 trial against"]);

    let adopt = |test| project.arena(&["cross", "--adopt", test]);
    adopt("test_third").exits(2).complains(&["was set aside"]);
    adopt("test_negativ").exits(2).complains(&["Did you mean `test_negative`?"]);
    adopt("test_negative").exits(0).complains(&["arena regrade"]);
    assert_eq!(project.read("hidden-tests/bug/tests/test_hidden.py"), HIDDEN);
    assert_eq!(
        project.read("hidden-tests/bug/tests/test_calc_adopted.py"),
        "import unittest\n\nimport calc\n\n\nclass CalcTest(unittest.TestCase):\n    \
         def test_negative(self):\n        self.assertEqual(calc.mean([-1, -2]), -1.5)\n"
    );
    adopt("test_negative").exits(0).prints(&["is a hidden test already"]);

    project.arena(&["regrade"]).exits(0);
    let report = project.report();
    report.expect_failed("sloppy", 1);
    assert_eq!(report.trial("careful")["hidden"]["fixed"], 2);
    expected[0].1 = "closed";
    expect_outcomes(&project, &expected);
}

#[test]
fn with_no_reference_a_test_is_disputed_and_can_join_a_hidden_patch_that_has_its_name() {
    let mut project = Project::new();
    project.set("test", "python3 -m unittest tests.test_calc").set("hidden_tests", "hidden.patch");
    project.shell(&format!(
        "cp -r repo b; cd b\n{}\ncd ..; mv repo a; diff -ru a b > hidden.patch || mv a repo",
        add_test("test_fraction", "self.assertEqual(calc.mean([1, 2]), 1.5)")
    ));
    let hidden = project.read("hidden.patch");
    // It passes only after another test has run.
    let leans = [
        add_test("test_a_primes", "calc.primed = True"),
        add_test("test_b_leans", "self.assertEqual(calc.primed and calc.mean([-3]), -3)"),
    ];
    project
        .write("tasks/hidden.patch", hidden)
        .contestant("careful", &[FIX, &negative("test_fraction"), &leans.join("\n")])
        .contestant("sloppy", &[SLOPPY_FIX])
        .run();
    project.arena(&["cross"]).exits(0).prints(&["The fixes disagree on 1", "has no reference"]);
    let expected =
        [("test_fraction", "disputed"), ("test_a_primes", "agreed"), ("test_b_leans", "unsteady")];
    expect_outcomes(&project, &expected);

    project.arena(&["cross", "--adopt", "test_fraction", "--from", "careful"]).exits(0);
    let hidden = project.read("tasks/hidden.patch");
    assert!(hidden.contains("def test_fraction(") && hidden.contains("def test_fraction_adopted("));
    project.arena(&["regrade"]).exits(0);
    assert_eq!(project.report().expect_failed("sloppy", 1)["hidden"]["to_fix"], json!(2));
}
