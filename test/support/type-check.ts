import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));

/** Checks each text as a module of its own, with the project's settings, and gives the compiler's errors. */
export function typeErrors(modules: Record<string, string>): string[] {
  mkdirSync(join(ROOT, ".cache"), { recursive: true });
  const folder = mkdtempSync(join(ROOT, ".cache", "types-"));
  try {
    for (const [name, code] of Object.entries(modules)) writeFileSync(join(folder, name), code);
    // The features declare their tasks by augmenting the engine, which does not compile without them.
    const include = ["*.ts", "../../lib/api/features.ts"];
    const config = { extends: "../../tsconfig.json", compilerOptions: { moduleDetection: "force" }, include };
    writeFileSync(join(folder, "tsconfig.json"), JSON.stringify(config));
    const tsc = join(ROOT, "node_modules/typescript/bin/tsc");
    const run = spawnSync(process.execPath, [tsc, "--pretty", "false"], { cwd: folder, encoding: "utf8" });
    return run.status === 0 ? [] : `${run.stdout}${run.stderr}`.trim().split(/\n(?=\S)/);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
