// A Stripe customer: who owns it, and so who owns those of its objects that name no one.

import { isDeepStrictEqual } from "node:util";
import {
  earliestFirst,
  type Owner,
  ownerOfPayer,
  type Placement,
  unnamedOwner,
} from "../../billing/customers/ownership.ts";
import { anonymous } from "../../billing/events/anonymous.ts";
import type { FactOf } from "../../billing/facts/facts.ts";
import { latest, mapStates, observe } from "../../billing/facts/history.ts";
import type { Commit } from "../../engine/commit.ts";
import { type Ref, refOf } from "../../engine/store/keys.ts";
import { CLAIMS, claimKey, LISTS, type Pointer } from "../records/pointers.ts";
import { type Claimant, customers, payers } from "../records/records.ts";
import { place } from "./customer.ts";
import { inheritErasure } from "./erasure.ts";
import { follow, refreshFollowers } from "./follow.ts";

export async function refreshPayer(commit: Commit, id: string, profileChanged = false): Promise<Owner> {
  const payer = await commit.open(payers, id);
  const owner = ownerOfPayer(commit.catalogue.identity, id, payer);
  const isNewlyErased = await inheritErasure(commit, payer, owner.customerId);
  if (payer.erased) payer.history &&= mapStates(payer.history, (state) => anonymous(commit.catalogue.identity, state));
  if (!profileChanged && !isNewlyErased && isDeepStrictEqual(owner, payer.owner)) return owner;

  if (payer.owner) commit.stale.add(refOf("customer", payer.owner.customerId));
  payer.owner = owner;
  const customer = await commit.open(customers, owner.customerId);
  customer.mentioned = true;
  customer.isPayer ||= owner.basis === "stripe";
  commit.stale.add(refOf("customer", owner.customerId));

  const ref = refOf("payer", id);
  const created = payer.history ? latest(payer.history).created : 0;
  const isNamed = !owner.inherited && owner.basis !== "stripe";
  const placement = isNamed ? { ...owner, objectId: id, created, payerId: id, contact: null } : null;
  await place(commit, LISTS.payers, ref, payer, placement);
  refreshFollowers(commit, ref, payer);
  return owner;
}

export async function applyPayer(commit: Commit, { id, observation }: FactOf<"payer">): Promise<void> {
  const payer = await commit.open(payers, id);
  const before = payer.history && latest(payer.history);
  payer.history = observe(payer.history, observation);
  await refreshPayer(commit, id, !isDeepStrictEqual(before, latest(payer.history)));
}

async function setClaim(commit: Commit, ref: Ref, record: Claimant, next: Claimant["claim"]): Promise<void> {
  const previous = record.claim;
  if (isDeepStrictEqual(previous, next)) return;
  record.claim = next;
  if (previous) {
    commit.remove(claimKey(previous.payerId, previous));
    const payer = await commit.touch(payers, previous.payerId);
    if (payer.firstClaim?.objectId === previous.objectId) {
      const pointers = await commit.list<Pointer>(refOf("payer", previous.payerId), CLAIMS);
      payer.firstClaim = pointers.flatMap(({ claim }) => claim ?? []).sort(earliestFirst)[0] ?? null;
    }
  }
  if (next) {
    const { payerId, ...claim } = next;
    commit.put(claimKey(payerId, claim), { ref, claim } satisfies Pointer);
    const payer = await commit.touch(payers, payerId);
    if (!payer.firstClaim || earliestFirst(claim, payer.firstClaim) < 0) payer.firstClaim = claim;
  }
  for (const payerId of new Set([previous?.payerId, next?.payerId])) if (payerId) await refreshPayer(commit, payerId);
}

/** Where a subscription or session belongs: with the owner that it names, else with its payer's. */
export async function findPlacement(
  commit: Commit,
  ref: Ref,
  record: Claimant,
  object: Omit<Placement, keyof Owner>,
  named: Owner | null,
  namedAt = object.created,
): Promise<Placement> {
  const { objectId, payerId } = object;
  await setClaim(commit, ref, record, named && payerId ? { payerId, objectId, created: namedAt, owner: named } : null);
  if (named || !payerId) return { ...(named ?? unnamedOwner(objectId)), ...object };
  const owner = await refreshPayer(commit, payerId);
  await follow(commit, payers, payerId, ref);
  return { ...owner, inherited: true, ...object };
}
