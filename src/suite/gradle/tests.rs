//! The init script's events, in the orders that Gradle sends them.

use super::*;
use crate::suite::junit::specimen::{Specimen, listed};

const SOURCES: &[(&str, &str)] = &[
    (
        "app/src/test/java/shop/A.java",
        "package shop; class A { @Test void one() { f(); } @ParameterizedTest void each(int n) { f(); } }",
    ),
    ("app/src/test/kotlin/Specs.kt", "package shop\nclass B { @Test fun `adds up`() {} }"),
];

/// Each event is `kind|class|name|outcome|reason`, of the project `app`.
fn results(events: &[&str], code: i32, log: &str) -> Vec<String> {
    let line = |event: &&str| event.replacen('|', "|/repo/app|", 1).replace('|', "\t") + "\n";
    let specimen = Specimen::with(SOURCES);
    specimen.leave("gradle/events.tsv", events.iter().map(line).collect::<String>());
    let listed = listed(&read(&specimen.remains(code, log)).unwrap());
    listed.iter().map(|line| line.replace("app/src/test/", "")).collect()
}

#[test]
fn a_test_whose_cases_cannot_be_made_fails_alone() {
    let events = [
        "end|shop.A|one()|SUCCESS|",
        "end|shop.A|initializationError|FAILURE|no factory",
        "end|shop.B|adds up()|SKIPPED|",
        "close||Gradle Test Executor 1|FAILURE|",
    ];
    let expected = [
        "Failed java/shop/A.java::A::each",
        "Passed java/shop/A.java::A::one",
        "Skipped kotlin/Specs.kt::B::adds up",
        "LoadError java/shop/A.java::A",
    ];
    assert_eq!(results(&events, 0, ""), expected);
}

#[test]
fn a_jvm_that_exits_with_0_leaves_its_class_to_run_again() {
    let events = [
        "end|shop.B|adds up()|SUCCESS|",
        "close|shop.B|shop.B|SUCCESS|",
        "end|shop.A|each(int)[1]|SUCCESS|",
        "end|shop.A|one()|SKIPPED|",
        "close|shop.A|shop.A|SKIPPED|",
        "close||Gradle Test Executor 1|SKIPPED|",
        "close||Gradle Test Run :app:test|SUCCESS|",
    ];
    let expected = [
        "Unreported java/shop/A.java::A::each",
        "Unreported java/shop/A.java::A::one",
        "Passed kotlin/Specs.kt::B::adds up",
    ];
    assert_eq!(results(&events, 0, "BUILD SUCCESSFUL"), expected);
}

#[test]
fn a_broken_build_is_a_load_error_whatever_the_command_exits_with() {
    for (code, log) in [(1, ""), (0, "BUILD FAILED in 2s")] {
        assert_eq!(
            results(&[], code, log),
            ["LoadError java/shop/A.java", "LoadError kotlin/Specs.kt"]
        );
    }
}

#[test]
fn only_a_task_that_runs_tests_names_gradle() {
    for command in ["gradle test", "./gradlew :app:integrationTest --info", "./gradlew check"] {
        assert!(Gradle.is_named_by(command), "{command}");
    }
    for command in ["./gradlew testClasses", "gradle build -x test && sh test.sh"] {
        assert!(!Gradle.is_named_by(command), "{command}");
    }
}
