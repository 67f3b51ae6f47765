//! A project with a rootless podman of its own, and images made of this machine's files.

use std::ops::{Deref, DerefMut};
use std::process::Command;

use serde_json::json;

use crate::project::{ARENA, Project, ROOT, Ran, Report};

/// It has no libc, no Python and no bash.
pub const BARE: &str = "localhost/bare:1";

/// Notes its arguments, and fails as an engine does once the file `broken` is there.
const ENGINE: &str = r#"#!/bin/sh
here=${0%/*}
echo "$*" >>"$here/engine.log"
[ "$1" = run ] && [ -e "$here/broken" ] && echo 'Error: the store is corrupt' >&2 && exit 125
[ "$(id -u)" != 0 ] || exit 1
mkdir -p "$here/run"
XDG_RUNTIME_DIR=$here/run exec podman --root "$here/store" --runroot "$here/run" --tmpdir "$here/tmp" \
    --runtime runc --storage-driver overlay --cgroup-manager cgroupfs --events-backend none "$@"
"#;

pub struct Podman {
    project: Project,
    /// What the ordinary user must be able to read: arena, the agents and their Python.
    lent: String,
    /// Further variables for arena.
    pub env: Vec<String>,
}

impl Podman {
    pub fn new(mut project: Project) -> Self {
        project.write_program("engine/podman", ENGINE).shell(
            "mkdir -p home root/bin root/etc root/root
             cp \"$(command -v busybox)\" root/bin
             for name in $(busybox --list); do [ -e root/bin/$name ] || ln -s busybox root/bin/$name; done
             echo root:x:0:0::/root:/bin/sh > root/etc/passwd",
        );
        let tools = project.shell(
            "echo \"${XDG_CACHE_HOME:-$HOME/.cache}/arena-ci\"
             python3 -c 'import sys; print(sys.base_prefix)'",
        );
        Self { project, lent: format!("{ARENA}\n{tools}"), env: Vec::new() }
    }

    /// A task in the bare image, which is to make `answer` say 42.
    pub fn bare() -> Self {
        let mut project = Project::bare("");
        project
            .write("repo/answer", "41\n")
            .set("image", BARE)
            .set("checks", json!([{"name": "answers", "run": "grep 42 answer"}]));
        let podman = Self::new(project);
        podman.import(BARE, &[]);
        podman
    }

    /// Makes an image of the folder `root`, with these lines of a Containerfile.
    pub fn import(&self, name: &str, lines: &[&str]) {
        self.shell("tar -C root --owner 0 --group 0 -cf root.tar .");
        let changes = lines.iter().flat_map(|line| ["--change", line]);
        let arguments: Vec<_> = ["import"].into_iter().chain(changes).collect();
        self.engine(&[&arguments[..], &["root.tar", name]].concat());
    }

    pub fn engine(&self, arguments: &[&str]) -> String {
        let mut command = self.as_user(&[]);
        let ran =
            Ran::from(command.arg(self.path("engine/podman")).args(arguments).output().unwrap());
        ran.exits(0).stdout.trim().to_owned()
    }

    /// A command that lacks only its program. `wrapper` still has the rights that the test has.
    pub fn as_user(&self, wrapper: &[&str]) -> Command {
        let mut command = self.command("env");
        command.env("LENT", &self.lent).args(wrapper);
        command.arg(format!("{ROOT}/tests/cli/containers/as_user.sh")).args(["env", "-i"]);
        let folders = [
            ("HOME", "home"),
            ("ARENA_CACHE", "cache"),
            ("ARENA_CONTAINER_ENGINE", "engine/podman"),
        ];
        command.args(folders.map(|(name, path)| format!("{name}={}", self.path(path).display())));
        command.arg(format!("PATH={}", std::env::var("PATH").unwrap()));
        command.arg("ARENA_PULL=never").args(&self.env);
        command
    }

    pub fn arena(&mut self, arguments: &[&str]) -> Ran {
        self.save_task();
        self.as_user(&[]).arg(ARENA).args(arguments).output().unwrap().into()
    }

    pub fn run(&mut self) -> Report {
        self.arena(&["run"]).exits(0);
        self.report()
    }

    #[track_caller]
    pub fn expect_no_container(&self) {
        assert_eq!(self.engine(&["ps", "--all", "--quiet"]), "");
    }
}

impl Deref for Podman {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}

impl DerefMut for Podman {
    fn deref_mut(&mut self) -> &mut Project {
        &mut self.project
    }
}

impl Drop for Podman {
    /// Rootless podman leaves a process that holds its namespaces, and files of subordinate users.
    fn drop(&mut self) {
        let end = "engine/podman rm --all --force --time 0; engine/podman rmi --all --force
                   kill -KILL \"$(cat engine/tmp/pause.pid)\"";
        let _ = self.as_user(&[]).args(["sh", "-c", end]).output();
    }
}
