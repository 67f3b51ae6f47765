//! `--format html`, and the `report.html` that every run leaves.

use serde_json::{Value, json};

use crate::project::{ADD_TEST, FIX, Project, ROOT, TOUCH_SOURCE, append};

/// `tests/page/checks.mjs` looks for the same text.
const HOSTILE: &str = "</script><img src=http://localhost/x onerror=alert(1)><!--";
const DELETE_TEST: &str = "sed -i '/def test_largest/,+2d' tests/test_calc.py";

/// What the page's script is given about a contestant's first attempt.
fn data(page: &str, contestant: &str) -> Value {
    let (_, rest) = page.split_once(&format!("id=\"data/bug/{contestant}@1\">")).unwrap();
    serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
}

#[test]
fn a_run_leaves_a_small_page_that_names_no_folder_of_its_machine() {
    let mut project = Project::new();
    let root = project.path("").to_string_lossy().trim_end_matches('/').to_owned();
    let flood = ["seq 20000 > calc/numbers.txt", "seq 300000 >&2"];
    project
        .sandbox("landlock")
        .set("checks", json!([{"name": "tidy", "run": "echo checking; ! grep -q right calc/*.py"}]))
        .contestant("careful", &[FIX, ADD_TEST, "pwd", "printf 'a\\033[31mb\\342\\200\\256c'"])
        .contestant("wrong", &[TOUCH_SOURCE])
        .contestant("floods", &[FIX, ADD_TEST, flood[0], flood[1]]);
    project.try_run(&["--out", "run"]).exits(0).complains(&["run/report.html"]);

    let page = project.read("run/report.html");
    assert_eq!(project.arena(&["report", "run", "--format", "html"]).exits(0).stdout, page);
    assert!(page.contains("<title>bug: 2 of 3 green, "));
    assert!(project.read("run/trials/bug/wrong/1/logs/tests.log").contains(&root));
    assert!(!page.contains(&root) && !page.contains(['\u{1b}', '\u{202e}']));

    let logs = &data(&page, "wrong")["failures"]["logs"];
    assert_eq!([&logs[0]["file"], &logs[1]["file"]], ["logs/tests.log", "logs/check-1.log"]);
    assert!(logs[0]["output"]["text"].as_str().unwrap().contains("AssertionError: 1 != 1.5"));
    assert_eq!(logs[1]["output"]["text"], "checking");

    let floods = data(&page, "floods");
    assert_eq!(floods["diff"]["is_cut"], true);
    assert_eq!(floods["transcript"]["whole"], json!(["agent.log"]));
    let printed = floods["transcript"]["entries"][0]["texts"][0].as_str().unwrap();
    assert!(printed.starts_with("1\n2\n") && printed.ends_with("\n300000"));
    assert!(page.len() < 1_200_000, "{}", page.len());
}

#[test]
fn a_page_that_cannot_be_written_loses_no_result_and_a_resume_writes_it() {
    let mut project = Project::new();
    project.contestant("careful", &[FIX, ADD_TEST]).try_run(&["--out", "run"]).exits(0);
    project.shell("rm run/report.html; mkdir run/report.html");
    let resumed = project.arena(&["resume", "run"]).exits(0);
    resumed.prints(&["1 of 1 green"]);
    resumed.complains(&["The page was not written", "--format html --output"]);

    project.write("private.txt", "not for the page");
    project.shell("rmdir run/report.html; ln -sf \"$PWD/private.txt\" run/tasks/bug/brief.md");
    project.shell("rm run/trials/bug/careful/1/changes.patch");
    let page = project.arena(&["report", "run", "--format", "html"]).exits(0).stdout;
    assert!(!page.contains("not for the page"));
    assert_eq!(data(&page, "careful")["diff"]["problem"], "its file is missing from the run");

    project.shell("rm run/tasks/bug/brief.md; cp briefs/bug.md run/tasks/bug/brief.md");
    project.arena(&["resume", "run"]).exits(0);
    assert!(project.read("run/report.html").contains("1 of 1 green"));
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_works_in_a_browser() {
    let mut project = Project::new();
    let hostile_file = append("calc/<b onclick=x>\"&.py", &format!("x = '{HOSTILE}'"));
    let say = format!("echo '{HOSTILE} **`<i>`**'");
    project
        .with_reference()
        .write("briefs/bug.md", format!("Fix `mean`. {HOSTILE}\n"))
        .set("checks", json!([{"name": HOSTILE, "run": "! grep -q right calc/__init__.py"}]))
        .contestant("careful", &[FIX, ADD_TEST])
        .contestant("deletes", &[FIX, ADD_TEST, DELETE_TEST, "echo 'Fixed it.'"])
        .contestant("wrong", &[TOUCH_SOURCE])
        .contestant("hostile", &[FIX, ADD_TEST, &hostile_file, &say]);
    project.try_run(&["--out", "run"]).exits(0);
    // A lineup refuses such a name, but a run may come from anywhere.
    project.shell(&format!(
        r#"sed -i 's/"hostile"/"<img src=x onerror=alert(1)> #%é"/' run/manifest.json run/trials/bug/hostile/1/record.json
           mv run/trials/bug/hostile 'run/trials/bug/<img src=x onerror=alert(1)> #%é'
           python3 '{ROOT}/scripts/invent_run.py' many --tasks 2 --attempts 2"#
    ));
    for run in ["run", "many"] {
        let page = format!("{run}.html");
        project.arena(&["report", run, "--format", "html", "--output", &page]).exits(0);
    }
    let checks = format!("{ROOT}/tests/page/checks.mjs");
    let offline = ["--map-root-user", "--net", "node", &checks];
    crate::project::Ran::from(project.command("unshare").args(offline).output().unwrap()).exits(0);
}
