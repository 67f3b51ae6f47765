//! Repositories made of two consecutive releases of real packages: their tasks need no edit.

use super::{commit, new};
use crate::project::Project;

/// `fetch` leaves the archive of the release `$V` in its folder.
fn expect_sound(fetch: &str, versions: [&str; 2], to_fix: &str) {
    let project = Project::bare("");
    project.shell("git init -q repo");
    for version in versions {
        project.shell(&format!(
            "V={version}; mkdir $V; (cd $V; {fetch}); git -C repo rm -rq --ignore-unmatch .
             tar xzf $V/*gz --strip-components 1 --touch -C repo"
        ));
        commit(&project, &format!("Release {version}"));
    }
    new(&project, "release", &["--fix", "HEAD"]).exits(0).prints(&["release: sound", to_fix]);
}

#[test]
#[ignore = "needs PyPI"]
fn python() {
    let fetch = "python3 -m pip download --quiet --no-deps --no-binary cachetools cachetools==$V";
    expect_sound(fetch, ["5.5.1", "5.5.2"], "to fix:");
}

#[test]
#[ignore = "needs crates.io"]
fn rust() {
    let fetch = "cargo info --quiet strsim@$V
                 cp \"${CARGO_HOME:-$HOME/.cargo}\"/registry/cache/*/strsim-$V.crate crate.tgz";
    expect_sound(fetch, ["0.9.2", "0.9.3"], "src/lib.rs::tests::jaro_same_one_character");
}

#[test]
#[ignore = "needs npm and its registry"]
fn javascript() {
    expect_sound("npm pack --silent minimist@$V", ["1.2.5", "1.2.6"], "to fix:");
}
