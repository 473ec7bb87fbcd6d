// `npm run bench [-- SECTION...]`: measures, and writes the figures into docs/performance.md.
import { readFileSync, writeFileSync } from "node:fs";
import { bill } from "./aws/bill.ts";
import { coldStart } from "./aws/cold-start.ts";
import { roundTrips } from "./aws/round-trips.ts";
import type { Section } from "./figures.ts";
import { scale } from "./local/scale.ts";
import { throughput } from "./local/throughput.ts";
import { operations } from "./operations/timings.ts";
import { order } from "./order.ts";
import { sizes } from "./sizes.ts";
import { targetsTable } from "./targets.ts";
import { spendBills } from "./usage/bills.ts";
import { contention } from "./usage/contention.ts";

const PAGE = new URL("../docs/performance.md", import.meta.url);

const SECTIONS: Record<string, Section> = {
  bill,
  spends: spendBills,
  contention,
  "round-trips": roundTrips,
  "cold-start": coldStart,
  throughput,
  scale,
  order,
  operations,
  sizes,
};

const blockOf = (name: string): RegExp => new RegExp(`(?<=<!-- bench ${name} -->\n)[^]*?(?=<!-- end -->)`);

function published(name: string): string[] {
  const [block] = blockOf(name).exec(readFileSync(PAGE, "utf8")) ?? [];
  if (block === undefined) throw new Error(`docs/performance.md has no place for ${name}.`);
  return block.split("\n");
}

function publish(name: string, lines: readonly string[]): void {
  const text = `\n${lines.join("\n")}\n`;
  console.log(text);
  writeFileSync(
    PAGE,
    readFileSync(PAGE, "utf8").replace(blockOf(name), () => `${text}\n`),
  );
}

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(SECTIONS);
const unknown = names.find((name) => !Object.hasOwn(SECTIONS, name));
if (unknown !== undefined) {
  console.error(`There is no section "${unknown}". Choose from ${Object.keys(SECTIONS).join(", ")}.`);
  process.exit(1);
}
// A page with no place for a section fails now, and not after minutes of measuring.
for (const name of names) published(name);
for (const name of names) {
  console.error(`Measuring ${name}...`);
  publish(name, await (SECTIONS[name] as Section)());
}
publish("targets", targetsTable(published("targets")));
