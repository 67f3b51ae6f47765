//! A panel beside the other commands: every report, `show`, `resume`, `regrade` and bundles.

use serde_json::json;

use super::{command_judge, marks, panel_of, set_panel};
use crate::project::{ADD_TEST, FIX, Project, TOUCH_SOURCE};
use crate::questions::question;

#[test]
fn a_panel_on_patches_outlasts_a_resume_a_regrade_and_a_bundle() {
    let mut project = Project::new();
    project.contestant("mender", &[FIX, ADD_TEST]).contestant("bluffer", &[TOUCH_SOURCE]);
    project.contestant("idler", &["true"]).run_with(&["--out", "runs/a"]);
    let judges = [command_judge("harsh", 4), command_judge("kind", 9)];
    set_panel(&mut project, &json!({"judges": judges}));
    project.arena(&["judge"]).exits(0);
    let panel = panel_of(&project);

    project.shell("rm -r runs/a/trials/bug/mender");
    for command in ["resume", "regrade"] {
        project.arena(&[command]).exits(0);
        assert_eq!(panel_of(&project), panel, "{command}");
    }
    project.expect_in_bundle("panels");
    project.arena(&["export", "multivac", "b.tar.gz", "--output", "matrix.json"]).exits(0);

    project.arena(&["show", "mender", "--run", "b.tar.gz"]).exits(0).prints(&[
        "mender has a mean of 6.50 from 2 judgments, and ranks 1 of 2.",
        "harsh gave 4.00: It will do. (correctness 4,",
    ]);
    assert!(!project.arena(&["show", "idler"]).exits(0).stdout.contains("judges"));
    assert_eq!(project.csv_column("panel_mean"), ["6.5", "6.5", ""]);
    assert_eq!(project.csv_column("panel_rank"), ["1", "1", ""]);
}

#[test]
fn only_the_terminal_numbers_judges_whose_names_would_not_fit() {
    let mut project = question();
    project.contestant("author", &["echo Scattering."]).run();
    let [first, second] = ["a", "b"].map(|letter| letter.repeat(40));
    set_panel(
        &mut project,
        &json!({"judges": [command_judge(&first, 4), command_judge(&second, 9)]}),
    );
    let table = project.arena(&["judge"]).exits(0);
    table.prints(&["entry     #1    #2", "author  4.00  9.00", &format!("#2={second}")]);

    let report = |format| project.arena(&["report", "--format", format]).exits(0);
    report("markdown").prints(&[&format!("| entry | {first} | {second} |")]);
    report("html").prints(&[&format!("<span>{first}</span>"), r#"heat-8">9.00</span>"#]);
}

#[test]
fn a_winner_is_named_with_its_rivals_and_only_once_judging_is_done() {
    let mut project = question();
    for name in ["one", "two", "three"] {
        project.contestant(name, &[&format!("echo Answer {name}.")]);
    }
    project.run_with(&["--out", "runs/a"]);
    let judge = |(name, favourite)| {
        let (good, poor) = (marks(9), marks(3));
        let command = format!("grep -q 'Answer {favourite}' && echo '{good}' || echo '{poor}'");
        json!({"name": name, "command": command})
    };
    let judges = [("ash", "one"), ("birch", "one"), ("cedar", "two")].map(judge);
    set_panel(&mut project, &json!({"judges": judges}));
    project.arena(&["judge"]).exits(0);
    let report = |project: &Project| project.arena(&["report", "--format", "markdown"]).stdout;
    let outcome = "The panel puts one first, at 7.00. The judges differ too much to rule out two.";
    assert!(report(&project).contains(outcome), "{}", report(&project));

    project.shell("rm -r runs/a/panels/bug/judgments/cedar");
    assert!(!report(&project).contains("The panel puts"));
}
