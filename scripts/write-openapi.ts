import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { openApiDocument } from "../lib/api/openapi.ts";

const DOCUMENT = "docs/openapi.json";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
writeFileSync(DOCUMENT, JSON.stringify(openApiDocument()));
execFileSync(process.execPath, ["node_modules/@biomejs/biome/bin/biome", "format", "--write", DOCUMENT]);
