// Which item of a subscription a plan change is about, and the price and quantity that it is to have.

import type Stripe from "stripe";
import { matchPrice, rankOfProduct } from "../../../billing/catalogue/catalogue.ts";
import type { Product } from "../../../billing/catalogue/config.ts";
import { fingerprint } from "../../../billing/common/digest.ts";
import type { PlanItem } from "../../../billing/selling/changes.ts";
import { isPlan } from "../../../billing/selling/checkout.ts";
import { leftToSeats } from "../../../billing/selling/contracts.ts";
import { agrees, type Recurrence, recurrenceText, termsAt } from "../../../billing/selling/prices.ts";
import { readPrice } from "../../../billing/stripe/read.ts";
import type { BillingInterval, PlanChangeInput } from "../../../billing/wire/selling.ts";
import type { Context } from "../../../engine/ports.ts";
import { type ContractPrice, contractPriceOf, refuseIdleSeats, requireTerms } from "../catalogue/offers.ts";
import { chargeOf, findPrice } from "../catalogue/prices.ts";
import { conflict, invalid } from "../common/refusals.ts";
import { readContract } from "../contracts/contracts.ts";
import { CONTRACT_MARK, isContractPrice } from "../contracts/prices.ts";
import type { KnownSubscription } from "./choose.ts";

export type ChangeRequest = PlanChangeInput & { customerId: string };

interface CurrentItem extends PlanItem {
  item: Stripe.SubscriptionItem;
}

export function refuseUnlessRecurring({ settings }: Context, product: Product): void {
  const name = JSON.stringify(product.key);
  if (product.pricing?.mode === "one_time") throw invalid(`${name} is bought once. Sell it with POST /v1/checkout`);
  if (product.key === settings.catalogue.defaultProduct && !product.pricing?.amount) {
    throw invalid(`${name} has no price. To go back to it, use POST /v1/subscriptions/cancel`);
  }
}

/** The item that has the product already, or else the plan's. The other items stay as they are. */
function itemToChange(
  { settings: { catalogue } }: Context,
  known: KnownSubscription,
  { items }: Stripe.Subscription,
  product: Product,
): CurrentItem {
  const all = items.data.map((item) => {
    const remembered = known.snapshot.items?.find(({ stripePriceId }) => stripePriceId === item.price.id)?.productKey;
    const productKey = matchPrice(catalogue, readPrice(item.price))?.key ?? remembered ?? null;
    return { item, productKey, charge: chargeOf(item.price), quantity: item.quantity ?? 1 };
  });
  const same = all.find(({ productKey }) => productKey === product.key);
  if (same) return same;
  if (product.addOn)
    throw conflict(`The subscription lacks the add-on ${JSON.stringify(product.key)}. Sell it with POST /v1/checkout`);
  const plans = all.filter(({ productKey }) => productKey !== null && isPlan(catalogue, productKey));
  const [plan] = plans.sort((a, b) => rankOfProduct(catalogue, a.productKey) - rankOfProduct(catalogue, b.productKey));
  const [only] = all;
  const isUnknownPlan =
    all.length === 1 && rankOfProduct(catalogue, only?.productKey ?? null) === rankOfProduct(catalogue, null);
  const chosen = plan ?? (isUnknownPlan ? only : undefined);
  if (!chosen) throw conflict("The subscription has no plan to change. Sell one with POST /v1/checkout");
  return chosen;
}

/** An update that waits for its payment takes only a price that exists. Equal contracts share one. */
async function priceOfContract(
  stripe: Stripe,
  from: CurrentItem,
  { key, name }: Product,
  price: ContractPrice,
): Promise<Stripe.Price> {
  if (from.productKey === key && agrees(price, from.charge)) return from.item.price;
  const lookupKey = `billhook_contract_${fingerprint({ key, ...price })}`;
  const [made] = (await stripe.prices.list({ lookup_keys: [lookupKey], active: true })).data;
  if (made) return made;
  return stripe.prices.create({
    currency: price.currency,
    unit_amount: price.amount,
    recurring: { interval: price.interval },
    product_data: { name: name || key },
    lookup_key: lookupKey,
    transfer_lookup_key: true,
    metadata: { productKey: key, ...CONTRACT_MARK },
  });
}

async function listedPrice(
  context: Context,
  stripe: Stripe,
  from: CurrentItem,
  product: Product,
  asked: BillingInterval | undefined,
): Promise<Stripe.Price> {
  const present = recurrenceText(from.charge.recurrence as Recurrence);
  // Those who are on an old price keep it while they keep their plan and interval.
  const staysOnTerms = from.productKey === product.key && (asked ?? present) === present;
  if (staysOnTerms && !(await isContractPrice(context.store, from.item.price))) return from.item.price;
  const kept = (["month", "year"] as const).find((interval) => interval === present && termsAt(product, interval));
  if (present === "year" && !kept && !asked && termsAt(product, "month")) {
    throw invalid(`${JSON.stringify(product.key)} has no yearly price. To leave the year, give interval: "month"`);
  }
  const search = await findPrice(stripe, context.settings.catalogue, product, requireTerms(product, asked ?? kept));
  if (search.outcome === "refused") throw invalid(search.problem);
  if (search.outcome === "found" && search.price.recurring) return search.price;
  throw invalid(`${JSON.stringify(product.key)} has no recurring price`);
}

/** A contract's price has a quantity of 1, so the contract has to say what the seats gave. */
async function refuseLosingSeats(
  { store }: Context,
  customerId: string,
  product: Product,
  seats: number,
): Promise<void> {
  const contract = seats > 1 ? await readContract(store, customerId) : null;
  const keys = contract ? leftToSeats(contract, product) : [];
  if (!keys.length) return;
  const remedy = `Give the contract its own value for ${keys.map((key) => JSON.stringify(key)).join(", ")} first`;
  throw conflict(`The contract's price is for the whole deal, so ${seats} seats would become one. ${remedy}`);
}

export async function targetOf(
  context: Context,
  stripe: Stripe,
  known: KnownSubscription,
  subscription: Stripe.Subscription,
  product: Product,
  request: ChangeRequest,
): Promise<{ from: CurrentItem; to: PlanItem; price: Stripe.Price }> {
  const from = itemToChange(context, known, subscription, product);
  const contractPrice = await contractPriceOf(context, product, request);
  if (contractPrice) await refuseLosingSeats(context, request.customerId, product, from.quantity);
  const price = contractPrice
    ? await priceOfContract(stripe, from, product, contractPrice)
    : await listedPrice(context, stripe, from, product, request.interval);
  const charge = chargeOf(price);
  if (charge.currency !== from.charge.currency) {
    throw conflict(
      `The subscription is in ${from.charge.currency.toUpperCase()}, and the plan in ${charge.currency.toUpperCase()}`,
    );
  }
  if (charge.isMetered && request.quantity !== undefined) throw invalid("quantity: a metered price has none");
  const keepsSeats = !contractPrice && (from.productKey === product.key || product.pricing?.type === "per_seat");
  const quantity = request.quantity ?? (keepsSeats ? from.quantity : 1);
  if (from.productKey !== product.key || quantity > from.quantity) refuseIdleSeats(product, quantity);
  return { from, to: { productKey: product.key, charge, quantity }, price };
}
