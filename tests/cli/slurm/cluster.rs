//! A real Slurm of two nodes, with its own key, configuration and network.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

/// Set in the copy of a test that runs inside the namespaces.
const INSIDE: &str = "ARENA_TEST_IN_CLUSTER";
/// No wait ever takes this long. It is there so that a fault ends in a message.
const PATIENCE: Duration = Duration::from_mins(10);
pub const LARGEST_ARRAY: usize = 16;

/// Runs the calling test again, in a network and a process list of its own. All that it starts
/// dies with it, and so does all of it when this process is killed.
pub fn in_namespaces(test: impl FnOnce()) {
    if std::env::var_os(INSIDE).is_some() {
        return test();
    }
    // `slurmd` has to change its groups, which the root of a user namespace may not.
    let sudo = ["sudo", "--non-interactive"].into_iter();
    let mut words = sudo.filter(|_| !rustix::process::geteuid().is_root()).chain([
        "setpriv",
        "--pdeathsig=KILL",
        "unshare",
        "--net",
        "--uts",
        "--pid",
        "--fork",
        "--kill-child",
        "--mount-proc",
    ]);
    let status = Command::new(words.next().unwrap())
        .args(words)
        .args(["env", "-i", &format!("{INSIDE}=1")])
        .arg(format!("PATH={}:/usr/sbin:/sbin", std::env::var("PATH").unwrap()))
        // The shell stays, to reap the orphans.
        .args([
            "sh",
            "-ec",
            r#"ip link set lo up; ip address add 127.0.0.2/8 dev lo; "$@"; :"#,
            "sh",
        ])
        .arg(std::env::current_exe().unwrap())
        .args(["--exact", std::thread::current().name().unwrap(), "--ignored"])
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&[status.stdout, status.stderr].concat()).into_owned();
    assert!(status.status.success() && said.contains("1 passed"), "{said}");
}

#[track_caller]
pub fn until(what: &str, mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < PATIENCE, "it never came about that {what}");
        std::thread::sleep(Duration::from_millis(100));
    }
}

pub struct Cluster {
    folder: tempfile::TempDir,
    daemons: Vec<(&'static str, Child)>,
}

impl Cluster {
    /// `settings` are further lines of `slurm.conf`.
    pub fn start(settings: &str) -> Self {
        rustix::system::sethostname(b"localhost").unwrap();
        let mut cluster = Self { folder: tempfile::tempdir().unwrap(), daemons: Vec::new() };
        for folder in ["state", "n1", "n2"] {
            fs::create_dir(cluster.path(folder)).unwrap();
        }
        let key: Vec<u8> = std::iter::repeat_with(|| fastrand::u8(..)).take(128).collect();
        fs::write(cluster.path("munge.key"), key).unwrap();
        fs::set_permissions(cluster.path("munge.key"), fs::Permissions::from_mode(0o600)).unwrap();
        fs::write(cluster.config(), configuration(cluster.folder.path()) + settings).unwrap();

        let files =
            [("key-file", "key"), ("socket", "socket"), ("pid-file", "pid"), ("seed-file", "seed")]
                .map(|(option, name)| {
                    format!("--{option}={}.{name}", cluster.path("munge").display())
                });
        let options: Vec<_> = files.iter().map(String::as_str).collect();
        cluster.spawn("munged", &[&["munged", "--foreground", "--force"], &options[..]].concat());
        until("munged listens", || cluster.daemons_live() && cluster.path("munge.socket").exists());
        cluster.spawn("slurmctld", &["slurmctld", "-D", "-i"]);
        until("slurmctld listens", || {
            cluster.daemons_live() && cluster.ask("scontrol ping").contains("UP")
        });
        cluster.start_node("n1");
        cluster.start_node("n2");
        cluster
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn config(&self) -> PathBuf {
        self.path("slurm.conf")
    }

    fn spawn(&mut self, name: &'static str, words: &[&str]) {
        let log = File::create(self.path(&format!("{name}.out"))).unwrap();
        let mut daemon = Command::new(words[0]);
        daemon.args(&words[1..]).env("SLURM_CONF", self.config()).stdin(Stdio::null());
        let daemon = daemon.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();
        self.daemons.push((name, daemon));
    }

    fn daemons_live(&mut self) -> bool {
        for (name, daemon) in &mut self.daemons {
            let log = || fs::read_to_string(self.folder.path().join(format!("{name}.out")));
            assert!(daemon.try_wait().unwrap().is_none(), "{name} ended: {:?}", log());
        }
        true
    }

    pub fn start_node(&mut self, node: &'static str) {
        self.spawn(node, &["slurmd", "-D", "-c", "-N", node]);
        until("the node is up", || {
            let state = self.ask(&format!("sinfo -h -N -n {node} -o %t"));
            self.daemons_live() && ["idle", "mix", "alloc"].contains(&state.as_str())
        });
    }

    /// Kills the node's daemon, and gives the ids of the processes that were its jobs'.
    pub fn cut_off(&mut self, node: &str) -> Vec<u32> {
        let place = self.daemons.iter().position(|(name, _)| *name == node).unwrap();
        let (_, mut daemon) = self.daemons.remove(place);
        daemon.kill().unwrap();
        daemon.wait().unwrap();
        // Each job is a child of a `slurmstepd` of its own.
        let mut processes: Vec<u32> = jobs_on(node).into_iter().filter_map(parent).collect();
        let mut next = 0;
        while let Some(&process) = processes.get(next) {
            processes.extend(all_processes().filter(|&other| parent(other) == Some(process)));
            next += 1;
        }
        processes
    }

    /// What the controller would do by itself, once `SlurmdTimeout` had passed.
    pub fn give_up(&self, node: &str) {
        self.ask(&format!("scontrol update nodename={node} state=down reason=Not\\ responding"));
    }

    /// What a line of shell prints.
    pub fn ask(&self, line: &str) -> String {
        let output =
            Command::new("sh").args(["-c", line]).env("SLURM_CONF", self.config()).output();
        String::from_utf8(output.unwrap().stdout).unwrap().trim().to_owned()
    }

    /// `format` for each job that is in one of these states.
    pub fn jobs(&self, states: &str, format: &str) -> Vec<String> {
        let listing = self.ask(&format!("squeue -h --array --states={states} -o '{format}'"));
        listing.lines().map(str::to_owned).collect()
    }

    pub fn drains(&self) {
        until("the queue is empty", || self.ask("squeue -h || echo silent").is_empty());
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        for (_, daemon) in &mut self.daemons {
            let _ = daemon.kill().and_then(|()| daemon.wait());
        }
    }
}

/// Only those of this test's own namespace.
fn all_processes() -> impl Iterator<Item = u32> {
    let entries = fs::read_dir("/proc").unwrap().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok())
}

fn parent(process: u32) -> Option<u32> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    status.lines().find_map(|line| line.strip_prefix("PPid:"))?.trim().parse().ok()
}

/// The ids of the arenas that Slurm has started on this node.
pub fn jobs_on(node: &str) -> Vec<u32> {
    let has = |process, file: &str, word: &str| {
        let words = fs::read(format!("/proc/{process}/{file}")).unwrap_or_default();
        words.split(|&byte| byte == 0).any(|it| it == word.as_bytes())
    };
    let variable = format!("SLURMD_NODENAME={node}");
    let is_job = |&it: &u32| has(it, "cmdline", "slurm-job") && has(it, "environ", &variable);
    all_processes().filter(is_job).collect()
}

/// Some may have gone already, with their parents.
pub fn signal(processes: &[u32], signal: rustix::process::Signal) {
    for &process in processes {
        let process = rustix::process::Pid::from_raw(process.cast_signed()).unwrap();
        let _ = rustix::process::kill_process(process, signal);
    }
}

fn configuration(folder: &Path) -> String {
    let folder = folder.display();
    format!(
        "ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmctldPort=17000
SlurmUser=root
AuthType=auth/munge
CredType=cred/munge
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/%n
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
MessageTimeout=60
ReturnToService=2
MaxArraySize={LARGEST_ARRAY}
NodeName=n1 NodeHostname=localhost NodeAddr=127.0.0.1 Port=17001 CPUs=4
NodeName=n2 NodeHostname=localhost NodeAddr=127.0.0.1 Port=17002 CPUs=4
PartitionName=main Nodes=n1,n2 Default=YES MaxTime=12:00:00 State=UP
"
    )
}
