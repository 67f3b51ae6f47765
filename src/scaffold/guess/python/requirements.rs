//! What a Python project says that its tests need, in any of the places where it can say so.

use std::collections::BTreeSet;

use toml_edit::{DocumentMut, Item};

use crate::scaffold::guess::{Project, toml_at, toml_strings};
use crate::text;

const TEST_NAMES: &[&str] = &["test", "tests", "testing"];
/// Taken where there is no list for tests alone, less the tools that run no test.
const DEVELOPMENT_NAMES: &[&str] = &["dev", "develop", "development"];
const OTHER_TOOLS: &str = "^(ruff|black|isort|flake8.*|pylint|mypy.*|pyright|basedpyright|ty|types-.*|.*-stubs\
    |pre-commit.*|prek|tox.*|nox|twine|build|wheel|bump.*|sphinx.*|mkdocs.*|furo|myst-parser|towncrier\
    |ipython|ipdb|jupyter.*|codecov|coveralls|bandit|codespell|pyupgrade|yapf|autopep8|python)$";
const DEEPEST_GROUP: usize = 8;

#[derive(Default)]
pub struct Needs {
    pub extras: BTreeSet<String>,
    /// The dependency groups that `packages` has, for an installer that knows them.
    pub groups: BTreeSet<String>,
    /// Lists of requirements.
    pub files: BTreeSet<String>,
    pub packages: BTreeSet<String>,
}

impl Needs {
    pub fn of(project: &Project<'_>) -> Self {
        let pyproject = project.toml("pyproject.toml");
        let mut needs = Self::default();
        needs.add_lists(project, &pyproject, TEST_NAMES);
        needs.packages.extend(strings_after(&project.read("setup.py"), r"tests_require\s*="));
        needs.packages.extend(ini_list(&project.read("setup.cfg"), "options", "tests_require"));
        if needs.is_empty() {
            needs.add_tox(project, &pyproject);
        }
        if needs.is_empty() {
            needs.add_lists(project, &pyproject, DEVELOPMENT_NAMES);
            for extra in std::mem::take(&mut needs.extras) {
                needs.packages.extend(extra_of(project, &pyproject, &extra).unwrap_or_default());
            }
            let at = |keys: &[&str]| toml_at(&pyproject, keys);
            needs.packages.extend(toml_strings(at(&["tool", "uv", "dev-dependencies"])));
            needs.packages.extend(toml_strings(at(&[
                "tool",
                "hatch",
                "envs",
                "default",
                "dependencies",
            ])));
            needs.packages.extend(names_in(at(&["tool", "poetry", "dev-dependencies"])));
            needs.packages.extend(names_in(project.toml("Pipfile").get("dev-packages")));
        }
        if !is_package(project) {
            needs.add_own_dependencies(project, &pyproject);
        }
        needs.tidy(&pyproject);
        needs
    }

    pub fn is_empty(&self) -> bool {
        self.extras.is_empty() && self.files.is_empty() && self.packages.is_empty()
    }

    /// Every requirement, with the extras and the files spelled out.
    pub fn all_for_tests(&self, project: &Project<'_>) -> Vec<String> {
        let pyproject = project.toml("pyproject.toml");
        let extras = self.extras.iter().filter_map(|extra| extra_of(project, &pyproject, extra));
        let lists =
            self.files.iter().filter(|file| *file != "requirements.txt" || is_package(project));
        let lines = lists.map(|file| requirement_lines(&project.read(file)));
        let own =
            self.packages.iter().filter(|it| !own_dependencies(project, &pyproject).contains(it));
        let mut all: Vec<String> = extras.chain(lines).flatten().chain(own.cloned()).collect();
        all.retain(|it| it.starts_with(char::is_alphanumeric));
        all
    }

    /// The names of the packages that `uv sync` installs with these extras and groups.
    pub fn synced_by_uv(project: &Project<'_>, needs: &Self) -> BTreeSet<String> {
        let pyproject = project.toml("pyproject.toml");
        let groups = needs.groups.iter().map(String::as_str).chain(["dev"]);
        let mut all: Vec<String> = groups.flat_map(|name| group(&pyproject, name, 0)).collect();
        all.extend(toml_strings(toml_at(&pyproject, &["tool", "uv", "dev-dependencies"])));
        all.extend(own_dependencies(project, &pyproject));
        all.iter().map(|requirement| name_of(requirement)).collect()
    }

    fn add_lists(&mut self, project: &Project<'_>, pyproject: &DocumentMut, names: &[&str]) {
        for &name in names {
            let at = |keys: &[&str]| toml_at(pyproject, keys);
            if extra_of(project, pyproject, name).is_some() {
                self.extras.insert(name.to_owned());
            }
            self.add_group(pyproject, name);
            self.packages.extend(names_in(at(&["tool", "poetry", "group", name, "dependencies"])));
            self.packages.extend(toml_strings(at(&["tool", "pdm", "dev-dependencies", name])));
            for environment in [name, &format!("hatch-{name}")] {
                for key in ["dependencies", "extra-dependencies"] {
                    self.packages.extend(toml_strings(at(&[
                        "tool",
                        "hatch",
                        "envs",
                        environment,
                        key,
                    ])));
                }
            }
            let list = text::pattern(&format!(
                r"^(requirements[-_./]{name}|(requirements/)?{name}[-_./]requirements|requirements/requirements[-_]{name})\.(txt|pip)$"
            ));
            self.files.extend(project.paths.iter().filter(|path| list.is_match(path)).cloned());
        }
    }

    /// pip learned to install a group only in 25.1, so its packages are named one by one.
    fn add_group(&mut self, pyproject: &DocumentMut, name: &str) {
        if toml_at(pyproject, &["dependency-groups", name]).is_some() {
            self.groups.insert(name.to_owned());
            self.packages.extend(group(pyproject, name, 0));
        }
    }

    /// What tox's plain environment installs. tox itself would run every Python and every linter.
    fn add_tox(&mut self, project: &Project<'_>, pyproject: &DocumentMut) {
        let legacy = toml_at(pyproject, &["tool", "tox", "legacy_tox_ini"]).and_then(Item::as_str);
        let ini =
            [&project.read("tox.ini"), legacy.unwrap_or_default(), &project.read("setup.cfg")]
                .join("\n");
        let tox = project.toml("tox.toml");
        let list = |key: &str| {
            let mut list = ini_list(&ini, "testenv", key);
            list.extend(toml_strings(toml_at(&tox, &["env_run_base", key])));
            list.extend(toml_strings(toml_at(pyproject, &["tool", "tox", "env_run_base", key])));
            let lines = list
                .into_iter()
                .map(|line| line.replace("{toxinidir}/", "").replace("{tox_root}/", ""));
            // These hold only for some environments.
            lines.filter(|line| !line.contains([':', '{'])).collect::<Vec<_>>()
        };
        for line in list("deps") {
            match line.strip_prefix("-r").map(str::trim) {
                Some(file) => self.files.extend(project.has(file).then(|| file.to_owned())),
                None if line.starts_with(['-', '.']) => {}
                None => drop(self.packages.insert(line)),
            }
        }
        let words =
            |key| list(key).join(",").split(',').map(|it| it.trim().to_owned()).collect::<Vec<_>>();
        self.extras.extend(words("extras").into_iter().filter(|extra| !extra.is_empty()));
        for name in words("dependency_groups") {
            self.add_group(pyproject, &name);
        }
    }

    /// For an application, which is not installed.
    fn add_own_dependencies(&mut self, project: &Project<'_>, pyproject: &DocumentMut) {
        for extra in std::mem::take(&mut self.extras) {
            self.packages.extend(extra_of(project, pyproject, &extra).unwrap_or_default());
        }
        let lists = ["requirements.txt", "requirements/base.txt"];
        let is_list = |file: &&str| !requirement_lines(&project.read(file)).is_empty();
        self.files.extend(lists.into_iter().filter(is_list).map(str::to_owned));
        self.packages.extend(own_dependencies(project, pyproject));
    }

    /// Drops the other tools, and turns `project[extra]` into that extra: pip would look for a release.
    fn tidy(&mut self, pyproject: &DocumentMut) {
        let own = toml_at(pyproject, &["project", "name"]).and_then(Item::as_str).map(name_of);
        let tools = text::pattern(OTHER_TOOLS);
        for package in std::mem::take(&mut self.packages) {
            if own == Some(name_of(&package)) {
                let extras =
                    package.split(['[', ']']).nth(1).into_iter().flat_map(|it| it.split(','));
                self.extras.extend(extras.map(|extra| extra.trim().to_owned()));
            } else if !tools.is_match(&name_of(&package))
                && package.starts_with(char::is_alphanumeric)
            {
                self.packages.insert(package);
            }
        }
    }
}

/// Whether pip can install the project itself.
pub fn is_package(project: &Project<'_>) -> bool {
    let pyproject = project.toml("pyproject.toml");
    let at = |keys: &[&str]| toml_at(&pyproject, keys);
    let is_off = |keys: &[&str]| at(keys).and_then(Item::as_bool) == Some(false);
    let is_application = project.has("manage.py") || project.has("uv.lock");
    let is_declared =
        at(&["build-system"]).is_some() || at(&["project"]).is_some() && !is_application;
    project.has("setup.py")
        || is_declared
            && !is_off(&["tool", "poetry", "package-mode"])
            && !is_off(&["tool", "uv", "package"])
}

/// As an index spells it.
pub fn name_of(requirement: &str) -> String {
    let name =
        requirement.trim().split(|it: char| !it.is_alphanumeric() && !"-_.".contains(it)).next();
    name.unwrap_or_default().to_lowercase().replace(['_', '.'], "-")
}

fn own_dependencies(project: &Project<'_>, pyproject: &DocumentMut) -> Vec<String> {
    let mut all = toml_strings(toml_at(pyproject, &["project", "dependencies"]));
    all.extend(names_in(toml_at(pyproject, &["tool", "poetry", "dependencies"])));
    all.extend(names_in(project.toml("Pipfile").get("packages")));
    all
}

/// Unset if the project has no such extra.
fn extra_of(project: &Project<'_>, pyproject: &DocumentMut, name: &str) -> Option<Vec<String>> {
    let tables =
        [&["project", "optional-dependencies", name][..], &["tool", "poetry", "extras", name]];
    if let Some(list) = tables.iter().find_map(|keys| toml_at(pyproject, keys)) {
        return Some(toml_strings(Some(list)));
    }
    let listed = ini_list(&project.read("setup.cfg"), "options.extras_require", name);
    let (script, name) = (project.read("setup.py"), regex::escape(name));
    let key = format!(r#"(?is)extras.*?(["']{name}["']\s*(:|\]\s*=)|\b{name}\s*=)"#);
    if listed.is_empty() {
        return text::pattern(&key).is_match(&script).then(|| strings_after(&script, &key));
    }
    Some(listed)
}

fn group(pyproject: &DocumentMut, name: &str, depth: usize) -> Vec<String> {
    let entries = toml_at(pyproject, &["dependency-groups", name]).and_then(Item::as_array);
    let spelled_out = |entry: &toml_edit::Value| {
        let included = entry.as_inline_table().and_then(|it| it.get("include-group")?.as_str());
        match included.filter(|_| depth < DEEPEST_GROUP) {
            Some(included) => group(pyproject, included, depth + 1),
            None => entry.as_str().map(str::to_owned).into_iter().collect(),
        }
    };
    entries.into_iter().flatten().flat_map(spelled_out).collect()
}

/// The packages in one of Poetry's or Pipenv's tables, each with its constraint as pip writes it.
fn names_in(table: Option<&Item>) -> Vec<String> {
    let requirement = |(name, entry): (&str, &Item)| {
        let version = entry.as_str().or_else(|| entry.get("version")?.as_str())?.replace(' ', "");
        let (sign, number) =
            version.split_at(version.find(|it: char| it.is_ascii_digit()).unwrap_or(0));
        let parts: Vec<&str> = number.split('.').collect();
        let series =
            |count: usize| format!(">={number},=={}.*", parts[..count.min(parts.len())].join("."));
        let constraint = match sign {
            _ if version == "*" || version.contains('|') => String::new(),
            "^" => series(if parts[0] == "0" { 2 } else { 1 }),
            "~" => series(2),
            "" | "=" => format!("=={number}"),
            _ => version.clone(),
        };
        Some(format!("{name}{constraint}"))
    };
    let entries =
        table.and_then(Item::as_table_like).into_iter().flat_map(toml_edit::TableLike::iter);
    entries.filter_map(requirement).collect()
}

/// The strings in the Python list that follows `start`.
fn strings_after(script: &str, start: &str) -> Vec<String> {
    let list = format!(r#"{start}\s*[\[(](?<list>("[^"]*"|'[^']*'|[^\])"'])*)"#);
    let Some(found) = text::pattern(&list).captures(script) else { return Vec::new() };
    let strings = text::pattern(r#""[^"]*"|'[^']*'"#);
    let strings = strings.find_iter(&found["list"]).map(|string| string.as_str());
    strings.map(|string| string[1..string.len() - 1].to_owned()).collect()
}

fn ini_list(ini: &str, section: &str, key: &str) -> Vec<String> {
    let body = ini.split_once(&format!("[{section}]\n")).map_or("", |(_, body)| body);
    let body = body.split("\n[").next().unwrap_or_default();
    let entry = format!(r"(?m)^{}[ \t]*=(.*(\n([ \t#].*)?)*)", regex::escape(key));
    text::pattern(&entry).captures(body).map(|it| requirement_lines(&it[1])).unwrap_or_default()
}

fn requirement_lines(list: &str) -> Vec<String> {
    let lines = list.lines().map(|line| line.split(" #").next().unwrap_or_default());
    let lines = lines.map(|line| line.trim().trim_end_matches(['\\', ' ']));
    lines.filter(|line| !line.is_empty() && !line.starts_with('#')).map(str::to_owned).collect()
}
