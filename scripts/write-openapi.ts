// Writes what the manual says of each route: docs/openapi.json, and the tables in docs/api.md.
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { openApiDocument } from "../lib/api/openapi.ts";
import { withRouteTables } from "../lib/api/reference.ts";

const DOCUMENT = "docs/openapi.json";
const PAGE = "docs/api.md";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
writeFileSync(PAGE, withRouteTables(readFileSync(PAGE, "utf8")));
writeFileSync(DOCUMENT, JSON.stringify(openApiDocument()));
execFileSync(process.execPath, ["node_modules/@biomejs/biome/bin/biome", "format", "--write", DOCUMENT]);
