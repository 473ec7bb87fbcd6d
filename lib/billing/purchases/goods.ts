// What a purchase cost, line by line, and what its buyer keeps of it once money has gone back.
import type { HeldGrant } from "../access/holdings.ts";
import { sum } from "../common/collections.ts";
import { DAY_MS } from "../common/time.ts";
import type { SaleState } from "../facts/facts.ts";
import type { Returned } from "../payments/payment.ts";
import { afterWaiver, eachRefund, inProportion, type Part, partMeant, returnedOfParts } from "../payments/shares.ts";
import { type MatchedLine, matchedLines, type Order } from "./order.ts";

/** Lines that have one amount between them, and what went back of that. */
export interface Goods extends Part, Returned {
  lines: MatchedLine[];
  /** Its quantity before a credit note struck any of it. */
  ordered: number;
  /** How much of `refunded` was its tax alone, which takes nothing from the buyer. */
  taxRefunded: number;
}

type Priced = Omit<Goods, keyof Returned | "taxRefunded">;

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
    return { ...goodsOf([line], amount), id: line.lineId };
  });
  return [...bought, { ...goodsOf([], rest), isPurchase: false }];
}

/** A business that proves its VAT number afterwards is refunded exactly the tax. That may also be whole units. */
function splitOffTax({ tax }: SaleState, parts: readonly Part[], returned: Returned): [tax: number, rest: Returned] {
  const [first, ...later] = eachRefund(returned);
  if (!first || first.amount !== tax || first.refundOf || first.forId) return [0, returned];
  const amounts = parts.map(({ amount }) => amount);
  if (partMeant(parts, amounts, tax) !== null) return [0, returned];
  return [tax, { ...returned, refunded: returned.refunded - tax, refunds: later }];
}

export function goodsOf(sale: SaleState, order: Order, returned: Returned): Goods[] {
  const parts = afterWaiver(priced(sale, order), sale.amountWaived ?? 0);
  const [tax, rest] = splitOffTax(sale, parts, returned);
  const taxes = inProportion(
    parts.map(({ amount }) => amount),
    tax,
  );
  const untaxed = parts.map((part, n) => ({ ...part, amount: part.amount - (taxes[n] as number) }));
  const goods = returnedOfParts(untaxed, rest).map(({ refunded, disputed }, n): Goods => {
    const taxRefunded = taxes[n] as number;
    return { ...(parts[n] as Priced), refunded: refunded + taxRefunded, disputed, taxRefunded };
  });
  return goods.filter(({ isPurchase }) => isPurchase);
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

export function keptGrants(goods: Goods, payment: Payment): HeldGrant[] {
  const { amount, refunded, disputed, taxRefunded } = goods;
  return grantsLess(boughtGrants(goods, payment), amount - taxRefunded, refunded - taxRefunded + disputed);
}
