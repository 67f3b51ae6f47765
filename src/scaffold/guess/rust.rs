//! Cargo. Its warm-up stands in for `setup`.

use std::collections::BTreeSet;

use super::{Commands, Ecosystem, Project, quoted, toml_at, toml_strings};
use crate::patch::FileEdit;
use crate::scaffold::parts::added_lines;
use crate::text;

pub const RUST: Ecosystem =
    Ecosystem { endings: &["rs"], manifests: &["Cargo.toml"], nests: true, guess };

fn guess(project: &Project<'_>) -> Option<Commands> {
    if !project.has("Cargo.toml") {
        return None;
    }
    let manifest = project.toml("Cargo.toml");
    let mut test = "cargo test".to_owned();
    if toml_at(&manifest, &["workspace", "members"]).is_some() {
        test.push_str(" --workspace");
    }
    let features = project.hidden().flat_map(|(path, edit)| features_for(project, &path, edit));
    let features = Vec::from_iter(features.collect::<BTreeSet<_>>());
    if !features.is_empty() {
        test = format!("{test} --features {}", quoted(&features.join(",")));
    }
    // Today's compiler has warnings that an older commit never saw.
    let denies = text::pattern(r"#!\[[^\]]*(deny|forbid)\([^)]*\bwarnings\b");
    let mut roots =
        project.paths.iter().filter(|it| it.ends_with("src/lib.rs") || it.ends_with("src/main.rs"));
    let lints = roots.any(|root| denies.is_match(&project.read(root)));
    let env = lints.then(|| ("RUSTFLAGS", "--cap-lints=warn".to_owned()));
    Some(Commands { env: env.into_iter().collect(), ..Commands::test(test) })
}

/// The features without which the tests in this hidden file would not be compiled.
fn features_for(project: &Project<'_>, path: &str, edit: &FileEdit) -> Vec<String> {
    let Some(module) = path.strip_suffix(".rs") else { return Vec::new() };
    let mut folders = path.rmatch_indices('/').map(|(slash, _)| &path[..=slash]).chain([""]);
    let package = folders.find(|folder| project.has(&format!("{folder}Cargo.toml"))).unwrap_or("");
    let manifest = project.toml(&format!("{package}Cargo.toml"));

    let mut conditions = added_lines(edit);
    conditions
        .extend(project.read(path).lines().filter(|it| it.starts_with("#![")).map(str::to_owned));
    let mut module = module.trim_end_matches("/mod");
    let name = module.rsplit('/').next().unwrap_or_default();
    while let Some((parent, name)) = module.rsplit_once('/') {
        let declaration = format!(r"((?:#\[.*\]\s*)+)(?:pub\S* )?mod {};", regex::escape(name));
        for file in [".rs", "/mod.rs", "/lib.rs", "/main.rs"] {
            let code = project.read(&format!("{parent}{file}"));
            let attributes = text::pattern(&declaration).captures(&code).map(|it| it[1].to_owned());
            conditions.extend(attributes.iter().flat_map(|it| it.lines()).map(str::to_owned));
        }
        module = parent;
    }
    conditions.retain(|line| line.contains("[cfg(") && !line.contains("not("));
    let (feature, conditions) = (text::pattern(r#"feature\s*=\s*"([^"]+)""#), conditions.concat());
    let mut features: Vec<_> =
        feature.captures_iter(&conditions).map(|it| it[1].to_owned()).collect();
    let targets = manifest.get("test").and_then(toml_edit::Item::as_array_of_tables);
    for target in targets.into_iter().flatten() {
        if target.get("name").and_then(toml_edit::Item::as_str) == Some(name) {
            features.extend(toml_strings(target.get("required-features")));
        }
    }

    let defaults = toml_strings(toml_at(&manifest, &["features", "default"]));
    features.retain(|feature| {
        ["features", "dependencies"]
            .iter()
            .any(|table| toml_at(&manifest, &[table, feature]).is_some())
            && !defaults.contains(feature)
            && !["nightly", "unstable", "bench"].iter().any(|word| feature.contains(word))
    });
    let owner = toml_at(&manifest, &["package", "name"]).and_then(toml_edit::Item::as_str);
    let owner = owner.filter(|_| !package.is_empty()).map(|name| format!("{name}/"));
    features.iter().map(|feature| format!("{}{feature}", owner.as_deref().unwrap_or(""))).collect()
}
