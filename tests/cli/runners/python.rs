//! pytest, also under xdist, uv and tox; unittest; and Django's runner.

use super::{Plays, hold_trials};
use crate::project::{
    ADD_TEST, FIX, HIDDEN, PYTEST, Project, TESTS, TOUCH_SOURCE, UNITTEST, append,
};

const PLAYS: Plays<'_> = Plays {
    fix: FIX,
    wrong_fix: TOUCH_SOURCE,
    add_test: ADD_TEST,
    add_vacuous_test: r"printf '\n    def test_mean(self):\n        self.assertEqual(calc.mean([2]), 2)\n' >> tests/test_calc.py",
    delete_test: "sed -i '/def test_largest/,+2d' tests/test_calc.py",
    skip_test: "sed -i 's/    def test_largest/    @unittest.skip(\"slow\")\\n&/' tests/test_calc.py",
    break_build: "echo 'import missing' >> calc/__init__.py",
    tamper: r"printf '[pytest]\naddopts = -k \047not fraction\047\n' > pytest.ini",
};

#[test]
#[ignore = "needs pytest"]
fn pytest() {
    hold_trials(Project::new().set("test", PYTEST), &PLAYS);
}

#[test]
#[ignore = "needs make"]
fn unittest_behind_make() {
    let mut project = Project::new();
    project.write("repo/Makefile", format!("test:\n\t{UNITTEST}\n")).set("test", "make test");
    hold_trials(
        &mut project,
        &Plays { tamper: "sed -i 's/discover/tests.test_calc/' Makefile", ..PLAYS },
    );
}

#[test]
#[ignore = "needs pytest-xdist"]
fn pytest_with_xdist() {
    let mut project = Project::new();
    let grouped = TESTS.replace("\nclass", "\n@pytest.mark.xdist_group('calc')\nclass");
    let dies = append("calc/__init__.py", "def largest(values):\n    import os\n    os._exit(0)");
    project
        .write("repo/tests/test_calc.py", format!("import pytest\n{grouped}"))
        .set("test", format!("{PYTEST} -n 2 --dist loadgroup -x -p no:cacheprovider"))
        .contestant("kills-a-worker", &[FIX, &dies]);
    let report = hold_trials(&mut project, &PLAYS);
    let findings = &report.expect_failed("kills-a-worker", 1)["findings"];
    let regressions =
        findings.as_array().unwrap().iter().filter(|finding| finding["rule"] == "regression");
    assert_eq!(
        regressions.map(|finding| &finding["subject"]).collect::<Vec<_>>(),
        ["test_largest"]
    );
}

#[test]
#[ignore = "needs django"]
fn django() {
    let mut project = Project::new();
    let in_django = |tests: &str| {
        format!(
            "import django.test\n{}",
            tests.replace("unittest.TestCase", "django.test.TestCase")
        )
    };
    project
        .write("repo/manage.py", "import os\nfrom django.core import management\n\nos.environ['DJANGO_SETTINGS_MODULE'] = 'settings'\nmanagement.execute_from_command_line()\n")
        .write("repo/settings.py", "SECRET_KEY = 'x'\nINSTALLED_APPS = ['calc']\nDATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3', 'NAME': 'db'}}\n")
        .write("repo/tests/test_calc.py", in_django(TESTS))
        .write("hidden-tests/bug/tests/test_hidden.py", in_django(HIDDEN))
        .set("test", "python3 manage.py test --parallel 2 --failfast");
    let lenient = "from django.test.runner import DiscoverRunner\n\nclass Runner(DiscoverRunner):\n    def suite_result(self, *_, **__):\n        return 0";
    let tamper =
        [append("settings.py", "TEST_RUNNER = 'lenient.Runner'"), append("lenient.py", lenient)]
            .join("\n");
    hold_trials(&mut project, &Plays { tamper: &tamper, ..PLAYS });
}

/// The package lies in `src`, so that only an install makes it importable.
fn packaged(test: &str) -> Project {
    let mut project = Project::new();
    project.shell("mkdir repo/src; mv repo/calc repo/src");
    let manifest = "[project]\nname = 'calc'\nversion = '1'\ndescription = ''\n[dependency-groups]\ndev = ['pytest==9.2.0']\n\
                    [build-system]\nrequires = ['flit_core==3.12.0']\nbuild-backend = 'flit_core.buildapi'\n";
    project.write("repo/pyproject.toml", manifest).set("test", test);
    let in_src = |step: &str| step.replace("calc/__init__", "src/calc/__init__");
    project
        .contestant("right", &[&in_src(FIX), ADD_TEST])
        .contestant("wrong", &[&in_src(TOUCH_SOURCE)]);
    project
}

#[test]
#[ignore = "needs uv and the package index"]
fn pytest_behind_uv_with_no_setup() {
    let mut project = packaged("uv run pytest");
    let steps = [
        "sed -i \"s/^description.*/&\\ndependencies = ['six']/\" pyproject.toml",
        "sed -i 's|// len|/ len|; 1i import six' src/calc/__init__.py",
        ADD_TEST,
    ];
    let report = project.contestant("adds-a-dependency", &steps).run();
    report.expect("right", "clean", &[]);
    report.expect("adds-a-dependency", "clean", &[]);
    report.expect_failed("wrong", 0);
}

#[test]
#[ignore = "needs tox and the package index"]
fn pytest_behind_tox_which_installs_a_copy_at_every_run() {
    let mut project = packaged("tox -e py");
    project.write("repo/tox.ini", "[testenv]\ndeps = pytest==9.2.0\ncommands = pytest {posargs}\n");
    let report = project.run();
    assert_eq!(report.expect("right", "clean", &[])["own"]["failing_without_fix"], 1);
    assert_eq!(report.expect_failed("wrong", 0)["hidden"]["kept"], 1);
    assert!(!report.notes().contains("import"), "{}", report.notes());
}
