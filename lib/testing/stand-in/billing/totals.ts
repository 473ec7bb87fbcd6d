// Discounts and tax rates, and what they make of an invoice's lines.
import type Stripe from "stripe";
import { sum } from "../../../billing/common/collections.ts";
import { idOf, nulls } from "../state/fields.ts";
import type { Reference, State } from "../state/state.ts";
import { addIntervals } from "./periods.ts";

export type DiscountChoices = Stripe.Emptyable<{ coupon?: string; discount?: string }[]> | undefined;

/** The ids of the discounts that are named, and of new ones for the coupons. */
export function chosenDiscounts(state: State, choices: DiscountChoices, customer: Reference | null): string[] {
  return (choices || []).map(({ coupon = "", discount }) => {
    if (discount) return state.get("discount", discount, "discounts").id;
    const { id, duration_in_months: months } = state.get("coupon", coupon, "discounts");
    const start = state.timeOf(customer);
    const added = state.add<Stripe.Discount>({
      id: state.id("di"),
      object: "discount",
      customer: customer && idOf(customer),
      source: { type: "coupon", coupon: id },
      start,
      end: months ? addIntervals(start, { interval: "month" }, months) : null,
      ...nulls("checkout_session customer_account invoice invoice_item promotion_code subscription subscription_item"),
    });
    return added.id;
  });
}

export const chosenTaxRates = (state: State, ids: Stripe.Emptyable<string[]> | undefined): Stripe.TaxRate[] =>
  (ids || []).map((id) => state.get("tax_rate", id, "tax_rates"));

export const couponOf = (state: State, discount: Reference): Stripe.Coupon | undefined =>
  state.find("coupon", state.find("discount", discount)?.source.coupon);

/** What each discount takes off each amount. A fixed discount is shared in proportion. */
export function discountsOn(
  state: State,
  discounts: readonly Reference[],
  amounts: readonly number[],
): Stripe.InvoiceLineItem.DiscountAmount[][] {
  const shares = amounts.map((left) => ({ left, taken: [] as Stripe.InvoiceLineItem.DiscountAmount[] }));
  for (const discount of discounts) {
    const coupon = couponOf(state, discount);
    let base = sum(shares.map(({ left }) => left));
    let off = Math.min(base, coupon?.amount_off ?? Math.round((base * (coupon?.percent_off ?? 0)) / 100));
    for (const share of shares.filter(({ left }) => left > 0)) {
      const amount = Math.round((off * share.left) / base);
      base -= share.left;
      off -= amount;
      share.left -= amount;
      share.taken.push({ amount, discount: idOf(discount) });
    }
  }
  return shares.map(({ taken }) => taken);
}

export function taxesOn(amount: number, rates: readonly Stripe.TaxRate[]): Stripe.InvoiceLineItem.Tax[] {
  const includedPercent = sum(rates.map(({ inclusive, percentage }) => (inclusive ? percentage : 0)));
  const taxable = (amount * 100) / (100 + includedPercent);
  return rates.map(({ id, inclusive, percentage }) => ({
    amount: Math.round((taxable * percentage) / 100),
    tax_behavior: inclusive ? "inclusive" : "exclusive",
    tax_rate_details: { tax_rate: id },
    taxability_reason: "not_available",
    taxable_amount: Math.round(taxable),
    type: "tax_rate_details",
  }));
}

export const totalOf = (parts: readonly { amount: number }[] | null | undefined): number =>
  sum((parts ?? []).map(({ amount }) => amount));

export const addedTaxOf = (taxes: readonly Stripe.InvoiceLineItem.Tax[]): number =>
  totalOf(taxes.filter(({ tax_behavior }) => tax_behavior === "exclusive"));
