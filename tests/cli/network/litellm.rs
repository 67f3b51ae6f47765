//! The real aider and mini, held to `network: model`, against the scripted model server.

use serde_json::{Value, json};

use crate::agents::{
    BRIEF, contestant, expect_failures, expect_valid_trajectories, failing_plays, requests,
    run_offline, shell,
};
use crate::project::{ADD_TEST, FIX, Project, SOURCE, TESTS};

/// Whether a request holds the brief, byte for byte.
fn holds(request: &Value, brief: &str) -> bool {
    let mut messages = request["body"]["messages"].as_array().unwrap().iter();
    messages.any(|message| message["content"].as_str().is_some_and(|text| text.contains(brief)))
}

#[test]
#[ignore = "needs aider, harbor and bubblewrap"]
fn aider_fixes_the_task_and_its_exit_code_hides_no_failure() {
    let mut project = Project::new();
    let brief = format!("/calc: {BRIEF}See calc/__init__.py and tests/test_calc.py.\r\n");
    project
        .sandbox("bubblewrap")
        .set("network", "model")
        .write("briefs/bug.md", &brief)
        .write("repo/.env", "OPENAI_API_KEY=the-projects-own\n")
        .write("home/.aider.conf.yml", "openai-api-key: dummy-saved\nread: MINE.md\n");
    let test = "\n    def test_mean(self):\n        self.assertEqual(calc.mean([0, 1]), 0.5)\n";
    let source = SOURCE.replace("//", "/");
    let mut plays = failing_plays();
    plays["careful"] = json!([{"text": format!(
        "Fixed.\n\ncalc/__init__.py\n```\n{source}```\n\ntests/test_calc.py\n```\n{TESTS}{test}```\n"
    )}]);
    // It retries the other failures for over a minute. They are among the unit tests of `calls`.
    for model in ["careful", "auth", "context-length"] {
        project.enter(contestant("aider", model));
    }
    run_offline(project.save_task(), &plays, &["--retries", "0"]).exits(3);

    let report = project.report();
    let careful = report.expect("careful", "clean", &[]);
    assert_eq!([&careful["ending"], &careful["message"]], ["finished", "Fixed."]);
    assert_eq!(careful["files"], json!(["calc/__init__.py", "tests/test_calc.py"]));
    assert_eq!(careful["findings"], json!([]), "it made no commit");
    assert_eq!(
        careful["usage"],
        json!({"input_tokens": 1000, "cached_tokens": 400, "output_tokens": 50, "cost_usd": null})
    );
    for ending in ["auth", "context-length"] {
        assert_eq!(report.expect(ending, "error", &[])["ending"], ending);
    }
    assert!(!report.notes().contains("refused"), "{}", report.notes());
    let request = &requests(&project, "careful")[0];
    assert_eq!(request["authorization"], "Bearer dummy-saved");
    assert!(holds(request, &brief), "{request:#}");
    expect_valid_trajectories(&project);
}

#[test]
#[ignore = "needs mini, harbor and user namespaces"]
fn mini_fixes_the_task_and_each_failure_gets_its_ending() {
    let mut project = Project::new();
    project
        .sandbox("landlock")
        .set("network", "model")
        .set("env", json!({"PYTHONPATH": "shadows", "MSWEA_MODEL_RETRY_STOP_AFTER_ATTEMPT": 1}))
        .write("repo/shadows/yaml.py", "raise SystemExit('the task has a yaml of its own')\n")
        .write("briefs/bug.md", BRIEF)
        .write(
            "home/.config/mini-swe-agent/.env",
            "OPENAI_API_KEY='dummy-saved'\nGROQ_API_KEY=dummy-other\n",
        );
    let mut plays = failing_plays();
    let submit = json!({"shell": "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT", "text": "Fixed."});
    let fetch = "python3 -c 'import urllib.request as u; u.urlopen(\"http://fixes.test\")'; env";
    plays["careful"] = json!([shell(FIX), shell(ADD_TEST), shell(fetch), submit]);
    for model in plays.as_object().unwrap().keys() {
        project.enter(contestant("mini", model));
    }
    // LiteLLM knows this model's price.
    plays["gpt-4o"] = json!([shell(FIX), shell(ADD_TEST), submit]);
    let mut spends = contestant("mini", "gpt-4o");
    spends["budget_usd"] = 0.001.into();
    run_offline(
        project.enter(spends).save_task(),
        &plays,
        &["--retries", "0", "--out", "runs/one"],
    )
    .exits(3);

    let report = project.report();
    let careful = report.expect("careful", "clean", &[]);
    assert_eq!([&careful["ending"], &careful["message"]], ["finished", "Fixed."]);
    assert_eq!(careful["files"], json!(["calc/__init__.py", "tests/test_calc.py"]));
    assert_eq!(
        careful["usage"],
        json!({"input_tokens": 4000, "cached_tokens": 1600, "output_tokens": 200, "cost_usd": null})
    );
    expect_failures(&report);
    let spent = report.trial("gpt-4o");
    assert_eq!([&spent["ending"], &spent["usage"]["cost_usd"]], [&json!("budget"), &json!(0.0025)]);
    assert!(report.notes().contains("refused fixes.test:80 to careful."), "{}", report.notes());

    let requests = requests(&project, "careful");
    assert_eq!(requests[0]["authorization"], "Bearer dummy-saved");
    assert!(holds(&requests[0], BRIEF) && holds(&requests[3], "/shadows"));
    assert!(!holds(&requests[3], "dummy-other"));
    let trajectory = project.read("runs/one/trials/bug/careful/1/trajectory.json");
    assert!(trajectory.contains("sed -i") && trajectory.contains("403: Forbidden"), "{trajectory}");
    assert_eq!(project.shell("grep -rl dummy-saved runs || true"), "");
    expect_valid_trajectories(&project);
}
