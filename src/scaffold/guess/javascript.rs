//! npm, pnpm and Yarn, and the part of a `test` script that runs tests.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Commands, Ecosystem, Project, is_installed, quoted};
use crate::syntax::text::{is_listed, name_parts};
use crate::text;

pub const JAVASCRIPT: Ecosystem = Ecosystem {
    endings: &["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx"],
    manifests: &["package.json"],
    nests: false,
    guess,
};

const RUNNERS: &str = "vitest jest mocha _mocha ava tap tape jasmine uvu qunit borp react-scripts";
/// Programs that can fail a script, and run no test.
const CHECKERS: &str = "eslint standard semistandard ts-standard xo jshint jscs tslint oxlint biome \
    prettier stylelint tsd tstyche dtslint attw publint flow aud evalmd jsmd remark markdownlint \
    eclint knip size-limit codecov coveralls karma zuul airtap playwright cypress echo exit";
const CHECKER_WORDS: &str =
    "lint types typecheck typescript format prettier audit browser size e2e";
const COVERAGE_TOOLS: &str = "nyc c8 istanbul";
const DEEPEST_SCRIPT: usize = 8;

fn guess(project: &Project<'_>) -> Option<Commands> {
    let manifest = manifest_of(project);
    let Some(root) = installed_from(project) else {
        return uses_node_test(project).then(|| Commands::test("node --test"));
    };
    let manager = Manager::of(&root);
    let test = from_scripts(&manifest).or_else(|| {
        let has = |runner: &&str| manifest["devDependencies"][runner].is_string();
        let runner = RUNNERS.split(' ').take(7).find(has).map(|runner| match runner {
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
    let is_needed = !(own.is_empty() && added.is_empty() && root.folder == project.folder)
        || !manifest["workspaces"].is_null();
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

    /// Each follows a lock file without rewriting it, and lets a patch add a package.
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
            Self::Npm => {
                let flags = ["npm install --no-save --no-audit --no-fund".to_owned()];
                let install = [&flags, added].concat().join(" ");
                // With no lock file, today's releases of its tools may disagree about their peers.
                let is_locked = root.has("package-lock.json") || root.has("npm-shrinkwrap.json");
                return if is_locked { install } else { format!("{install} || {install} --force") };
            }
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

/// The `test` script, less its linters and its coverage: where those fail, no test would run.
fn from_scripts(manifest: &Value) -> Option<String> {
    let scripts = &manifest["scripts"];
    let mut names = ["test", "test:unit", "unit", "tests", "spec"].into_iter();
    names.find_map(|name| {
        let all = steps_of(scripts, name, 0);
        let kept = all.iter().filter(|step| !step.is_check());
        let mut kept: Vec<String> = kept.map(|step| reporting(&step.command)).collect();
        // Only what comes before the last runner can be a build.
        if let Some(last) = kept.iter().rposition(|command| runs_tests(command)) {
            kept.truncate(last + 1);
        }
        let is_script = |name: &&str| {
            steps_of(scripts, name, 0).iter().map(|step| &step.command).eq(&kept)
                && !text::pattern(r"\b(yarn|pnpm)\b").is_match(scripts[name].as_str().unwrap_or(""))
        };
        let others = scripts.as_object().into_iter().flatten().map(|(name, _)| name.as_str());
        match [name].into_iter().chain(others).find(is_script) {
            _ if kept.is_empty() => None,
            Some("test") => Some("npm test".to_owned()),
            Some(name) => Some(format!("npm run {}", quoted(name))),
            None => Some(joined(&kept)),
        }
    })
}

/// A failing runner must not keep the next one from running.
fn joined(commands: &[String]) -> String {
    let mut line = String::new();
    for (index, command) in commands.iter().enumerate() {
        if let Some(previous) = index.checked_sub(1) {
            line.push_str(if runs_tests(&commands[previous]) { "; " } else { " && " });
        }
        line.push_str(&local(command));
    }
    line
}

struct Step {
    /// The script that holds it.
    script: String,
    command: String,
}

impl Step {
    fn is_check(&self) -> bool {
        let words: Vec<&str> = text::program_words(&self.command).collect();
        let is_named_so = name_parts(&self.script).iter().any(|word| {
            is_listed(CHECKER_WORDS, word.trim_start_matches("pre").trim_start_matches("post"))
                || is_listed(CHECKER_WORDS, word)
        });
        let program = program_of(&self.command);
        CHECKERS.split_whitespace().any(|checker| checker == program)
            || self.script.starts_with("post") && self.script.contains("test")
            || is_named_so && (!runs_tests(&self.command) || self.script.contains("browser"))
            || words.iter().any(|word| ["--noEmit", "audit"].contains(word))
            || is_listed(COVERAGE_TOOLS, program)
                && words.iter().any(|word| ["report", "check-coverage"].contains(word))
    }
}

/// The commands that `npm run NAME` comes to, with those of its hooks and of the scripts that it calls.
fn steps_of(scripts: &Value, name: &str, depth: usize) -> Vec<Step> {
    if depth > DEEPEST_SCRIPT || !scripts[name].is_string() {
        return Vec::new();
    }
    let call = text::pattern(
        r"^(?:npm|pnpm|yarn|node --run)(?: run(?:-script)?)?(?: -s| --silent)? (\S+)(?: -s| --silent)?(?: --)?( .*)?$",
    );
    let many = text::pattern(r"^(?:run-[sp]|npm-run-all2?) (.*)");
    let command = text::pattern(r#"(?:'[^']*'|"(?:\\.|[^"\\])*"|\([^()]*\)|>&|[^&;])+"#);
    let mut steps = Vec::new();
    for script in [format!("pre{name}"), name.to_owned(), format!("post{name}")] {
        let text = scripts[&script].as_str().unwrap_or_default();
        for command in command.find_iter(text).map(|found| found.as_str().trim()) {
            if let Some(call) = call.captures(command).filter(|it| scripts[&it[1]].is_string()) {
                let mut called = steps_of(scripts, &call[1], depth + 1);
                if let Some(last) = called.iter_mut().rfind(|step| step.script == call[1]) {
                    last.command.push_str(call.get(2).map_or("", |rest| rest.as_str()));
                }
                steps.append(&mut called);
            } else if let Some(many) = many.captures(command) {
                for wanted in many[1].split_whitespace().map(|it| it.trim_matches(['"', '\''])) {
                    let start = wanted.strip_suffix('*').map(|it| it.trim_end_matches('*'));
                    let names = scripts.as_object().into_iter().flatten().map(|(name, _)| name);
                    let names =
                        names.filter(|it| start.map_or(*it == wanted, |s| it.starts_with(s)));
                    steps.extend(names.flat_map(|name| steps_of(scripts, name, depth + 1)));
                }
            } else if !command.is_empty() {
                steps.push(Step { script: script.clone(), command: command.to_owned() });
            }
        }
    }
    steps
}

/// A command's variables, and the rest of it.
fn without_variables(command: &str) -> (&str, &str) {
    let variables = text::pattern(r#"^(\w+=('[^']*'|"[^"]*"|\S*)\s+)*"#).find(command);
    command.split_at(variables.map_or(0, |variables| variables.end()))
}

fn program_of(command: &str) -> &str {
    let rest = without_variables(command.trim_start_matches("cross-env ")).1;
    text::program_words(rest.trim_start_matches("npx ")).next().unwrap_or_default()
}

fn runs_tests(command: &str) -> bool {
    let mut words = text::program_words(command);
    !["rm", "rimraf", "mkdir", "cp"].contains(&program_of(command))
        && words.any(|word| word == "--test" || is_listed(RUNNERS, word.trim_end_matches(".js")))
}

/// The command with no coverage tool around it and no formatter behind it, and with a report that
/// arena can read.
fn reporting(command: &str) -> String {
    let formatter = text::pattern(r"\s*\|\s*(tap-\w+|faucet|tnyan|colortape)\b.*$");
    let command = formatter.replace(command, "");
    let command = text::pattern(r" --coverage(\s|$)").replace(&command, "$1");
    let (variables, mut rest) = without_variables(&command);
    let runner = format!(r"\s((\S*/)?({}|node|tsx))(\s|$)", RUNNERS.replace(' ', "|"));
    if is_listed(COVERAGE_TOOLS, program_of(rest))
        && let Some(runner) = text::pattern(&runner).captures(rest).and_then(|it| it.get(1))
    {
        rest = &rest[runner.start()..];
    }
    let rest =
        if command.contains("istanbul ") { rest.replacen(" -- ", " ", 1) } else { rest.into() };
    let flag = match program_of(&rest) {
        "ava" if !rest.contains("--tap") => " --tap",
        _ => "",
    };
    format!("{variables}{rest}{flag}")
}

/// Outside a script, a package's programs are not on the PATH.
fn local(command: &str) -> String {
    const GLOBAL: &str = "node npm npx sh bash make rm mkdir cp mv cd cat export env git true";
    let (variables, rest) = without_variables(command);
    let program = rest.split_whitespace().next().unwrap_or_default();
    if is_listed(GLOBAL, program) || program.contains(['/', '(']) {
        return command.to_owned();
    }
    format!("{variables}npx {rest}")
}
