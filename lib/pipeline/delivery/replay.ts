// Gives deliveries another chance: a new round for those that failed, a place in the queue for those that waited.
import { compareText } from "../../billing/common/collections.ts";
import type { Commit } from "../../engine/commit.ts";
import { concurrently } from "../../engine/concurrently.ts";
import { type Emitted, type Outcome, outcomeKey } from "../../engine/ledger.ts";
import type { Context } from "../../engine/ports.ts";
import { tryWrite } from "../../engine/retrying.ts";
import { getOne, indexedItemPage, itemPage } from "../../engine/store/reading.ts";
import type { Item, ReadStore } from "../../engine/store/store.ts";
import type { TaskOf } from "../../engine/tasks.ts";
import { inNewRound } from "./attempts.ts";
import { type Delivery, deliveryPartitions, failedList, openList, putDelivery } from "./deliveries.ts";
import { enqueue } from "./dispatch.ts";
import { scheduleDeliveries } from "./schedule.ts";

const PAGE = 400;
/** Each lane is read this far for one page. */
const RESEND_PAGE = 100;

/** Skips a delivery that has changed since it was read. If the queue is not reached, the sweeper finds them. */
export async function startRounds(
  context: Context,
  items: readonly Item<Delivery>[],
  inRound: (delivery: Delivery) => Delivery,
): Promise<void> {
  const started: Delivery[] = [];
  await concurrently(items, 16, async ({ data, version }) => {
    const delivery = inRound(data);
    if (await tryWrite(context.store, [putDelivery(delivery, version)])) started.push(delivery);
  });
  started.sort((a, b) => compareText(a.eventId, b.eventId));
  await enqueue(context, started);
}

/** Takes a delivery's event from the ledger if it has no copy. Undefined when the ledger has none either. */
export async function emittedOf(store: ReadStore, delivery: Delivery): Promise<Emitted | undefined> {
  if (delivery.emitted) return delivery.emitted;
  const outcome = await getOne<Outcome>(store, outcomeKey(delivery.entryId));
  return outcome?.data.emitted.find(({ event }) => event.id === delivery.eventId);
}

export async function replayDeliveries(
  commit: Commit,
  task: TaskOf<"replayDeliveries">,
  context: Context,
): Promise<void> {
  const { receiverId, kind: _, ...range } = task;
  const request = { pks: [failedList(receiverId)], ...range, limit: PAGE };
  const { rows, next } = await indexedItemPage<Delivery>(commit.store, request);
  await startRounds(context, rows, (failed) => inNewRound(failed, commit.now));
  if (next) commit.spawn({ ...task, after: next });
}

export async function resendDeliveries(
  commit: Commit,
  task: TaskOf<"resendDeliveries">,
  context: Context,
): Promise<void> {
  const { receiverId, endedBy, kind: _, ...range } = task;
  const request = { pks: deliveryPartitions(receiverId), ...range, limit: RESEND_PAGE };
  const { rows, next } = await itemPage<Delivery>(commit.store, request);
  const delivered = rows.filter(({ data }) => data.status === "delivered" && data.dueAt <= endedBy);
  const items: Item<Delivery>[] = [];
  await concurrently(delivered, 16, async (item) => {
    const emitted = await emittedOf(commit.store, item.data);
    if (emitted) items.push({ ...item, data: { ...item.data, emitted } });
  });
  await startRounds(context, items, (delivery) => inNewRound(delivery, commit.now));
  if (next) commit.spawn({ ...task, after: next });
}

export async function resumeDeliveries(
  commit: Commit,
  task: TaskOf<"resumeDeliveries">,
  context: Context,
): Promise<void> {
  const request = { pks: [openList(task.receiverId)], after: task.after, limit: PAGE };
  const { rows, next } = await indexedItemPage<Delivery>(commit.store, request);
  await scheduleDeliveries(
    context,
    rows.map(({ data }) => data),
  );
  if (next) commit.spawn({ ...task, after: next });
}
