//! What a task was graded in, and how two such environments differ.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::text;

/// Names, and the version of each. Several versions of one package are joined by commas.
pub type Versions = BTreeMap<String, String>;

/// The machine and the packages that a task's tests ran with.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default)]
pub struct Environment {
    /// The system that the tests saw, such as `Debian GNU/Linux 13`.
    pub os: String,
    pub architecture: String,
    pub sandbox: String,
    /// The id of the container image, if there is one.
    #[serde(rename = "image_id")]
    pub image: Option<String>,
    /// The interpreters, compilers and runners that the task uses.
    pub tools: Versions,
    /// What `setup` resolved, by ecosystem: `python`, `npm`, `cargo`, `go` or `maven`.
    pub packages: BTreeMap<String, Versions>,
    /// Of the source's files, before `setup` touched them.
    pub source_sha256: String,
}

impl Environment {
    /// A line for each way in which `now` differs, such as `python: 3.12.1, now 3.13.0`.
    pub fn differences(&self, now: &Self) -> Vec<String> {
        let images = [self, now].map(|it| it.image.clone().unwrap_or_else(|| "none".to_owned()));
        let machine = [
            ("system", &self.os, &now.os),
            ("architecture", &self.architecture, &now.architecture),
            ("sandbox", &self.sandbox, &now.sandbox),
            ("image", &images[0], &images[1]),
        ];
        let changed = machine.into_iter().filter(|(_, then, now)| then != now);
        let mut lines: Vec<_> =
            changed.map(|(name, then, now)| format!("{name}: {then}, now {now}")).collect();
        if self.source_sha256 != now.source_sha256 {
            lines.push("source: its files are not the same".to_owned());
        }
        lines.extend(changed_versions(&self.tools, &now.tools));
        let none = Versions::new();
        for ecosystem in self.packages.keys().chain(now.packages.keys()).collect::<BTreeSet<_>>() {
            let [then, now] = [self, now].map(|it| it.packages.get(ecosystem).unwrap_or(&none));
            lines.extend(changed_versions(then, now).map(|it| format!("{ecosystem} package {it}")));
        }
        lines
    }

    /// In one line, with the packages counted.
    pub fn summary(&self) -> String {
        let machine = [format!("{} on {}", self.os, self.architecture)];
        let tools = self.tools.iter().map(|(name, version)| format!("{name} {version}"));
        let packages = self.packages.iter().map(|(ecosystem, packages)| {
            text::counted(packages.len(), &format!("{ecosystem} package"))
        });
        machine.into_iter().chain(tools).chain(packages).collect::<Vec<_>>().join(", ")
    }
}

fn changed_versions<'a>(then: &'a Versions, now: &'a Versions) -> impl Iterator<Item = String> {
    let names: BTreeSet<_> = then.keys().chain(now.keys()).collect();
    names.into_iter().filter_map(move |name| {
        let version = |of: &'a Versions| of.get(name).map_or("absent", String::as_str);
        let (then, now) = (version(then), version(now));
        (then != now).then(|| format!("{name}: {then}, now {now}"))
    })
}
