// node:test, in the process that runs the tests.
//
// A reporter would replace the user's default one, and hears of a test only some turns later, which
// is too late if the test ends the process. So this wraps the runner's own `Test` class, which an
// async hook gives away as the first one is made.
"use strict";

const { createHook } = require("async_hooks");
const { existsSync, readFileSync } = require("fs");
const report = require("./report.cjs");

/** A file with no `test()` in it passes or fails by its exit code. */
const WHOLE_SCRIPT = "the script";

const entries = new WeakMap();
const isSuite = (test) => test.constructor.name === "Suite";
let hasTests = false;
let hasBegun = false;
let hasFailure = false;
let root;

function mayReport() {
  return report.claim("node") || report.owner() === "node";
}

/** A suite declares its tests while it is being made, so it may be entered on their behalf. */
function entryOf(test, main) {
  if (entries.has(test) || !test.parent) return entries.get(test);
  const above = test.parent.parent && entryOf(test.parent, main);
  const file = above ? above.file : report.declaringFile() || main || ".";
  const entry = { file, titles: [...(above ? above.titles : []), test.name] };
  entries.set(test, entry);
  if (isSuite(test) || report.isSelected(file, entry.titles, true)) {
    const parent = above && above.test;
    entry.test = new report.Test(file, entry.titles, { group: isSuite(test), parent });
    entry.isMarked = test.skipped || test.isTodo;
    entry.inner = [];
    if (parent) above.inner.push(entry);
  } else {
    test.fn = (context) => context.skip();
  }
  return entry;
}

function causeOf({ error, parent }) {
  const isCancelled = error && error.failureType === "cancelledByParent" && parent && parent.error;
  return isCancelled ? causeOf(parent) : (error && error.cause) || error;
}

function settle(test, entry) {
  const isRelayed = isSuite(test) && test.error && test.error.failureType === "subtestsFailed";
  // The runner passes a test that a filter has left out.
  const wasLeftOut = test.passed && !entry.hasRun && !isSuite(test);
  const isTodo = (it) => Boolean(it) && (it.isTodo || isTodo(it.parent));
  if (!test.passed && !isTodo(test)) hasFailure = true;
  if (entry.isMarked || wasLeftOut) entry.test.decline();
  else if (isTodo(test)) entry.test.end("skipped", "it is marked as todo");
  else if (!test.passed && !isRelayed) entry.test.fail(causeOf(test));
  else entry.test.end(test.skipped || test.expectFailure ? "skipped" : "passed");
}

/** A suite that a filter leaves out passes, and never gives its tests their turn. */
function declineLeftOut(entry) {
  for (const inner of entry.inner) {
    if (!inner.test.status && !inner.hasRun) inner.test.decline();
    declineLeftOut(inner);
  }
}

function patch(prototype, main) {
  const { createSubtest, run, postRun } = prototype;
  prototype.createSubtest = function (Factory) {
    if (!["Test", "Suite"].includes(Factory.name) || !mayReport()) {
      return createSubtest.apply(this, arguments);
    }
    if (!hasTests) {
      report.emit("start", { runner: "node" });
      report.emit("finish");
    }
    hasTests = true;
    if (!this.parent) root = this;
    const { config } = (this.root && this.root.harness) || {};
    if (config) config.updateSnapshots = false;
    const test = createSubtest.apply(this, arguments);
    entryOf(test, main);
    return test;
  };
  prototype.run = function () {
    const entry = entries.get(this);
    if (entry && entry.test) {
      entry.hasRun = hasBegun = true;
      entry.test.start();
    }
    return run.apply(this, arguments);
  };
  prototype.postRun = function () {
    const entry = entries.get(this);
    // This call starts the next test, which may end the process, but it can also fail this one.
    if (entry && entry.test && (this.passed || this.error)) settle(this, entry);
    const result = postRun.apply(this, arguments);
    if (entry && entry.test) settle(this, entry);
    if (entry && entry.test && this.passed) declineLeftOut(entry);
    return result;
  };
}

/** The runner fails a file whose own `after()` throws, though its process exits with 0. */
function failedAfterHook() {
  return ((root && root.hooks && root.hooks.after) || []).find((hook) => hook.error);
}

/** Speaks for a file that dies as it loads, or that holds no `test()`. */
function reportFile(main, isChild, code, crash) {
  if (hasBegun && failedAfterHook()) return report.failFile(main, causeOf(failedAfterHook()));
  if (isChild && hasBegun && code !== 0 && !hasFailure && report.isIdle())
    return report.failFile(main, crash ? crash.error : "an error came outside its tests");
  if (!existsSync(main) || report.owner() === "tape" || (hasTests && (hasBegun || !crash))) return;
  if (!hasTests && !isChild && !crash) return;
  const text = readFileSync(main, "utf8");
  const isTestFile = /["']node:test["']/.test(text);
  if (!(hasTests || isChild || isTestFile) || !mayReport()) return;
  report.emit("start", { runner: "node" });
  const reason = crash ? crash.error : `it exited with ${code}`;
  if (!hasTests && !isTestFile && /["'](node:)?assert\b/.test(text)) {
    const test = new report.Test(main, [WHOLE_SCRIPT]);
    if (code === 0 && !crash) test.end("passed");
    else test.fail(reason);
  } else if (code !== 0 || crash) {
    report.failFile(main, reason);
  }
  report.emit("finish");
}

exports.watch = function (main) {
  const hook = createHook({
    init(_id, type, _trigger, resource) {
      if (type !== "Test" || typeof resource.createSubtest !== "function") return;
      hook.disable();
      patch(Object.getPrototypeOf(resource), main);
    },
  }).enable();

  const isChild = process.env.NODE_TEST_CONTEXT !== undefined && mayReport();
  let crash;
  process.on("uncaughtExceptionMonitor", (error) => (crash = crash || { error }));
  process.on("exit", (code) => reportFile(main, isChild, code, crash));
};
