// Finds whatever a lost stream record, message or schedule left behind. It checks every entry once, by reads, because
// that costs a tenth of marking each as unfinished and then as finished.

import { MINUTE_MS, SECOND_MS } from "../../billing/common/time.ts";
import { concurrently } from "../../engine/concurrently.ts";
import { errorReport } from "../../engine/error-report.ts";
import { EVENT_LOG, entryIdOf, type Outcome, outcomeKey, TASK_LOG } from "../../engine/ledger.ts";
import { tryWrite } from "../../engine/retrying.ts";
import { readSingleton } from "../../engine/singletons.ts";
import { shardsOf, sortable } from "../../engine/store/keys.ts";
import { getAll, indexedItemPage, indexPage, pages } from "../../engine/store/reading.ts";
import type { GetOptions } from "../../engine/store/store.ts";
import { DECLARATION_HOLD_MS, declareReceivers } from "../delivery/declarations.ts";
import { type Delivery, deliveryKey, openList, putDelivery } from "../delivery/deliveries.ts";
import { deliveriesOwed, enqueue } from "../delivery/dispatch.ts";
import { type Receiver, receivers } from "../delivery/receivers.ts";
import { scheduleDeliveries } from "../delivery/schedule.ts";
import { applyRevision, prepareDeployment } from "../deployment/deployment.ts";
import type { PipelineContext } from "../projector/features.ts";
import { projectIds } from "../projector/project.ts";
import { planRebuilds } from "../projector/rebuild.ts";
import { type Cursors, currentCursors, GRACE_MS, moveCursors } from "./cursors.ts";

export const SWEEP_INTERVAL_MS = MINUTE_MS;
/** The sweeper is the last function that a deploy replaces. This much later, none of the old release is running. */
const REBUILD_DELAY_MS = 3 * MINUTE_MS;
const BUDGET_MS = 40 * SECOND_MS;
const PAGE = 200;
/** What is overdue is enqueued again at every sweep, so a receiver's backlog goes in by this much at a time. */
const OVERDUE_PER_SWEEP = 2000;

/** What is checked was written minutes ago. To miss it all the same leads only to a write that is refused. */
const AT_HALF_PRICE: GetOptions = { consistent: false };

interface Tally {
  entries: number;
  deliveries: number;
}

/** Gives a record to each delivery that has none. From then on the list of open deliveries keeps track of it. */
async function recordMissing(context: PipelineContext, outcomes: Outcome[], tally: Tally): Promise<void> {
  const { store } = context;
  const owed = deliveriesOwed(await readSingleton(store, receivers), outcomes);
  const keys = owed.map(({ receiverId, eventId }) => deliveryKey(receiverId, eventId));
  const records = await store.get(keys, AT_HALF_PRICE);
  const missing = owed.filter((_, n) => !records[n]);
  await concurrently(missing, 16, async (delivery) => {
    await tryWrite(store, [putDelivery(delivery, 0)]);
  });
  await enqueue(context, missing);
  tally.deliveries += missing.length;
}

/** Says whether every one of the entries is now finished. */
async function finishEntries(context: PipelineContext, ids: string[], tally: Tally): Promise<boolean> {
  const outcomesOf = async (some: string[], options?: GetOptions): Promise<(Outcome | undefined)[]> =>
    (await getAll<Outcome>(context.store, some.map(outcomeKey), options)).map((item) => item?.data);
  const outcomes = await outcomesOf(ids, AT_HALF_PRICE);
  const unprojected = ids.filter((_, n) => !outcomes[n]);
  let unfinished: string[] = [];
  if (unprojected.length) {
    tally.entries += unprojected.length;
    unfinished = await projectIds(context, unprojected);
    outcomes.push(...(await outcomesOf(unprojected)));
  }
  await recordMissing(
    context,
    outcomes.filter((outcome) => outcome !== undefined),
    tally,
  );
  return !unfinished.length;
}

/** Works through the logs up to `until`, and gives the place reached in each shard. */
async function sweepLogs(
  context: PipelineContext,
  from: Cursors,
  until: number | null,
  deadline: number,
  tally: Tally,
): Promise<Cursors> {
  const { store, clock } = context;
  const reached = { ...from };
  await concurrently([EVENT_LOG, TASK_LOG].flatMap(shardsOf), 16, (pk) =>
    despiteErrors(context, async () => {
      const range = { pks: [pk], ...(until !== null && { to: sortable(until) }), limit: PAGE };
      // An entry that will not finish holds the cursor back, but not the work that lies past it.
      let isHeld = false;
      for await (const rows of pages((after) => indexPage(store, { ...range, after: after ?? reached[pk] }))) {
        const last = rows.at(-1);
        if (!last) return;
        const ids = rows.map(({ key }) => entryIdOf(key));
        if (!(await finishEntries(context, ids, tally))) isHeld = true;
        if (!isHeld) reached[pk] = last.index.sk;
        if (clock.now() > deadline) return;
      }
    }),
  );
  return reached;
}

async function sweepOpenDeliveries(
  context: PipelineContext,
  { id }: Receiver,
  until: number | null,
  tally: Tally,
): Promise<void> {
  const range = { pks: [openList(id)], ...(until !== null && { to: sortable(until) }), limit: OVERDUE_PER_SWEEP };
  for await (const rows of pages((after) => indexedItemPage<Delivery>(context.store, { ...range, after }))) {
    await scheduleDeliveries(
      context,
      rows.map(({ data }) => data),
    );
    tally.deliveries += rows.length;
    if (until !== null) return;
  }
}

async function sweepReceivers(context: PipelineContext, until: number | null, tally: Tally): Promise<void> {
  const unpaused = (await readSingleton(context.store, receivers)).filter(({ status }) => status !== "paused");
  await concurrently(unpaused, 8, (receiver) =>
    despiteErrors(context, () => sweepOpenDeliveries(context, receiver, until, tally)),
  );
}

/** One part's failure must not keep the others from their turn. */
async function despiteErrors({ report }: PipelineContext, part: () => Promise<void>): Promise<void> {
  try {
    await part();
  } catch (error) {
    report(errorReport("sweep", error));
  }
}

/** Brings the table into line with the release and the config that were deployed. */
async function applyDeployment(context: PipelineContext, withdrawBefore: number, rebuildAt: number): Promise<void> {
  await prepareDeployment(context);
  await declareReceivers(context, { withdrawBefore });
  // Applying a catalogue derives every record again, which is for the rebuilds to do first, in their order.
  const isRebuilding = await planRebuilds(context, rebuildAt);
  if (!isRebuilding) await applyRevision(context);
}

export async function sweep(context: PipelineContext): Promise<void> {
  const now = context.clock.now();
  const until = now - GRACE_MS;
  const tally = { entries: 0, deliveries: 0 };
  const rebuildAt = now + REBUILD_DELAY_MS / context.settings.timeScale;
  await despiteErrors(context, () => applyDeployment(context, now - DECLARATION_HOLD_MS, rebuildAt));
  await sweepReceivers(context, until, tally);
  const from = await currentCursors(context);
  const reached = await sweepLogs(context, from, until, now + BUDGET_MS, tally);
  await moveCursors(context, from, reached);
  for (const part of (await context.features()).sweeps) await despiteErrors(context, () => part(context));
  context.report({ what: "swept", ...tally });
}

/** For a host whose feed, queue and timers died with it: takes up everything unfinished, however recent or far off. */
export async function recover(context: PipelineContext): Promise<void> {
  const now = context.clock.now();
  const tally = { entries: 0, deliveries: 0 };
  await applyDeployment(context, Number.POSITIVE_INFINITY, now);
  await sweepReceivers(context, null, tally);
  await sweepLogs(context, await currentCursors(context), null, Number.POSITIVE_INFINITY, tally);
}
