// What a purchase cost, line by line, and what went back of each.
import { sum } from "../common/collections.ts";
import type { SaleState } from "../facts/facts.ts";
import { eachRefund, isUnmarked, type Returned } from "../payments/returned.ts";
import {
  afterWaivers,
  amountsOf,
  byWeights,
  type Part,
  partsMeant,
  returnedOfParts,
  type Waiver,
} from "../payments/shares.ts";
import { type MatchedLine, matchedLines, type Order } from "./order.ts";

interface Priced {
  sale: SaleState;
  order: Order;
}

export interface Bill extends Priced {
  /** What its invoice says was bought, which may be this very sale. */
  invoice: Priced | null;
  waivers: Waiver[];
  /** What was left to pay once the customer's balance had been used. Null if there is no invoice. */
  amountDue: number | null;
}

/** Lines that have one amount between them. */
interface PricedLines extends Part {
  lines: MatchedLine[];
  /** Its quantity before a credit note struck any of it. */
  ordered: number;
}

export interface Goods extends PricedLines, Returned {
  /** How much of `refunded` was its tax alone, which takes nothing from the buyer. */
  taxRefunded: number;
  /** The purchase as a whole has been undone, though some of its price may not have gone back. */
  isUndone: boolean;
}

/** A chargeback in another currency can be a little less than the payment. */
const CHARGEBACK_OF_ALL = 0.9;

/** The order's lines with the amounts that its invoice, or else its session, gives them, and what those are part of. */
function itemize({ order, invoice }: Bill): { lines: MatchedLine[]; listed: number } {
  const own = matchedLines(order);
  const billed = matchedLines(invoice?.order ?? null);
  const lines = own.flatMap((line) => {
    const place = billed.findIndex((each) => each.productKey === line.productKey && each.quantity === line.quantity);
    const [same] = place === -1 ? [] : billed.splice(place, 1);
    return same?.amount === undefined ? [] : { ...same, ...line, amount: same.amount };
  });
  if (invoice && lines.length === own.length)
    return { lines, listed: invoice.sale.linesTotal ?? invoice.sale.subtotal };
  return { lines: own, listed: sum(order.lines.map(({ amount }) => amount ?? Number.NaN)) };
}

function partOf(lines: MatchedLine[], amount: number): PricedLines {
  const quantity = lines.length === 1 ? (lines[0] as MatchedLine).quantity : 1;
  return { lines, amount, quantity, ordered: quantity, isPurchase: true };
}

/** Shipping, and an older debt that an invoice collects, are paid with the goods and are not their price. */
function surcharges({ sale, amountDue }: Bill): PricedLines[] {
  const debt = sale.source === "invoice" ? (amountDue ?? 0) - (sale.amount - (sale.amountWaived ?? 0)) : 0;
  const shipping = { ...partOf([], sale.shipping ?? 0), isPurchase: sale.source !== "invoice" };
  const parts = [shipping, { ...partOf([], debt), isPurchase: false }];
  return parts.filter(({ amount }) => amount > 0).map((part) => ({ ...part, isSurcharge: true }));
}

/** All lines bear the tax alike. An invoice may bill more than the purchase, but all that a session sells is of it. */
function priceLines(bill: Bill): PricedLines[] {
  const { lines, listed } = itemize(bill);
  const { amount: paid, shipping = 0 } = bill.sale;
  const total = Math.max(0, paid - shipping);
  if (!lines.length || !(listed > 0)) return [partOf(lines, total)];
  let rest = total;
  const bought = lines.map((line) => {
    const amount = Math.min(rest, Math.round(((line.amount as number) * total) / listed));
    rest -= amount;
    return { ...partOf([line], amount), id: line.lineId };
  });
  return [...bought, { ...partOf([], rest), isPurchase: bill.sale.source !== "invoice" }];
}

/** A credit note before payment takes its share of the tax too. */
const taxPaid = ({ tax = 0, amount, amountWaived = 0 }: SaleState): number =>
  tax && Math.round((tax * (amount - amountWaived)) / amount);

const isOfOnePart = (parts: readonly Part[], amount: number): boolean =>
  partsMeant(parts, amountsOf(parts), amount).length > 0;

/** Whether the first refund is of just this amount, and nothing says that it is for one part. */
function isFirstRefund(parts: readonly Part[], returned: Returned, amount: number): boolean {
  const [first] = eachRefund(returned);
  return first?.amount === amount && isUnmarked(first) && !isOfOnePart(parts, amount);
}

/** All has gone back, or all but the tax, a difference of exchange, or the lesser part that a balance paid. */
function isAllReturned({ sale, amountDue }: Bill, parts: readonly Part[], returned: Returned): boolean {
  const { refunded, disputed } = returned;
  const total = sum(amountsOf(parts));
  const back = refunded + disputed;
  if (back === 0 || back >= total) return back > 0;
  if (sale.tax && isFirstRefund(parts, returned, total - taxPaid(sale))) return true;
  if (disputed >= CHARGEBACK_OF_ALL * (total - refunded) && !isOfOnePart(parts, disputed)) return true;
  return amountDue !== null && back >= amountDue && 2 * amountDue > total && !isOfOnePart(parts, amountDue);
}

export const totalOf = (goods: readonly Omit<Goods, "isUndone">[], field: "amount" | "refunded" | "disputed"): number =>
  sum(goods.map((each) => each[field]));

export function goodsOf(bill: Bill, returned: Returned): Goods[] {
  const { amountWaived = 0 } = bill.sale;
  const tax = taxPaid(bill.sale);
  const parts = [...afterWaivers(priceLines(bill), bill.waivers, amountWaived), ...surcharges(bill)];
  // A business that proves its VAT number afterwards is refunded exactly the tax.
  const isTaxRefunded = tax > 0 && isFirstRefund(parts, returned, tax);
  const taxes = byWeights(amountsOf(parts), isTaxRefunded ? tax : 0);
  const untaxed = parts.map((part, n) => ({ ...part, amount: part.amount - (taxes[n] as number) }));
  const afterTax = { ...returned, refunded: returned.refunded - tax, refunds: eachRefund(returned).slice(1) };

  const all = returnedOfParts(untaxed, isTaxRefunded ? afterTax : returned).map(({ refunded, disputed }, n) => {
    const taxRefunded = taxes[n] as number;
    return { ...(parts[n] as PricedLines), refunded: refunded + taxRefunded, disputed, taxRefunded };
  });
  const goods = all.filter(({ isPurchase }) => isPurchase);
  const granting = goods.filter(({ lines }) => lines.length);
  const back = totalOf(granting, "refunded") + totalOf(granting, "disputed");
  const isUndone = (back > 0 && back >= totalOf(granting, "amount")) || isAllReturned(bill, parts, returned);
  return goods.map((each) => ({ ...each, isUndone }));
}
