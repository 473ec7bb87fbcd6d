#!/usr/bin/env node
import { createProgram } from "../lib/cli/program.ts";
import { printable } from "../lib/cli/terminal.ts";

try {
  await createProgram().parseAsync();
} catch (error) {
  const lines = (error instanceof Error ? error.message : String(error)).split("\n");
  console.error(`billhook: ${lines.map(printable).join("\n")}`);
  process.exitCode = 1;
}
