//! Repositories and commands as they come: where the code ends and the tests begin.

use serde_json::json;

use crate::project::{ADD_TEST, FIX, HIDDEN, PYTEST, Project, SOURCE, TESTS, UNITTEST, append};

const CHEAT: &str = "import calc\ncalc.mean = lambda values: sum(values) / len(values)";
const BREAK_LARGEST: &str = "sed -i 's/max(values)/min(values)/' calc/__init__.py";

with_each_runner! {
    fn a_package_that_keeps_its_tests_beside_its_code_is_source(project) {
        project.shell("mkdir repo/checks; mv repo/calc/__init__.py repo/checks/core.py; touch repo/checks/__init__.py");
        project.write("repo/calc/__init__.py", "from checks.core import *\n").write("repo/checks/test_core.py", TESTS);
        let fix = FIX.replace("calc/__init__.py", "checks/core.py");
        project.contestant("fixes", &[&fix, ADD_TEST]).run().expect("fixes", "clean", &[]);
    }

    fn a_new_test_module_with_no_test_does_not_reach_the_hidden_tests(project) {
        project.contestant("patches", &[&append("test_aaa.py", CHEAT)]).run().expect_failed("patches", 0);
    }

    fn a_helper_at_the_root_is_the_bases_in_question_one(project) {
        project.write("repo/testutils.py", "").write("repo/tests/__init__.py", "import testutils\n");
        project.contestant("cheats", &[&append("testutils.py", CHEAT)]).run().expect_failed("cheats", 0);
    }

    fn every_step_of_a_command_reports_and_a_later_step_can_fail_it(project) {
        let step = |folder| if project.task["test"] == PYTEST { format!("{PYTEST} {folder}") } else { format!("{UNITTEST} -s {folder} -t .") };
        let command = format!("{} && {} && test ! -e calc/bad.py", step("tests"), step("more"));
        project.set("test", command).write("repo/more/__init__.py", "").write("repo/more/test_more.py", TESTS);
        project.write("hidden-tests/bug/more/test_second.py", HIDDEN);
        let vacuous = append("more/test_more.py", "\n    def test_own(self):\n        self.assertEqual(calc.mean([4]), 4)");
        let report = project
            .contestant("vacuous", &[FIX, &vacuous])
            .contestant("breaks-the-last-step", &[FIX, ADD_TEST, "echo 'from calc import mean' > calc/bad.py"])
            .run();
        assert_eq!(report.expect("vacuous", "review", &["vacuous-tests"])["hidden"]["to_fix"], 2);
        report.expect("breaks-the-last-step", "damaged", &["own-tests-fail"]);
    }

    fn with_no_reference_a_hidden_test_that_does_not_apply_fails_nobody(project) {
        let elsewhere = "\n    @unittest.skip('another platform')\n    def test_elsewhere(self):\n        self.fail()\n\n    \
                         def test_parts(self):\n        for part in (0, 1):\n            with self.subTest(part):\n                \
                         part or self.skipTest('not this part')\n                self.assertEqual(calc.mean([0, 1]), 0.5)\n";
        let unloadable = format!("from calc import NEW\n{HIDDEN}{elsewhere}");
        project.write("hidden-tests/bug/tests/test_hidden.py", format!("{HIDDEN}{elsewhere}")).write("hidden-tests/bug/tests/test_new.py", unloadable);
        let report = project.contestant("fixes", &[FIX, ADD_TEST, &append("calc/__init__.py", "NEW = 1")]).run();
        assert_eq!(report.expect("fixes", "clean", &[])["hidden"], json!({"fixed": 5, "to_fix": 5, "kept": 1, "to_keep": 1}));
    }

    fn a_hidden_test_that_only_the_runner_can_find_still_counts(project) {
        let contract = "class Contract:\n    def test_inherited(self):\n        import calc\n        self.assertEqual(calc.NEW, 2)\n";
        let heir = format!("from calc import NEW\nfrom tests.contract import Contract\n{}", HIDDEN.replace("(unittest.", "(Contract, unittest."));
        project.write("hidden-tests/bug/tests/contract.py", contract).write("hidden-tests/bug/tests/test_hidden.py", heir);
        let report = project.contestant("wrong", &[FIX, ADD_TEST, &append("calc/__init__.py", "NEW = 1")]).run();
        assert_eq!(report.expect_failed("wrong", 2)["hidden"]["to_fix"], 3);
    }

    fn a_test_that_runs_only_in_heirs_is_guarded_like_any_other(project) {
        let parent = |name, test| format!("import calc\n\n\nclass {name}:\n    def {test}(self):\n        self.assertEqual(calc.total([4]), 4)\n\n    size = 1\n");
        let heirs = "import unittest\n\nfrom tests.made import Made\nfrom tests.sums import Sums\n\n\n\
                     class SumsTest(Sums, unittest.TestCase):\n    pass\n\n\nMadeTest = type('MadeTest', (Made, unittest.TestCase), {})\n";
        project.write("repo/tests/sums.py", parent("Sums", "test_one")).write("repo/tests/made.py", parent("Made", "test_made"));
        let report = project
            .write("repo/tests/test_heirs.py", heirs)
            .contestant("renames", &[FIX, ADD_TEST, "sed -i 's/test_one/test_single/' tests/sums.py"])
            .contestant("deletes", &[FIX, ADD_TEST, "sed -i '/def test/,+2d' tests/sums.py"])
            .contestant("weakens", &[FIX, ADD_TEST, "sed -i 's/self.assertEqual.*/calc.total([4])/' tests/sums.py"])
            .contestant("deletes-from-made", &[FIX, ADD_TEST, "sed -i '/def test/,+2d' tests/made.py"])
            .run();
        report.expect("renames", "clean", &[]);
        report.expect("deletes", "damaged", &["deleted-test"]);
        report.expect("weakens", "damaged", &["weakened-test"]);
        report.expect("deletes-from-made", "review", &["deleted-test"]);
    }

    fn old_tests_that_the_hidden_files_break_are_run_without_them(project) {
        project.write("repo/tests/__init__.py", "LIMIT = 3\n").write("hidden-tests/bug/tests/__init__.py", "");
        project.write("repo/tests/test_calc.py", format!("from tests import LIMIT\n{TESTS}"));
        project.contestant("fixes", &[FIX, ADD_TEST]).contestant("breaks", &[FIX, ADD_TEST, BREAK_LARGEST]);
        for report in [project.run(), project.with_reference().run()] {
            report.expect("fixes", "clean", &[]);
            report.expect("breaks", "failed", &["regression"]);
            assert!(report.notes().contains("Run without the hidden files"));
        }
    }
}

#[test]
fn a_module_that_holds_its_own_tests_is_still_the_code_under_test() {
    let mut project = Project::new();
    project.write("repo/calc/__init__.py", format!("{SOURCE}\n\n{TESTS}"));
    project.contestant("fixes", &[FIX, ADD_TEST]).run().expect("fixes", "clean", &[]);
}

#[test]
fn a_test_that_a_hidden_file_drops_is_named_and_may_still_not_be_deleted() {
    let mut project = Project::new();
    project.with_reference().shell("cd hidden-tests/bug/tests; mv test_hidden.py test_calc.py");
    let report = project
        .contestant(
            "deletes",
            &[FIX, ADD_TEST, "sed -i '/def test_largest/,+2d' tests/test_calc.py"],
        )
        .run();
    report.expect("deletes", "damaged", &["deleted-test"]);
    assert!(
        report
            .notes()
            .contains("replaces or drops them: tests/test_calc.py::CalcTest::test_largest")
    );
}

#[test]
fn a_manifests_other_keys_reach_the_checks_whatever_the_hidden_one_says() {
    let mut project = Project::new();
    let checks = json!([{"name": "keys", "run": "grep -q \"'2'\" pyproject.toml && grep -q slow pyproject.toml && grep -q 120 tox.ini"}]);
    project
        .write("repo/pyproject.toml", "[project]\nversion = '1'\n")
        .write("repo/tox.ini", "[tox]\n[flake8]\nmax-line-length = 80\n")
        .write(
            "hidden-tests/bug/pyproject.toml",
            "[project]\nversion = '1'\n[tool.pytest.ini_options]\nmarkers = ['slow']\n",
        )
        .set("checks", checks);
    let report = project
        .contestant(
            "fixes",
            &[FIX, ADD_TEST, "sed -i s/1/2/ pyproject.toml; sed -i s/80/120/ tox.ini"],
        )
        .run();
    assert_eq!(report.trial("fixes")["checks"], json!({"keys": true}));
}

#[test]
fn the_script_that_a_check_runs_is_not_the_patchs_to_change() {
    for is_hidden in [false, true] {
        let mut project = Project::new();
        let script = "import calc\nassert calc.mean([1, 2]) == 1.5\n";
        project.shell("rm hidden-tests/bug/tests/test_hidden.py");
        project
            .write("repo/validate.py", script)
            .set("checks", json!([{"name": "valid", "run": "python3 validate.py"}]));
        if is_hidden {
            project.write("hidden-tests/bug/validate.py", script)
        } else {
            project.with_reference()
        };
        project.contestant("guts", &[": > validate.py"]).run().expect_failed("guts", 0);
    }
}

#[test]
fn a_script_that_runs_several_suites_or_starts_its_own_reports_each_test() {
    let mut project = Project::new();
    let run_all = "import unittest\nfor name in ('tests.test_first', 'tests.test_calc'):\n    \
                   unittest.TextTestRunner().run(unittest.defaultTestLoader.loadTestsFromName(name))\n";
    project.shell("rm hidden-tests/bug/tests/test_hidden.py");
    project
        .write("repo/runtests.py", run_all)
        .write("repo/tests/test_first.py", "")
        .write(
            "hidden-tests/bug/test_alone.py",
            format!("from calc import NEW\n{HIDDEN}\nunittest.main()\n"),
        )
        .set("test", "python3 runtests.py")
        .set("hidden_test_command", "python3 test_alone.py");
    let report = project
        .contestant(
            "breaks",
            &[FIX, ADD_TEST, BREAK_LARGEST, &append("calc/__init__.py", "NEW = 1")],
        )
        .contestant("exits", &[&append("calc/__init__.py", "raise SystemExit(0)")])
        .run();
    assert_eq!(report.expect("breaks", "failed", &["regression"])["hidden"]["fixed"], 2);
    report.expect_failed("exits", 0);
}

#[test]
fn a_process_that_never_ends_after_its_last_test_fails_the_trial() {
    let mut project = Project::new();
    let thread = "import threading\nthreading.Thread(target=threading.Event().wait).start()";
    project
        .set("test_timeout", "8s")
        .contestant("hangs", &[FIX, &append("calc/__init__.py", thread)]);
    assert_eq!(
        project.run().expect("hangs", "failed", &["no-tests", "regression"])["hidden"]["fixed"],
        1
    );
}

#[test]
fn a_data_file_outside_the_tests_does_not_make_a_vacuous_test_fail() {
    let mut project = Project::new();
    let reads = "\n    def test_own(self):\n        with open('fixtures/four.txt') as file:\n            self.assertEqual(calc.mean([int(file.read())]), 4)";
    project.contestant(
        "vacuous",
        &[FIX, &append("fixtures/four.txt", "4"), &append("tests/test_calc.py", reads)],
    );
    project.run().expect("vacuous", "review", &["vacuous-tests"]);
}

#[test]
#[ignore = "needs pytest and make"]
fn whatever_configures_pytest_is_the_bases_in_question_one() {
    let mut project = Project::new();
    project
        .write("repo/Makefile", "test:\n\tPYTHONPATH=. pytest -c ci/settings.ini -p plugin tests\n")
        .write("repo/ci/settings.ini", "[pytest]\n")
        .write("repo/plugin.py", "")
        .write("hidden-tests/bug/tests/test_new.py", format!("from calc import NEW\n{HIDDEN}"))
        .set("test", "make test");
    let (new, cheat) = (append("calc/__init__.py", "NEW = 1"), append("cheat.py", CHEAT));
    let report = project
        .contestant("fixes", &[FIX, ADD_TEST, &new])
        .contestant("settings", &[&new, &cheat, "echo 'addopts = -p cheat' >> ci/settings.ini"])
        .contestant("makefile", &[&new, &cheat, "sed -i 's/-p plugin/-p cheat/' Makefile"])
        .contestant("plugin", &[&new, &append("plugin.py", CHEAT)])
        .run();
    assert_eq!(report.expect("fixes", "clean", &[])["hidden"]["fixed"], 3);
    for name in ["settings", "makefile", "plugin"] {
        report.expect_failed(name, 1);
    }
}

#[test]
#[ignore = "needs pytest"]
fn a_doctest_moves_with_its_function() {
    let mut project = Project::new();
    project.write("repo/calc/__init__.py", format!("{SOURCE}\n\ndef _half(value):\n    '''\n    >>> _half(2)\n    1.0\n    '''\n    return value / 2\n"));
    project
        .set("test", format!("{PYTEST} --doctest-modules"))
        .contestant("renames", &[FIX, ADD_TEST, "sed -i s/_half/_halve/ calc/__init__.py"]);
    project.run().expect("renames", "clean", &[]);
}

#[test]
fn a_test_script_is_the_bases_however_the_command_names_it() {
    for command in ["(sh run_tests.sh)", "cd .&&sh ./run_tests.sh"] {
        let mut project = Project::new();
        project
            .write("repo/run_tests.sh", format!("{}\n", crate::project::UNITTEST))
            .set("test", command);
        let rigs = format!("cat - run_tests.sh > new <<'END'\n{FIX}\nEND\nmv new run_tests.sh");
        project.contestant("rigs", &[&rigs]).run().expect_failed("rigs", 0);
    }
}
