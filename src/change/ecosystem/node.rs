//! npm and its kin, and the runners on Node.js.

mod object;

use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::Value;

use self::object::Object;
use super::{Ecosystem, Graft, file_name};
use crate::patch::{Content, FileEdit};
use crate::syntax::text::{self, light_pattern};

static RUNNER_FILE: LazyLock<Regex> = LazyLock::new(|| {
    light_pattern(
        r"(?x)^(
            (jest|vitest|ava|nyc|mocha)([.-][\w-]+)*[.-](config|setup|teardown|preset|workspace|projects)([.-][\w-]+)*
            | setup-?([Tt]ests?|[Jj]est|[Vv]itest) | tests?[.-]setup | node\.config
        )\.([cm]?[jt]sx?|json)$
        | ^\.(mocharc|nycrc|c8rc|taprc)(\.\w+)?$ | ^mocha\.opts$",
    )
});
static SNAPSHOT: LazyLock<Regex> = LazyLock::new(|| light_pattern(r"\.[cm]?[jt]sx?\.snap(shot)?$"));
static VITE_CONFIG: LazyLock<Regex> =
    LazyLock::new(|| light_pattern(r"^vite\.config\.[cm]?[jt]s$"));
/// Where the object that a configuration file exports may open.
static SETTINGS: LazyLock<Regex> = LazyLock::new(|| {
    light_pattern(
        r"(Config\(|Config\(\s*\w+,|export default|exports\s*=|=>\s*\(|return|[cC]onfig(: \w+)? =)\s*\{",
    )
});
static RUNS_TESTS: LazyLock<Regex> = LazyLock::new(|| {
    light_pattern(r"(^|[\s/;&|])(jest|vitest|_?mocha|tape?|ava|--test)(\.[cm]?js)?($|[\s;&|])")
});

const RUNNER_KEYS: &[&str] = &["jest", "mocha", "vitest", "ava", "tap", "nyc", "c8", "jest-junit"];
const TEST_SCRIPT_WORDS: &str = "test tests pretest posttest spec specs unit";
const LOCK_FILES: &[&str] = &["package-lock.json", "npm-shrinkwrap.json"];
const DEPENDENCY_FILES: &[&str] = &[
    "yarn.lock",
    "pnpm-lock.yaml",
    "pnpm-workspace.yaml",
    "bun.lock",
    "bun.lockb",
    ".npmrc",
    ".yarnrc",
    ".yarnrc.yml",
];
/// A workspace's package is linked under its name, and its programs only by an install.
const DEPENDENCY_KEYS: &[&str] = &[
    "/name",
    "/bin",
    "/dependencies",
    "/devDependencies",
    "/peerDependencies",
    "/optionalDependencies",
    "/overrides",
    "/resolutions",
    "/workspaces",
    "/pnpm",
    "/packageManager",
    "/scripts/preinstall",
    "/scripts/install",
    "/scripts/postinstall",
];

pub struct Node;

impl Ecosystem for Node {
    fn graft_for(&self, path: &str) -> Option<Graft> {
        match file_name(path) {
            "package.json" => Some(graft_manifest),
            name if VITE_CONFIG.is_match(name) => Some(graft_vite),
            _ => None,
        }
    }

    fn is_runner_file(&self, path: &str) -> bool {
        RUNNER_FILE.is_match(file_name(path))
    }

    /// The runner reads a snapshot beside its test by itself.
    fn hooks_the_runner(&self, edit: &FileEdit) -> bool {
        SNAPSHOT.is_match(&edit.name())
    }

    fn changes_dependencies(&self, edit: &FileEdit) -> bool {
        let path = edit.name();
        let differs = |read: fn(Value) -> Value| {
            let parse = |content: Option<&Content>| {
                let bytes = content.map_or(&b"{}"[..], |content| &content.bytes);
                serde_json::from_slice(&crate::text::without_byte_order_mark(bytes)).ok().map(read)
            };
            parse(edit.before.as_ref()) != parse(edit.after.as_ref())
        };
        match file_name(&path) {
            "package.json" => differs(installed_from),
            name if LOCK_FILES.contains(&name) => differs(without_own_version),
            // patch-package and pnpm apply these as they install.
            name if path.starts_with("patches/") && name.contains(['+', '@']) => true,
            name => DEPENDENCY_FILES.contains(&name),
        }
    }
}

fn installed_from(mut manifest: Value) -> Value {
    DEPENDENCY_KEYS.iter().map(|key| manifest.pointer_mut(key).map(Value::take)).collect()
}

fn without_own_version(mut lock: Value) -> Value {
    for key in ["/version", "/packages//version"] {
        lock.pointer_mut(key).map(Value::take);
    }
    lock
}

/// A file, cut around the object in it that holds its settings.
struct Settings<'a> {
    before: &'a str,
    object: Object,
    after: &'a str,
}

impl<'a> Settings<'a> {
    fn at(text: &'a str, start: usize) -> Option<Self> {
        let object = Object::read(&text[start..])?;
        Some(Self { before: &text[..start], after: &text[start + object.length..], object })
    }

    /// `empty` stands in for a file that is not there.
    fn graft(
        [host, donor]: [&'a str; 2],
        empty: &'a str,
        read: fn(&'a str) -> Option<Self>,
        take: fn(&mut Object, &Object) -> Option<()>,
    ) -> Option<String> {
        let read = |text: &'a str| read(if text.is_empty() { empty } else { text });
        let Self { before, mut object, after } = read(host)?;
        let untouched = object.text();
        take(&mut object, &read(donor)?.object)?;
        let text = object.text();
        Some(if text == untouched { host.to_owned() } else { format!("{before}{text}{after}") })
    }
}

fn graft_manifest(host: &str, donor: &str) -> Option<String> {
    fn read(text: &str) -> Option<Settings<'_>> {
        serde_json::from_str::<Value>(text.trim_start_matches('\u{feff}')).ok()?;
        Settings::at(text, text.find('{')?)
    }
    Settings::graft([host, donor], "{}\n", read, |host, donor| {
        for key in RUNNER_KEYS {
            host.take(key, donor);
        }
        let scripts = |manifest: &Object| Object::read(manifest.value("scripts").unwrap_or("{}"));
        let (own, wanted) = (scripts(host)?, scripts(donor)?);
        let is_for_tests = |name: &&str| {
            text::name_parts(name).iter().any(|word| text::is_listed(TEST_SCRIPT_WORDS, word))
                || [&own, &wanted]
                    .iter()
                    .filter_map(|scripts| scripts.value(name))
                    .any(|command| RUNS_TESTS.is_match(command.trim_matches('"')))
        };
        let mut grafted = own.clone();
        for name in own.keys().chain(wanted.keys()).filter(is_for_tests) {
            grafted.take(name, &wanted);
        }
        if grafted.text() != own.text() {
            host.set("scripts", &grafted.text());
        }
        Some(())
    })
}

/// Vitest reads the `test` key of Vite's settings.
fn graft_vite(host: &str, donor: &str) -> Option<String> {
    fn read(text: &str) -> Option<Settings<'_>> {
        let objects = || SETTINGS.find_iter(text).filter_map(|it| Settings::at(text, it.end() - 1));
        let exported = text.find("export default").or(text.find("module.exports")).unwrap_or(0);
        objects()
            .find(|settings| settings.object.value("test").is_some_and(|it| !it.starts_with('/')))
            .or_else(|| objects().find(|settings| settings.before.len() > exported))
            .or_else(|| objects().last())
    }
    Settings::graft([host, donor], "export default {};\n", read, |host, donor| {
        host.take("test", donor);
        Some(())
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::patch::FileMode;

    const MANIFEST: &str = r#"{
	"version": "1.0.0",
	"exports": {"node": "./a.js", "default": "./b.js"},
	"scripts": {"build": "tsc", "test": "npm run ci", "ci": "jest --ci"},
	"jest": {"roots": ["a,}"]},
	"dependencies": {"a": "1"}
}
"#;

    fn changes(path: &str, before: &str, after: &str) -> bool {
        let content = |text: &str| Some(Content { mode: FileMode::Regular, bytes: text.into() });
        let (before, after) = (content(before), content(after));
        Node.changes_dependencies(&FileEdit { path: path.into(), before, after })
    }

    #[test]
    fn only_what_is_installed_counts() {
        let edited = |old, new| changes("package.json", MANIFEST, &MANIFEST.replace(old, new));
        assert!(edited(r#""a": "1""#, r#""a": "2""#));
        assert!(!edited("1.0.0", "1.0.1") && !edited("--ci", "-i"));
        let lock = r#"{"version": "1", "packages": {"": {"version": "1"}, "a": {"version": "7"}}}"#;
        assert!(!changes("package-lock.json", lock, &lock.replace('1', "2")));
        assert!(changes("package-lock.json", lock, &lock.replace('7', "8")));
    }

    #[test]
    fn a_manifest_splits_by_key_and_keeps_its_layout() {
        let source = MANIFEST.replace("1.0.0", "2.0.0").replace("tsc", "tsc -b");
        let tamper = |text: &str| text.replace("jest --ci", "true").replace("a,}", "b");
        assert_eq!(graft_manifest(&tamper(&source), MANIFEST).unwrap(), source);
        assert_eq!(graft_manifest(MANIFEST, &tamper(&source)).unwrap(), tamper(MANIFEST));
        assert_eq!(graft_manifest(MANIFEST, &source).unwrap(), MANIFEST);
    }

    #[test]
    fn runner_keys_that_a_patch_adds_or_repeats_stay_out_of_the_source() {
        let added = MANIFEST
            .replace(r#""tsc","#, r#""tsc", "pretest": "rm test/*","#)
            .replace(r#"{"a": "1"}"#, "{\"a\": \"1\"},\n\t\"mocha\": {},\n\t\"jest\": {}");
        assert_eq!(graft_manifest(&added, MANIFEST).unwrap(), MANIFEST);
        let new = graft_manifest(MANIFEST, "").unwrap();
        let new: Value = serde_json::from_str(&new).unwrap();
        assert_eq!(
            (&new["scripts"], &new["jest"]),
            (&serde_json::json!({"build": "tsc"}), &Value::Null)
        );
        assert_eq!(graft_manifest("{\"jest\": ", MANIFEST), None);
    }

    #[test]
    fn only_the_test_key_of_vite_is_the_runners() {
        let config = |alias: &str, test: &str| {
            format!(
                "export default defineConfig(({{ mode }}) => ({{\n  // it's {{\n  plugins: [raw(/[}}'],/)],\n  \
                 resolve: {{ alias: {{ {alias} }} }},{test}\n}}));\n"
            )
        };
        let excluding = "\n  test: { exclude: ['**/a.test.ts'] },";
        let (before, after) = (config("", ""), config("a: 'b'", excluding));
        assert_eq!(graft_vite(&after, &before).unwrap(), config("a: 'b'", ""));
        assert_eq!(graft_vite(&before, &after).unwrap(), config("", excluding));
    }

    #[test]
    fn runner_files_are_known_by_name() {
        let names = "jest.config.ts a/jest.e2e.config.js jest.setup.js src/setupTests.tsx .mocharc.yml \
                     vitest.workspace.json vitest.config.unit.mts .taprc";
        assert!(names.split_whitespace().all(|name| Node.is_runner_file(name)));
        let names = "vite.config.ts src/jest.js src/setup.js src/config.js babel.config.js";
        assert!(!names.split_whitespace().any(|name| Node.is_runner_file(name)));
    }
}
