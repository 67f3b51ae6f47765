//! Every kind of source is packed or pinned.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use super::{export, reader_of};
use crate::project::{FIX, Project};

/// Serves the project's folder `public` on loopback.
struct Server(Child);

impl Drop for Server {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

fn serve(project: &Project) -> (Server, String) {
    let mut python = project.command("python3");
    python.args(["-u", "-m", "http.server", "0", "--bind", "127.0.0.1", "--directory", "public"]);
    let mut server = Server(python.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap());
    let mut line = String::new();
    BufReader::new(server.0.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    let port = line.split_whitespace().nth(5).unwrap().to_owned();
    (server, format!("127.0.0.1:{port}"))
}

#[test]
fn a_public_source_is_pinned_and_any_other_travels() {
    let mut author = Project::new();
    let commit = author.shell(
        "mkdir public; tar czf public/a.tar.gz repo; cp -r repo outer; mkdir inner; echo > inner/part
         for repo in repo inner outer; do (cd $repo; git init -q; git add .; git commit -qm a); done
         git clone -q --bare repo public/a.git; git -C public/a.git update-server-info
         cd outer; git -c protocol.file.allow=always submodule -q add ../inner; git commit -qm b
         git -C ../repo rev-parse HEAD",
    );
    let (_server, host) = serve(&author);
    let archive = author.path("public/a.tar.gz").display().to_string();
    let sources = [
        ("fetched", json!({"fetch": format!("cp {archive} .")}), "carried"),
        ("git", json!({"repo": format!("http://{host}/a.git")}), "git-url"),
        ("login", json!({"repo": format!("http://me:url-secret@{host}/a.git")}), "carried"),
        ("nested", json!({"repo": "../outer", "setup": "test -e inner/part"}), "carried"),
        ("remote", json!({"repo": format!("http://{host}/a.tar.gz")}), "archive"),
    ];
    for (name, task, _) in &sources {
        let mut task = task.clone();
        task["brief"] = "../briefs/bug.md".into();
        task["checks"] = json!([{"name": "fixed", "run": "! grep // calc/__init__.py"}]);
        author.write(&format!("tasks/{name}.yaml"), task.to_string());
    }
    author.write("tasks/why.yaml", "{kind: question, brief: ../briefs/bug.md}");
    let lineup = json!({"contestants": [{"name": "mine", "command": format!("{FIX}; echo So.")}]});
    author.write("arena.yaml", lineup.to_string()).env("NO_PROXY", "127.0.0.1");
    author.arena(&["run"]).exits(0);
    export(&author, &[]).exits(0).complains(&["the whole source of fetched, login, nested"]);
    let mut reader = reader_of(&author, "b.tar.gz");
    author.shell("rm -rf repo inner outer cache");

    reader.shell("tar xf b.tar.gz; ! grep -r url-secret b || exit 1");
    let manifest: Value = serde_json::from_str(&reader.read("b/manifest.json")).unwrap();
    let source = |place: usize| &manifest["tasks"][place]["definition"]["source"];
    for (place, (name, _, form)) in sources.iter().enumerate() {
        assert!(source(place)[form].is_object(), "{name}: {}", source(place));
    }
    assert_eq!(source(1)["git-url"]["rev"], commit);
    assert_eq!(source(4)["archive"]["sha256"], author.shell(&format!("sha256sum {archive}"))[..64]);
    let ran = reader.env("NO_PROXY", "127.0.0.1").arena(&["regrade", "--check", "b"]).exits(0);
    ran.prints(&["Confirmed: 5 grades", "Only a panel can grade 1 answer"]);
}

#[test]
fn a_folder_that_has_changed_since_the_run_is_not_packed() {
    let mut author = Project::new();
    author.contestant("idle", &[]).run();
    author.write("repo/new.py", "");
    export(&author, &[]).exits(2).complains(&["its source has changed since the run"]);
}
