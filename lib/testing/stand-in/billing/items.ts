// A subscription's items, and what a stretch of time on one costs.
import type Stripe from "stripe";
import { listOf, mergeMetadata, nulls } from "../state/fields.ts";
import { invalid, noSuch } from "../state/refusal.ts";
import type { State } from "../state/state.ts";
import { chosenPrice, nameOf, type PriceChoice, planOf, recurrenceOf } from "./catalogue.ts";
import type { Billable } from "./lines.ts";
import { isSameRecurrence, periodAt } from "./periods.ts";
import { discountsOn, totalOf } from "./totals.ts";

type Item = Stripe.SubscriptionItem;

export interface ItemChange extends PriceChoice {
  id?: string;
  quantity?: number;
  deleted?: boolean;
  /** A schedule accepted the price earlier, so it may have been archived since. */
  isAgreed?: boolean;
  metadata?: Stripe.Emptyable<Stripe.MetadataParam>;
}

export const itemList = (subscriptionId: string, items: Item[]): Stripe.ApiList<Item> =>
  listOf(items, `/v1/subscription_items?subscription=${subscriptionId}`);

export const periodEndOf = ({ items }: Stripe.Subscription): number =>
  Math.min(...items.data.map((item) => item.current_period_end));

export const periodStartOf = ({ items }: Stripe.Subscription): number =>
  Math.max(...items.data.map((item) => item.current_period_start));

export const amountOf = ({ price, quantity = 0 }: Item): number => (price.unit_amount ?? 0) * quantity;

function pricedFields(price: Stripe.Price, quantity: number | undefined): Pick<Item, "price" | "plan" | "quantity"> {
  const fields = { price: structuredClone(price), plan: planOf(price) };
  if (recurrenceOf(price).usage_type !== "metered") return { ...fields, quantity: quantity ?? 1 };
  if (quantity !== undefined) throw invalid("Quantity should not be specified where usage_type is `metered`.");
  return fields;
}

/** Its period is empty until it is started. */
export function newItem(state: State, subscription: Stripe.Subscription, price: Stripe.Price, quantity?: number): Item {
  const now = state.timeOf(subscription.customer);
  return {
    id: state.id("si"),
    object: "subscription_item",
    created: now,
    current_period_start: now,
    current_period_end: now,
    discounts: [],
    metadata: {},
    subscription: subscription.id,
    tax_rates: [],
    ...nulls("billing_thresholds current_trial"),
    ...pricedFields(price, quantity),
  };
}

export function checkItems({ currency, billing_mode }: Stripe.Subscription, items: Item[]): void {
  const [first] = items;
  if (!first) throw invalid("A subscription must have at least one active plan.");
  if (new Set(items.map(({ price }) => price.id)).size < items.length)
    throw invalid("Cannot add multiple subscription items with the same plan.");
  if (items.some(({ price }) => price.currency !== currency))
    throw invalid(`The price specified does not support the expected currency: \`${currency}\`.`);
  const isMixed = items.some(({ price }) => !isSameRecurrence(recurrenceOf(price), recurrenceOf(first.price)));
  if (isMixed && billing_mode?.type !== "flexible")
    throw invalid("All prices on a subscription must have the same `recurring.interval` and `interval_count`.");
}

/** A change with no id adds an item. A new price with no quantity resets the quantity to 1. */
export function changedItems(state: State, subscription: Stripe.Subscription, changes: ItemChange[]): Item[] {
  const items = new Map(subscription.items.data.map((item) => [item.id, item]));
  for (const change of changes) {
    const held = change.id ? items.get(change.id) : undefined;
    if (change.id && !held) throw noSuch("subscription item", change.id, "items");
    if (held && change.deleted) {
      items.delete(held.id);
      continue;
    }
    const agreed = change.isAgreed ? state.find("price", change.price) : undefined;
    const heldPrices = [held?.price, agreed].filter((price) => price !== undefined);
    const price = chosenPrice(
      state,
      change.price_data ? change : { price: change.price ?? held?.price.id },
      heldPrices,
    );
    const quantity = change.quantity ?? (price.id === held?.price.id ? held.quantity : undefined);
    const item = held ? { ...held, ...pricedFields(price, quantity) } : newItem(state, subscription, price, quantity);
    items.set(item.id, { ...item, metadata: mergeMetadata(item.metadata, change.metadata) });
  }
  checkItems(subscription, [...items.values()]);
  return [...items.values()];
}

/** The item in a period from `start` to the end of the trial, or to its next billing date. */
export function startedAt(subscription: Stripe.Subscription, item: Item, start: number): Item {
  const { trial_end, billing_cycle_anchor } = subscription;
  const isTrial = trial_end !== null && trial_end > start;
  const end = isTrial ? trial_end : periodAt(billing_cycle_anchor, recurrenceOf(item.price), start).end;
  return { ...item, current_period_start: start, current_period_end: end };
}

/** Prorations cannot be discounted, so their discount is worked into the amount. */
function discountedAmount(state: State, subscription: Stripe.Subscription, item: Item): number {
  const items = subscription.items.data;
  const discounts = discountsOn(state, subscription.discounts, items.map(amountOf));
  return amountOf(item) - totalOf(discounts[items.findIndex(({ id }) => id === item.id)]);
}

/** The cost of an item from `start` to the end of its period, prorated by the second. */
export function costFrom(state: State, subscription: Stripe.Subscription, item: Item, start: number): Billable {
  const { price, quantity = 0, current_period_end: end } = item;
  const name = nameOf(state, price);
  const { currency, metadata, trial_end, billing_cycle_anchor } = subscription;
  const billable = { currency, metadata, period: { start, end }, price, quantity, subscriptionItem: item };
  if (trial_end !== null && trial_end >= end)
    return { ...billable, amount: 0, description: `Free trial for ${quantity} × ${name}`, proration: false };
  const whole = periodAt(billing_cycle_anchor, recurrenceOf(price), start);
  const share = (end - start) / (whole.end - whole.start);
  if (start === whole.start)
    return { ...billable, amount: amountOf(item), description: `${quantity} × ${name}`, proration: false };
  const amount = Math.round(discountedAmount(state, subscription, item) * share);
  return { ...billable, amount, description: `Remaining time on ${quantity} × ${name}`, proration: true };
}

/** As `costFrom`, but a proration even when the whole period is left. */
export function prorationFrom(state: State, subscription: Stripe.Subscription, item: Item, start: number): Billable {
  const cost = costFrom(state, subscription, item, start);
  if (cost.proration || !cost.amount) return { ...cost, proration: true };
  return { ...cost, amount: discountedAmount(state, subscription, item), proration: true };
}

export function creditFrom(state: State, subscription: Stripe.Subscription, item: Item, start: number): Billable {
  const unused = prorationFrom(state, subscription, item, start);
  const description = `Unused time on ${unused.quantity} × ${nameOf(state, item.price)}`;
  return { ...unused, amount: 0 - unused.amount, description };
}
