//! Python: a virtual environment in the tree, and the runner that the tests are written for.

mod requirements;

use std::collections::BTreeSet;

use super::{Commands, Ecosystem, Project, is_installed, quoted, toml_at, toml_strings};
use crate::syntax::text::file_name;
use crate::text;
use requirements::{Needs, name_of};

pub const PYTHON: Ecosystem = Ecosystem {
    endings: &["py"],
    manifests: &[
        "pyproject.toml",
        "setup.py",
        "setup.cfg",
        "manage.py",
        "tox.ini",
        "requirements.txt",
        "Pipfile",
    ],
    nests: false,
    guess,
};

/// What the tests or their settings may use with no manifest saying so, and the sign of each.
const UNDECLARED: &[(&str, &str)] = &[
    ("pytest-cov", r"addopts[^\]]*--cov\b"),
    ("pytest-xdist", r#"addopts[^\]]*[\s"'](-n ?(auto|\d|")|--numprocesses|--dist\b)"#),
    ("pytest-timeout", r"addopts[^\]]*--timeout|mark\.timeout"),
    ("pytest-asyncio", r"asyncio_mode|mark\.asyncio"),
    ("pytest-django", r"(?m)^DJANGO_SETTINGS_MODULE\s*=|mark\.django_db"),
    ("pytest-mock", r"def test\w*\([^)]*\bmocker\b"),
    ("hypothesis", r"(?m)^(from|import) hypothesis\b"),
    ("freezegun", r"(?m)^(from|import) freezegun\b"),
    ("mock", r"(?m)^(from|import) mock\b"),
];
const SETTINGS: &[&str] = &["pytest.ini", "pytest.toml", "pyproject.toml", "setup.cfg", "tox.ini"];
/// Enough of a large suite to see how it is written.
const MOST_TESTS_READ: usize = 300;

fn guess(project: &Project<'_>) -> Option<Commands> {
    let is_test = |path: &&String| {
        crate::syntax::language_of(path)
            .is_some_and(|it| it.name() == "python" && it.is_test_name(file_name(path)))
            && !crate::syntax::is_test_data(path)
    };
    let tests: Vec<&String> = project.paths.iter().filter(is_test).collect();
    if tests.is_empty() && !PYTHON.manifests.iter().any(|name| project.has(name)) {
        return None;
    }
    let conftests = project.paths.iter().filter(|path| file_name(path) == "conftest.py");
    let hidden = project.hidden().map(|(path, _)| path).filter(|path| is_test(&path));
    let sample =
        hidden.chain(conftests.chain(tests.iter().copied().take(MOST_TESTS_READ)).cloned());
    let code: String = sample.map(|path| project.read(&path) + "\n").collect();
    let settings: String = SETTINGS.iter().map(|name| project.read(name) + "\n").collect();

    let mut needs = Needs::of(project);
    let later = Needs::of(&project.fixed()).all_for_tests(&project.fixed());
    let known: BTreeSet<String> =
        needs.all_for_tests(project).iter().map(|it| name_of(it)).collect();
    // A contestant would not know to add what only the hidden tests import.
    needs.packages.extend(later.into_iter().filter(|it| !known.contains(&name_of(it))));

    let is_for_pytest = text::pattern(
        r"(?m)^\s*(import|from) pytest\b|^(async )?def test|^class Test\w*(\(object\))?:",
    );
    let wants_pytest = is_for_pytest.is_match(&code)
        || text::pattern(r"(?m)^\[(tool[.:])?pytest").is_match(&settings)
        || project.paths.iter().any(|path| file_name(path) == "conftest.py")
        || known.contains("pytest");
    let script = ["runtests.py", "tests/runtests.py"].into_iter().find(|it| project.has(it));
    let django = if project.has("manage.py") { Some("manage.py test") } else { script };
    let django = django.filter(|_| !wants_pytest);
    let is_installed_project = needs_installing(project);
    let needs_environment =
        is_installed_project || wants_pytest || django.is_some() || !needs.is_empty();
    let runner = match django {
        Some(django) => django.to_owned(),
        // It runs unittest's tests too, and finds them with less ado.
        None if needs_environment => pytest(project, &tests, &settings),
        None => unittest(project, &tests),
    };
    let mut wanted = Vec::from_iter(runner.starts_with("-m pytest").then_some("pytest"));
    wanted.extend(project.has("manage.py").then_some("django").filter(|_| !is_installed_project));
    let signs = [settings, code].concat();
    let used = UNDECLARED.iter().filter(|(_, sign)| text::pattern(sign).is_match(&signs));
    wanted.extend(used.map(|(package, _)| *package));
    let is_own = |name: &str| {
        project.has(&format!("{name}.py")) || project.has(&format!("{name}/__init__.py"))
    };
    wanted.retain(|name| !known.contains(*name) && !is_own(name));
    needs.packages.extend(wanted.into_iter().map(str::to_owned));

    let is_below_src =
        project.paths.iter().any(|path| path.starts_with("src/") && path.ends_with(".py"));
    let setup = if project.has("uv.lock") && is_installed("uv") {
        Some(with_uv(project, &needs))
    } else {
        (is_installed_project || !needs.is_empty()).then(|| with_pip(&needs, is_installed_project))
    };
    let python = if setup.is_some() { ".venv/bin/python" } else { "python3" };
    let env = (is_below_src && !is_installed_project).then(|| ("PYTHONPATH", "src".to_owned()));
    Some(Commands { setup, test: Some(format!("{python} {runner}")), env: Vec::from_iter(env) })
}

/// A plain package with no dependencies runs from the tree, which spares a build and the network.
fn needs_installing(project: &Project<'_>) -> bool {
    let pyproject = project.toml("pyproject.toml");
    let at = |keys: &[&str]| toml_at(&pyproject, keys);
    if project.has("setup.py") {
        return true;
    }
    if !requirements::is_package(project) {
        return false;
    }
    let name = at(&["project", "name"]).and_then(toml_edit::Item::as_str).unwrap_or_default();
    let module = name_of(name).replace('-', "_");
    let is_at = |folder: &&str| {
        project.has(&format!("{folder}{module}.py"))
            || project.has(&format!("{folder}{module}/__init__.py"))
    };
    let asks_for_metadata =
        text::pattern(r"importlib[._]metadata|importlib import metadata|pkg_resources");
    let is_compiled =
        |path: &String| [".c", ".cpp", ".pyx", ".rs"].iter().any(|it| path.ends_with(it));
    let mut modules = project.paths.iter().filter(|path| path.ends_with(".py"));
    !["", "src/"].iter().any(is_at)
        || !toml_strings(at(&["project", "dependencies"])).is_empty()
        || ["dynamic", "scripts", "entry-points", "optional-dependencies"]
            .iter()
            .any(|key| at(&["project", key]).is_some())
        || project.paths.iter().any(is_compiled)
        || modules.any(|path| asks_for_metadata.is_match(&project.read(path)))
}

fn with_pip(needs: &Needs, is_installed_project: bool) -> String {
    let mut words = vec!["python3 -m venv .venv && .venv/bin/pip install --quiet".to_owned()];
    if is_installed_project {
        let extras = Vec::from_iter(needs.extras.iter().cloned()).join(",");
        let target = if extras.is_empty() { ".".to_owned() } else { format!(".[{extras}]") };
        words.push(format!("-e {}", quoted(&target)));
    }
    words.extend(needs.files.iter().map(|file| format!("-r {}", quoted(file))));
    words.extend(needs.packages.iter().map(|package| quoted(package)));
    words.join(" ")
}

/// `--frozen` keeps uv from rewriting the lock file for another index.
fn with_uv(project: &Project<'_>, needs: &Needs) -> String {
    let mut words = vec!["uv sync --quiet --frozen".to_owned()];
    words.extend(needs.extras.iter().map(|extra| format!("--extra {}", quoted(extra))));
    words.extend(needs.groups.iter().map(|group| format!("--group {}", quoted(group))));
    let synced = Needs::synced_by_uv(project, needs);
    let files = needs.files.iter().filter(|file| *file != "requirements.txt");
    let others = needs.packages.iter().filter(|package| !synced.contains(&name_of(package)));
    let rest: Vec<String> = files
        .map(|file| format!("-r {}", quoted(file)))
        .chain(others.map(|it| quoted(it)))
        .collect();
    if !rest.is_empty() {
        words.push(format!("&& uv pip install --quiet {}", rest.join(" ")));
    }
    words.join(" ")
}

fn pytest(project: &Project<'_>, tests: &[&String], settings: &str) -> String {
    let is_unusual = |path: &&&String| ["test.py", "tests.py"].contains(&file_name(path));
    let mut command = "-m pytest".to_owned();
    let is_wanted = |path: &&String| project.read(path).contains("def test");
    if tests.iter().filter(is_unusual).any(is_wanted) && !settings.contains("python_files") {
        command.push_str(" -o 'python_files=test*.py *_test.py'");
    }
    // Examples and scripts beside the suite may not even import.
    let is_stray = |path: &str| {
        ["doc", "example", "script", "bench", "tool"].iter().any(|start| path.starts_with(start))
    };
    if let Some(folder) =
        test_folder(project, tests, is_stray).filter(|_| !settings.contains("testpaths"))
    {
        command = format!("{command} {folder}");
    }
    command
}

fn unittest(project: &Project<'_>, tests: &[&String]) -> String {
    let mut command = "-m unittest discover".to_owned();
    match test_folder(project, tests, |_| false) {
        Some(folder) if !project.has(&format!("{folder}/__init__.py")) => {
            command = format!("{command} -s {folder}");
        }
        None if !tests.is_empty() && tests.iter().all(|path| path.starts_with("src/")) => {
            command.push_str(" -s src");
        }
        _ => {}
    }
    if tests.iter().any(|path| !file_name(path).starts_with("test")) {
        command.push_str(" -p '*test*.py'");
    }
    command
}

/// The folder that holds all of the tests.
fn test_folder(
    project: &Project<'_>,
    tests: &[&String],
    is_stray: impl Fn(&str) -> bool,
) -> Option<&'static str> {
    ["tests", "test", "testing"].into_iter().find(|folder| {
        project.had_folder(folder)
            && tests.iter().all(|path| path.starts_with(&format!("{folder}/")) || is_stray(path))
    })
}
