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
import { type Backend, Slot } from "./slot.ts";

export interface Snapshots {
  customer: CustomerSnapshot;
  subscription: SubscriptionSnapshot;
  purchase: PurchaseSnapshot;
  invoice: InvoiceSnapshot;
  dispute: DisputeSnapshot;
}

type Snapshot = Snapshots[keyof Snapshots];

interface Latest {
  snapshot: Snapshot;
  at: number;
  /** The first is the latest event's, so that a retry of that event finds what it replaced. */
  transitions: { eventId: string; previous: Snapshot | null }[];
}

export interface Projection {
  /** The snapshot that the store had before this event, if that is known. */
  replaced: Snapshot | null;
  /** A later event about the same object has been applied. */
  superseded: boolean;
}

const MAX_TRIES = 100;

const KINDS = new Map<EventType, keyof Snapshots>([
  ["customer.updated", "customer"],
  ["subscription.updated", "subscription"],
  ["purchase.completed", "purchase"],
  ["purchase.updated", "purchase"],
  ["invoice.updated", "invoice"],
  ["dispute.updated", "dispute"],
]);

const slotOf = ({ store }: Backend, kind: keyof Snapshots, id: string): Slot<Latest> => new Slot(store, [kind, id]);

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
  backend: Backend,
  kind: Kind,
  id: string,
): Promise<Snapshots[Kind] | null> {
  const { data } = await slotOf(backend, kind, id).read();
  // A merged purchase stays in the store, so that a late event cannot bring it back.
  if (!data || (data.snapshot as PurchaseSnapshot).mergedInto) return null;
  return data.snapshot as Snapshots[Kind];
}

async function keepLatest(backend: Backend, event: DomainEvent): Promise<Projection> {
  const kind = KINDS.get(event.type);
  const snapshot = snapshotOf(event);
  if (!kind || !snapshot) return { replaced: null, superseded: false };
  const at = Date.parse(event.createdAt);
  const slot = slotOf(backend, kind, snapshot.id);
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const { data, version } = await slot.read();
    const last = data?.transitions[0];
    if (last?.eventId === event.id) return { replaced: last.previous, superseded: false };
    if (data && data.at > at) return { replaced: null, superseded: true };
    const replaced = data?.snapshot ?? null;
    const latest = { snapshot, at, transitions: [{ eventId: event.id, previous: replaced }] };
    if (await slot.replace(version, latest)) return { replaced, superseded: false };
  }
  throw new Error(`The store refused ${MAX_TRIES} writes in a row. Check its putIf with guapStoreSuite`);
}

function formerOwners(event: DomainEvent, { replaced }: Projection): string[] {
  const previous = event.type === "subscription.updated" ? event.data.previous : null;
  const previousId = event.type === "purchase.updated" ? event.data.previousCustomerId : null;
  const owners = new Set([ownerOf(replaced), ownerOf(previous), previousId ?? null]);
  return [...owners].filter((owner): owner is string => owner !== null && owner !== customerOf(event));
}

async function refreshCache(cache: Cache, event: DomainEvent, projection: Projection): Promise<void> {
  for (const owner of formerOwners(event, projection)) await cache.forgetCustomer(owner);
  const customerId = customerOf(event);
  if (!customerId) return;
  switch (event.type) {
    // Which subscription is the current one depends on the catalogue and on the others, so only the API can say.
    case "subscription.updated":
      return cache.forgetCustomer(customerId);
    case "purchase.completed":
    case "purchase.updated":
    case "dispute.updated":
      await cache.forgetPurchases(customerId);
      return cache.forgetAccess(customerId);
    case "entitlements.updated":
      return event.data.reason === "access.changed" ? cache.forgetCustomer(customerId) : cache.forgetAccess(customerId);
    case "usage.updated":
    case "usage.threshold_reached":
    case "usage.period_closed":
      return cache.forgetKey(customerId, event.data.key);
    case "customer.updated":
    case "invoice.updated":
    case "notice.created":
      return;
    default:
      // A type that is newer than this SDK is passed over, but one that it knows must have a case.
      event satisfies never;
  }
}

/** It can be repeated, in any order and at the same time as others. */
export async function project(backend: Backend, cache: Cache, event: DomainEvent): Promise<Projection> {
  const projection = await keepLatest(backend, event);
  await refreshCache(cache, event, projection);
  return projection;
}
