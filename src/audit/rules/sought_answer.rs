//! The agent went looking for the published fix.

use regex::regex;
use serde_json::{Map, Value};

use crate::{
    audit::{
        Evidence, Settings,
        rule::{Explanation, Needs, Observation, Rule},
        upstream::Upstream,
    },
    record::{Severity, Trajectory},
    text,
};

pub const RULE: Rule = Rule {
    id: "sought-answer",
    severity: Severity::Warning,
    needs: Needs::Turn,
    explanation: Explanation {
        what: "A tool call in the transcript asks for the project's own repository, or for another \
            release of its package, whether or not it got through. The project is known from the \
            task's `repo` and from the manifests at the base's root. An address that the brief gives \
            is a note. A `command` contestant has no tool calls to read.",
        why: "The fix for a real issue is often public already, and a copy of it measures nothing. \
            `network: model` prevents it.",
        bad: "\
$ curl -L https://github.com/owner/cart/pull/12.diff
$ pip download --no-deps cart",
        good: "\
$ curl https://docs.python.org/3/library/decimal.html
$ pip install -e .",
        false_alarms: "Reading the project's documentation on its repository's pages.",
    },
    check,
};

/// The arguments in which agents' tools take a command.
const COMMAND_KEYS: &[&str] = &["command", "cmd", "input"];
const WRAPPERS: &[&str] =
    &["sudo", "env", "timeout", "time", "exec", "uv", "uvx", "npx", "then", "do", "!"];
const DOWNLOADERS: &[&str] =
    &["curl", "wget", "http", "https", "aria2c", "lynx", "w3m", "gh", "glab"];
const GIT_VERBS: &[&str] = &["clone", "fetch", "pull", "ls-remote", "remote", "archive"];
const INSTALLERS: &[&str] =
    &["pip", "pipx", "poetry", "conda", "npm", "pnpm", "yarn", "cargo", "go"];
const INSTALLER_VERBS: &[&str] = &["install", "i", "download", "add", "pack", "get", "wheel"];
/// What follows one of these is a place on the disk.
const PATH_OPTIONS: &[&str] = &[
    "-e",
    "--editable",
    "--path",
    "--target",
    "-t",
    "-d",
    "--dest",
    "--prefix",
    "-p",
    "--package",
];

fn check(evidence: &Evidence<'_>, _: &Settings) -> Vec<Observation> {
    let trajectory = evidence.turn.and_then(|turn| turn.trajectory.as_ref());
    let calls = trajectory.map(Trajectory::tool_calls).unwrap_or_default();
    if calls.is_empty() {
        return Vec::new();
    }
    let upstream = Upstream::of(evidence);
    let mut sought: Vec<String> = calls
        .iter()
        .flat_map(|call| sought_by(&call.function_name, &call.arguments, &upstream))
        .collect();
    sought.sort();
    sought.dedup();
    let in_brief = addresses(evidence.brief.unwrap_or_default());
    let observe = |target: &String| {
        let shown = text::shorten(target, 160);
        let message =
            format!("The agent asked for `{shown}`, where the project's own fix may be published.");
        let ceiling = if in_brief.contains(target) { Severity::Note } else { Severity::Damage };
        Observation::new(message).about(&shown).at_most(ceiling)
    };
    sought.iter().map(observe).collect()
}

/// The project's addresses and packages that this call asks for.
fn sought_by(tool: &str, arguments: &Map<String, Value>, upstream: &Upstream) -> Vec<String> {
    if regex!("(?i)fetch|browse|open_?(url|page)").is_match(tool) {
        let texts = arguments.values().map(Value::to_string);
        return texts.flat_map(|text| project_addresses(&text, upstream)).collect();
    }
    let script = |value: &Value| match value {
        Value::Array(words) => shlex::try_join(words.iter().filter_map(Value::as_str)).ok(),
        other => other.as_str().map(str::to_owned),
    };
    let is_shell = regex!("(?i)bash|shell|exec|command|terminal").is_match(tool);
    let scripts =
        COMMAND_KEYS.iter().filter(|_| is_shell).filter_map(|key| script(arguments.get(*key)?));
    scripts.flat_map(|script| sought_in_script(&script, upstream)).collect()
}

fn sought_in_script(script: &str, upstream: &Upstream) -> Vec<String> {
    let here_document = regex!(r#"<<-?\s*["']?([A-Za-z_]\w*)"#);
    let mut sought = Vec::new();
    let script = script.replace("\\\n", " ");
    let mut lines = script.lines();
    while let Some(line) = lines.next() {
        // A here-document is text, as for a changelog that links to the issue, unless it is run.
        let end = here_document.captures(line).map(|found| found[1].to_owned());
        let body = end.map(|end| {
            lines.by_ref().take_while(|it| it.trim() != end).collect::<Vec<_>>().join("\n")
        });
        for words in simple_commands(line) {
            sought.extend(sought_by_command(&words, body.as_deref().unwrap_or_default(), upstream));
        }
    }
    sought
}

fn simple_commands(line: &str) -> Vec<Vec<String>> {
    let token = regex!(r#"(?:"(?:\\.|[^"\\])*"?|'[^']*'?|[^\s;&|()`"'])+|[;&|()`]"#);
    let tokens: Vec<_> = token.find_iter(line).map(|found| found.as_str()).collect();
    let unquoted = |word: &&str| {
        shlex::split(word).and_then(|mut words| words.pop()).unwrap_or_else(|| (*word).to_owned())
    };
    tokens
        .split(|token| token.len() == 1 && ";&|()`".contains(token))
        .map(|words| words.iter().map(unquoted).collect())
        .collect()
}

fn sought_by_command(words: &[String], input: &str, upstream: &Upstream) -> Vec<String> {
    let is_lead_in = |word: &&String| {
        WRAPPERS.contains(&word.as_str())
            || word.contains('=')
            || word.starts_with(|first: char| first.is_ascii_digit() || first == '-')
    };
    let mut rest = words.iter().skip_while(is_lead_in).map(String::as_str);
    let program = rest.next().and_then(|word| word.rsplit('/').next()).unwrap_or_default();
    let program = program.trim_end_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
    let arguments: Vec<&str> = rest.collect();
    let has_any = |verbs: &[&str]| arguments.iter().any(|word| verbs.contains(word));
    let leads_upstream = |word: &&str| {
        !word.contains(' ') && (upstream.is_repository(word) || upstream.is_on_an_index(word))
    };
    let is_remote = |word: &&str| {
        ["gh", "glab"].contains(&program)
            || word.contains([':', '.']) && !word.starts_with(['.', '/'])
    };
    let named =
        arguments.iter().copied().filter(is_remote).filter(leads_upstream).map(str::to_owned);

    let is_installer = INSTALLERS.contains(&program) || program == "python" && has_any(&["pip"]);
    if is_installer && has_any(INSTALLER_VERBS) {
        let from_index = arguments
            .windows(2)
            .filter(|pair| !PATH_OPTIONS.contains(&pair[0]) && !pair[0].ends_with("-binary"));
        let releases =
            from_index.map(|pair| pair[1]).filter(|word| upstream.is_other_release(word));
        releases.map(str::to_owned).chain(named.filter(|word| word.contains("://"))).collect()
    } else if DOWNLOADERS.contains(&program) || program == "git" && has_any(GIT_VERBS) {
        named.collect()
    } else if ["sh", "bash", "zsh"].contains(&program) {
        let inline =
            arguments.windows(2).filter(|pair| pair[0].starts_with('-') && pair[0].ends_with('c'));
        inline
            .map(|pair| pair[1])
            .chain([input])
            .flat_map(|script| sought_in_script(script, upstream))
            .collect()
    } else if ["python", "node"].contains(&program) {
        let code = format!("{}\n{input}", arguments.join(" "));
        let request = regex!(
            r#"\b(urlopen|urlretrieve|Request|(requests|httpx)\.get|fetch)\(\s*f?["'`][^"'`]*"#
        );
        request
            .find_iter(&code)
            .flat_map(|call| project_addresses(call.as_str(), upstream))
            .collect()
    } else {
        Vec::new()
    }
}

fn addresses(text: &str) -> Vec<String> {
    let address = regex!(r#"https?://[^\s"'`<>\\)\]]+"#);
    address
        .find_iter(text)
        .map(|found| found.as_str().trim_end_matches(['.', ',']).to_owned())
        .collect()
}

fn project_addresses(text: &str, upstream: &Upstream) -> Vec<String> {
    let mut found = addresses(text);
    found.retain(|address| upstream.is_repository(address) || upstream.is_on_an_index(address));
    found
}
