// tape. Its output names no file, and whatever a test prints lands in the middle of it.
"use strict";

const report = require("./report.cjs");

const parents = new WeakMap();
let isExiting = false;

/** Under `node --test`, tape's tests count among that runner's. */
function begin() {
  const isUnderNode = report.owner() === "node" && report.hasNoTest();
  if (isUnderNode) report.handOver("tape");
  else if (!report.claim("tape")) return;
  report.emit("start", { runner: isUnderNode ? "node" : "tape" });
  report.emit("finish");
  // As the process ends, tape fails every test that has not had its turn.
  process.prependListener("exit", () => (isExiting = true));
}

function describe(result) {
  const { inspect } = require("util");
  if (result.operator === "error" || !("expected" in result)) return result.name;
  return `${result.name}: expected ${inspect(result.expected)}, got ${inspect(result.actual)}`;
}

function follow(results, subject) {
  const above = parents.get(subject);
  const file = above ? above.file : report.declaringFile() || process.argv[1];
  const titles = [...(above ? above.titles : []), String(subject.name)];
  if (!report.isSelected(file, titles, true)) {
    subject._skip = true;
    return;
  }
  const test = new report.Test(file, titles, { parent: above && above.test });
  const isTodo = subject._todo || (above && above.isTodo);
  const counts = { made: 0, waived: 0 };
  let failure;
  subject.on("test", (child) => parents.set(child, { file, titles, test, isTodo }));
  subject.once("prerun", () => test.start());
  subject.on("result", (result) => {
    if (typeof result === "string" || (isExiting && !test.status)) return;
    counts[result.skip || result.todo ? "waived" : "made"]++;
    if (result.ok || result.todo || failure) return;
    failure = describe(result) || "an assertion failed";
    if (test.status) test.fail(failure);
  });
  subject.once("end", () => {
    if (isExiting) return;
    if (failure) test.fail(failure);
    else if (subject._skip || isTodo || !subject._cb) test.decline();
    else test.end(counts.waived && !counts.made ? "skipped" : "passed");
  });
  results.setMaxListeners(0);
  results.once("done", () => results._only && !test.status && test.decline());
}

exports.patchResults = function ({ exports: Results }) {
  const watch = Results.prototype._watch;
  let harness;
  Results.prototype._watch = function (subject) {
    // A harness that a test makes is not the suite's.
    if (!harness) {
      begin();
      harness = this;
    }
    if (this === harness && report.owner() === "tape") follow(this, subject);
    return watch.apply(this, arguments);
  };
};

/** One file that does not load must not take the others with it. */
exports.patchLoader = function (loader) {
  const load = loader.exports;
  begin();
  if (report.owner() !== "tape") return;
  loader.exports = function (file) {
    const fail = (error) => {
      console.error(error);
      report.failFile(file, error);
      process.exitCode = 1;
    };
    try {
      const loading = load(file);
      return loading && loading.catch(fail);
    } catch (error) {
      return fail(error);
    }
  };
};
