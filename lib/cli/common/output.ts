// What commands print. Results go to stdout, and whatever is said on the way goes to stderr.
import { createInterface } from "node:readline/promises";
import { printable } from "./terminal.ts";

export type Cell = string | number | boolean | null | undefined;

/** For each heading, how to get its cell from a row. */
export type Columns<Row> = Record<string, (row: Row) => Cell>;

const PROGRESS_EVERY_MS = 5000;

const asText = (lines: readonly string[]): string => lines.map((line) => `${printable(line)}\n`).join("");

export function print(...lines: string[]): void {
  process.stdout.write(asText(lines));
}

export function note(...lines: string[]): void {
  process.stderr.write(asText(lines));
}

/** Lines whose cells are padded into columns. */
export function aligned(rows: readonly (readonly Cell[])[]): string[] {
  const cells = rows.map((row) => row.map((cell) => printable(String(cell ?? "-"))));
  const widths: number[] = [];
  for (const row of cells) for (const [n, cell] of row.entries()) widths[n] = Math.max(widths[n] ?? 0, cell.length);
  return cells.map((row) => row.map((cell, n) => (n < row.length - 1 ? cell.padEnd(widths[n] ?? 0) : cell)).join("  "));
}

export const indented = (lines: readonly string[]): string[] => lines.map((line) => `  ${line}`);

export const section = (title: string, lines: readonly string[]): string[] =>
  lines.length ? ["", title, ...indented(lines)] : [];

/** At most `most` of the lines, and then where to find the rest. */
export const abridged = (lines: string[], most: number): string[] =>
  lines.length > most ? [...lines.slice(0, most), `and ${lines.length - most} more, in --json`] : lines;

export function table<Row>(rows: readonly Row[], columns: Columns<Row>, whenEmpty = "None."): string[] {
  if (!rows.length) return [whenEmpty];
  const headings = Object.keys(columns).map((heading) => heading.toUpperCase());
  return aligned([headings, ...rows.map((row) => Object.values(columns).map((cellOf) => cellOf(row)))]);
}

/**
 * Prints `value` as JSON under `--json`, and else the lines that `describe` makes of it. `printable` escapes as JSON
 * does, so a script reads back the same value.
 */
export function show<Value>({ json }: { json?: boolean }, value: Value, describe: (value: Value) => string[]): void {
  process.stdout.write(asText(json ? JSON.stringify(value, null, 2).split("\n") : describe(value)));
}

/** `say` shows one line, which a terminal rewrites and which goes at the end. A log gets a line every few seconds. */
export async function withProgress<Result>(
  work: (say: (progress: string) => void) => Promise<Result>,
): Promise<Result> {
  const { stderr } = process;
  let loggedAt = Number.NEGATIVE_INFINITY;

  function rewrite(text: string): void {
    const line = printable(text).slice(0, (stderr.columns || 80) - 1);
    stderr.write(`\r\u001b[K${line}`);
  }

  function log(text: string): void {
    if (performance.now() - loggedAt < PROGRESS_EVERY_MS) return;
    loggedAt = performance.now();
    note(text);
  }

  return stderr.isTTY ? work(rewrite).finally(() => rewrite("")) : work(log);
}

/** Returns only if the user agrees, at the prompt or with `--yes`. */
export async function confirm({ yes }: { yes?: boolean }, question: string): Promise<void> {
  if (yes) return;
  if (!process.stdin.isTTY) throw new Error(`${question}\nThere is no terminal to answer on. Add --yes to go ahead.`);
  const prompt = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await prompt.question(`${printable(question)} [y/N] `).finally(() => prompt.close());
  if (!/^y(es)?$/i.test(answer.trim())) throw new Error("Nothing was changed.");
}
