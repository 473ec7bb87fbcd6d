// Puts an object on its owner's list, and keeps at hand the strongest evidence of who that owner is.
import { isDeepStrictEqual } from "node:util";
import { linksPayer, type Placement, strongestFirst } from "../../billing/customers/ownership.ts";
import type { Commit } from "../../engine/commit.ts";
import { refOf } from "../../engine/store/keys.ts";
import type { Table } from "../../engine/store/tables.ts";
import { EVIDENCE, type List, listKey, type Pointer } from "../records/pointers.ts";
import { customers } from "../records/records.ts";

const EVIDENCE_TESTS = { link: linksPayer, contact: ({ contact }: Placement): boolean => contact !== null };

/** Only losing the strongest evidence takes a look through the customer's lists. */
async function weighEvidence(
  commit: Commit,
  customerId: string,
  objectId: string,
  next: Placement | null,
): Promise<void> {
  const customer = await commit.touch(customers, customerId);
  for (const field of ["link", "contact"] as const) {
    const counts = EVIDENCE_TESTS[field];
    const best = customer[field];
    if (next && counts(next) && (!best || strongestFirst(next, best) <= 0)) {
      await commit.update(customers, customerId, { [field]: next });
    } else if (best?.objectId === objectId) {
      const pointers = await commit.list<Pointer>(refOf(customers.kind, customerId), EVIDENCE);
      const placements = pointers.flatMap(({ placement }) => placement ?? []);
      const [strongest = null] = placements.filter(counts).sort(strongestFirst);
      await commit.update(customers, customerId, { [field]: strongest });
    }
  }
  await commit.update(customers, customerId, { mentioned: true });
  commit.stale.add(refOf(customers.kind, customerId));
}

export async function listWithOwner(
  commit: Commit,
  table: Table<{ placement: Placement | null }>,
  id: string,
  list: List,
  next: Placement | null,
): Promise<void> {
  const { placement: previous } = await commit.peek(table, id);
  if (isDeepStrictEqual(previous, next)) return;
  await commit.update(table, id, { placement: next });
  if (previous) commit.remove(listKey(list, previous));
  if (next) commit.put(listKey(list, next), { ref: refOf(table.kind, id), placement: next } satisfies Pointer);
  if (previous && previous.customerId !== next?.customerId) await weighEvidence(commit, previous.customerId, id, null);
  if (next) await weighEvidence(commit, next.customerId, id, next);
}
