// The long simulation: `npm run simulate`. It plays each file in scenarios/, on every core.
//   --scenario NAME   only this one; may be repeated
//   --from SEED       the first seed (1)
//   --seeds COUNT     how many of each scenario (20,000, or the scenario's own `SEEDS`)
//   --jobs COUNT      how many processes (one for each core)
//   --trace           print every call, in one process
import { fork } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { availableParallelism } from "node:os";
import { fileURLToPath } from "node:url";
import { parseArgs } from "node:util";
import { type Batch, type BatchResult, loadScenario, playBatch } from "./batch.ts";

const DEFAULT_SEEDS = 20_000;
const BATCH_SEEDS = 50;
const REPORT_EVERY = 1000;

const { values } = parseArgs({
  options: {
    scenario: { type: "string", multiple: true },
    from: { type: "string", default: "1" },
    seeds: { type: "string" },
    jobs: { type: "string", default: String(availableParallelism()) },
    trace: { type: "boolean", default: false },
  },
});

function refuse(message: string): never {
  console.error(message);
  process.exit(2);
}

function countOf(option: "from" | "seeds" | "jobs"): number {
  const count = Number(values[option]);
  return Number.isSafeInteger(count) && count > 0 ? count : refuse(`--${option} must be a whole number above zero`);
}

function chosenScenarios(): string[] {
  const files = readdirSync(new URL("scenarios", import.meta.url));
  const known = files.filter((file) => /^[^.]+\.ts$/.test(file)).map((file) => file.replace(".ts", ""));
  const unknown = values.scenario?.find((name) => !known.includes(name));
  if (unknown !== undefined) refuse(`There is no scenario "${unknown}". There are: ${known.join(", ")}`);
  return values.scenario ?? known;
}

function batchesOf(scenario: string, from: number, seeds: number): Batch[] {
  return Array.from({ length: Math.ceil(seeds / BATCH_SEEDS) }, (_, n) => ({
    scenario,
    from: from + n * BATCH_SEEDS,
    seeds: Math.min(BATCH_SEEDS, seeds - n * BATCH_SEEDS),
  }));
}

/** Plays batches from the list, in a process of its own, until none is left. */
async function playInChild(batches: Batch[], onResult: (result: BatchResult) => void): Promise<void> {
  // A run's garbage dies young, so a large nursery saves most of the collector's work.
  const execArgv = [...process.execArgv, "--max-semi-space-size=128"];
  const child = fork(fileURLToPath(new URL("child.ts", import.meta.url)), { execArgv });
  const died = (): never => refuse("A process of the simulation died");
  child.on("exit", died);
  await once(child, "message");
  for (let batch = batches.shift(); batch; batch = batches.shift()) {
    child.send(batch);
    const [result] = await once(child, "message");
    onResult(result);
  }
  child.off("exit", died);
  child.disconnect();
}

async function play(scenario: string): Promise<void> {
  const seeds = values.seeds ? countOf("seeds") : ((await loadScenario(scenario)).SEEDS ?? DEFAULT_SEEDS);
  const batches = batchesOf(scenario, countOf("from"), seeds);
  const total = { seeds: 0, faults: 0, failed: 0, cpuMs: 0 };
  const onResult = (result: BatchResult): void => {
    for (const line of result.violations) console.log(line);
    const reportsBefore = Math.floor(total.seeds / REPORT_EVERY);
    for (const field of Object.keys(total)) total[field] += result[field];
    if (total.failed) process.exitCode = 1;
    if (total.seeds < seeds && Math.floor(total.seeds / REPORT_EVERY) === reportsBefore) return;
    const pace = `${(total.cpuMs / total.seeds).toFixed(0)} ms of CPU each`;
    console.log(`${scenario}: ${total.seeds} seeds (${pace}), ${total.faults} faults, ${total.failed} failed`);
  };
  const jobs = values.trace ? 1 : Math.min(countOf("jobs"), batches.length);
  if (jobs > 1) await Promise.all(Array.from({ length: jobs }, () => playInChild(batches, onResult)));
  else for (const batch of batches) onResult(await playBatch(batch, values.trace ? console.log : undefined));
}

for (const scenario of chosenScenarios()) await play(scenario);
