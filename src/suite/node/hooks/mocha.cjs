// Mocha, by listening to its runner. In parallel mode each worker reports its own files.
"use strict";

const { existsSync } = require("fs");
const { resolve } = require("path");
const report = require("./report.cjs");

const origins = new WeakMap();
const unloaded = new WeakMap();
let first;

/** A Mocha that one of the tests makes is not the suite's. */
function isSuites(mocha) {
  if (!first && report.claim("mocha")) first = mocha;
  const isReported = mocha === first || Boolean(first && mocha.options.isWorker);
  if (isReported && !unloaded.has(mocha)) {
    unloaded.set(mocha, 0);
    report.emit("start", { runner: "mocha" });
  }
  return isReported;
}

function eachSuite(suite, visit) {
  visit(suite);
  suite.suites.forEach((inner) => eachSuite(inner, visit));
}

function titlesOf(test) {
  return test.parent ? [...titlesOf(test.parent), test.title] : [];
}

function fileOf(test) {
  return origins.get(test) || test.file || (test.parent ? fileOf(test.parent) : process.argv[1]);
}

/** One file that does not load must not take the others with it. */
async function loadEach(mocha, load) {
  const { files, suite: root } = mocha;
  root.setMaxListeners(0);
  for (const file of files) {
    const [suites, tests] = [root.suites.length, root.tests.length];
    mocha.files = [file];
    try {
      await load();
    } catch (error) {
      console.error(error);
      report.failFile(file, error);
      unloaded.set(mocha, unloaded.get(mocha) + 1);
      root.suites.length = suites;
      root.tests.length = tests;
      // A `describe` that throws stays open, and would adopt the tests of the next file.
      if (mocha.options.ui !== "exports") mocha.ui(mocha.options.ui);
    }
  }
  mocha.files = files;
}

function listen(mocha, runner, tests) {
  const testOf = (subject) => {
    const original = subject._retriedTest || subject;
    if (!tests.has(original))
      tests.set(original, new report.Test(fileOf(original), titlesOf(original)));
    return tests.get(original);
  };
  const failHook = (hook, error) => {
    const isLast = /^"after all"/.test(hook.title);
    const current = hook.ctx && hook.ctx.currentTest;
    const reason = `${hook.title}: ${report.reasonOf(error)}`;
    if (isLast && hook.parent.root) return;
    hook.parent.eachTest((subject) => {
      const test = testOf(subject);
      const isHit =
        isLast || (current && /^"\w+ each"/.test(hook.title) && test === testOf(current));
      if (!test.status || (isHit && test.status === "passed")) test.fail(reason);
    });
  };
  const marked = new Set([...tests.keys()].filter((subject) => subject.isPending()));
  runner.on("test", (subject) => testOf(subject).start());
  runner.on("pass", (subject) => testOf(subject).end(mocha.options.dryRun ? "skipped" : "passed"));
  runner.on("pending", (it) => (marked.has(it) ? testOf(it).decline() : testOf(it).end("skipped")));
  runner.on("fail", (subject, error) => {
    if (subject.type === "test") testOf(subject).fail(error);
    else if (subject.type === "hook" && subject.parent) failHook(subject, error);
  });
  runner.on("end", () => {
    // `.only` has taken the others out of the tree by now.
    const left = new Set();
    mocha.suite.eachTest((subject) => left.add(subject));
    for (const [subject, test] of tests) {
      const isMatch = subject.fullTitle().search(runner._grep) >= 0 !== Boolean(runner._invert);
      if (!test.status && !(left.has(subject) && isMatch)) test.decline();
    }
  });
}

exports.patchMocha = function ({ exports: Mocha }) {
  const { loadFilesAsync, run } = Mocha.prototype;
  const { addTest } = Mocha.Suite.prototype;
  Mocha.Suite.prototype.addTest = function (test) {
    origins.set(test, report.declaringFile());
    return addTest.apply(this, arguments);
  };
  Mocha.prototype.loadFilesAsync = function (...options) {
    const load = () => loadFilesAsync.apply(this, options);
    return isSuites(this) ? loadEach(this, load) : load();
  };
  Mocha.prototype.run = function (done) {
    if (!isSuites(this)) return run.apply(this, arguments);
    if (this.options.parallel && !this.options.isWorker) {
      if (this._runnerClass !== Mocha.Runner) report.shareWithWorkers();
    }
    const tests = new Map();
    this.options.bail = this.options.b = false;
    eachSuite(this.suite, (suite) => {
      suite.bail(false);
      suite.tests = suite.tests.filter((it) => report.isSelected(fileOf(it), titlesOf(it)));
      suite.tests.forEach((it) => tests.set(it, new report.Test(fileOf(it), titlesOf(it))));
    });
    const runner = run.call(this, (failures) => {
      report.emit("finish");
      // A worker is given its events here, with the count among them.
      if (typeof failures === "object") failures.failureCount += unloaded.get(this);
      if (done) done(typeof failures === "number" ? failures + unloaded.get(this) : failures);
    });
    if (!runner.isParallelMode || !runner.isParallelMode()) listen(this, runner, tests);
    return runner;
  };
};

exports.patchCommand = function ({ exports: helpers }) {
  const { runMocha } = helpers;
  helpers.runMocha = function (mocha, options) {
    if (!isSuites(mocha)) return runMocha.apply(this, arguments);
    const named = [].concat(options.config || [], options.require || [], options.file || []);
    const files = named.flatMap((name) =>
      ["", ".js", ".cjs", ".ts"].map((it) => resolve(name + it)),
    );
    report.runnerFiles(files.filter((file) => existsSync(file)));
    return runMocha.call(this, mocha, { ...options, watch: false });
  };
};
