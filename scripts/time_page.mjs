#!/usr/bin/env node
// Times how long a page takes to open, and then a trial in it, in a new browser each time.
// Usage: scripts/time_page.mjs FILE. Needs the programs of .ci/install.

import { statSync } from "node:fs";
import { pathToFileURL } from "node:url";

import { launch } from "../tests/page/browser.mjs";

const ROUNDS = 5;
const file = process.argv[2];
const times = { page: [], trial: [] };
for (let round = 0; round < ROUNDS; round++) {
  const browser = await launch();
  const page = await browser.newPage();
  await page.goto(pathToFileURL(file).href);
  const [opened, clicked] = await page.evaluate(async () => {
    const drawn = () => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    await drawn();
    const opened = performance.now();
    const shown = new Promise((resolve) => addEventListener("hashchange", resolve));
    document.querySelector('a[href^="#trial/"]').click();
    await shown;
    await drawn();
    return [opened, performance.now() - opened];
  });
  times.page.push(opened);
  times.trial.push(clicked);
  await browser.close();
}
console.log(`${(statSync(file).size / 1e6).toFixed(1)} MB`);
for (const [name, taken] of Object.entries(times)) {
  const sorted = taken.map(Math.round).sort((one, other) => one - other);
  console.log(`${name}: median ${sorted[ROUNDS >> 1]} ms, from ${sorted[0]} to ${sorted.at(-1)}`);
}
