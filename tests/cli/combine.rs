//! `arena combine`.

use serde_json::json;

use crate::agents::bare_arena;
use crate::chat::{Server, whole};
use crate::project::{ADD_TEST, FIX, Project, SOURCE, append};

const APPLY_ALL: &str = "for patch in .arena-inputs/*; do git apply $patch; done";

fn round_one(project: &mut Project) -> &mut Project {
    project.contestant("gives-up", &["true"]).contestant("first-fixer", &[FIX, ADD_TEST]);
    project.try_run(&["--out", "one"]).exits(0);
    project
}

fn combiners(project: &mut Project, commands: &[(&str, &str)]) {
    let entry = |(name, command): &(&str, &str)| json!({"name": name, "command": format!("set -e\n{command}")});
    let contestants: Vec<_> = commands.iter().map(entry).collect();
    project.write("two.yaml", json!({"contestants": contestants}).to_string());
}

const COMBINE: &[&str] = &["combine", "one", "--lineup", "two.yaml"];

#[test]
fn a_combiner_gets_the_patches_and_nothing_else_of_round_one() {
    let mut project = Project::new();
    let root = project.path("").display().to_string();
    let large = "seq -f '# line %g of a long table' 3000 > calc/table.py";
    round_one(project.set("expose", json!([root])).contestant("verbose", &[large]));
    let looks = format!(
        "cat {root}/briefs/bug.md >/dev/null; cat {root}/one/manifest.json && exit 1\n\
         test -z \"$(git status --short)\"; git clean -fdq; ls -A .arena-inputs; cat $ARENA_BRIEF\n\
         {APPLY_ALL}; cp .arena-inputs/A.patch kept.patch; echo note > .arena-inputs/notes"
    );
    combiners(&mut project, &[("looks", &looks)]);
    // Round two is of the task as it was.
    project
        .write("briefs/bug.md", "Another brief.")
        .write("hidden-tests/bug/tests/test_hidden.py", "(");
    project.arena(COMBINE).exits(0);

    let report = project.report();
    let trial = report.trial("looks");
    assert_eq!([&trial["ending"], &trial["hidden"]["fixed"]], [&json!("finished"), &json!(1)]);
    assert_eq!(trial["files"], json!(["calc/__init__.py", "calc/table.py", "tests/test_calc.py"]));
    let seen = trial["message"].as_str().unwrap();
    assert!(seen.starts_with("A.patch\nB.patch\n`mean` drops the fraction."), "{seen}");
    for secret in ["first-fixer", "verbose", "test_fraction", "line 3000"] {
        assert!(!seen.contains(secret), "{secret} in {seen}");
    }

    project.write("repo/calc/more.py", "");
    project.arena(COMBINE).exits(2).complains(&["its base is now the tree"]);
}

#[test]
fn round_two_is_resumed_and_regraded_with_round_one_gone() {
    let mut project = Project::new();
    round_one(&mut project);
    combiners(
        &mut project,
        &[("keeps", APPLY_ALL), ("drops", &append("calc/__init__.py", "# fine"))],
    );
    project.arena(&[COMBINE, &["--out", "runs/two"]].concat()).exits(0);
    project.shell("rm -r one runs/two/trials/bug/keeps");
    for command in [&["resume"][..], &["regrade"], &["regrade", "--check"]] {
        project.arena(command).exits(0);
        let report = project.report();
        report.expect("keeps", "clean", &[]);
        report.expect("drops", "failed", &["dropped-fix", "no-tests"]);
    }
    project.arena(&["show", "keeps"]).exits(0).prints(&["taken", "A (first-fixer)", "no table"]);
    let dropped = project.csv_column("dropped_fixes");
    assert!(dropped[0].is_empty() && dropped[1].ends_with("test_fraction"), "{dropped:?}");
    assert_eq!(project.csv_column("claims_missing"), ["2", "0"]);
    project.expect_in_bundle("combined");

    project.shell("rm -r runs/two/trials/bug/keeps; echo >> runs/two/tasks/bug/inputs/A.patch");
    project.arena(&["resume"]).exits(2).complains(&["A.patch", "has changed"]);
}

#[test]
fn a_lucky_pass_and_a_broken_check_to_keep_are_no_dropped_fix() {
    let mut project = Project::bare("");
    let luck = project.path("luck");
    let checks = json!([
        {"name": "fixed", "run": "test -e fix"},
        {"name": "flaky", "run": format!("test -e fix && test -e {}/today", luck.display())},
        {"name": "kept", "run": "test -e old"},
    ]);
    project
        .write("repo/old", "1")
        .write("luck/today", "")
        .set("checks", checks)
        .set("expose", json!([luck]));
    project.contestant("lucky", &["echo 1 > fix"]).try_run(&["--out", "one"]).exits(0);
    project.shell("rm luck/today");
    combiners(
        &mut project,
        &[("unlucky", &format!("{APPLY_ALL}; rm old")), ("drops", "echo 2 > old")],
    );
    project.arena(COMBINE).exits(0);
    let report = project.report();
    let combiners = &report.0["combined"][0]["combiners"];
    assert_eq!(
        [&combiners[0]["dropped"], &combiners[1]["dropped"]],
        [&json!([]), &json!(["fixed"])]
    );
    assert!(!report.expect_failed("unlucky", 1)["findings"].to_string().contains("dropped-fix"));
}

#[test]
fn a_model_with_no_tools_is_shown_even_a_large_patch() {
    let reply = format!(
        "calc/__init__.py\n```python\n{}```\n\n| Fix | Line | From |\n|---|---|---|\n\
         | Division | `return total(values) / len(values)` | A |",
        SOURCE.replace("//", "/")
    );
    let server = Server::start(vec![("merger", "200 OK", whole(&reply, "stop"))]);
    let mut project = Project::new();
    let large = "seq -f '# line %g of a long table' 3000 > calc/table.py";
    project.contestant("verbose", &[FIX, large]).try_run(&["--out", "one"]).exits(0);
    project
        .write("two.yaml", json!({"contestants": [server.contestant("merger", &[])]}).to_string());
    bare_arena(&project, &[], COMBINE).exits(0);

    let prompt = server.request("merger").1["messages"].to_string();
    assert!(prompt.contains("## Patch A") && prompt.contains("+# line 3000 of"));
    assert!(!prompt.contains("verbose") && !prompt.contains(".arena-inputs"));
    let report = project.report();
    report.expect("merger", "review", &["no-tests"]);
    assert_eq!(report.0["combined"][0]["combiners"][0]["claims"][0]["accuracy"], "right");
}

#[test]
fn a_run_with_no_patch_is_refused() {
    let mut project = Project::bare("");
    project.write("repo/old", "1").set("checks", json!([{"name": "fixed", "run": "test -e fix"}]));
    project.contestant("gives-up", &["true"]).run();
    project.arena(&["combine"]).exits(2).complains(&["has no patch to combine"]);
}
