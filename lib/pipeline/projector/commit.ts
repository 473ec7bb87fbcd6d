// Closes a commit: facts, state, follow-up tasks and domain events go to the store in one transaction.
import { Commit } from "../../engine/commit.ts";
import { tasksIn } from "../../engine/follow-ups.ts";
import type { TaskHandlers } from "../../engine/handlers.ts";
import {
  COMPLETED,
  type Entry,
  newTaskId,
  type Outcome,
  putEntry,
  putOutcome,
  type TaskEntry,
  typeOfEntry,
  type Verdict,
} from "../../engine/ledger.ts";
import { retrying } from "../../engine/retrying.ts";
import type { Write } from "../../engine/store/store.ts";
import { prepareDeployment } from "../deployment/deployment.ts";
import { stampAnnouncements } from "../projection/announcements.ts";
import { settleCustomers } from "../projection/customer.ts";
import type { Features, PipelineContext } from "./features.ts";

async function conclude(context: PipelineContext, commit: Commit, entry: Entry, verdict: Verdict): Promise<Outcome> {
  const { beforeCustomersSettle, afterCustomersSettle } = await context.features();
  for (const observe of beforeCustomersSettle) await observe(commit, entry, verdict);
  await settleCustomers(commit);
  for (const observe of afterCustomersSettle) await observe(commit, entry, verdict);
  const events = await stampAnnouncements(commit, entry.id);
  const { id: entryId, receivedAt } = entry;
  return { entryId, type: typeOfEntry(entry), receivedAt, at: commit.now, ...verdict, ...events };
}

/** A timer is no follow-up, but a call to Stripe that is put off until Stripe recovers is. */
function followUpsIn(writes: Write[], now: number, features: Features): string[] {
  const handlers: Partial<TaskHandlers> = features.tasks;
  return tasksIn(writes)
    .filter(({ receivedAt, task }) => receivedAt <= now || handlers[task.kind]?.callsStripe)
    .map(({ id }) => id);
}

export async function commitEntry(
  context: PipelineContext,
  commit: Commit,
  entry: Entry,
  verdict: Verdict,
): Promise<Outcome> {
  const concluded = await conclude(context, commit, entry, verdict);
  const writes = commit.writes();
  const followUps = followUpsIn(writes, commit.now, await context.features());
  return storeOutcome(context, followUps.length ? { ...concluded, followUps } : concluded, writes);
}

/** Writes an entry's one outcome, together with all that the entry changed. */
export async function storeOutcome(context: PipelineContext, outcome: Outcome, writes: Write[]): Promise<Outcome> {
  await context.store.write([putOutcome(outcome), ...writes]);
  const { entryId, type, status, error, emitted, at, receivedAt } = outcome;
  const types = emitted.map(({ event }) => event.type);
  context.report({ what: "projected", entryId, type, status, error, emitted: types, lagMs: at - receivedAt });
  return outcome;
}

/**
 * Makes an idempotent change on behalf of an API call. Its entry and outcome commit together, and the projector then
 * finds the entry done and enqueues its events. It gives the commit, whose records are now as stored.
 */
export async function commitRequest<Result>(
  context: PipelineContext,
  change: (commit: Commit) => Promise<Result>,
): Promise<{ result: Result; commit: Commit }> {
  // The declared receivers are owed this change, even if it is the deployment's first.
  await prepareDeployment(context);
  return retrying(context.clock, async () => {
    const commit = new Commit(context, { source: { provider: "guapocado" } });
    const result = await change(commit);
    const entry: TaskEntry = {
      id: newTaskId(),
      receivedAt: commit.now,
      task: { kind: "request" },
      cause: commit.cause,
    };
    const outcome = await conclude(context, commit, entry, COMPLETED);
    const ledgerWrites = outcome.emitted.length ? [putEntry(entry), putOutcome(outcome)] : [];
    const writes = [...commit.writes(), ...ledgerWrites];
    if (writes.length) await context.store.write(writes);
    return { result, commit };
  });
}
