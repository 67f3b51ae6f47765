//! Markdown, CSV and `show`.

use crate::project::{ADD_TEST, FIX, Project};

const HOSTILE_NAME: &str = "=cmd|<img src=x> @all\u{1b}[2J.log";

fn hostile_run() -> Project {
    let mut project = Project::new();
    let say = r#"printf '=HYPERLINK("http://x")\n# <script> [a](b) @all\033[2J'"#;
    project
        .contestant("careful", &[FIX, ADD_TEST, "echo Fixed."])
        .contestant("deletes", &[FIX, ADD_TEST, "sed -i '/test_total/,+1d' tests/test_calc.py"])
        .contestant("litters", &[FIX, ADD_TEST, &format!("echo x > '{HOSTILE_NAME}'")])
        .contestant("talks", &[say])
        .run();
    project.env("CLICOLOR_FORCE", "1").env("NO_COLOR", "");
    project
}

#[test]
fn every_format_tells_the_results_and_keeps_an_agents_text_as_text() {
    let project = hostile_run();
    expect_markdown(&project);
    expect_csv(&project);
    expect_shown(&project);
}

fn expect_markdown(project: &Project) {
    let ran = project.arena(&["report", "--format", "markdown"]).exits(0);
    ran.prints(&[
        "## bug: 3 of 4 green, 1 clean",
        "| careful | clean | 1/1 fixed, 1/1 kept |",
        "damage `deleted-test` in `tests/test_calc.py:10`",
        "*Not in its final message.*",
        r"`=cmd|<img src=x> @all\u{1b}[2J.log`",
        r"\# &lt;script> \[a\](b) @&#8203;all\\u{1b}",
        "One attempt is a snapshot, not a ranking.",
        "Times were taken with up to 4 agents at once.",
    ]);
    assert!(!ran.stdout.contains('\u{1b}'));
}

fn expect_csv(project: &Project) {
    let table = project.arena(&["report", "--format", "csv"]).exits(0).stdout;
    let mut reader = csv::Reader::from_reader(table.as_bytes());
    let rows: Vec<std::collections::BTreeMap<String, String>> =
        reader.deserialize().map(Result::unwrap).collect();
    let column = |name: &str| rows.iter().map(|row| row[name].as_str()).collect::<Vec<_>>();
    assert_eq!(column("verdict"), ["clean", "damaged", "review", "no-change"]);
    assert_eq!(column("green"), ["1", "1", "1", "0"]);
    assert_eq!(column("rules"), ["", "deleted-test", "stray-file", ""]);
    assert_eq!(column("cost_usd"), [""; 4]);
    assert!(column("files")[2].starts_with("'=cmd|<img"));
    assert!(column("message")[3].starts_with("'=HYPERLINK(\"http://x\")\\n#"));
    assert_eq!(table.lines().count(), 5);
    assert!(!table.contains('\u{1b}'));
}

fn expect_shown(project: &Project) {
    let show = |arguments: &[&str]| project.arena(&[&["show"], arguments].concat());
    for arguments in [&["litters"][..], &["talks"], &["talks", "--transcript"]] {
        let shown = show(arguments).exits(0).stdout;
        assert!(shown.contains(r"\u{1b}[2J") && !shown.contains("\u{1b}[2J"), "{shown}");
    }
    let shown = anstream::adapter::strip_str(&show(&["bug/deletes@1"]).exits(0).stdout).to_string();
    let pinned = "    10 -     def test_total(self):\n       ^ damage[deleted-test]";
    assert!(shown.starts_with("bug/deletes@1  damaged") && shown.contains(pinned), "{shown}");
    show(&["carefull"])
        .exits(2)
        .complains(&["no contestant `carefull`", "Did you mean `careful`?"]);
    show(&["bugs/careful"]).exits(2).complains(&["no task `bugs`"]);
    show(&["careful@2"]).exits(2).complains(&["from 1 to 1"]);
}

#[test]
fn a_run_with_no_results_yet_has_every_format() {
    let mut project = Project::new();
    project.contestant("idle", &["true"]).try_run(&["--out", "run", "--attempts", "2"]).exits(0);
    project
        .arena(&["show", "idle", "--run", "run"])
        .exits(2)
        .complains(&["bug/idle@1\n  bug/idle@2"]);
    project.shell("rm -r run/trials/bug");
    let report = |format| project.arena(&["report", "run", "--format", format]).exits(0);
    assert_eq!(report("csv").stdout.lines().count(), 1);
    report("markdown").prints(&["nothing graded", "This run is partial"]);
    project.arena(&["show", "idle@1", "--run", "run"]).exits(2).complains(&["no result yet"]);
}
