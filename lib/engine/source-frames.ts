// Turns a stack's places in a bundle into lines of our source. A map is read only once an error needs it, because
// Node's own --enable-source-maps reads it at every cold start.
import { existsSync, readFileSync } from "node:fs";
import { SourceMap } from "node:module";
import { fileURLToPath } from "node:url";

const FRAME = /^\s+at (?:.*? \(|async )?(?<file>.+?):(?<line>\d+):(?<column>\d+)\)?$/;

const maps = new Map<string, SourceMap | null>();

/** Null for a file that is not a bundle. */
function mapOf(file: string): SourceMap | null {
  if (!maps.has(file)) {
    const path = `${file.startsWith("file:") ? fileURLToPath(file) : file}.map`;
    maps.set(file, existsSync(path) ? new SourceMap(JSON.parse(readFileSync(path, "utf8"))) : null);
  }
  return maps.get(file) ?? null;
}

function placeInSource(file: string, line: number, column: number): string {
  const origin = mapOf(file)?.findOrigin(line, column);
  if (!origin || !("fileName" in origin)) return `${file}:${line}:${column}`;
  return `${origin.fileName.replace(/^(\.\.\/)+/, "")}:${origin.lineNumber}:${origin.columnNumber}`;
}

/** Innermost first, such as `lib/engine/commit.ts:61:5`. They hold nothing of the error's message. */
export function sourceFrames(error: unknown): string[] {
  if (!(error instanceof Error && error.stack)) return [];
  const linesOfMessage = error.message.split("\n").length;
  return error.stack
    .split("\n")
    .slice(linesOfMessage)
    .flatMap((frame) => {
      const { file, line, column } = FRAME.exec(frame)?.groups ?? {};
      return file ? [placeInSource(file, Number(line), Number(column))] : [];
    });
}
