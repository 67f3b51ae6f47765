//! `arena apply`.

use serde_json::json;

use super::github::{GitHub, ISSUE, PATH, TIMELINE, comment, issue, pull_request};
use super::{commit, fixed, new, unfixed};
use crate::project::{ADD_TEST, ARENA, FIX, Project, Ran, SOURCE, TESTS, TOUCH_SOURCE};

const RESET: &str = "cd repo; git reset -q --hard; git clean -qfd";

fn status(project: &Project) -> String {
    project.shell("git -C repo status --porcelain | tr ' \n' '_ '")
}

#[test]
fn from_an_issue_to_a_patch_on_the_checkout() {
    let mut project = fixed();
    let github = GitHub::of(&mut project);
    github.serve(TIMELINE, json!([comment("early", "I'll take this.")]));
    new(&project, "mean", &["--fix", "HEAD", "--issue", ISSUE]).exits(0).prints(&["mean: sound"]);
    project.shell("git -C repo reset -q --hard HEAD^");
    let lineup =
        json!({"contestants": [{"name": "good", "command": format!("{FIX}; {ADD_TEST}")}]});
    project.write("arena.yaml", lineup.to_string()).arena(&["run"]).exits(0);

    let ran = project.arena(&["apply", "good"]).exits(0);
    ran.prints(&["Applied mean/good@1 (clean)", "changed calc/__init__.py"]);
    assert_eq!(ran.stderr, "Nobody has claimed owner/calc#7 since the task was made.\n");
    assert_eq!(status(&project), "_M_calc/__init__.py _M_tests/test_calc.py");

    project.shell(RESET);
    let events = [
        comment("early", "I'll take this."),
        comment("late", "I'm working on this"),
        pull_request("owner/calc/pull/9", "open"),
    ];
    let changes = json!({"assignees": [{"login": "other"}], "comments": 1, "body": "More."});
    github.serve(PATH, issue(&changes)).serve(TIMELINE, json!(events));
    let ran = project.arena(&["apply", "good"]).exits(0);
    ran.complains(&["assigned to @other", "by @late", "/pull/9", "1 new comment", "another title"]);
    assert!(!ran.stderr.contains("early"), "{}", ran.stderr);

    project.shell(RESET);
    github.script(PATH, vec![("503 Unavailable", json!({}))]);
    project.arena(&["apply", "good"]).exits(0).complains(&["see for yourself", "503"]);
}

#[test]
fn a_patch_goes_on_whole_or_not_at_all() {
    let mut project = Project::new();
    project.write("repo/old.txt", "old\n").shell("git init -q -b main repo");
    let base = commit(&project, "Start");
    let odd = r"rm old.txt; printf '\0\1' > 'tests/é b.bin'; chmod +x calc/__init__.py";
    project
        .contestant("good", &[FIX, ADD_TEST])
        .contestant("untested", &[FIX])
        .contestant("wrong", &[TOUCH_SOURCE, odd])
        .contestant("idle", &["true"])
        .run();
    for hook in ["pre-applypatch", "post-index-change", "post-checkout", "reference-transaction"] {
        project.write_program(&format!("hooks/{hook}"), "#!/bin/sh\ntouch hooked\n");
    }
    let apply =
        |project: &Project, arguments: &[&str]| project.arena(&[&["apply"], arguments].concat());

    apply(&project, &["idle", "--force"]).exits(2).complains(&["changed nothing"]);
    apply(&project, &["wrong"]).exits(2).complains(&["`failed`", "It fails 1 of", "--force"]);
    apply(&project, &["good", "--repo", "nowhere"]).exits(2).complains(&["not a folder"]);
    assert_eq!(status(&project), "");
    project.shell("git -C repo config core.hooksPath \"$PWD/hooks\"");
    apply(&project, &["wrong", "--force"])
        .exits(0)
        .prints(&["deleted old.txt", "added   tests/é b.bin"]);
    project.shell("test ! -e repo/hooked; git -C repo config --unset core.hooksPath");
    project
        .shell("cd repo; test -x calc/__init__.py; test ! -e old.txt; git diff --cached --quiet");
    assert_eq!(project.read("repo/tests/é b.bin"), "\0\u{1}");
    project.shell(RESET);
    apply(&project, &["untested"]).exits(0).complains(&["`review`", "warning[no-tests]"]);
    apply(&project, &["untested"]).exits(2).complains(&["already has this patch"]);

    project.shell(RESET);
    let mine = format!("# mine\n{TESTS}");
    apply(project.write("repo/tests/test_calc.py", &mine), &["good"])
        .exits(2)
        .complains(&["uncommitted changes in tests/test_calc.py", "--force"]);
    assert_eq!(project.read("repo/calc/__init__.py"), SOURCE);
    apply(&project, &["good", "--force"]).exits(0).complains(&["not the tree that was graded"]);
    assert!(project.read("repo/tests/test_calc.py").starts_with(&mine));

    project.shell(RESET);
    commit(project.write("repo/tests/test_calc.py", &mine), "Move on");
    project.shell("git clone -q repo clone");
    let mut inside = project.command(ARENA);
    let run = format!("../../{}", project.shell("ls -d runs/*/"));
    inside.current_dir(project.path("clone/tests")).args(["apply", "good", "--run", &run]);
    Ran::from(inside.output().unwrap()).exits(0).complains(&["1 commit ahead of"]);
    assert!(!project.read("clone/calc/__init__.py").contains("//") && status(&project).is_empty());

    commit(project.write("repo/tests/test_calc.py", "rewritten\n"), "Move on further");
    let advice = format!("git switch -c NAME {base:.10}");
    apply(&project, &["good", "--force"]).exits(2).complains(&["tests/test_calc.py", &advice]);
    assert_eq!(status(&project), "");
}

#[test]
fn a_write_that_fails_halfway_is_undone_and_a_plain_folder_must_be_named() {
    let mut project = Project::new();
    project.contestant("good", &[FIX, ADD_TEST, "echo 1 > tests/zz"]).run();
    project.arena(&["apply", "good", "--force"]).exits(2).complains(&["as in: --repo "]);

    // Git sees no fault in a folder that stands where a new file goes, until it comes to write.
    let project = project.write("repo/tests/zz/mine", "");
    let arguments = ["apply", "good", "--force", "--repo", "repo"];
    project.arena(&arguments).exits(2).complains(&["every file is as it was"]);
    assert_eq!(
        [project.read("repo/calc/__init__.py"), project.read("repo/tests/test_calc.py")],
        [SOURCE, TESTS]
    );
    project.shell("test -e repo/tests/zz/mine; rm -r repo/tests/zz; git init -q .");
    project.arena(&arguments).exits(0).complains(&["reads this very folder"]);
    assert_eq!(project.read("repo/tests/zz"), "1\n");
}

#[test]
fn a_task_may_name_its_issue_by_its_url_alone() {
    let mut project = unfixed();
    project
        .write("briefs/bug.md", "Fix it.")
        .set("checks", json!([{"name": "a", "run": "test -e a"}]));
    project.set("issue", json!({"url": ISSUE, "asignees": []}));
    project.check().exits(2).complains(&["assignees"]);
    GitHub::of(&mut project).serve(PATH, issue(&json!({"state": "closed"})));
    project.set("issue", ISSUE).set("test", json!(null)).contestant("good", &["echo > a"]).run();
    project.arena(&["apply", "good"]).exits(0).complains(&["It is closed"]);
}
