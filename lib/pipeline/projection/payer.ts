// A Stripe customer: who owns it, and so who owns those of its objects that name no one.

import { isDeepStrictEqual } from "node:util";
import {
  earliestFirst,
  type FiledClaim,
  type Owner,
  ownerByApp,
  ownerOfPayer,
} from "../../billing/customers/ownership.ts";
import { anonymous } from "../../billing/events/anonymous.ts";
import type { FactOf } from "../../billing/facts/facts.ts";
import { latest, mapStates, observe } from "../../billing/facts/history.ts";
import type { Commit } from "../../engine/commit.ts";
import { parseRef, type Ref, refOf } from "../../engine/store/keys.ts";
import type { Table } from "../../engine/store/tables.ts";
import { readRecord } from "../../engine/store/tables.ts";
import { CLAIMS, claimKey, LISTS, type Pointer } from "../records/pointers.ts";
import { customers, type PayerRecord, payers, subscriptions } from "../records/records.ts";
import { inheritErasure } from "./erasure.ts";
import { refreshFollowers } from "./follow.ts";
import { listWithOwner } from "./listing.ts";

/** The payer as this commit found it. */
const storedPayer = (commit: Commit, id: string): Readonly<PayerRecord> =>
  commit.seen(payers).find((record) => record.id === id)?.before as PayerRecord;

async function mentionOwner(commit: Commit, { customerId, basis }: Owner): Promise<void> {
  await commit.update(customers, customerId, { mentioned: true, ...(basis === "stripe" && { isPayer: true }) });
  commit.stale.add(refOf(customers.kind, customerId));
}

/** A payer that holds the subscriptions of several customers keeps its details until the last of them is erased. */
async function isKeptForAnother(commit: Commit, id: string, owner: Owner): Promise<boolean> {
  const { erased, isShared } = await commit.peek(payers, id);
  if (erased || isShared === false || !owner.inherited || !(await commit.peek(customers, owner.customerId)).erased)
    return false;
  for (const { ref, claim } of await commit.list<Pointer>(refOf(payers.kind, id), CLAIMS)) {
    if (parseRef(ref).kind !== subscriptions.kind || claim?.owner.basis !== "metadata") continue;
    if (!(await readRecord(commit.store, customers, claim.owner.customerId)).erased) return true;
  }
  return false;
}

/** `isProfileChanged` says that Stripe's own details of it are new. */
export async function derivePayer(commit: Commit, id: string, isProfileChanged = false): Promise<Owner> {
  const { identity } = commit.catalogue;
  const ref = refOf(payers.kind, id);
  const payer = await commit.peek(payers, id);
  const owner = ownerOfPayer(identity, id, payer);
  const isErased = !(await isKeptForAnother(commit, id, owner)) && (await inheritErasure(commit, payers, id, owner));
  if (isErased && payer.history) {
    await commit.update(payers, id, { history: mapStates(payer.history, (state) => anonymous(identity, state)) });
  }
  const isNewlyErased = isErased && !payer.erased;
  if (!isProfileChanged && !isNewlyErased && isDeepStrictEqual(owner, payer.owner)) return owner;

  await commit.update(payers, id, { owner });
  if (payer.owner) commit.stale.add(refOf(customers.kind, payer.owner.customerId));
  await mentionOwner(commit, owner);
  const isNamed = !owner.inherited && owner.basis !== "stripe";
  const created = payer.history ? latest(payer.history).created : 0;
  const placement = isNamed ? { ...owner, objectId: id, created, payerId: id, contact: null } : null;
  await listWithOwner(commit, payers, id, LISTS.payers, placement);

  refreshFollowers(commit, ref, payer);
  // Objects that name their own owner stay theirs, but may now be paid for by another.
  const isRestated = !isDeepStrictEqual(owner, payer.owner) && payer.isShared !== false;
  const isOthersNow = isNewlyErased || isRestated || ownerByApp(owner) !== ownerByApp(payer.owner);
  if (isOthersNow && storedPayer(commit, id).firstClaim) commit.spawn({ kind: "refreshList", pk: ref, prefix: CLAIMS });
  return owner;
}

export async function mergePayer(commit: Commit, { id, observation }: FactOf<"payer">): Promise<void> {
  const { history: known } = await commit.read(payers, id);
  const history = observe(known, observation);
  await commit.update(payers, id, { history });
  await derivePayer(commit, id, !isDeepStrictEqual(known && latest(known), latest(history)));
}

async function withdrawClaim(commit: Commit, claim: FiledClaim): Promise<void> {
  commit.remove(claimKey(claim.payerId, claim));
  const { firstClaim } = await commit.touch(payers, claim.payerId);
  if (firstClaim?.objectId !== claim.objectId) return;
  const pointers = await commit.list<Pointer>(refOf(payers.kind, claim.payerId), CLAIMS);
  const [earliest = null] = pointers.flatMap((pointer) => pointer.claim ?? []).sort(earliestFirst);
  await commit.update(payers, claim.payerId, { firstClaim: earliest });
}

async function addClaim(commit: Commit, ref: Ref, { payerId, ...claim }: FiledClaim): Promise<void> {
  commit.put(claimKey(payerId, claim), { ref, claim } satisfies Pointer);
  const { firstClaim } = await commit.touch(payers, payerId);
  if (firstClaim?.owner.customerId !== claim.owner.customerId)
    await commit.update(payers, payerId, { isShared: firstClaim !== null });
  if (!firstClaim || earliestFirst(claim, firstClaim) < 0) await commit.update(payers, payerId, { firstClaim: claim });
}

/** Tells an object's payer whom the object names, which can change the payer's owner. */
export async function fileClaim(
  commit: Commit,
  table: Table<{ claim: FiledClaim | null }>,
  id: string,
  next: FiledClaim | null,
): Promise<void> {
  const { claim: previous } = await commit.peek(table, id);
  if (isDeepStrictEqual(previous, next)) return;
  await commit.update(table, id, { claim: next });
  if (previous) await withdrawClaim(commit, previous);
  if (next) await addClaim(commit, refOf(table.kind, id), next);
  for (const payerId of new Set([previous?.payerId, next?.payerId])) if (payerId) await derivePayer(commit, payerId);
}
