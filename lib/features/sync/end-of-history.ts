import { SECOND_MS } from "../../billing/common/time.ts";
import type { Context } from "../../engine/ports.ts";
import { RefusedError } from "../../engine/refusals.ts";
import { responsibleSince } from "./connection.ts";
import { readJob } from "./jobs.ts";

/**
 * Stripe's time, in seconds, before which a job only imports, and from which it acts as on missed events. `given` can
 * only move it back, since a later time would leave a missed purchase without its credits.
 */
export async function endOfHistory(context: Context, given: string | undefined): Promise<number | null> {
  const connected = await responsibleSince(context);
  if (given === undefined) return connected;
  const asked = Math.max(0, Math.floor(Date.parse(given) / SECOND_MS));
  if (connected !== null && connected <= asked) return connected;
  const [backfill] = await readJob(context.store, "backfill");
  if (!backfill) return asked;
  throw new RefusedError(
    "conflict",
    "A backfill has imported the time before Stripe was connected, and acting on it now would grant its credits twice. Leave out since, and give credits as opening balances",
  );
}
