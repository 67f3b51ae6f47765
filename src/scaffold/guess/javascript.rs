//! npm, pnpm and Yarn.

mod scripts;

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Commands, Ecosystem, Project, is_installed, quoted};
use crate::text;
use scripts::{from_scripts, local, reporting};

pub const JAVASCRIPT: Ecosystem = Ecosystem {
    endings: &["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx"],
    manifests: &["package.json"],
    nests: false,
    guess,
};

/// The runners that need no script to find their tests, or little of one.
const PLAIN_RUNNERS: &[&str] = &["vitest", "jest", "mocha", "ava", "tap", "tape"];
const LINTERS: &str = r"(^|/)(eslint(-.*)?|typescript-eslint|(neo|semi|ts-)?standard|snazzy|xo|jshint|jscs|tslint|prettier|tsd|dtslint|aud|evalmd|eclint|codecov|coveralls|karma(-.*)?|zuul|airtap|auto-changelog|semantic-release|standard-version|release-it|np)$|^@typescript-eslint/";
const INSTALL_SCRIPTS: &[&str] = &["preinstall", "install", "postinstall", "prepublish", "prepare"];

fn guess(project: &Project<'_>) -> Option<Commands> {
    let manifest = manifest_of(project);
    let Some(root) = installed_from(project) else {
        return uses_node_test(project).then(|| Commands::test("node --test"));
    };
    let manager = Manager::of(&root);
    let test = from_scripts(&manifest).or_else(|| {
        let has = |runner: &&str| manifest["devDependencies"][runner].is_string();
        let runner = PLAIN_RUNNERS.iter().copied().find(has).map(|runner| match runner {
            "tape" => "npx tape 'test/**/*.js'".to_owned(),
            runner => local(&reporting(runner)),
        });
        runner.or_else(|| uses_node_test(project).then(|| "node --test".to_owned()))
    })?;

    let (own, fixed) = (packages(&manifest), manifest_of(&project.fixed()));
    // A contestant would not know to add what only the hidden tests import.
    let tests: String = project.hidden().map(|(path, _)| project.read(&path)).collect();
    let wanted = fixed["devDependencies"].as_object().into_iter().flatten();
    let wanted = wanted.filter(|(name, _)| !own.contains(*name) && imports(&tests, name));
    let added: Vec<String> = wanted
        .map(|(name, version)| quoted(&format!("{name}@{}", version.as_str().unwrap_or("*"))))
        .collect();
    let is_workspace = root.folder != project.folder || !manifest["workspaces"].is_null();
    let is_needed = is_workspace || !own.is_empty() || !added.is_empty();
    let depth = project.folder[root.folder.len()..].matches('/').count();
    let install = manager.install(&root, &added);
    let setup =
        if depth == 0 { install } else { format!("cd {} && {install}", "../".repeat(depth)) };
    // arena starts the tests with Node.js, which finds packages only in node_modules.
    let linker =
        (manager == Manager::Berry).then(|| ("YARN_NODE_LINKER", "node-modules".to_owned()));
    Some(Commands {
        setup: is_needed.then_some(setup),
        test: Some(test),
        env: Vec::from_iter(linker),
    })
}

fn manifest_of(project: &Project<'_>) -> Value {
    serde_json::from_str(&project.read("package.json")).unwrap_or_default()
}

fn packages(manifest: &Value) -> BTreeSet<String> {
    let kinds = ["dependencies", "devDependencies", "peerDependencies", "optionalDependencies"];
    let lists = kinds.iter().filter_map(|kind| manifest[kind].as_object());
    lists.flat_map(|list| list.keys().cloned()).collect()
}

fn imports(code: &str, package: &str) -> bool {
    text::pattern(&format!(r#"["']{}["'/]"#, regex::escape(package))).is_match(code)
}

fn uses_node_test(project: &Project<'_>) -> bool {
    let mut tests = project.paths.iter().filter(|path| crate::syntax::is_test_module(path));
    tests.any(|path| {
        let code = project.read(path);
        ["node:test", "node:assert", "assert"].iter().any(|module| imports(&code, module))
            && JAVASCRIPT.own_files(std::slice::from_ref(path)).len() == 1
    })
}

/// The workspace that the package is a member of, or else the package itself.
fn installed_from<'a>(project: &Project<'a>) -> Option<Project<'a>> {
    let ends = project.folder.match_indices('/').map(|(slash, _)| slash + 1);
    let mut above = [0].into_iter().chain(ends).map(|end| project.at(&project.folder[..end]));
    let workspace =
        above.find(|it| it.has("pnpm-workspace.yaml") || !manifest_of(it)["workspaces"].is_null());
    project.has("package.json").then(|| workspace.unwrap_or_else(|| project.clone()))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Manager {
    Npm,
    Pnpm,
    Yarn,
    /// Yarn 2 and later.
    Berry,
}

impl Manager {
    fn of(root: &Project<'_>) -> Self {
        let declared = manifest_of(root)["packageManager"].as_str().unwrap_or_default().to_owned();
        let is = |name: &str, lock: &str| {
            declared.starts_with(name)
                || declared.is_empty() && root.has(lock) && !root.has("package-lock.json")
        };
        if is("pnpm", "pnpm-lock.yaml") || root.has("pnpm-workspace.yaml") {
            Self::Pnpm
        } else if !is("yarn", "yarn.lock") {
            Self::Npm
        } else if root.read("yarn.lock").contains("__metadata:") || root.has(".yarnrc.yml") {
            Self::Berry
        } else {
            Self::Yarn
        }
    }

    /// Each follows a lock file, and lets a patch add a package.
    fn install(self, root: &Project<'_>, added: &[String]) -> String {
        let program = |name: &str, version: &str| {
            let declared = manifest_of(root)["packageManager"].as_str().map(str::to_owned);
            let pinned = declared.map(|it| quoted(it.split('+').next().unwrap_or_default()));
            match pinned {
                Some(pinned) => format!("npx --yes {pinned}"),
                None if is_installed(name) => name.to_owned(),
                None => format!("npx --yes {name}@{version}"),
            }
        };
        let (program, install, add) = match self {
            Self::Npm => return with_npm(root, added),
            Self::Pnpm => {
                let lock = root.read("pnpm-lock.yaml");
                let format = lock.strip_prefix("lockfileVersion:").unwrap_or_default();
                let version = match format.trim_start_matches([' ', '\'']).chars().next() {
                    Some('5') => "7",
                    Some('6') => "8",
                    _ => "10",
                };
                (program("pnpm", version), "install --no-frozen-lockfile", "add --save-dev")
            }
            Self::Yarn => (program("yarn", "1"), "install --pure-lockfile", "add --dev"),
            Self::Berry => ("corepack yarn".to_owned(), "install --no-immutable", "add --dev"),
        };
        let add = (!added.is_empty()).then(|| format!(" && {program} {add} {}", added.join(" ")));
        format!("{program} {install}{}", add.unwrap_or_default())
    }
}

fn with_npm(root: &Project<'_>, added: &[String]) -> String {
    let flags = ["npm install --no-save --no-audit --no-fund".to_owned()];
    let install = [&flags, added].concat().join(" ");
    if root.has("package-lock.json") || root.has("npm-shrinkwrap.json") {
        return install;
    }
    // With no lock file it gets today's releases, which may disagree about their peers. The linters
    // bring most of them, and npm can leave a package out only by not seeing it.
    let unused = unused_linters(root).into_iter().map(|name| format!("devDependencies.{name}"));
    let unused: Vec<String> = unused.map(|key| quoted(&key)).collect();
    if unused.is_empty() {
        return format!("{install} --force");
    }
    format!(
        "cp package.json package.json.whole &&\nnpm pkg delete {} &&\n{install} --force &&\n\
         mv package.json.whole package.json",
        unused.join(" ")
    )
}

/// The linters and release tools that no code, test or build of the package names.
fn unused_linters(root: &Project<'_>) -> Vec<String> {
    let (manifest, linter) = (manifest_of(root), text::pattern(LINTERS));
    let declared = manifest["devDependencies"].as_object().into_iter().flatten();
    let mut unused: Vec<String> = declared.map(|(name, _)| name.clone()).collect();
    unused.retain(|name| linter.is_match(name) && !name.contains('.'));
    let is_about_linting = manifest["name"].as_str().is_some_and(|name| name.contains("lint"));
    if unused.is_empty() || is_about_linting || !manifest["workspaces"].is_null() {
        return Vec::new();
    }
    let mut commands = from_scripts(&manifest).unwrap_or_default();
    for script in INSTALL_SCRIPTS {
        commands = format!("{commands} {}", scripts::commands_of(&manifest, script));
    }
    unused.retain(|name| !text::program_words(&commands).any(|word| word == name));
    let paths: Vec<String> = root.paths.iter().filter(|it| !it.contains("lint")).cloned().collect();
    for path in JAVASCRIPT.own_files(&paths) {
        let code = root.read(path);
        unused.retain(|name| !code.contains(name.as_str()) || !imports(&code, name));
    }
    unused
}
