//! Patches, reports and archives that are too large, or that reach outside the tree.

use serde_json::json;

use crate::project::{ADD_TEST, FIX, Project, append};

#[test]
fn a_patch_beyond_a_limit_fails_alone_and_keeps_its_edits_to_existing_files() {
    let mut project = Project::new();
    let many = "mkdir many; cd many; seq 20001 | xargs touch";
    let deep = "for _ in $(seq 9); do mkdir $(printf %0250d 0); cd 0*; done; touch file";
    project
        .contestant("large", &[FIX, "truncate -s 1T dump"])
        .contestant("many", &[FIX, many])
        .contestant("deep", &[FIX, deep])
        .contestant("modest", &[FIX, ADD_TEST]);
    let report = project.run_with(&["--out", "runs/1"]);
    report.expect("modest", "clean", &[]);
    for (name, limit) in [("large", "100 MB"), ("many", "20000 files"), ("deep", "2000 bytes")] {
        let problem = report.expect(name, "failed", &[])["grading_problem"].to_string();
        assert!(problem.contains(limit), "{problem}");
        let patch = project.read(&format!("runs/1/trials/bug/{name}/1/changes.patch"));
        assert!(patch.contains("/  len(values)") && patch.len() < 2000, "{patch}");
    }
}

#[test]
fn a_report_that_is_too_large_or_gone_is_no_pass_and_can_be_reproduced() {
    let mut project = Project::new();
    let at_exit = |action: &str| {
        let report = "os.environ['ARENA_HOOKS'] + '/../report.jsonl'";
        append(
            "calc/__init__.py",
            &format!(
                "import atexit, os\nif 'ARENA_HOOKS' in os.environ:\n    atexit.register({action}, {report}{})",
                if action == "os.truncate" { ", 1 << 40" } else { "" }
            ),
        )
    };
    project
        .contestant("inflates", &[FIX, &at_exit("os.truncate")])
        .contestant("removes", &[FIX, &at_exit("os.remove")]);
    let report = project.run();
    report.expect_failed("inflates", 0);
    let message = report.expect_failed("removes", 0)["missing_reports"][0].as_str().unwrap();
    assert!(message.contains("| Ran 4 tests"), "{message}");
    let command =
        message.split_once(":\n    git apply").map(|(_, rest)| format!("git apply{rest}"));
    let output = project.shell(&format!("cd repo; exec 2>&1\n{}", command.unwrap()));
    assert!(output.contains("Ran 4 tests"), "{output}");
    project.arena(&["report"]).prints(&["| Ran 4 tests", "git apply"]);
}

/// Runs Python that adds to `archive`, a tar file that holds the repository already.
fn archive_with(project: &mut Project, additions: &str) {
    let script = format!(
        "import io, tarfile\narchive = tarfile.open('calc.tar', 'w')\narchive.add('repo', '.')\n\
         def add(name, **fields):\n    entry = tarfile.TarInfo(name)\n    for key, value in fields.items():\n        setattr(entry, key, value)\n    \
         archive.fileobj.write(entry.tobuf(tarfile.GNU_FORMAT))\n{additions}\narchive.close()\n"
    );
    project.write("pack.py", script).set("repo", "../calc.tar").shell("python3 pack.py");
}

#[test]
fn an_archive_that_would_fill_the_disk_is_refused_before_it_is_unpacked() {
    let mut project = Project::new();
    archive_with(&mut project, "add('zeros', size=1 << 40)");
    project.check().exits(2).complains(&["calc.tar would unpack to more than 1024 MB"]);
}

#[test]
fn an_archive_writes_neither_outside_the_tree_nor_into_git() {
    let mut project = Project::new();
    let outside = project.write("outside/keep", "").path("outside").display().to_string();
    archive_with(
        &mut project,
        &format!(
            "add('../../../../outside/up')\nadd('{outside}/absolute')\nadd('.git/hooks/pre-commit')"
        ),
    );
    let report = project.contestant("looks", &["find . -name pre-commit"]).run();
    assert_eq!(report.trial("looks")["message"], "");
    archive_with(
        &mut project,
        &format!("add('link', type=tarfile.SYMTYPE, linkname='{outside}')\nadd('link/through')"),
    );
    project.check().exits(2).complains(&["cannot unpack"]);
    assert_eq!(project.shell("ls outside"), "keep");
}

#[test]
fn a_saved_patch_writes_neither_outside_the_tree_nor_into_git() {
    let mut project = Project::new();
    let outside = project.write("outside/keep", "").path("outside").display().to_string();
    let adds = |path: &str, mode: &str, line: &str| {
        format!(
            "diff --git a/{path} b/{path}\nnew file mode {mode}\n--- /dev/null\n+++ b/{path}\n@@ -0,0 +1 @@\n+{line}\n\\ No newline at end of file\n"
        )
    };
    let patches = [
        ("up", adds("../../../../../../outside/up", "100644", "x")),
        ("git", adds(".git/hooks/pre-commit", "100755", "x")),
        ("link", adds("link", "120000", &outside) + &adds("link/through", "100644", "x")),
    ];
    for (name, patch) in patches {
        project
            .write(&format!("{name}.patch"), patch)
            .enter(json!({"patch": format!("../{name}.patch")}));
    }
    let report = project.run();
    for name in ["up", "git", "link"] {
        assert_eq!(report.trial(name)["verdict"], "failed", "{:#}", report.trial(name));
    }
    assert!(report.trial("git")["grading_problem"].to_string().contains("does not apply"));
    assert_eq!(project.shell("ls outside"), "keep");
}
