// What each kind of ledger entry does to a unit.

import { readObject } from "../../billing/stripe/read.ts";
import { replayDeliveries, resumeDeliveries } from "../delivery/replay.ts";
import { erase } from "../../features/erasure/steps.ts";
import { OPERATOR_TASK_HANDLERS } from "../delivery/discard.ts";
import type { StripeContext } from "../../engine/ports.ts";
import { STRIPE_TASK_HANDLERS } from "../../features/sync/handlers.ts";
import { expiryFrom } from "../../engine/store/keys.ts";
import { type Entry, entryKey, type Outcome, outcomeKey, putOutcome, setEntryExpiry } from "../../engine/ledger.ts";
import { getOne } from "../../engine/store/reading.ts";
import type { Task, TaskOf } from "../../engine/tasks.ts";
import { announceUsage } from "../../features/usage/announce.ts";
import { applyEvent } from "./apply-event.ts";
import { applyFact } from "../projection/apply-fact.ts";
import { COMPLETED, type Verdict } from "./commit.ts";
import { fetchLineItems } from "../projection/line-items.ts";
import { applyCatalogue, refresh, refreshList, refreshShard } from "../projection/refresh.ts";
import type { Unit } from "../../engine/commit.ts";

async function importObject(unit: Unit, { objectType, object, readAt, isBackfill }: TaskOf<"import">): Promise<void> {
  const fact = readObject(objectType, object, readAt);
  if (!fact) return;
  unit.cause = { ...unit.cause, source: { provider: "stripe", objectId: fact.id, objectType } };
  await applyFact(unit, fact, isBackfill);
}

/** Facts merge idempotently, so a completed event can be applied again. A completed task has nothing left to do. */
async function replay(unit: Unit, { entryId }: TaskOf<"replay">, context: StripeContext): Promise<void> {
  const entry = (await getOne<Entry>(unit.store, entryKey(entryId)))?.data;
  const outcome = await getOne<Outcome>(unit.store, outcomeKey(entryId));
  const hasFailed = outcome?.data.status === "failed";
  if (!entry || ("task" in entry && !hasFailed)) return;
  if ("task" in entry) unit.cause = entry.cause;
  const verdict = await applyEntry(unit, entry, context);
  if (outcome && verdict.status !== outcome.data.status) {
    unit.write(putOutcome({ ...outcome.data, ...verdict, at: unit.now }, outcome.version));
    if (hasFailed) unit.spawn({ kind: "release", entryId });
  }
}

type Handler<Kind extends Task["kind"]> = (
  unit: Unit,
  task: TaskOf<Kind>,
  context: StripeContext,
) => Promise<void> | void;

const TASK_HANDLERS: { [Kind in Task["kind"]]: Handler<Kind> } = {
  ...OPERATOR_TASK_HANDLERS,
  ...STRIPE_TASK_HANDLERS,
  refresh,
  refreshList,
  refreshShard,
  applyCatalogue,
  fetchLineItems,
  announceUsage,
  replay,
  erase,
  release: (unit, { entryId }) => setEntryExpiry(unit.store, entryId, expiryFrom(unit.now)),
  import: importObject,
  replayDeliveries,
  resumeDeliveries,
  request: () => {},
};

export async function applyEntry(unit: Unit, entry: Entry, context: StripeContext): Promise<Verdict> {
  if (!("task" in entry)) return applyEvent(unit, context.settings.mode, entry);
  await (TASK_HANDLERS[entry.task.kind] as Handler<Task["kind"]>)(unit, entry.task, context);
  return COMPLETED;
}
