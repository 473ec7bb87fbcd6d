// The long simulation: `npm run simulate`. With `-- --from SEED --seeds 1 --trace`, every call of one run.
import { setImmediate as nextTurn } from "node:timers/promises";
import { parseArgs } from "node:util";
import { simulate } from "./simulate.ts";

const { values } = parseArgs({
  options: {
    from: { type: "string", default: "1" },
    seeds: { type: "string", default: "20000" },
    trace: { type: "boolean", default: false },
  },
});
const [from, seeds] = [Number(values.from), Number(values.seeds)];
if (!Number.isSafeInteger(from) || !Number.isSafeInteger(seeds) || seeds < 1) {
  console.error("--from must be a whole number, and --seeds one above zero");
  process.exit(2);
}

const startedAt = performance.now();
const totals = { failed: 0, faults: 0, events: 0 };
for (let done = 1; done <= seeds; done++) {
  const seed = from + done - 1;
  const { violations, injected, events } = await simulate(seed, values.trace ? { trace: console.log } : {});
  totals.events += events.length;
  for (const count of Object.values(injected)) totals.faults += count;
  if (violations.length) totals.failed++;
  for (const { rule, detail } of violations.slice(0, 3)) console.log(`seed ${seed} breaks "${rule}": ${detail}`);
  if (done % 1000 === 0 || done === seeds) {
    const pace = `${((performance.now() - startedAt) / done).toFixed(0)} ms each`;
    console.log(`${done} seeds (${pace}), ${totals.events} events, ${totals.faults} faults, ${totals.failed} failed`);
  }
  await nextTurn();
}
process.exitCode = totals.failed ? 1 : 0;
