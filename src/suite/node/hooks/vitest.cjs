// Vitest, through a reporter that is added to its command line.
"use strict";

const { readFileSync } = require("fs");
const { join, resolve } = require("path");
const report = require("./report.cjs");

const RUNS_NOTHING = ["list", "init", "bench", "doctor", "--version", "-v", "--help", "-h"];
const WORKER_ENDED = "its worker ended before it did";

/** `--reporter` sets aside those of the configuration file, so they are made here. */
async function configuredReporters(vitest) {
  const load = (name) => (vitest.import ? vitest.import(name) : vitest.runner.executeId(name));
  let { test, configFile, mode } = (vitest.vite || vitest.server).config;
  // Vitest 5 has overwritten them by now.
  if (test === vitest.config && configFile && readFileSync(configFile).includes("reporters")) {
    const settings = (await load(configFile)).default;
    ({ test } = await (typeof settings === "function"
      ? settings({ command: "serve", mode })
      : settings));
  }
  const make = async (entry) => {
    const [name, options] = [].concat(entry);
    if (typeof name !== "string") return name;
    const { ReportersMap } = await load("vitest/node").then((it) =>
      it.ReportersMap ? it : load("vitest/reporters"),
    );
    return new (ReportersMap[name] || (await load(name)).default)(options || {});
  };
  const entries = [].concat((test && test.reporters) || []);
  const isMade = (entry) => ["default", "html", Reporter.file].includes([].concat(entry)[0]);
  return Promise.all(entries.filter((entry) => !isMade(entry)).map(make));
}

class Reporter {
  constructor() {
    this.tests = new Map();
  }

  async onInit(vitest) {
    this.vitest = vitest;
    const projects = vitest.projects || [];
    for (const { config } of [vitest, ...projects]) {
      config.bail = 0;
      if (report.selects) config.passWithNoTests = true;
      config.snapshotOptions.updateSnapshot = "none";
      const named = [].concat(config.setupFiles || [], config.globalSetup || []);
      report.runnerFiles(named.map((file) => resolve(config.root, file)));
    }
    const { configFile } = (vitest.vite || vitest.server).config;
    if (!/\/vite\.config\.\w+$/.test(configFile)) report.runnerFiles([configFile]);
    const { sequence } = vitest.config;
    sequence.sequencer = class extends sequence.sequencer {
      sort(files) {
        return super.sort(files.filter((it) => report.isFileSelected(it.moduleId || it[1] || it)));
      }
    };
    const displaced =
      Reporter.displaces && (await configuredReporters(vitest).catch(console.error));
    for (const reporter of displaced || []) {
      vitest.reporters.push(reporter);
      if (reporter.onInit) await reporter.onInit(vitest);
    }
  }

  collect(task, file = task.filepath, titles = []) {
    if (task.tasks) task.tasks.forEach((it) => this.collect(it, file, [...titles, it.name]));
    else if (!this.tests.has(task.id)) this.tests.set(task.id, new report.Test(file, titles));
  }

  update(task) {
    const test = this.tests.get(task.id);
    const { state, errors } = task.result || {};
    if (state === "fail") test.fail(errors && errors[0]);
    else if (state === "pass" && task.fails) test.end("skipped", "it is expected to fail");
    else if (state === "pass") test.end("passed");
    else if (state === "run") test.start();
    else if (state === "skip" && task.result.pending) test.end("skipped", task.result.note);
    else if (["skip", "todo"].includes(task.mode) || ["skip", "todo"].includes(state))
      test.decline();
  }

  conclude(task, file, titles, failure) {
    const { state, errors } = task.result || {};
    const error = state === "fail" && errors && errors[0];
    if (task.tasks) {
      if (error) new report.Test(file, titles, { group: true }).fail(error);
      for (const it of task.tasks) this.conclude(it, file, [...titles, it.name], error || failure);
      return;
    }
    this.update(task);
    const test = this.tests.get(task.id);
    // After a failed `beforeAll`, Vitest calls the tests skipped.
    if (failure && state === "skip" && !task.result.pending) test.fail(failure);
    else if (!test.status) test.fail(failure || WORKER_ENDED);
  }

  onCollected(files) {
    (files || []).forEach((file) => this.collect(file));
  }

  onTestModuleCollected(module) {
    this.collect(module.task);
  }

  onTaskUpdate(packs) {
    for (const [id] of packs) {
      if (this.tests.has(id)) this.update(this.vitest.state.idMap.get(id));
    }
  }

  /** Since Vitest 3. */
  onTestRunEnd() {
    this.onFinished();
  }

  onFinished() {
    if (this.isFinished) return;
    this.isFinished = true;
    for (const file of this.vitest.state.getFiles()) {
      if (!report.isFileSelected(file.filepath)) continue;
      this.collect(file);
      this.conclude(file, file.filepath, []);
      const hasEnded = ["pass", "fail", "skip"].includes((file.result || {}).state);
      if (!hasEnded && !file.tasks.length) report.failFile(file.filepath, WORKER_ENDED);
    }
    if (!this.vitest.config.dangerouslyIgnoreUnhandledErrors)
      for (const error of this.vitest.state.getUnhandledErrors())
        if (error.VITEST_TEST_PATH) report.failFile(error.VITEST_TEST_PATH, error);
    report.emit("finish");
  }
}

Reporter.file = join(__dirname, "vitest_reporter.mjs");

exports.enter = function () {
  const words = process.argv.slice(2);
  if (RUNS_NOTHING.includes(words[0]) || !report.claim("vitest")) return;
  report.emit("start", { runner: "vitest" });
  // Vitest loads a reporter through Vite, which cannot read CommonJS.
  globalThis[Symbol.for("arena.reporter")] = Reporter;
  if (["watch", "dev"].includes(words[0])) words[0] = "run";
  const kept = words.filter((word) => !/^(-w|--watch(=.*)?|--run)$/.test(word));
  Reporter.displaces = !kept.some((word) => /^--reporter(=|$)/.test(word));
  const added = [
    "--run",
    ...(Reporter.displaces ? ["--reporter=default"] : []),
    `--reporter=${Reporter.file}`,
  ];
  kept.splice(kept.includes("--") ? kept.indexOf("--") : kept.length, 0, ...added);
  process.argv.splice(2, Infinity, ...kept);
};
