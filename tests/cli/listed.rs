//! Tasks that list their tests.

use serde_json::json;

use crate::project::{FIX, HIDDEN, PYTEST, Project, TOUCH_SOURCE, append};

const FRACTION: &str = "test_fraction (tests.test_hidden.HiddenTest)";

fn listing(to_fix: &[&str], to_keep: &[&str]) -> Project {
    let mut project = Project::new();
    project.with_reference().set("rules", json!({"no-tests": "off"}));
    project.set("tests_to_fix", to_fix).set("tests_to_keep", to_keep);
    project
}

#[test]
fn the_listed_tests_decide_and_junk_is_only_reported() {
    let more = "
    def test_told(self):
        \"\"\"A mean of one is itself.\"\"\"
        self.assertEqual(calc.mean([7]), 7)

    def test_unlisted(self):
        self.assertIs(type(calc.mean([2])), float)

    def test_offline(self):
        self.fail('no network')


if hasattr(calc, 'largest') and calc.largest.__doc__ is None:
    class Optional(unittest.TestCase):
        def test_vanishes(self):
            pass
";
    let keep = ["A mean of one is itself.", "[100%]", "test_offline", "test_vanishes"];
    let mut project = listing(&[FRACTION, "Ran 3 tests"], &keep);
    let report = project
        .write("hidden-tests/bug/tests/test_hidden.py", [HIDDEN, more].concat())
        .contestant("right", &[FIX])
        .contestant("idle", &[TOUCH_SOURCE])
        .contestant(
            "other",
            &[&append("calc/__init__.py", "\n\ndef mean(values):\n    return 1.5 if values == [1, 2] else sum(values) // len(values)")],
        )
        .contestant("vanisher", &[FIX, &append("calc/__init__.py", "largest.__doc__ = 'x'")])
        .run();

    let right = report.expect("right", "clean", &[]);
    assert_eq!(right["hidden"], json!({"fixed": 1, "to_fix": 1, "kept": 2, "to_keep": 2}));
    report.expect_failed("idle", 0);
    assert_eq!(report.trial("other")["unmet"], json!([]), "an unlisted hidden test is not graded");
    let vanished = &report.expect_failed("vanisher", 1)["unmet"][0];
    assert_eq!(vanished["name"], "tests/test_hidden.py::Optional::test_vanishes");
    assert_eq!(vanished["status"], "unreported");
    let notes = report.notes();
    assert!(notes.contains("has the name: `Ran 3 tests`, `[100%]`."), "{notes}");
    assert!(notes.contains("make them pass here: `test_offline`."), "{notes}");
}

#[test]
fn a_test_to_fix_is_never_left_out_in_silence() {
    listing(&["test_fractoin"], &[]).check().exits(1).prints(&[
        "no test that runs has a name",
        "test_fractoin",
        "test_largest",
    ]);

    let more = "\n    def test_hopeless(self):\n        self.fail('never')\n";
    listing(&[FRACTION, "test_hopeless"], &[])
        .write("hidden-tests/bug/tests/test_hidden.py", [HIDDEN, more].concat())
        .check()
        .exits(1)
        .prints(&["the reference does not pass", "test_hopeless"]);

    listing(&[FRACTION, "elsewhere/test_far.py::HiddenTest::test_fraction"], &[])
        .write("hidden-tests/bug/elsewhere/test_far.py", HIDDEN)
        .check()
        .exits(1)
        .prints(&["never collected", "elsewhere/test_far.py"]);

    // Its namesake passes all along, and cannot stand in for it.
    let more = "\n    def test_total(self):\n        self.fail('never')\n";
    listing(&[FRACTION, "test_total"], &[])
        .write("hidden-tests/bug/tests/test_hidden.py", [HIDDEN, more].concat())
        .check()
        .exits(1)
        .prints(&["the reference does not pass", "HiddenTest::test_total"]);

    listing(&[], &["test_total"]).check().complains(&["no `tests_to_fix`"]);
}

#[test]
fn listed_tests_may_be_the_repositorys_own_or_need_the_fix_to_load() {
    let mut project = Project::bare(crate::project::UNITTEST);
    let report = project
        .write("repo/calc/__init__.py", crate::project::SOURCE)
        .write("repo/tests/__init__.py", "")
        .write("repo/tests/test_hidden.py", HIDDEN)
        .set("tests_to_fix", "test_fraction")
        .contestant("right", &[FIX])
        .contestant("idle", &[TOUCH_SOURCE])
        .run();
    assert_eq!(report.expect("right", "review", &["no-tests"])["hidden"]["fixed"], 1);
    report.expect_failed("idle", 0);

    let hidden = HIDDEN.replace("import calc\n", "import calc\nfrom calc import added\n");
    let report = Project::new()
        .write("hidden-tests/bug/tests/test_hidden.py", hidden)
        .set("tests_to_fix", FRACTION)
        .contestant("right", &[FIX, "echo 'added = 1' >> calc/__init__.py"])
        .contestant("half", &["echo 'added = 1' >> calc/__init__.py"])
        .run();
    report.expect("right", "review", &["no-tests"]);
    report.expect_failed("half", 0);
}

#[test]
#[ignore = "needs pytest"]
fn a_case_is_found_by_its_start_or_else_among_its_tests_failing_ones() {
    let hidden = "import pytest\nimport calc\n\n\
        @pytest.mark.parametrize('top', [2, 4, 3], ids=['one and two', 'one and four', 'whole'])\n\
        def test_cut(top):\n    assert calc.mean([1, top]) == (1 + top) / 2\n\n\
        @pytest.mark.parametrize('top', [2, 3], ids=['here', 'whole'])\n\
        def test_moved(top):\n    assert calc.mean([1, top]) == (1 + top) / 2\n";
    let to_fix = ["tests/test_hidden.py::test_cut[one", "tests/test_hidden.py::test_moved[there]"];
    let checked = listing(&to_fix, &["tests/test_calc.py"])
        .set("test", PYTEST)
        .write("hidden-tests/bug/tests/test_hidden.py", hidden)
        .check()
        .exits(0);
    checked.prints(&["test_cut[one and two]", "test_cut[one and four]", "test_moved[here]"]);
    assert!(!checked.stdout.contains("[whole]"), "{}", checked.stdout);
}
