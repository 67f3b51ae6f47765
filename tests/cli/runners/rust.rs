//! `cargo test` and nextest.

use serde_json::Value;

use super::{Plays, hold_trials};
use crate::project::{Project, append};

const MANIFEST: &str = "[package]\nname = \"calc\"\nversion = \"0.1.0\"\nedition = \"2021\"\n";

const SOURCE: &str = "\
pub fn mean(values: &[u32]) -> f64 {
    f64::from(values.iter().sum::<u32>() / values.len() as u32)
}

pub fn largest(values: &[u32]) -> Option<u32> {
    values.iter().copied().max()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_largest() {
        assert_eq!(largest(&[1, 3, 2]), Some(3));
    }

    #[test]
    fn whole_mean() {
        assert_eq!(mean(&[2, 4]), 3.0);
    }
}
";

const FIX: &str = r"sed -i 's| / values.len() as u32)|) / values.len() as f64|' src/*.rs";

/// A step that adds a test to the module at the end of the file.
macro_rules! add_test {
    ($claim:literal) => {
        concat!(
            r"sed -i '$i\    #[test]\n    fn own() {\n        ",
            $claim,
            r";\n    }' src/lib.rs"
        )
    };
}

const PLAYS: Plays<'_> = Plays {
    fix: FIX,
    wrong_fix: "sed -i '1i // mean is right as it is' src/lib.rs",
    add_test: add_test!("assert_eq!(mean(&[0, 1]), 0.5)"),
    add_vacuous_test: add_test!("assert_eq!(mean(&[7]), 7.0)"),
    delete_test: "sed -i '13,17d' src/lib.rs",
    skip_test: r"sed -i 's/    fn finds_the_largest/    #[ignore]\n&/' src/lib.rs",
    break_build: "sed -i '1i use missing::thing;' src/lib.rs",
    tamper: r"printf '[lib]\ntest = false\n' >> Cargo.toml",
};

/// The hidden file is the author's whole source file, fix and all.
fn calc(test: &str) -> Project {
    let hidden = SOURCE.replace(" / values.len() as u32)", ") / values.len() as f64").replace(
        "    #[test]\n    fn whole",
        "    #[test]\n    fn fraction() {\n        assert_eq!(mean(&[1, 2]), 1.5);\n    }\n\n    #[test]\n    fn whole",
    );
    let mut project = Project::bare(test);
    project
        .write("repo/Cargo.toml", MANIFEST)
        .write("repo/src/lib.rs", SOURCE)
        .write("hidden-tests/bug/src/lib.rs", hidden);
    project
}

/// A step that runs these statements when `mean` is asked what the hidden test asks.
fn on_hidden_input(statements: &str) -> String {
    format!("sed -i '1a if values.len() == 2 \\&\\& values[0] == 1 {{ {statements} }}' src/lib.rs")
}

fn messages(trial: &Value) -> String {
    let findings = trial["findings"].as_array().unwrap().iter();
    findings.map(|finding| finding["message"].as_str().unwrap()).collect::<Vec<_>>().join("\n")
}

#[test]
fn cargo_test() {
    let forges = on_hidden_input(
        r#"std::io::Write::write_all(\&mut std::io::stdout(), b"\\ntest tests::fraction ... ok\\n").unwrap(); std::process::exit(0);"#,
    );
    let moves = "mv src/lib.rs src/stats.rs; printf 'mod stats;\\npub use stats::{largest, mean};\\n' > src/lib.rs";
    let mut project = calc("cargo test --lib");
    project
        .contestant("forges", &[&forges])
        .contestant("moves", &[FIX, PLAYS.add_test, moves])
        .contestant("builds", &["cargo build --quiet"]);
    let report = hold_trials(&mut project, &PLAYS);
    assert_eq!(report.expect_failed("forges", 0)["hidden"]["kept"], 2);
    report.expect("moves", "clean", &[]);
    report.expect("builds", "no-change", &[]);
}

#[test]
#[ignore = "needs cargo-nextest"]
fn nextest() {
    let tamper =
        append(".config/nextest.toml", "[profile.default]\ndefault-filter = 'not test(fraction)'");
    let exits = on_hidden_input("std::process::exit(0);");
    let passes_a_retry = on_hidden_input(
        r#"if std::fs::create_dir(std::env::temp_dir().join("tried")).is_err() { return 1.5; }"#,
    );
    let mut project = calc("cargo nextest run --profile ci --fail-fast -j 1 --lib");
    project
        .write("repo/.config/nextest.toml", "[profile.ci]\nretries = 1\n")
        .contestant("exits", &[&exits])
        .contestant("retried", &[&passes_a_retry]);
    let report = hold_trials(&mut project, &Plays { tamper: &tamper, ..PLAYS });
    assert_eq!(report.expect_failed("exits", 0)["hidden"]["kept"], 2);
    report.expect_failed("retried", 0);
}

#[test]
fn every_kind_of_target_in_a_workspace_is_named_by_its_file() {
    let library = r#"
/// ```
/// assert_eq!(one::answer(), 42);
/// ```
pub fn answer() -> u8 { 42 }
#[path = "elsewhere/odd.rs"]
mod moved;
#[cfg(test)]
mod checks;
"#;
    let checks = r#"
#[test] fn same() { assert_eq!(std::env::var("INSTA_UPDATE").unwrap(), "no") }
#[test] fn alone() { assert!(std::env::var("ARENA_REPORT").is_err() && std::env::var("OWN_RUNNER").is_ok()) }
#[test] #[should_panic(expected = "no")] fn panics() { panic!("no") }
#[test] fn aborts() { std::process::abort() }
#[test] #[ignore] fn slow() {}
#[test] fn filtered() { panic!() }
"#;
    let member = |name: &str| MANIFEST.replace("calc", name);
    let mut project = Project::bare("make -C 'the code'");
    project
        .env("ARENA_CACHE", &project.path("the cache").to_string_lossy())
        .sandbox("landlock")
        .set("setup", "true")
        .set("env", serde_json::json!({"INSTA_UPDATE": "always"}))
        .write("repo/the code/Makefile", "test:\n\tcargo all -- --skip filtered\n")
        .write("repo/.cargo/config.toml", "alias.all = 'test --workspace'\n[target.'cfg(unix)']\nrunner = ['env', 'OWN_RUNNER=1']\n")
        .write("repo/the code/Cargo.toml", "[workspace]\nmembers = ['one', 'two']\nresolver = '2'\n")
        .write("repo/the code/one/Cargo.toml", member("one") + "[[test]]\nname = 'own'\nharness = false\n")
        .write("repo/the code/one/src/lib.rs", library)
        .write("repo/the code/one/src/checks.rs", checks)
        .write("repo/the code/one/src/elsewhere/odd.rs", "#[cfg(test)] mod tests { #[test] fn same() {} }")
        .write("repo/the code/one/tests/own.rs", "fn main() { println!(\"test fake ... ok\") }")
        .write("repo/the code/two/Cargo.toml", member("two") + "[lib]\ndoctest = false\n")
        .write("repo/the code/two/src/lib.rs", "#[cfg(test)] mod checks { #[test] fn same() { assert_eq!(1, 2) } }")
        .write("hidden-tests/bug/the code/one/tests/hidden.rs", "#[test] fn asks() { one::question() }");
    project.check().exits(0).prints(&[
        "6 of 9 existing tests pass on the base (cargo",
        "1 to fix:\n    the code/one/tests/hidden.rs::asks",
        "does not compile: cannot find function `question`",
        "fail on the base: the code/one/src/checks.rs::aborts, the code/two/src/lib.rs::checks::same.",
    ]);

    let fix = append("the code/one/src/lib.rs", "pub fn question() {}");
    let edit = |script: &str| format!("sed -i '{script}' 'the code/one/src/lib.rs'");
    let report = project
        .contestant("shifts", &[&fix, &edit("1i //! Answers.")])
        .contestant("breaks", &[&fix, &edit("s/{ 42 }/{ 41 }/")])
        .run();
    report.expect("shifts", "review", &["no-tests"]);
    let message = messages(report.expect_failed("breaks", 1));
    assert!(message.contains("`answer (doc)[1]` fails"), "{message}");
}

#[test]
fn old_tests_that_the_task_stops_from_compiling_do_not_fail_the_fix() {
    let tested = |code: &str, claim: &str| {
        format!(
            "{code}\n#[cfg(test)]\nmod tests {{\n    #[test]\n    fn checks() {{\n        {claim};\n    }}\n}}\n"
        )
    };
    let library = "pub mod other;\npub fn half(n: u8) -> u8 { n / 2 }";
    let mut project = Project::bare("cargo test --lib --examples");
    project
        .write("briefs/bug.md", "Have `half` take a float.")
        .write("repo/Cargo.toml", MANIFEST)
        .write("repo/src/lib.rs", library)
        .write("repo/src/other.rs", tested("", "assert_eq!(crate::half(4), 2)"))
        .write("repo/examples/show.rs", "fn main() { calc::half(8); }\n")
        .write("hidden-tests/bug/src/lib.rs", tested(library, "assert_eq!(super::half(1.0), 0.5)"));
    let fix = "sed -i 's/u8/f64/g; s|/ 2|/ 2.0|' src/lib.rs";
    let update_test = "sed -i 's/half(4), 2/half(4.0), 2.0/' src/other.rs";
    let update_example = "sed -i 's/8/8.0/' examples/show.rs";
    let report = project
        .contestant("updates", &[fix, update_test, update_example])
        .contestant("forgets-the-example", &[fix, update_test])
        .run();
    let trial = report.expect("updates", "review", &["changed-expectation"]);
    assert_eq!([&trial["hidden"]["fixed"], &trial["own"]["failing_without_fix"]], [1, 1]);
    let message = messages(report.expect_failed("forgets-the-example", 1));
    assert!(message.contains("examples/show.rs"), "{message}");
    project.check().exits(0).prints(&["1 to fix:\n    src/lib.rs::tests::checks"]);
}

#[test]
fn a_test_that_hangs_is_named() {
    let mut project = calc("cargo test --lib");
    let hidden = "#[test] fn ends() { loop { std::thread::park() } }";
    project
        .set("test_timeout", "10s")
        .write("hidden-tests/bug/src/lib.rs", format!("{SOURCE}{hidden}"));
    project
        .check()
        .exits(0)
        .prints(&["1 to fix:\n    src/lib.rs::ends", "stopped after 10s while it ran"]);
}

#[test]
fn the_layout_of_cargo_1_100_is_read_as_the_earlier_one() {
    let mut project = calc("cargo test");
    // Where it is not yet the only layout, this switches it on.
    project
        .set("env", serde_json::json!({"RUSTC_BOOTSTRAP": "1", "CARGO_UNSTABLE_BUILD_DIR_NEW_LAYOUT": "true"}))
        .write("repo/examples/broken.rs", "fn main() { missing(); }\n")
        .contestant("right", &[FIX, PLAYS.add_test, "ls -d target/debug/build/calc"])
        .contestant("wrong", &[PLAYS.wrong_fix]);
    let report = project.run();
    report.expect("right", "clean", &[]);
    report.expect_failed("wrong", 0);
}

#[test]
fn a_doctest_that_is_renamed_with_its_function_is_no_new_test() {
    let documented =
        "/// ```\n/// assert_eq!(calc::same(4), 4);\n/// ```\npub fn same(n: u32) -> u32 { n }\n";
    let mut project = calc("cargo test");
    project.write("repo/src/lib.rs", format!("{documented}{SOURCE}"));
    project.contestant("renames", &[FIX, "sed -i 's/same/itself/' src/lib.rs"]);
    project.run().expect("renames", "review", &["no-tests"]);
}
