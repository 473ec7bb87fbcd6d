import { MINUTE_MS } from "../../billing/common/time.ts";
import { concurrently } from "../../engine/concurrently.ts";
import { skipped } from "./attempts.ts";
import { enqueue } from "./dispatch.ts";
import { healthOf } from "./health.ts";
import { changeDelivery } from "./unaddressed.ts";
import type { Context } from "../../engine/ports.ts";
import type { Unit } from "../../engine/commit.ts";
import { tryWrite } from "../../engine/retrying.ts";
import { type Delivery, deliveryKey, failedList, openList } from "./deliveries.ts";
import { getOne, indexedItemPage } from "../../engine/store/reading.ts";
import type { TaskOf } from "../../engine/tasks.ts";

const PAGE = 400;
/** By then an attempt that was in flight has ended, and the index shows it. */
const SECOND_PASS_MS = 5 * MINUTE_MS;

async function enqueueDelivery(unit: Unit, task: TaskOf<"enqueueDelivery">, context: Context): Promise<void> {
  const item = await getOne<Delivery>(unit.store, deliveryKey(task.receiverId, task.eventId));
  if (item) await enqueue(context, [item.data]);
}

async function discardDeliveries(unit: Unit, task: TaskOf<"discardDeliveries">): Promise<void> {
  const { receiverId, list, endedBy = Number.POSITIVE_INFINITY, kind: _, ...range } = task;
  const pks = [(list === "failed" ? failedList : openList)(receiverId)];
  const { rows, next } = await indexedItemPage<Delivery>(unit.store, { pks, ...range, limit: PAGE });
  const chosen = rows.filter(({ data }) => data.dueAt <= endedBy);
  await concurrently(chosen, 16, async ({ data, version }) => {
    // A replay or an attempt may get there first.
    await tryWrite(unit.store, changeDelivery(data, skipped(data, unit.now), version));
  });
  if (next) unit.spawn({ ...task, after: next });
}

function retireReceiver(unit: Unit, { receiverId }: TaskOf<"retireReceiver">): void {
  unit.remove(healthOf(receiverId).key);
  for (const dueAt of [unit.now, unit.now + SECOND_PASS_MS]) {
    for (const list of ["failed", "open"] as const) unit.spawn({ kind: "discardDeliveries", receiverId, list }, dueAt);
  }
}

export const OPERATOR_TASK_HANDLERS = { enqueueDelivery, discardDeliveries, retireReceiver };
