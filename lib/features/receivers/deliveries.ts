// Deliveries as an operator sees them.
import { compareText } from "../../billing/common/collections.ts";
import { isoFromMs } from "../../billing/common/time.ts";
import { bodyOf } from "../../billing/delivery/body.ts";
import { eventIdAt } from "../../billing/events/stamping.ts";
import { RefusedError } from "../../engine/refusals.ts";
import { readSingleton } from "../../engine/singletons.ts";
import { type Paging, type Placed, search } from "../../engine/store/bounded.ts";
import { getOne, indexedItemPage, itemPage, type Page } from "../../engine/store/reading.ts";
import type { Item, Store } from "../../engine/store/store.ts";
import {
  type Delivery,
  deliveryId,
  deliveryKey,
  deliveryPartitions,
  failedList,
  isOpen,
  openList,
  parseDeliveryId,
  timeOfEventId,
} from "../../pipeline/delivery/deliveries.ts";
import { type Receiver, receiverIn, receivers } from "../../pipeline/delivery/receivers.ts";
import { emittedOf } from "../../pipeline/delivery/replay.ts";
import { TEST_CUSTOMER_ID } from "./test-event.ts";
import type { DeliveryView } from "./views.ts";

/** Bounds on the time of the domain event, in epoch milliseconds. Both are inclusive. */
export interface Period {
  since?: number | undefined;
  until?: number | undefined;
}

export interface DeliveryFilter extends Period {
  status?: Delivery["status"] | undefined;
  endpointId?: string | undefined;
}

export const eventIdRange = ({ since, until }: Period): { from?: string; to?: string } => ({
  ...(since !== undefined && { from: eventIdAt(since) }),
  ...(until !== undefined && { to: eventIdAt(until + 1) }),
});

export function viewOfDelivery(delivery: Delivery, all: readonly Receiver[]): DeliveryView {
  const { receiverId, eventId, type, customerId, status, round, dueAt, attempts } = delivery;
  const receiver = all.find(({ id }) => id === receiverId);
  return {
    id: deliveryId(receiverId, eventId),
    endpointId: receiverId,
    url: receiver?.address ?? null,
    recipient: delivery.recipient ?? null,
    paused: isOpen(delivery) && receiver?.status === "paused",
    entryId: customerId === TEST_CUSTOMER_ID ? null : delivery.entryId,
    eventId,
    type,
    customerId,
    status,
    round,
    createdAt: isoFromMs(timeOfEventId(eventId)),
    nextAttemptAt: isOpen(delivery) ? isoFromMs(dueAt) : null,
    attempts: attempts.map((attempt) => ({ ...attempt, at: isoFromMs(attempt.at) })),
  };
}

export async function readDelivery(store: Store, id: string): Promise<Item<Delivery>> {
  const parsed = parseDeliveryId(id);
  const item = parsed && (await getOne<Delivery>(store, deliveryKey(parsed.receiverId, parsed.eventId)));
  if (item) return item;
  throw new RefusedError("not_found", "There is no such delivery. One has a record from its first attempt on");
}

/** The body is null once the event has left the ledger, and for a test event that was delivered. */
export async function showDelivery(store: Store, id: string): Promise<{ delivery: DeliveryView; body: string | null }> {
  const [{ data }, all] = await Promise.all([readDelivery(store, id), readSingleton(store, receivers)]);
  const emitted = await emittedOf(store, data);
  return { delivery: viewOfDelivery(data, all), body: emitted ? bodyOf(emitted.event) : null };
}

/** A place in the list of several receivers is a sort key and a receiver, since they share event ids. */
const placeOf = (sk: string, receiverId: string): string => `${sk} ${receiverId}`;

async function receiverPage(
  store: Store,
  receiverId: string,
  filter: DeliveryFilter,
  { limit, after }: Paging,
): Promise<Page<Placed<Delivery>>> {
  const { status } = filter;
  const isByDueTime = status === "pending" || status === "retrying";
  const isIndexed = isByDueTime || status === "failed";
  const [sk, lastReceiver = ""] = after?.split(" ") ?? [];
  const request = {
    pks: isIndexed ? [(isByDueTime ? openList : failedList)(receiverId)] : deliveryPartitions(receiverId),
    ...(!isByDueTime && eventIdRange(filter)),
    ...(sk && (receiverId < lastReceiver ? { to: sk } : { after: sk })),
    descending: true,
    limit,
  };
  const { rows, next } = await (isIndexed ? indexedItemPage : itemPage)<Delivery>(store, request);
  return {
    rows: rows.map((item) => [placeOf((isIndexed && item.index?.sk) || item.sk, receiverId), item.data]),
    next: next && placeOf(next, receiverId),
  };
}

/** Goes no further than the receiver whose page ended soonest, since its next rows would belong in between. */
function merge(pages: Page<Placed<Delivery>>[]): Page<Placed<Delivery>> {
  const next = pages
    .flatMap((page) => page.next ?? [])
    .sort(compareText)
    .at(-1);
  const rows = pages.flatMap((page) => page.rows).filter(([place]) => place >= (next ?? ""));
  return { rows: rows.sort(([a], [b]) => compareText(b, a)), next };
}

/** Newest first, and the open ones by their next attempt. A removed receiver's are listed only when it is named. */
export async function listDeliveries(
  store: Store,
  filter: DeliveryFilter,
  paging: Paging,
): Promise<Page<DeliveryView>> {
  const { status, endpointId, since = 0, until = Number.POSITIVE_INFINITY } = filter;
  const all = await readSingleton(store, receivers);
  const chosen = endpointId
    ? [receiverIn(all, endpointId, { evenRemoved: true })]
    : all.filter((receiver) => receiver.status !== "removed");
  const { rows, next } = await search(
    async (range) => merge(await Promise.all(chosen.map(({ id }) => receiverPage(store, id, filter, range)))),
    (delivery) => {
      const at = timeOfEventId(delivery.eventId);
      return (!status || delivery.status === status) && at >= since && at <= until;
    },
    paging,
  );
  return { rows: rows.map((delivery) => viewOfDelivery(delivery, all)), next };
}
