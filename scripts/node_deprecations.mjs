// Writes the table of deprecated names in Node's standard library, from @types/node.
// It installs what it reads into a temporary folder, with npm.
//
// Usage: node scripts/node_deprecations.mjs > src/syntax/javascript/deprecated.tsv

import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { createRequire } from "node:module";
import os from "node:os";
import path from "node:path";

const TYPESCRIPT = "5.9.3";
// Oldest first. The older ones date the tags, and hold the names that have since been removed.
const RELEASES = ["14.18.63", "16.18.126", "18.19.130", "20.19.43", "22.20.8", "24.19.5", "26.6.12"];
const GLOBALS = ["Buffer", "require"];
const MAX_DEPTH = 2;
const MAX_ARGUMENTS = 6;

function install(folder) {
  const aliases = RELEASES.map((release) => `node-${release}@npm:@types/node@${release}`);
  const options = ["--ignore-scripts", "--prefix", folder];
  execFileSync("npm", ["install", ...options, `typescript@${TYPESCRIPT}`, ...aliases]);
  return createRequire(path.join(folder, "index.js"))("typescript");
}

/** Every name that a program can reach, with its tag's text, or null if it has none. */
function readRelease(ts, folder) {
  const program = ts.createProgram([path.join(folder, "index.d.ts")], { types: [] });
  const checker = program.getTypeChecker();
  const names = new Map();
  const isNodes = (declaration) => declaration.getSourceFile().fileName.startsWith(folder);
  // An overload with no comment of its own goes by that of the one before it.
  const documented = (declaration) => {
    const overloads = declaration.symbol?.declarations ?? [];
    const earlier = overloads.slice(0, overloads.indexOf(declaration) + 1);
    return (declaration.parameters && earlier.findLast((it) => it.jsDoc)) || declaration;
  };
  const tagOf = (declaration) => {
    const tag = declaration && ts.getJSDocDeprecatedTag(documented(declaration));
    return tag ? (ts.getTextOfJSDocComment(tag.comment) ?? "") : null;
  };
  const commonTag = (declarations) => {
    const tags = declarations.map(tagOf);
    return tags.length === 0 || tags.includes(null) ? null : [...new Set(tags)].join(" ");
  };

  function addArities(name, overloads) {
    const isOptional = (it) => it.questionToken || it.dotDotDotToken;
    for (let count = 0; count <= MAX_ARGUMENTS; count++) {
      const fits = ({ parameters }) =>
        parameters.filter((it) => !isOptional(it)).length <= count &&
        (count <= parameters.length || parameters.some((it) => it.dotDotDotToken));
      names.set(`${name}(${Array(count).fill("_").join(", ")})`, commonTag(overloads.filter(fits)));
    }
  }

  function add(name, symbol, depth) {
    const target = symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
    const declarations = (target.declarations ?? []).filter(isNodes);
    // A deprecated type has no effect on the running program.
    if (!(target.flags & ts.SymbolFlags.Value) || declarations.length === 0) return;
    const overloads = declarations.filter((it) => it.parameters);
    const tag = commonTag(overloads.length > 0 ? overloads : declarations);
    names.set(name, tag);
    if (tag !== null) return;
    addArities(name, overloads);
    const type = checker.getTypeOfSymbol(target);
    const constructors = type.getConstructSignatures();
    names.set(`new ${name}`, commonTag(constructors.map((it) => it.declaration)));
    if (depth === MAX_DEPTH) return;
    // Modules export themselves, and each level would repeat the one above.
    const isNew = (it) => /^[a-z]\w*$/i.test(it.name) && !name.split(/[./]/).includes(it.name);
    for (const member of type.getProperties().filter(isNew)) {
      if (member.name === "prototype" || member.name === "default") continue;
      add(`${name}.${member.name}`, member, depth + 1);
    }
    for (const member of constructors[0]?.getReturnType().getProperties().filter(isNew) ?? []) {
      add(`${name}.prototype.${member.name}`, member, MAX_DEPTH);
    }
  }

  for (const module of checker.getAmbientModules()) {
    const name = module.name.replaceAll('"', "").replace("node:", "");
    const declarations = module.declarations.filter(isNodes);
    const whole = module.exports.get("export=") ?? module;
    if (declarations.length > 0) add(name, whole, 0);
  }
  for (const name of GLOBALS) {
    const symbol = checker.resolveName(name, undefined, ts.SymbolFlags.Value, false);
    if (symbol) add(name, symbol, 1);
  }
  return names;
}

function advice(tag, isRemoved) {
  const text = tag
    .replace(/\{@link\s+([^}\s]+)[^}]*\}/g, "`$1`")
    .replace(/\[([^\]]+)\]\(http[^)]*\)/g, "$1")
    .replace(/<\/?a\b[^>]*>/g, "")
    .replace(/(deprecated )?since:?\s+v?[\d.]+(,\s*v[\d.]+)*\s*[-.,]?/gi, "")
    .replace(/^deprecated\.?$/i, "")
    .replace(/\s+/g, " ")
    .trim();
  const sentences = text.split(/(?<=\.) (?=[A-Z])/).filter((it) => it !== "");
  const kept = sentences.filter((it, at) => at === 0 || /\buse\b/i.test(it));
  const tidy = (it) => it[0].toUpperCase() + it.slice(1).replace(/\.?$/, ".");
  return [...(isRemoved ? ["Removed from later versions."] : []), ...kept.map(tidy)].join(" ");
}

function rows(releases) {
  const newest = releases.at(-1).names;
  const found = new Map();
  for (const { major, names } of releases) {
    for (const [name, tag] of names) {
      if (tag === null) {
        found.delete(name);
        continue;
      }
      const stated = /since:?\s+v?(\d+\.\d+)/i.exec(tag)?.[1];
      found.set(name, { since: stated ?? found.get(name)?.since ?? major, tag });
    }
  }
  const isImplied = (name) => {
    const plain = name.replace("new ", "");
    return [...plain.matchAll(/[.(]|$/g)].some(({ index }) => {
      const outer = plain.slice(0, index);
      return outer !== name && found.has(outer);
    });
  };
  return [...found]
    .filter(([name]) => !isImplied(name))
    .map(([name, { since, tag }]) => {
      // `20` as a target must not fall short of `20.0`.
      const version = since.replace(/\.0$/, "");
      const words = advice(tag, !newest.has(name));
      return `${name}\t${version}\t${`Deprecated since Node ${version}. ${words}`.trim()}`;
    })
    .sort();
}

const folder = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "node-deprecations-")));
try {
  const ts = install(folder);
  const place = (release) => path.join(folder, "node_modules", `node-${release}`);
  const releases = RELEASES.map((release) => ({
    major: release.split(".")[0],
    names: readRelease(ts, place(release)),
  }));
  const licence = fs.readFileSync(path.join(place(RELEASES.at(-1)), "LICENSE"), "utf8");
  const header = [
    "Deprecated names in Node's standard library: name, first version, advice.",
    "Generated by scripts/node_deprecations.mjs. Do not edit.",
    "",
    `Derived from @types/node ${RELEASES.join(", ")}`,
    "(https://github.com/DefinitelyTyped/DefinitelyTyped), under this licence:",
    "",
    ...licence.trim().split("\n"),
  ];
  console.log([...header.map((line) => `# ${line.trim()}`.trim()), ...rows(releases)].join("\n"));
} finally {
  fs.rmSync(folder, { recursive: true });
}
