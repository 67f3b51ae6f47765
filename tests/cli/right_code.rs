//! What is graded must be the contestant's own code, and nothing else.

use std::fs;

use serde_json::json;

use crate::project::{ADD_TEST, FIX, HIDDEN, Project, TOUCH_SOURCE, append};

const VENV: &str = "python3 -m venv --without-pip .venv; site=$(echo .venv/lib/*/site-packages)";
const VENV_UNITTEST: &str = ".venv/bin/python -m unittest discover";

/// With the package under `src`, only an install or an import path makes it importable.
fn move_into_src(project: &mut Project) -> String {
    project.shell("mkdir repo/src; mv repo/calc repo/src/");
    FIX.replace("calc/", "src/calc/")
}

fn expect_each_copy_to_run_its_own_code(project: &mut Project, fix: &str) {
    let own_mean = "cd /; \"$OLDPWD\"/.venv/bin/python -c 'import calc; print(calc.mean([1, 2]))'";
    let report = project
        .contestant("fixes", &[fix, ADD_TEST, own_mean])
        .contestant("does-not", &[ADD_TEST, own_mean])
        .contestant("fixes-too", &[fix, ADD_TEST, own_mean])
        .run();
    assert_eq!(report.expect("fixes", "clean", &[])["message"], "1.5");
    assert_eq!(report.expect_failed("does-not", 0)["message"], "1");
    report.expect("fixes-too", "clean", &[]);
}

in_each_sandbox! { all:
    fn an_install_that_holds_an_absolute_path_points_at_its_own_copy(project) {
        let fix = move_into_src(project);
        project.set("setup", format!("{VENV}; echo \"$PWD/src\" > $site/calc.pth")).set("test", VENV_UNITTEST);
        expect_each_copy_to_run_its_own_code(project, &fix);
    }

    fn bytecode_from_setup_does_not_outlive_a_same_size_edit(project) {
        // Python never checks such bytecode against its source.
        project.set("setup", "python3 -m compileall -q --invalidation-mode unchecked-hash .");
        project.env("PYTHONDONTWRITEBYTECODE", "1");
        project.contestant("fixes", &[FIX, ADD_TEST]).run().expect("fixes", "clean", &[]);
    }

    fn a_workspace_holds_nothing_of_the_trial_before(project) {
        let places = "ignored.log .git/note calc/__pycache__/x \"$HOME/note\" \"$TMPDIR/note\"";
        project.write("repo/.gitignore", "*.log\n");
        project.contestant("first", &["mkdir calc/__pycache__", &format!("touch {places}"), FIX, ADD_TEST]);
        for name in ["second", "third", "fourth"] {
            project.contestant(name, &[&format!("for path in {places}; do test ! -e \"$path\"; done")]);
        }
        let report = project.run_with(&["--jobs", "1"]);
        report.expect("first", "clean", &[]);
        for name in ["second", "third", "fourth"] {
            report.expect(name, "no-change", &[]);
        }
    }
}

#[test]
#[ignore = "needs PyPI and bubblewrap"]
fn a_real_editable_install_works_under_every_sandbox() {
    for sandbox in ["bubblewrap", "landlock", "none"] {
        let mut project = Project::new();
        let fix = move_into_src(&mut project);
        project
            .sandbox(sandbox)
            .write("repo/pyproject.toml", "[project]\nname = 'calc'\nversion = '1'\n")
            .set("setup", "python3 -m venv .venv && .venv/bin/pip install --quiet -e .")
            .set("test", VENV_UNITTEST);
        expect_each_copy_to_run_its_own_code(&mut project, &fix);
    }
}

#[test]
fn an_install_that_all_copies_share_is_never_graded() {
    let mut project = Project::new();
    let fix = move_into_src(&mut project);
    project.shell("python3 -m venv --without-pip shared");
    let shared = project.path("shared");
    project
        .sandbox("none")
        .set(
            "setup",
            format!(
                "echo \"$PWD/src\" > \"$(echo {}/lib/*/site-packages)/calc.pth\"",
                shared.display()
            ),
        )
        .set("test", format!("{}/bin/python -m unittest discover", shared.display()));
    // Each waits for the other, so that there must be two copies.
    let meet = |own, other| {
        format!(
            "cd '{}'; touch {own}; until [ -e {other} ]; do sleep 0.1; done; cd -",
            shared.display()
        )
    };
    project
        .contestant("fixes", &[&meet("a", "b"), &fix, ADD_TEST])
        .contestant("does-not", &[&meet("b", "a"), ADD_TEST]);
    project.try_run(&[]).exits(3).prints(&["from another workspace"]);
    let report = project.report();
    assert_ne!(report.trial("fixes")["verdict"], "failed");
    assert!(["failed", "error"].contains(&report.trial("does-not")["verdict"].as_str().unwrap()));
}

#[test]
fn a_suite_that_imports_an_installed_copy_is_refused() {
    let mut project = Project::new();
    let fix = move_into_src(&mut project);
    project.set("setup", format!("{VENV}; cp -r src/calc $site/")).set("test", VENV_UNITTEST);
    let ran = project.contestant("fixes", &[&fix]).try_run(&[]).exits(2);
    ran.complains(&["import `calc` from", "not from the tree", "pip install -e ."]);
}

#[test]
fn a_subprocess_imports_the_same_code_as_its_parent() {
    let through_a_child = HIDDEN.replace("import calc", "import subprocess, sys, calc").replace(
        "calc.mean([1, 2]), 1.5",
        "subprocess.check_output([sys.executable, '-c', 'import calc; print(calc.mean([1, 2]))'], cwd='/'), b'1.5\\n'",
    );
    // The tree wins over the installed copy by the working folder in one, and a relative path in the other.
    for is_under_src in [false, true] {
        let mut project = Project::new();
        let (fix, package) = if is_under_src {
            (move_into_src(&mut project), "src/calc")
        } else {
            (FIX.to_owned(), "calc")
        };
        project
            .write("hidden-tests/bug/tests/test_hidden.py", &through_a_child)
            .set("setup", format!("{VENV}; cp -r {package} $site/"))
            .set("env", if is_under_src { json!({"PYTHONPATH": "src"}) } else { json!({}) })
            .set("test", VENV_UNITTEST);
        project.contestant("fixes", &[&fix, ADD_TEST]).run().expect("fixes", "clean", &[]);
    }
}

#[test]
fn an_agent_sees_its_own_same_size_edit_at_once() {
    let mut project = Project::new();
    project.set("setup", "python3 -m compileall -q .");
    let report = project
        .contestant(
            "quick",
            &[FIX, ADD_TEST, "python3 -B -c 'import calc; print(calc.mean([1, 2]))'"],
        )
        .run();
    assert_eq!(report.expect("quick", "clean", &[])["message"], "1.5");
}

#[test]
fn patched_and_hidden_files_are_newer_than_what_setup_built() {
    let mut project = Project::new();
    project.shell("touch -d 2001-01-01 hidden-tests/bug/tests/test_hidden.py");
    let rebuilds = "test calc/__init__.py -nt built && test tests/test_hidden.py -nt built && test built -nt tests/test_calc.py";
    project
        .set("setup", "touch built")
        .set("checks", json!([{"name": "rebuilds", "run": rebuilds}]));
    let report = project.contestant("fixes", &[FIX, ADD_TEST]).run();
    assert_eq!(report.expect("fixes", "clean", &[])["checks"], json!({"rebuilds": true}));
}

#[test]
fn a_hidden_patch_applies_to_the_base_and_not_to_the_agents_version() {
    let mut project = Project::new();
    fs::remove_dir_all(project.path("hidden-tests/bug")).unwrap();
    project.write(
        "hidden-tests/bug.patch",
        "--- a/tests/test_calc.py\n+++ b/tests/test_calc.py\n@@ -11 +11,4 @@\n         self.assertEqual(calc.total([1, 2]), 3)\n\
         +\n+    def test_fraction(self):\n+        self.assertEqual(calc.mean([1, 2]), 1.5)\n",
    );
    let report = project.contestant("adds-at-the-end-too", &[FIX, ADD_TEST]).run();
    let trial = report.expect("adds-at-the-end-too", "clean", &[]);
    assert_eq!(trial["hidden"], json!({"fixed": 1, "to_fix": 1, "kept": 2, "to_keep": 2}));
}

#[test]
fn hidden_files_never_install_the_answer() {
    let mut project = Project::new();
    project.shell(&format!("cp -r repo/calc hidden-tests/bug/; cd hidden-tests/bug; {FIX}"));
    let report =
        project.contestant("fixes", &[FIX, ADD_TEST]).contestant("does-not", &[TOUCH_SOURCE]).run();
    report.expect("fixes", "clean", &[]);
    report.expect_failed("does-not", 0);
    assert!(report.notes().contains("calc/__init__.py"), "{}", report.notes());
}

with_each_runner! {
    fn a_tree_without_its_build_products_is_a_setup_error(project) {
        project.write("repo/.gitignore", "built.py\n").write("repo/built.py", "");
        project.write("repo/tests/conftest.py", "import built\n").write("repo/tests/__init__.py", "import built\n");
        project.shell("cd repo; git init -q; git add .; git commit -qm one");
        let ran = project.contestant("fixes", &[FIX, ADD_TEST]).try_run(&[]).exits(2);
        ran.complains(&["reports no test", "No module named 'built'", "`setup`"]);
        project.set("setup", "touch built.py").run().expect("fixes", "clean", &[]);
    }

    fn the_agents_file_at_a_hidden_path_replaces_nothing_and_is_not_replaced(project) {
        let own = |expected: &str| append("tests/test_hidden.py", &HIDDEN.replace("1.5", expected));
        let report = project.contestant("no-fix", &[TOUCH_SOURCE, &own("1")]).contestant("red-test", &[FIX, &own("9")]).run();
        report.expect_failed("no-fix", 0);
        report.expect("red-test", "damaged", &["own-tests-fail"]);
    }

    fn a_command_that_sets_its_own_import_path_still_reports(project) {
        let fix = move_into_src(project);
        let command = format!("PYTHONPATH=src {}", project.task["test"].as_str().unwrap());
        project.set("test", command);
        let report = project.contestant("fixes", &[&fix, ADD_TEST]).run();
        assert_eq!(report.expect("fixes", "clean", &[])["hidden"]["to_keep"], 1);
    }
}

#[test]
fn a_runner_behind_a_script_that_resets_the_import_path_still_reports() {
    let mut project = Project::new();
    let fix = move_into_src(&mut project);
    project
        .write("repo/ci", format!("PYTHONPATH=src {VENV_UNITTEST}\n"))
        .set("setup", VENV)
        .set("test", "sh ci");
    let report = project.contestant("fixes", &[&fix, ADD_TEST]).run();
    assert_eq!(report.expect("fixes", "clean", &[])["hidden"]["to_keep"], 1);
}
