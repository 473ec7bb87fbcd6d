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

export interface Item<Data = unknown> extends Key {
  /** Starts at 1. An item that does not exist has version 0. */
  version: number;
  /** Any JSON value. What a store returns must not be mutated. */
  data: Data;
  /** A number that `add` changes in place, leaving the version alone. */
  count?: number;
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

/** Adds `amount` to an item's count, provided that the count before lies within `min` and `max`. */
export interface Add {
  op: "add";
  key: Key;
  amount: number;
  ifVersion: number;
  min: number;
  max: number;
}

export type Write = Put | Add | { op: "delete"; key: Key } | { op: "check"; key: Key; ifVersion: number };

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

/** Every method may throw `UnavailableError`. */
export interface ReadStore {
  /** Strongly consistent, for any number of keys, which may repeat. Results are in the order of the keys. */
  get(keys: readonly Key[]): Promise<(Item | undefined)[]>;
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
  /** One `add` on its own, which returns the count after it. Throws `ConflictError`. */
  add(write: Add): Promise<number>;
}

export const keyOfWrite = (write: Write): Key => (write.op === "put" ? write.item : write.key);
