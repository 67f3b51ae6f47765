// Writes what a runner does to arena's report, one JSON object a line, as it happens.
"use strict";

// Bound now, so that a test that mocks `fs` or `JSON` cannot disturb the report.
const { openSync, readFileSync, realpathSync, writeSync } = require("fs");
const { basename, dirname, join, relative, resolve } = require("path");
const { fileURLToPath } = require("url");
const { parse, stringify } = JSON;

const EXCHANGE = dirname(__dirname);
const WORKSPACE = realpathSync(join(EXCHANGE, "..", "workspace"));
const PRELOAD = `--require "${join(__dirname, "preload.cjs")}"`;
const COMPUTED = "…";
/** Process ids repeat, and threads share one. */
const WRITER = `${process.pid}-${Math.random().toString(36).slice(2, 8)}`;

const installedCopies = new Map();
let descriptor;
let owner;
let tests = 0;
const running = new Set();

function emit(event, fields) {
  if (descriptor === undefined) descriptor = openSync(join(EXCHANGE, "node-report.jsonl"), "a");
  // Workspaces differ in their path, and ids must not. Half a surrogate pair is not valid JSON.
  const clean = (_, value) =>
    typeof value === "string" && event !== "installed-copy"
      ? Buffer.from(value.split(WORKSPACE).join("<workspace>")).toString()
      : value;
  writeSync(descriptor, stringify({ ...fields, event, writer: WRITER }, clean) + "\n");
}

function isUnclaimed() {
  return process.env.ARENA_REPORT !== undefined;
}

/** Takes the report for this process, if it is free. A runner that a test starts finds it taken. */
function claim(runner) {
  if (!isUnclaimed()) return false;
  owner = runner;
  delete process.env.ARENA_REPORT;
  const options = (process.env.NODE_OPTIONS || "").split(PRELOAD).join("").trim();
  if (options) process.env.NODE_OPTIONS = options;
  else delete process.env.NODE_OPTIONS;
  process.on("uncaughtExceptionMonitor", (error) => emit("crash", { reason: reasonOf(error) }));
  // Only a runner's imports count: a linter may well use the published package.
  process.prependListener("exit", () => {
    installedCopies.forEach((folder, name) => emit("installed-copy", { package: name, folder }));
  });
  return true;
}

/** Lets the workers that this process starts claim the report too. */
function shareWithWorkers() {
  process.env.ARENA_REPORT = join(EXCHANGE, "report.jsonl");
  process.env.NODE_OPTIONS = `${PRELOAD} ${process.env.NODE_OPTIONS || ""}`;
}

function inWorkspace(file) {
  return relative(WORKSPACE, resolve(file.startsWith("file:") ? fileURLToPath(file) : file));
}

function isTreeFile(file) {
  return !/^\.\.\/|(^|\/)node_modules\//.test(inWorkspace(file));
}

function reasonOf(error) {
  try {
    const text = error && error.message ? error.message : String((error && error.stack) || error);
    const plain = text.replace(/\u001b\[[0-9;]*m/g, "").split(/\n\s+at /)[0];
    return plain.slice(0, 1000).replace(/\s+/g, " ").trim();
  } catch (unprintable) {
    return "it threw a value that cannot be printed";
  }
}

/** The file whose top level is declaring a test, if the stack shows one. */
function declaringFile() {
  const { prepareStackTrace, stackTraceLimit } = Error;
  Object.assign(Error, { prepareStackTrace: (_, frames) => frames, stackTraceLimit: 50 });
  const frames = new Error().stack;
  Object.assign(Error, { prepareStackTrace, stackTraceLimit });
  let found;
  for (const frame of Array.isArray(frames) ? frames : []) {
    const file = frame.getFileName() || "";
    if (/^(node:)?internal\/modules\//.test(file)) return found;
    if (/^(\/|file:)/.test(file) && isTreeFile(file)) found = file;
  }
  return undefined;
}

/** The same as `TestId::part`. */
function idPart(title) {
  const line = title.split(WORKSPACE).join("<workspace>").replace(/\s+/g, " ").trim();
  const part = line.replace(/\[/g, "\\[").replace(/:(?=:)/g, ":\\");
  return part.replace(/[:\\]$/, "$& ") || "<anonymous>";
}

/** A compiled test runs from another folder, under another extension. */
function stem(file) {
  return basename(file).replace(/\.\w+$/, "");
}

/** The wanted tests of each file, by its stem. Unset if all are wanted. */
function readSelection() {
  let ids;
  try {
    ids = parse(readFileSync(join(EXCHANGE, "selection.json"), "utf8"));
  } catch (error) {
    return undefined;
  }
  const byFile = new Map();
  for (const id of ids) {
    const [, file, title, row] = /^(.*?)(?:::(.*?)(?:(?<!\\)\[(.*)\])?)?$/s.exec(id);
    if (!byFile.has(stem(file))) byFile.set(stem(file), []);
    byFile.get(stem(file)).push({ parts: title ? title.split("::") : [], row });
  }
  return byFile;
}

const selection = readSelection();

function fits(written, title) {
  const literal = (text) =>
    text.trim().replace(/[^\w\s]/g, (sign) => (sign > "~" ? sign : "\\" + sign));
  if (!written.includes(COMPUTED)) return written === title;
  return new RegExp(`^${written.split(COMPUTED).map(literal).join(".*")} ?$`).test(title);
}

function isFileSelected(file) {
  return !selection || selection.has(stem(file));
}

/** `mayHoldTests` is for a runner whose tests can declare others as they run. */
function isSelected(file, titles, mayHoldTests) {
  if (!selection) return true;
  const path = titles.map(idPart);
  const isMeant = ({ parts, row }, path) =>
    fits(parts[parts.length - 1], path[path.length - 1]) &&
    parts.every((part) => path.some((title) => fits(part, title))) &&
    (row === undefined || row === path.filter((title) => !parts.includes(title)).join(" > "));
  const isAbove = ({ parts, row }) =>
    path.every(
      (title) => parts.slice(0, -1).some((it) => fits(it, title)) || (row || "").includes(title),
    );
  return (selection.get(stem(file)) || []).some(
    (wanted) =>
      wanted.parts.length === 0 ||
      path.some((_, at) => isMeant(wanted, path.slice(0, at + 1))) ||
      (mayHoldTests && isAbove(wanted)),
  );
}

/** A test, or with `group` a suite or a whole file. Its last result is the one that stands. */
class Test {
  constructor(file, titles, { group = false, parent } = {}) {
    this.key = ++tests;
    const fields = { file: inWorkspace(file), titles: titles.map(String), group };
    emit("test", { key: this.key, parent: parent && parent.key, ...fields });
  }

  start() {
    running.add(this);
    emit("running", { key: this.key });
  }

  end(status, reason) {
    running.delete(this);
    this.status = status;
    emit("result", { key: this.key, status, reason });
  }

  fail(error) {
    this.end("failed", reasonOf(error));
  }

  /** For a test that a marker or the command leaves out. */
  decline() {
    running.delete(this);
    this.status = "skipped";
    emit("declined", { key: this.key });
  }
}

function failFile(file, error) {
  new Test(file, [], { group: true }).fail(error);
}

/** A set-up file may as well be the product's own, so only a telling name makes it the runner's. */
function runnerFiles(files) {
  for (const file of files.filter((it) => typeof it === "string" && isTreeFile(it))) {
    const path = inWorkspace(file);
    if (/test|spec|setup|teardown|jest|mocha/i.test(path)) emit("runner-file", { path });
  }
}

/** Notices the tree's own code getting the tree's own package from `node_modules`. */
function noteImport(importer, file) {
  const [, folder, name] = /^(.*\/node_modules)\/((?:@[^/]+\/)?[^/]+)\//.exec(file) || [];
  if (!name || !importer || !/^\//.test(importer) || !isTreeFile(importer)) return;
  for (let at = dirname(importer); isTreeFile(join(at, "x")); at = dirname(at)) {
    try {
      if (parse(readFileSync(join(at, "package.json"), "utf8")).name !== name) return;
      return installedCopies.set(name, folder);
    } catch (error) {
      if (at === dirname(at)) return;
    }
  }
}

module.exports = {
  Test,
  claim,
  declaringFile,
  emit,
  failFile,
  handOver: (runner) => (owner = runner),
  hasNoTest: () => tests === 0,
  inWorkspace,
  isIdle: () => running.size === 0,
  isFileSelected,
  isSelected,
  isUnclaimed,
  noteImport,
  owner: () => owner,
  reasonOf,
  runnerFiles,
  selects: selection !== undefined,
  shareWithWorkers,
};
