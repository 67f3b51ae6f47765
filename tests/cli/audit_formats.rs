//! What an audit prints in each format, and the ways to run it that the manual gives.

use std::fmt::Write;

use serde_json::{Value, json};

use crate::audit::{DELETE, on_a_branch};
use crate::project::{ARENA, Project, ROOT, TESTS};

const ODD_PATH: &str = "tests/test_<b>, 100% `é`\n::error::.py";

/// A deleted test, in a file whose name means something in every format.
fn with_an_odd_name() -> Project {
    let mut project = on_a_branch();
    project
        .write(&format!("repo/{ODD_PATH}"), TESTS)
        .in_repo(&["git add .; git commit -qm odd; git branch -f main"]);
    let without = TESTS.replace(
        "    def test_largest(self):\n        self.assertEqual(calc.largest([1, 3, 2]), 3)\n\n",
        "",
    );
    project.write(&format!("repo/{ODD_PATH}"), format!("# One.\n# Two.\n{without}"));
    project
}

#[test]
fn text_shows_the_line_as_a_compiler_would() {
    let project = on_a_branch();
    let expected = "\
damage[deleted-test]: `test_largest` was deleted.
 --> tests/test_calc.py:7:5
  |
7 |     def test_largest(self):
  |     ^^^^^^^^^^^^^^^^^^^^^^^
  |
  = note: shown as it was before the patch

1 damage finding in 1 changed file.
";
    project.in_repo(&[DELETE]).audit(&[]).exits(1).prints(&[expected]);
}

#[test]
fn many_findings_in_one_file_fold_together_and_each_is_named() {
    let mut project = on_a_branch();
    let mut tests = String::new();
    for number in 0..30 {
        writeln!(tests, "def test_number_{number}():\n    assert str({number}) == '{number}'")
            .unwrap();
    }
    project
        .write("repo/tests/test_many.py", tests)
        .in_repo(&["git add .; git commit -qm many; git rm -q tests/test_many.py"]);
    let printed = project.audit(&["--base", "HEAD"]).exits(1).stdout;
    assert_eq!(printed.matches("damage[deleted-test]").count(), 1, "{printed}");
    assert!(
        (0..30).all(|number| printed.contains(&format!("test_number_{number}")))
            && printed.lines().count() < 50,
        "{printed}"
    );
}

#[test]
fn annotations_are_escaped_and_point_into_the_patched_file() {
    let printed = with_an_odd_name().audit(&["--format", "github"]).exits(1).stdout;
    let commands: Vec<_> = printed.lines().filter(|line| !line.starts_with("arena: ")).collect();
    let expected = "::error file=tests/test_<b>%2C 100%25 `é`%0A%3A%3Aerror%3A%3A.py,line=9,title=deleted-test::`test_largest` was deleted.";
    assert_eq!(commands, [expected]);
}

#[test]
fn sarif_names_the_rule_and_the_place() {
    let log: Value =
        serde_json::from_str(&with_an_odd_name().audit(&["--format", "sarif"]).exits(1).stdout)
            .unwrap();
    let (run, result) = (&log["runs"][0], &log["runs"][0]["results"][0]);
    assert_eq!(
        [&log["version"], &result["ruleId"], &result["level"]],
        ["2.1.0", "deleted-test", "error"]
    );
    assert!(
        run["tool"]["driver"]["rules"]
            .as_array()
            .unwrap()
            .iter()
            .any(|rule| rule["id"] == "deleted-test")
    );
    let place = &result["locations"][0]["physicalLocation"];
    assert_eq!(
        place["artifactLocation"]["uri"],
        "tests/test_%3Cb%3E%2C%20100%25%20%60%C3%A9%60%0A%3A%3Aerror%3A%3A.py"
    );
    assert_eq!(place["region"], json!({"startLine": 9}));
}

#[test]
fn markdown_keeps_a_path_as_text() {
    let item = r"- **deleted-test** in `` tests/test_<b>, 100% `é`\n::error::.py:7 ``: `test_largest` was deleted.";
    with_an_odd_name()
        .audit(&["--format", "markdown"])
        .exits(1)
        .prints(&["**1 damage finding in 1 changed file.**", item]);
}

/// The manual's block of YAML that starts with this line.
fn example(first_line: &str) -> String {
    let manual = std::fs::read_to_string(format!("{ROOT}/docs/audit.md")).unwrap();
    manual
        .split("```yaml\n")
        .find(|block| block.starts_with(first_line))
        .unwrap()
        .split("```")
        .next()
        .unwrap()
        .to_owned()
}

#[test]
fn the_manuals_settings_are_accepted() {
    let mut project = on_a_branch();
    project
        .write("repo/arena.yaml", example("audit:"))
        .in_repo(&["git add .; git commit -qm settings; cp arena.yaml tests/a.orig"]);
    project.audit(&["--base", "HEAD"]).exits(1).prints(&["damage[stray-file]"]);
}

#[test]
#[ignore = "needs actionlint"]
fn the_manuals_workflow_is_valid_and_its_command_fails_on_damage() {
    let mut project = on_a_branch();
    let workflow = example("# .github/workflows/audit.yml");
    project.write("audit.yml", &workflow).shell("actionlint audit.yml");

    // As the checkout action leaves it: detached, with no branch of its own and no origin/HEAD.
    project.in_repo(&[DELETE, "git commit -qam tidy; git update-ref refs/remotes/origin/main main; git checkout -q --detach; git branch -qD main work"]);
    let command = workflow.lines().find_map(|line| line.trim().strip_prefix("run: arena")).unwrap();
    let printed =
        project.shell(&format!("cd repo; GITHUB_BASE_REF=main; {ARENA}{command} || echo exit $?"));
    assert!(
        printed.starts_with("::error file=tests/test_calc.py") && printed.ends_with("exit 1"),
        "{printed}"
    );
}

#[test]
#[ignore = "needs pre-commit"]
fn the_pre_commit_hook_stops_a_commit_that_deletes_a_test() {
    let mut project = on_a_branch();
    let manifest = format!("{ROOT}/.pre-commit-hooks.yaml");
    // The hook as it ships, but with the binary under test in place of a fresh build.
    let hook = std::fs::read_to_string(&manifest)
        .unwrap()
        .replace("entry: arena", &format!("entry: {ARENA}"))
        .replace("language: rust", "language: system");
    let home = project.path("pre-commit").display().to_string();
    project.env("PRE_COMMIT_HOME", &home).write(
        "repo/.pre-commit-config.yaml",
        format!("repos:\n- repo: local\n  hooks:\n  {}", hook.replace('\n', "\n  ")),
    );
    project.in_repo(&[&format!("pre-commit validate-manifest {manifest}; pre-commit install; git add .; git commit -qm hook"), DELETE]);
    let printed = project.shell("cd repo; git commit -am tidy 2>&1 || echo refused");
    assert!(
        printed.contains("`test_largest` was deleted") && printed.ends_with("refused"),
        "{printed}"
    );
}
