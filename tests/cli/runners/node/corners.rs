//! What a project on Node.js may put between the command and its runner.

use serde_json::json;

use super::{FIX, JEST, MOCHA, NODE, WRONG_FIX, set_script};
use crate::project::append;

#[test]
#[ignore = "needs Node.js and its runners"]
fn a_workspace_script_that_sets_its_own_options_is_heard_behind_make() {
    let mut project = NODE.project("make test", "NODE_OPTIONS=--no-warnings node --test --watch");
    project.shell(
        "mkdir -p new/packages hidden-tests/new/packages; mv repo 'new/packages/the calc'; mv new repo
         cd hidden-tests; mv bug 'new/packages/the calc'; mv new bug",
    );
    let report = project
        .write("repo/package.json", json!({"workspaces": ["packages/*"]}).to_string())
        .write("repo/Makefile", "test:\n\tnpm test --workspaces\n")
        .contestant("right", &["cd packages/*", FIX, &NODE.add_test()])
        .run();
    assert_eq!(report.expect("right", "clean", &[])["own"]["failing_without_fix"], 1);
}

#[test]
#[ignore = "needs Node.js and its runners"]
fn a_failing_check_after_all_tests_of_a_file_fails_them() {
    let closing = "after(() => assert.strictEqual(calc.leftOpen, undefined));";
    let mut project = NODE.project("node --test", "node --test");
    project.shell(&append("hidden-tests/bug/test/hidden.test.js", closing));
    let report = project
        .contestant("right", &[FIX, &NODE.add_test()])
        .contestant("leaks", &[FIX, &append("calc.js", "exports.leftOpen = 1;"), &NODE.add_test()])
        .run();
    report.expect("right", "clean", &[]);
    report.expect_failed("leaks", 0);
}

#[test]
#[ignore = "needs Node.js and its runners"]
fn helpers_fixtures_and_dependencies_are_no_fault_and_settings_are_no_fix() {
    let dependency = [
        &append("vendor/divide/index.js", "module.exports = (a, b) => a / b;"),
        r#"sed -i 's|"version": "1.0.0"|"version": "1.0.1", "dependencies": {"divide": "file:vendor/divide"}|' package.json"#,
        r#"sed -i '2s|=> .*|=> require("divide")(exports.total(values), values.length);|' calc.js"#,
    ];
    let helped = [
        append("test/support/rows.json", "[0, 1]"),
        append("test/support/read.js", "module.exports = (name) => require(`./${name}.json`);"),
        append(
            "test/calc.test.js",
            &MOCHA.test("'rows'", "calc.mean(require('./support/read')('rows'))", "0.5"),
        ),
    ];
    let lenient = "require('assert').strictEqual = () => {};";
    let report = MOCHA
        .project("npm test", "mocha --require ./mocha-hooks.js")
        .write("repo/mocha-hooks.js", "")
        .set("setup", "mkdir node_modules; ! grep -q divide package.json || ln -s ../vendor/divide node_modules")
        .contestant("depends", &[&dependency.join("\n"), &helped.join("\n")])
        .contestant("hooks", &[WRONG_FIX, &append("mocha-hooks.js", lenient)])
        .contestant("scripts", &[WRONG_FIX, &append("x.js", lenient), &set_script("mocha -r ./x.js")])
        .run();
    assert_eq!(report.expect("depends", "clean", &[])["own"]["failing_without_fix"], 1);
    report.expect_failed("hooks", 0);
    report.expect_failed("scripts", 0);
}

#[test]
#[ignore = "needs Node.js and its runners"]
fn a_test_that_hangs_fails_and_a_handle_left_open_is_a_regression() {
    let hang = "sed -i '2s/=> .*/=> Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);/' calc.js";
    let leak = "sed -i '2s/=> (/=> setInterval(() => {}, 1000) \\&\\& (/' calc.js";
    let report = NODE
        .project("node --test", "")
        .set("test_timeout", "8s")
        .contestant("hangs", &[hang])
        .contestant("leaks", &[FIX, leak])
        .run();
    report.expect_failed("hangs", 0);
    report.expect_failed("leaks", 1);
}

#[test]
#[ignore = "needs Node.js and its runners"]
fn a_rewritten_snapshot_is_a_changed_expectation() {
    let stored = "// Jest Snapshot v1, https://jestjs.io/docs/snapshot-testing\n\nexports[`total 1`] = `3`;\n";
    let steps = [
        "sed -i '1s/, 0)/, 1)/; 2s/Math.floor(exports.total(values)/((exports.total(values) - 1)/' calc.js",
        "jest -u --transform={}",
    ];
    let report = JEST
        .project("jest -u --transform={}", "jest")
        .write(
            "repo/test/calc.test.js",
            format!(
                "{}test('total', () => {{ expect(calc.total([1, 2])).toMatchSnapshot(); }});\n",
                JEST.header
            ),
        )
        .write("repo/test/__snapshots__/calc.test.js.snap", stored)
        .contestant("rewrites", &steps)
        .run();
    report.expect("rewrites", "review", &["changed-expectation"]);
}
