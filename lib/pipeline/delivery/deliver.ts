// The delivery worker. A message only names deliveries; their records say whether an attempt is due.

import { groupBy } from "../../billing/common/collections.ts";
import { canonical } from "../../billing/common/digest.ts";
import { MINUTE_MS, SECOND_MS } from "../../billing/common/time.ts";
import { dunningHolds } from "../../billing/subscriptions/notices.ts";
import { concurrently } from "../../engine/concurrently.ts";
import { type Emitted, type Outcome, outcomeKey } from "../../engine/ledger.ts";
import type { AttemptResult, DeliveryContext, DeliveryMessage, Transport } from "../../engine/ports.ts";
import { retrying } from "../../engine/retrying.ts";
import { parseRef, type Ref } from "../../engine/store/keys.ts";
import { getOne } from "../../engine/store/reading.ts";
import type { Item } from "../../engine/store/store.ts";
import { readRecord } from "../../engine/store/tables.ts";
import { subscriptions } from "../records/records.ts";
import { afterAttempt, skipped } from "./attempts.ts";
import { type AttemptRecord, type Delivery, deliveryId, deliveryKey, isOpen } from "./deliveries.ts";
import { newDelivery } from "./dispatch.ts";
import { type Health, healthOf, updateHealth } from "./health.ts";
import { mailing, readMailSubject } from "./mail.ts";
import { type Receiver, receivers } from "./receivers.ts";
import { unanswered } from "./results.ts";
import { scheduleDeliveries } from "./schedule.ts";
import { changeDelivery, lackedAddress } from "./unaddressed.ts";

/** With the lanes, this caps a receiver's attempts in flight. */
const ATTEMPTS_PER_LANE = 4;
/** No attempt starts later than this into a message, so that the worker ends well within its timeout. */
const BUDGET_MS = 30 * SECOND_MS;
/** What waits longer has been taken over by the sweeper. Dropping it keeps a slow receiver from clogging the queue. */
const STALE_MESSAGE_MS = 15 * MINUTE_MS;

/** A delivery and its version, which is 0 while it has no record. */
type Stored = Pick<Item<Delivery>, "data" | "version">;

interface Work {
  receiver: Receiver | undefined;
  health: Health;
  deliveries: Stored[];
}

async function load({ store }: DeliveryContext, { receiverId, deliveries }: DeliveryMessage): Promise<Work> {
  const references = [...new Map(deliveries.map((one) => [one.eventId, one])).values()];
  const entryIds = [...new Set(references.map(({ entryId }) => entryId))];
  const health = healthOf(receiverId);
  const recordKeys = references.map(({ eventId }) => deliveryKey(receiverId, eventId));
  const [registry, storedHealth, ...items] = await store.get([
    receivers.key,
    health.key,
    ...recordKeys,
    ...entryIds.map(outcomeKey),
  ]);
  const outcomes = new Map(entryIds.map((id, n) => [id, items[references.length + n]?.data as Outcome | undefined]));
  return {
    receiver: (registry?.data as Receiver[] | undefined)?.find(
      ({ id, status }) => id === receiverId && status !== "removed",
    ),
    health: (storedHealth?.data as Health | undefined) ?? health.blank,
    deliveries: references.flatMap(({ entryId, eventId }, n): Stored[] => {
      if (items[n]) return [items[n] as Stored];
      const outcome = outcomes.get(entryId);
      const emitted = outcome?.emitted.find(({ event }) => event.id === eventId);
      return outcome && emitted ? [{ data: newDelivery(receiverId, outcome, emitted), version: 0 }] : [];
    }),
  };
}

/** Writes a change to a delivery, unless another worker has moved it on, and gives the delivery as it stands. */
function save(
  { store, clock }: DeliveryContext,
  base: Stored,
  change: (delivery: Delivery) => Delivery,
): Promise<Delivery> {
  const { receiverId, eventId, round, tries } = base.data;
  return retrying(clock, async (again) => {
    const { data, version } = (again > 0 && (await getOne<Delivery>(store, deliveryKey(receiverId, eventId)))) || base;
    if (data.round !== round || data.tries !== tries || !isOpen(data)) return data;
    const next = change(data);
    await store.write(changeDelivery(data, next, version));
    return next;
  });
}

/** A replay, or a late mail, must not dun a customer who has paid since. */
async function isOutdated(
  { store }: DeliveryContext,
  receiver: Receiver,
  { emitted, round }: Delivery,
): Promise<boolean> {
  if (emitted?.event.type !== "notice.created" || emitted.event.data.notice.kind !== "dunning") return false;
  if (!emitted.about || (round === 0 && receiver.kind !== "mail")) return false;
  const { snapshot, notices } = await readRecord(store, subscriptions, parseRef(emitted.about).id);
  return !snapshot || !dunningHolds(emitted.event.data.notice, notices, snapshot);
}

/** Null for a mail to an erased customer. The store is read here, so that its failures count as no attempt. */
async function transportFor(
  { transports, store, settings, clock }: DeliveryContext,
  { kind }: Receiver,
  { emitted }: Delivery,
): Promise<Transport | null> {
  const transport = transports[kind];
  if (!transport) return async () => unanswered(`This deployment cannot deliver to a ${kind}`);
  if (kind !== "mail") return transport;
  const subject = await retrying(clock, () => readMailSubject(store, emitted?.about as Ref));
  return subject && mailing(settings, subject, transport);
}

async function send(transport: Transport, receiver: Receiver, emitted: Emitted): Promise<AttemptResult> {
  try {
    return await transport({ receiver, ...emitted, body: canonical(emitted.event) });
  } catch (error) {
    // Uncounted, it would be repeated for ever and hold up its lane. The message may quote the receiver.
    return unanswered(`The attempt could not be made (${error instanceof Error ? error.name : "unknown error"})`);
  }
}

async function attempt(
  context: DeliveryContext,
  receiver: Receiver,
  transport: Transport,
  stored: Stored,
): Promise<[Delivery, AttemptRecord]> {
  const { clock, settings, report } = context;
  const startedAt = clock.now();
  const result = await send(transport, receiver, stored.data.emitted as Emitted);
  const endedAt = clock.now();
  const tried = (delivery: Delivery): Delivery => afterAttempt(settings, delivery, result, startedAt, endedAt);
  const { eventId, type, tries, status, attempts } = tried(stored.data);
  const record = attempts.at(-1) as AttemptRecord;
  const { statusCode, error, durationMs } = record;
  const about = { receiverId: receiver.id, deliveryId: deliveryId(receiver.id, eventId), type, attempt: tries };
  report({ what: "attempted", ...about, status, statusCode, error, durationMs });
  return [await save(context, stored, tried), record];
}

/** Throws when the store or the queue is out of reach, and the message should then come again. */
export async function deliver(context: DeliveryContext, message: DeliveryMessage): Promise<void> {
  const { clock } = context;
  const startedAt = clock.now();
  if (startedAt - message.dueAt > STALE_MESSAGE_MS) return;
  const { receiver, health, deliveries } = await retrying(clock, () => load(context, message));
  const attempts: AttemptRecord[] = [];

  async function advance(stored: Stored): Promise<Delivery> {
    const { data, version } = stored;
    if (!isOpen(data)) return data;
    const skip = (): Promise<Delivery> => save(context, stored, (open) => skipped(open, clock.now()));
    if (!receiver || (await isOutdated(context, receiver, data))) return skip();
    const isDue = data.tries === 0 || data.dueAt <= clock.now();
    if (receiver.status === "active" && isDue && clock.now() - startedAt < BUDGET_MS) {
      const transport = await transportFor(context, receiver, data);
      if (!transport) return skip();
      const [delivery, record] = await attempt(context, receiver, transport, stored);
      // A missing address says nothing of the receiver's health.
      if (!lackedAddress(record)) attempts.push(record);
      return delivery;
    }
    return version === 0 ? save(context, stored, (waiting) => waiting) : data;
  }

  const results: Delivery[] = [];
  const byCustomer = groupBy(deliveries, ({ data }) => data.customerId ?? data.eventId);
  await concurrently(byCustomer.values(), ATTEMPTS_PER_LANE, async (inOrder) => {
    for (const stored of inOrder) results.push(await advance(stored));
  });
  if (!receiver) return;

  if (receiver.status === "active") {
    // What the budget left over goes through the scheduler as well, since Lambda stops long chains of queue messages.
    const soonest = clock.now() + Math.ceil(SECOND_MS / context.settings.timeScale);
    const open = results.filter(isOpen).map((delivery) => ({ ...delivery, dueAt: Math.max(delivery.dueAt, soonest) }));
    await scheduleDeliveries(context, open);
  }
  const foundReplayable = results.some(({ status, autoReplayed }) => status === "failed" && !autoReplayed);
  await updateHealth(context, receiver.id, health, { attempts, foundReplayable });
}
