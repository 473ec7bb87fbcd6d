// Reads opening balances from the CSV that a spreadsheet saves.
import { parse } from "csv-parse/sync";

export interface BalanceRow {
  /** Where it is in the file. */
  place: string;
  balance: unknown;
}

interface Line {
  record: string[];
  info: { lines: number };
}

const COLUMNS = ["customerId", "key", "credits"];

/** A spreadsheet that parts its cells with semicolons writes 1.000,00 for 1,000.00. With tabs it may be either. */
const THOUSANDS_BY_DELIMITER = { ",": ",", ";": ".", "\t": "" } as const;

type Delimiter = keyof typeof THOUSANDS_BY_DELIMITER;

const bare = (heading: string): string => heading.toLowerCase().replace(/[\s_-]/g, "");

const isHeading = ({ record }: Line): boolean => COLUMNS.every((name) => record.map(bare).includes(bare(name)));

function linesOf(bytes: Buffer, delimiter: Delimiter, skipsErrors: boolean): Line[] {
  const leniency = { relax_column_count: true, skip_records_with_empty_values: true, skip_empty_lines: true };
  const options = { ...leniency, delimiter, bom: true, info: true, trim: true, record_delimiter: ["\r\n", "\n", "\r"] };
  return parse(bytes, {
    ...options,
    relax_quotes: skipsErrors,
    skip_records_with_error: skipsErrors,
  }) as unknown as Line[];
}

function creditsOf(cell: string, delimiter: Delimiter, place: string): number {
  const unspaced = cell.replace(/(?<=\d)[\s'’](?=\d{3})/g, "");
  const whole = unspaced.replace(/[.,]00?$/, "");
  if (/^\d+$/.test(whole)) return Number(whole);
  const [, separator] = /^[1-9]\d{0,2}([.,])\d{3}(?:\1\d{3})*$/.exec(whole) ?? [];
  const fix = "Format the column as whole numbers with no thousands separator";
  if (!separator) throw new Error(`${place}: credits is ${JSON.stringify(cell)}, which is not a whole number. ${fix}`);
  const groups = whole.split(separator);
  const isPlain = groups.length > 2 || whole !== unspaced || separator === THOUSANDS_BY_DELIMITER[delimiter];
  if (isPlain) return Number(groups.join(""));
  throw new Error(`${place}: credits is ${cell}, which may be ${groups.join("")} or a fraction. ${fix}`);
}

function checkedId(cell: string, place: string): string {
  if (/^\d(?:[.,]\d+)?E\+\d+$/.test(cell)) {
    throw new Error(
      `${place}: the spreadsheet has rounded the id to ${cell}. Format the column as text, and enter it again`,
    );
  }
  if (/^(grand |sub)?totals?:?$/i.test(cell)) throw new Error(`${place} is a total, and no customer. Remove that row`);
  if (cell.includes("\ufffd")) throw new Error(`${place}: the id is not in UTF-8. Save the file as "CSV UTF-8"`);
  return cell;
}

/** Other columns, and whatever stands above the headings, are passed over. */
export function readBalancesCsv(bytes: Buffer): BalanceRow[] {
  const delimiters = Object.keys(THOUSANDS_BY_DELIMITER) as Delimiter[];
  const delimiter = delimiters.find((each) => linesOf(bytes, each, true).some(isHeading));
  if (!delimiter) throw new Error(`No row has the headings ${COLUMNS.join(", ")}`);
  const lines = linesOf(bytes, delimiter, false);
  const start = lines.findIndex(isHeading);
  const headings = (lines[start] as Line).record.map(bare);
  const doubled = COLUMNS.find((name) => headings.indexOf(bare(name)) !== headings.lastIndexOf(bare(name)));
  if (doubled) throw new Error(`Two columns have the heading ${doubled}`);
  if (start === lines.length - 1) throw new Error("There are no rows under the headings");

  return lines.slice(start + 1).map(({ record, info }) => {
    const place = `line ${info.lines}`;
    if (record.slice(headings.length).some(Boolean)) throw new Error(`${place} has more cells than there are headings`);
    const [id = "", key = "", credits = ""] = COLUMNS.map((name) => record[headings.indexOf(bare(name))]?.trim());
    return { place, balance: { customerId: checkedId(id, place), key, credits: creditsOf(credits, delimiter, place) } };
  });
}
