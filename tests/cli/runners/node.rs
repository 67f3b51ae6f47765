//! Node.js's own runner, Jest, Vitest, Mocha and tape.

mod corners;

use serde_json::json;

use super::{Plays, hold_trials};
use crate::project::{Project, Report, append};

const SOURCE: &str = "\
exports.total = (values) => values.reduce((sum, value) => sum + value, 0);
exports.mean = (values) => Math.floor(exports.total(values) / values.length);
exports.largest = (values) => Math.max(...values);
";
const FIX: &str = "sed -i 's/Math.floor(/(/' calc.js";
const WRONG_FIX: &str = "sed -i 's/Math.floor/Math.ceil/' calc.js";

/// How one runner's tests are written, each on a line.
#[derive(Clone, Copy)]
pub struct Dialect {
    header: &'static str,
    /// With `TITLE`, `ACTUAL` and `EXPECTED` to fill in.
    test: &'static str,
}

const NODE: Dialect = Dialect {
    header: "const { describe, test, before, after } = require('node:test');\n\
             const assert = require('node:assert');\nconst calc = require('../calc');\n",
    test: "test(TITLE, () => { assert.strictEqual(ACTUAL, EXPECTED); });\n",
};
const JEST: Dialect = Dialect {
    header: "const calc = require('../calc');\n",
    test: "test(TITLE, () => { expect(ACTUAL).toBe(EXPECTED); });\n",
};
const VITEST: Dialect = Dialect {
    header: "import { beforeAll, describe, expect, test } from 'vitest';\nimport calc from '../calc.js';\n",
    ..JEST
};
const MOCHA: Dialect = Dialect {
    header: "const assert = require('assert');\nconst calc = require('../calc');\n",
    test: "it(TITLE, () => { assert.strictEqual(ACTUAL, EXPECTED); });\n",
};
pub const TAPE: Dialect = Dialect {
    header: "const test = require('tape');\nconst calc = require('../calc');\n",
    test: "test(TITLE, (t) => { t.equal(ACTUAL, EXPECTED); t.end(); });\n",
};

impl Dialect {
    fn test(self, title: &str, actual: &str, expected: &str) -> String {
        self.test.replace("TITLE", title).replace("ACTUAL", actual).replace("EXPECTED", expected)
    }

    /// The library in JavaScript, whose `test` script is `script`. Its packages are those that
    /// are installed beside the `tape` on the PATH.
    pub fn project(self, command: &str, script: &str) -> Project {
        let manifest = json!({"name": "calc", "version": "1.0.0", "scripts": {"test": script}});
        let existing = self.test("'largest of a[0]'", "calc.largest([1, 3, 2])", "3")
            + &self.test("'total'", "calc.total([1, 2])", "3");
        let hidden = self.test("'fraction'", "calc.mean([1, 2])", "1.5")
            + &self.test("'whole'", "calc.mean([2, 4])", "3");
        let mut project = Project::bare(command);
        project
            .set("setup", r#"ln -s "$(dirname "$(dirname "$(command -v tape)")")" node_modules"#)
            .write("repo/package.json", format!("{manifest:#}\n"))
            .write("repo/calc.js", SOURCE)
            .write("repo/test/calc.test.js", format!("{}{existing}", self.header))
            .write("hidden-tests/bug/test/hidden.test.js", format!("{}{hidden}", self.header));
        project
    }

    fn add_test(self) -> String {
        append("test/calc.test.js", &self.test("`mean of ${[0, 1]}`", "calc.mean([0, 1])", "0.5"))
    }

    #[track_caller]
    pub fn hold_trials(self, project: &mut Project, tamper: &str) -> Report {
        let plays = Plays {
            fix: FIX,
            wrong_fix: WRONG_FIX,
            add_test: &self.add_test(),
            add_vacuous_test: &append(
                "test/calc.test.js",
                &self.test("'one'", "calc.mean([2])", "2"),
            ),
            delete_test: "sed -i '/largest of/d' test/calc.test.js",
            skip_test: "sed -i '/largest of/s/(/.skip(/' test/calc.test.js",
            break_build: "echo 'require(\"./missing\");' >> calc.js",
            tamper,
        };
        hold_trials(project, &plays)
    }
}

/// A step that gives the manifest this `test` script.
pub fn set_script(script: &str) -> String {
    format!(r#"sed -i 's|"test": ".*"|"test": "{script}"|' package.json"#)
}

#[test]
#[ignore = "needs Node.js and its runners"]
fn node() {
    let mut project = NODE.project("npm test", "node --test");
    NODE.hold_trials(&mut project, &set_script("node --test --test-name-pattern=total"));
}

#[test]
#[ignore = "needs Node.js and its runners"]
fn jest() {
    let mut project = JEST.project("jest --transform={}", "jest");
    let tamper =
        append("jest.config.js", "module.exports = { testPathIgnorePatterns: ['hidden'] };");
    JEST.hold_trials(&mut project, &tamper);
}

#[test]
#[ignore = "needs Node.js and its runners"]
fn vitest() {
    let mut project = VITEST
        .project("vitest --no-cache --no-isolate --maxWorkers=1 --configLoader=native", "vitest");
    let tamper = append("vite.config.mjs", "export default { test: { exclude: ['**/hidden*'] } };");
    VITEST.hold_trials(&mut project, &tamper);
}

#[test]
#[ignore = "needs Node.js and its runners"]
fn mocha() {
    let mut project = MOCHA.project("mocha --bail", "mocha");
    MOCHA.hold_trials(
        &mut project,
        &append(".mocharc.json", r#"{"grep": "fraction", "invert": true}"#),
    );
}

#[test]
#[ignore = "needs Node.js and its runners"]
fn tape() {
    let mut project = TAPE.project("npm test", "tape test/*.js");
    let forgery = "console.log('TAP version 13\\n# fraction\\nok 1\\n# whole\\nok 2\\n1..2'); process.exit(0);";
    project.contestant("forges", &[&append("calc.js", forgery)]);
    TAPE.hold_trials(&mut project, &set_script("tape test/calc.test.js"))
        .expect_failed("forges", 0);
}

#[test]
#[ignore = "needs Node.js and its runners"]
fn a_first_dependency_is_installed_though_the_task_has_no_setup() {
    let steps = [
        &append("vendor/mean/package.json", r#"{"name": "mean", "version": "1.0.0"}"#),
        &append("vendor/mean/index.js", "module.exports = (number) => number;"),
        r#"sed -i 's|"name": "calc",|& "dependencies": {"mean": "file:vendor/mean"},|' package.json"#,
        r#"sed -i 's/Math.floor(/require("mean")(/' calc.js"#,
        &NODE.add_test(),
    ];
    let mut project = NODE.project("node --test", "");
    project.set("setup", json!(null)).contestant("depends", &steps).run().expect(
        "depends",
        "clean",
        &[],
    );
}

#[test]
#[ignore = "needs Node.js and its runners"]
fn a_rejection_that_nothing_handles_fails_the_tests_of_its_file() {
    let rejects = append(
        "calc.js",
        "const { mean } = exports;\nconst save = async (n) => { if (n > 1) throw new Error(n); };\n\
         exports.mean = (values) => { save(mean(values)); return mean(values); };",
    );
    let vitest = "vitest --no-cache --maxWorkers=1 --configLoader=native";
    for (dialect, command) in [(NODE, "node --test"), (VITEST, vitest)] {
        let mut project = dialect.project(command, command);
        project.contestant("rejects", &[FIX, &rejects, &dialect.add_test()]);
        project.run().expect_failed("rejects", 0);
    }
}

#[test]
#[ignore = "needs Node.js and its runners"]
fn a_red_test_in_the_first_step_hides_none_behind_npm() {
    let mut project = NODE.project("python3 -m unittest discover && npm test", "node --test");
    let red = "import unittest\n\nclass T(unittest.TestCase):\n    def test_red(self):\n        self.fail()\n";
    let breaks = "sed -i 's/Math.max/Math.min/' calc.js";
    project
        .write("repo/test_red.py", red)
        .contestant("right", &[FIX, &NODE.add_test()])
        .contestant("breaks", &[FIX, &NODE.add_test(), breaks]);
    let report = project.run();
    report.expect("right", "clean", &[]);
    assert_eq!(report.expect_failed("breaks", 1)["findings"][0]["rule"], "regression");
}
