// What an operator does about deliveries. The API has no queue, so each leaves a task for the projector.
import { stamp } from "../../billing/events/stamping.ts";
import { entryIdOf, newTaskId, putTask } from "../../engine/ledger.ts";
import type { Context } from "../../engine/ports.ts";
import { RefusedError } from "../../engine/refusals.ts";
import { retrying } from "../../engine/retrying.ts";
import { readSingleton } from "../../engine/singletons.ts";
import { countIndexed } from "../../engine/store/bounded.ts";
import type { Store, Write } from "../../engine/store/store.ts";
import { inNewRound, skipped } from "../../pipeline/delivery/attempts.ts";
import { type Delivery, failedList, putDelivery } from "../../pipeline/delivery/deliveries.ts";
import { newDelivery } from "../../pipeline/delivery/dispatch.ts";
import { filterOf, type Receiver, receiverIn, receivers } from "../../pipeline/delivery/receivers.ts";
import { emittedOf } from "../../pipeline/delivery/replay.ts";
import { changeDelivery } from "../../pipeline/delivery/unaddressed.ts";
import { eventIdRange, listDeliveries, type Period, readDelivery, viewOfDelivery } from "./deliveries.ts";
import { TEST_CUSTOMER_ID, takesTestEvent } from "./test-event.ts";
import type { DeliveryView, Selection } from "./views.ts";

/** A replay starts a new round. A discard gives up, and lets the record expire. */
export type Repair = "replay" | "discard";

const putAndEnqueue = (delivery: Delivery, ifVersion: number): Write[] => [
  putDelivery(delivery, ifVersion),
  putTask({ kind: "enqueueDelivery", receiverId: delivery.receiverId, eventId: delivery.eventId }, delivery.dueAt),
];

const NOTHING: Selection = { count: 0, capped: false, last: null };

function checkCanResend({ kind }: Receiver): void {
  if (kind === "mail") throw new RefusedError("conflict", "A mail that was delivered is not sent again");
}

async function sendingAgain(store: Store, all: Receiver[], delivered: Delivery): Promise<Delivery> {
  checkCanResend(receiverIn(all, delivered.receiverId));
  const emitted = await emittedOf(store, delivered);
  if (emitted) return { ...delivered, emitted };
  throw new RefusedError("conflict", "Its event is no longer kept. Send the customer's present state instead");
}

/** Both apply to a delivery that has failed, and a replay also to one that was delivered. Any other is left alone. */
export async function repairDelivery({ store, clock }: Context, repair: Repair, id: string): Promise<Selection> {
  const all = await readSingleton(store, receivers);
  const attemptRepair = async (): Promise<Selection> => {
    const { data, version } = await readDelivery(store, id);
    const isResend = repair === "replay" && data.status === "delivered";
    if (data.status !== "failed" && !isResend) return NOTHING;
    const delivery = isResend ? await sendingAgain(store, all, data) : data;
    await store.write(
      repair === "replay"
        ? putAndEnqueue(inNewRound(delivery, clock.now()), version)
        : changeDelivery(delivery, skipped(delivery, clock.now()), version),
    );
    return { count: 1, capped: false, last: viewOfDelivery(data, all) };
  };
  return retrying(clock, attemptRepair, { idempotent: false });
}

function checkPeriod({ since = 0, until = Number.POSITIVE_INFINITY }: Period): void {
  if (since > until) throw new RefusedError("invalid", "since is after until");
}

/** Sends again what a receiver took in a period, as after it has restored a backup. Gives the task. */
export async function resendDeliveries({ store, clock }: Context, receiverId: string, period: Period): Promise<string> {
  checkPeriod(period);
  checkCanResend(receiverIn(await readSingleton(store, receivers), receiverId));
  const now = clock.now();
  const put = putTask({ kind: "resendDeliveries", receiverId, ...eventIdRange(period), endedBy: now }, now);
  await store.write([put]);
  return entryIdOf(put.item);
}

export async function repairDeliveries(
  { store, clock }: Context,
  repair: Repair,
  receiverId: string,
  period: Period,
): Promise<Selection> {
  checkPeriod(period);
  const range = eventIdRange(period);
  const filter = { ...period, status: "failed", endpointId: receiverId } as const;
  const [last = null] = (await listDeliveries(store, filter, { limit: 1 })).rows;
  const count = await countIndexed(store, { pk: failedList(receiverId), ...range });
  const now = clock.now();
  await store.write([
    repair === "replay"
      ? putTask({ kind: "replayDeliveries", receiverId, ...range }, now)
      : putTask({ kind: "discardDeliveries", receiverId, list: "failed", ...range, endedBy: now }, now),
  ]);
  return { ...count, last };
}

/** The most harmless event that an app already understands: it says only to look at some access again. */
export async function sendTestEvent({ store, clock }: Context, receiverId: string): Promise<DeliveryView> {
  const all = await readSingleton(store, receivers);
  const receiver = receiverIn(all, receiverId);
  const { kind, status } = receiver;
  if (kind === "mail") throw new RefusedError("invalid", "The mail receiver takes only notices about real customers");
  if (!takesTestEvent(kind, filterOf(receiver))) {
    throw new RefusedError(
      "invalid",
      "The test event is an entitlements.updated, which this destination does not take",
    );
  }
  if (status === "paused") throw new RefusedError("conflict", "The receiver is paused. Resume it first");
  const origin = { entryId: newTaskId(), at: clock.now() };
  const data = { customerId: TEST_CUSTOMER_ID, reason: "access.changed" } as const;
  const event = stamp({ type: "entitlements.updated", data }, origin.at, { provider: "guapocado" }, origin.entryId);
  const delivery = newDelivery(receiverId, origin, { event });
  await store.write(putAndEnqueue(delivery, 0));
  return viewOfDelivery(delivery, all);
}
