// Turns committed domain events into queue messages.
import { chunks, groupBy } from "../../billing/common/collections.ts";
import { fingerprint } from "../../billing/common/digest.ts";
import { MINUTE_MS } from "../../billing/common/time.ts";
import { customerOf, laneOf } from "../../billing/events/stamping.ts";
import type { Emitted, Outcome } from "../../engine/ledger.ts";
import type { Context, DeliveryMessage } from "../../engine/ports.ts";
import { FORMAT_VERSION } from "../../engine/store/format.ts";
import type { Delivery } from "./deliveries.ts";
import { currentReceivers, isOwed, type Receiver } from "./receivers.ts";

const DELIVERIES_PER_MESSAGE = 40;
/** How long after its `at` an outcome can still commit: longer than any function runs. */
const COMMIT_LAG_MS = 5 * MINUTE_MS;

export function newDelivery(
  receiverId: string,
  { entryId, at }: Pick<Outcome, "entryId" | "at">,
  emitted: Emitted,
): Delivery {
  const { id: eventId, type } = emitted.event;
  const about = { receiverId, entryId, eventId, type, customerId: customerOf(emitted.event) };
  return { status: "pending", ...about, round: 0, tries: 0, dueAt: at, attempts: [], emitted };
}

export const isOwedEvent = (receiver: Receiver, { event, receiverId = receiver.id }: Emitted, at: number): boolean =>
  receiverId === receiver.id && isOwed(receiver, event.type, at);

export function deliveriesOwed(all: readonly Receiver[], outcomes: readonly Outcome[], lagMs = 0): Delivery[] {
  return all.flatMap((receiver) =>
    outcomes.flatMap((outcome) =>
      outcome.emitted
        .filter((emitted) => isOwedEvent(receiver, emitted, outcome.at + lagMs))
        .map((emitted) => newDelivery(receiver.id, outcome, emitted)),
    ),
  );
}

export function messagesFor(deliveries: readonly Delivery[], dueAt: number): DeliveryMessage[] {
  const lanes = groupBy(deliveries, ({ receiverId, eventId }) => `${receiverId} ${laneOf(eventId)}`);
  return [...lanes.values()]
    .flatMap((lane) => chunks(lane, DELIVERIES_PER_MESSAGE))
    .map((some): DeliveryMessage => {
      const { receiverId, eventId } = some[0] as Delivery;
      const references = some.map(({ entryId, eventId }) => ({ entryId, eventId }));
      return { format: FORMAT_VERSION, receiverId, lane: laneOf(eventId), dueAt, deliveries: references };
    });
}

export async function enqueue({ queue, clock }: Context, deliveries: readonly Delivery[]): Promise<void> {
  if (deliveries.length) await queue.send(messagesFor(deliveries, clock.now()));
}

/**
 * The registry is read after the commits, so a receiver whose registration was answered before one is in it. That
 * includes one that registered while the commit was in the making, and so could not yet read its state from the API.
 */
export async function dispatch(context: Context, outcomes: readonly Outcome[]): Promise<void> {
  if (!outcomes.some(({ emitted }) => emitted.length)) return;
  const all = await currentReceivers(context);
  const messages = messagesFor(deliveriesOwed(all, outcomes, COMMIT_LAG_MS), context.clock.now());
  if (!messages.length) return;
  const fingerprints = new Map(all.map((receiver) => [receiver.id, fingerprint(receiver)]));
  await context.queue.send(
    messages.map((message) => ({ ...message, receiverFingerprint: fingerprints.get(message.receiverId) })),
  );
}
