// Closes a unit: facts, state, follow-up tasks and domain events go to the store in one transaction.

import { customerOf, emissionOrder, nextTime, stamp } from "../../billing/events/stamping.ts";
import { prepareDeployment } from "../deployment/deployment.ts";
import { isAboutErased, scrubEntry } from "../../features/erasure/scrub.ts";
import type { Context } from "../../engine/ports.ts";
import { retrying } from "../../engine/retrying.ts";
import {
  type Entry,
  newTaskId,
  type Outcome,
  putEntry,
  putOutcome,
  type TaskEntry,
  typeOfEntry,
} from "../../engine/ledger.ts";
import { customers, type Subject } from "../records/records.ts";
import { settleCustomer } from "../projection/customer.ts";
import { toAnnounce } from "../projection/quiet.ts";
import { Unit } from "../../engine/commit.ts";

export type Verdict = Pick<Outcome, "status" | "error">;

export const COMPLETED: Verdict = { status: "completed", error: null };

/** Derives what is still stale, and stamps the changes as domain events. */
export async function conclude(unit: Unit, entry: Entry, verdict: Verdict): Promise<Outcome> {
  for (const [id, staleness] of unit.staleCustomers) await settleCustomer(unit, id, staleness);

  if (unit.concernsErased() || (verdict.status !== "completed" && (await isAboutErased(unit, entry)))) {
    for (const write of await scrubEntry(unit, entry.id)) unit.write(write);
  }

  const emitted: Outcome["emitted"] = [];
  const previous = new Map<string, string | null>();
  for (const { change, subject, about } of toAnnounce(unit).toSorted((a, b) => emissionOrder(a.change, b.change))) {
    const subjects: Subject[] = subject ? [subject] : [];
    const customerId = customerOf(change);
    if (customerId !== null) {
      const customer = await unit.open(customers, customerId);
      if (!previous.has(customerId)) previous.set(customerId, customer.lastEntryId);
      customer.lastEntryId = entry.id;
      subjects.push(customer);
    }
    const at = nextTime(
      unit.now,
      subjects.map(({ clock }) => clock),
    );
    for (const each of subjects) each.clock = at;
    emitted.push({
      event: stamp(change, at, unit.cause.source, `${entry.id} ${emitted.length}`),
      ...(about && { about }),
    });
  }
  const { id: entryId, receivedAt } = entry;
  return { entryId, type: typeOfEntry(entry), receivedAt, at: unit.now, ...verdict, emitted, previous: [...previous] };
}

/**
 * Makes an idempotent change on behalf of an API call. Its entry and outcome commit together, and the projector then
 * finds the entry done and enqueues its events.
 */
export async function commitRequest<Result>(
  context: Context,
  change: (unit: Unit) => Promise<Result>,
): Promise<Result> {
  // The declared receivers are owed this change, even if it is the deployment's first.
  await prepareDeployment(context);
  return retrying(context.clock, async () => {
    const unit = new Unit(context, { source: { provider: "guapocado" } });
    const result = await change(unit);
    const entry: TaskEntry = { id: newTaskId(), receivedAt: unit.now, task: { kind: "request" }, cause: unit.cause };
    const outcome = await conclude(unit, entry, COMPLETED);
    const writes = [...unit.writes(), ...(outcome.emitted.length ? [putEntry(entry), putOutcome(outcome)] : [])];
    if (writes.length) await context.store.write(writes);
    return result;
  });
}
