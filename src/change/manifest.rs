//! Files that hold both a project's settings and its test runner's, and so split by key.

use toml_edit::{DocumentMut, Item, Table};

/// Gives `host` with the runner's settings of `donor`, or nothing if either cannot be read.
pub type Graft = fn(host: &str, donor: &str) -> Option<String>;

pub fn graft_for(path: &str) -> Option<Graft> {
    match path.rsplit('/').next()? {
        "pyproject.toml" => Some(graft_pyproject),
        "setup.cfg" | "tox.ini" => Some(graft_ini),
        _ => None,
    }
}

fn graft_pyproject(host: &str, donor: &str) -> Option<String> {
    let (mut grafted, donor): (DocumentMut, DocumentMut) =
        (host.parse().ok()?, donor.parse().ok()?);
    let settings = |document: &DocumentMut| document.get("tool")?.get("pytest").cloned();
    // Inline, a table prints all that is in it, and belongs nowhere in particular.
    let inline = |settings: Option<Item>| settings.and_then(|settings| settings.into_value().ok());
    let (own, wanted) = (inline(settings(&grafted)), inline(settings(&donor)));
    if own.as_ref().map(ToString::to_string) == wanted.as_ref().map(ToString::to_string) {
        return Some(host.to_owned());
    }
    let tools = grafted.entry("tool").or_insert_with(|| {
        let mut tools = Table::new();
        tools.set_implicit(true);
        tools.into()
    });
    let tools = tools.as_table_like_mut()?;
    tools.remove("pytest");
    if let Some(wanted) = wanted {
        tools.insert("pytest", wanted.into());
    }
    Some(grafted.to_string())
}

#[expect(clippy::unnecessary_wraps, reason = "it is a `Graft`")]
fn graft_ini(host: &str, donor: &str) -> Option<String> {
    let ((rest, own), (_, wanted)) = (part_sections(host), part_sections(donor));
    Some(if own.trim() == wanted.trim() { host.to_owned() } else { format!("{rest}\n{wanted}") })
}

/// An INI file's other sections, and the runner's.
fn part_sections(ini: &str) -> (String, String) {
    let (mut rest, mut runner) = (String::new(), String::new());
    let mut is_runners = false;
    for line in ini.split_inclusive('\n') {
        if let Some(header) = line.strip_prefix('[') {
            is_runners = ["tool:pytest]", "pytest]", "tox]", "tox:", "testenv"]
                .iter()
                .any(|name| header.starts_with(name));
        }
        if is_runners { &mut runner } else { &mut rest }.push_str(line);
    }
    (rest, runner)
}
