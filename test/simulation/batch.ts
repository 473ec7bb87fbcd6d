// Some seeds of one scenario, one after another.
import { setImmediate as nextTurn } from "node:timers/promises";
import type { Rates } from "./world/faults.ts";
import type { Run, RunOptions } from "./world/scenario.ts";

const VIOLATIONS_SHOWN = 3;

export interface Batch {
  scenario: string;
  from: number;
  seeds: number;
}

export interface BatchResult {
  seeds: number;
  faults: number;
  failed: number;
  cpuMs: number;
  violations: string[];
}

export const loadScenario = (name: string): Promise<{ run: Run; SEEDS?: number }> => import(`./scenarios/${name}.ts`);

export async function playBatch({ scenario, from, seeds }: Batch, trace?: RunOptions["trace"]): Promise<BatchResult> {
  const { run } = await loadScenario(scenario);
  const result: BatchResult = { seeds, faults: 0, failed: 0, cpuMs: 0, violations: [] };
  const onFaults = (injected: Rates): void => {
    for (const count of Object.values(injected)) result.faults += count;
  };
  const cpuBefore = process.cpuUsage();
  for (let seed = from; seed < from + seeds; seed++) {
    const violations = await run(seed, { trace, onFaults }).catch((error) => [`it threw ${error.stack}`]);
    if (violations.length) result.failed++;
    for (const one of violations.slice(0, VIOLATIONS_SHOWN)) result.violations.push(`${scenario} seed ${seed}: ${one}`);
    await nextTurn();
  }
  const { user, system } = process.cpuUsage(cpuBefore);
  return { ...result, cpuMs: (user + system) / 1000 };
}
