//! Why user namespaces may be forbidden on this machine, and what would allow them.

use std::fs;
use std::path::Path;

const APPARMOR: &str = "\
AppArmor keeps user namespaces from it, as on Ubuntu 24.04. Give it its profile:
  sudo apt install apparmor-profiles apparmor-utils
  sudo install -m 0644 /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/
  sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict";
const CONTAINER: &str = "\
This is a container, which forbids user namespaces unless it is started with:
  --security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined";

/// A sentence or two, and the commands to type on lines of their own.
pub fn for_user_namespaces() -> String {
    on_machine(Path::new("/"), rustix::process::geteuid().is_root())
}

fn on_machine(root: &Path, is_root: bool) -> String {
    let is_set = |setting: &str, value: &str| {
        let file = root.join("proc/sys").join(setting.replace('.', "/"));
        fs::read_to_string(file).is_ok_and(|text| text.trim() == value)
    };
    let turned_off = |setting: &str| {
        format!("User namespaces are turned off. Turn them on:\n  sudo sysctl -w {setting}")
    };
    if is_set("user.max_user_namespaces", "0") {
        turned_off("user.max_user_namespaces=15000")
    } else if [".dockerenv", "run/.containerenv"].iter().any(|mark| root.join(mark).exists()) {
        CONTAINER.to_owned()
    } else if !is_root && is_set("kernel.apparmor_restrict_unprivileged_userns", "1") {
        APPARMOR.to_owned()
    } else if !is_root && is_set("kernel.unprivileged_userns_clone", "0") {
        turned_off("kernel.unprivileged_userns_clone=1")
    } else {
        "It needs user namespaces, which AppArmor or a container may forbid.".to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_remedy_fits_the_machine() {
        let apparmor = "proc/sys/kernel/apparmor_restrict_unprivileged_userns";
        let cases = [
            (apparmor, "1\n", false, "apparmor_parser"),
            (apparmor, "1\n", true, "may forbid"),
            (apparmor, "0\n", false, "may forbid"),
            (".dockerenv", "", true, "seccomp=unconfined"),
            ("proc/sys/user/max_user_namespaces", "0\n", true, "max_user_namespaces=15000"),
            ("proc/sys/kernel/unprivileged_userns_clone", "0\n", false, "userns_clone=1"),
        ];
        for (file, text, is_root, advice) in cases {
            let machine = tempfile::tempdir().unwrap();
            crate::files::write(&machine.path().join(file), text).unwrap();
            assert!(on_machine(machine.path(), is_root).contains(advice), "{file}");
        }
    }
}
