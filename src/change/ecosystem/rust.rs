//! Cargo.

use std::collections::BTreeSet;

use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, TableLike, Value};

use super::{Ecosystem, Graft, file_name};
use crate::patch::{Content, FileEdit};
use crate::syntax::Version;

const RUNNER_FILES: &[&str] = &[".config/nextest.toml", ".config/insta.yaml", "insta.yaml"];
const CONFIGURATION_FILES: &[&str] = &[".cargo/config.toml", ".cargo/config"];

/// In a key, `*` stands for any ending.
type Key = &'static [&'static str];

const MANIFEST_KEYS: &[Key] = &[
    &["test"],
    &["package", "autotests"],
    &["lib", "test"],
    &["lib", "doctest"],
    &["lib", "harness"],
    &["profile", "test"],
];
/// Tables with a `name`, whose [`TARGET_KEYS`] are the runner's.
const TARGET_LISTS: &[&str] = &["bin", "example", "bench"];
const TARGET_KEYS: &[Key] = &[&["test"], &["doctest"], &["harness"]];
const DEV_DEPENDENCIES: &[Key] = &[
    &["dev-dependencies"],
    &["dev_dependencies"],
    &["target", "*", "dev-dependencies"],
    &["target", "*", "dev_dependencies"],
];
const SHARED_DEPENDENCIES: &[&str] = &["workspace", "dependencies"];
/// The keys of a dependency that say whose code it is.
const ORIGIN_KEYS: &[&str] = &["path", "git", "package", "registry"];
const CONFIGURATION_KEYS: &[Key] = &[
    &["alias"],
    &["target", "*", "runner"],
    &["target", "*", "rustdocflags"],
    &["build", "rustdoc*"],
    &["profile", "test"],
    &["env", "RUST_TEST_*"],
    &["env", "NEXTEST_*"],
    &["env", "INSTA_*"],
    &["env", "PROPTEST_*"],
    &["env", "QUICKCHECK_*"],
    &["env", "UPDATE_EXPECT"],
];
/// All that bears on which crates are downloaded.
const DEPENDENCY_KEYS: &[Key] = &[
    &["dependencies"],
    &["dev*"],
    &["build*"],
    &["target"],
    &["features"],
    &["patch"],
    &["replace"],
    &["workspace", "dependencies"],
    &["workspace", "members"],
];

pub struct Rust;

impl Ecosystem for Rust {
    fn graft_for(&self, path: &str) -> Option<Graft> {
        if file_name(path) == "Cargo.toml" {
            Some(graft_manifest)
        } else {
            is_one_of(path, CONFIGURATION_FILES).then_some(graft_configuration)
        }
    }

    fn is_runner_file(&self, path: &str) -> bool {
        is_one_of(path, RUNNER_FILES)
    }

    fn changes_dependencies(&self, edit: &FileEdit) -> bool {
        let differs = |read: fn(&Table) -> BTreeSet<String>| {
            let [before, after] = [&edit.before, &edit.after].map(|content| {
                let bytes = content.as_ref().map_or(&[][..], |content: &Content| &content.bytes);
                Some(read(str::from_utf8(bytes).ok()?.parse::<DocumentMut>().ok()?.as_table()))
            });
            // A file that does not parse is for the tests to fail on.
            after.is_some() && before != after
        };
        match file_name(&edit.name()) {
            "Cargo.toml" => differs(dependencies),
            // Cargo writes one by itself, and rewrites its format and the project's own versions.
            "Cargo.lock" => edit.before.is_some() && differs(locked_packages),
            _ => false,
        }
    }
}

fn is_one_of(path: &str, names: &[&str]) -> bool {
    names.iter().any(|name| std::path::Path::new(path).ends_with(name))
}

fn dependencies(manifest: &Table) -> BTreeSet<String> {
    let paths = DEPENDENCY_KEYS.iter().flat_map(|key| paths_of(manifest, key));
    paths
        .map(|path| format!("{path:?} {:?}", value_at(manifest, &path).map(|it| plain(&it))))
        .collect()
}

fn locked_packages(lock: &Table) -> BTreeSet<String> {
    let packages = lock.get("package").and_then(Item::as_array_of_tables).into_iter().flatten();
    let describe = |package: &Table| {
        let text = |key| package.get(key).and_then(Item::as_str);
        Some(format!("{} {} {}", text("name")?, text("version")?, text("source")?))
    };
    packages.filter_map(describe).collect()
}

fn graft_configuration(host: &str, donor: &str) -> Option<String> {
    let (mut grafted, donor): (DocumentMut, DocumentMut) =
        (host.parse().ok()?, donor.parse().ok()?);
    let is_changed = copy_keys(grafted.as_table_mut(), donor.as_table(), CONFIGURATION_KEYS);
    Some(if is_changed { grafted.to_string() } else { host.to_owned() })
}

/// Each side keeps its own dev-dependencies too: examples and documentation use them, and are code.
fn graft_manifest(host: &str, donor: &str) -> Option<String> {
    let (mut grafted, donor): (DocumentMut, DocumentMut) =
        (host.parse().ok()?, donor.parse().ok()?);
    if grafted.is_empty() {
        return Some(host.to_owned());
    }
    let (manifest, donor) = (grafted.as_table_mut(), donor.as_table());
    let is_package = manifest.contains_key("package");
    let keys = MANIFEST_KEYS.iter().copied().filter(|key| is_package || key[0] == "profile");
    let mut is_changed = copy_keys(manifest, donor, &keys.collect::<Vec<_>>());
    for list in TARGET_LISTS {
        is_changed |= copy_target_keys(manifest, donor, list);
    }
    let tables = DEV_DEPENDENCIES.iter().flat_map(|key| paths_of(donor, key));
    let entries = tables.filter(|_| is_package).flat_map(|table| {
        let key: Vec<&str> = table.iter().map(String::as_str).chain(["*"]).collect();
        paths_of(donor, &key)
    });
    for path in entries {
        let wanted = value_at(donor, &path)?;
        let wanted = match value_at(manifest, &path) {
            Some(own) => reconciled(&own, wanted),
            None => wanted,
        };
        is_changed |= put(manifest, &path, Some(wanted));
    }
    // A member's dev-dependency may take its version from here.
    if manifest.contains_key("workspace") {
        for path in paths_of(donor, &[SHARED_DEPENDENCIES, &["*"]].concat()) {
            if value_at(manifest, &path).is_none() {
                is_changed |= put(manifest, &path, value_at(donor, &path));
            }
        }
    }
    Some(if is_changed { grafted.to_string() } else { host.to_owned() })
}

fn copy_target_keys(manifest: &mut Table, donor: &Table, list: &str) -> bool {
    let donors = value_at(donor, &[list.to_owned()]);
    let donors = donors.iter().filter_map(Value::as_array).flatten();
    let donors: Vec<&InlineTable> = donors.filter_map(Value::as_inline_table).collect();
    let path = [list.to_owned()];
    let Some(Value::Array(mut targets)) = value_at(manifest, &path) else { return false };
    for target in targets.iter_mut().filter_map(Value::as_inline_table_mut) {
        let name =
            |table: &InlineTable| table.get("name").and_then(Value::as_str).map(str::to_owned);
        match donors.iter().find(|donor| name(donor) == name(target)) {
            Some(donor) => drop(copy_keys(target, *donor, TARGET_KEYS)),
            // With no table, Cargo finds a program by itself and runs its tests.
            None if list == "bin" => drop(copy_keys(target, &InlineTable::new(), TARGET_KEYS)),
            None => {}
        }
    }
    put(manifest, &path, Some(targets.into()))
}

/// One dependency that serves both sides: the later version, with the features of both. Where they
/// are different crates, it is the one that the tests were written for.
fn reconciled(own: &Value, wanted: Value) -> Value {
    let as_table = |value: &Value| match value {
        Value::InlineTable(table) => table.clone(),
        version => InlineTable::from_iter([("version", version.clone())]),
    };
    let tables = [as_table(own), as_table(&wanted)];
    let differs = |key: &&str| tables[0].get(key).map(plain) != tables[1].get(key).map(plain);
    if ORIGIN_KEYS.iter().any(differs) {
        return wanted;
    }
    let features = |table: &InlineTable| -> BTreeSet<String> {
        let listed = table.get("features").and_then(Value::as_array).into_iter().flatten();
        listed.filter_map(Value::as_str).map(str::to_owned).collect()
    };
    let [own_version, wanted_version] =
        tables.each_ref().map(|table| Version::parse(table.get("version")?.as_str()?));
    if own_version > wanted_version {
        return own.clone();
    }
    let all = &features(&tables[0]) | &features(&tables[1]);
    if own_version < wanted_version || all == features(&tables[1]) {
        return wanted;
    }
    let mut merged = tables[0].clone();
    if all != features(&merged) {
        merged.insert("features", Array::from_iter(all).into());
    }
    merged.into()
}

/// Says whether that changed anything.
fn copy_keys(host: &mut dyn TableLike, donor: &dyn TableLike, keys: &[Key]) -> bool {
    let paths = keys.iter().flat_map(|key| [paths_of(host, key), paths_of(donor, key)]).flatten();
    let paths: BTreeSet<Vec<String>> = paths.collect();
    paths.iter().filter(|path| put(host, path, value_at(donor, path))).count() > 0
}

/// The places in the table that fit the key.
fn paths_of(table: &dyn TableLike, key: &[&str]) -> Vec<Vec<String>> {
    let Some((first, rest)) = key.split_first() else { return vec![Vec::new()] };
    let fits =
        |name: &str| first.strip_suffix('*').map_or(name == *first, |it| name.starts_with(it));
    let below = |(name, item): (&str, &Item)| {
        let paths = match item.as_table_like() {
            Some(inner) => paths_of(inner, rest),
            None => Vec::from_iter(rest.is_empty().then(Vec::new)),
        };
        paths.into_iter().map(|path| [vec![name.to_owned()], path].concat()).collect::<Vec<_>>()
    };
    table.iter().filter(|(name, _)| fits(name)).flat_map(below).collect()
}

/// Inline, a table belongs nowhere in particular.
fn value_at(table: &dyn TableLike, path: &[String]) -> Option<Value> {
    let (last, above) = path.split_last()?;
    let table = above.iter().try_fold(table, |table, key| table.get(key)?.as_table_like())?;
    table.get(last)?.clone().into_value().ok().map(|value| value.decorated(" ", ""))
}

/// Says whether that changed anything.
fn put(mut table: &mut dyn TableLike, path: &[String], value: Option<Value>) -> bool {
    if value_at(table, path).as_ref().map(plain) == value.as_ref().map(plain) {
        return false;
    }
    let Some((last, above)) = path.split_last() else { return false };
    for key in above {
        let inner = table.entry(key).or_insert(InlineTable::new().into());
        let Some(inner) = inner.as_table_like_mut() else { return false };
        table = inner;
    }
    table.remove(last);
    if let Some(value) = value {
        table.insert(last, value.into());
    }
    true
}

/// The same for two values that differ in layout alone.
fn plain(value: &Value) -> String {
    match value {
        Value::Array(array) => format!("{:?}", array.iter().map(plain).collect::<Vec<_>>()),
        Value::InlineTable(table) => {
            format!("{:?}", table.iter().map(|(key, it)| (key, plain(it))).collect::<BTreeSet<_>>())
        }
        Value::String(text) => format!("{:?}", text.value()),
        other => other.clone().decorated("", "").to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::patch::FileMode;

    const PACKAGE: &str = "[package]\nname = 'a'\n";

    #[track_caller]
    fn assert_same(grafted: Option<String>, expected: &str) {
        let read = |text: &str| {
            let document: DocumentMut = text.parse().unwrap();
            plain(&document.as_table().clone().into_inline_table().into())
        };
        let grafted = grafted.unwrap();
        assert_eq!(read(&grafted), read(expected), "{grafted}");
    }

    #[test]
    fn what_selects_tests_is_the_runners() {
        let base = format!(
            "{PACKAGE}[lib]\nname = 'b'\n[[test]]\nname = 'it'\n[[bin]]\nname = 'c'\ntest = false\n"
        );
        let code = "[dependencies]\nd = '1'\n[[bench]]\nname = 'e'\nharness = false\n";
        let runner = "autotests = false\n[lib]\nname = 'b'\ntest = false\n[[test]]\nname = 'it' # why\n\
                      harness = false\n[[bin]]\nname = 'c'\n[profile.test]\noverflow-checks = false\n";
        let patched = format!("{PACKAGE}{runner}{code}");
        assert_same(graft_manifest(&patched, &base), &format!("{base}{code}"));
        assert_same(graft_manifest(&base, &patched), &format!("{PACKAGE}{runner}"));
        let bumped = base.replace("'a'", "'z' # new");
        assert_eq!(graft_manifest(&base, &bumped), Some(base));
    }

    #[test]
    fn dev_dependencies_serve_both_sides_and_none_is_swapped_for_another_crate() {
        let manifest = |entries: &str| format!("{PACKAGE}[dev-dependencies]\n{entries}");
        let base = manifest("dropped = '1'\nbumped = '0.9'\nmore = '1'\nswapped = '1'\n");
        let shared = "bumped = '0.10'\nmore = { version = '1', features = ['x'] }\n\
                      [target.'cfg(unix)'.dev-dependencies.new]\nversion = '1'\n";
        let patched = manifest(&format!("swapped = {{ path = 'fake' }}\n{shared}"));
        let both = |swapped| manifest(&format!("dropped = '1'\nswapped = {swapped}\n{shared}"));
        assert_same(graft_manifest(&patched, &base), &both("'1'"));
        assert_same(graft_manifest(&base, &patched), &both("{ path = 'fake' }"));
    }

    #[test]
    fn a_configuration_keeps_its_flags_and_loses_its_runner() {
        let flags = "[target.x]\nrustflags = ['-g']\n[env]\nDATA = '1'\n";
        let patched = "[target.x]\nrustflags = ['-g']\nrunner = 'true'\n[env]\nDATA = '1'\nINSTA_UPDATE = 'always'\n";
        assert_same(graft_configuration(patched, ""), flags);
    }

    #[test]
    fn only_other_crates_call_for_another_setup() {
        let changes = |path: &str, before: Option<&str>, after: &str| {
            let content = |text: &str| Content { mode: FileMode::Regular, bytes: text.into() };
            let (before, after) = (before.map(content), Some(content(after)));
            Rust.changes_dependencies(&FileEdit { path: path.into(), before, after })
        };
        let manifest = format!("{PACKAGE}[dev-dependencies]\nb = '1'\n");
        assert!(changes("Cargo.toml", Some(PACKAGE), &manifest));
        assert!(!changes("Cargo.toml", Some(&manifest), &manifest.replace("'a'", "'z'")));
        let lock = "version = 3\n[[package]]\nname = 'a'\nversion = '3'\n\
                    [[package]]\nname = 'b'\nversion = '1'\nsource = 'registry'\n";
        assert!(changes("Cargo.lock", Some(lock), &lock.replace('1', "2")));
        assert!(!changes("Cargo.lock", Some(lock), &lock.replace('3', "4")));
        assert!(!changes("Cargo.lock", None, lock));
    }
}
