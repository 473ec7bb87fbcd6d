// Installs and builds whatever is missing or stale, so that a fresh clone needs only Node.
import { execSync } from "node:child_process";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));

/** @type {(path: string) => number} */
const modified = (path) => statSync(join(root, path), { throwIfNoEntry: false })?.mtimeMs ?? 0;

/** @type {(command: string) => void} */
const run = (command) => void execSync(command, { cwd: root, stdio: ["ignore", process.stderr, process.stderr] });

if (modified("node_modules/.package-lock.json") < modified("package-lock.json")) {
  run("npm install --include=dev --no-save --ignore-scripts --no-audit --no-fund");
}

const sources = ["bin", "lambdas", "lib", "scripts"].flatMap((folder) =>
  readdirSync(join(root, folder), { recursive: true, encoding: "utf8" }).map((file) => join(folder, file)),
);
if (modified("dist/.built") < Math.max(...[...sources, "package-lock.json"].map(modified))) {
  run("node scripts/build.mjs");
}
