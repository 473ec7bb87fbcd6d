// `billhook export`: a file for each kind of row, written a page at a time.

import { createWriteStream, existsSync } from "node:fs";
import { mkdir, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { stringify } from "csv-stringify/sync";
import { COLUMNS, type ExportKind } from "../../features/export/columns.ts";
import { counted, numberText } from "../../features/operations/wording.ts";
import type { Api } from "../common/api-client.ts";
import { aligned, show, withProgress } from "../common/output.ts";
import { pagesOf } from "../common/pages.ts";

export interface ExportOptions {
  to: string;
  format: "csv" | "jsonl";
  overwrite?: boolean;
  json?: boolean;
}

type Row = Record<string, unknown>;

interface Format {
  heading(columns: string[]): string;
  lines(rows: Row[], columns: string[]): string;
}

/** A spreadsheet would read these as numbers, and drop their zeros or their last digits. */
const CHANGED_AS_A_NUMBER = /^(0\d+|\d{16,}|\d+e\d+)$/i;

const CELLS = {
  boolean: String,
  string: (text: string): string => (CHANGED_AS_A_NUMBER.test(text) ? `'${text}` : text),
};

const FORMATS: Record<ExportOptions["format"], Format> = {
  csv: {
    // Excel needs the byte order mark to read UTF-8.
    heading: (columns) => stringify([columns], { bom: true }),
    lines: (rows, columns) => stringify(rows, { columns, cast: CELLS, escape_formulas: true, quoted_match: /[\r\t;]/ }),
  },
  jsonl: {
    heading: () => "",
    lines: (rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join(""),
  },
};

/** The file has its name only once it is whole. It gives the number of rows. */
async function exportKind(api: Api, kind: ExportKind, format: Format, file: string): Promise<number> {
  let count = 0;

  async function* text(say: (progress: string) => void): AsyncGenerator<string> {
    yield format.heading(COLUMNS[kind]);
    const pages = pagesOf(
      (cursor) => api("GET /v1/export/:kind", { kind, cursor }),
      (page) => page.nextCursor,
    );
    for await (const { rows } of pages) {
      count += rows.length;
      say(`${kind}: ${numberText(count)} rows so far`);
      yield format.lines(rows, COLUMNS[kind]);
    }
  }

  const partial = `${file}.partial`;
  try {
    await withProgress((say) => pipeline(text(say), createWriteStream(partial, { mode: 0o600 })));
    await rename(partial, file);
    return count;
  } finally {
    await rm(partial, { force: true });
  }
}

export async function runExport(api: Api, options: ExportOptions, kinds: ExportKind[]): Promise<void> {
  const fileOf = (kind: ExportKind): string => join(options.to, `${kind}.${options.format}`);
  const existing = kinds.map(fileOf).find((file) => existsSync(file));
  if (existing && !options.overwrite)
    throw new Error(`${existing} exists. Add --overwrite, or name another folder with --to.`);
  await mkdir(options.to, { recursive: true });
  const files: { kind: ExportKind; file: string; rows: number }[] = [];
  for (const kind of new Set(kinds)) {
    const file = fileOf(kind);
    files.push({ kind, file, rows: await exportKind(api, kind, FORMATS[options.format], file) });
  }
  show(options, { files }, () => aligned(files.map(({ file, rows }) => [file, counted(rows, "row")])));
}
