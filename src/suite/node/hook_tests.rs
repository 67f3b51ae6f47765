//! The hooks in the real runners, on files that go wrong in every way.

use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use super::sources::Sources;
use super::{HOOKS, report};
use crate::files;
use crate::record::{Status, TestId};
use crate::sandbox::Exit;
use crate::suite::Results;

/// For every runner that has `describe` and `it`. `BEFORE` and `AFTER` are its hooks for a suite.
const CORNERS: &str = r"
describe('a::b', () => {
  it('reads x[0]', () => {});
  it('twin', () => {});
  it('twin', () => { throw new Error('second twin'); });
  it.skip('skipped', () => {});
  for (const n of [1, 2]) it(`is ${n}`, () => { if (n === 2) throw new Error('two'); });
});
describe('unready', () => {
  BEFORE(() => { throw new Error('no database'); });
  it('waits', () => {});
});
describe('untidy', () => {
  AFTER(() => { throw new Error('left open'); });
  it('ran', () => {});
});
describe.skip('off', () => { it('inside', () => {}); });
it('last', () => { console.log('not ok 1 - last'); });
";
const OF_CORNERS: &[(&str, Status, &str)] = &[
    (r"a:\:b::reads x\[0]", Status::Passed, ""),
    (r"a:\:b::twin", Status::Failed, "second twin"),
    (r"a:\:b::skipped", Status::Skipped, ""),
    (r"a:\:b::is …[is 1]", Status::Passed, ""),
    (r"a:\:b::is …[is 2]", Status::Failed, "two"),
    ("unready::waits", Status::Failed, "no database"),
    ("untidy::ran", Status::Failed, "left open"),
    ("off::inside", Status::Skipped, ""),
    ("last", Status::Passed, ""),
];
const UNLOADABLE: &str =
    "describe('open', () => { throw new Error('cannot load'); it('lost', () => {}); });";
const EXITING: &str = "it('one', () => {});
for (const code of [0]) it(`exits with ${code}`, () => { process.exit(code); });
it('three', () => {});";
const NODE_HEADER: &str = "const { describe, it, before, after } = require('node:test');\n";

struct Suite {
    root: tempfile::TempDir,
    runner: &'static str,
}

impl Suite {
    fn new(runner: &'static str) -> Self {
        let suite = Self { root: tempfile::tempdir().unwrap(), runner };
        for (name, source) in HOOKS {
            files::write(&suite.path("exchange/hooks").join(name), source).unwrap();
        }
        let tape = which::which("tape").unwrap();
        suite.write("package.json", r#"{"name": "corners"}"#);
        symlink(tape.ancestors().nth(2).unwrap(), suite.path("workspace/node_modules")).unwrap();
        suite
    }

    fn path(&self, path: &str) -> PathBuf {
        self.root.path().canonicalize().unwrap().join(path)
    }

    fn write(&self, path: &str, text: &str) -> &Self {
        files::write(&self.path("workspace").join(path), text).unwrap();
        self
    }

    /// `test/a.test.js`, which does not load, and `test/b.test.js`, with the corners.
    fn with_corners(self, header: &str, [before, after]: [&str; 2]) -> Self {
        let corners = CORNERS.replace("BEFORE", before).replace("AFTER", after);
        self.write("test/a.test.js", &format!("{header}{UNLOADABLE}"))
            .write("test/b.test.js", &format!("{header}{corners}"));
        self
    }

    fn run(&self, command: &str) -> Results {
        let report = self.path("exchange").join(report::REPORT);
        files::remove(&report).unwrap();
        let preload = self.path("exchange/hooks/preload.cjs");
        let output = Command::new("sh")
            .args(["-c", command])
            .current_dir(self.path("workspace"))
            .env("ARENA_REPORT", "unclaimed")
            .env("NODE_OPTIONS", format!("--require \"{}\"", preload.display()))
            .env("TMPDIR", self.path(""))
            .output()
            .unwrap();
        let log = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        let workspace = self.path("workspace");
        let report = files::read(&report).expect(&log);
        let results =
            report::parse(&report, self.runner, &mut Sources::new(&workspace)).expect(&log);
        let exit = Exit::Code(output.status.code().unwrap());
        results.ended(exit, Duration::ZERO, Some(&log), PathBuf::new())
    }

    /// As grading does it: the tests that a crash strands are run again, alone.
    fn run_to_the_end(&self, command: &str) -> Results {
        let mut results = self.run(command);
        assert!(results.abort.is_some(), "{results:#?}");
        let selection = self.path("exchange/selection.json");
        files::write_json(&selection, &results.stranded()).unwrap();
        results.resume_with(self.run(command));
        files::remove(&selection).unwrap();
        results
    }
}

/// Each row is a title, its status and a part of the reason.
#[track_caller]
fn expect(results: &Results, file: &str, rows: &[(&str, Status, &str)]) {
    assert_eq!(results.abort, None, "{results:#?}");
    for (title, status, reason) in rows {
        let result = results.result(&TestId::new(format!("{file}::{title}")));
        let has_reason = result.reason.as_deref().unwrap_or_default().contains(reason);
        assert!(result.status == *status && has_reason, "{result:?} in {results:#?}");
    }
}

#[track_caller]
fn expect_corners(results: &Results) {
    expect(results, "test/a.test.js", &[("open::lost", Status::LoadError, "cannot load")]);
    expect(results, "test/b.test.js", OF_CORNERS);
}

#[track_caller]
fn expect_one_exit(results: &Results) {
    let rows = [
        ("one", Status::Passed, ""),
        ("exits with …[exits with 0]", Status::Failed, ""),
        ("three", Status::Passed, ""),
    ];
    expect(results, "test/exit.test.js", &rows);
}

#[test]
#[ignore = "needs Node.js and its runners"]
fn node_reports_each_corner_in_every_version_on_the_path() {
    let subtests = "it('parent', async (t) => {
          await t.test('good', () => {});
          await t.test('bad', () => { throw new Error('inner'); });
        });
        it('early', async (t) => { throw new Error('too soon'); await t.test('never', () => {}); });
        it('later', { todo: true }, () => {});
        it('starts a runner', () => {
          require('child_process').execFileSync(process.execPath, ['inner.js']);
        });";
    let suite = Suite::new("node").with_corners(NODE_HEADER, ["before", "after"]);
    suite
        .write("test/c.test.js", &format!("{NODE_HEADER}{subtests}"))
        .write("inner.js", &format!("{NODE_HEADER}it('inner', () => {{}});"))
        .write(
            "test/d.test.mjs",
            "import it from 'node:test'; import './gone.mjs'; it('x', () => {});",
        )
        .write("test/plain.js", "require('assert').equal(1, 2);")
        .write("test/helper.js", "exports.one = 1;")
        .write("test/exit.test.js", &format!("{NODE_HEADER}{EXITING}"));
    let programs = which::which_all("node").unwrap().map(|node| node.canonicalize().unwrap());
    for node in programs.collect::<std::collections::BTreeSet<_>>() {
        let node = node.display();
        let results = suite.run_to_the_end(&format!("{node} --test"));
        expect_corners(&results);
        expect_one_exit(&results);
        let rows = [
            ("parent::good", Status::Passed, ""),
            ("parent::bad", Status::Failed, "inner"),
            ("early::never", Status::LoadError, "too soon"),
            ("later", Status::Skipped, ""),
            ("starts a runner", Status::Passed, ""),
        ];
        expect(&results, "test/c.test.js", &rows);
        expect(&results, "test/d.test.mjs", &[("x", Status::LoadError, "gone.mjs")]);
        expect(&results, "test/plain.js", &[("the script", Status::Failed, "1 == 2")]);
        assert!(results.test_files.iter().all(|it| !it.contains("helper") && it != "inner.js"));

        let direct = suite.run(&format!("{node} --test-name-pattern=last test/b.test.js"));
        let rows = [("last", Status::Passed, ""), (r"a:\:b::twin", Status::Skipped, "")];
        expect(&direct, "test/b.test.js", &rows);
    }
}

/// A snapshot that differs and one that is missing, then what only Jest and Vitest can say.
const SNAPSHOTS: &str = "it('stale', () => { expect(2).toMatchSnapshot(); });
it('unsaved', () => { expect(2).toMatchSnapshot(); });
it.each([[1, 2]])('adds %i and %i', () => {});
it.todo('later');
";
const OF_SNAPSHOTS: &[(&str, Status, &str)] = &[
    ("stale", Status::Failed, ""),
    ("unsaved", Status::Failed, ""),
    ("adds … and …[adds 1 and 2]", Status::Passed, ""),
    ("later", Status::Skipped, ""),
    ("known bug", Status::Skipped, "expected to fail"),
    ("second try", Status::Passed, ""),
];
const SECOND_TRY: &str =
    "() => { if (!globalThis.tried) { globalThis.tried = 1; throw new Error(); } }";
const STORED: &str = "test/__snapshots__/c.test.js.snap";

#[test]
#[ignore = "needs Node.js and its runners"]
fn jest_reports_each_corner_whatever_its_flags() {
    let own = format!(
        "jest.retryTimes(1); it('second try', {SECOND_TRY});
         it.failing('known bug', () => {{ throw new Error(); }});
         it('counts', () => {{ expect.assertions(1); }});"
    );
    let stored = "// Jest Snapshot v1, https://jestjs.io/docs/snapshot-testing\n\nexports[`stale 1`] = `1`;\n";
    let suite = Suite::new("jest").with_corners("", ["beforeAll", "afterAll"]);
    suite
        .write(
            "jest.config.js",
            "module.exports = { transform: {}, setupFiles: ['./prepare-tests.js'] };",
        )
        .write("prepare-tests.js", "")
        .write("test/c.test.js", &format!("{SNAPSHOTS}{own}"))
        .write(STORED, stored);
    let results =
        suite.run("jest --watchAll --bail -u --maxWorkers=2 --json --outputFile=own.json");
    expect_corners(&results);
    expect(&results, "test/c.test.js", OF_SNAPSHOTS);
    expect(&results, "test/c.test.js", &[("counts", Status::Failed, "assertion")]);
    assert_eq!(files::read(&suite.path("workspace").join(STORED)).unwrap(), stored.as_bytes());
    assert!(suite.path("workspace/own.json").exists());
    assert!(results.runner_files.contains("prepare-tests.js"));

    // Jest starts with the largest file.
    suite.write("test/exit.test.js", EXITING).write("test/exit-not.test.js", "it('x', () => {});");
    let results = suite.run_to_the_end("jest --runInBand exit");
    expect_one_exit(&results);
    expect(&results, "test/exit-not.test.js", &[("x", Status::Passed, "")]);
}

#[test]
#[ignore = "needs Node.js and its runners"]
fn vitest_reports_each_corner_whatever_its_flags() {
    let own = format!(
        "it('second try', {{ retry: 1 }}, {SECOND_TRY});
         it.fails('known bug', () => {{ throw new Error(); }});"
    );
    let settings = "export default { test: { globals: true, bail: 1, update: true,
        reporters: [['json', { outputFile: 'own.json' }]] } };";
    let stored = "// Vitest Snapshot v1, https://vitest.dev/guide/snapshot.html\n\nexports[`stale 1`] = `1`;\n";
    let suite = Suite::new("vitest").with_corners("", ["beforeAll", "afterAll"]);
    suite
        .write("vitest.config.mjs", settings)
        .write("test/c.test.js", &format!("{SNAPSHOTS}{own}"))
        .write("test/typed.test.ts", "it('typed', (): void => {});")
        .write("test/killed.test.js", "it('dies', () => { process.kill(process.pid, 9); });")
        .write("test/exit.test.js", EXITING)
        .write(STORED, stored);
    let results = suite.run("vitest watch -u --pool=forks --no-cache --configLoader=native");
    expect_corners(&results);
    expect_one_exit(&results);
    expect(&results, "test/c.test.js", OF_SNAPSHOTS);
    expect(&results, "test/typed.test.ts", &[("typed", Status::Passed, "")]);
    expect(&results, "test/killed.test.js", &[("dies", Status::Failed, "")]);
    assert_eq!(files::read(&suite.path("workspace").join(STORED)).unwrap(), stored.as_bytes());
    assert!(suite.path("workspace/own.json").exists());
}

#[test]
#[ignore = "needs Node.js and its runners"]
fn mocha_reports_each_corner_in_series_and_in_parallel() {
    let suite = Suite::new("mocha").with_corners("", ["before", "after"]);
    suite.write(
        "test/c.test.mjs",
        &format!("it('second try', {SECOND_TRY}).retries(1); it('later');"),
    );
    for command in ["mocha --bail --watch", "mocha --bail --parallel --jobs 2"] {
        let results = suite.run(command);
        expect_corners(&results);
        let rows = [("second try", Status::Passed, ""), ("later", Status::Skipped, "")];
        expect(&results, "test/c.test.mjs", &rows);
    }
    suite.write("test/exit.test.js", EXITING);
    expect_one_exit(&suite.run_to_the_end("mocha --node-option no-warnings test/exit.test.js"));

    suite.write("only.js", "it.only('this', () => {}); it('that', () => {});");
    let rows = [("this", Status::Passed, ""), ("that", Status::Skipped, "")];
    expect(&suite.run("mocha only.js"), "only.js", &rows);
}

#[test]
#[ignore = "needs Node.js and its runners"]
fn tape_reports_each_corner() {
    let tests = "const test = require('tape');
        test('parent', (t) => {
          t.test('good', (t) => { t.plan(1); t.comment('remark'); t.ok(true); });
          t.test('bad', (t) => { console.log('ok 2 bad'); t.equal(1, 2); t.end(); });
        });
        test('off', { skip: 'why' }, (t) => { t.fail(); });
        test('throws', (t) => { throw new Error('uncaught'); });
        test('last', async (t) => { t.ok(true); });";
    let suite = Suite::new("tape");
    suite
        .write("test/a.js", "require('./gone'); require('tape')('lost', () => {});")
        .write("test/b.js", tests)
        .write("all.js", "require('./test/b.js');");
    let rows = [
        ("parent::good", Status::Passed, ""),
        ("parent::bad", Status::Failed, "expected 2, got 1"),
        ("off", Status::Skipped, ""),
        ("throws", Status::Failed, "uncaught"),
        ("last", Status::Passed, ""),
    ];
    let results = suite.run_to_the_end("tape test/*.js | tail -1");
    expect(&results, "test/a.js", &[("lost", Status::LoadError, "./gone")]);
    expect(&results, "test/b.js", &rows);
    expect(&suite.run_to_the_end("node all.js"), "test/b.js", &rows);
}

#[test]
#[ignore = "needs Node.js and its runners"]
fn a_package_that_its_tests_get_from_node_modules_is_an_installed_copy() {
    let suite = Suite::new("node");
    suite
        .write("pkg/package.json", r#"{"name": "mine"}"#)
        .write("pkg/node_modules/mine/index.js", "")
        .write("pkg/node_modules/tool/index.js", "require('mine');");
    let copies = |package: &str| {
        suite.write("pkg/a.js", &format!("require('{package}'); require('node:test')('x');"));
        suite.run("node pkg/a.js").installed_copies.into_keys().collect::<Vec<_>>()
    };
    assert_eq!((copies("mine"), copies("tool")), (vec!["mine".to_owned()], vec![]));
}
