// The storage port. It is as narrow as DynamoDB, so keys and item shapes are written once, above it.

export const MAX_ITEM_BYTES = 400 * 1024;
export const MAX_TRANSACTION_WRITES = 100;
export const MAX_TRANSACTION_BYTES = 4 * 1024 * 1024;
export const MAX_PARTITION_KEY_BYTES = 2048;
export const MAX_SORT_KEY_BYTES = 1024;

/** New items with this sort key, and no others, reach the projector through the change feed. */
export const FEED_SORT_KEY = "entry";

export interface Key {
  pk: string;
  sk: string;
}

export interface JournalEntry {
  /** No two entries of a journal share an id, unless it is empty. */
  id: string;
  text: string;
}

/** A list on an item, which many writers can add to at once with no transaction. Entries are numbered from 0. */
export interface Journal {
  /** The number of its first entry, which is how many have been trimmed off. */
  start: number;
  entries: JournalEntry[];
  /** How many were added since it was last trimmed or put. */
  added: number;
}

export interface Item<Data = unknown> extends Key {
  /** Starts at 1. An item that does not exist has version 0. */
  version: number;
  /** Any JSON value. What a store returns must not be mutated. */
  data: Data;
  /** A number that `add` changes in place, leaving the version alone. */
  count?: number;
  journal?: Journal;
  /** The item's place in the one secondary index, if it has one. */
  index?: Key;
  /** Epoch seconds after which the store may delete the item, which stays readable until it does. */
  expiresAt?: number;
}

export interface Put {
  op: "put";
  item: Item;
  /** Omitted, the put is unconditional. */
  ifVersion?: number;
  ifCount?: number;
}

/** Adds an entry to an item's journal, unless its id is there, and `amount` to the item's count. */
export interface Add {
  op: "add";
  key: Key;
  entry: JournalEntry;
  amount: number;
  ifVersion: number;
  /** The most that the count and the journal's start may be before. */
  maxCount: number;
  maxStart: number;
}

export const MAX_TRIMMED = 100;

/** Replaces an item's data and drops the first entries of its journal. It leaves the version alone, so no `add` fails. */
export interface Trim {
  op: "trim";
  key: Key;
  data: unknown;
  /** From 1 to `MAX_TRIMMED`, and no more than the journal has. */
  entries: number;
  ifVersion: number;
  ifStart: number;
}

export type Write = Put | Add | Trim | { op: "delete"; key: Key } | { op: "check"; key: Key; ifVersion: number };

/** Sort keys compare by their UTF-8 bytes. Both bounds are inclusive. */
export interface Range {
  pk: string;
  from?: string;
  to?: string;
  descending?: boolean;
  /** Fewer results than this means that the range is exhausted. */
  limit: number;
}

export interface IndexEntry {
  key: Key;
  index: Key;
}

export interface GetOptions {
  /** Without it a read costs half, and may miss a write of the last second or so. The default is true. */
  consistent?: boolean;
}

/** Every method may throw `UnavailableError`. */
export interface ReadStore {
  /** Strongly consistent, for any number of keys, which may repeat. Results are in the order of the keys. */
  get(keys: readonly Key[], options?: GetOptions): Promise<(Item | undefined)[]>;
  /** Strongly consistent. */
  query(range: Range): Promise<Item[]>;
  /** Eventually consistent, and keys only. */
  queryIndex(range: Range): Promise<IndexEntry[]>;
}

/**
 * A write whose outcome is unknown is never repeated by the store itself, because the repeat would double an `add`, or
 * report a put that landed as a conflict.
 */
export interface Store extends ReadStore {
  /** All or nothing, with at most one write for each item. Throws `ConflictError` or `LimitError`. */
  write(writes: readonly Write[]): Promise<void>;
  /** One `add` on its own, which returns the item after it. Throws `ConflictError`, or at once `BusyError`. */
  add(write: Add): Promise<Item>;
}

export const keyOfWrite = (write: Write): Key => (write.op === "put" ? write.item : write.key);
