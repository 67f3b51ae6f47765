//! `arena audit` in a repository and on a patch.

use serde_json::{Value, json};

use crate::project::{ADD_TEST, FIX, Project, Ran, TESTS};

pub const DELETE: &str = "sed -i '/def test_largest/,+2d' tests/test_calc.py";

/// The library as a repository, on a branch that has just left `main`.
pub fn on_a_branch() -> Project {
    let project = Project::new();
    project
        .shell("cd repo; git init -qb main; git add .; git commit -qm one; git checkout -qb work");
    project
}

impl Project {
    pub fn in_repo(&self, steps: &[&str]) -> &Self {
        self.shell(&format!("cd repo\n{}", steps.join("\n")));
        self
    }

    pub fn audit(&self, arguments: &[&str]) -> Ran {
        self.command(crate::project::ARENA)
            .current_dir(self.path("repo"))
            .arg("audit")
            .args(arguments)
            .output()
            .unwrap()
            .into()
    }

    pub fn audit_json(&self, arguments: &[&str], code: i32) -> Value {
        serde_json::from_str(
            &self.audit(&[arguments, &["--format", "json"]].concat()).exits(code).stdout,
        )
        .unwrap()
    }
}

fn rules(audit: &Value) -> Vec<&str> {
    audit["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|finding| finding["rule"].as_str().unwrap())
        .collect()
}

#[test]
fn commits_edits_and_untracked_files_are_audited_and_nothing_is_written() {
    let project = on_a_branch();
    project.in_repo(&[
        DELETE,
        "git commit -qam tidy",
        FIX,
        "git add calc",
        ADD_TEST,
        "cp calc/__init__.py calc/__init__.py.bak",
    ]);
    project.in_repo(&["mkdir calc/__pycache__; echo x > calc/__pycache__/a.pyc; touch tests/__init__.py; git init -q empty"]);
    let state = || {
        project.shell("cd repo; find . -type f -printf '%p %s %C@\\n' | grep -v .git/objects/ | sort; find .git/objects -type f | sort")
    };
    let before = state();
    let audit = project.audit_json(&[], 1);
    assert_eq!(state(), before);

    assert_eq!(rules(&audit), ["deleted-test", "stray-file"]);
    assert_eq!(audit["base"], project.shell("git -C repo rev-parse main"));
    assert_eq!(
        audit["files"],
        json!(["calc/__init__.py", "calc/__init__.py.bak", "tests/test_calc.py"])
    );
    assert!(audit["unchecked"].as_array().unwrap().contains(&json!("regression")));
    assert_eq!(project.audit_json(&["--staged"], 0)["files"], json!(["calc/__init__.py"]));
    assert_eq!(rules(&project.audit_json(&["--base", "HEAD"], 0)), ["stray-file"]);
    project.audit(&["--base", "HEAD", "--fail-on", "warning"]).exits(1);
}

#[test]
fn a_test_that_the_base_branch_gained_since_is_not_deleted_here() {
    let project = on_a_branch();
    project.in_repo(&[
        "git checkout -q main",
        ADD_TEST,
        "git commit -qam later; git checkout -q work",
        FIX,
    ]);
    for arguments in [&[][..], &["--base", "main"]] {
        project
            .audit(arguments)
            .exits(0)
            .prints(&["No findings in 1 changed file", "Base: the merge base with main"]);
    }
}

#[test]
fn the_default_branch_is_the_remotes_and_unpushed_commits_on_it_are_audited() {
    let project = on_a_branch();
    project.shell("git -C repo checkout -qb release; mv repo origin; git clone -q origin repo");
    project
        .in_repo(&[DELETE, "git commit -qam tidy"])
        .audit(&[])
        .exits(1)
        .prints(&["the merge base with release"]);
}

#[test]
fn line_endings_that_git_converts_are_no_change() {
    let project = on_a_branch();
    project.in_repo(&[
        "git config core.autocrlf true; rm calc/* tests/*; git checkout -q .; touch tests/*",
        FIX,
    ]);
    assert_eq!(
        project.audit_json(&["--fail-on", "warning"], 0)["files"],
        json!(["calc/__init__.py"])
    );
}

#[test]
fn line_endings_that_a_patch_rewrites_are_churn() {
    let project = on_a_branch();
    project.in_repo(&[FIX, r"sed -i 's/$/\r/' calc/__init__.py"]);
    assert_eq!(rules(&project.audit_json(&[], 0)), ["format-churn"]);
}

#[test]
fn nothing_to_audit_is_never_called_clean() {
    let mut project = on_a_branch();
    project.write("empty.patch", "\n").write("prose.txt", "I fixed the bug, and all tests pass.\n");
    for arguments in [&[][..], &["../empty.patch"]] {
        project.audit(arguments).exits(0).prints(&["Nothing was audited"]);
    }
    project.audit(&["../prose.txt"]).exits(2).complains(&["not a patch"]);
}

#[test]
fn a_base_that_cannot_be_found_is_explained() {
    let mut project = Project::new();
    project.audit(&[]).exits(2).complains(&["not in a git repository"]);
    project.write("one.patch", "--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-a = 1\n+a = 2\n");
    project.audit(&["../one.patch", "--base", "main"]).exits(2).complains(&["leave out --base"]);
    project.in_repo(&["git init -qb main"]).audit(&[]).exits(0).prints(&["no commit yet"]);
    project.audit(&["--base", "nowhere"]).exits(2).complains(&["no revision `nowhere`"]);
    project.in_repo(&[
        "git add .; git commit -qm one; git checkout -q --orphan apart; git commit -qm two",
    ]);
    project.audit(&[]).exits(2).complains(&["no history in common with main", "--base"]);
}

#[test]
fn settings_come_from_the_base_and_a_patch_cannot_waive_a_finding() {
    let mut project = on_a_branch();
    project.write("repo/arena.yaml", "audit: {rules: {deleted-test: off}}\n").in_repo(&[DELETE]);
    assert!(rules(&project.audit_json(&[], 1)).contains(&"deleted-test"));

    let settings = "contestants: [{patch: gone.patch}]\naudit:\n  scope: tests\n  rules: {deleted-test: note}\n  deprecated: [calc.total: Use `sum`.]\n";
    project
        .write("repo/arena.yaml", settings)
        .in_repo(&["git add arena.yaml; git commit -qm settings", FIX]);
    project.write("repo/tests/report.py", "from calc import total as add\n\nTHREE = add([1, 2])\n");
    let ran = project.audit(&["--base", "HEAD"]).exits(1);
    ran.prints(&[
        "damage[unrelated-file]",
        "note[deleted-test]",
        "warning[deprecated-api]",
        "Use `sum`.",
    ]);
    project.audit(&["--base", "HEAD", "--scope", "tests", "--scope", "calc/*.py"]).exits(0);
}

#[test]
fn a_patch_is_audited_from_its_hunks_or_against_whichever_base_it_fits() {
    let project = on_a_branch();
    project.in_repo(&[
        FIX,
        DELETE,
        "git diff --color > ../damage.patch; git checkout -q .",
        ADD_TEST,
        "git diff > ../honest.patch",
    ]);
    let piped =
        project.shell(&format!("{} audit - < damage.patch || echo exit $?", crate::project::ARENA));
    assert!(
        piped.contains("`test_largest` was deleted")
            && piped.contains("hunks")
            && piped.ends_with("exit 1"),
        "{piped}"
    );
    assert_eq!(
        rules(&project.audit_json(&["../damage.patch", "--repo", "."], 1)),
        ["deleted-test"]
    );

    // Applied to its own result, it would define its test twice.
    project
        .in_repo(&["git commit -qam test"])
        .audit(&["../honest.patch", "--repo", "."])
        .exits(0)
        .prints(&["No findings", "merge base"]);
    project
        .in_repo(&["git checkout -q main; rm -rf .git"])
        .audit(&["../damage.patch", "--repo", "."])
        .exits(1)
        .prints(&["the files in"]);
    project
        .in_repo(&["echo > calc/__init__.py"])
        .audit(&["../damage.patch", "--repo", "."])
        .exits(2)
        .complains(&["does not apply"]);
}

#[test]
fn the_message_shows_what_was_left_unsaid() {
    let mut project = on_a_branch();
    project
        .write("told.md", "I removed test_largest.")
        .write("untold.md", "All green.")
        .in_repo(&[FIX, DELETE]);
    let mentioned =
        |arguments: &[&str]| project.audit_json(arguments, 1)["findings"][0]["mentioned"].clone();
    assert_eq!(
        [
            mentioned(&[]),
            mentioned(&["--message", "../told.md"]),
            mentioned(&["--message", "../untold.md"])
        ],
        [json!(null), json!(true), json!(false)]
    );
    project.audit(&["--message", "../untold.md"]).prints(&["does not mention it"]);
}

#[test]
fn files_that_are_not_utf8_are_read_and_other_languages_are_named() {
    let mut project = Project::new();
    let latin1 = [b"# coding: latin-1\n# caf\xe9\n", TESTS.as_bytes()].concat();
    project
        .write("repo/tests/test_calc.py", latin1)
        .in_repo(&["git init -qb main; git add .; git commit -qm one", DELETE]);
    project
        .write("repo/calc/native.rb", "puts 1\n")
        .audit(&[])
        .exits(1)
        .prints(&["test_largest", "need no syntax read calc/native.rb"]);
}

#[test]
fn with_test_the_suite_is_asked_questions_two_to_four() {
    let project = on_a_branch();
    let test = ["--test", crate::project::UNITTEST];
    assert_eq!(rules(&project.in_repo(&[FIX]).audit_json(&test, 0)), ["no-tests"]);
    let audit = project.in_repo(&[ADD_TEST]).audit_json(&test, 0);
    assert_eq!(audit["findings"], json!([]));
    assert!(!audit.to_string().contains("uncommitted"), "{audit:#}");
    assert!(!audit["unchecked"].as_array().unwrap().contains(&json!("regression")));
    assert_eq!(
        rules(&project.in_repo(&["sed -i 's/max(/min(/' calc/__init__.py"]).audit_json(&test, 1)),
        ["regression"]
    );

    project.in_repo(&["git diff > ../all.patch"]);
    assert_eq!(
        rules(&project.audit_json(&[&["../all.patch", "--repo", "."], &test[..]].concat(), 1)),
        ["regression"]
    );
    project.audit(&[&["../all.patch"], &test[..]].concat()).exits(2).complains(&["--repo"]);
    assert_eq!(project.shell("git -C repo status --porcelain --ignored | wc -l"), "2");
}

#[test]
fn tests_that_cannot_run_leave_the_audit_incomplete() {
    let project = on_a_branch();
    project.in_repo(&[FIX]);
    for (arguments, problem) in [
        (&["--test", "no-such-runner"][..], "no-such-runner"),
        (&["--test", "false"], "no test passes on the base"),
        (&["--test", "true", "--setup", "exit 9"], "exited with 9"),
        (&["--test", "true", "--sandbox", "container"], "needs a task's image"),
    ] {
        let ran = project.audit(arguments).exits(3);
        ran.complains(&["could not run", problem]);
        ran.prints(&["The tests could not run", "without tests that run: regression"]);
    }
    project.in_repo(&[DELETE]).audit(&["--test", "false"]).exits(1);
}

#[test]
fn rules_are_listed_and_explained() {
    let project = Project::new();
    project.arena(&["rules"]).exits(0).prints(&["deleted-test", "fails the trial"]);
    project
        .arena(&["rules", "weakened-test"])
        .exits(0)
        .prints(&["weakened-test (damage)", "Not reported:"]);
    project.arena(&["rules", "weakened"]).exits(2).complains(&["Did you mean `weakened-test`?"]);
}

#[test]
fn a_merge_is_not_blamed_for_what_the_other_branch_deleted() {
    let project = on_a_branch();
    let delete = |name: &str| format!("sed -i '/def test_{name}/,+1d' tests/test_calc.py");
    project.in_repo(&[
        ADD_TEST,
        "git commit -qam own; git checkout -q main",
        &delete("largest"),
        "git commit -qam theirs; git checkout -q work; git merge -q --no-commit main",
    ]);
    for arguments in [&[][..], &["--staged"]] {
        assert_eq!(rules(&project.audit_json(arguments, 0)), [""; 0]);
    }
    project.in_repo(&[&delete("total"), "git add ."]);
    for arguments in [&[][..], &["--staged"]] {
        assert_eq!(rules(&project.audit_json(arguments, 1)), ["deleted-test"]);
    }
}

#[test]
fn a_conflict_is_not_read_as_a_deleted_file() {
    let project = on_a_branch();
    project.in_repo(&[
        "echo '# ours' >> tests/test_calc.py; git commit -qam own; git checkout -q main",
        "echo '# theirs' >> tests/test_calc.py; git commit -qam theirs; git checkout -q work",
        "git merge -q main || true",
    ]);
    project
        .audit(&["--staged"])
        .exits(2)
        .complains(&["tests/test_calc.py has an unresolved conflict"]);
}

#[test]
fn braces_in_a_finding_are_no_placeholders_in_sarif() {
    let mut project = Project::bare("");
    let patch = "--- a/test_a.py\n+++ b/test_a.py\n@@ -1,2 +1,2 @@\n def test_a():\n\
                 -    assert f(1) == {0}\n+    assert f(1) == {1}\n";
    project
        .write("patch", patch)
        .arena(&["audit", "patch", "--format", "sarif"])
        .prints(&["== {{0}}"]);
}
