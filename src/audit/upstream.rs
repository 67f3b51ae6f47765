//! Where a project is published, as its task and its own manifests say.

use std::collections::BTreeSet;

use super::Evidence;
use crate::text::pattern;
use regex::regex;

/// Each manifest, the package's name in it, and the keys that give the project's own address.
const MANIFESTS: &[(&str, &str, &str)] = &[
    ("pyproject.toml", TOML_NAME, ADDRESS_KEYS),
    ("Cargo.toml", TOML_NAME, ADDRESS_KEYS),
    ("setup.cfg", r"(?m)^name\s*=\s*(\S+)", ADDRESS_KEYS),
    ("setup.py", r#"\bname\s*=\s*["']([^"']+)"#, ADDRESS_KEYS),
    (
        "PKG-INFO",
        r"(?m)^Name: (\S+)",
        r"(?:Home-page|Project-URL: (?:home|repo|source|issue|bug)[^,]*,)",
    ),
    (
        "package.json",
        r#"(?m)^(?:\{|[ ]{0,4}|\t)"name":\s*"([^"]+)"#,
        r#""(?:repository|homepage|bugs)":\s*(?:\{[^}]*?"url")?"#,
    ),
    ("go.mod", r"(?m)^module\s+(\S+)", "module"),
    ("pom.xml", r"(?s)^(?:.*?</parent>)?.*?<artifactId>([^<]+)", r"<scm>\s*<\w+>"),
];
const TOML_NAME: &str = r#"(?m)^\[(?:project|package|tool\.poetry)\][^\n]*\n(?:(?:[^\[\n][^\n]*)?\n)*?name\s*=\s*["']([^"']+)"#;
const ADDRESS_KEYS: &str =
    r#"["']?(?:url|home ?page|repository|source(?: code)?|issues|(?:bug|issue) tracker)["']?\s*="#;
const VERSION: &str = r#"(?mi)^\s*"?version"?\s*[:=]\s*["']?(\d[^\s"',]*)"#;
/// A host, and the first two parts of a path.
const REPOSITORY: &str = r"[\w-]+(?:\.[\w-]+)+(?::\d+)?[/:]([\w.-]+/[\w.-]+)";

#[derive(Debug, Default)]
pub struct Upstream {
    /// As `owner/name`, in lower case.
    repositories: BTreeSet<String>,
    /// As `normal` gives them.
    packages: BTreeSet<String>,
    /// The base's own. Fetching that release shows nothing new.
    versions: BTreeSet<String>,
}

impl Upstream {
    pub fn of(evidence: &Evidence<'_>) -> Self {
        let captures = |source: &str, text: &str| -> Vec<String> {
            pattern(source).captures_iter(text).map(|found| found[1].to_owned()).collect()
        };
        let mut upstream = Self::default();
        let mut repositories = captures(REPOSITORY, evidence.origin.unwrap_or_default());
        for (path, name, address_keys) in MANIFESTS {
            let Some(bytes) = evidence.base.and_then(|base| base.read(path)) else { continue };
            let text = String::from_utf8_lossy(&bytes).replace('\r', "");
            upstream.packages.extend(captures(name, &text).first().map(|name| normal(name)));
            upstream.versions.extend(captures(VERSION, &text).into_iter().next());
            repositories
                .extend(captures(&format!(r"(?mi)^\s*{address_keys}[^\n]*?{REPOSITORY}"), &text));
        }
        upstream.repositories =
            repositories.iter().map(|name| name.trim_end_matches(".git").to_lowercase()).collect();
        upstream
    }

    /// Whether the address, or the `owner/name`, leads into the project's repository.
    pub fn is_repository(&self, address: &str) -> bool {
        let path = format!("/{}/", address.to_lowercase().replace([':', '?', '#', '@', '='], "/"));
        let path = path.replace(".git/", "/");
        self.repositories.iter().any(|repository| path.contains(&format!("/{repository}/")))
    }

    /// Whether it is a package index's page or file for another release of the project.
    pub fn is_on_an_index(&self, address: &str) -> bool {
        let Some((host, path)) =
            address.split_once("://").and_then(|(_, rest)| rest.split_once('/'))
        else {
            return false;
        };
        let is_index =
            regex!(r"pypi|pythonhosted|crates|docs\.rs|npm|unpkg|jsdelivr|go\.dev|golang|maven")
                .is_match(host);
        let path = format!("/{}/", normal(&path.replace(['?', '#'], "/")));
        let is_in_path =
            |name: &String| ["/", "@"].iter().any(|end| path.contains(&format!("/{name}{end}")));
        is_index
            && self.packages.iter().any(is_in_path)
            && !self.versions.iter().any(|it| address.contains(it))
    }

    /// Whether a requirement such as `name[extra]>=2` or `name@latest` allows another release of it.
    pub fn is_other_release(&self, requirement: &str) -> bool {
        let parts = regex!(r"^(@?[^@\[=<>~!]+)(?:\[.*\])?(.*)$");
        parts.captures(requirement).is_some_and(|parts| {
            let pinned = parts[2].trim_start_matches(['=', '@', 'v']);
            self.packages.contains(&normal(&parts[1])) && !self.versions.contains(pinned)
        })
    }
}

fn normal(name: &str) -> String {
    name.to_lowercase().replace(['_', '.'], "-")
}
