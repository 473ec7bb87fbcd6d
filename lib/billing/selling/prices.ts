// What the config says a product costs, and whether a Stripe price agrees.
import type { Catalogue } from "../catalogue/catalogue.ts";
import type { Product } from "../catalogue/config.ts";
import { moneyText } from "../common/money.ts";
import type { BillingInterval } from "../wire/selling.ts";

/** One way to buy a product. What the config leaves out, any price agrees with. */
export interface Terms {
  /** Null for something that is bought once. */
  interval?: BillingInterval | null | undefined;
  amount?: number | undefined;
  currency?: string | undefined;
}

export interface Recurrence {
  interval: string;
  count: number;
}

/** What a Stripe price charges. */
export interface Charge {
  /** Null for a price with tiers, or one that the buyer chooses. */
  amount: number | null;
  currency: string;
  recurrence: Recurrence | null;
  /** It is billed by Stripe's own meters, and so has no quantity. */
  isMetered: boolean;
}

/** It has a list price, or Stripe prices that stand for one. */
export const isOnSale = ({ pricing, stripe = {} }: Product): boolean =>
  pricing ? pricing.mode !== "custom" : Boolean(stripe.prices ?? stripe.lookupKeys ?? stripe.products);

/** Everyone has the default product, so it is not sold unless it has a price above zero. */
export const productsOnSale = ({ products, defaultProduct }: Catalogue): Product[] =>
  products.filter((product) => isOnSale(product) && (product.key !== defaultProduct || product.pricing?.amount));

/** The ways to buy a product that is on sale. The first is the default. */
export function listedTerms({ pricing }: Product): Terms[] {
  if (!pricing) return [{}];
  const { amount, yearlyAmount, currency, frequency = null } = pricing;
  const yearly: Terms[] = yearlyAmount === undefined ? [] : [{ interval: "year", amount: yearlyAmount, currency }];
  return [{ interval: frequency, amount, currency }, ...yearly];
}

export function termsAt(product: Product, interval: BillingInterval | undefined): Terms | undefined {
  if (!product.pricing) return { interval };
  return listedTerms(product).find((terms) => interval === undefined || terms.interval === interval);
}

export const recurrenceText = ({ interval, count }: Recurrence): string =>
  count === 1 ? interval : `${count} ${interval}`;

export function chargeText({ amount, currency, recurrence }: Charge): string {
  const money = amount === null ? `a varying amount of ${currency.toUpperCase()}` : moneyText(amount, currency);
  if (!recurrence) return `${money} once`;
  return `${money} every ${recurrenceText(recurrence)}${recurrence.count === 1 ? "" : "s"}`;
}

export function termsText({ amount, currency, interval }: Terms): string {
  const money = amount !== undefined && currency ? moneyText(amount, currency) : (amount ?? currency?.toUpperCase());
  const when = interval === null ? "once" : interval && `every ${interval}`;
  return [money, when].filter((part) => part !== undefined).join(" ");
}

export function agrees(terms: Terms, { amount, currency, recurrence }: Charge): boolean {
  const interval = recurrence && recurrenceText(recurrence);
  const matches = <Value>(declared: Value | undefined, actual: Value): boolean =>
    declared === undefined || declared === actual;
  return matches(terms.amount, amount) && matches(terms.currency, currency) && matches(terms.interval, interval);
}

/** Whether a Checkout Session for a quantity of one price charges what the terms say. It does not show its interval. */
export function subtotalAgrees(
  terms: Terms,
  quantity: number,
  subtotal: number | null,
  currency: string | null,
): boolean {
  const isRightAmount = terms.amount === undefined || terms.amount * quantity === subtotal;
  return isRightAmount && (terms.currency ?? currency) === currency;
}
