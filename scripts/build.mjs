// Builds everything that is run or shipped into dist/.
import { rmSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { buildConsole } from "./build-console.mjs";
import { buildLambdas } from "./build-lambdas.mjs";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
rmSync("dist", { recursive: true, force: true });

const LIBRARIES = {
  index: "lib/index.ts",
  cdk: "lib/stack/index.ts",
  sdk: "lib/sdk/index.ts",
  testing: "lib/testing/index.ts",
};

/** @type {import("esbuild").BuildOptions} */
const common = {
  outdir: "dist",
  bundle: true,
  platform: "node",
  target: "node20",
  packages: "external",
  logLevel: "warning",
};

const modules = build({
  ...common,
  entryPoints: { cli: "bin/billhook.ts", ...LIBRARIES },
  format: "esm",
  splitting: true,
  // Read only when an error is logged.
  sourcemap: "external",
  sourcesContent: false,
});

const commonJs = Object.entries(LIBRARIES).map(([name, entry]) =>
  build({
    ...common,
    entryPoints: { [name]: entry },
    format: "cjs",
    outExtension: { ".js": ".cjs" },
    // Jest refuses `import()` unless it is run with a flag.
    supported: { "dynamic-import": false },
    // The package offers this file to `require` only under its own name.
    alias: { "zod/v4/locales/en.js": "zod/v4/locales/en.cjs" },
    define: { "import.meta.url": "importMetaUrl" },
    // The SDK must import nothing of Node's.
    inject: name === "sdk" ? [] : ["scripts/import-meta-url.mjs"],
  }),
);

await Promise.all([modules, ...commonJs, buildLambdas(), buildConsole()]);

writeFileSync("dist/.built", "");
