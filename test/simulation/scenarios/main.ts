// A random Stripe history, with spending, receivers and an operator.
import { simulate } from "../simulate.ts";
import type { Run } from "../world/scenario.ts";

export const run: Run = async (seed, { onFaults, ...options } = {}) => {
  const { violations, injected } = await simulate(seed, options);
  onFaults?.(injected);
  return violations.map(({ rule, detail }) => `${rule}: ${detail}`);
};
