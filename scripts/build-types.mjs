// Writes the declarations twice, because TypeScript takes a file's module format from the nearest package.json.
import { execSync } from "node:child_process";
import { cpSync, writeFileSync } from "node:fs";

execSync("tsc -p tsconfig.types.json", { stdio: ["ignore", process.stderr, process.stderr] });
cpSync("dist/types", "dist/types-cjs", { recursive: true });
writeFileSync("dist/types-cjs/package.json", JSON.stringify({ type: "commonjs" }));
