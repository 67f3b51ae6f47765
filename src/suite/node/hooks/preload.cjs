// Loaded into every Node.js process of a test command, to hook whichever runner it turns into.
//
// These files run in the project's own Node.js, which may be as old as 12.
"use strict";

const { ChildProcess } = require("child_process");
const Module = require("module");
const path = require("path");
const { isMainThread } = require("worker_threads");
const report = require("./report.cjs");

/** What to do with a runner's module once it has loaded, by the end of its path. */
const PATCHES = [
  [/\/jest-config\/build\/index\.js$/, (it) => require("./jest.cjs").patchConfig(it)],
  [/\/@jest\/test-sequencer\/build\/index\.js$/, (it) => require("./jest.cjs").patchSequencer(it)],
  [/\/mocha\/lib\/mocha\.c?js$/, (it) => require("./mocha.cjs").patchMocha(it)],
  [/\/mocha\/lib\/cli\/run-helpers\.c?js$/, (it) => require("./mocha.cjs").patchCommand(it)],
  [/\/tape\/lib\/results\.js$/, (it) => require("./tape.cjs").patchResults(it)],
  [/\/tape\/bin\/import-or-require\.js$/, (it) => require("./tape.cjs").patchLoader(it)],
];

function watchModules() {
  const load = Module.prototype.load;
  Module.prototype.load = function (file) {
    const result = load.apply(this, arguments);
    for (const [ending, patch] of PATCHES) {
      if (ending.test(file)) patch(this);
    }
    if (this.parent) report.noteImport(this.parent.filename, file);
    return result;
  };
}

/** The stand-in leaves the PATH as it starts Node.js, and Yarn puts its own `node` ahead of it. */
function keepStandInsFirst() {
  const folder = path.join(__dirname, "..", "bin");
  const lead = (list) => [folder, ...list.split(":").filter((it) => it !== folder)].join(":");
  const hasOwnProgram = (list) => list.split(":").some((it) => /\/yarn--|\/xfs-/.test(it));
  if (process.env.ARENA_STOOD_IN) {
    delete process.env.ARENA_STOOD_IN;
    process.env.PATH = lead(process.env.PATH || "");
  }
  const spawn = ChildProcess.prototype.spawn;
  ChildProcess.prototype.spawn = function (options) {
    const pairs = (report.isUnclaimed() && options && options.envPairs) || [];
    const at = pairs.findIndex((pair) => pair.startsWith("PATH="));
    if (at >= 0 && hasOwnProgram(pairs[at])) pairs[at] = "PATH=" + lead(pairs[at].slice(5));
    return spawn.apply(this, arguments);
  };
}

function mainFile() {
  try {
    return require.resolve(path.resolve(process.argv[1]));
  } catch (error) {
    return "";
  }
}

if (isMainThread && report.isUnclaimed()) {
  const main = mainFile();
  // One package's failure must not hide the tests of the next.
  if (/\/pnpm(\.[cm]?js)?$/.test(main))
    process.env.npm_config_bail = process.env.pnpm_config_bail = "false";
  keepStandInsFirst();
  watchModules();
  if (/\/vitest\/(vitest\.mjs|dist\/cli\.js)$/.test(main)) {
    require("./vitest.cjs").enter();
  } else if (!main.includes("/node_modules/")) {
    require("./node.cjs").watch(main);
  }
}
