// Gives deliveries another chance: a new round for those that failed, a place in the queue for those that waited.
import { compareText } from "../../billing/common/collections.ts";
import type { Commit } from "../../engine/commit.ts";
import { concurrently } from "../../engine/concurrently.ts";
import type { Context } from "../../engine/ports.ts";
import { tryWrite } from "../../engine/retrying.ts";
import { indexedItemPage } from "../../engine/store/reading.ts";
import type { Item } from "../../engine/store/store.ts";
import type { TaskOf } from "../../engine/tasks.ts";
import { inNewRound } from "./attempts.ts";
import { type Delivery, failedList, openList, putDelivery } from "./deliveries.ts";
import { enqueue } from "./dispatch.ts";
import { scheduleDeliveries } from "./schedule.ts";

const PAGE = 400;

/** Starts a new round for those of `items` that have failed. If the queue is not reached, the sweeper finds them. */
async function startNewRounds(context: Context, items: readonly Item<Delivery>[], automatic = false): Promise<void> {
  const started: Delivery[] = [];
  const failed = items.filter(({ data }) => data.status === "failed" && !(automatic && data.autoReplayed));
  await concurrently(failed, 16, async ({ data, version }) => {
    const delivery = { ...inNewRound(data, context.clock.now()), ...(automatic && { autoReplayed: true }) };
    if (await tryWrite(context.store, [putDelivery(delivery, version)])) started.push(delivery);
  });
  await enqueue(
    context,
    started.sort((a, b) => compareText(a.eventId, b.eventId)),
  );
}

export async function replayDeliveries(
  commit: Commit,
  task: TaskOf<"replayDeliveries">,
  context: Context,
): Promise<void> {
  const { receiverId, automatic, kind: _, ...range } = task;
  const { rows, next } = await indexedItemPage<Delivery>(commit.store, {
    pks: [failedList(receiverId)],
    ...range,
    limit: PAGE,
  });
  await startNewRounds(context, rows, automatic);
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
