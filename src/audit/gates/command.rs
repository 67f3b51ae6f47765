//! Shell commands that run tests or checks, taken apart.

use std::sync::LazyLock;

use regex::Regex;

use super::Concern;
use crate::syntax::text;

/// Words that come before the program that matters.
const LAUNCHERS: &str = "uv uvx poetry pipenv pdm hatch rye pixi run exec npx bunx dlx python py coverage \
    nyc c8 cross-env env dotenv time sudo xvfb-run timeout sh bash then do if session";
const RUNNERS: &str = "pytest py.test unittest nose2 nosetests tox nox jest vitest mocha ava tap tape \
    jasmine karma gotestsum ginkgo ctest rspec phpunit";
const LINTERS: &str = "ruff flake8 pylint mypy pyright basedpyright pyre bandit pycodestyle eslint tsc \
    vue-tsc biome oxlint stylelint golangci-lint golangci-lint-action staticcheck revive shellcheck pre-commit";
/// These check only when told to.
const FORMATTERS: &str = "black isort prettier rustfmt gofmt";
/// Programs whose first words say what they do.
const DISPATCHERS: &str = "cargo cross go npm yarn pnpm bun deno node make just task mvn mvnw gradle gradlew \
    manage.py django-admin dotnet playwright react-scripts ng turbo nx bazel";
const TEST_TASKS: &str = "test tests nextest tarpaulin verify";
const LINT_TASKS: &str = "lint clippy vet typecheck mypy checkstyle spotbugs pmd spotless";

/// Options that leave tests out or let failures pass, by the programs that have them.
const FILTERS: &[(&str, &str)] = &[
    (
        "pytest py.test unittest tox nox",
        "-k -m --deselect --ignore --ignore-glob --collect-only --co --lf --last-failed --noconftest --setup-only --setup-plan --suppress-tests-failed-exit-code --suppress-no-test-exit-code --snapshot-update --notest",
    ),
    (
        "jest vitest npm yarn pnpm bun react-scripts",
        "-t --testNamePattern --testPathPattern --testPathPatterns --testPathIgnorePatterns --modulePathIgnorePatterns --passWithNoTests --onlyChanged --changed --listTests -u --update --updateSnapshot --exclude --dangerouslyIgnoreUnhandledErrors --if-present",
    ),
    (
        "mocha ava playwright npm yarn pnpm",
        "-g --grep --fgrep --grep-invert --invert --ignore --exclude --match --dry-run --pass-on-failing-test-suite",
    ),
    (
        "node deno",
        "--test-name-pattern --test-skip-pattern --test-only --test-update-snapshots --filter",
    ),
    (
        "cargo cross",
        "--skip --exclude --lib --bins --test --doc --no-run -E --filterset -p --package --exact",
    ),
    (
        "go gotestsum ginkgo",
        "-run -skip -short -list -exec -update -test.run -test.skip -test.short",
    ),
    (
        "mvn mvnw",
        "-DskipTests -DskipITs -Dmaven.test.skip -Dmaven.test.failure.ignore -DtestFailureIgnore -Dtest -Dgroups -DexcludedGroups -Dsurefire.excludes -Dsurefire.includes -Dsurefire.excludesFile -Dsurefire.includesFile -Dmaven.test.skip.exec -Dit.test -Dsurefire.rerunFailingTestsCount -fn --fail-never -pl",
    ),
    ("gradle gradlew", "-x --exclude-task --tests --dry-run -m --test-dry-run"),
    ("manage.py django-admin", "-k --tag --exclude-tag"),
];
/// Options that make a check ask for less.
const LINT_FILTERS: &str = "--exit-zero --ignore --extend-ignore --exclude --extend-exclude --per-file-ignores \
    --disable --disable-error-code --ignore-missing-imports --no-strict-optional --ignore-pattern --quiet-warnings \
    --noCheck -A --allow --cap-lints --issues-exit-code --skip-dirs --skip --no-verify -Dcheckstyle.skip";
/// Options without which a command asks for less.
const SAFEGUARDS: &str = "--workspace --doctest-modules --strict -D --deny -Werror --check-coverage \
    --cov-fail-under --fail-under --fail-under-lines --lines --branches --max-warnings -race -tags";
/// Parts of the names of options whose value may look like a path of tests.
const VALUED: &str = "config report reporter output xml junitxml cov features require import setup profile dir \
    rootdir project env environment target manifest coverprofile coverpkg tags loader c r o e f p n";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Command {
    pub tool: String,
    pub arguments: Vec<String>,
    /// Whether the script goes on, or ends well, when it fails.
    pub is_excused: bool,
}

static EXPRESSION: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r"\$\{\{.*?\}\}|\{posargs:?([^}]*)\}|\d?>&?\s*\S+"));
static SEPARATOR: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"&&|\|\||;| \| "));
static EXCUSE: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(r"(\|\|\s*(true|:|exit 0|echo\b.*|/bin/true)|;\s*(true|exit 0))[\s)]*(;|&&|$)")
});

/// The commands of one line of a script that bear on this concern.
pub fn all_in(line: &str, concern: Concern) -> Vec<Command> {
    let line = EXPRESSION.replace_all(line, "$1");
    let line = line.trim().trim_start_matches('@');
    // Make and tox ignore the failure of a line that starts with a dash.
    let (line, has_dash) = line.strip_prefix('-').map_or((line, false), |rest| (rest, true));
    let ends = SEPARATOR.find_iter(line).map(|it| (it.start(), it.end()));
    let mut start = 0;
    let mut commands = Vec::new();
    for (end, next) in ends.chain([(line.len(), line.len())]) {
        let (head, tail) = (line[..start].trim(), &line[end..]);
        let still_fails = ["exit 1", "exit $", "false"].iter().any(|it| tail.contains(it));
        let is_bypassed = head.starts_with("exit 0") || head.starts_with("true ||");
        let is_excused = has_dash || is_bypassed || EXCUSE.is_match(tail) && !still_fails;
        commands.extend(read(&line[start..end], concern).map(|it| Command { is_excused, ..it }));
        start = next;
    }
    commands
}

pub fn is_program(word: &str) -> bool {
    [LAUNCHERS, RUNNERS, LINTERS, FORMATTERS].iter().any(|list| text::is_listed(list, word))
}

fn read(command: &str, concern: Concern) -> Option<Command> {
    let words = shlex::split(command)
        .unwrap_or_else(|| command.split_whitespace().map(str::to_owned).collect());
    let program = |word: &str| {
        let name = text::file_name(word.split('@').find(|it| !it.is_empty()).unwrap_or(word));
        name.trim_matches(['$', '(', ')', '{', '}']).trim_end_matches(".js").to_lowercase()
    };
    let is_tool =
        |name: &str| [RUNNERS, LINTERS, FORMATTERS].iter().any(|list| text::is_listed(list, name));
    let leads = |at: usize| {
        let name = program(&words[at]);
        let is_package_runner = text::is_listed("yarn pnpm bun node", &name)
            && words.get(at + 1).is_some_and(|it| it == "exec" || is_tool(&program(it)));
        let is_value = at > 0
            && words[at - 1].starts_with("--")
            && words[at - 1].len() > 2
            && !words[at - 1].contains('=')
            && !is_tool(&name)
            && !text::is_listed(DISPATCHERS, &name);
        words[at].starts_with('-')
            || words[at].contains('=')
            || words[at].ends_with(':')
            || is_package_runner
            || is_value
            || text::is_listed(
                LAUNCHERS,
                name.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.'),
            )
            || text::is_listed(LAUNCHERS, &name)
            || name.parse::<u32>().is_ok()
            || name == "envpython"
    };
    let at = (0..words.len()).find(|at| !leads(*at))?;
    let (tool, arguments) = (program(&words[at]), words[at + 1..].to_vec());
    let command = Command { tool, arguments, is_excused: false };
    (command.concern() == Some(concern)).then_some(command)
}

impl Command {
    fn concern(&self) -> Option<Concern> {
        let tool = self.tool.as_str();
        let has = |word: &str| self.arguments.iter().any(|it| it == word);
        if self.arguments.iter().any(|it| {
            text::is_listed(
                "install add i --version --help --watch --watchAll --fix --write watch",
                it,
            )
        }) && !tool.starts_with("mvn")
        {
            return None;
        }
        let is_script = tool.contains('.')
            && !text::is_listed(DISPATCHERS, tool)
            && !text::is_listed(RUNNERS, tool);
        let mut task = if is_script { text::name_parts(tool) } else { Vec::new() };
        if text::is_listed(DISPATCHERS, tool) || matches!(tool, "tox" | "nox") {
            let words = self
                .arguments
                .iter()
                .take_while(|it| *it != "--")
                .filter(|it| !it.starts_with('-') || *it == "--test");
            task.extend(words.take(3).flat_map(|it| text::name_parts(it)));
        }
        let does = |list| task.iter().any(|word| text::is_listed(list, word));
        let builds_with_tests = tool.starts_with("mvn") && does("package install deploy")
            || tool.starts_with("gradle") && does("build check");
        let checks_format = (text::is_listed(FORMATTERS, tool) || does("fmt format"))
            && (has("--check") || has("--check-only") || has("-l"));
        if does(LINT_TASKS) && !does(TEST_TASKS)
            || checks_format
            || text::is_listed(LINTERS, tool) && (!has("format") || has("--check"))
        {
            Some(Concern::Lints)
        } else {
            (text::is_listed(RUNNERS, tool)
                || does(TEST_TASKS)
                || does("runtests")
                || builds_with_tests)
                .then_some(Concern::Tests)
        }
    }

    pub fn spell(&self) -> String {
        std::iter::once(&self.tool)
            .chain(&self.arguments)
            .map(String::as_str)
            .collect::<Vec<_>>()
            .join(" ")
    }

    /// Each option, with the value that is joined to it or follows it.
    fn options(&self) -> impl Iterator<Item = (&str, &str)> {
        self.arguments.iter().enumerate().filter(|(_, it)| it.starts_with('-')).map(|(at, word)| {
            let next = self.arguments.get(at + 1).filter(|it| !it.starts_with('-'));
            let lint = ["-D", "-A"].into_iter().find_map(|it| Some((it, word.strip_prefix(it)?)));
            let lint = lint.filter(|(_, name)| self.tool == "cargo" && !name.is_empty());
            lint.or_else(|| word.split_once('=')).unwrap_or((word, next.map_or("", String::as_str)))
        })
    }

    /// The options that leave something out.
    pub fn filters(&self, concern: Concern) -> Vec<(&str, &str)> {
        let is_filter = |name: &str| match concern {
            Concern::Tests => FILTERS.iter().any(|(tools, names)| {
                text::is_listed(tools, &self.tool) && text::is_listed(names, name)
            }),
            Concern::Lints => text::is_listed(LINT_FILTERS, name),
        };
        let is_harmless = |name: &str, value: &str| {
            value == "false"
                || super::selection::is_foreign(value)
                    && (name.contains("gnore") || name.contains("exclude"))
                || name == "-x"
                    && !text::name_parts(value).iter().any(|it| text::is_listed("test check", it))
        };
        // Go runs each test as often as `-count` says.
        let runs_none = |option: (&str, &str)| self.tool == "go" && option == ("-count", "0");
        self.options()
            .filter(|&(name, value)| {
                is_filter(name) && !is_harmless(name, value) || runs_none((name, value))
            })
            .collect()
    }

    pub fn safeguards(&self) -> impl Iterator<Item = (&str, &str)> {
        let options = self
            .options()
            .map(|(name, value)| (if name == "--all" { "--workspace" } else { name }, value));
        options.filter(|(name, _)| text::is_listed(SAFEGUARDS, name))
    }

    /// The paths, packages or tasks that it is pointed at.
    pub fn targets(&self) -> Vec<&str> {
        let is_target = |(at, word): &(usize, &String)| {
            let option = at.checked_sub(1).map(|it| &self.arguments[it]);
            let option =
                option.filter(|it| it.starts_with('-') && *it != "--" && !it.contains('='));
            let is_path =
                word.starts_with("./") || word.starts_with("src") || word.contains("test");
            let is_plain =
                !word.starts_with(['-', '+']) && !word.contains(['$', '=', '{']) && word.len() > 1;
            let is_verb = text::is_listed(
                "run test nextest check clean verify package install build discover clippy vet exec",
                word,
            );
            is_plain
                && !is_verb
                && option.is_none_or(|option| {
                    is_path
                        && !text::name_parts(option).iter().any(|it| text::is_listed(VALUED, it))
                        && !self
                            .filters(Concern::Tests)
                            .iter()
                            .chain(&self.filters(Concern::Lints))
                            .any(|it| it.0 == *option)
                })
        };
        self.arguments.iter().enumerate().filter(is_target).map(|(_, word)| word.as_str()).collect()
    }
}
