#!/usr/bin/env node
// Runs the demo, and saves the top of its page as the README's picture.
// Usage: scripts/screenshot_page.mjs [ARENA]. Needs the programs of .ci/install.

import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";

import { launch } from "../tests/page/browser.mjs";

const root = join(import.meta.dirname, "..");
const arena = process.argv[2] ?? join(root, "target/debug/arena");
const scratch = mkdtempSync(join(tmpdir(), "arena-"));
const browser = await launch();
try {
  execFileSync(arena, ["run", join(root, "tasks/demo.yaml"), "--out", join(scratch, "run")]);
  const page = await browser.newPage({ viewport: { width: 1120, height: 1000 }, deviceScaleFactor: 1.5 });
  await page.goto(pathToFileURL(join(scratch, "run/report.html")).href);
  const { y, height } = await page.locator(".caution").boundingBox();
  const clip = { x: 0, y: 0, width: 1120, height: y + height + 3 };
  await page.screenshot({ path: join(root, "docs/page.png"), fullPage: true, clip });
} finally {
  await browser.close();
  rmSync(scratch, { recursive: true });
}
