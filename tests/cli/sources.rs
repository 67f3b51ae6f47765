//! Every place that a repository can come from.

use std::io::{Read, Write};
use std::net::TcpListener;

use serde_json::json;

use crate::project::{FIX, Project};

const TO_FIX: &[&str] = &["sound", "2 of 2 existing tests", "1 to fix"];
const WRONG_SHA256: &str = "0000000000000000000000000000000000000000000000000000000000000000";

/// `v1` has the bug, and the branch has moved on to its fix.
fn with_history() -> Project {
    let mut project = Project::new();
    project.write("repo/.gitattributes", "tests export-ignore\n");
    project.shell(&format!("cd repo; git init -q; git add .; git commit -qm bug; git tag v1; {FIX}; git commit -qam fix"));
    project
}

fn pack(project: &Project, format: &str) -> String {
    project.shell(&format!("python3 -c \"import shutil; print(shutil.make_archive('calc-1.0', '{format}', '.', 'repo'))\""))
}

#[test]
fn a_git_path_gives_its_commit_and_not_its_work_tree() {
    let mut project = with_history();
    project.check().exits(1).prints(&["nothing is to fix"]);
    project
        .write("repo/tests/test_calc.py", "uncommitted")
        .set("rev", "v1")
        .check()
        .exits(0)
        .prints(TO_FIX);
    project.contestant("idle", &["true"]).try_run(&["--out", "run"]).exits(0);
    assert!(project.read("run/manifest.json").contains(&project.shell("git -C repo rev-parse v1")));
    assert_eq!(project.shell("git -C repo status --porcelain"), "M tests/test_calc.py");
}

#[test]
fn a_git_url_is_fetched_again_when_its_revision_can_move() {
    let mut project = with_history();
    project.shell("git -C repo branch work v1");
    let url = format!("file://{}", project.path("repo").display());
    project.set("repo", url).set("rev", "work").check().exits(0).prints(TO_FIX);
    project.shell("git -C repo branch -f work HEAD");
    project.check().exits(1).prints(&["nothing is to fix"]);
    project.shell("rm -rf repo");
    project.set("rev", "v1").check().exits(0).prints(&["could not be reached"]);
}

#[test]
fn a_folder_of_a_repository_can_be_taken_at_a_revision() {
    let mut project = Project::new();
    project.shell(&format!("git init -q; git add repo; git commit -qm bug; cd repo; {FIX}"));
    project.set("rev", "HEAD").check().exits(0).prints(TO_FIX);
}

#[test]
fn archives_unpack_to_their_one_folder() {
    let mut project = Project::new();
    for format in ["tar", "gztar", "bztar", "xztar", "zip"] {
        let archive = pack(&project, format);
        project.set("repo", archive).check().exits(0).prints(TO_FIX);
    }
    project.set("sha256", WRONG_SHA256).check().exits(2).complains(&["sha256 is", WRONG_SHA256]);
    let sha256 = project.shell("sha256sum calc-1.0.zip | cut -c1-64");
    project.set("sha256", sha256).check().exits(0);
}

#[test]
fn an_archive_is_downloaded_once() {
    let mut project = Project::new();
    let archive = std::fs::read(pack(&project, "gztar")).unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let server = std::thread::spawn(move || {
        let (mut client, _) = listener.accept().unwrap();
        assert!(client.read(&mut [0; 4096]).unwrap() > 0);
        write!(client, "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n", archive.len()).unwrap();
        client.write_all(&archive).unwrap();
    });
    project
        .env("NO_PROXY", "127.0.0.1")
        .set("repo", format!("http://{address}/calc-1.0.tar.gz"))
        .check()
        .exits(0)
        .prints(TO_FIX);
    server.join().unwrap();
    project.check().exits(0);
    project
        .set("repo", format!("http://{address}/gone.tar.gz"))
        .check()
        .exits(2)
        .complains(&["cannot download"]);
}

in_each_sandbox! { all:
    fn fetch_may_leave_an_archive_or_a_tree(project) {
        let (archive, tree) = (pack(project, "gztar"), project.path("repo").display().to_string());
        project.set("repo", json!(null));
        for fetch in [format!("cp {archive} ."), format!("cp -r {tree} ."), format!("cp -r {tree}/. .")] {
            project.set("fetch", fetch).check().exits(0).prints(TO_FIX);
        }
        project.set("fetch", "true").check().exits(2).complains(&["holds no file"]);
        project.set("fetch", format!("cp {archive} .")).set("sha256", WRONG_SHA256).check().exits(2).complains(&["sha256 is"]);
    }
}
