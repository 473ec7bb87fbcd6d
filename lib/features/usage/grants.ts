// The records of grants made through the API, and how they read.

import { isoFromMs, isoOrNull } from "../../billing/common/time.ts";
import type { Gift, GrantRequest } from "../../billing/grants/gift.ts";
import type { CustomerGrant } from "../../billing/wire/usage.ts";
import type { Grant } from "../../billing/wire/wire.ts";
import type { Commit } from "../../engine/commit.ts";
import type { Context } from "../../engine/ports.ts";
import { refOf, sortable, startingWith } from "../../engine/store/keys.ts";
import { itemPage, type Page } from "../../engine/store/reading.ts";
import type { Key, ReadStore } from "../../engine/store/store.ts";
import { readRecords, type Table } from "../../engine/store/tables.ts";
import { customers } from "../../pipeline/records/records.ts";

export interface StoredGrant {
  id: string;
  customerId: string;
  request: GrantRequest;
  gift: Gift;
  reason: string | null;
  /** Later than that of the customer's grant before it. */
  place: number;
  /** What the customer's purchases gave for good when it was made. */
  boughtBefore: Grant[];
  revoked: { at: number; kept: Grant[] } | null;
}

export interface GrantRecord {
  grant: StoredGrant | null;
}

export const grants: Table<GrantRecord> = { kind: "grant", isListed: true, blank: { grant: null } };

export const GRANT_LIST = "grant#";
const ERASED_AT_ONCE = 80;

/** The item that lists a grant under its customer. It holds the grant's id. */
export const grantPointerKey = ({ customerId, place, id }: StoredGrant): Key => ({
  pk: refOf(customers.kind, customerId),
  sk: `${GRANT_LIST}${sortable(place)}#${id}`,
});

export function viewOfGrant(
  { id, customerId, request, gift, reason, revoked }: StoredGrant,
  now: number,
): CustomerGrant {
  const { key, amount, productKey } = request;
  const unrevoked = gift.endsAt !== null && gift.endsAt <= now ? "expired" : "active";
  return {
    id,
    customerId,
    key,
    amount,
    productKey,
    status: revoked ? "revoked" : unrevoked,
    reason,
    expiresAt: isoOrNull(gift.endsAt),
    revokedAt: revoked && isoFromMs(revoked.at),
    createdAt: isoFromMs(gift.startsAt),
  };
}

/** Null for a record that is not stored. */
export const grantView = ({ grant }: GrantRecord, now: number): CustomerGrant | null =>
  grant && viewOfGrant(grant, now);

export interface GrantsRequest {
  customerId: string;
  limit: number;
  after?: string | undefined;
}

async function listGrantIds(store: ReadStore, { customerId, limit, after }: GrantsRequest): Promise<Page<string>> {
  const range = { pks: [refOf(customers.kind, customerId)], ...startingWith(GRANT_LIST), descending: true };
  const { rows, next } = await itemPage<string>(store, { ...range, limit, after });
  return { rows: rows.map(({ data }) => data), next };
}

/** Newest first. */
export async function listStoredGrants(store: ReadStore, request: GrantsRequest): Promise<Page<StoredGrant>> {
  const { rows: ids, next } = await listGrantIds(store, request);
  const records = await readRecords(store, grants, ids);
  return { rows: records.flatMap(({ grant }) => grant ?? []), next };
}

export async function listGrants(
  { store, clock }: Pick<Context, "store" | "clock">,
  request: GrantsRequest,
): Promise<Page<CustomerGrant>> {
  const { rows, next } = await listStoredGrants(store, request);
  return { rows: rows.map((grant) => viewOfGrant(grant, clock.now())), next };
}

/** Empties the reasons of one page of a customer's grants, and gives where to go on. */
export async function eraseGrantReasons(
  commit: Commit,
  customerId: string,
  after: string | undefined,
): Promise<string | undefined> {
  const { rows: ids, next } = await listGrantIds(commit.store, { customerId, limit: ERASED_AT_ONCE, after });
  const records = await Promise.all(ids.map((id) => commit.peek(grants, id)));
  for (const { grant } of records) {
    if (grant?.reason) await commit.update(grants, grant.id, { grant: { ...grant, reason: null } });
  }
  return next;
}
