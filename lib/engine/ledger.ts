// The ledger: an entry for each Stripe event and task, and beside it the outcome that its projection committed.
// They are two items because DynamoDB bills a change by the size of the whole item.
import { randomBytes } from "node:crypto";
import { digest } from "../billing/common/digest.ts";
import type { DomainEvent, EventSource } from "../billing/wire/wire.ts";
import { expiryFrom, type Ref, shardOf, sortable, startingWith } from "./store/keys.ts";
import { getAll } from "./store/reading.ts";
import { FEED_SORT_KEY, type Item, type Key, type Put, type ReadStore, type Store } from "./store/store.ts";
import type { Task } from "./tasks.ts";

/** A Stripe event as ingest checks it. */
export interface StripeEvent {
  id: string;
  type: string;
  livemode: boolean;
  account?: unknown;
  data: { object: Record<string, unknown> };
}

export interface EventEntry {
  id: string;
  receivedAt: number;
  type: string;
  /** Absent when the event is too large for one item, and is stored in `parts` instead. */
  event?: StripeEvent;
  parts?: { digest: string; count: number };
  task?: undefined;
}

/** What a change is put down to. Follow-up tasks inherit it. */
export interface Cause {
  source: EventSource;
  /** Objects that the receivers have never heard of are not announced. */
  quiet?: boolean;
  /** The name of the rebuild that it is part of. */
  rebuild?: string;
}

export interface TaskEntry {
  id: string;
  /** When it is due. */
  receivedAt: number;
  task: Task;
  cause: Cause;
}

/** `task` is the tag. */
export type Entry = EventEntry | TaskEntry;

export const isTask = (entry: Entry): entry is TaskEntry => entry.task !== undefined;

export interface Emitted {
  event: DomainEvent;
  /** For a notice, the subscription or invoice that it is about. */
  about?: Ref;
  /** The one receiver that it is for. Without it, it is for all that take its type. */
  receiverId?: string;
}

export type OutcomeStatus = "completed" | "ignored" | "failed";

export interface Outcome {
  entryId: string;
  /** The Stripe event's type, or `task.` and the task's kind. */
  type: string;
  receivedAt: number;
  at: number;
  status: OutcomeStatus;
  /** Why it failed or was ignored. */
  error: string | null;
  emitted: Emitted[];
  /** For each customer that it told of, the entry before this one on their timeline. */
  previous: [customerId: string, entryId: string | null][];
  /** The tasks that it left behind to finish its work. */
  followUps?: string[];
}

export type Verdict = Pick<Outcome, "status" | "error">;

export const COMPLETED: Verdict = { status: "completed", error: null };

export const EVENT_LOG = "log#event";
export const TASK_LOG = "log#task";
export const outcomeList = (status: "ignored" | "failed"): string => `outcome#${status}`;

const PART_LENGTH = 120_000;

export const entryKey = (id: string): Key => ({ pk: `entry#${id}`, sk: FEED_SORT_KEY });
export const outcomeKey = (id: string): Key => ({ pk: `entry#${id}`, sk: "outcome" });
export const entryIdOf = ({ pk }: Key): string => pk.slice("entry#".length);
const partKey = (id: string, bodyDigest: string, n: number): Key => ({
  pk: `entry#${id}`,
  sk: `part#${bodyDigest}#${n}`,
});

export const typeOfEntry = (entry: Entry): string => (isTask(entry) ? `task.${entry.task.kind}` : entry.type);

export const causeOf = (entry: Entry): Cause =>
  isTask(entry) ? entry.cause : { source: { provider: "stripe", eventId: entry.id } };

const placeIn = (list: string, id: string, receivedAt: number): Key => ({
  pk: shardOf(list, id),
  sk: `${sortable(receivedAt)}#${id}`,
});

/** Adds an entry, unless its id is taken. */
export function putEntry(entry: Entry): Put {
  const { id, receivedAt } = entry;
  const index = placeIn(isTask(entry) ? TASK_LOG : EVENT_LOG, id, receivedAt);
  return {
    op: "put",
    ifVersion: 0,
    item: { version: 1, ...entryKey(id), data: entry, index, expiresAt: expiryFrom(receivedAt) },
  };
}

export const newTaskId = (): string => `task_${randomBytes(12).toString("hex")}`;

export const putTask = (task: Task, dueAt: number, cause: Cause = { source: { provider: "guapocado" } }): Put =>
  putEntry({ id: newTaskId(), receivedAt: dueAt, task, cause });

/** The entry for an event, and the parts to write before it. */
export function entryOfEvent(event: StripeEvent, text: string, receivedAt: number): [EventEntry, parts: Item[]] {
  const { id, type } = event;
  if (text.length <= PART_LENGTH) return [{ id, receivedAt, type, event }, []];
  // Two copies of an event can differ, so each body's parts have keys of their own.
  const parts = { digest: digest(text, 12), count: Math.ceil(text.length / PART_LENGTH) };
  const items = Array.from({ length: parts.count }, (_, n) => ({
    ...partKey(id, parts.digest, n),
    version: 1,
    data: text.slice(n * PART_LENGTH, (n + 1) * PART_LENGTH),
    expiresAt: expiryFrom(receivedAt),
  }));
  return [{ id, receivedAt, type, parts }, items];
}

export async function eventOfEntry(store: ReadStore, { id, event, parts }: EventEntry): Promise<StripeEvent> {
  if (event || !parts) return event as StripeEvent;
  const keys = Array.from({ length: parts.count }, (_, n) => partKey(id, parts.digest, n));
  const items = await getAll<string>(store, keys);
  if (items.includes(undefined)) throw new Error("A part of the event has expired");
  return JSON.parse(items.map((item) => item?.data).join(""));
}

/** `ifVersion` 0 is what makes an entry's effects happen once. A failure is kept until it is resolved. */
export function putOutcome(outcome: Outcome, ifVersion = 0): Put {
  const { entryId, status, receivedAt, at } = outcome;
  const item: Item<Outcome> = {
    version: ifVersion + 1,
    ...outcomeKey(entryId),
    data: outcome,
    ...(status !== "completed" && { index: placeIn(outcomeList(status), entryId, receivedAt) }),
    ...(status !== "failed" && { expiresAt: expiryFrom(at) }),
  };
  return { op: "put", item, ifVersion };
}

export const partsOf = (store: ReadStore, id: string): Promise<Item[]> =>
  store.query({ pk: entryKey(id).pk, ...startingWith("part#"), limit: 1000 });

/** Sets when an entry and its parts expire. Without a time they are kept. */
export async function setEntryExpiry(store: Store, id: string, expiresAt?: number): Promise<void> {
  for (const stored of [...(await partsOf(store, id)), ...(await store.get([entryKey(id)]))]) {
    if (!stored || stored.expiresAt === expiresAt) continue;
    const { expiresAt: _, ...item } = stored;
    const renewed = { ...item, version: item.version + 1, ...(expiresAt && { expiresAt }) };
    await store.write([{ op: "put", item: renewed, ifVersion: item.version }]);
  }
}
