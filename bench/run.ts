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

const PAGE = new URL("../docs/performance.md", import.meta.url);

const SECTIONS: Record<string, Section> = {
  bill,
  "round-trips": roundTrips,
  "cold-start": coldStart,
  throughput,
  scale,
  order,
  operations,
};

function publish(name: string, lines: readonly string[]): void {
  const block = new RegExp(`(?<=<!-- bench ${name} -->\n)[^]*?(?=<!-- end -->)`);
  const page = readFileSync(PAGE, "utf8");
  if (!block.test(page)) throw new Error(`docs/performance.md has no place for ${name}.`);
  writeFileSync(
    PAGE,
    page.replace(block, () => `\n${lines.join("\n")}\n\n`),
  );
}

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(SECTIONS);
const unknown = names.find((name) => !Object.hasOwn(SECTIONS, name));
if (unknown !== undefined) {
  console.error(`There is no section "${unknown}". Choose from ${Object.keys(SECTIONS).join(", ")}.`);
  process.exit(1);
}
for (const name of names) {
  console.error(`Measuring ${name}...`);
  const lines = await (SECTIONS[name] as Section)();
  console.log(`\n${lines.join("\n")}\n`);
  publish(name, lines);
}
