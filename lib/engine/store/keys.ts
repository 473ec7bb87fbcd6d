// Pieces that keys are made of. Text that a user chose always comes last in a key, so it cannot be misread.
import { digest } from "../../billing/common/digest.ts";
import { DAY_MS, SECOND_MS } from "../../billing/common/time.ts";
import type { Range } from "./store.ts";

/** Names a record by its kind and id, and is its partition key. */
export type Ref = `${string}#${string}`;

export const refOf = (kind: string, id: string): Ref => `${kind}#${id}`;

export function parseRef(ref: Ref): { kind: string; id: string } {
  const split = ref.indexOf("#");
  return { kind: ref.slice(0, split), id: ref.slice(split + 1) };
}

/** Lists that all traffic writes to are spread over this many partitions. */
const SHARDS = 8;

export const shardOf = (list: string, id: string): string => `${list}#${Number.parseInt(digest(id, 2), 16) % SHARDS}`;

export const shardsOf = (list: string): string[] => Array.from({ length: SHARDS }, (_, shard) => `${list}#${shard}`);

/** A time as text that sorts. */
export const sortable = (time: number): string => Math.max(0, Math.floor(time)).toString(36).padStart(9, "0");

export const timeOfSortKey = (sk: string): number => Number.parseInt(sk.slice(0, 9), 36);

/** The sort keys that start with `prefix`. */
export const startingWith = (prefix: string): Pick<Range, "from" | "to"> => ({
  from: prefix,
  to: `${prefix}\u{10ffff}`,
});

export const RETENTION_MS = 90 * DAY_MS;

export const expiryFrom = (now: number): number => Math.ceil((now + RETENTION_MS) / SECOND_MS);
