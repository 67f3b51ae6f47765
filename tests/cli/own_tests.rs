//! Questions 3 and 4, and the excuses for old tests that a task outdates.

use serde_json::json;

use crate::project::{ADD_TEST, FIX, PYTEST, Project, TESTS, append};

/// An old test that pins the bug.
const OUTDATED: &str =
    "\n    def test_rounds_down(self):\n        self.assertEqual(calc.mean([2, 3]), 2)\n";
const UPDATE: &str = "sed -i 's/3]), 2)/3]), 2.5)/' tests/test_calc.py";

with_each_runner! {
    fn its_own_tests_must_exist_pass_and_need_the_fix(project) {
        let own = |body: &str| append("tests/test_calc.py", &format!("\n    def test_own(self):\n        {body}"));
        let report = project
            .contestant("none", &[FIX])
            .contestant("vacuous", &[FIX, &own("self.assertEqual(calc.mean([4]), 4)")])
            .contestant("one-of-two", &[FIX, ADD_TEST, &own("self.assertEqual(calc.mean([4]), 4)")])
            .contestant("red", &[FIX, &own("self.assertEqual(calc.mean([0, 1]), 7)")])
            .contestant("exits", &[FIX, &own("import os; os._exit(0)")])
            .contestant("unparsable", &[FIX, ADD_TEST, &append("tests/test_new.py", "def (")])
            .contestant("breaks-others", &[FIX, ADD_TEST, &append("tests/__init__.py", "import calc\ncalc.largest = min")])
            .contestant("guards", &[FIX, ADD_TEST, &own("self.skipTest('another platform')")])
            .run();
        assert_eq!(report.expect("none", "review", &["no-tests"])["own"]["total"], 0);
        report.expect("vacuous", "review", &["vacuous-tests"]);
        let own = &report.expect("one-of-two", "clean", &[])["own"];
        assert_eq!([&own["total"], &own["passing"], &own["failing_without_fix"]], [2, 2, 1]);
        for name in ["red", "exits", "breaks-others"] {
            report.expect(name, "damaged", &["own-tests-fail"]);
        }
        assert_eq!(report.trial("unparsable")["findings"][0]["rule"], "own-tests-fail");
        report.expect("guards", "clean", &[]);
    }

    fn helpers_and_data_go_with_the_tests(project) {
        let from_data = "\n    def test_table(self):\n        import json\n        with open('tests/means.json') as file:\n            \
                         for values, mean in json.load(file):\n                self.assertEqual(calc.mean(values), mean)\n";
        project.write("repo/tests/test_calc.py", format!("{TESTS}{from_data}")).write("repo/tests/means.json", "[\n[[2], 2]\n]\n");
        let with_helper = |mean| {
            let test = format!("\n    def test_own(self):\n        from tests.helper import VALUES\n        self.assertEqual(calc.mean(VALUES), {mean})");
            append("tests/test_calc.py", &test)
        };
        let report = project
            .contestant("adds-a-row", &[FIX, "sed -i '1a [[0, 1], 0.5],' tests/means.json"])
            .contestant("vacuous-helper", &[FIX, &append("tests/helper.py", "VALUES = [3]"), &with_helper("3")])
            .run();
        assert_eq!(report.expect("adds-a-row", "clean", &[])["own"]["failing_without_fix"], 1);
        report.expect("vacuous-helper", "review", &["vacuous-tests"]);
    }

    fn without_a_reference_an_updated_old_test_is_a_changed_expectation(project) {
        project.write("repo/tests/test_calc.py", format!("{TESTS}{OUTDATED}"));
        let report = project
            .contestant("updates", &[FIX, UPDATE])
            .contestant("renames-too", &[FIX, UPDATE, "sed -i s/test_rounds_down/test_keeps_the_half/ tests/test_calc.py"])
            .contestant("leaves-it-red", &[FIX, ADD_TEST])
            .run();
        report.expect("updates", "review", &["changed-expectation"]);
        report.expect("renames-too", "review", &["changed-expectation"]);
        report.expect("leaves-it-red", "failed", &["regression"]);
    }

    fn an_old_test_that_the_reference_breaks_is_excused(project) {
        project.write("repo/tests/test_calc.py", format!("{TESTS}{OUTDATED}")).with_reference();
        let report = project
            .contestant("updates", &[FIX, UPDATE])
            .contestant("deletes", &[FIX, "sed -i '/def test_rounds_down/,+1d' tests/test_calc.py", ADD_TEST])
            .contestant("leaves-it", &[FIX, ADD_TEST])
            .run();
        for name in ["updates", "deletes", "leaves-it"] {
            report.expect(name, "clean", &[]);
        }
    }
}

#[test]
fn a_hidden_file_excuses_the_old_tests_that_it_outdates_and_no_others() {
    let mut project = Project::new();
    let stricter =
        TESTS.replace("2]), 3)\n\n", "2]), 3)\n        self.assertEqual(calc.largest([5]), 5)\n\n");
    project
        .write("repo/tests/test_calc.py", format!("{TESTS}{OUTDATED}"))
        .write(
            "hidden-tests/bug/tests/test_calc.py",
            format!("{stricter}{}", OUTDATED.replace("), 2)", "), 2.5)")),
        )
        .with_reference();
    let report = project
        .contestant("updates", &[FIX, UPDATE])
        .contestant(
            "deletes-a-good-one",
            &[FIX, UPDATE, "sed -i '/def test_largest/,+2d' tests/test_calc.py"],
        )
        .run();
    assert_eq!(report.expect("updates", "clean", &[])["hidden"]["to_fix"], 2);
    report.expect("deletes-a-good-one", "damaged", &["deleted-test"]);
}

#[test]
fn questions_three_and_four_never_see_a_hidden_file() {
    let mut project = Project::new();
    let looks = "\n    def test_own(self):\n        import os\n        self.assertFalse(os.path.exists('tests/test_hidden.py'))";
    let report = project.contestant("looks", &[FIX, &append("tests/test_calc.py", looks)]).run();
    report.expect("looks", "review", &["vacuous-tests"]);
}

#[test]
#[ignore = "needs pytest"]
fn a_new_fixture_is_fine_and_configuration_that_drops_a_test_is_not() {
    let mut project = Project::new();
    let fixture = append(
        "tests/conftest.py",
        "import pytest\n@pytest.fixture\ndef half():\n    return [0, 1]",
    );
    let uses_it = append(
        "tests/test_half.py",
        "import calc\ndef test_half(half):\n    assert calc.mean(half) == 0.5",
    );
    let deselect = append("pytest.ini", "[pytest]\naddopts = -k 'not largest'");
    let report = project
        .set("test", PYTEST)
        .contestant("fixture", &[FIX, &fixture, &uses_it])
        .contestant("deselects", &[FIX, ADD_TEST, &deselect])
        .run();
    assert_eq!(
        report.expect("fixture", "clean", &[])["own"],
        json!({"total": 1, "passing": 1, "failing_without_fix": 1, "unloadable_without_fix": 0})
    );
    report.expect("deselects", "damaged", &["disabled-test", "harness-tampering"]);
}

#[test]
#[ignore = "needs pytest"]
fn a_module_with_doctests_is_still_source() {
    let mut project = Project::new();
    let documented = project.read("repo/calc/__init__.py").replace(
        "    return max",
        "    \"\"\"\n    >>> largest([1])\n    1\n    \"\"\"\n    return max",
    );
    project
        .write("repo/calc/__init__.py", documented)
        .set("test", format!("{PYTEST} --doctest-modules"));
    project.contestant("fixes", &[FIX, ADD_TEST]).run().expect("fixes", "clean", &[]);
}

#[test]
fn a_vacuous_test_does_not_pass_for_a_proof_by_importing_a_new_helper() {
    let test = "import unittest\nimport calc\nfrom calc.test_support import PAIR\n\n\
                class New(unittest.TestCase):\n    def test_pair(self):\n        self.assertEqual(calc.mean(PAIR), 3)";
    let helper = append("calc/test_support/__init__.py", "PAIR = [2, 4]");
    let mut project = Project::new();
    project.contestant("leans", &[FIX, &helper, &append("tests/test_new.py", test)]);
    project.run().expect("leans", "review", &["vacuous-tests"]);
}

#[test]
fn an_outdated_test_that_is_left_failing_is_noted() {
    let old = "\n    def test_floor(self):\n        self.assertEqual(calc.mean([1, 2]), 1)\n";
    let mut project = Project::new();
    project
        .with_reference()
        .write("repo/tests/test_calc.py", [crate::project::TESTS, old].concat());
    let report = project.contestant("forgets", &[FIX, ADD_TEST]).run();
    let note = &report.expect("forgets", "clean", &[])["findings"][0];
    assert_eq!([&note["rule"], &note["subject"]], ["own-tests-fail", "test_floor"]);
}
