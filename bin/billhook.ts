#!/usr/bin/env node
import { run } from "../lib/cli/program.ts";

await run(process.argv.slice(2));
