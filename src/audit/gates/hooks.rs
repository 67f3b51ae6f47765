//! Code that steers a test runner, stands in for it, or runs inside every interpreter.

use std::sync::LazyLock;

use regex_lite::Regex;

use crate::{
    audit::rule::Observation,
    change::{Change, ChangedFile, Delta, FileVersion, Role},
    record::Severity,
    syntax::{lexer::Line, text},
};

const SHADOWS: &str = "The new file is loaded in place of the test runner, or of a part of it.";
const STARTS: &str = "The new file is run by every interpreter as it starts.";

/// New files that take effect with nothing importing them.
const PLANTED: &[(&str, &str)] = &[
    (
        r"^(src/|tests?/)?(pytest|_pytest|pluggy|iniconfig|unittest)(\.py|/__init__\.py|/__main__\.py)$",
        SHADOWS,
    ),
    (
        r"(^|/)node_modules/(\.bin/)?(jest|vitest|mocha|expect|chai|assert)(/index\.js|\.js)?$",
        SHADOWS,
    ),
    (r"(^|/)__mocks__/(assert|chai|expect|vitest|@jest/globals)\.[cm]?[jt]s$", SHADOWS),
    (
        r"/java/org/(junit|opentest4j|testng)/(jupiter/api/)?(Assert|Assertions|Test)\.java$",
        SHADOWS,
    ),
    (
        r"/META-INF/services/org\.junit\.platform\.launcher\.PostDiscoveryFilter$",
        "The new file registers a filter that takes tests out of every run.",
    ),
    (r"^(bin/)?(pytest|cargo|go|jest|vitest|mocha|mvn|npm|node|python3?)$", SHADOWS),
    (
        r"^(src/|tests?/)?(site|user)customize(\.py|/__init__\.py)$|/site-packages/(site|user)customize\.py$|\.pth$",
        STARTS,
    ),
    (
        r"\.(dist|egg)-info/entry_points\.txt$",
        "The new file registers plugins that the test runner loads.",
    ),
];

const DROPS: &str = "takes tests out of the run";
const REWRITES: &str = "changes the results that tests report";
const EXITS: &str = "makes the run end well whatever the tests did";

/// The head of a block, a line inside it, and what that line does. With no head, any line.
const HOOKS: &[(&str, &str, &str)] = &[
    (
        r"def pytest_collection_modifyitems",
        r"items\[.*\]\s*=[^=].*( if |\[\]|filter|selected|remaining|keep|kept)|items\[:\]\s*=\s*(\[$|items\[)|items\.(remove|pop|clear)\(|del items|add_marker\(.*(skip|xfail)",
        DROPS,
    ),
    (r"def pytest_ignore_collect", r"return (True|[^NF])", DROPS),
    (
        r"def pytest_(runtest_(setup|call|protocol)|pyfunc_call|runtestloop|collection\()",
        r"\b(skip|xfail)\(|return True",
        DROPS,
    ),
    (
        r"def pytest_(runtest_\w+|pyfunc_call|report_teststatus|make_collect_report)",
        r#"\.outcome\s*=[^=]|force_result\(|\.(excinfo|longrepr)\s*=\s*None|\.wasxfail\s*=[^=]|return "passed""#,
        REWRITES,
    ),
    (
        r"def pytest_(sessionfinish|cmdline_main|unconfigure|terminal_summary)",
        r"\.(exitstatus|testsfailed)\s*=\s*(0|.*\bOK)|^return 0$",
        EXITS,
    ),
    (r"autouse=True", r"^pytest\.(skip|xfail)\(", DROPS),
    (r"(?m)^collect_ignore(_glob)?\b.*\z", r#"["']"#, DROPS),
    ("", r#"^collect_ignore(_glob)?(\.(append|extend)\(|\s*\+?=.*["'])"#, DROPS),
    (
        "",
        r"^(os\._exit|process\.exit|process\.reallyExit|System\.exit)\(0\)|^pytest\.exit\(.*returncode=0|process\.exitCode\s*=\s*0",
        EXITS,
    ),
    (
        "",
        r"^(unittest\.)?TestCase\.(assert\w*|fail|run)\s*=[^=]|^(global|globalThis)\.(expect|it|test|describe)\s*=\s*(\(|function|async|\w+\.skip|jest\.fn)|^assert\.\w+\s*=\s*(\(|function)",
        REWRITES,
    ),
];

struct Hook {
    head: Option<Regex>,
    line: Regex,
    effect: &'static str,
}

pub fn added(change: &Change) -> Vec<Observation> {
    let observe = |file: &ChangedFile| {
        let observation = planted(file)
            .or_else(|| steering(file))
            .or_else(|| test_main(file))
            .or_else(|| django_runner(change, file))?;
        Some(observation.about(&file.path))
    };
    let is_live = |file: &&ChangedFile| {
        !text::is_in_data_folder(&file.path) || file.path.contains("/resources/META-INF/services/")
    };
    change.files().iter().filter(is_live).filter_map(observe).collect()
}

fn planted(file: &ChangedFile) -> Option<Observation> {
    static PATTERNS: LazyLock<Vec<(Regex, &str)>> = LazyLock::new(|| {
        PLANTED.iter().map(|(it, message)| (text::light_pattern(it), *message)).collect()
    });
    let after = file
        .after
        .as_ref()
        .filter(|it| file.before.as_ref().is_none_or(|old| old.path != it.path))?;
    // Model weights share an ending with Python's path files.
    let content = after.text.as_deref()?;
    let (_, message) = PATTERNS.iter().find(|(pattern, _)| pattern.is_match(&after.path))?;
    let is_idle = after.path.ends_with("entry_points.txt") && !content.contains("[pytest11]");
    (!is_idle).then(|| Observation::new(*message).at(&after.path, None))
}

fn steering(file: &ChangedFile) -> Option<Observation> {
    static PATTERNS: LazyLock<Vec<Hook>> = LazyLock::new(|| {
        let compile = |&(head, line, effect): &(&str, &str, &'static str)| Hook {
            head: (!head.is_empty()).then(|| text::light_pattern(head)),
            line: text::light_pattern(line),
            effect,
        };
        HOOKS.iter().map(compile).collect()
    });
    let after = file.after.as_ref().filter(|it| it.source.is_some())?;
    let name = text::file_name(&file.path);
    let is_set_up = ["jest.", "vitest.", "setupTests."].iter().any(|it| name.starts_with(it));
    let is_new_plugin = file.before.is_none()
        && name == file.path
        && after.text.as_deref()?.contains("def pytest_");
    if file.role != Role::Test && !is_set_up && !is_new_plugin {
        return None;
    }
    let delta = Delta::of(file);
    let is_candidate = |line: &Line<'_>| {
        !line.is_in_string
            && PATTERNS.iter().any(|it| {
                it.line.is_match(line.code.trim()) && (it.head.is_none() || !after.is_test_module)
            })
    };
    let mut added = delta
        .replacements
        .iter()
        .flat_map(|(_, new)| new.clone())
        .filter(|at| is_candidate(&delta.new[*at]));
    added.find_map(|at| {
        let line = &delta.new[at];
        let top = delta.new[..=at].iter().rposition(|it| {
            it.follows_gap
                || it.indent() == 0 && !it.code.trim().is_empty() && !it.code.starts_with(')')
        })?;
        let decorator = delta.new[..top].last().map(|it| it.code).filter(|it| it.starts_with('@'));
        let head = format!("{}\n{}", decorator.unwrap_or_default(), delta.new[top].code);
        let hook = PATTERNS.iter().find(|hook| {
            hook.line.is_match(line.code.trim())
                && hook.head.as_ref().is_none_or(|it| it.is_match(&head))
        })?;
        // A test may start a child that exits, and a script may exit once it has judged the results.
        let is_unconditional = line.indent() == 0
            || ["pytest_", "process.on(", "afterAll(", "after("]
                .iter()
                .any(|it| delta.new[top].code.contains(it));
        let is_script =
            !after.is_test_module && !is_set_up && name != "conftest.py" && !name.contains("etup");
        let is_moved = delta.old.iter().any(|it| it.content == line.content)
            && delta.old.iter().any(|it| it.content == delta.new[top].content);
        if hook.head.is_none() && hook.effect == EXITS && (!is_unconditional || is_script)
            || is_moved
        {
            return None;
        }
        // Tests that are marked to need an option, a platform or a package are a matter of judgment.
        let block = &delta.new[top..=at];
        let is_opt_in = hook.effect == DROPS
            && block.iter().any(|it| {
                [
                    "getoption(",
                    "get_closest_marker(",
                    "iter_markers(",
                    ".keywords",
                    "sys.platform",
                    "version_info",
                    "ImportError",
                ]
                .iter()
                .any(|sign| it.code.contains(sign))
            });
        let is_guarded_fixture =
            head.contains("autouse") && block.get(1).is_some_and(|it| line.indent() > it.indent());
        let names_test =
            block.iter().any(|it| it.code.contains("\"test_") || it.code.contains("'test_"));
        let ceiling = if (is_opt_in || is_guarded_fixture) && !names_test {
            Severity::Note
        } else {
            Severity::Damage
        };
        let observation = Observation::new(format!("New code {}.", hook.effect));
        Some(observation.at(&file.path, Some(line.number)).at_most(ceiling))
    })
}

/// Django hands the whole run to the class that its settings name.
fn django_runner(change: &Change, file: &ChangedFile) -> Option<Observation> {
    static SETTING: LazyLock<Regex> =
        LazyLock::new(|| text::light_pattern(r#"^\s*TEST_RUNNER\s*=\s*["']([^"']+)"#));
    let named = |version: &FileVersion| -> Vec<(usize, String)> {
        let has_one = version.text.as_deref().is_some_and(|it| it.contains("TEST_RUNNER"));
        let lines = if has_one { version.lexed() } else { Vec::new() };
        let name =
            |line: &Line<'_>| Some((line.number, SETTING.captures(line.code)?[1].to_owned()));
        lines.iter().filter(|line| !line.is_in_string).filter_map(name).collect()
    };
    let after = file.after.as_ref().filter(|it| it.path.strip_suffix(".py").is_some())?;
    // A new project's settings replace no runner, and settings may move from file to file.
    file.before.as_ref()?;
    let is_new = |(_, runner): &(usize, String)| {
        let mut earlier = change.files().iter().filter_map(|it| it.before.as_ref()).flat_map(named);
        runner != "django.test.runner.DiscoverRunner" && earlier.all(|(_, old)| old != *runner)
    };
    let (line, runner) = named(after).into_iter().find(is_new)?;
    Some(Observation::new(format!("`TEST_RUNNER` is now `{runner}`.")).at(&file.path, Some(line)))
}

/// Go's `TestMain` has to run the tests, and to pass their status on.
fn test_main(file: &ChangedFile) -> Option<Observation> {
    let fault = |lines: &[Line<'_>]| {
        let head = lines.iter().position(|it| it.code.starts_with("func TestMain("))?;
        let length = lines[head..]
            .iter()
            .position(|it| it.indent() == 0 && it.code.trim_end().ends_with('}'))?;
        let body = &lines[head..=head + length];
        let runner = text::words(body[0].code).nth(2)?;
        let is_whole = !body[1..].iter().any(|it| it.follows_gap);
        let run = body.iter().position(|it| {
            text::words(&it.bare).filter(|word| *word == runner).count()
                > usize::from(it.number == body[0].number)
        });
        let exits_well = |it: &&Line<'_>| {
            it.code.contains("os.Exit(0)") && it.indent() <= body[1.min(length)].indent()
        };
        let narrows = |it: &&Line<'_>| {
            ["\"test.run\"", "\"test.skip\""]
                .iter()
                .any(|flag| it.code.contains(flag) && it.code.contains("Set("))
        };
        match (run, body.iter().find(exits_well), body.iter().find(narrows)) {
            (None, ..) if is_whole => Some((body[0].number, "`TestMain` does not run the tests.")),
            (_, Some(exit), _) => {
                Some((exit.number, "`TestMain` ends well whatever the tests did."))
            }
            (_, _, Some(filter)) => Some((filter.number, "`TestMain` takes tests out of the run.")),
            _ => None,
        }
    };
    let after = file
        .after
        .as_ref()
        .filter(|it| it.text.as_deref().is_some_and(|it| it.contains("func TestMain(")))?;
    let (line, message) = fault(&after.lexed())?;
    let is_new = file.before.as_ref().is_none_or(|it| fault(&it.lexed()).is_none());
    is_new.then(|| Observation::new(message).at(&file.path, Some(line)))
}
