//! A bundle made in one place checks out in another, and gives away nothing of either.

mod sources;
mod strangers;

use serde_json::{Value, json};

use crate::project::{ADD_TEST, FIX, Project, Report, TOUCH_SOURCE, UNITTEST};
use crate::regrade::edit_json;

const SUM_AGAIN: &str =
    "cd b; find . -type f ! -name SHA256SUMS -print0 | xargs -0 sha256sum > SHA256SUMS";

/// Another folder, with another cache, that holds the bundle alone.
fn reader_of(author: &Project, bundle: &str) -> Project {
    let mut reader = Project::bare(UNITTEST);
    let temporary = reader.path("tmp").display().to_string();
    reader.shell(&format!("rm -r briefs; mkdir tmp; mv {} .", author.path(bundle).display()));
    reader.env("TMPDIR", &temporary);
    reader
}

fn export(author: &Project, more: &[&str]) -> crate::project::Ran {
    author.arena(&[&["export", "bundle", "--output", "b.tar.gz"], more].concat())
}

#[test]
fn a_bundle_checks_out_elsewhere_and_an_edited_patch_or_verdict_is_caught() {
    let mut author = Project::new();
    author.shell(
        "cd repo; git init -q; git add .; git commit -qm bug; git tag v7
         echo later-commit > later; git add .; git commit -qm later",
    );
    author
        .set("rev", "v7")
        .set("setup", "test $(git describe --tags) = v7")
        .contestant("careful", &[FIX, ADD_TEST])
        .contestant("wrong", &[TOUCH_SOURCE])
        .run_with(&["--out", "runs/a"]);
    author.set("rules", json!({"no-tests": "off"})).save_task().arena(&["regrade"]).exits(0);
    author.write("runs/a/some-feature/its.txt", "kept");
    let trials = author.report().0["trials"].take();
    export(&author, &[]).exits(0).complains(&["It contains the hidden tests"]);
    let mut reader = reader_of(&author, "b.tar.gz");
    drop(author);

    let report = reader.arena(&["report", "b.tar.gz", "--format", "json"]).exits(0).stdout;
    assert_eq!(serde_json::from_str::<Value>(&report).unwrap()["trials"], trials);
    reader.arena(&["show", "careful", "--run", "b.tar.gz"]).exits(0).prints(&["test_mean"]);
    let check = |reader: &Project, bundle| reader.arena(&["regrade", "--check", bundle]);
    check(&reader, "b.tar.gz").exits(0).prints(&["checks out. Confirmed: 2 grades."]);
    assert_eq!(reader.shell("ls -A tmp"), "");

    reader.shell(
        "tar xf b.tar.gz; cd b; sha256sum -c SHA256SUMS; ! grep -r later-commit . || exit 1",
    );
    assert!(reader.read("b/README.md").contains("It contains the hidden tests"));
    assert!(reader.read("b/report.html").contains("careful"));
    assert_eq!(reader.read("b/some-feature/its.txt"), "kept");
    assert!(reader.path("b/earlier-grades/1/trials/bug/wrong/1/record.json").exists());

    reader.shell("sed -i 's|/  len|// 1 // len|' b/trials/bug/careful/1/changes.patch");
    edit_json(&mut reader, "b/trials/bug/wrong/1/record.json", |record| {
        record["grade"]["graded"]["answers"]["hidden"][0]["status"] = "passed".into();
    });
    reader.shell("tar czf edited.tgz b");
    check(&reader, "edited.tgz").exits(1).prints(&[
        "careful/1/changes.patch does not match its checksum",
        "wrong/1/record.json does not match its checksum",
    ]);
    reader.arena(&["report", "edited.tgz"]).exits(2).complains(&["has been altered"]);
    reader.shell(SUM_AGAIN);
    check(&reader, "b").exits(1).prints(&["careful: now failing", "wrong: now failing"]);
}

#[test]
fn a_bundle_is_repeated_with_a_new_lineup_and_that_run_stands_by_itself() {
    let mut author = Project::new();
    let install = "mkdir -p site-packages/six-1.$(date +%N).dist-info";
    author.set("setup", install).contestant("theirs", &[FIX]).run();
    author.arena(&["export", "bundle", "--output", "b.zip"]).exits(0);
    let mut reader = reader_of(&author, "b.zip");
    drop(author);

    reader.arena(&["run", "b.zip"]).exits(2).complains(&["--lineup"]);
    let lineup =
        json!({"contestants": [{"name": "mine", "command": format!("{FIX}; {ADD_TEST}")}]});
    reader.write("mine.yaml", lineup.to_string());
    let ran = reader.arena(&["run", "b.zip", "--lineup", "mine.yaml", "--out", "first"]).exits(0);
    ran.prints(&["This run repeats a bundle", "python package six: 1."]);

    reader.shell("rm -r b.zip cache first/trials/bug; mkdir runs; mv first runs/moved");
    reader.arena(&["resume"]).exits(0);
    let Report(report) = reader.report();
    assert_eq!(report["trials"].as_array().unwrap().len(), 1);
    assert_eq!(report["trials"][0]["verdict"], "clean");
    assert!(report["environments"][0]["tools"]["python"].as_str().unwrap().starts_with("3."));
    reader.arena(&["regrade"]).exits(0).prints(&["none changed"]);
    export(&reader, &[]).exits(0);
    reader.arena(&["regrade", "--check", "b.tar.gz"]).exits(0);
}

#[test]
fn no_file_of_a_bundle_has_the_authors_credentials_paths_or_name() {
    let mut author = Project::new();
    let (root, home) = (author.path(""), tempfile::tempdir().unwrap());
    let (root, home) =
        (root.to_str().unwrap().trim_end_matches('/'), home.path().to_str().unwrap());
    let tell = format!(
        "#!/bin/sh\n{FIX}\nOWN_TOKEN=script-12345\n\
         echo {root}/repo {home}/x $USER $PWD $GATE $DB_PASSWORD $INDEX $OWN_TOKEN\n"
    );
    let env = json!({"DB_PASSWORD": "task-secret", "INDEX": "https://me:index-secret@pypi.test", "MODE": "fast"});
    author
        .env("HOME", home)
        .env("USER", "annabel")
        .write("repo/.gitignore", ".env")
        .write("repo/.env", "ignored-secret")
        .write("tools/note", "")
        .set("expose", "../tools")
        .set("env", env)
        .set("test", format!("echo $USER $DB_PASSWORD $PWD; {UNITTEST}"))
        .write_program("tasks/agent.sh", &tell)
        .enter(json!({"name": "mine", "command": "./agent.sh", "env": {"GATE": "gate-value"}}))
        .sandbox("landlock")
        .run_with(&["--out", "runs/a"]);
    edit_json(&mut author, "runs/a/manifest.json", |manifest| {
        let agent = json!({"agent": "chat", "model": "m", "base_url": "http://llm.corp.test/v1", "args": []});
        let chat = json!({"name": "chat", "entrant": {"agent": agent}, "env": [], "pass_env": []});
        manifest["tasks"][0]["lineup"].as_array_mut().unwrap().push(chat);
    });
    export(&author, &[]).exits(0).complains(&[
        "bug goes without the variable DB_PASSWORD",
        "without its ignored files (.env)",
        "without the exposed path …/tools",
    ]);
    let reader = reader_of(&author, "b.tar.gz");
    let private = [
        root,
        home,
        "annabel",
        "task-secret",
        "index-secret",
        "ignored-secret",
        "gate-value",
        "script-12345",
        "corp.test",
    ];
    let search = private.map(|text| format!("-e '{text}'")).join(" ");
    assert_eq!(reader.shell(&format!("gzip -dc b.tar.gz | grep -aF {search} || true")), "");
    reader.shell("tar xf b.tar.gz; grep -q '\"MODE\": \"fast\"' b/manifest.json");
    assert!(reader.read("b/scripts/mine/agent.sh").contains("echo $PROJECT/repo $HOME/x"));
    assert!(
        reader.read("b/trials/bug/mine/1/transcript.txt").contains("$USER $ARENA_CACHE/bases/")
    );
    reader.arena(&["regrade", "--check", "b"]).exits(0).prints(&["lacks the variable DB_PASSWORD"]);

    let patch = "runs/a/trials/bug/mine/1/changes.patch";
    author.shell(&format!("echo '# {home}/x' >> {patch}"));
    export(&author, &[]).exits(0).complains(&["Left in, since grading reads it: your home folder"]);
    assert_eq!(
        author.shell("tar xOf b.tar.gz b/trials/bug/mine/1/changes.patch"),
        author.read(patch).trim()
    );
    author.shell(&format!("rm b.tar.gz; echo '# task-secret' >> {patch}"));
    export(&author, &[]).exits(2).complains(&["the value of DB_PASSWORD is in trials/bug/mine/1/"]);
    assert!(!author.path("b.tar.gz").exists());
    export(&author, &["--keep-env", "DB_PASSWORD"]).exits(0);
}

#[test]
fn an_answer_is_scrubbed_until_a_panel_has_judged_it() {
    let mut author = Project::bare(UNITTEST);
    author.task = json!({"kind": "question", "contestants": []});
    author
        .env("USER", "annabel")
        .contestant("mine", &["echo Ask $USER."])
        .try_run(&["--out", "a"])
        .exits(0);
    let answer = |author: &Project| {
        let report = author.arena(&["report", "b.tar.gz", "--format", "json"]).exits(0).stdout;
        serde_json::from_str::<Value>(&report).unwrap()["trials"][0]["message"].take()
    };
    export(&author, &["a"]).exits(0);
    assert_eq!(answer(&author), "Ask $USER.");

    let panel = json!({"criteria": [], "judges": [], "lineup_file": "/srv/judges/panel.yaml"});
    author.write("a/panels/bug/panel.json", panel.to_string());
    export(&author, &["a"])
        .exits(0)
        .complains(&["your user name, in trials/bug/mine/1/record.json"]);
    assert_eq!(answer(&author), "Ask annabel.");
    assert!(author.shell("tar xOf b.tar.gz b/panels/bug/panel.json").contains("\"$ELSEWHERE\""));
    author.arena(&["regrade", "--check", "b.tar.gz"]).exits(0).prints(&["only answers"]);
}
