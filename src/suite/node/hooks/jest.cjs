// Jest's main process: its settings are changed once it has read them, wherever they came from.
// This module is also the reporter that those settings name.
"use strict";

const { join } = require("path");
const report = require("./report.cjs");

const PROJECT_FILES = [
  "setupFiles",
  "setupFilesAfterEnv",
  "snapshotSerializers",
  "testEnvironment",
];
const GLOBAL_FILES = ["globalSetup", "globalTeardown", "testResultsProcessor", "testSequencer"];

function adjust(argv, read) {
  const { globalConfig, configs } = read;
  const reporters = globalConfig.reporters || [["default", {}]];
  const named = (config, keys) => keys.flatMap((key) => config[key] || []);
  report.runnerFiles([
    ...[].concat(argv.config || []).filter((it) => !it.startsWith("{")),
    ...named(globalConfig, GLOBAL_FILES),
    ...configs.flatMap((config) => named(config, PROJECT_FILES)),
  ]);
  return {
    ...read,
    globalConfig: Object.freeze({
      ...globalConfig,
      bail: 0,
      updateSnapshot: "none",
      passWithNoTests: globalConfig.passWithNoTests || report.selects,
      reporters: [...reporters, [__filename, {}]],
    }),
    configs: configs.map((config) =>
      Object.freeze({
        ...config,
        testRunner: join(__dirname, "jest_file.cjs"),
        ownTestRunner: config.testRunner,
      }),
    ),
  };
}

module.exports = class Reporter {
  static patchConfig({ exports: config }) {
    const { readConfigs } = config;
    config.readConfigs = function (argv) {
      const runsNothing = argv.listTests || argv.showConfig || argv.clearCache;
      if (runsNothing || !report.claim("jest")) return readConfigs.apply(this, arguments);
      report.emit("start", { runner: "jest" });
      Object.assign(argv, { watch: false, watchAll: false });
      const read = readConfigs.apply(this, arguments);
      return read.then ? read.then((it) => adjust(argv, it)) : adjust(argv, read);
    };
  }

  static patchSequencer({ exports: { default: Sequencer } }) {
    const { sort } = Sequencer.prototype;
    Sequencer.prototype.sort = function (files) {
      if (report.owner() !== "jest") return sort.apply(this, arguments);
      const wanted = files.filter((file) => report.isFileSelected(file.path));
      wanted.forEach((file) => report.emit("planned", { file: report.inWorkspace(file.path) }));
      // With no file to run, Jest exits before it makes any reporter.
      if (wanted.length === 0) report.emit("finish");
      return sort.call(this, wanted);
    };
  }

  onTestResult(file, { testExecError, testResults }) {
    if (testExecError && testResults.length === 0) report.failFile(file.path, testExecError);
  }

  onRunComplete() {
    report.emit("finish");
  }

  getLastError() {}
};
