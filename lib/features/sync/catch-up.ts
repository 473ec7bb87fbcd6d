// Once an hour, while a Stripe API key is stored, fetches the events that never arrived and settles undecided ties.
import { HOUR_MS, SECOND_MS } from "../../billing/common/time.ts";
import type { StripeContext } from "../../engine/ports.ts";
import { responsibleSince } from "./connection.ts";
import { type Job, newJob, putJob, readJob } from "./jobs.ts";

const CATCH_UP_EVERY_MS = HOUR_MS;
/** Stripe's list of events is eventually consistent, so each window reaches back into the last. */
const OVERLAP_MS = HOUR_MS;

const uncheckedSince = (last: Job): number =>
  last.status === "stopped" ? last.since : Math.floor((last.startedAt - OVERLAP_MS) / SECOND_MS);

export async function scheduleCatchUp(context: StripeContext): Promise<void> {
  const { store, secrets, clock } = context;
  const earliest = await responsibleSince(context);
  if (earliest === null || !(await secrets.stripeApiKey())) return;
  const now = clock.now();
  const [last, version] = await readJob(store, "catch-up");
  if (last && (last.status === "running" || now - last.startedAt < CATCH_UP_EVERY_MS)) return;
  const since = Math.max(earliest, last ? uncheckedSince(last) : 0);
  await store.write(putJob(newJob("catch-up", since, now), version, now));
}
