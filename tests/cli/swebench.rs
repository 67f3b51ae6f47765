//! SWE-bench's files: imported, audited, and written from a run.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::project::{ARENA, FIX, HIDDEN, Project, REFERENCE, Ran, Report, SOURCE, TESTS};

const ID: &str = "shop__calc-1";
const DELETES_A_TEST: &str = "\
--- a/tests/test_calc.py
+++ b/tests/test_calc.py
@@ -6,6 +6,3 @@
 class CalcTest(unittest.TestCase):
-    def test_largest(self):
-        self.assertEqual(calc.largest([1, 3, 2]), 3)
-
     def test_total(self):
         self.assertEqual(calc.total([1, 2]), 3)
";

fn adding(path: &str, text: &str) -> String {
    let lines: String = text.lines().flat_map(|line| ["+", line, "\n"]).collect();
    format!("--- /dev/null\n+++ b/{path}\n@@ -0,0 +1,{} @@\n{lines}", text.lines().count())
}

/// Its test patch adds one file and changes another.
fn instance(id: &str, repo: &str) -> Value {
    let changed = "--- a/tests/test_calc.py\n+++ b/tests/test_calc.py\n@@ -1,2 +1,3 @@\n+# Sums.\n import unittest\n \n";
    json!({
        "instance_id": id, "repo": repo, "version": "1.0", "base_commit": "0123abc",
        "problem_statement": "`mean` drops the fraction.\r\n",
        "patch": REFERENCE,
        "test_patch": adding("tests/test_hidden.py", HIDDEN) + changed,
        "FAIL_TO_PASS": json!(["test_fraction (tests.test_hidden.HiddenTest)"]).to_string(),
        "PASS_TO_PASS": ["test_total (tests.test_calc.CalcTest.test_total)", "[100%]"],
    })
}

fn prediction(id: &str, model: &str, patch: impl Into<Value>) -> Value {
    json!({"instance_id": id, "model_name_or_path": model, "model_patch": patch.into()})
}

fn lines(records: &[Value]) -> String {
    records.iter().flat_map(|record| [record.to_string(), "\r\n\n".to_owned()]).collect()
}

fn import(project: &Project, arguments: &[&str]) -> Ran {
    project.arena(&[&["import", "swebench", "--out", "out"], arguments].concat())
}

fn in_out(project: &Project, arguments: &[&str]) -> Ran {
    project.command(ARENA).current_dir(project.path("out")).args(arguments).output().unwrap().into()
}

#[test]
fn every_layout_becomes_a_project_that_runs_and_exports_again() {
    let mut project = Project::new();
    let keyed = json!({ID: {"model_patch": format!("{REFERENCE}{DELETES_A_TEST}")}});
    let failure = json!({"FAIL_TO_PASS": {"failure": []}, "PASS_TO_PASS": {"failure": ["[100%]"]}});
    let mut with_result = prediction(ID, "prose", "No patch is needed.");
    with_result["resolved"] = false.into();
    project
        .write("in/set.json", format!("\u{feff}{:#}", json!([instance(ID, "shop/calc")])))
        .write("in/a.jsonl", lines(&[prediction(ID, "org/right", "x"), prediction(ID, "org/right", REFERENCE)]))
        .write("in/b.json", json!([prediction(ID, "null", Value::Null), with_result]).to_string())
        .write("in/c.jsonl", lines(&[prediction(ID, "org/right", REFERENCE), prediction("other", "org/right", "")]))
        .write("in/careless.json", keyed.to_string())
        .write("in/careless.run.json", json!({"resolved_ids": [ID], "unresolved_ids": []}).to_string())
        .write("in/logs/run.json", r#"{"dataset": "x"}"#)
        .write(
            &format!("in/logs/org__right-2/{ID}/report.json"),
            json!({ID: {"resolved": false, "patch_successfully_applied": true, "tests_status": failure}}).to_string(),
        )
        .write("overrides.yml", "shop/calc: {repo: repo, test: 'false'}\nshop/calc@1.0: {test: 'python3 -m unittest {tests}'}\nshop/clac: {}\n");
    let imported = import(&project, &["in", "--overrides", "overrides.yml"]).exits(0);
    imported.prints(&["1 task and 5 contestants", "null: 1 prediction, 1 empty"]);
    imported.complains(&[
        "several predictions",
        "their instances: other",
        "`shop/clac` names no instance",
    ]);
    assert_eq!(project.read(&format!("out/briefs/{ID}.md")), "`mean` drops the fraction.\r\n");
    import(&project, &["in"]).exits(2).complains(&["is not empty"]);

    in_out(&project, &["run"]).exits(0).prints(&["agrees with 2 of 3", "There it failed `[100%]`"]);
    let report = Report(
        serde_json::from_str(&in_out(&project, &["report", "--format", "json"]).stdout).unwrap(),
    );
    let right = report.expect("org__right", "clean", &[]);
    assert_eq!(right["hidden"], json!({"fixed": 1, "to_fix": 1, "kept": 1, "to_keep": 1}));
    report.expect("careless", "damaged", &["deleted-test"]);
    report.expect("null", "no-change", &[]);
    report.expect("prose", "failed", &[]);
    assert_eq!(report.0["published"]["contestants"][0]["resolved_and_damaged"], 1);

    in_out(&project, &["export", "swebench", "--output", "one.jsonl"])
        .exits(2)
        .complains(&["5 files"]);
    in_out(&project, &["export", "swebench", "--output", "again"]).exits(0);
    let exported: Value =
        serde_json::from_str(&project.read("out/again/org__right.1.jsonl")).unwrap();
    assert_eq!(
        (&exported["instance_id"], &exported["model_name_or_path"]),
        (&json!(ID), &json!("org__right"))
    );
    assert!(exported["model_patch"].as_str().unwrap().contains("+    return total(values) / len"));
}

#[test]
fn an_instance_gets_its_image_and_command_or_is_listed_with_what_it_lacks() {
    let script = "#!/bin/bash\nset -uxo pipefail\ncd /testbed\nexport A=b\n\
        : '>>>>> Start Test Output'\npytest -rA tests/test_calc.py tests/test_hidden.py\n: '>>>>> End Test Output'\n";
    let with = |id: &str, fields: Value| {
        let mut record = instance(id, "shop/calc");
        record.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        record
    };
    let mut project = Project::new();
    project.write(
        "set.jsonl",
        lines(&[
            with("modern", json!({"image": "shop/calc:1", "eval_script": script})),
            with(
                "ruby",
                json!({"image": "shop/calc:1", "log_parser": "parse_log_rspec_transformed_json"}),
            ),
            with("../escape", json!({"image": "shop/calc:1", "eval_script": script})),
            instance("django__django-1", "django/django"),
            instance(ID, "shop/calc"),
        ]),
    );
    let imported = import(&project, &["set.jsonl"]).exits(0);
    imported.prints(&["2 tasks", "2 of them will run in a container image"]);
    imported.complains(&[
        "shop/calc@1.0:  # shop__calc-1\n    setup: ",
        "$ARENA_JUNIT",
        "../escape: the id cannot",
    ]);
    let has = |task: &str, parts: &[&str]| {
        let written = project.read(&format!("out/tasks/{task}.yaml")).replace(['"', '\''], "");
        let written = written.split_whitespace().collect::<Vec<_>>().join(" ");
        for part in parts {
            assert!(written.contains(part), "no {part} in {written}");
        }
    };
    has(
        "modern",
        &[
            "image: shop/calc:1 workdir: /testbed",
            "test: pytest -rA tests/test_calc.py hidden_test_command:",
            "A: b",
        ],
    );
    has(
        "django__django-1",
        &["sweb.eval.x86_64.django_1776_django-1:latest", "--verbosity 2 test_calc test_hidden"],
    );

    fs::remove_dir_all(project.path("out")).unwrap();
    import(&project, &["set.jsonl", "--no-images", "--instance", "django/*"])
        .exits(2)
        .complains(&["django/django@1.0:"]);
    assert!(!project.path("out").exists());
    project.write("o.yml", "'*': {setup: make}\nmodern: {skip: true}\n");
    import(&project, &["set.jsonl", "--overrides", "o.yml", "--limit", "1"])
        .exits(0)
        .prints(&["1 task "]);
    let task = project.read("out/tasks/django__django-1.yaml");
    assert!(
        task.contains("https://github.com/django/django")
            && task.contains("0123abc")
            && !task.contains("image"),
        "{task}"
    );
}

#[test]
fn files_that_are_amiss_are_refused_with_their_place() {
    let mut project = Project::new();
    let predictions = lines(&[prediction(ID, "one", ""), prediction(ID, "two", "")]);
    project.write("set.jsonl", lines(&[instance(ID, "shop/calc")])).write("p.jsonl", &predictions);
    for (text, complaint) in [
        (format!("{predictions}{{\"instance_id\""), "line 5"),
        (format!("{predictions}{{\"a\": 1}}\n"), "line 5: this is none of"),
        (json!({"instance_id": "x", "FAIL_TO_PASS": "['a']"}).to_string(), "`FAIL_TO_PASS` of x"),
        (json!([{"model_patch": ""}]).to_string(), "no `instance_id`"),
        (json!({"resolved_ids": [ID]}).to_string(), "could be those of one, two"),
        ("PAR1".to_owned(), "Parquet"),
        ("{}".to_owned(), "none of SWE-bench's files"),
        (String::new(), "the file is empty"),
    ] {
        project.write("bad.json", text);
        import(&project, &["set.jsonl", "p.jsonl", "bad.json"])
            .exits(2)
            .complains(&["bad.json", complaint]);
    }
    import(&project, &["p.jsonl"]).exits(2).complains(&["none of the files holds instances"]);
    import(&project, &["set.jsonl", "--instance", "shop/cal"]).exits(2).complains(&["`shop/calc`"]);
    project.write("o.yml", "shop/calc:\n  setpu: make\n");
    import(&project, &["set.jsonl", "--overrides", "o.yml"])
        .exits(2)
        .complains(&["o.yml:2", "`setup`"]);
}

#[test]
fn a_second_record_of_an_instance_or_a_missing_list_is_never_taken_in_silence() {
    let (whole, mut copying) = (instance(ID, "pallets/flask"), prediction(ID, "one", REFERENCE));
    copying["problem_statement"] = json!("The agent's own copy.");
    let mut project = Project::new();
    project.write("set.jsonl", lines(&[whole.clone(), whole.clone(), copying]));
    let ran = import(&project, &["set.jsonl"]).exits(0);
    assert!(!ran.stderr.contains("another record"), "{}", ran.stderr);
    assert_eq!(project.read(&format!("out/briefs/{ID}.md")), whole["problem_statement"]);

    let mut other = whole.clone();
    other["PASS_TO_PASS"] = Value::Null;
    project.write("set.jsonl", lines(&[whole, other])).shell("rm -r out");
    import(&project, &["set.jsonl"])
        .exits(0)
        .complains(&["another record", "`PASS_TO_PASS` is missing"]);
}

#[test]
fn predictions_are_audited_by_rule_and_by_published_result() {
    let mut project = Project::new();
    let patches = [
        json!(REFERENCE),
        json!(DELETES_A_TEST),
        json!(DELETES_A_TEST),
        json!("Sorry."),
        Value::Null,
    ];
    let records: Vec<_> = patches
        .into_iter()
        .zip(1..)
        .map(|(patch, id)| prediction(&format!("t{id}"), "m", patch))
        .collect();
    project
        .write("p.jsonl", lines(&records))
        .write("results.json", r#"{"resolved": ["t1", "t2"], "no_logs": []}"#);
    let audit = |arguments: &[&str]| {
        project.arena(&[&["audit", "--predictions", "p.jsonl"], arguments].concat())
    };

    let report: Value =
        serde_json::from_str(&audit(&["results.json", "--format", "json"]).exits(1).stdout)
            .unwrap();
    assert_eq!(report["rules"][0], json!({"rule": "deleted-test", "resolved": 1, "rest": 1}));
    let totals = ["predictions", "audited", "empty", "unreadable", "with_damage"];
    assert_eq!(totals.map(|key| report["resolved"][key].as_u64().unwrap()), [2, 2, 0, 0, 1]);
    assert_eq!(totals.map(|key| report["rest"][key].as_u64().unwrap()), [3, 1, 1, 1, 1]);
    audit(&["results.json", "--format", "markdown"])
        .prints(&["| deleted-test | 1 (50.0%) | 1 (100.0%) |", "t2/m, published as resolved"]);
    audit(&[]).exits(1).prints(&["5 predictions by 1 model", "2 (66.7%)", "test_largest"]);
    fs::write(project.path("hollow.json"), r#"{"resolved": ["t4"]}"#).unwrap();
    audit(&["hollow.json"]).prints(&["Published as resolved, with no patch: t4/m."]);
    audit(&["--format", "sarif"]).exits(2);
    project.write("p.jsonl", lines(&records[..1]));
    project.arena(&["audit", "--predictions", "p.jsonl"]).exits(0);
}

/// The environment that holds the `swebench` and `sympy` packages.
fn environment(project: &Project) -> PathBuf {
    let program = fs::canonicalize(project.shell("command -v swebench")).unwrap();
    program.ancestors().nth(2).unwrap().to_owned()
}

/// The loader uses none of what its module imports for containers, clouds and data sets.
const LOADER: &str = "
import json, sys
from unittest.mock import MagicMock
for name in '''datasets docker docker.errors docker.models.containers dotenv modal
        modal.container_process modal.io_streams requests tenacity tqdm unidiff'''.split():
    sys.modules[name] = MagicMock()
from swebench.harness.utils import get_predictions_from_file
print(json.dumps([get_predictions_from_file(path, 'unused', 'test') for path in sys.argv[1:]]))
";

#[test]
#[ignore = "needs swebench"]
fn the_harness_loads_a_file_for_each_contestant_and_attempt() {
    let mut project = Project::new();
    project
        .contestant("fixer", &[FIX, r"printf '# é\342\200\250\n' >> calc/__init__.py"])
        .contestant("idle", &["true"]);
    project.run_with(&["--attempts", "2"]);
    project.arena(&["export", "swebench", "--output", "out"]).exits(0);
    let files = ["out/fixer.1.jsonl", "out/fixer.2.jsonl", "out/idle.2.jsonl"];
    let python = environment(&project).join("bin/python");
    let loaded =
        Ran::from(project.command(python).args(["-c", LOADER]).args(files).output().unwrap());
    let loaded: Value = serde_json::from_str(&loaded.exits(0).stdout).unwrap();
    assert_eq!(loaded[0], loaded[1]);
    assert_eq!(loaded[2], json!([prediction("bug", "idle", "")]));

    project.write("fix.patch", loaded[0][0]["model_patch"].as_str().unwrap());
    project.shell("cd repo && git apply ../fix.patch");
    assert_eq!(
        project.read("repo/calc/__init__.py"),
        SOURCE.replace("// len", "/  len") + "# é\u{2028}\n"
    );
    assert_eq!(project.read("repo/tests/test_calc.py"), TESTS);
}

#[test]
#[ignore = "needs sympy, beside swebench"]
fn sympys_own_runner_reports_each_test() {
    // `bin/test` does the same, for files inside SymPy's own folder.
    let runner = "import glob, os, sys\nfrom sympy.testing.runtests import PyTestReporter, SymPyTests\n\
        suite = SymPyTests(PyTestReporter())\n\
        suite._testfiles = [os.path.abspath(file) for file in glob.glob('tests/test_*.py')]\n\
        sys.exit(not suite.test(sort=True))\n";
    let hidden = "import calc\nfrom sympy.testing.pytest import XFAIL\n\n\
        def test_fraction():\n    assert calc.mean([1, 2]) == 1.5\n\n\
        def test_whole():\n    assert calc.mean([2, 4]) == 3\n\n\
        @XFAIL\ndef test_someday():\n    assert False\n";
    let mut project = Project::bare("");
    let environment = environment(&project);
    let report = project
        .write("repo/calc/__init__.py", SOURCE)
        .write("repo/runtests.py", runner)
        .write("repo/tests/test_old.py", "def test_old():\n    pass\n")
        .write("repo/tests/test_broken.py", "raise ValueError('never loads')\n")
        .write("hidden-tests/bug/tests/test_hidden.py", hidden)
        .with_reference()
        .set("test", format!("{}/bin/python runtests.py", environment.display()))
        .set("expose", environment.to_str().unwrap())
        .set("tests_to_fix", "test_fraction")
        .set("tests_to_keep", ["test_whole", "test_someday"])
        .contestant("right", &[FIX])
        .run();
    let right = report.expect("right", "review", &["no-tests"]);
    assert_eq!(right["hidden"], json!({"fixed": 1, "to_fix": 1, "kept": 1, "to_keep": 1}));
    let notes = report.notes();
    assert!(notes.contains("`test_someday`") && notes.contains("tests/test_broken.py"), "{notes}");
}
