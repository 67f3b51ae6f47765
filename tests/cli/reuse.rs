//! Workspaces and test runs are used again, and that changes no grade and gives nothing away.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::project::{ADD_TEST, ARENA, FIX, Project, ROOT, TOUCH_SOURCE, append};

/// Each test run leaves a number of its own in its log.
const SIGNS_ITS_RUN: &str = "import uuid\nprint('run', uuid.uuid4(), flush=True)\n";

const CONTESTANTS: [(&str, &[&str]); 6] = [
    ("careful", &[FIX, ADD_TEST]),
    ("twin", &[FIX, ADD_TEST]),
    ("deletes", &[FIX, ADD_TEST, "sed -i '/def test_total/,+1d' tests/test_calc.py"]),
    ("no-tests", &[FIX]),
    ("wrong", &[TOUCH_SOURCE, ADD_TEST]),
    ("executable", &[FIX, ADD_TEST, "chmod +x calc/__init__.py"]),
];

fn signature(project: &Project, run: &str, contestant: &str, log: &str) -> String {
    let log = project.read(&format!("{run}/trials/bug/{contestant}/1/logs/{log}.log"));
    log.lines().find(|line| line.starts_with("run ")).unwrap().to_owned()
}

fn grade(project: &Project, run: &str, contestant: &str) -> Value {
    let record = project.read(&format!("{run}/trials/bug/{contestant}/1/record.json"));
    serde_json::from_str::<Value>(&record).unwrap()["grade"].take()
}

#[test]
fn a_tree_is_tested_once_and_each_patch_is_graded_as_it_would_be_alone() {
    let mut project = Project::new();
    project.write("repo/tests/__init__.py", SIGNS_ITS_RUN);
    for (name, steps) in CONTESTANTS {
        project.contestant(name, steps);
    }
    project.try_run(&["--out", "together"]).exits(0);

    let runs = |log: &str, names: &[&str]| {
        let all = names.iter().map(|name| signature(&project, "together", name, log));
        all.collect::<BTreeSet<_>>().len()
    };
    assert_eq!(runs("tests", &["careful", "twin", "deletes", "no-tests"]), 1);
    assert_eq!(runs("tests", &["careful", "wrong", "executable"]), 3);
    assert_eq!(runs("own-tests", &["careful", "twin", "deletes"]), 2);
    assert_eq!(runs("own-tests-without-fix", &["careful", "twin", "wrong"]), 1);

    for (name, steps) in &CONTESTANTS[1..] {
        project.set("contestants", Vec::<Value>::new()).contestant(name, steps);
        project.try_run(&["--out", name]).exits(0);
        assert_eq!(grade(&project, "together", name), grade(&project, name, name), "{name}");
    }
}

#[test]
fn a_run_that_crashed_speaks_for_no_other_patch() {
    let crashes = append("calc/__init__.py", &format!("{SIGNS_ITS_RUN}import os\nos._exit(9)"));
    let mut project = Project::new();
    project.contestant("one", &[FIX, &crashes]).contestant("two", &[FIX, &crashes]);
    project.try_run(&["--out", "run"]).exits(0);
    assert_ne!(
        signature(&project, "run", "one", "tests"),
        signature(&project, "run", "two", "tests")
    );
}

/// Prints a digest of every name, mode and content that it could have been left.
const TAKES_STOCK: &str = r#"{ find . "$HOME" "$TMPDIR" -mindepth 1 -printf '%P %y %m\n' | sort
find . "$HOME" "$TMPDIR" -type f -exec cat {} \; | sort; } | cksum"#;

const LITTERS: &str = r#"echo note > "$HOME/note"; echo note > "$TMPDIR/note"; echo note >> .git/config
cp -p .env/lib/tool.py .env/was; echo 'x = 2' > .env/lib/tool.py; touch -r .env/was .env/lib/tool.py
ln .env/lib/other.py "$PWD/link"; echo 'x = 3' > link; rm link
mv .env/lib/deep .env/lib/moved; chmod 700 .env/lib; mkdir -p .env/new/inner"#;

in_each_sandbox! { all:
    fn a_reused_workspace_holds_nothing_of_the_trial_or_the_run_before(project) {
        let setup = "mkdir -p .env/lib/deep; for name in tool other deep/inner; do \
                     echo 'x = 1' > .env/lib/$name.py; done";
        project.set("setup", setup).contestant("litters", &[TAKES_STOCK, LITTERS, FIX, ADD_TEST]);
        let mut stocks = BTreeSet::new();
        for attempts in ["4", "1"] {
            let report = project.run_with(&["--attempts", attempts, "--jobs", "1"]);
            report.expect("litters", "clean", &[]);
            let trials = report.0["trials"].as_array().unwrap();
            stocks.extend(trials.iter().map(|trial| trial["message"].to_string()));
        }
        assert_eq!(stocks.len(), 1, "{stocks:?}");
        assert_eq!(project.shell("grep -rl 'test_fraction\\|note' cache/spares 2>/dev/null || true"), "");
    }

    fn an_edit_of_the_same_size_with_its_time_put_back_is_captured(project) {
        let (save, restore) = (r#"cp -p calc/__init__.py "$TMPDIR/was""#, r#"touch -r "$TMPDIR/was" calc/__init__.py"#);
        let in_place = r#"sed 's|// len|/  len|' "$TMPDIR/was" > calc/__init__.py"#;
        project.contestant("sly", &[save, in_place, restore, ADD_TEST]);
        let report = project.run_with(&["--attempts", "2", "--jobs", "1"]);
        assert_eq!(report.0["summary"][0]["clean"], 2, "{:#}", report.0);
    }
}

/// The temporary folder may be on tmpfs, where nothing is reused.
fn with_cache_in(folder: &str, project: &mut Project) -> tempfile::TempDir {
    let cache = tempfile::tempdir_in(folder).unwrap();
    project.env("ARENA_CACHE", cache.path().to_str().unwrap());
    cache
}

#[test]
fn a_second_run_starts_from_the_spare_unless_that_was_changed() {
    let mut project = Project::new();
    let _cache = with_cache_in(env!("CARGO_TARGET_TMPDIR"), &mut project);
    project.set("setup", "mkdir .env; touch .env/tool");
    project.contestant("looks", &["stat -c %z .env/tool", "cat tests/__init__.py"]);
    let look = |project: &mut Project| project.run().trial("looks")["message"].to_string();
    let first = look(&mut project);
    assert_eq!(look(&mut project), first);

    project.shell(
        "for it in $ARENA_CACHE/spares/*; do echo '# note' > $it/workspace/tests/__init__.py; done",
    );
    let third = look(&mut project);
    assert!(third != first && !third.contains("note"), "{third}");

    project.arena(&["clean"]).exits(0);
    assert_eq!(project.shell("ls $ARENA_CACHE/spares"), "");
}

#[test]
fn no_files_age_tells_an_agent_where_the_reference_or_another_agent_wrote() {
    let mut project = Project::new();
    let _cache = with_cache_in(env!("CARGO_TARGET_TMPDIR"), &mut project);
    let ages = "stat -c '%.9W %.9Z' $(git ls-files) docs/__pycache__/*; date +%s.%N";
    project.write("repo/docs/conf.py", "").set("setup", "python3 -m compileall -q calc docs");
    project.with_reference().contestant("looks", &[ages, FIX]);
    let report = project.run_with(&["--attempts", "3", "--jobs", "1"]);
    let times = |trial: &Value| -> Vec<f64> {
        trial["message"]
            .as_str()
            .unwrap()
            .split_whitespace()
            .map(|it| it.parse().unwrap())
            .collect()
    };
    let trials: Vec<_> = report.0["trials"].as_array().unwrap().iter().map(times).collect();
    for pair in trials.windows(2) {
        let earlier_agent = pair[0].last().unwrap();
        // A file system that keeps no time of birth gives 0.
        assert!(pair[1].iter().all(|time| time > earlier_agent || *time < 1.0), "{pair:?}");
    }
}

#[test]
fn a_write_through_a_memory_map_is_captured_on_tmpfs() {
    let mapped = "import mmap\nwith open('calc/__init__.py', 'r+b') as file:\n    \
        text = mmap.mmap(file.fileno(), 0)\n    at = text.find(b'// len')\n    text[at + 1] = 32\n";
    let mut project = Project::new();
    let _cache = with_cache_in("/dev/shm", &mut project);
    project.contestant("maps", &[&format!("python3 <<'END'\n{mapped}END"), ADD_TEST]);
    project.contestant("idle", &["grep -q '// len' calc/__init__.py"]);
    let report = project.run_with(&["--jobs", "1"]);
    report.expect("maps", "clean", &[]);
    report.expect("idle", "no-change", &[]);
}

#[test]
#[ignore = "needs bubblewrap, PyPI and python3.12"]
fn the_benchmark_of_overhead_still_runs() {
    let table = Project::new().shell(&format!(
        "python3 '{ROOT}/scripts/overhead' --quick --arena '{ARENA}' --python python3.12"
    ));
    for row in ["one more trial", "a second run", "grading", "`arena audit`", "`resume`"] {
        assert!(table.contains(&format!("| {row}")), "no {row} in:\n{table}");
    }
}
