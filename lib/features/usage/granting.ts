// Makes and revokes grants. Each goes through projection, so it has the same events and guarantees as a purchase.

import { isDeepStrictEqual } from "node:util";
import { type Holdings, liveExtras } from "../../billing/access/holdings.ts";
import { digest } from "../../billing/common/digest.ts";
import { type GrantRequest, giftOf, isLasting, withGift, withoutGift } from "../../billing/grants/gift.ts";
import { CREDITS, drawnOn } from "../../billing/usage/draws.ts";
import { heldOf, revokeCredits } from "../../billing/usage/holds.ts";
import { unspentOf } from "../../billing/usage/lasting.ts";
import type { CustomerGrant } from "../../billing/wire/usage.ts";
import type { Grant } from "../../billing/wire/wire.ts";
import type { Commit } from "../../engine/commit.ts";
import { RefusedError } from "../../engine/refusals.ts";
import { refOf, startingWith, timeOfSortKey } from "../../engine/store/keys.ts";
import { getOne } from "../../engine/store/reading.ts";
import { announceAccess, changeHoldings } from "../../pipeline/projection/holdings.ts";
import { commitRequest } from "../../pipeline/projector/commit.ts";
import type { PipelineContext } from "../../pipeline/projector/features.ts";
import { customers } from "../../pipeline/records/records.ts";
import { GRANT_LIST, grantPointerKey, grants, type StoredGrant, viewOfGrant } from "./grants.ts";
import { changeMeter } from "./meter-changes.ts";
import { meterKey, readMeterIn } from "./meters.ts";
import { askForPause } from "./rewrite.ts";
import { creditsAfterGrant } from "./unspent.ts";

/** Each is part of what a check reads, until it ends. */
export const MAX_STANDING_GRANTS = 200;

/** So that no sum of grants loses its precision, or reads as unlimited. */
export const MAX_GRANTED = 1e15;

export interface NewGrant extends GrantRequest {
  customerId: string;
  idempotencyKey: string;
  reason: string | null;
}

function checkRoom(holdings: Holdings, now: number): void {
  const extras = liveExtras(holdings, now).filter(({ source }) => source === "grant");
  if (extras.length > MAX_STANDING_GRANTS) {
    const message = `The customer has ${MAX_STANDING_GRANTS} grants that expire or give a plan. Revoke one first`;
    throw new RefusedError("conflict", message);
  }
  if (holdings.granted?.some(({ amount }) => amount > MAX_GRANTED)) {
    throw new RefusedError("conflict", `A customer's grants of one key cannot add up to more than ${MAX_GRANTED}`);
  }
}

/** Two grants in one millisecond still have an order, which decides whose credits are spent first. */
async function nextPlace({ store, now }: Commit, customerId: string): Promise<number> {
  const range = { pk: refOf(customers.kind, customerId), ...startingWith(GRANT_LIST), descending: true, limit: 1 };
  const [newest] = await store.query(range);
  return Math.max(now, newest ? timeOfSortKey(newest.sk.slice(GRANT_LIST.length)) + 1 : 0);
}

async function grantIn(
  commit: Commit,
  { customerId, idempotencyKey, reason, ...request }: NewGrant,
): Promise<StoredGrant> {
  const { catalogue, now } = commit;
  const id = `grt_${digest(JSON.stringify([customerId, idempotencyKey]), 24)}`;
  const [{ grant: earlier }, customer] = await Promise.all([
    commit.peek(grants, id),
    commit.peek(customers, customerId),
  ]);
  if (earlier) {
    // A caller that works out `expiresAt` from the present gives another with each try.
    if (isDeepStrictEqual({ ...earlier.request, expiresAt: request.expiresAt }, request)) return earlier;
    throw new RefusedError("conflict", `This idempotencyKey was used for another grant, ${id}`);
  }
  if (request.expiresAt !== null && request.expiresAt <= now) {
    throw new RefusedError("invalid", "expiresAt: expected a time in the future");
  }
  const gift = giftOf(catalogue, request, now);
  checkRoom(withGift(customer.holdings, id, gift), now);

  const grant: StoredGrant = {
    id,
    customerId,
    request,
    gift,
    reason: customer.erased ? null : reason,
    place: await nextPlace(commit, customerId),
    boughtBefore: customer.holdings.grants,
    revoked: null,
  };
  await commit.update(grants, id, { grant });
  commit.put(grantPointerKey(grant), id);
  await changeHoldings(commit, customerId, (holdings) => withGift(holdings, id, gift));
  announceAccess(commit, customerId);
  return grant;
}

export async function createGrant(context: PipelineContext, grant: NewGrant): Promise<CustomerGrant> {
  const { result, commit } = await commitRequest(context, (commit) => grantIn(commit, grant));
  return viewOfGrant(result, commit.now);
}

/** Takes what is unspent or only held of some lasting credits, and gives what stays spent. */
async function takeUnspent(commit: Commit, grant: StoredGrant, credits: Grant): Promise<Grant> {
  const { entitlementKey: key, amount } = credits;
  const { meter } = await readMeterIn(commit, grant.customerId, key);
  // A gauge's total goes onto the parts that remain.
  if (meter.reset === null) return { ...credits, amount: 0 };
  const { holdings } = await commit.peek(customers, grant.customerId);
  const left = meter.credits.granted - meter.credits.spent;
  const leftOrHeld = left + heldOf(meter, CREDITS);
  const refundable = drawnOn([...(meter.refundable ?? []), ...meter.period.draws], CREDITS);
  const later = await creditsAfterGrant(commit.store, grant, { holdings, key, enough: leftOrHeld + refundable });
  const taken = unspentOf(amount, leftOrHeld, later);

  const held = taken - unspentOf(amount, left, later);
  const revoked = { held, spent: amount - taken, spentLater: Math.max(0, later - leftOrHeld) };
  changeMeter(commit, { customerId: grant.customerId, key }, (draft) => revokeCredits(draft, revoked));
  return { ...credits, amount: amount - taken };
}

export async function revokeGrant(context: PipelineContext, id: string, owner?: string): Promise<CustomerGrant> {
  let tries = 0;
  const { result, commit } = await commitRequest(context, async (commit) => {
    const { grant } = await commit.peek(grants, id);
    if (!grant || grant.customerId !== (owner ?? grant.customerId)) {
      throw new RefusedError("not_found", "There is no such grant");
    }
    if (viewOfGrant(grant, commit.now).status !== "active") return grant;

    const { customerId, gift } = grant;
    const credits = isLasting(gift) ? gift.grants.filter(({ grantType }) => grantType === "meter_credit") : [];
    const kept: Grant[] = [];
    for (const some of credits) {
      if (tries > 0) await askForPause(context, await getOne(commit.store, meterKey(customerId, some.entitlementKey)));
      kept.push(await takeUnspent(commit, grant, some));
    }
    tries++;
    const revoked = { ...grant, revoked: { at: commit.now, kept } };
    await commit.update(grants, id, { grant: revoked });
    await changeHoldings(commit, customerId, (holdings) => withoutGift(holdings, id, gift, kept));
    announceAccess(commit, customerId);
    return revoked;
  });
  return viewOfGrant(result, commit.now);
}
