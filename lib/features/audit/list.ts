// Reads the audit log, newest first.

import type { AuditFilter, AuditLog } from "../../billing/wire/audit.ts";
import type { Paging } from "../../engine/store/bounded.ts";
import { getAll, itemPage, type Page } from "../../engine/store/reading.ts";
import type { ReadStore } from "../../engine/store/store.ts";
import { type AuditPointer, auditKey, FILTERS, LOG_PARTITIONS, matches, partitionsOf } from "./entries.ts";

/** With several filters, one list is read and the others are applied to it, up to this many pointers a request. */
const POINTERS_PER_READ = 250;
const MAX_READS = 4;

async function findIds(store: ReadStore, pks: string[], filter: AuditFilter, paging: Paging): Promise<Page<string>> {
  const ids: string[] = [];
  let after = paging.after;
  for (let reads = 0; reads < MAX_READS; reads++) {
    const limit = reads ? POINTERS_PER_READ : paging.limit;
    const { rows, next } = await itemPage<AuditPointer>(store, { pks, after, limit, descending: true });
    ids.push(...rows.filter(({ data }) => matches(data, filter)).map(({ sk }) => sk));
    if (ids.length > paging.limit) return { rows: ids.slice(0, paging.limit), next: ids[paging.limit - 1] };
    after = next;
    if (after === undefined || ids.length === paging.limit) break;
  }
  return { rows: ids, next: after };
}

export async function listAudit(store: ReadStore, filter: AuditFilter, paging: Paging): Promise<Page<AuditLog>> {
  const name = FILTERS.find((each) => filter[each] !== undefined);
  if (!name) {
    const { rows, next } = await itemPage<AuditLog>(store, { pks: LOG_PARTITIONS, ...paging, descending: true });
    return { rows: rows.map(({ data }) => data), next };
  }
  const { rows: ids, next } = await findIds(store, partitionsOf(name, filter[name] as string), filter, paging);
  const entries = (await getAll<AuditLog>(store, ids.map(auditKey))).flatMap((item) => item?.data ?? []);
  // A pointer is left behind when the answer to a call names another resource than its input did.
  return { rows: entries.filter((entry) => matches(entry, filter)), next };
}
