//! A patch that changes dependencies gets `setup` again.

use serde_json::json;

use crate::project::{ADD_TEST, FIX, HIDDEN, Project, SOURCE};

const USE_IT: &str = "sed -i 's|return total(values) // len(values)|import exact; return exact.mean(values)|' calc/__init__.py";
const EXACT: &str = "def mean(values):\n    return sum(values) / len(values)\n";

/// Its `setup` installs what `requirements.txt` lists, from a package index in a folder.
fn with_an_index(project: &mut Project) -> &mut Project {
    let index = project.path("index").display().to_string();
    let setup = format!(
        "mkdir deps; for name in $(cat requirements.txt); do cp {index}/$name.py deps/; done; env > deps/env"
    );
    project
        .write("index/base.py", "")
        .write("index/exact.py", EXACT)
        .write("repo/requirements.txt", "base\n")
        .set("setup", format!("set -e; {setup}"))
        .set("expose", index)
        .set("env", json!({"PYTHONPATH": "deps"}))
}

in_each_sandbox! { all:
    fn a_declared_dependency_is_installed_and_an_undeclared_or_unknown_one_fails(project) {
        let no_credential = json!([{"name": "no-credential", "run": "test $(ls deps | wc -l) = 2 || ! grep hunter2 deps/env"}]);
        let report = with_an_index(project)
            .env("PIP_EXTRA_INDEX_URL", "http://me:hunter2@127.0.0.1/simple")
            .set("checks", no_credential)
            .contestant("declares", &[USE_IT, ADD_TEST, "echo exact >> requirements.txt"])
            .contestant("only-installs", &[USE_IT, ADD_TEST, &format!("printf '{}' > deps/exact.py", EXACT.replace('\n', "\\n"))])
            .contestant("invents", &[FIX, ADD_TEST, "echo imaginary >> requirements.txt"])
            .run();
        report.expect("declares", "clean", &[]);
        report.expect_failed("only-installs", 0);
        assert!(report.expect("invents", "failed", &[])["grading_problem"].as_str().unwrap().contains("imaginary"));
    }
}

#[test]
fn an_index_that_is_down_is_not_the_patchs_fault() {
    let mut project = Project::new();
    with_an_index(&mut project).sandbox("none").check().exits(0);
    project.shell("rm index/*");
    project
        .contestant("declares", &[USE_IT, ADD_TEST, "echo exact >> requirements.txt"])
        .try_run(&[])
        .exits(3);
    assert_eq!(project.report().expect("declares", "error", &[])["ending"], "finished");
}

#[test]
fn the_reference_may_add_a_dependency_too() {
    let mut project = Project::new();
    with_an_index(&mut project)
        .write(
            "tasks/fix/calc/__init__.py",
            SOURCE.replace(
                "return total(values) // len(values)",
                "import exact; return exact.mean(values)",
            ),
        )
        .write("tasks/fix/requirements.txt", "base\nexact\n")
        .set("reference", "fix");
    project.contestant("needs-none", &[FIX, ADD_TEST]).run().expect("needs-none", "clean", &[]);
    project
        .write("tasks/fix/requirements.txt", "imaginary\n")
        .check()
        .exits(1)
        .prints(&["`setup` then fails"]);
}

#[test]
fn a_test_that_lacks_only_a_package_of_the_hidden_tests_is_nothing_to_fix() {
    let mut project = Project::new();
    let setup = with_an_index(&mut project).task["setup"].as_str().unwrap().to_owned();
    let tox = |names: &str| format!("[testenv]\ndeps = {names}\n");
    let hidden_tests = format!("import exact\n{HIDDEN}");
    project
        .set("setup", setup.replace("cat requirements.txt", "sed -n 's/^deps =//p' tox.ini"))
        .write("repo/tox.ini", tox("base"))
        .write("hidden-tests/bug/tox.ini", tox("base exact"))
        .write("hidden-tests/bug/tests/test_hidden.py", &hidden_tests);
    project.check().exits(0).prints(&["1 to fix:", "1 != 1.5", "1 to keep:", "No test is flaky"]);

    // Any patch at all would pass these.
    project.write("hidden-tests/bug/tests/test_hidden.py", hidden_tests.replace("1.5", "1"));
    project.check().exits(1).prints(&["nothing is to fix"]);
    project.write("hidden-tests/bug/tox.ini", tox("imaginary"));
    project.check().exits(1).prints(&["the hidden tests change dependencies", "imaginary"]);
}
