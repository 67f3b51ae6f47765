//! The processes below this one, as `/proc` lists them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use rustix::process::{Pid, Signal, WaitOptions};

use crate::files;

pub fn descendants() -> Vec<Pid> {
    // The kernel's lists of children spare a look at every process, but not every kernel has them.
    let families = (!Path::new("/proc/thread-self/children").exists()).then(children_by_parent);
    let mut pending = vec![rustix::process::getpid()];
    let (mut found, mut seen) = (Vec::new(), BTreeSet::new());
    while let Some(parent) = pending.pop() {
        let children = match &families {
            Some(families) => families.get(&parent.as_raw_pid()).cloned().unwrap_or_default(),
            None => listed_children(parent),
        };
        for child in children.into_iter().filter(|child| seen.insert(child.as_raw_pid())) {
            pending.push(child);
            found.push(child);
        }
    }
    found
}

/// Kills a generation at a time: the children of the killed become the supervisor's own. Only a
/// child's id is safe to signal, since no other process can take it before it is reaped here.
pub fn kill_descendants() {
    let own_id = rustix::process::getpid().as_raw_pid();
    loop {
        match rustix::process::wait(WaitOptions::NOHANG) {
            Ok(Some(_)) => {}
            Ok(None) => {
                for child in children_by_parent().remove(&own_id).unwrap_or_default() {
                    let _ = rustix::process::kill_process(child, Signal::KILL);
                }
                thread::sleep(Duration::from_millis(1));
            }
            Err(_) => return,
        }
    }
}

fn listed_children(parent: Pid) -> Vec<Pid> {
    let threads = files::list(Path::new(&format!("/proc/{parent}/task"))).unwrap_or_default();
    let lists =
        threads.iter().filter_map(|thread| fs::read_to_string(thread.join("children")).ok());
    let lists: Vec<_> = lists.collect();
    let ids = lists.iter().flat_map(|list| list.split_whitespace());
    ids.filter_map(|id| Pid::from_raw(id.parse().ok()?)).collect()
}

fn children_by_parent() -> BTreeMap<i32, Vec<Pid>> {
    let with_parent = |process: PathBuf| {
        let pid = Pid::from_raw(process.file_name()?.to_str()?.parse().ok()?)?;
        let status = fs::read(process.join("stat")).ok()?;
        // The line reads `pid (name) state parent`, and the name may hold anything.
        let status = String::from_utf8_lossy(&status);
        Some((status.rsplit_once(") ")?.1.split(' ').nth(1)?.parse().ok()?, pid))
    };
    let mut families: BTreeMap<i32, Vec<Pid>> = BTreeMap::new();
    for (parent, pid) in
        files::list(Path::new("/proc")).into_iter().flatten().filter_map(with_parent)
    {
        families.entry(parent).or_default().push(pid);
    }
    families
}
