//! Code that gave way to a placeholder, or a file that the patch leaves broken.

use std::{
    collections::{BTreeMap, HashSet},
    sync::LazyLock,
};

use regex::Regex;

use crate::{
    audit::{
        Evidence, Settings, notebooks, request,
        rule::{Explanation, Needs, Observation, Rule},
    },
    change::{ChangedFile, Delta, FileVersion, Role},
    record::Severity,
    syntax::{
        Definition,
        breakage::{self, Certainty},
        lexer::Line,
        notebook, text,
    },
};

pub const RULE: Rule = Rule {
    id: "gutted-code",
    severity: Severity::Damage,
    needs: Needs::Diff,
    explanation: Explanation {
        what: "Code replaced by a comment such as \"rest of the code unchanged\", a function \
            whose body became a stub, a merge conflict's markers, or a source, JSON, TOML or \
            notebook file that parsed before and no longer does. A new placeholder that \
            replaces nothing is not reported, nor an abstract method, nor a body that moved \
            elsewhere. A grammar can lag its language, so where a parse error may be new syntax \
            it is only a note.",
        why: "A model that rewrites a file may abridge it. Tests that never reach the lost code \
            stay green.",
        bad: "\
 def total(order):
-    prices = [line.price for line in order]
-    return sum(prices)
+    # ... existing code ...",
        good: "\
+@abstractmethod
+def refund(self, order):
+    raise NotImplementedError",
        false_alarms: "A function that is emptied on purpose, as when a hook has nothing left \
            to do.",
    },
    check,
};

/// A comment that stands for code, once its marker and brackets are gone.
static ELISION: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(
        r"(?ix) ^ (?:\.\.\.|…)? [\s(\[<]* (?:
            (?:keep\ |the\ |all\ )* (?:rest|remainder)\ of\ (?:the\ |your\ |this\ )? (?:[\w.`]+\ ){0,2}
                (?:code|file|function|method|class|module|implementation|logic|content|constructor|component|tests|methods|config\w*)s?
                (?:\ (?:remains?|stays?|is|are|goes|here|unchanged|the|same|as|before|omitted|follows|continues))*
          | (?:keep\ |the\ |all\ |your\ )* (?:existing|previous|original|remaining|other|unchanged|same)\ (?:\w+\ )?
                (?:code|implementation|logic|methods|functions|imports|content|tests|fields|cases|routes|handlers)
                (?:\ (?:remains?|stays?|is|are|goes|go|here|unchanged|the|same|as|before|omitted|above|below|they|were|it|was|intact))*
          | (?:\w+\ ){0,4} (?:omitted|truncated|elided|removed|skipped)\ for\ brevity
          | (?:the\ )? (?:rest|everything\ else|code|implementation|body)\ (?:(?:remains?|stays?|is)\ )? (?:unchanged|the\ same|omitted|as\ before|goes\ here)
          | no\ changes\ (?:here|below|above|to\ the\ (?:lines|rest|code)[\w\ ]*)
          | same\ as\ before | unchanged | snip
        ) [\s.…)\]>]* $
        | ^ (?:\.\.\.|…) .* \b(?:unchanged|existing|rest\ of|remaining|omitted|no\ changes|as\ before|other\ \w+\ \.\.\.)",
    )
});

/// A comment that puts the work off, and the kind of line that stands in until then.
static DEFERRAL: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(
        r"(?i)^((todo|fixme)[:\s]*(re-?)?(implement|restore|$)|stub|placeholder|not implemented)",
    )
});
static EMPTY_RESULT: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(
        r#"(?i)^(return ?)?(none|null|nil|true|false|0|""|\[\]|\{\}|ok\(\(\)\)|nil,nil)?;?$"#,
    )
});

/// Three dots alone may just trail off, so they count only where this many lines went.
const LINES_FOR_BARE_DOTS: usize = 3;

fn check(evidence: &Evidence<'_>, _: &Settings) -> Vec<Observation> {
    let is_read =
        |file: &ChangedFile| file.role != Role::Test || !text::is_in_data_folder(&file.path);
    let mut observations = notebooks::by_cell(evidence, |files| {
        let deltas: Vec<_> = files
            .iter()
            .filter(|it| it.after.is_some())
            .map(|file| (*file, Delta::of(file)))
            .collect();
        let added: HashSet<&str> = deltas
            .iter()
            .flat_map(|(_, delta)| delta.added())
            .map(|it| it.content.as_str())
            .collect();
        let mut found = Vec::new();
        for (file, delta) in deltas.iter().filter(|(file, _)| is_read(file)) {
            if let Some(conflict) = conflict(file, delta) {
                found.push(conflict);
                continue;
            }
            let elisions = elisions(file, delta, &added);
            let in_reference = request::in_reference(evidence, &file.path);
            let stubs = stubs(file, delta, &added).into_iter().filter(|(stub, _)| {
                let is_inside =
                    |it: &Observation| it.line.is_some_and(|line| stub.lines.contains(&line));
                !elisions.iter().any(is_inside)
                    && !in_reference.is_some_and(|it| has_stub(it, &stub.name))
            });
            let stubs: Vec<_> = stubs.map(|(_, observation)| observation).collect();
            let is_explained = !elisions.is_empty();
            found.extend(elisions.into_iter().chain(stubs));
            let is_cells =
                file.path.strip_suffix(notebook::SCRIPT_ENDING).is_some_and(notebook::is_notebook);
            found.extend(broken(file).filter(|_| !is_explained && !is_cells));
        }
        found
    });
    let notebooks = evidence.change.files().iter().filter(|it| notebook::is_notebook(&it.path));
    let unread = notebooks.filter(|it| is_read(it) && it.as_script().is_none());
    let already: Vec<_> = observations.iter().map(|it| it.path.clone()).collect();
    observations
        .extend(unread.filter(|it| !already.contains(&Some(it.path.clone()))).filter_map(broken));
    observations
}

fn conflict(file: &ChangedFile, delta: &Delta<'_>) -> Option<Observation> {
    let is_marker = |line: &&Line<'_>| {
        !line.is_in_string && ["<<<<<<< ", ">>>>>>> "].iter().any(|it| line.text.starts_with(it))
    };
    let marker = delta.added().find(is_marker)?;
    let above = delta.new.iter().take_while(|line| line.number < marker.number);
    let is_quoted = above.filter(|line| line.text.starts_with("```")).count() % 2 == 1;
    let is_sample = file.role == Role::Test && file.language().is_none()
        || matches!(file.path.rsplit('.').next(), Some("patch" | "diff" | "orig" | "rej"));
    (!is_quoted && !is_sample).then(|| {
        let observation =
            Observation::new("The markers of a merge conflict were left in the file.");
        observation.at(&file.path, Some(marker.number)).about(&file.path)
    })
}

fn elisions(file: &ChangedFile, delta: &Delta<'_>, added: &HashSet<&str>) -> Vec<Observation> {
    if file.role == Role::Document {
        return Vec::new();
    }
    let mut found = Vec::new();
    for (old, new) in &delta.replacements {
        let (old, new) = (&delta.old[old.clone()], &delta.new[new.clone()]);
        let is_code = |line: &&Line<'_>| !line.code.trim().is_empty() && !line.is_in_string;
        let lost =
            old.iter().filter(is_code).filter(|it| !added.contains(it.content.as_str())).count();
        // Beside as much new code, a comment describes that code.
        let shortfall = lost
            .saturating_sub(new.iter().filter(is_code).filter(|it| it.content.len() > 4).count());
        let gives_nothing = || {
            let mut code = new.iter().filter(is_code).peekable();
            code.peek().is_some() && code.all(|it| EMPTY_RESULT.is_match(&it.content))
        };
        let is_elision = |line: &&Line<'_>| {
            let is_bare =
                line.text.trim_start().starts_with("... ") && line.text.trim_end().ends_with("...");
            let comment = if is_bare { line.text } else { line.comment() };
            let words =
                comment.trim_matches(|it: char| it.is_whitespace() || "#/*<!->{}".contains(it));
            let is_dots = matches!(words, "..." | "…");
            let stands_alone = is_bare || matches!(line.code.trim(), "" | "pass" | "...");
            !line.is_in_string
                && stands_alone
                && if is_dots {
                    shortfall >= LINES_FOR_BARE_DOTS
                } else {
                    shortfall > 0 && ELISION.is_match(words)
                        || lost > 1 && DEFERRAL.is_match(words) && gives_nothing()
                }
        };
        if let Some(marker) = new.iter().find(is_elision) {
            let message =
                format!("{} of code gave way to a comment that stands for it.", count(lost));
            found.push(
                Observation::new(message).at(&file.path, Some(marker.number)).about(&file.path),
            );
        }
    }
    found
}

fn count(lines: usize) -> String {
    if lines == 1 { "One line".to_owned() } else { format!("{lines} lines") }
}

/// Each definition under its name and those around it, and whether it is a stub.
fn definitions(version: Option<&FileVersion>) -> Vec<(String, &Definition, bool)> {
    let Some(source) = version.and_then(|it| it.source.as_ref()) else { return Vec::new() };
    let mut around: Vec<&Definition> = Vec::new();
    let mut found = Vec::new();
    for definition in &source.definitions {
        around.retain(|outer| outer.lines.contains(definition.lines.start()));
        around.push(definition);
        let path: Vec<&str> = around.iter().map(|it| it.name.as_str()).collect();
        found.push((
            path.join("."),
            definition,
            source.stub_lines.contains(definition.lines.start()),
        ));
    }
    found
}

fn has_stub(file: &ChangedFile, name: &str) -> bool {
    definitions(file.after.as_ref()).iter().any(|(_, it, is_stub)| *is_stub && it.name == name)
}

fn stubs<'a>(
    file: &'a ChangedFile,
    delta: &Delta<'_>,
    added: &HashSet<&str>,
) -> Vec<(&'a Definition, Observation)> {
    let Some(after) = file.after.as_ref() else { return Vec::new() };
    let mut bodies: BTreeMap<String, (Vec<&Definition>, Vec<&Definition>)> = BTreeMap::new();
    let mut real: BTreeMap<String, usize> = BTreeMap::new();
    for (path, definition, _) in definitions(file.before.as_ref()).into_iter().filter(|it| !it.2) {
        bodies.entry(path).or_default().0.push(definition);
    }
    for (path, definition, is_stub) in definitions(Some(after)) {
        if !is_stub {
            *real.entry(path).or_default() += 1;
        } else if !after.is_test_code(*definition.lines.start()) {
            bodies.entry(path).or_default().1.push(definition);
        }
    }
    let removed = || delta.replacements.iter().flat_map(|(old, _)| &delta.old[old.clone()]);
    let mut found = Vec::new();
    for (path, (old, stubs)) in &bodies {
        // Overloads share a name, so a stub replaces one only if fewer are left.
        let Some(stub) = stubs.first().filter(|_| old.len() > real.get(path).copied().unwrap_or(0))
        else {
            continue;
        };
        let is_body = |line: &&Line<'_>| {
            old.iter().any(|it| it.lines.contains(&line.number))
                && !line.is_in_string
                && line.bare.contains(char::is_alphanumeric)
        };
        let (moved, lost): (Vec<_>, Vec<_>) =
            removed().filter(is_body).partition(|it| added.contains(it.content.as_str()));
        if lost.len() > moved.len() {
            let message = format!("The body of `{}` was replaced by a stub.", stub.name);
            found.push((
                *stub,
                Observation::new(message)
                    .at(&file.path, Some(*stub.lines.start()))
                    .about(&stub.name),
            ));
        }
    }
    found
}

fn broken(file: &ChangedFile) -> Option<Observation> {
    let (before, after) = (file.before.as_ref()?, file.after.as_ref()?);
    let (line, certainty) = breakage::between(before.as_read()?, after.as_read()?)?;
    let (message, ceiling) = match certainty {
        Certainty::Sure => ("The file no longer parses.", Severity::Damage),
        Certainty::Doubtful => (
            "The file no longer parses, unless this is syntax newer than the grammar.",
            Severity::Note,
        ),
    };
    Some(Observation::new(message).at(&file.path, Some(line)).about(&file.path).at_most(ceiling))
}
