//! Runs the manual's examples that need no model, as they are written, and the help's companions.

use std::path::Path;
use std::process::Stdio;

use crate::project::{ARENA, Project, ROOT, Ran};

/// The first block of this kind on a page that holds `words`.
fn block(page: &str, kind: &str, words: &str) -> String {
    let text = std::fs::read_to_string(format!("{ROOT}/{page}")).unwrap();
    let start = format!("```{kind}\n");
    let mut blocks = text.split(&start).skip(1).map(|rest| rest.split("```").next().unwrap());
    blocks.find(|block| block.contains(words)).unwrap().to_owned()
}

/// With this repository's own tasks, and arena on the user's own PATH, shims and all.
fn checkout() -> Project {
    let mut project = Project::bare("");
    let programs = Path::new(ARENA).parent().unwrap().display();
    project.env("PATH", &format!("{programs}:{}", std::env::var("PATH").unwrap()));
    project.shell(&format!(
        "for it in tasks briefs hidden-tests lineups; do cp -r '{ROOT}'/$it .; done"
    ));
    project
}

/// Times vary, and with them the widths of columns.
fn without_times(text: &str) -> String {
    let is_time = |word: &&str| word.strip_suffix('s').is_some_and(|it| it.parse::<f64>().is_ok());
    text.split_whitespace().filter(|word| !is_time(word)).collect::<Vec<_>>().join(" ")
}

#[test]
fn the_readme_shows_what_the_demo_prints() {
    let project = checkout();
    let demo = block("README.md", "sh", "cargo run");
    let printed =
        project.shell(&demo.lines().next().unwrap().replace("cargo run --release --", "arena"));
    for words in ["5 of 7 green", "damage[deleted-test]"] {
        let shown = without_times(&block("README.md", "text", words));
        assert!(without_times(&printed).contains(&shown), "{shown}\nis not in\n{printed}");
    }

    project.shell(&block("docs/page.md", "sh", "arena report"));
    assert!(project.read("report.html").contains("5 of 7 green"));
    let printed = project.shell(&block("docs/reproducing.md", "sh", "arena export bundle"));
    assert!(printed.contains("Confirmed: 7 grades."), "{printed}");
}

#[test]
fn the_two_rounds_run_as_the_manual_has_them() {
    let printed = checkout().shell(&block("docs/combine.md", "sh", "arena combine"));
    assert!(printed.contains("Who caught what") && printed.contains("dropped-fix"), "{printed}");
}

#[test]
fn the_scripted_panel_runs_as_the_manual_has_it() {
    let project = checkout();
    project.shell(&block("docs/panel.md", "sh", "scripted contestants"));
    assert_eq!(project.report().0["panels"][0]["ranking"][0]["rank"], 1);
}

#[test]
fn bash_completes_commands_and_flags_but_offers_no_hidden_one() {
    let mut project = checkout();
    let script = "source <(arena completions bash)
        COMP_WORDS=(arena \"$@\"); COMP_CWORD=$#
        _arena arena \"${COMP_WORDS[-1]}\" \"${COMP_WORDS[-2]}\"; echo \"${COMPREPLY[@]}\"";
    project.write("complete", script);
    assert_eq!(project.shell("bash complete reg"), "regrade");
    assert_eq!(project.shell("bash complete s"), "show schema");
    assert_eq!(project.shell("bash complete export bundle --ou"), "--output");
}

#[test]
fn every_command_gets_a_man_page_with_its_flags_and_example() {
    let project = Project::bare("");
    project.arena(&["man"]).exits(0).prints(&[".TH arena 1", "arena\\-audit(1)"]);
    project.arena(&["man", "--out", "man1"]).exits(0);
    let page = project.read("man1/arena-export-bundle.1");
    assert!(page.contains("\\-\\-output") && page.contains("monday.tar.gz"), "{page}");
    assert!(!project.shell("ls man1").contains("slurm"));
}

#[test]
fn a_closed_pipe_is_no_panic() {
    let mut project = Project::new();
    project.contestant("fixer", &[crate::project::FIX]).with_reference().save_task();
    let commands = "run, report, report --format json, report --format html, show fixer, check, \
        resume, regrade --check, audit tasks/fix.patch, rules, rules deleted-test, schema task, \
        completions zsh, man, --help, run --help, --version, init example, clean";
    for command in commands.split(", ") {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut arena = project.command(ARENA);
        arena.args(command.split(' ')).stdin(Stdio::null());
        arena.stdout(writer.try_clone().unwrap()).stderr(writer);
        assert_eq!(Ran::from(arena.output().unwrap()).code, Some(0), "{command}");
    }
}
