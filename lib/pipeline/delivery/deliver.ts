// The delivery worker. A message only names deliveries; their records say whether an attempt is due.

import { groupBy } from "../../billing/common/collections.ts";
import { MINUTE_MS, SECOND_MS } from "../../billing/common/time.ts";
import { bodyOf } from "../../billing/delivery/body.ts";
import type { Finding } from "../../billing/delivery/health.ts";
import { canBeOutdated, isOutdated } from "../../billing/delivery/outdated.ts";
import { awaitsTrial } from "../../billing/delivery/trials.ts";
import { concurrently } from "../../engine/concurrently.ts";
import type { Emitted } from "../../engine/ledger.ts";
import type { AttemptResult, DeliveryContext, DeliveryMessage, Transport } from "../../engine/ports.ts";
import { retrying } from "../../engine/retrying.ts";
import { parseRef, type Ref } from "../../engine/store/keys.ts";
import { getOne } from "../../engine/store/reading.ts";
import { readRecord } from "../../engine/store/tables.ts";
import { subscriptions } from "../records/records.ts";
import { afterAttempt, skipped } from "./attempts.ts";
import { type AttemptRecord, type Delivery, deliveryId, deliveryKey, isOpen } from "./deliveries.ts";
import { findingOfAttempt, findingsOfEnd, noteFindings } from "./health.ts";
import { mailing, readMailSubject } from "./mail.ts";
import { isGivenUp, type Receiver } from "./receivers.ts";
import { unanswered } from "./results.ts";
import { scheduleDeliveries } from "./schedule.ts";
import { changeDelivery, lackedAddress } from "./unaddressed.ts";
import { readWork, type Stored } from "./work.ts";

/** With the lanes, this caps a receiver's attempts in flight. */
const ATTEMPTS_PER_LANE = 4;
/** No attempt starts later than this into a message, so that the worker ends well within its timeout. */
const BUDGET_MS = 30 * SECOND_MS;
/** What waits longer has been taken over by the sweeper. Dropping it keeps a slow receiver from clogging the queue. */
const STALE_MESSAGE_MS = 15 * MINUTE_MS;

/** Writes a change to a delivery, unless another worker has moved it on, and gives the delivery as it stands. */
function save(
  { store, clock }: DeliveryContext,
  base: Stored,
  change: (delivery: Delivery) => Delivery,
): Promise<Delivery> {
  const { receiverId, eventId, round, tries } = base.data;
  return retrying(clock, async (again) => {
    const reread = again > 0 ? await getOne<Delivery>(store, deliveryKey(receiverId, eventId)) : undefined;
    const { data, version } = reread ?? base;
    if (data.round !== round || data.tries !== tries || !isOpen(data)) return data;
    const next = change(data);
    await store.write(changeDelivery(data, next, version));
    return next;
  });
}

/** A replay, or a late mail, must not dun a customer who has paid since, or warn of a trial that is over. */
async function isOutdatedNotice(
  { store, clock }: DeliveryContext,
  { kind }: Receiver,
  delivery: Delivery,
): Promise<boolean> {
  const { event, about } = delivery.emitted as Emitted;
  if (event.type !== "notice.created" || !about || !canBeOutdated(event.data.notice)) return false;
  if (delivery.round === 0 && kind !== "mail") return false;
  const subscription = await readRecord(store, subscriptions, parseRef(about).id);
  return isOutdated(event.data.notice, subscription, clock.now());
}

interface Sender {
  transport: Transport;
  /** The address that a mail goes to. */
  recipient?: string | undefined;
}

/** Null for a mail to an erased customer. The store is read here, so that its failures count as no attempt. */
async function senderFor(
  { transports, store, settings, clock }: DeliveryContext,
  { kind }: Receiver,
  { emitted }: Delivery,
): Promise<Sender | null> {
  const transport = transports[kind];
  if (!transport) return { transport: async () => unanswered(`This deployment cannot deliver to a ${kind}`) };
  if (kind !== "mail") return { transport };
  const subject = await retrying(clock, () => readMailSubject(store, emitted?.about as Ref));
  return subject && { transport: mailing(settings, subject, transport), recipient: subject.recipient?.email };
}

async function send(transport: Transport, receiver: Receiver, { event }: Emitted): Promise<AttemptResult> {
  try {
    return await transport({ receiver, event, body: bodyOf(event) });
  } catch (error) {
    // Uncounted, it would be repeated for ever and hold up its lane. The message may quote the receiver.
    return unanswered(`The attempt could not be made (${error instanceof Error ? error.name : "unknown error"})`);
  }
}

async function attempt(
  context: DeliveryContext,
  receiver: Receiver,
  { transport, recipient }: Sender,
  stored: Stored,
): Promise<[Delivery, AttemptRecord]> {
  const { clock, settings, report } = context;
  const at = clock.now();
  const result = await send(transport, receiver, stored.data.emitted as Emitted);
  const record: AttemptRecord = { at, ...result, durationMs: Math.max(0, clock.now() - at), round: stored.data.round };
  const tried = (delivery: Delivery): Delivery => ({
    ...afterAttempt(settings, delivery, record),
    ...(recipient && { recipient }),
  });
  const { eventId, type, tries, status } = tried(stored.data);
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
  const { receiver, health, deliveries } = await retrying(clock, () => readWork(context.store, message));
  const findings: Finding[] = [];

  async function advance(stored: Stored): Promise<Delivery> {
    const { data, version } = stored;
    if (!isOpen(data)) return data;
    const skip = (): Promise<Delivery> => save(context, stored, (open) => skipped(open, clock.now()));
    if (!receiver || (await isOutdatedNotice(context, receiver, data))) return skip();
    const isDue = data.tries === 0 || data.dueAt <= clock.now();
    const isTrial = isGivenUp(receiver) && awaitsTrial(health, data);
    const isWanted = isTrial || (receiver.status === "active" && isDue);
    if (isWanted && clock.now() - startedAt < BUDGET_MS) {
      const sender = await senderFor(context, receiver, data);
      if (!sender) return skip();
      const [delivery, record] = await attempt(context, receiver, sender, stored);
      // A missing address says nothing of the receiver's health.
      if (!lackedAddress(record)) findings.push(findingOfAttempt(data, record, isTrial));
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
  await noteFindings(context, receiver.id, health, [...findings, ...results.flatMap(findingsOfEnd)]);
}
