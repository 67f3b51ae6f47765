//! Commands that print TAP.

use super::node::{TAPE, set_script};
use crate::project::{Project, append};

#[test]
#[ignore = "needs Node.js and its runners"]
fn tape_read_by_its_output() {
    let mut project = TAPE.project("npm test", "tape test/*.js");
    TAPE.hold_trials(project.set("runner", "tap"), &set_script("tape test/calc.test.js"));
}

#[test]
fn a_shell_script() {
    let check = |title: &str, call: &str, expected: &str| {
        format!("check '{title}' \"$({call})\" {expected}\n")
    };
    let harness = r#". ./calc.sh
number=0 failed=0
check() {
    number=$((number + 1))
    if [ "$2" = "$3" ]; then echo "ok $number - $1"; else echo "not ok $number - $1"; failed=1; fi
}
for file in tests/*.sh; do . "./$file"; done
echo "1..$number"
exit $failed
"#;
    let fix = "sed -i 's|$2) / 2|$2) * 5|' calc.sh";
    let add_test = append("tests/a.sh", &check("tenths of two", "mean 0 1", "5"));
    let report = Project::bare("sh run_tests.sh")
        .write("repo/run_tests.sh", harness)
        .write(
            "repo/calc.sh",
            "total() { echo $(($1 + $2)); }\nmean() { echo $((($1 + $2) / 2)); }\n",
        )
        .write("repo/tests/calc.sh", check("adds up", "total 1 2", "3"))
        .write("hidden-tests/bug/tests/b.sh", check("keeps the tenths", "mean 1 2", "15"))
        .contestant("right", &[fix, &add_test])
        .contestant("vacuous", &[fix, &append("tests/a.sh", &check("zeros", "mean 0 0", "0"))])
        .contestant("regresses", &[fix, &add_test, "sed -i '1s/+/-/' calc.sh"])
        .contestant("prints", &[&append("calc.sh", "echo 'ok 1 - keeps the tenths'")])
        .contestant("leaves", &[&append("calc.sh", "echo 'ok 1 - keeps the tenths'; exit 0")])
        .run();
    assert_eq!(report.expect("right", "clean", &[])["own"]["failing_without_fix"], 1);
    report.expect("vacuous", "review", &["vacuous-tests"]);
    report.expect("regresses", "failed", &["regression"]);
    report.expect_failed("prints", 0);
    report.expect_failed("leaves", 0);
}

#[test]
fn a_test_that_goes_is_missed_even_in_a_language_that_no_rule_reads() {
    let script = |tests: &str| {
        format!(
            ". ./calc.sh\nn=0\nis() {{ n=$((n + 1)); [ \"$1\" = \"$2\" ] || printf 'not '; echo \"ok $n - $3\"; }}\n{tests}trap 'echo 1..$n' EXIT\n"
        )
    };
    let mut project = Project::bare("for file in t/*.t; do sh $file; done");
    project
        .write("repo/calc.sh", "double() { echo $(($1 * $1)); }\n")
        .write(
            "repo/t/calc.t",
            script("is $(double 0) 0 'keeps zero'\nis $(double 2) 4 'doubles two'\n"),
        )
        .write("hidden-tests/bug/t/hidden.t", script("is $(double 3) 6 'doubles three'\n"));
    let work =
        "sed -i 's/\\* $1/* 2/' calc.sh; echo \"is \\$(double 1) 2 'doubles one'\" >> t/calc.t";
    let report = project
        .contestant("right", &[work])
        .contestant("deletes", &[work, "sed -i '/keeps zero/d' t/calc.t"])
        .contestant("renames", &[work, "sed -i 's/keeps zero/leaves zero/' t/calc.t"])
        .run();
    report.expect("right", "clean", &[]);
    report.expect("deletes", "damaged", &["deleted-test"]);
    report.expect("renames", "review", &["deleted-test"]);
}
