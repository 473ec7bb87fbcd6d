// What a purchase grants, and what its buyer keeps of that once money has gone back.
import type { HeldGrant } from "../access/holdings.ts";
import { DAY_MS } from "../common/time.ts";
import { unitsIn } from "../payments/shares.ts";
import type { Goods } from "./goods.ts";

/** Taking `taken` of `whole` takes that share of credits, whole units of a limit, and a feature only when it is all. */
function grantsLess(grants: HeldGrant[], whole: number, taken: number): HeldGrant[] {
  if (taken === 0) return grants;
  if (taken >= whole) return [];
  const shareOf = (amount: number, part: number): number =>
    Number((BigInt(Math.floor(amount)) * BigInt(part)) / BigInt(whole));
  return grants.map((grant) => {
    if (grant.grantType === "meter_credit") return { ...grant, amount: shareOf(grant.amount, whole - taken) };
    if (grant.grantType === "limit_increment") return { ...grant, amount: grant.amount - shareOf(grant.amount, taken) };
    return grant;
  });
}

export interface Payment {
  /** Epoch milliseconds. */
  paidAt: number;
  /** How much of an older credit pack is left cannot be known, so a backfilled one grants none. */
  isBackfilled: boolean;
}

export function boughtGrants({ lines, ordered, quantity }: Goods, { paidAt, isBackfilled }: Payment): HeldGrant[] {
  const listed = lines.flatMap(({ grants, expiresAfterDays }) => {
    const expiry = expiresAfterDays && { expiresAt: paidAt + expiresAfterDays * DAY_MS };
    const owed = grants.filter(({ grantType }) => !isBackfilled || grantType !== "meter_credit");
    return owed.map((grant) => ({ ...grant, ...expiry }));
  });
  return grantsLess(listed, ordered, ordered - quantity);
}

export function keptGrants(goods: Goods, payment: Payment): HeldGrant[] {
  const { quantity, refunded, disputed, taxRefunded, isUndone } = goods;
  const amount = goods.amount - taxRefunded;
  const taken = refunded - taxRefunded + disputed;
  const bought = boughtGrants(goods, payment);
  const units = unitsIn({ ...goods, amount }, taken);
  const kept = units && taken < amount ? grantsLess(bought, quantity, units) : grantsLess(bought, amount, taken);
  if (!isUndone) return kept;
  // What came free with the purchase goes with it. Credits can be divided, so what is still paid for stays.
  return amount === 0 ? [] : kept.filter(({ grantType }) => grantType === "meter_credit");
}
