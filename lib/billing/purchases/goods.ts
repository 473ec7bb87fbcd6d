// What a purchase cost, line by line, and what its buyer keeps of it once money has gone back.
import type { HeldGrant } from "../access/holdings.ts";
import { sum } from "../common/collections.ts";
import { DAY_MS } from "../common/time.ts";
import type { SaleState } from "../facts/facts.ts";
import type { Returned } from "../payments/payment.ts";
import { afterWaiver, type Part, returnedOfParts } from "../payments/shares.ts";
import { type MatchedLine, matchedLines, type Order } from "./order.ts";

/** Lines that have one amount between them, and what went back of that. */
export interface Goods extends Part, Returned {
  lines: MatchedLine[];
  /** Its quantity before a credit note struck any of it. */
  ordered: number;
}

type Priced = Omit<Goods, keyof Returned>;

/** Only an invoice says what each line cost. It may bill more than the purchase, and all its lines bear its tax alike. */
function priced(sale: SaleState, order: Order): Priced[] {
  const lines = matchedLines(order);
  const total = Math.max(0, sale.amount);
  const listed = sale.linesTotal ?? sale.subtotal;
  const goodsOf = (some: MatchedLine[], amount: number): Priced => {
    const quantity = some.length === 1 ? (some[0] as MatchedLine).quantity : 1;
    return { lines: some, amount, quantity, ordered: quantity, isPurchase: true };
  };
  const isItemized =
    sale.source === "invoice" && listed > 0 && lines.length > 0 && lines.every(({ amount }) => amount !== undefined);
  if (!isItemized) return [goodsOf(lines, total)];
  let rest = total;
  const bought = lines.map((line) => {
    const amount = Math.min(rest, Math.round(((line.amount as number) * total) / listed));
    rest -= amount;
    return goodsOf([line], amount);
  });
  return [...bought, { ...goodsOf([], rest), isPurchase: false }];
}

export function goodsOf(sale: SaleState, order: Order, returned: Returned): Goods[] {
  const parts = afterWaiver(priced(sale, order), sale.amountWaived ?? 0);
  const shares = returnedOfParts(parts, returned);
  return parts.map((part, n) => ({ ...part, ...(shares[n] as Returned) })).filter(({ isPurchase }) => isPurchase);
}

export const totalOf = (goods: readonly Goods[], field: "amount" | "refunded" | "disputed"): number =>
  sum(goods.map((each) => each[field]));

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

export const keptGrants = (goods: Goods, payment: Payment): HeldGrant[] =>
  grantsLess(boughtGrants(goods, payment), goods.amount, goods.refunded + goods.disputed);
