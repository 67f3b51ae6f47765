//! `kind: question`: a task with no repository, whose answer is the final message.

use serde_json::{Value, json};

use crate::agents::{contestant, requests, run_offline};
use crate::project::Project;

pub const QUESTION: &str = "Why is the sky blue?\n";

/// A project whose one task, `bug`, is a question.
pub fn question() -> Project {
    let mut project = Project::bare("");
    project.task = json!({"kind": "question", "contestants": []});
    project.write("briefs/bug.md", QUESTION);
    project
}

/// It has what a reply to a `fix` would lose: a titled block, and a long one.
fn answer_with_code() -> String {
    format!("Scattering.\n\nsky.py\n```python\n{}```\n\nThat is all.", "blue = 1\n".repeat(12))
}

#[test]
fn a_reply_is_answered_and_outside_both_rates() {
    let mut project = question();
    project
        .write("tasks/saved.md", "Rayleigh said so.\n")
        .contestant("echo", &["test -z \"$(ls)\"", "cat"])
        .contestant("silent", &["echo ' '", "echo Scattering > answer.md"])
        .enter(json!({"patch": "saved.md"}))
        .enter(json!({"name": "told", "patch": "saved.md", "message": "Dust."}));
    project.check().exits(0).prints(&["bug: sound"]);
    project.try_run(&["--out", "runs/one"]).exits(0).prints(&["bug: 3 of 4 answered", "words"]);

    let report = project.report();
    let answers = [("echo", QUESTION.trim()), ("saved", "Rayleigh said so."), ("told", "Dust.")];
    for (name, answer) in answers {
        assert_eq!(report.expect(name, "answered", &[])["message"], answer);
    }
    report.expect("silent", "no-change", &[]);
    for summary in report.0["summary"].as_array().unwrap() {
        assert_eq!((&summary["graded"], &summary["green_rate"]), (&json!(0), &Value::Null));
    }
    assert!(!report.notes().contains("fix"), "{}", report.notes());

    project.shell("rm -r runs/one/trials/bug/echo runs/one/trials/bug/saved tasks/saved.md");
    project.arena(&["resume"]).exits(0).prints(&["3 of 4 answered"]);
}

#[test]
fn a_question_refuses_a_repository() {
    let ran = question().set("repo", "../repo").check().exits(2);
    ran.complains(&["bug.yaml:", "takes no `repo`"]);
}

#[test]
#[ignore = "needs unshare and aider"]
fn chat_and_aider_are_asked_plainly_and_keep_their_whole_reply() {
    let mut project = question();
    project.enter(contestant("chat", "plain")).enter(contestant("aider", "paired"));
    let play = json!([{"text": answer_with_code()}]);
    run_offline(project.save_task(), &json!({"plain": play, "paired": play}), &[]).exits(0);
    for name in ["plain", "paired"] {
        let report = project.report();
        let trial = report.expect(name, "answered", &[]);
        assert_eq!(trial["message"], answer_with_code(), "{name}");
    }
    let asked = &requests(&project, "plain")[0]["body"]["messages"];
    assert_eq!(*asked, json!([{"role": "user", "content": QUESTION}]));
}
