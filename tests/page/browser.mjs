// Starts the Chromium on the PATH through the playwright-core on the PATH, which `.ci/install` provides.

import { existsSync, realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { delimiter, dirname, join } from "node:path";

function onPath(name) {
  const found = process.env.PATH.split(delimiter).map((folder) => join(folder, name)).find(existsSync);
  if (!found) throw new Error(`${name} is not on the PATH. .ci/install gets it, and prints the folders to add.`);
  return found;
}

export function launch() {
  const { chromium } = createRequire(import.meta.url)(dirname(realpathSync(onPath("playwright-core"))));
  return chromium.launch({ executablePath: onPath("chromium"), args: ["--disable-gpu", "--disable-quic"] });
}
