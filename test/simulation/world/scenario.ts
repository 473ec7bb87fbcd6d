// What every scenario shares: a world made from a seed, and a list of what went wrong in it.
import { isDeepStrictEqual } from "node:util";
import { DAY_MS } from "../../../lib/billing/common/time.ts";
import { Callers } from "../callers.ts";
import { Cloud, type CloudOptions, type Parts } from "./cloud.ts";
import { Dice, withEntropy } from "./dice.ts";
import { chooseRates, Faults, type Rates } from "./faults.ts";
import { Loop } from "./loop.ts";
import type { World } from "./worker.ts";

/** Far from the start of a month, so that no meter resets during a short run. */
export const START = Date.UTC(2027, 0, 15);

export interface RunOptions {
  /** Takes a line for each call. */
  trace?: ((line: string) => void) | undefined;
  /** Counts the faults that were injected. */
  onFaults?: (injected: Rates) => void;
  parts?: Partial<Parts>;
}

/** Gives the violations. */
export type Run = (seed: number, options?: RunOptions) => Promise<string[]>;

/** One run. It begins at `START`, with no faults. */
export class Simulation implements World {
  readonly loop = new Loop(START);
  readonly dice: Dice;
  readonly faults: Faults;
  readonly trace: RunOptions["trace"];
  readonly violations: string[] = [];
  readonly #parts: RunOptions["parts"];

  constructor(dice: Dice, { trace, parts }: RunOptions) {
    this.dice = dice;
    this.faults = new Faults(dice.split(), {});
    this.trace = trace;
    this.#parts = parts;
  }

  violate = (rule: string, detail: string): void => void this.violations.push(`${rule}: ${detail}`);

  expect(about: string, actual: unknown, expected: unknown): void {
    if (isDeepStrictEqual(actual, expected)) return;
    this.violate(about, `${JSON.stringify(actual)} should be ${JSON.stringify(expected)}`);
  }

  deploy(options: Omit<CloudOptions, "violate">): { cloud: Cloud; callers: Callers } {
    const world = { loop: this.loop, dice: this.dice.split(), faults: this.faults, trace: this.trace };
    const cloud = new Cloud(world, { ...options, parts: { ...options.parts, ...this.#parts }, violate: this.violate });
    return { cloud, callers: new Callers(world, cloud) };
  }

  /** Turns on a random choice of faults, for this long. */
  injectFaults(forMs: number): void {
    this.faults.rates = chooseRates(this.dice, { withLosses: true });
    this.loop.after(forMs, () => {
      this.faults.rates = {};
    });
  }

  sometime(withinMs: number, work: () => unknown): void {
    this.loop.after(this.dice.between(0, withinMs), work);
  }

  /** Lets time pass until nothing is left to do but timers that are over 12 hours away. */
  async comeToRest(withinMs = DAY_MS): Promise<void> {
    if (!(await this.loop.run(withinMs))) this.violate("it comes to rest", `not within ${withinMs} ms`);
  }

  /** Goes this far ahead, firing the timers on the way, and then comes to rest. */
  async passTime(ms: number): Promise<void> {
    this.loop.after(ms, () => {});
    await this.comeToRest(ms + DAY_MS);
  }

  /** Time stands still outside `comeToRest`, so a call to the deployment can be awaited only through this. */
  async finish<Result>(work: () => Promise<Result>): Promise<Result> {
    let ended: { result: Result } | undefined;
    this.loop.after(0, async () => {
      ended = { result: await work() };
    });
    await this.comeToRest();
    if (!ended) throw new Error("The run came to rest before the work had ended");
    return ended.result;
  }
}

export function scenario(play: (simulation: Simulation) => Promise<void>): Run {
  return (seed, options = {}) => {
    const dice = new Dice(seed);
    return withEntropy(dice.split(), async () => {
      const simulation = new Simulation(dice, options);
      await play(simulation);
      options.onFaults?.(simulation.faults.injected);
      return simulation.violations;
    });
  };
}

/** The violations of seeds 1 to `count`, each with its seed. */
export async function violationsOf(run: Run, count: number, options?: RunOptions): Promise<string[]> {
  const found: string[] = [];
  for (let seed = 1; seed <= count; seed++) {
    for (const violation of await run(seed, options)) found.push(`seed ${seed}: ${violation}`);
  }
  return found;
}
