// The latest snapshot of each object, by last write, and what each event makes out of date.
import type {
  CustomerSnapshot,
  DisputeSnapshot,
  DomainEvent,
  EventType,
  InvoiceSnapshot,
  PurchaseSnapshot,
  SubscriptionSnapshot,
} from "../../billing/wire/wire.ts";
import type { Cache } from "./cache.ts";
import { type Site, Slot } from "./slot.ts";

export interface Snapshots {
  customer: CustomerSnapshot;
  subscription: SubscriptionSnapshot;
  purchase: PurchaseSnapshot;
  invoice: InvoiceSnapshot;
  dispute: DisputeSnapshot;
}

type Snapshot = Snapshots[keyof Snapshots];

/** What an event replaced. An event that came too late to replace anything has none. */
export interface Transition {
  eventId: string;
  previous: Snapshot | null;
}

interface Latest {
  snapshot: Snapshot;
  at: number;
  /** Newest first. A process that died just after the write finds its transition here on the retry. */
  transitions: Transition[];
}

export interface Projection {
  transition: Transition | undefined;
  /** A later event about the same object has been applied. */
  superseded: boolean;
}

const KEPT_TRANSITIONS = 6;
const MAX_TRIES = 100;

const KINDS = new Map<EventType, keyof Snapshots>([
  ["customer.updated", "customer"],
  ["subscription.updated", "subscription"],
  ["purchase.completed", "purchase"],
  ["purchase.updated", "purchase"],
  ["invoice.updated", "invoice"],
  ["dispute.updated", "dispute"],
]);

const slotOf = ({ store }: Site, kind: keyof Snapshots, id: string): Slot<Latest> => new Slot(store, [kind, id]);

function snapshotOf({ type, data }: DomainEvent): Snapshot | undefined {
  const kind = KINDS.get(type);
  return kind && (data as Partial<Snapshots>)[kind];
}

const ownerOf = (object: unknown): string | null => Object(object).customerId ?? null;

export function customerOf(event: DomainEvent): string | null {
  if (event.type === "customer.updated") return event.data.customer.id;
  return ownerOf(event.type === "notice.created" ? event.data.notice : (snapshotOf(event) ?? event.data));
}

/** Whether a value has all that the read model takes from an event. Its type may be one that is new to this SDK. */
export function isEvent(value: unknown): value is DomainEvent {
  const { id, type, createdAt, data } = Object(value);
  if (typeof id !== "string" || typeof type !== "string" || Number.isNaN(Date.parse(createdAt))) return false;
  if (typeof data !== "object" || data === null) return false;
  return !KINDS.has(type as EventType) || typeof snapshotOf(value as DomainEvent)?.id === "string";
}

export async function readSnapshot<Kind extends keyof Snapshots>(
  site: Site,
  kind: Kind,
  id: string,
): Promise<Snapshots[Kind] | null> {
  return ((await slotOf(site, kind, id).read()).data?.snapshot as Snapshots[Kind] | undefined) ?? null;
}

async function keepLatest(site: Site, event: DomainEvent): Promise<Projection> {
  const [kind, snapshot, at] = [KINDS.get(event.type), snapshotOf(event), Date.parse(event.createdAt)];
  if (!kind || !snapshot) return { transition: undefined, superseded: false };
  const slot = slotOf(site, kind, snapshot.id);
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const { data, version } = await slot.read();
    const transitions = data?.transitions ?? [];
    const known = transitions.find(({ eventId }) => eventId === event.id);
    if (known || (data && data.at > at)) return { transition: known, superseded: !known || known !== transitions[0] };
    const transition = { eventId: event.id, previous: data?.snapshot ?? null };
    // Only the hooks of a subscription are told what came before.
    const kept = [transition, ...transitions].slice(0, kind === "subscription" ? KEPT_TRANSITIONS : 1);
    if (await slot.replace(version, { snapshot, at, transitions: kept })) return { transition, superseded: false };
  }
  throw new Error(`The store refused ${MAX_TRIES} writes in a row. Check its putIf with guapStoreSuite`);
}

async function refreshCache(cache: Cache, event: DomainEvent, { transition, superseded }: Projection): Promise<void> {
  const customerId = customerOf(event);
  const formerOwner = ownerOf(transition?.previous);
  if (formerOwner && formerOwner !== customerId) await cache.forgetCustomer(formerOwner);
  if (!customerId) return;
  switch (event.type) {
    case "subscription.updated":
      if (!superseded) await cache.noteSubscription(event.data.subscription, Date.parse(event.createdAt));
      return cache.forgetAccess(customerId);
    case "purchase.completed":
    case "purchase.updated":
    case "dispute.updated":
      await cache.forgetPurchases(customerId);
      return cache.forgetAccess(customerId);
    case "entitlements.updated":
      return event.data.reason === "access.changed" ? cache.forgetCustomer(customerId) : cache.forgetAccess(customerId);
    case "usage.updated":
      return cache.forgetKey(customerId, event.data.key);
  }
}

/** It can be repeated, in any order and at the same time as others. */
export async function project(site: Site, cache: Cache, event: DomainEvent): Promise<Projection> {
  const projection = await keepLatest(site, event);
  await refreshCache(cache, event, projection);
  return projection;
}
