//! The settings of each ecosystem's runners and checkers, and which way is weaker.

use super::Concern::{self, Lints, Tests};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A list of what is left out.
    Exempts,
    /// A list of the checks that are made.
    Requires,
    /// A list of where tests are looked for.
    Selects,
    /// Weaker when it is set to anything but false.
    Waives,
    /// Off, a warning or an error; or false and true.
    Level,
    /// A number that is weaker when lower.
    Floor,
    /// A number that is weaker when higher.
    Ceiling,
}

/// Each pattern is matched against `FILE:PATH` in lower case, with `_` for `-` in the path. `~`
/// stands for any keys above, which a fragment may not show. The first match wins.
pub const KEYS: &[(Concern, Kind, &str)] = &[
    // pytest, tox and coverage.py
    (Tests, Kind::Selects, r":~(testpaths|python_files|python_classes|python_functions)"),
    (Tests, Kind::Exempts, r":~(norecursedirs|collect_ignore(_glob)?)"),
    (Tests, Kind::Level, r":~(xfail_strict|strict_xfail)"),
    (Tests, Kind::Waives, r":~(ignore_outcome)"),
    (Tests, Kind::Floor, r":~fail_under"),
    (Tests, Kind::Exempts, r":~(omit|coveragepathignorepatterns)"),
    // Jest, Vitest, Mocha, AVA, Playwright and their coverage tools
    (
        Tests,
        Kind::Exempts,
        r":~(testpathignorepatterns|modulepathignorepatterns|testignore|grepinvert)",
    ),
    (Tests, Kind::Selects, r":~(testmatch|testregex|testdir)|(jest.*:~|:jest\.)roots"),
    (
        Tests,
        Kind::Waives,
        r":~(passwithnotests|testnamepattern|dangerouslyignoreunhandlederrors|testresultsprocessor|onlychanged|allowonly)",
    ),
    (
        Tests,
        Kind::Exempts,
        r"vite.*:(~test\.)?exclude|(mocharc.*:~|package.json:mocha\.)(ignore|exclude)",
    ),
    (
        Tests,
        Kind::Selects,
        r"vite.*:(~test\.)?include|(mocharc.*:~|package.json:mocha\.)spec|(ava\..*:~|package.json:ava\.)files",
    ),
    (
        Tests,
        Kind::Waives,
        r"(mocharc.*:~|playwright.*:~|package.json:mocha\.)(f?grep|invert|dry_run|pass_on_failing_test_suite)",
    ),
    (
        Tests,
        Kind::Floor,
        r"(jest|vite|nycrc|c8rc|package.json|karma).*:~(branches|functions|lines|statements)|codecov.*:~target",
    ),
    (
        Tests,
        Kind::Level,
        r"(nycrc|c8rc|package.json).*:~(check_coverage|forbid_only|forbid_pending)",
    ),
    // Cargo and nextest
    (
        Tests,
        Kind::Level,
        r"cargo.toml:((package\.)?autotests|((lib|test)\.)?(test|doctest|harness))",
    ),
    (Tests, Kind::Exempts, r"cargo.toml:test\.required_features"),
    (
        Tests,
        Kind::Waives,
        r"nextest.toml:~default_filter|config.toml:(target\..*\.runner|alias\.(test|nextest))|\.npmrc:script_shell",
    ),
    // Maven and Gradle
    (
        Tests,
        Kind::Waives,
        r"(pom.xml|gradle(.kts)?):~(skiptests|skipits|maven\.test\.skip(\.exec)?|maven\.test\.failure\.ignore|testfailureignore|jacoco\.skip)",
    ),
    (
        Tests,
        Kind::Waives,
        r"pom.xml:.*(surefire|failsafe|jacoco).*\.(skip|skipexec|test|groups)|gradle(.kts)?:.*test[^.]*\.(ignorefailures|onlyif)",
    ),
    (Tests, Kind::Exempts, r"pom.xml:(.*(surefire|failsafe).*\.exclude|~excludedgroups)"),
    (Tests, Kind::Selects, r"pom.xml:.*(surefire|failsafe).*\.include"),
    (
        Tests,
        Kind::Exempts,
        r"gradle(.kts)?:(~(excludetestsmatching|excludetags|excludecategories|excludegroups|excludeengines)|~(test|withtype)\.exclude)",
    ),
    (
        Tests,
        Kind::Selects,
        r"gradle(.kts)?:~(test|withtype)\.(.*\.)?(include|includetestsmatching|includetags|includecategories)",
    ),
    (Tests, Kind::Level, r"gradle(.kts)?:~(test|withtype)\.(is)?enabled"),
    (
        Tests,
        Kind::Waives,
        r"pom.xml:~(rerunfailingtestscount|properties\.(test|groups))|gradle(.kts)?:~(test|withtype)\.dryrun",
    ),
    (Tests, Kind::Waives, r"junit-platform.properties:junit\.platform\.execution\.dryrun\.enabled"),
    (Tests, Kind::Floor, r"(pom.xml|gradle(.kts)?):~minimum"),
    // Ruff, Flake8, Pylint, mypy and Pyright
    (
        Lints,
        Kind::Exempts,
        r"((ruff.toml|flake8|pylintrc|mypy.ini|pyrightconfig.json):~|:.*(ruff|flake8|pycodestyle|pylint|mypy|pyright|bandit).*\.|(pyproject.toml|setup.cfg):)((extend_)?(ignore|exclude|per_file_ignores(\..*)?)|disable|disable_error_code|ignore_paths|ignore_patterns|skips)",
    ),
    (
        Lints,
        Kind::Requires,
        r"((ruff.toml|flake8|pylintrc|mypy.ini):~|:.*(ruff|flake8|pylint|mypy).*\.|(pyproject.toml|setup.cfg):)((extend_)?select|enable|enable_error_code)",
    ),
    (
        Lints,
        Kind::Waives,
        r"(mypy.*[:.]|pyproject.toml:)(ignore_errors|allow_untyped_\w+)|mypy(.ini:mypy)?\.ignore_missing_imports|:~exit_zero",
    ),
    (
        Lints,
        Kind::Level,
        r"((mypy|pyright).*[:.]|pyproject.toml:)(strict\w*|disallow_\w+|warn_\w+|check_untyped_defs|no_implicit_\w+|typecheckingmode|report[a-z]{6,})",
    ),
    (
        Lints,
        Kind::Ceiling,
        r":~(max_complexity|max_line_length|max_?warnings|max_?allowed_?violations|max_?errors|cognitive_complexity_threshold)",
    ),
    // ESLint, Biome and TypeScript
    (
        Lints,
        Kind::Level,
        r"[tj]sconfig.*:~(strict\w*|noimplicit\w+|nounused\w+|nounchecked\w+|nofallthrough\w+|noemitonerror|alwaysstrict|checkjs|exactoptionalpropertytypes|useunknownincatchvariables)",
    ),
    (Lints, Kind::Waives, r"[tj]sconfig.*:~(nocheck|suppress\w+errors)"),
    (
        Lints,
        Kind::Exempts,
        r"tsconfig.json:exclude|eslintignore:|(eslint|oxlint|biome).*[:.](ignores?|ignorepatterns|globalignores)|package.json:eslintignore",
    ),
    (
        Lints,
        Kind::Level,
        r"(eslint|oxlint).*[:.]rules\.[^.]+|biome.*[:.]rules\.(\w+\.)?\w+(\.level)?|(eslint|oxlint).*:[^.]+|biome.*:linter\.enabled",
    ),
    // Clippy and rustc
    (Lints, Kind::Level, r"cargo.toml:~lints\.(rust|clippy|rustdoc)\.\w+(\.level)?"),
    // golangci-lint
    (
        Lints,
        Kind::Exempts,
        r"golangci.*:~(disable|exclude|excludes|exclude_dirs|exclude_files|skip_dirs|skip_files|(exclude_rules|exclusions)\.(.*\.)?(linters|paths))",
    ),
    (Lints, Kind::Requires, r"golangci.*:~enable"),
    (Lints, Kind::Level, r"golangci.*:~(enable_all|issues_exit_code)"),
    // Checkstyle, SpotBugs, PMD and javac
    (
        Lints,
        Kind::Level,
        r"(pom.xml|gradle(.kts)?):~(failonviolation|failsonerror|failonwarnings?|allwarningsaserrors|warningsaserrors|abortonerror)|pom.xml:.*(checkstyle|spotbugs|pmd).*\.failonerror",
    ),
    (
        Lints,
        Kind::Waives,
        r"(pom.xml|gradle(.kts)?):.*(checkstyle|spotbugs|pmd|spotless|enforcer|detekt).*\.(skip|(is)?ignorefailures)",
    ),
    (Lints, Kind::Requires, r"(pom.xml|gradle(.kts)?):~(compilerargs(\.\w+)?|compilerargument)"),
];
