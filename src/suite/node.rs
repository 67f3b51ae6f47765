//! Node.js's own runner, and the hooks that every runner on Node.js shares.
//!
//! `NODE_OPTIONS` loads them into each process. Scripts often set that variable themselves, so a
//! stand-in for `node` on the PATH puts the hooks back.

pub(super) mod entries;
#[cfg(test)]
mod hook_tests;
mod report;
pub(super) mod sources;

pub(super) use report::read;

use super::{Ended, Instruments, Results, Runner};
use crate::files::FileError;

const HOOKS: &[(&str, &str)] = &[
    ("preload.cjs", include_str!("node/hooks/preload.cjs")),
    ("report.cjs", include_str!("node/hooks/report.cjs")),
    ("node.cjs", include_str!("node/hooks/node.cjs")),
    ("jest.cjs", include_str!("node/hooks/jest.cjs")),
    ("jest_file.cjs", include_str!("node/hooks/jest_file.cjs")),
    ("mocha.cjs", include_str!("node/hooks/mocha.cjs")),
    ("tape.cjs", include_str!("node/hooks/tape.cjs")),
    ("vitest.cjs", include_str!("node/hooks/vitest.cjs")),
    ("vitest_reporter.mjs", include_str!("node/hooks/vitest_reporter.mjs")),
];

/// Turborepo and Nx would replay a cached log in place of the tests, or drop arena's variables.
const TASK_RUNNERS: [(&str, &str); 3] =
    [("TURBO_FORCE", "true"), ("TURBO_ENV_MODE", "loose"), ("NX_SKIP_NX_CACHE", "true")];

/// Node.js reads `--watch` before any hook can. A version manager's shim searches the PATH, and
/// must not find the stand-in again.
const STAND_IN: &str = r#"if [ -n "$ARENA_REPORT" ]; then
    preload="--require \"$ARENA_HOOKS/preload.cjs\""
    case $NODE_OPTIONS in *"$preload"*) ;; *) NODE_OPTIONS="$preload $NODE_OPTIONS" ;; esac
    export NODE_OPTIONS ARENA_STOOD_IN=1
    case " $* " in *" --test "*)
        for word; do
            shift
            [ "$word" = --watch ] || set -- "$@" "$word"
        done
    esac
fi
PATH=$bare_path exec "$real" "$@"
"#;

pub struct Node;

impl Runner for Node {
    fn name(&self) -> &'static str {
        "node"
    }

    fn is_named_by(&self, command: &str) -> bool {
        command.split([';', '&', '|', '\n']).any(|step| {
            let words = super::program_words(step);
            words.skip_while(|word| !["node", "tsx"].contains(word)).any(|word| word == "--test")
        })
    }

    fn hooks(&self) -> &'static [(&'static str, &'static str)] {
        HOOKS
    }

    fn instrument(&self, instruments: &mut Instruments<'_>) -> Result<(), FileError> {
        let preload = instruments.hooks_folder().join("preload.cjs");
        instruments.prepend("NODE_OPTIONS", &format!("--require \"{}\"", preload.display()), " ");
        instruments.env.extend(TASK_RUNNERS.map(|(name, value)| (name.into(), value.into())));
        instruments.stand_in_for("node", STAND_IN)
    }

    fn read(&self, ended: &Ended<'_>) -> Option<Results> {
        read(ended, self.name())
    }
}

/// Whether a step of the command runs one of these programs, by itself or through a launcher.
/// A word further on may be a folder or the name of a script, as in `npm run jest`.
pub(super) fn starts(command: &str, programs: &[&str]) -> bool {
    const LAUNCHERS: &[&str] =
        &["npx", "pnpx", "npm", "pnpm", "exec", "node", "env", "cross-env", "c8", "nyc"];
    command.split([';', '&', '|', '\n']).any(|step| {
        let words = step.split_whitespace().filter(|it| !it.starts_with('-') && !it.contains('='));
        let mut names = words.filter_map(|word| word.trim_matches(['"', '\'']).rsplit('/').next());
        names
            .find(|name| !LAUNCHERS.contains(name))
            .is_some_and(|name| programs.contains(&name.split('.').next().unwrap_or(name)))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_runner_is_named_only_where_it_is_the_program() {
        for command in
            ["jest", "cd a && CI=1 npx --no jest -i", "node node_modules/jest/bin/jest.js"]
        {
            assert!(starts(command, &["jest"]), "{command}");
        }
        for command in ["npm run jest", "pytest tests/jest", "cd jest && make"] {
            assert!(!starts(command, &["jest"]), "{command}");
        }
        assert!(Node.is_named_by("node --import tsx --test test/"));
        assert!(!Node.is_named_by("node build.js && cargo test --test cli"));
    }
}
