// Takes an erased customer's personal data out of ledger entries, outcomes and deliveries.
import { isDeepStrictEqual } from "node:util";
import type { Identity } from "../../billing/catalogue/catalogue.ts";
import { isCustomerId } from "../../billing/customers/ownership.ts";
import { anonymousEvent, anonymousPayload } from "../../billing/events/anonymous.ts";
import { customerOf } from "../../billing/events/stamping.ts";
import type { DomainEvent } from "../../billing/wire/wire.ts";
import type { Commit } from "../../engine/commit.ts";
import { type Emitted, type Entry, entryKey, eventOfEntry, isTask, partsOf } from "../../engine/ledger.ts";
import { getAll, getOne } from "../../engine/store/reading.ts";
import type { Item, Put, ReadStore, Write } from "../../engine/store/store.ts";
import { recordKey } from "../../engine/store/tables.ts";
import type { Delivery } from "../../pipeline/delivery/deliveries.ts";
import type { Erasable } from "../../pipeline/records/records.ts";

type Fields = Record<string, unknown>;
type Mention = [kind: string, id: unknown];

const KIND_OF_OBJECT = new Map<unknown, string>([
  ["customer", "payer"],
  ["subscription", "subscription"],
  ["checkout.session", "session"],
  ["invoice", "invoice"],
  ["payment_intent", "payment"],
  ["charge", "payment"],
]);

async function mentionsErased(store: ReadStore, mentions: Mention[]): Promise<boolean> {
  const keys = mentions.flatMap(([kind, id]) =>
    typeof id === "string" && isCustomerId(id) ? recordKey(kind, id) : [],
  );
  return (await getAll<Erasable>(store, keys)).some((item) => item?.data.erased);
}

/** It works for objects that billhook ignores or cannot read, too. */
function mentionsOfObject({ metadataKeys }: Identity, object: Fields): Mention[] {
  const kind = KIND_OF_OBJECT.get(object.object);
  return [
    ...(kind ? [[kind, object.id] as Mention] : []),
    ["payer", object.customer ?? object.customer_account],
    ["subscription", object.subscription],
    ["invoice", object.invoice],
    ["payment", object.payment_intent ?? object.charge],
    ["session", object.object === "payment_intent" && object.id],
    ["customer", object.client_reference_id],
    ...metadataKeys.map((key): Mention => ["customer", (object.metadata as Fields | null)?.[key]]),
  ];
}

/** The object may since have moved to the erased customer, or its Stripe customer's id may have stood in for theirs. */
function mentionsOfEvent(event: DomainEvent): Mention[] {
  const owner: Mention = ["customer", customerOf(event)];
  switch (event.type) {
    case "customer.updated":
      return [owner, ["payer", event.data.customer.id], ["session", event.data.customer.id]];
    case "subscription.updated":
      return [owner, ["subscription", event.data.subscription.stripeSubscriptionId]];
    case "purchase.completed":
    case "purchase.updated": {
      const { stripeCheckoutSessionId, stripeInvoiceId, stripePaymentIntentId } = event.data.purchase;
      const saleIds = [stripeCheckoutSessionId, stripeInvoiceId, stripePaymentIntentId];
      return [owner, ...saleIds.map((id): Mention => ["session", id])];
    }
    case "invoice.updated":
      return [owner, ["invoice", event.data.invoice.stripeInvoiceId]];
    case "entitlements.updated":
    case "usage.updated":
    case "usage.threshold_reached":
    case "usage.period_closed":
    case "dispute.updated":
    case "notice.created":
      return [owner];
  }
}

export const rewritten = <Data>(item: Item<Data>, data: Data): Put[] =>
  isDeepStrictEqual(data, item.data)
    ? []
    : [{ op: "put", item: { ...item, version: item.version + 1, data }, ifVersion: item.version }];

async function payloadOf(store: ReadStore, entry: Entry): Promise<Fields | undefined> {
  if (!isTask(entry)) return (await eventOfEntry(store, entry)).data.object;
  return entry.task.kind === "import" ? (entry.task.object as Fields) : undefined;
}

export async function isAboutErased({ store, catalogue }: Commit, entry: Entry): Promise<boolean> {
  const object = await payloadOf(store, entry);
  return !!object && mentionsErased(store, mentionsOfObject(catalogue.identity, object));
}

export async function scrubEntry({ store, catalogue: { identity } }: Commit, id: string): Promise<Write[]> {
  const item = await getOne<Entry>(store, entryKey(id));
  if (!item) return [];
  const entry = item.data;
  if (isTask(entry)) {
    const { task } = entry;
    return task.kind === "import"
      ? rewritten(item, { ...entry, task: { ...task, object: anonymousPayload(identity, task.object) } })
      : [];
  }
  const { parts, ...small } = entry;
  const event = anonymousPayload(identity, await eventOfEntry(store, entry));
  const removals = (parts ? await partsOf(store, id) : []).map(
    ({ pk, sk }): Write => ({ op: "delete", key: { pk, sk } }),
  );
  return [...rewritten(item, { ...small, event }), ...removals];
}

/** Gives null for an event that is about nobody who is erased. */
export async function scrubEmitted({ store, catalogue }: Commit, emitted: Emitted): Promise<Emitted | null> {
  const isErased = await mentionsErased(store, mentionsOfEvent(emitted.event));
  return isErased ? { ...emitted, event: anonymousEvent(catalogue.identity, emitted.event) } : null;
}

/** A receiver's answer may quote what it was sent. */
export function scrubDelivery(item: Item<Delivery>, emitted: Emitted): Put[] {
  const attempts = item.data.attempts.map((attempt) => ({ ...attempt, response: null }));
  const { recipient: _, ...delivery } = item.data;
  return rewritten(item, { ...delivery, attempts, ...(delivery.emitted && { emitted }) });
}
