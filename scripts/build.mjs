// Builds everything that is run or shipped into dist/.
import { rmSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { buildConsole } from "./build-console.mjs";
import { buildLambdas } from "./build-lambdas.mjs";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
rmSync("dist", { recursive: true, force: true });

await build({
  entryPoints: {
    cli: "bin/billhook.ts",
    index: "lib/index.ts",
    cdk: "lib/stack/index.ts",
    sdk: "lib/sdk/index.ts",
    testing: "lib/testing/index.ts",
  },
  outdir: "dist",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20",
  packages: "external",
  logLevel: "warning",
});

await Promise.all([buildLambdas(), buildConsole()]);

writeFileSync("dist/.built", "");
