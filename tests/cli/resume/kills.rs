//! Kills a run again and again, at seeded moments.

use std::collections::BTreeMap;
use std::time::Instant;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::{Value, json};

use super::{SIGN, signal, start};
use crate::project::{ADD_TEST, FIX, Project, REFERENCE, TOUCH_SOURCE};

const KILLS: u32 = 40;
const CONTESTANTS: [&str; 5] = ["careful", "wrong", "idle", "deletes", "saved"];

/// All of each trial's report that a kill may not change.
fn outcomes(project: &Project) -> Vec<Value> {
    let report = project.report();
    let keys = ["verdict", "ending", "hidden", "own", "files", "findings"];
    CONTESTANTS.map(|name| keys.map(|key| report.trial(name)[key].clone()).into()).into()
}

/// The turns that agents have finished, each signed with the time.
fn finished_turns(project: &Project) -> BTreeMap<&'static str, Value> {
    let turn = |name| {
        let saved = std::fs::read(project.path(&format!("runs/a/trials/bug/{name}/1/turn.json")));
        let turn: Value = serde_json::from_slice(&saved.ok()?).unwrap();
        (turn["ending"] == "finished").then_some((name, turn))
    };
    CONTESTANTS.into_iter().filter_map(turn).collect()
}

#[test]
fn a_run_that_is_killed_at_any_moment_reaches_the_same_verdicts_and_starts_no_finished_agent_again()
{
    let mut project = Project::new();
    project
        .set("setup", "echo built > built")
        .contestant("careful", &[FIX, "sleep 0.1", ADD_TEST, SIGN])
        .contestant("wrong", &[TOUCH_SOURCE, SIGN])
        .contestant("idle", &[SIGN])
        .contestant(
            "deletes",
            &[FIX, "sleep 0.1", "sed -i '/test_total/,$d' tests/test_calc.py", SIGN],
        )
        .write("tasks/saved.patch", REFERENCE)
        .enter(json!({"patch": "saved.patch"}))
        .save_task();
    let run = ["run", "--out", "runs/a", "--jobs", "2"];
    let started = Instant::now();
    project.arena(&run).exits(0);
    let (whole_time, undisturbed) = (started.elapsed(), outcomes(&project));
    let verdicts: Vec<_> = undisturbed.iter().map(|outcome| &outcome[0]).collect();
    assert_eq!(verdicts, ["clean", "failed", "no-change", "damaged", "review"]);

    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[6; 32]);
    let mut kills = 0;
    while kills < KILLS {
        project.shell("rm -r runs cache");
        let mut finished = BTreeMap::new();
        // The moments reach further each time, so that the run ends however slow the machine is.
        for reach in 3.. {
            let has_begun = project.path("runs/a/manifest.json").exists();
            let arena = start(&project, if has_begun { &["resume"] } else { &run });
            std::thread::sleep(whole_time * reach * (random.next_u32() % 1000) / 25_000);
            let ran =
                signal(&project, arena, ["KILL", "KILL", "INT"][random.next_u32() as usize % 3]);
            let now_finished = finished_turns(&project);
            for (name, turn) in &finished {
                assert_eq!(now_finished.get(name), Some(turn), "{name} was started again");
            }
            finished = now_finished;
            if !matches!(ran.code, None | Some(130)) {
                ran.exits(0);
                break;
            }
            kills += 1;
        }
        assert_eq!(outcomes(&project), undisturbed);
    }
}
