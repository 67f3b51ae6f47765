//! What `arena check` tells a task's author.

use crate::project::{HIDDEN, PYTEST, Project, SOURCE, TESTS};

/// Passes in every other run. With no sandbox, a file outside the workspace can keep count.
fn alternating(project: &Project, name: &str) -> String {
    format!(
        "\n    def {name}(self):\n        with open('{}', 'a') as runs:\n            runs.write('x')\n            self.assertEqual(runs.tell() % 2, 0)\n",
        project.path(name).display()
    )
}

#[test]
fn a_steady_task_is_said_to_be_so_and_to_run_the_tree() {
    let mut project = Project::new();
    project
        .check()
        .exits(0)
        .prints(&["No test is flaky over 3 runs.", "with its source files broken, tests fail"]);
    project.with_reference().check().exits(0).prints(&[
        "on the base: AssertionError: 1 != 1.5",
        "source part: calc/__init__.py",
        "the reference changes its results",
    ]);
}

#[test]
fn flaky_tests_are_named_and_one_that_is_to_fix_gets_a_warning() {
    let mut project = Project::new();
    let (old, hidden) = (alternating(&project, "test_old"), alternating(&project, "test_race"));
    project
        .sandbox("none")
        .write("repo/tests/test_calc.py", [TESTS, &old].concat())
        .write("hidden-tests/bug/tests/test_hidden.py", [HIDDEN, &hidden].concat());
    let ran = project.check().exits(0);
    ran.prints(&[
        "Flaky over 3 runs:\n    tests/test_calc.py::CalcTest::test_old\n      passed 1 of 3 on the base\n",
        "test_race\n      passed 1 of 3 on the base, so a patch that fixes nothing can pass it",
    ]);
    assert_eq!(ran.stdout.matches("passed ").count(), 2, "{}", ran.stdout);
}

#[test]
fn an_old_test_that_hidden_files_stop_on_the_base_is_not_flaky() {
    let needs_the_fix = "import calc\n\nassert calc.mean([0, 1])\n";
    let mut project = Project::new();
    project.with_reference().write("hidden-tests/bug/tests/__init__.py", needs_the_fix);
    project.check().exits(0).prints(&["No test is flaky"]);
}

#[test]
fn an_edit_to_an_old_test_for_another_platform_is_left_out_and_a_new_one_is_refused() {
    let with_windows = |name: &str, expected: u8| {
        format!(
            "{TESTS}\n\nimport os\nif os.name == 'nt':\n    class WindowsTest(unittest.TestCase):\n        \
             def {name}(self):\n            self.assertEqual(calc.mean([1]), {expected})\n"
        )
    };
    let mut project = Project::new();
    project
        .with_reference()
        .write("repo/tests/test_calc.py", with_windows("test_old", 0))
        .write("hidden-tests/bug/tests/test_calc.py", with_windows("test_old", 1));
    project.check().exits(0).prints(&["Left out", "WindowsTest::test_old"]);
    project.write("hidden-tests/bug/tests/test_calc.py", with_windows("test_new", 1));
    project.check().exits(1).prints(&["never collected", "WindowsTest::test_new"]);
}

#[test]
fn many_tests_to_keep_are_counted_by_file() {
    let more: Vec<_> = (0..20).map(|it| format!("\n    def test_{it}(self): pass\n")).collect();
    let mut project = Project::new();
    project.write("hidden-tests/bug/tests/test_hidden.py", HIDDEN.to_owned() + &more.concat());
    project.check().exits(0).prints(&["21 to keep:\n    21 in tests/test_hidden.py\n  There"]);
}

/// `setup` builds a copy under another name, which nothing but its effects can tell from the tree.
fn with_prebuilt_copy() -> Project {
    let mut project = Project::bare("PYTHONPATH=dist python3 -m unittest discover");
    project
        .write("repo/code/calc.py", SOURCE)
        .write("repo/tests/__init__.py", "")
        .write("repo/tests/test_calc.py", TESTS)
        .write("hidden-tests/bug/tests/test_hidden.py", HIDDEN)
        .set("setup", "cp -r code dist");
    project
}

#[test]
fn a_suite_that_runs_a_prebuilt_copy_is_found_out() {
    let mut project = with_prebuilt_copy();
    project.check().exits(0).prints(&["Warning: with the tree's 1 source file broken"]);
    project.write("tasks/fix/code/calc.py", SOURCE.replace("//", "/")).set("reference", "fix");
    project.check().exits(1).prints(&["the reference does not pass", "installed or prebuilt copy"]);
}

#[test]
fn a_missing_report_comes_with_the_end_of_the_log_and_the_command() {
    let command = format!("echo no such plugin; exit 0; {PYTEST}");
    let ran = Project::new().set("test", command.as_str()).check().exits(1);
    ran.prints(&[
        "reports no test",
        "| no such plugin",
        &format!("fresh checkout:\n      {command}\n"),
    ]);
}

#[test]
#[ignore = "needs make"]
fn a_program_that_make_cannot_find_is_not_taken_for_a_failing_test() {
    let mut project = Project::new();
    project.write("repo/Makefile", "test:\n\tno-such-runner\n").set("test", "make test");
    project.check().exits(1).prints(&["reports no test", "no-such-runner"]);
}
