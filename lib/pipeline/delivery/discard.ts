import { MINUTE_MS } from "../../billing/common/time.ts";
import type { Commit } from "../../engine/commit.ts";
import { concurrently } from "../../engine/concurrently.ts";
import type { Context } from "../../engine/ports.ts";
import { tryWrite } from "../../engine/retrying.ts";
import { getOne, indexedItemPage } from "../../engine/store/reading.ts";
import type { TaskOf } from "../../engine/tasks.ts";
import { skipped } from "./attempts.ts";
import { type Delivery, deliveryKey, failedList, openList } from "./deliveries.ts";
import { enqueue } from "./dispatch.ts";
import { healthOf } from "./health.ts";
import { changeDelivery } from "./unaddressed.ts";

const PAGE = 400;
/** By then an attempt that was in flight has ended, and the index shows it. */
const SECOND_PASS_MS = 5 * MINUTE_MS;

export async function enqueueDelivery(
  commit: Commit,
  task: TaskOf<"enqueueDelivery">,
  context: Context,
): Promise<void> {
  const item = await getOne<Delivery>(commit.store, deliveryKey(task.receiverId, task.eventId));
  if (item) await enqueue(context, [item.data]);
}

export async function discardDeliveries(
  commit: Commit,
  task: TaskOf<"discardDeliveries">,
  { store }: Context,
): Promise<void> {
  const { receiverId, list, endedBy = Number.POSITIVE_INFINITY, kind: _, ...range } = task;
  const pks = [(list === "failed" ? failedList : openList)(receiverId)];
  const { rows, next } = await indexedItemPage<Delivery>(commit.store, { pks, ...range, limit: PAGE });
  const chosen = rows.filter(({ data }) => data.dueAt <= endedBy);
  await concurrently(chosen, 16, async ({ data, version }) => {
    // A replay or an attempt may get there first.
    await tryWrite(store, changeDelivery(data, skipped(data, commit.now), version));
  });
  if (next) commit.spawn({ ...task, after: next });
}

export function retireReceiver(commit: Commit, { receiverId }: TaskOf<"retireReceiver">): void {
  commit.remove(healthOf(receiverId).key);
  for (const dueAt of [commit.now, commit.now + SECOND_PASS_MS]) {
    for (const list of ["failed", "open"] as const)
      commit.spawn({ kind: "discardDeliveries", receiverId, list }, dueAt);
  }
}
