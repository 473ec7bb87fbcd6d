// Builds the console's page into dist/console, where its server reads it.
import { build } from "esbuild";

/** @type {() => Promise<void>} */
export async function buildConsole() {
  await build({
    entryPoints: ["index.html", "app.tsx", "app.css", "icon.svg"].map((name) => `lib/console/page/${name}`),
    loader: { ".html": "copy", ".svg": "copy" },
    outdir: "dist/console",
    bundle: true,
    minify: true,
    format: "esm",
    target: "es2022",
    logLevel: "warning",
  });
}
