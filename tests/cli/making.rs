//! From nothing to a task, with `arena init` and `arena new`, and from a trial to a checkout.

mod applying;
mod briefs;
mod github;
mod guesses;
mod issues;
mod releases;

use crate::project::{HIDDEN, Project, ROOT, Ran, SOURCE};

/// `repo` is a git repository with the bug, and there is no task yet.
fn unfixed() -> Project {
    let project = Project::new();
    project.shell("rm -r briefs hidden-tests; cd repo; git init -q -b main");
    commit(&project, "Start");
    project
}

/// With a second commit, which fixes the bug and tests that.
fn fixed() -> Project {
    let mut project = unfixed();
    project
        .write("repo/calc/__init__.py", SOURCE.replace("//", "/"))
        .write("repo/tests/test_mean.py", HIDDEN);
    commit(&project, "Keep the fraction of a mean (#8)\n\nFixes #7\nSigned-off-by: test");
    project
}

fn commit(project: &Project, message: &str) -> String {
    project.shell(&format!(
        "cd repo; git add -Af; git commit -q --allow-empty -m '{message}'; git rev-parse HEAD"
    ))
}

fn new(project: &Project, name: &str, flags: &[&str]) -> Ran {
    let mut ran = project.arena(&[&["new", name, "--repo", "repo"], flags].concat());
    ran.stdout = ran.stdout.replace("\n     ", " ");
    ran
}

fn draft(project: &Project, name: &str, fix: &str) -> Ran {
    new(project, name, &["--no-check", "--fix", fix])
}

#[test]
fn init_writes_the_demo_as_it_ships_and_it_runs() {
    let project = Project::new();
    project.arena(&["init", "my project"]).exits(0).prints(&["cd 'my project'", "arena run"]);
    for part in ["tasks/demo.yaml", "tasks/demo", "briefs/demo.md", "hidden-tests/demo"] {
        project.shell(&format!("diff -r -x __pycache__ '{ROOT}/{part}' 'my project/{part}'"));
    }
    let mut run = project.command(crate::project::ARENA);
    let ran = Ran::from(run.current_dir(project.path("my project")).arg("run").output().unwrap());
    ran.exits(0).prints(&["5 of 7 green, 1 clean"]);
}

#[test]
fn init_overwrites_nothing() {
    let mut project = Project::new();
    project.write("briefs/demo.md", "mine").write(".gitignore", "mine").write("arena.yml", "{}");
    project.shell("mkdir tasks; ln -s ../elsewhere tasks/demo.yaml");
    project.arena(&["init"]).exits(0).prints(&["Kept your briefs/demo.md", "Add `/runs/`"]);
    assert_eq!([project.read("briefs/demo.md"), project.read(".gitignore")], ["mine", "mine"]);
    assert!(!project.path("elsewhere").exists() && !project.path("arena.yaml").exists());
    project.arena(&["init"]).exits(0).prints(&["in this folder already"]);
}

#[test]
fn a_fix_becomes_a_sound_task_and_its_repository_is_left_alone() {
    let project = fixed();
    let listing = "cd repo; find . -type f -exec cksum {} + | sort";
    let before = project.shell(listing);
    new(&project, "mean", &["--fix", "main"]).exits(0).prints(&[
        "Wrote hidden-tests/mean.patch (tests/test_mean.py)",
        "Wrote tasks/mean/fix.patch (calc/__init__.py)",
        "mean: sound",
        "1 to fix:",
        "Rewrite briefs/mean.md",
    ]);
    let parent = project.shell("git -C repo rev-parse main^");
    assert!(project.read("tasks/mean.yaml").contains(&parent));
    let brief = project.read("briefs/mean.md");
    assert!(brief.starts_with("# Keep the fraction of a mean\n\n## How to work\n"), "{brief}");
    for order in ["guidelines", "smallest correct change", "fail without the fix", "Do not commit"]
    {
        assert!(brief.contains(order), "{brief}");
    }
    assert_eq!(project.shell(listing), before);
}

#[test]
fn inline_tests_are_hidden_and_the_code_beside_them_is_the_reference() {
    let library = |body: &str, tests: &str| {
        format!(
            "pub fn half(n: f64) -> f64 {{\n    {body}\n}}\n\n#[cfg(test)]\nmod tests {{\n    use super::*;\n\n    #[test]\n    fn even() {{\n        assert_eq!(half(4.0), 2.0);\n    }}\n{tests}}}\n"
        )
    };
    let release = |project: &mut Project, version: &str| {
        let package = format!("name = \"half\"\nversion = \"{version}\"\n");
        project.write("repo/Cargo.toml", format!("[package]\n{package}edition = \"2021\"\n"));
        project.write("repo/Cargo.lock", format!("[[package]]\n{package}"));
        commit(project, version);
    };
    let mut project = Project::bare("");
    project.shell("rm -r briefs; git init -q repo");
    release(project.write("repo/src/lib.rs", library("(n / 2.0).floor()", "")), "0.1.0");
    let odd = "\n    #[test]\n    fn odd() {\n        assert_eq!(half(1.0), 0.5);\n    }\n";
    release(project.write("repo/src/lib.rs", library("n / 2.0", odd)), "0.1.1");

    new(&project, "half", &["--fix", "HEAD"])
        .exits(0)
        .prints(&["half: sound", "lib.rs::tests::odd"]);
    let [hidden, fix] =
        ["hidden-tests/half.patch", "tasks/half/fix.patch"].map(|it| project.read(it));
    assert!(hidden.contains("+    fn odd") && !hidden.contains("-    (n / 2.0)"), "{hidden}");
    assert!(
        fix.contains("+    n / 2.0") && !fix.contains("odd") && !fix.contains(".lock"),
        "{fix}"
    );
}

#[test]
fn a_file_that_setup_rewrites_is_left_out_and_a_test_of_the_version_is_pointed_to() {
    let mut project = unfixed();
    commit(project.write("repo/calc/_version.py", "__version__ = '1.0'\n"), "Release");
    project
        .write("repo/calc/_version.py", "__version__ = '1.1'\n")
        .write("repo/calc/__init__.py", SOURCE.replace("//", "/"))
        .write("repo/calc.egg-info/PKG-INFO", "Version: 1.1\n")
        .write("repo/tests/test_mean.py", format!("{HIDDEN}\nVERSION = '1.1'\n"));
    commit(&project, "Release again");
    let setup = "echo 'version = 0' > calc/_version.py";
    new(&project, "mean", &["--fix", "HEAD", "--setup", setup]).exits(0).prints(&[
        "as `setup` rewrites it: calc/_version.py",
        "source part: calc/__init__.py\n",
        "raises the version to 1.1",
    ]);
}

#[test]
fn a_merge_a_range_a_link_and_a_folder_of_a_monorepo_are_each_one_fix() {
    let mut project = unfixed();
    project.shell("cd repo; mkdir 'a b'; git mv calc tests 'a b'");
    let start = commit(&project, "Move");
    project.shell("git -C repo switch -qc fix");
    commit(project.write("repo/a b/tests/test_é.py", HIDDEN).write("repo/NEWS", "new"), "Test");
    commit(project.write("repo/a b/calc/__init__.py", SOURCE.replace("//", "/")), "Fix");
    project.shell("cd repo; git switch -q main; git merge -q --no-ff --no-edit fix");
    let merge = project.shell("git -C repo rev-parse HEAD");

    let link = format!("https://github.example/owner/calc/commit/{merge}");
    draft(&project, "merge", "HEAD").exits(0).prints(&["is a merge"]);
    draft(&project, "range", &format!("{start}..fix")).exits(0);
    draft(&project, "link", &link).exits(0);
    for name in ["merge", "range", "link"] {
        assert!(project.read(&format!("tasks/{name}.yaml")).contains(&start), "{name}");
        assert!(project.read(&format!("hidden-tests/{name}.patch")).contains("test_fraction"));
        assert!(project.read(&format!("tasks/{name}/fix.patch")).contains("a b/calc/__init__.py"));
    }
    let ran = project.arena(&["new", "1.0", "--repo", "repo/a b", "--fix", "HEAD"]).exits(0);
    ran.prints(&["fix.patch (calc/__init__.py)", "1.0: sound"]);
}

#[test]
fn half_a_fix_leaves_the_other_half_to_do() {
    let mut project = unfixed();
    commit(project.write("repo/tests/test_mean.py", HIDDEN), "Show the bug");
    commit(project.write("repo/calc/__init__.py", SOURCE.replace("//", "/")), "Fix it");
    draft(&project, "tests", "HEAD^").exits(0).prints(&["changes only tests"]);
    assert!(!project.read("tasks/tests.yaml").contains("reference"));
    let ran = new(&project, "code", &["--fix", "HEAD"]).exits(0);
    ran.prints(&["3 of 4 existing tests pass", "The fix changes no test", "hidden-tests/code/"]);
    assert!(!ran.stdout.contains("sound"), "{}", ran.stdout);
}

#[test]
fn a_folder_an_archive_and_a_url_need_no_fix() {
    let project = unfixed();
    project.shell("git -C repo archive -o ../calc.tar HEAD; mkdir plain; tar xf calc.tar -C plain");
    let url = format!("file://{}", project.path("repo").display());
    for (name, repo, key) in
        [("a", "plain", "repo: ../plain\n\n"), ("b", "calc.tar", "sha256: "), ("c", &url, "rev: ")]
    {
        let ran = project.arena(&["new", name, "--repo", repo, "--no-check"]).exits(0);
        ran.prints(&["test: python3 -m unittest discover", "Describe the bug"]);
        assert!(project.read(&format!("tasks/{name}.yaml")).contains(key), "{name}");
    }
}

#[test]
fn what_cannot_be_a_task_is_refused_and_nothing_is_written() {
    let project = fixed();
    project.shell("git clone -q --depth 1 file://$PWD/repo shallow; mkdir plain");
    commit(&project, "Nothing");
    for (name, repo, fix, complaint) in [
        ("a", "repo", "HEAD~2", "first commit"),
        ("a", "repo", "HEAD", "changes no file"),
        ("a", "repo", "nope", "has no commit `nope`"),
        ("a", "shallow", "HEAD", "git fetch --deepen=1"),
        ("a", "plain", "HEAD", "needs a git repository"),
        ("a", "owner/name", "HEAD", "does not exist"),
        ("../a", "repo", "HEAD^", "cannot be a task's name"),
        ("a.yaml", "repo", "HEAD^", "ending off"),
    ] {
        project
            .arena(&["new", name, "--repo", repo, "--fix", fix])
            .exits(2)
            .complains(&[complaint]);
    }
    assert_eq!(project.shell("ls"), "plain\nrepo\nshallow");
}

#[test]
fn new_keeps_the_files_that_are_there() {
    let mut project = fixed();
    project.write("briefs/a.md", "mine").write("tasks/b.yml", "").write("hidden-tests/c/t.py", "");
    draft(&project, "a", "HEAD").exits(0).prints(&["Your briefs/a.md is kept"]);
    assert_eq!(project.read("briefs/a.md"), "mine");
    for (name, taken) in [("a", "tasks/a.yaml"), ("b", "tasks/b.yml"), ("c", "hidden-tests/c")] {
        draft(&project, name, "HEAD").exits(2).complains(&[&format!("{taken} exists")]);
    }
    assert!(!project.path("tasks/c.yaml").exists());
}

#[test]
fn a_setup_that_fails_leaves_the_task_to_mend() {
    let project = fixed();
    let ran = new(&project, "mean", &["--fix", "HEAD", "--setup", "echo 'a: #b'; false"]).exits(0);
    ran.complains(&["| a: #b"]);
    ran.prints(&["Mend the error above", "arena check mean"]);
}
