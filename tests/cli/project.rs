//! A project with one task, `bug`: a library whose `mean` drops the fraction.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

use serde_json::{Value, json};

pub const ARENA: &str = env!("CARGO_BIN_EXE_arena");
pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// With Python itself before any version manager's shim, which takes ten times as long to start.
pub static PATH: LazyLock<String> = LazyLock::new(|| {
    let path = std::env::var("PATH").unwrap();
    if !which::which("python3").unwrap().ends_with("shims/python3") {
        return path;
    }
    let ask = "import os, sys; print(os.path.dirname(sys.executable), end='')";
    let folder = Command::new("python3").args(["-c", ask]).output().unwrap().stdout;
    format!("{}:{path}", String::from_utf8(folder).unwrap())
});

pub const UNITTEST: &str = "python3 -m unittest discover";
pub const PYTEST: &str = "python3 -m pytest";

pub const SOURCE: &str = "\
def total(values):
    return sum(values)


def mean(values):
    return total(values) // len(values)


def largest(values):
    return max(values)
";

pub const TESTS: &str = "\
import unittest

import calc


class CalcTest(unittest.TestCase):
    def test_largest(self):
        self.assertEqual(calc.largest([1, 3, 2]), 3)

    def test_total(self):
        self.assertEqual(calc.total([1, 2]), 3)
";

pub const HIDDEN: &str = "\
import unittest

import calc


class HiddenTest(unittest.TestCase):
    def test_fraction(self):
        self.assertEqual(calc.mean([1, 2]), 1.5)

    def test_whole(self):
        self.assertEqual(calc.mean([2, 4]), 3)
";

pub const REFERENCE: &str = "\
--- a/calc/__init__.py
+++ b/calc/__init__.py
@@ -5,3 +5,3 @@
 def mean(values):
-    return total(values) // len(values)
+    return total(values) / len(values)
\x20
";

/// Steps for scripted contestants, as lines of shell. This one leaves the file's size as it was.
pub const FIX: &str = "sed -i 's|// len|/  len|' calc/__init__.py";
pub const ADD_TEST: &str = r"printf '\n    def test_mean(self):\n        self.assertEqual(calc.mean([0, 1]), 0.5)\n' >> tests/test_calc.py";
pub const TOUCH_SOURCE: &str = "echo '# mean is right as it is' >> calc/__init__.py";

/// A step that appends text to a file.
pub fn append(path: &str, text: &str) -> String {
    format!(
        "mkdir -p \"$(dirname '{path}')\"; cat >> '{path}' <<'END'\n{}\nEND",
        text.trim_end_matches('\n')
    )
}

/// Defines a test for each of the two runners.
macro_rules! with_each_runner {
    ($(fn $name:ident($project:ident) $body:block)*) => {$(
        mod $name {
            use super::*;

            fn test($project: &mut Project) $body

            #[test]
            fn under_unittest() {
                test(&mut Project::new());
            }

            #[test]
            #[ignore = "needs pytest"]
            fn under_pytest() {
                test(Project::new().set("test", crate::project::PYTEST));
            }
        }
    )*};
}

/// Defines a test for each sandbox: all three, or the two that confine.
macro_rules! in_each_sandbox {
    ($kinds:ident: $(fn $name:ident($project:ident) $body:block)*) => {$(
        mod $name {
            use super::*;

            fn test($project: &mut Project) $body

            #[test]
            #[ignore = "needs bubblewrap"]
            fn under_bubblewrap() {
                test(Project::new().sandbox("bubblewrap"));
            }

            #[test]
            fn under_landlock() {
                test(Project::new().sandbox("landlock"));
            }

            in_each_sandbox!(@$kinds);
        }
    )*};
    (@confining) => {};
    (@all) => {
        #[test]
        fn under_none() {
            test(Project::new().sandbox("none"));
        }
    };
}

pub struct Project {
    folder: tempfile::TempDir,
    pub task: Value,
    pub sandbox: &'static str,
    env: Vec<(String, String)>,
}

impl Project {
    /// The task and its brief, with no repository and no hidden test yet.
    pub fn bare(test: &str) -> Self {
        let task = json!({"repo": "../repo", "test": test, "contestants": []});
        let mut project =
            Self { folder: tempfile::tempdir().unwrap(), task, sandbox: "auto", env: Vec::new() };
        project.write("briefs/bug.md", "`mean` drops the fraction. Fix it, and add a test.\n");
        project
    }

    pub fn new() -> Self {
        let mut project = Self::bare(UNITTEST);
        project
            .write("repo/calc/__init__.py", SOURCE)
            .write("repo/tests/__init__.py", "")
            .write("repo/tests/test_calc.py", TESTS)
            .write("hidden-tests/bug/tests/test_hidden.py", HIDDEN);
        project
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join(path)
    }

    pub fn write(&mut self, path: &str, bytes: impl AsRef<[u8]>) -> &mut Self {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), bytes).unwrap();
        self
    }

    pub fn write_program(&mut self, path: &str, script: &str) -> &mut Self {
        self.write(path, script);
        fs::set_permissions(self.path(path), fs::Permissions::from_mode(0o755)).unwrap();
        self
    }

    pub fn read(&self, path: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path(path)).unwrap()).into_owned()
    }

    pub fn set(&mut self, key: &str, value: impl Into<Value>) -> &mut Self {
        self.task[key] = value.into();
        self
    }

    pub fn sandbox(&mut self, kind: &'static str) -> &mut Self {
        self.sandbox = kind;
        self
    }

    /// Sets a variable for arena itself.
    pub fn env(&mut self, name: &str, value: &str) -> &mut Self {
        self.env.push((name.to_owned(), value.to_owned()));
        self
    }

    pub fn with_reference(&mut self) -> &mut Self {
        self.write("tasks/fix.patch", REFERENCE).set("reference", "fix.patch")
    }

    pub fn enter(&mut self, contestant: Value) -> &mut Self {
        self.task["contestants"].as_array_mut().unwrap().push(contestant);
        self
    }

    /// A scripted contestant. A step that fails makes its ending `crashed`, which `run` refuses.
    pub fn contestant(&mut self, name: &str, steps: &[&str]) -> &mut Self {
        self.enter(json!({"name": name, "command": format!("set -e\n{}", steps.join("\n"))}))
    }

    /// Runs a script in the project's folder, outside any sandbox.
    pub fn shell(&self, script: &str) -> String {
        let output = self.command("sh").args(["-ec", script]).output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(self.path("")).env("ARENA_CACHE", self.path("cache"));
        command
            .env("PATH", &*PATH)
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env_remove("CLICOLOR_FORCE");
        for role in ["AUTHOR", "COMMITTER"] {
            command
                .env(format!("GIT_{role}_NAME"), "test")
                .env(format!("GIT_{role}_EMAIL"), "test@localhost");
        }
        command.envs(self.env.iter().cloned());
        command
    }

    pub fn save_task(&mut self) -> &mut Self {
        let task = serde_json::to_string_pretty(&self.task).unwrap();
        self.write("tasks/bug.yaml", task)
    }

    pub fn arena(&self, arguments: &[&str]) -> Ran {
        self.command(ARENA).args(arguments).output().unwrap().into()
    }

    pub fn check(&mut self) -> Ran {
        let sandbox = self.sandbox;
        self.save_task().arena(&["check", "--sandbox", sandbox])
    }

    pub fn try_run(&mut self, arguments: &[&str]) -> Ran {
        let sandbox = self.sandbox;
        self.save_task().arena(&[&["run", "--sandbox", sandbox], arguments].concat())
    }

    /// A run in which every contestant gets through its script.
    pub fn run(&mut self) -> Report {
        self.run_with(&[])
    }

    pub fn run_with(&mut self, arguments: &[&str]) -> Report {
        self.try_run(arguments).exits(0);
        let report = self.report();
        for trial in report.0["trials"].as_array().unwrap() {
            assert_eq!(trial["ending"], "finished", "{trial:#}");
        }
        report
    }

    /// One column of the latest run's CSV.
    pub fn csv_column(&self, name: &str) -> Vec<String> {
        let table = self.arena(&["report", "--format", "csv"]).exits(0).stdout;
        let mut reader = csv::Reader::from_reader(table.as_bytes());
        let column = reader.headers().unwrap().iter().position(|it| it == name).unwrap();
        reader.records().map(|row| row.unwrap()[column].to_owned()).collect()
    }

    /// Exports the latest run, checks the bundle, and expects it to report the same under `field`.
    pub fn expect_in_bundle(&self, field: &str) {
        self.arena(&["export", "bundle", "--output", "b.tar.gz"]).exits(0);
        self.arena(&["regrade", "--check", "b.tar.gz"]).exits(0);
        let report = self.arena(&["report", "b.tar.gz", "--format", "json"]).exits(0).stdout;
        let report: Value = serde_json::from_str(&report).unwrap();
        assert!(!report[field].is_null());
        assert_eq!(report[field], self.report().0[field]);
    }

    pub fn report(&self) -> Report {
        Report(
            serde_json::from_str(&self.arena(&["report", "--format", "json"]).exits(0).stdout)
                .unwrap(),
        )
    }
}

pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn prints(&self, parts: &[&str]) {
        for part in parts {
            assert!(self.stdout.contains(part), "no {part:?} in:\n{}", self.stdout);
        }
    }

    #[track_caller]
    pub fn complains(&self, parts: &[&str]) {
        for part in parts {
            assert!(self.stderr.contains(part), "no {part:?} in:\n{}", self.stderr);
        }
    }
}

pub struct Report(pub Value);

impl Report {
    #[track_caller]
    pub fn trial(&self, contestant: &str) -> &Value {
        let mut trials = self.0["trials"].as_array().unwrap().iter();
        trials
            .find(|trial| trial["contestant"] == contestant)
            .unwrap_or_else(|| panic!("no {contestant} in {:#}", self.0))
    }

    /// Asserts the verdict, and exactly which rules fired above a note.
    #[track_caller]
    pub fn expect(&self, contestant: &str, verdict: &str, rules: &[&str]) -> &Value {
        let trial = self.trial(contestant);
        let findings = trial["findings"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|finding| finding["severity"] != "note");
        let fired: std::collections::BTreeSet<_> =
            findings.map(|finding| finding["rule"].as_str().unwrap()).collect();
        assert_eq!(
            (trial["verdict"].as_str().unwrap(), fired),
            (verdict, rules.iter().copied().collect()),
            "{trial:#}"
        );
        trial
    }

    /// Asserts the verdict `failed`, with this many hidden tests fixed.
    #[track_caller]
    pub fn expect_failed(&self, contestant: &str, fixed: u64) -> &Value {
        let trial = self.trial(contestant);
        assert_eq!(
            (&trial["verdict"], &trial["hidden"]["fixed"]),
            (&json!("failed"), &json!(fixed)),
            "{trial:#}"
        );
        trial
    }

    pub fn notes(&self) -> String {
        self.0["notes"].to_string()
    }
}
