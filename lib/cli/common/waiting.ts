// For commands that go on until something has happened.
import { setTimeout as sleep } from "node:timers/promises";
import { MINUTE_MS, SECOND_MS } from "../../billing/common/time.ts";
import { withProgress } from "./output.ts";

/** Asks until `check` gives a result. The deployment does the work, so giving up here stops nothing. */
export function waitFor<Result>(
  check: (say: (progress: string) => void) => Promise<Result | undefined>,
  patienceMs = 15 * MINUTE_MS,
): Promise<Result> {
  const deadline = performance.now() + patienceMs;
  return withProgress(async (say) => {
    for (let pause = 25; performance.now() < deadline; pause = Math.min(2 * pause, 2 * SECOND_MS)) {
      const result = await check(say);
      if (result !== undefined) return result;
      await sleep(pause);
    }
    const waited = `It has not finished after ${patienceMs / MINUTE_MS} minutes, and goes on without this command.`;
    throw new Error(`${waited} "billhook doctor" shows whether something holds it up.`);
  });
}

/** Aborts at the first Ctrl-C or SIGTERM. A second one ends the process at once. */
export function stopSignal(): AbortSignal {
  const controller = new AbortController();
  for (const name of ["SIGINT", "SIGTERM"]) process.once(name, () => controller.abort());
  return controller.signal;
}
