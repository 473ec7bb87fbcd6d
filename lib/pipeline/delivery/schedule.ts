import { groupBy } from "../../billing/common/collections.ts";
import { SECOND_MS } from "../../billing/common/time.ts";
import { concurrently } from "../../engine/concurrently.ts";
import type { Context } from "../../engine/ports.ts";
import type { Delivery } from "./deliveries.ts";
import { enqueue, messagesFor } from "./dispatch.ts";

/** Deliveries that fall due this close together share a schedule, set for the last of them. */
const SHARED_WINDOW_MS = 10 * SECOND_MS;

/** Sees to it that each open delivery comes up again when it is due. */
export async function scheduleDeliveries(context: Context, deliveries: readonly Delivery[]): Promise<void> {
  const { queue, clock, settings } = context;
  const now = clock.now();
  const windows = groupBy(deliveries, ({ dueAt }) =>
    dueAt <= now ? "due" : Math.ceil((dueAt * settings.timeScale) / SHARED_WINDOW_MS),
  );
  await enqueue(context, windows.get("due") ?? []);
  windows.delete("due");
  const messages = [...windows.values()].flatMap((some) =>
    messagesFor(some, Math.max(...some.map(({ dueAt }) => dueAt))),
  );
  await concurrently(messages, 8, (message) => queue.schedule(message));
}
