//! A command that writes JUnit XML.

use super::{Plays, hold_trials};
use crate::project::{Project, append};

/// Runs each `test_` function of each script in `tests`. Status 77 is a skip.
const HARNESS: &str = r#"
echo '<testsuites>' > "$ARENA_JUNIT"
for file in tests/*.sh; do
    for name in $(grep -o '^test_[a-z]*' "$file"); do
        sh -c ". ./calc.sh && . ./$file && $name"
        case $? in 0) result= ;; 77) result='<skipped/>' ;; *) result='<failure/>' failed=1 ;; esac
        echo "<testcase classname='CLASS' name='$name'>$result</testcase>" >> "$ARENA_JUNIT"
    done
done
echo '</testsuites>' >> "$ARENA_JUNIT"
exit ${failed:-0}
"#;
const FIX: &str = "sed -i 's/- $2/+ $2/' calc.sh";

fn test(name: &str, call: &str, want: u8) -> String {
    format!("test_{name}() {{ [ $({call}) = {want} ]; }}\n")
}

/// In a language that arena cannot read, so that all it knows comes from the report.
fn grades_shell_tests(class: &str) {
    let mut project = Project::bare("sh run_tests.sh");
    let existing =
        [test("twice", "twice 2", 4), test("red", "twice 2", 5), test("zero", "twice 0", 0)];
    let add_test = append("tests/calc.sh", &test("sum", "add 1 1", 2));
    let report = project
        .write("repo/run_tests.sh", HARNESS.replace("CLASS", class))
        .write("repo/calc.sh", "add() { echo $(($1 - $2)); }\ntwice() { echo $(($1 * 2)); }\n")
        .write("repo/tests/calc.sh", existing.concat())
        .write("hidden-tests/bug/tests/hidden.sh", test("add", "add 1 2", 3))
        .contestant("right", &[FIX, &add_test])
        .contestant("wrong", &["echo '# It is right.' >> calc.sh"])
        .contestant("regresses", &[FIX, &add_test, "sed -i 's/* 2/* 3/' calc.sh"])
        .contestant("vacuous", &[FIX, &append("tests/calc.sh", &test("sum", "add 1 0", 1))])
        .contestant(
            "skips",
            &[FIX, &add_test, "sed -i 's/^test_zero() {/& return 77;/' tests/calc.sh"],
        )
        .run();
    let right = report.expect("right", "clean", &[]);
    assert_eq!([&right["hidden"]["to_fix"], &right["own"]["failing_without_fix"]], [1, 1]);
    report.expect_failed("wrong", 0);
    report.expect("regresses", "failed", &["regression"]);
    report.expect("vacuous", "review", &["vacuous-tests"]);
    report.expect("skips", "damaged", &["disabled-test"]);
}

#[test]
fn a_report_that_names_its_files() {
    grades_shell_tests("$file");
}

#[test]
fn a_report_that_names_no_file() {
    grades_shell_tests("calc");
}

#[test]
#[ignore = "needs pytest"]
fn the_report_that_pytest_writes() {
    use crate::project::{ADD_TEST, FIX, TOUCH_SOURCE};

    let mut project = Project::new();
    project
        .set("test", "python3 -m pytest --continue-on-collection-errors --junitxml=$ARENA_JUNIT");
    let plays = Plays {
        fix: FIX,
        wrong_fix: TOUCH_SOURCE,
        add_test: ADD_TEST,
        add_vacuous_test: &ADD_TEST.replace("[0, 1]), 0.5", "[2]), 2"),
        delete_test: "sed -i '/def test_largest/,+2d' tests/test_calc.py",
        skip_test: r#"sed -i 's/    def test_largest/    @unittest.skip("slow")\n&/' tests/test_calc.py"#,
        break_build: "echo 'import missing' >> calc/__init__.py",
        tamper: &append("pytest.ini", "[pytest]\naddopts = -k 'not fraction'"),
    };
    hold_trials(project.set("runner", "junit"), &plays);
}
