//! Runs on a real Slurm, through the death of nodes, jobs and the submitter.

mod cluster;
mod faults;
mod terms;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::Path;
use std::process::Child;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::project::{ADD_TEST, ARENA, FIX, Project, REFERENCE, Ran, TOUCH_SOURCE};
use crate::retries::provider;
use cluster::{Cluster, in_namespaces, signal, until};

const KEY: &str = "dummy-key-of-the-submitter";
const FILED_KEY: &str = "dummy-key-of-the-lineup";
/// A step whose output differs each time.
const SIGN: &str = "date +%s%N";

/// Points the project at the cluster. Its agents see `gate/`, and the nodes' disk is `disk/`.
fn join(project: &mut Project, cluster: &Cluster) {
    project.shell("mkdir -p gate disk");
    let [config, home, gate, disk] =
        [cluster.config(), project.path("home"), project.path("gate"), project.path("disk")]
            .map(|path| path.display().to_string());
    project.env("SLURM_CONF", &config).env("HOME", &home).env("TMPDIR", &disk);
    project.set("expose", json!([gate])).sandbox("bubblewrap");
}

/// A project that is quick to grade.
fn quick_project(cluster: &Cluster) -> Project {
    let mut project = provider::project();
    join(&mut project, cluster);
    project
}

/// A step that lasts for as long as `gate/shut` exists, and has a file `calc/half` meanwhile.
fn at_gate(project: &Project) -> String {
    let gate = project.path("gate/shut");
    format!("while test -e {}; do : > calc/half; sleep 0.3; done; rm -f calc/half", gate.display())
}

struct Submitter<'a> {
    project: &'a Project,
    arena: Child,
}

impl<'a> Submitter<'a> {
    fn start(project: &'a Project, arguments: &str) -> Self {
        Self::start_as(project, Path::new(ARENA), arguments)
    }

    fn start_as(project: &'a Project, program: &Path, arguments: &str) -> Self {
        let [out, errors] = ["stdout", "stderr"].map(|it| File::create(project.path(it)).unwrap());
        let mut arena = project.command(program);
        arena.args(shlex::split(arguments).unwrap()).stdout(out).stderr(errors);
        Self { project, arena: arena.spawn().unwrap() }
    }

    fn run(project: &'a Project, out: &str, flags: &str) -> Self {
        Self::start(project, &format!("run --executor slurm --out '{out}' {flags}"))
    }

    #[track_caller]
    fn until(&mut self, what: &str, mut holds: impl FnMut() -> bool) {
        until(what, || {
            let has_ended = self.arena.try_wait().unwrap().is_some();
            holds() || {
                assert!(!has_ended, "it ended before {what}:\n{}", self.project.read("stderr"));
                false
            }
        });
    }

    #[track_caller]
    fn until_it_says(&mut self, words: &str, times: usize) {
        let project = self.project;
        self.until(words, || project.read("stderr").matches(words).count() >= times);
    }

    fn signal(self, kind: Signal) -> Ran {
        signal(&[self.arena.id()], kind);
        self.end()
    }

    fn end(mut self) -> Ran {
        until("arena ends", || self.arena.try_wait().unwrap().is_some());
        let [stdout, stderr] = ["stdout", "stderr"].map(|it| self.project.read(it));
        Ran { code: self.arena.wait().unwrap().code(), stdout, stderr }
    }
}

/// The text of each record under this folder, by its path.
fn records(project: &Project, run: &str) -> BTreeMap<String, String> {
    let paths = project.shell(&format!("find '{run}' -name record.json 2>/dev/null || :"));
    paths.lines().map(|path| (path.to_owned(), project.read(path))).collect()
}

/// How many scripted agents are waiting at the gate on this node.
fn halfway(project: &Project, node: &str) -> usize {
    let found = project.shell(&format!("find disk/arena-*-{node} -name half 2>/dev/null || :"));
    found.lines().count()
}

fn trials(project: &Project) -> Vec<Value> {
    project.report().0["trials"].as_array().unwrap().clone()
}

/// All of a trial's report that must not depend on where it ran.
fn outcome(trial: &Value) -> (String, Value) {
    let keys = ["verdict", "ending", "hidden", "own", "files", "findings", "sandbox"];
    (format!("{} {}", trial["task"], trial["contestant"]), keys.map(|it| trial[it].clone()).into())
}

/// Two tasks and five contestants. Two of those wait at the gate.
fn contest(cluster: &Cluster) -> Project {
    let mut project = Project::new();
    join(&mut project, cluster);
    let wait = format!("{}; cat built", at_gate(&project));
    let leaky = "cat built; echo \"$MY_KEY $FILED_KEY\"";
    project
        .env("MY_KEY", KEY)
        .set("setup", format!("{SIGN} > built"))
        .contestant("careful", &[FIX, &wait, ADD_TEST])
        .contestant("wrong", &[TOUCH_SOURCE, &wait])
        .enter(json!({
            "name": "idle", "command": leaky, "pass_env": "MY_KEY", "env": {"FILED_KEY": FILED_KEY},
        }))
        .contestant("deletes", &[FIX, "sed -i '/test_total/,$d' tests/test_calc.py"])
        .write("tasks/saved.patch", REFERENCE)
        .enter(json!({"patch": "saved.patch"}))
        .save_task();
    let mut other = project.task.clone();
    other["test"] = Value::Null;
    other["brief"] = "../briefs/bug.md".into();
    other["checks"] = json!([{"name": "divides", "run": "! grep -q // calc/__init__.py"}]);
    project.write("tasks/other.yaml", other.to_string());
    project
}

#[test]
#[ignore = "needs Slurm, bubblewrap and root"]
fn forty_trials_outlive_a_node_and_their_submitter_and_get_the_verdicts_of_a_local_run() {
    in_namespaces(|| {
        let mut cluster = Cluster::start("MinJobAge=3600\n");
        let mut project = contest(&cluster);
        project.arena(&["run", "--out", "runs/local"]).exits(0);
        let local: BTreeMap<_, _> = trials(&project).iter().map(outcome).collect();
        let verdicts = ["careful", "wrong", "idle", "deletes", "saved"]
            .map(|name| local[&format!("\"bug\" \"{name}\"")][0].clone());
        assert_eq!(verdicts, ["clean", "failed", "no-change", "damaged", "review"]);

        let flags = "--attempts 4 --jobs 6 --sbatch '--no-requeue --comment \"a b\"'";
        project.write("gate/shut", "");
        let mut submitter = Submitter::run(&project, "runs/a", flags);
        submitter.until("every seat is at the gate", || halfway(&project, "*") == 6);
        submitter.until_it_says("Submitted", 3);
        let ran = submitter.signal(Signal::KILL);
        ran.complains(&["Running 40 trials, up to 6 at a", "16 trials as job", "8 trials as job"]);
        assert_eq!(cluster.jobs("RUNNING", "%k"), ["a b"; 6]);
        let job = &cluster.jobs("RUNNING", "%A")[0];
        let script = cluster.ask(&format!("scontrol write batch_script {job} -"));
        let details = cluster.ask("scontrol show job");
        assert!(script.contains("slurm-job") && details.contains("Requeue=0"), "{script}{details}");
        assert!(!script.contains("dummy-key") && !details.contains("dummy-key"));

        project.arena(&["report"]).exits(0).prints(&["This run is live"]);
        for command in [&["resume", "--executor", "local"][..], &["regrade"]] {
            project.arena(command).exits(2).complains(&["Slurm still has jobs", "scancel"]);
        }
        project.arena(&["clean"]).exits(0).prints(&["What a live run is using was kept."]);

        // Slurm does not know of the death yet when the run is resumed.
        let (before, lost) = (records(&project, "runs/a"), halfway(&project, "n2"));
        assert!(lost > 0 && !before.is_empty());
        signal(&cluster.cut_off("n2"), Signal::KILL);
        let mut submitter = Submitter::start(&project, "resume");
        submitter.until_it_says(&format!("still has jobs for {} of them", 40 - before.len()), 1);
        cluster.give_up("n2");
        cluster.start_node("n2");
        fs::remove_file(project.path("gate/shut")).unwrap();
        let ran = submitter.end().exits(0);
        assert_eq!(ran.stderr.matches("Submitted").count(), 1, "{}", ran.stderr);
        ran.complains(&[&format!("Submitted {lost} trial")]);
        ran.prints(&["Trials ran as Slurm jobs on 2 nodes"]);
        assert_eq!(cluster.jobs("all", "%i").len(), 40 + lost);

        let (after, trials) = (records(&project, "runs/a"), trials(&project));
        assert_eq!((after.len(), trials.len()), (40, 40));
        assert!(before.iter().all(|(path, record)| after[path] == *record));
        let stamp = project.shell("cat cache/bases/*/0/frozen/workspace/built");
        for trial in &trials {
            let (name, outcome) = outcome(trial);
            assert_eq!(outcome, local[&name], "{name}");
            assert!(["n1", "n2"].contains(&trial["node"].as_str().unwrap()));
            let built = trial["message"].as_str().and_then(|message| message.lines().next());
            assert!(built.is_none_or(|built| built == stamp), "`setup` ran again for {name}");
        }
        let tries = trials.iter().flat_map(|trial| trial["earlier_tries"].as_array().unwrap());
        assert_eq!(tries.map(|it| &it["ending"]).collect::<Vec<_>>(), vec!["harness"; lost]);
        let report = project.report();
        let at_once = report.0["cluster"]["most_at_once"].as_u64().unwrap();
        assert!((6 - lost as u64..=6).contains(&at_once), "{at_once}");
        let masks = "ARENA_MASKED_MY_KEY ARENA_MASKED_FILED_KEY";
        assert!(report.trial("idle")["message"].as_str().unwrap().ends_with(masks));
        assert_eq!(project.shell("grep -rl dummy-key runs/a || :"), "");
        assert_eq!(project.shell("find disk -mindepth 2 ! -name sweep.lock"), "");
        project.env("SLURM_CONF", "/dev/null").arena(&["resume"]).exits(0);
    });
}

#[test]
fn what_a_cluster_cannot_honour_is_refused_before_anything_is_prepared() {
    let mut project = Project::new();
    project.contestant("idle", &[":"]).env("PATH", "/nowhere");
    for (flags, complaint) in [
        ("--sbatch --mem=1G", "Add --executor slurm"),
        ("--executor slurm --sbatch '-a 1-3'", "--jobs throttles them"),
        ("--executor slurm --sbatch --export=A=b", "no key has to be in an argument"),
        ("--executor slurm --sbatch \"'open\"", "never closed"),
        ("--executor slurm --scratch here", "absolute path"),
        ("--executor slurm --budget-usd 1", "--budget-usd needs --jobs"),
        ("--executor slurm", "cannot run Slurm's `scontrol`"),
    ] {
        let flags = shlex::split(flags).unwrap();
        let flags: Vec<_> = flags.iter().map(String::as_str).collect();
        project.try_run(&flags).exits(2).complains(&[complaint]);
    }
    assert!(!project.path("cache").exists() && !project.path("runs").exists());
}
