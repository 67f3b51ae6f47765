//! The `setup` and `test` that `arena new` guesses.

use super::{commit, draft, new};
use crate::project::Project;

const PYTEST: (&str, &str) = ("tests/test_a.py", "def test_a(): ...\n");
const UNITTEST: (&str, &str) = ("tests/test_a.py", "import unittest\n");
const PIP: &str = "python3 -m venv .venv && .venv/bin/pip install --quiet";
const NPM: &str = "npm install --no-save --no-audit --no-fund";

fn with_files(files: &[(&str, &str)]) -> Project {
    let mut project = Project::bare("");
    for (path, text) in files {
        project.write(&format!("repo/{path}"), text);
    }
    project
}

/// The lines of the task from its commands to its comments.
fn commands(project: &Project) -> String {
    project.read("tasks/a.yaml").split("\n\n").nth(1).unwrap().to_owned()
}

fn guess(files: &[(&str, &str)]) -> String {
    let project = with_files(files);
    new(&project, "a", &["--no-check"]).exits(0);
    commands(&project)
}

fn guess_for_fix(files: &[(&str, &str)], changes: &[(&str, &str)]) -> String {
    let mut project = with_files(files);
    project.shell("git init -q repo");
    commit(&project, "Start");
    for (path, text) in changes {
        project.write(&format!("repo/{path}"), text);
    }
    commit(&project, "Fix");
    draft(&project, "a", "HEAD").exits(0);
    commands(&project)
}

#[test]
fn python_gets_what_its_tests_need_wherever_that_is_written() {
    let pyproject =
        |rest: &str| format!("[project]\nname = 'my-lib'\ndependencies = ['x']\n{rest}");
    let poetry = "[tool.poetry]\npackage-mode = false\n[tool.poetry.dependencies]\npython = '^3.9'\n\
                  x = '^1.2'\n[tool.poetry.group.dev.dependencies]\npytest = '*'\nruff = '*'\n";
    let cases: [(&[(&str, &str)], &str); 9] = [
        (
            &[("pyproject.toml", &pyproject("optional-dependencies.test = ['pytest']"))],
            "-e '.[test]'",
        ),
        (
            &[("pyproject.toml", &pyproject("optional-dependencies.dev = ['mypy', 'y>=2']"))],
            "-e . pytest 'y>=2'",
        ),
        (
            &[(
                "pyproject.toml",
                &pyproject(
                    "[dependency-groups]\ntests = ['My_Lib[a]', {include-group = 'b'}]\nb = ['y']",
                ),
            )],
            "-e '.[a]' pytest y",
        ),
        (
            &[("pyproject.toml", &pyproject("[tool.pytest.ini_options]\naddopts = '--cov'"))],
            "-e . pytest pytest-cov",
        ),
        (&[("pyproject.toml", poetry)], "pytest 'x>=1.2,==1.*'"),
        (&[("setup.py", "setup(extras_require={'testing': ['pytest']})")], "-e '.[testing]'"),
        (
            &[
                ("setup.py", ""),
                ("tox.ini", "[testenv]\ndeps =\n  y\n  py27: z\n  flake8\nextras = a, b\n"),
            ],
            "-e '.[a,b]' pytest y",
        ),
        (
            &[("setup.py", ""), ("requirements/tests.txt", "pytest==8")],
            "-e . -r requirements/tests.txt",
        ),
        (
            &[("requirements.txt", "x"), ("requirements-dev.txt", "pytest")],
            "-r requirements-dev.txt -r requirements.txt",
        ),
    ];
    for (files, install) in cases {
        let expected = format!("setup: {PIP} {install}\ntest: .venv/bin/python -m pytest tests");
        assert_eq!(guess(&[files, &[PYTEST]].concat()), expected);
    }
}

#[test]
fn plain_python_needs_no_setup_and_django_has_its_own_runner() {
    let package =
        [("pyproject.toml", "[project]\nname = 'a'"), ("src/a/__init__.py", ""), UNITTEST];
    assert_eq!(
        guess(&package),
        "test: python3 -m unittest discover -s tests\nenv:\n  PYTHONPATH: src"
    );
    assert_eq!(
        guess(&[("site/manage.py", ""), ("site/shop/tests.py", "class A(TestCase): ...")]),
        format!("setup: cd site && {PIP} django\ntest: cd site && .venv/bin/python manage.py test")
    );
}

#[test]
#[ignore = "needs uv"]
fn a_project_locked_by_uv_is_synced_by_it() {
    let pyproject = "[project]\nname = 'a'\n[dependency-groups]\ntest = ['pytest']\n";
    assert_eq!(
        guess(&[("pyproject.toml", pyproject), ("uv.lock", ""), PYTEST]),
        "setup: uv sync --quiet --frozen --group test\ntest: .venv/bin/python -m pytest tests"
    );
}

#[test]
fn a_test_script_loses_its_linters_and_keeps_its_build() {
    for (scripts, test) in [
        (r#""test": "jest""#, "npm test"),
        (r#""test": "standard && mocha -R dot""#, "npx mocha -R dot"),
        (r#""pretest": "eslint .", "test": "npm run only", "only": "tape t/*.js""#, "npm run only"),
        (
            r#""test": "nyc --lines 100 tape 't/*.js' | tap-spec", "posttest": "x""#,
            "npx tape 't/*.js'",
        ),
        (r#""test": "xo && ava && tsd""#, "npx ava --tap"),
        (r#""test": "yarn build && TZ=UTC mocha", "build": "tsc""#, "npx tsc && TZ=UTC npx mocha"),
        (
            r#""test": "run-s test:*", "test:types": "tsc", "test:unit": "vitest run""#,
            "npm run test:unit",
        ),
        (r#""test": "npm run unit -- --ci --coverage", "unit": "jest""#, "npx jest --ci"),
        (r#""test": "echo \"Error: no test specified\" && exit 1""#, "node --test"),
    ] {
        let manifest = format!(r#"{{"scripts": {{{scripts}}}}}"#);
        let files = [("package.json", manifest.as_str()), ("test/a.js", "require('node:test')")];
        assert_eq!(guess(&files), format!("test: {test}"), "{scripts}");
    }
}

#[test]
fn javascript_is_installed_by_the_manager_that_locked_it() {
    let manifest = ("package.json", r#"{"devDependencies": {"mocha": "1"}}"#);
    for (lock, text, install) in [
        ("package-lock.json", "", format!("setup: {NPM}\n")),
        ("README.md", "", format!("{NPM} || {NPM} --force\n")),
        ("pnpm-lock.yaml", "", " install --no-frozen-lockfile\n".to_owned()),
        ("yarn.lock", "", " install --pure-lockfile\n".to_owned()),
        ("yarn.lock", "__metadata:", "corepack yarn install".to_owned()),
    ] {
        let guessed = guess(&[manifest, (lock, text), ("test/a.js", "")]);
        assert!(guessed.contains(&install) && guessed.contains("test: npx mocha"), "{guessed}");
    }
}

#[test]
fn build_tools_are_known_by_their_files() {
    let cases: [(&[(&str, &str)], &str); 7] = [
        (
            &[("Cargo.toml", "[workspace]\nmembers = ['a']"), ("a/src/lib.rs", "")],
            "test: cargo test --workspace",
        ),
        (&[("go.mod", ""), ("a_test.go", ""), ("Makefile", "test:")], "test: go test ./..."),
        (
            &[("pom.xml", ""), ("a/pom.xml", ""), ("a/src/test/java/ATest.java", "")],
            "test: mvn -B test",
        ),
        (&[("build.gradle.kts", ""), ("src/test/java/ATest.java", "")], "test: gradle test"),
        (
            &[
                ("build.gradle", ""),
                ("gradlew", ""),
                ("gradle/wrapper/gradle-wrapper.jar", ""),
                ("A.kt", ""),
            ],
            "test: sh ./gradlew test",
        ),
        (
            &[("Makefile", "test := a\nall check: a\n"), ("a.c", ""), ("tools/a.py", "")],
            "test: make check",
        ),
        (&[("a.c", "")], "# test: the command that runs the whole suite"),
    ];
    for (files, expected) in cases {
        assert_eq!(guess(files), expected);
    }
}

#[test]
fn the_hidden_tests_choose_the_project_and_get_their_packages_and_features() {
    let pyproject =
        |tests| format!("[project]\nname = 'a'\noptional-dependencies.test = [{tests}]\n");
    let (before, after) = (pyproject("'pytest'"), pyproject("'pytest', 'y'"));
    let both = [("pyproject.toml", before.as_str()), ("Cargo.toml", "[features]\nz = []"), PYTEST];
    let guessed =
        guess_for_fix(&both, &[("pyproject.toml", &after), ("tests/test_b.py", "import y")]);
    assert!(guessed.starts_with(&format!("setup: {PIP} -e '.[test]' y\n")), "{guessed}");
    let gated = ("tests/z.rs", "#![cfg(feature = \"z\")]\n#[test]\nfn z() {}\n");
    assert_eq!(guess_for_fix(&both, &[gated]), "test: cargo test --features z");

    let workspace = [
        ("package.json", r#"{"workspaces": ["packages/*"]}"#),
        ("package-lock.json", ""),
        ("packages/a/package.json", r#"{"scripts": {"test": "jest"}}"#),
    ];
    let manifest = r#"{"scripts": {"test": "jest"}, "devDependencies": {"y": "^2", "z": "1"}}"#;
    let changes = [
        ("packages/a/package.json", manifest),
        ("packages/a/a.test.js", "require('y'); it('a', () => {})"),
    ];
    assert_eq!(
        guess_for_fix(&workspace, &changes),
        format!(
            "setup: cd packages/a && cd ../../ && {NPM} 'y@^2'\ntest: cd packages/a && npm test"
        )
    );
}
