// How the audit log is stored: an item for each entry, and a pointer to it in the list of each value that can be filtered by.

import { randomBytes } from "node:crypto";
import type { AuditFilter, AuditLog } from "../../billing/wire/audit.ts";
import type { Context } from "../../engine/ports.ts";
import { retrying } from "../../engine/retrying.ts";
import { shardOf, shardsOf, sortable } from "../../engine/store/keys.ts";
import { getOne } from "../../engine/store/reading.ts";
import type { Key, Put, Write } from "../../engine/store/store.ts";

/** From the most selective. */
export const FILTERS = ["resourceId", "customerId", "action", "actorId", "resourceType"] as const;
export type FilterName = (typeof FILTERS)[number];

/** Enough to apply the other filters without reading the entry. */
export type AuditPointer = Pick<AuditLog, FilterName>;

const LOG = "audit";
export const LOG_PARTITIONS = shardsOf(LOG);

/** All traffic may share one key or one action, so their lists are spread out. */
const isSharded = (filter: FilterName): boolean => filter !== "resourceId" && filter !== "customerId";

const listOf = (filter: FilterName, value: string): string => `${LOG}.${filter}#${value}`;

export const partitionsOf = (filter: FilterName, value: string): string[] =>
  isSharded(filter) ? shardsOf(listOf(filter, value)) : [listOf(filter, value)];

export const auditKey = (id: string): Key => ({ pk: shardOf(LOG, id), sk: id });

export const isAuditId = (text: string): boolean => /^aud_[0-9a-z]{30}$/.test(text);

let latest = { at: 0, earlier: 0 };

/** Ids sort by time, and those of one process also within a millisecond. */
export function newAuditId(now: number): string {
  latest = { at: now, earlier: now === latest.at ? latest.earlier + 1 : 0 };
  return `aud_${sortable(now)}${sortable(latest.earlier)}${randomBytes(6).toString("hex")}`;
}

export const matches = (pointer: AuditPointer, filter: AuditFilter): boolean =>
  FILTERS.every((name) => filter[name] === undefined || filter[name] === pointer[name]);

export const putAuditEntry = (entry: AuditLog): Put => ({
  op: "put",
  item: { ...auditKey(entry.id), version: 1, data: entry },
});

/** Repeating them is harmless. */
export function auditWrites(entry: AuditLog): Put[] {
  const { id, resourceId, customerId, action, actorId, resourceType } = entry;
  const data: AuditPointer = { resourceId, customerId, action, actorId, resourceType };
  const pointers = FILTERS.flatMap((filter): Put[] => {
    const value = entry[filter];
    if (value === null) return [];
    const list = listOf(filter, value);
    return [{ op: "put", item: { pk: isSharded(filter) ? shardOf(list, id) : list, sk: id, version: 1, data } }];
  });
  return [putAuditEntry(entry), ...pointers];
}

export const auditDeletes = (entry: AuditLog): Write[] =>
  auditWrites(entry).map(({ item: { pk, sk } }) => ({ op: "delete", key: { pk, sk } }));

/** A try that times out and lands late must not replace what the call's end has stored. */
export async function storeIfNew({ store, clock }: Context, entry: AuditLog): Promise<void> {
  const writes = auditWrites(entry).map((put) => ({ ...put, ifVersion: 0 }));
  await retrying(clock, async (tries) => {
    const hasLanded = tries > 0 && (await getOne(store, auditKey(entry.id)));
    if (!hasLanded) await store.write(writes);
  });
}
