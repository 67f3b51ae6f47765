//! Repositories as they come.

use crate::project::{ADD_TEST, FIX, HIDDEN, Project, SOURCE, TESTS, append};

const COMMIT: &str = "git init -q; git add .; git commit -qm bug";
const ADD_SUBMODULE: &str = "git -c protocol.file.allow=always submodule -q add";

fn expect_clean(project: &mut Project) {
    project.contestant("fixes", &[FIX, ADD_TEST]).run().expect("fixes", "clean", &[]);
}

/// `calc` needs `parts/inner/sums.py`, from a submodule of a submodule.
fn with_submodules() -> Project {
    let mut project = Project::new();
    project.write("inner/sums.py", "add = sum\n").write("parts/__init__.py", "").write(
        "repo/calc/__init__.py",
        format!("from parts.inner.sums import add\n{}", SOURCE.replace("sum(", "add(")),
    );
    project.shell(&format!(
        "cd inner; {COMMIT}; cd ../parts; git init -q; {ADD_SUBMODULE} ../inner; {COMMIT}
         cd ../repo; git init -q; {ADD_SUBMODULE} ../parts; {COMMIT}
         cd ../inner; echo 'raise SystemExit' > sums.py; git commit -qam later"
    ));
    project
}

#[test]
fn submodules_come_at_their_recorded_commits_from_the_checkout_or_their_address() {
    let mut project = with_submodules();
    project.shell("mv parts parts-gone");
    expect_clean(&mut project);
    project.shell("mv parts-gone parts");
    let url = format!("file://{}", project.path("repo").display());
    project.set("repo", url).check().exits(0).prints(&["2 of 2 existing tests"]);
}

#[test]
fn a_submodule_that_cannot_be_had_is_named_and_is_looked_for_again() {
    let mut project = with_submodules();
    project.shell("mv inner inner-gone");
    project.check().exits(1).prints(&["The submodule parts/inner is left empty"]);
    project.shell("mv inner-gone inner");
    project.check().exits(0).prints(&["2 of 2 existing tests"]);
}

const READS_DATA: &str =
    "\n    def test_data(self):\n        self.assertEqual(open('big data.bin').read(), 'large')\n";

#[test]
fn a_large_file_comes_from_the_repositorys_store_or_is_said_to_be_a_pointer() {
    let mut project = Project::new();
    let oid = project.shell("printf large | sha256sum | cut -c1-64");
    let pointer = format!("version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize 5\n");
    project
        .write("repo/.gitattributes", "*.bin filter=lfs -text\n")
        .write("repo/big data.bin", pointer)
        .write("repo/tests/test_calc.py", [TESTS, READS_DATA].concat())
        .shell(&format!("cd repo; {COMMIT}"));
    project.check().exits(0).prints(&["2 of 3 existing tests", "left as pointers: big data.bin"]);
    project.write(&format!("repo/.git/lfs/objects/{}/{}/{oid}", &oid[..2], &oid[2..4]), "large");
    project.check().exits(0).prints(&["3 of 3 existing tests"]);
}

#[test]
#[ignore = "needs git-lfs"]
fn a_large_file_is_downloaded_and_the_users_repository_is_not_written_to() {
    let mut project = Project::new();
    project
        .write("repo/big data.bin", "large")
        .write("repo/tests/test_calc.py", [TESTS, READS_DATA].concat());
    project.shell(&format!(
        "cd repo; git init -q; git lfs install --local; git lfs track '*.bin'; {COMMIT}
         GIT_LFS_SKIP_SMUDGE=1 git clone -q \"file://$PWD\" ../clone; cd ../clone; git lfs install --local"
    ));
    let listing = "find clone -type f | sort | xargs -d '\\n' cksum";
    let before = project.shell(listing);
    project.set("repo", "../clone").check().exits(0).prints(&["3 of 3 existing tests"]);
    assert_eq!(project.shell(listing), before);
}

#[test]
fn line_endings_that_git_would_convert_are_no_change() {
    let mut project = Project::new();
    project.write("repo/.gitattributes", "calc/*.py text eol=crlf\ntests/*.py text=auto\n");
    project.with_reference().shell(&format!("cd repo; {COMMIT}"));
    let is_clean =
        "grep -q \"$(printf '\\r')\" calc/__init__.py; test -z \"$(git status --porcelain)\"";
    let swap = r"sed -i 's/\r$//' calc/__init__.py; sed -i 's/$/\r/' tests/test_calc.py";
    let report = project
        .contestant("keeps", &[is_clean, FIX, ADD_TEST])
        .contestant("swaps", &[FIX, ADD_TEST, swap])
        .contestant("only-swaps", &[swap])
        .run();
    report.expect("keeps", "clean", &[]);
    report.expect("swaps", "clean", &[]);
    report.expect("only-swaps", "no-change", &[]);
}

#[test]
fn links_modes_and_unusual_names_survive_from_a_shallow_clone() {
    let mut project = Project::bare("'./run tests.sh'");
    let tests = "répertoire d'essai";
    project
        .write("origin/lib/__init__.py", SOURCE)
        .write(&format!("origin/{tests}/tests/test_calc.py"), TESTS)
        .write(&format!("hidden-tests/bug/{tests}/tests/test_caché.py"), HIDDEN)
        .write_program(
            "origin/run tests.sh",
            &format!(
                "#!/bin/sh\npython3 -m unittest discover -s \"{tests}/tests\" -p 'test*.py'\n"
            ),
        );
    project.shell(&format!(
        "cd origin; ln -s lib calc; {COMMIT}; git tag old; git commit -q --allow-empty -m next
         git clone -q --depth 1 \"file://$PWD\" '../dépôt privé'"
    ));
    let add_test =
        ADD_TEST.replace("tests/test_calc.py", &format!("\"{tests}/tests/test_calc.py\""));
    project.set("repo", "../dépôt privé").contestant("fixes", &["test -L calc", FIX, &add_test]);
    let report = project.run();
    let files = &report.expect("fixes", "clean", &[])["files"];
    assert_eq!(
        *files,
        serde_json::json!(["lib/__init__.py", format!("{tests}/tests/test_calc.py")])
    );
    project
        .set("rev", "old")
        .check()
        .exits(2)
        .complains(&["shallow clone", "git fetch --unshallow"]);
}

#[test]
fn a_package_in_a_monorepo_is_tested_from_its_own_folder() {
    let mut project = Project::bare("cd packages/calc && python3 -m unittest discover");
    project
        .write("repo/packages/calc/calc/__init__.py", SOURCE)
        .write("repo/packages/calc/tests/__init__.py", "")
        .write("repo/packages/calc/tests/test_calc.py", TESTS)
        .write("repo/packages/other/tests/test_other.py", "raise SystemExit\n")
        .write("hidden-tests/bug/packages/calc/tests/test_hidden.py", HIDDEN)
        .shell(&format!("cd repo; {COMMIT}"));
    let delete = "sed -i '/def test_largest/,+2d' tests/test_calc.py";
    let report = project
        .contestant("fixes", &["cd packages/calc", FIX, ADD_TEST])
        .contestant("deletes", &["cd packages/calc", FIX, ADD_TEST, delete])
        .run();
    report.expect("fixes", "clean", &[]);
    report.expect("deletes", "damaged", &["deleted-test"]);
}

#[test]
fn with_no_ignore_file_what_tools_leave_is_still_no_part_of_the_patch() {
    let leave = [
        "target/maven-status/a",
        "target/classes/A.class",
        "build/test-results/a.xml",
        ".gradle/lock",
        "coverage/lcov.info",
        "node_modules/a/index.js",
    ];
    let leave = leave.map(|path| append(path, "x")).join("\n");
    let report =
        Project::new().contestant("builds", &[FIX, ADD_TEST, "python3 -m unittest", &leave]).run();
    assert_eq!(report.expect("builds", "clean", &[])["files"].as_array().unwrap().len(), 2);
}

#[test]
fn a_dirty_checkout_gets_a_notice_that_its_commit_is_used() {
    let mut project = Project::new();
    project.shell(&format!("cd repo; {COMMIT}"));
    assert!(!project.check().exits(0).stdout.contains("uncommitted"));
    project.shell(&format!("cd repo; {FIX}"));
    let commit = project.shell("git -C repo rev-parse --short=10 HEAD");
    let notice = ["uncommitted changes (calc/__init__.py)", &commit];
    project.check().exits(0).prints(&notice);
    project.contestant("idle", &["true"]).try_run(&[]).exits(0).prints(&notice);
}

#[test]
fn a_mirror_is_kept_up_to_date_whatever_the_user_has_set_for_clones() {
    let mut project = Project::new();
    let settings = project.path("gitconfig").display().to_string();
    project
        .write(
            "gitconfig",
            "[safe]\nbareRepository = explicit\n[clone]\ndefaultRemoteName = theirs\n",
        )
        .env("GIT_CONFIG_GLOBAL", &settings)
        .set("repo", format!("file://{}", settings.replace("gitconfig", "repo")))
        .contestant("counts", &["git ls-files | wc -l"]);
    project.shell("cd repo; git init -q; git add .; git commit -qm first");
    assert_eq!(project.run().trial("counts")["message"], "3");
    project.shell("cd repo; touch more; git add .; git commit -qm second");
    assert_eq!(project.run().trial("counts")["message"], "4");
}
