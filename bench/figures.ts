// How a section states its figures.
import { cpus, totalmem } from "node:os";

/** Measures something, and gives the lines of Markdown that report it. */
export type Section = () => Promise<string[]>;

export const median = (values: readonly number[]): number =>
  values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] as number;

export const figure = (value: number, digits = 0): string =>
  value.toLocaleString("en-US", { minimumFractionDigits: digits, maximumFractionDigits: digits });

export const dollars = (value: number): string => `$${figure(value, 2)}`;

export const ratio = (value: number, baseline: number): string => `${figure(value / baseline, 2)}×`;

/** The first column is text, and the others are figures. */
export function table(headings: readonly string[], rows: readonly (readonly string[])[]): string[] {
  const line = (cells: readonly string[]): string => `| ${cells.join(" | ")} |`;
  return [line(headings), line(headings.map((_, n) => (n ? "--:" : "---"))), ...rows.map(line)];
}

export function machine(node: string = process.version): string {
  const memory = `${figure(totalmem() / 2 ** 30)} GiB`;
  return `Measured on ${cpus().length} cores of ${cpus()[0]?.model}, ${memory}, ${process.platform}, Node ${node.slice(1)}.`;
}

/** Takes each measure `rounds` times, in turns, so that a change in the machine's load falls on all alike. */
export async function inTurns<Name extends string, Result>(
  rounds: number,
  measures: Record<Name, () => Promise<Result>>,
): Promise<Record<Name, Result[]>> {
  const names = Object.keys(measures) as Name[];
  const results = Object.fromEntries(names.map((name) => [name, [] as Result[]])) as Record<Name, Result[]>;
  for (let round = 0; round < rounds; round++) for (const name of names) results[name].push(await measures[name]());
  return results;
}

/** Times work by name. */
export class Stopwatch {
  readonly #times = new Map<string, number[]>();

  async time<Result>(name: string, work: () => Promise<Result>): Promise<Result> {
    const startedAt = performance.now();
    const result = await work();
    this.#times.set(name, [...(this.#times.get(name) ?? []), performance.now() - startedAt]);
    return result;
  }

  /** In milliseconds. */
  medians(): Map<string, number> {
    return new Map([...this.#times].map(([name, times]) => [name, median(times)]));
  }
}
