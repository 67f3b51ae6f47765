// Wraps the function with which Jest runs one file, in whichever process that happens.
//
// A reporter is not told of a file's tests before they run, and cannot leave any out.
"use strict";

const report = require("./report.cjs");

function titlesOf(block) {
  return block.parent ? [...titlesOf(block.parent), block.name] : [];
}

function testsIn(block) {
  if (block.children)
    return block.children.flatMap((it) => (it.type === "test" ? it : testsIn(it)));
  return [];
}

function settle(subject, test) {
  const [error] = subject.errors;
  // An error comes with the place where its test was declared.
  if (subject.errors.length) test.fail(Array.isArray(error) ? error[0] || error[1] : error);
  else if (subject.failing) test.end("skipped", "it is expected to fail");
  else test.end("passed");
}

/** Gives a handler for the events of jest-circus. */
function follow(file, tests) {
  // Jest's own handlers may still add errors to a test that is done.
  let done;
  return (event, state) => {
    if (done) settle(done, tests.get(done));
    done = undefined;
    const test = tests.get(event.test);
    if (event.name === "run_start") {
      for (const subject of testsIn(state.rootDescribeBlock)) {
        const titles = titlesOf(subject);
        const isSelected = report.isSelected(file, titles);
        tests.set(subject, isSelected ? new report.Test(file, titles) : undefined);
        if (!isSelected) subject.mode = "skip";
      }
    } else if (event.name === "hook_failure" && event.hook.type === "afterAll") {
      new report.Test(file, titlesOf(event.describeBlock), { group: true }).fail(event.error);
    } else if (test && event.name === "test_start") {
      test.start();
    } else if (test && event.name === "test_done") {
      done = event.test;
    } else if (test && ["test_skip", "test_todo"].includes(event.name)) {
      test.decline();
    }
  };
}

module.exports = async function (globalConfig, config, environment, runtime, file, ...rest) {
  const loaded = require(config.ownTestRunner);
  const tests = new Map();
  const [ours, theirs] = [follow(file, tests), environment.handleTestEvent];
  environment.handleTestEvent = function (event, state) {
    ours(event, state);
    return theirs && theirs.call(this, event, state);
  };
  report.emit("loading", { file: report.inWorkspace(file) });
  const result = await (loaded.default || loaded)(
    globalConfig,
    config,
    environment,
    runtime,
    file,
    ...rest,
  );
  // Jasmine, the default before Jest 27, sends no events.
  for (const it of tests.size ? [] : result.testResults) {
    const test = new report.Test(file, [...it.ancestorTitles, it.title]);
    if (it.status === "failed") test.fail(it.failureMessages[0]);
    else if (it.status === "passed") test.end("passed");
    else test.decline();
  }
  return result;
};
