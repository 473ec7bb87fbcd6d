// Works out what a plan change would do. The change and its preview both start here, so they agree.
import { isDeepStrictEqual } from "node:util";
import type Stripe from "stripe";
import { matchPrice, rankOfProduct } from "../../../billing/catalogue/catalogue.ts";
import type { Product } from "../../../billing/catalogue/config.ts";
import { fingerprint } from "../../../billing/common/digest.ts";
import { type PlanItem, timingOf } from "../../../billing/selling/changes.ts";
import { isPlan } from "../../../billing/selling/checkout.ts";
import { agrees, type Recurrence, recurrenceText, termsAt } from "../../../billing/selling/prices.ts";
import { readPrice } from "../../../billing/stripe/read.ts";
import { hasEnded } from "../../../billing/subscriptions/status.ts";
import type { BillingInterval, ChangeTiming, PlanChangeInput } from "../../../billing/wire/selling.ts";
import type { Context } from "../../../engine/ports.ts";
import { RefusedError } from "../../../engine/store/errors.ts";
import { subscriptionView } from "../../customers/lists.ts";
import { type ContractPrice, contractPriceOf, requireTerms } from "../catalogue/offers.ts";
import { chargeOf, findPrice } from "../catalogue/prices.ts";
import { type Answer, billingTime } from "./answers.ts";
import type { KnownSubscription } from "./choose.ts";
import { type FoundSchedule, findSchedule, type NextItem, refuseOthersSchedule } from "./schedules.ts";

export type ChangeRequest = PlanChangeInput & { customerId: string };

export interface Proposal {
  /** Null when the subscription is on these terms already. */
  when: ChangeTiming | null;
  terms: { planKey: string; interval: string; quantity: number };
  next: NextItem;
  /** As an update and a preview take it. */
  update: { items: { id: string; price?: string; quantity?: number }[]; billing_cycle_anchor?: { type: "now" } };
  schedule: FoundSchedule;
  /** Stripe's times. */
  prorationDate: number;
  periodEnd: number;
}

interface CurrentItem extends PlanItem {
  item: Stripe.SubscriptionItem;
}

/** Our clock may be this far ahead of the one that made a preview. */
const SKEW_SECONDS = 60;

const conflict = (message: string): RefusedError => new RefusedError("conflict", message);

export function refuseUnlessRecurring({ settings }: Context, product: Product): void {
  const name = JSON.stringify(product.key);
  if (product.pricing?.mode === "one_time")
    throw new RefusedError("invalid", `${name} is bought once. Sell it with POST /v1/checkout`);
  if (product.key === settings.catalogue.defaultProduct && !product.pricing?.amount) {
    throw new RefusedError("invalid", `${name} has no price. To go back to it, use POST /v1/subscriptions/cancel`);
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
  { key, name = key }: Product,
  price: ContractPrice,
): Promise<Stripe.Price> {
  const lookupKey = `billhook_contract_${fingerprint({ key, ...price })}`;
  const [made] = (await stripe.prices.list({ lookup_keys: [lookupKey], active: true })).data;
  if (made) return made;
  return stripe.prices.create({
    currency: price.currency,
    unit_amount: price.amount,
    recurring: { interval: price.interval },
    product_data: { name },
    lookup_key: lookupKey,
    transfer_lookup_key: true,
    metadata: { productKey: key },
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
  if (from.productKey === product.key && (asked ?? present) === present) return from.item.price;
  const kept = (["month", "year"] as const).find((interval) => interval === present && termsAt(product, interval));
  const search = await findPrice(stripe, context.settings.catalogue, product, requireTerms(product, asked ?? kept));
  if (search.outcome === "refused") throw new RefusedError("invalid", search.problem);
  if (search.outcome === "found" && search.price.recurring) return search.price;
  throw new RefusedError("invalid", `${JSON.stringify(product.key)} has no recurring price`);
}

function refuseIfUnchangeable(
  context: Context,
  known: KnownSubscription,
  subscription: Stripe.Subscription,
  when: ChangeTiming,
): void {
  const { status, pause_collection, cancel_at, cancel_at_period_end } = subscription;
  if (when === "period_end" && (cancel_at || cancel_at_period_end)) {
    throw conflict("The subscription is set to end. Withdraw that first, with POST /v1/subscriptions/resume");
  }
  if (when === "period_end" && status === "past_due") return;
  // A change now would credit the unused part of a period that nobody has paid for.
  const { suspended } = subscriptionView(known, context.clock.now());
  const isPaidUp = status === "active" || status === "trialing";
  if (!isPaidUp)
    throw conflict(`The subscription is ${status}. Its open invoice has to be paid first, as in the portal`);
  if (when === "now" && pause_collection)
    throw conflict("The subscription's collection is paused. Resume that in Stripe first");
  if (when === "now" && suspended)
    throw conflict(`The subscription is suspended (${suspended}), so its period is not paid for`);
}

function prorationDateOf(given: number | undefined, now: number, start: number, end: number): number {
  if (given === undefined) return Math.max(start, Math.min(now, end - 1));
  if (given >= start && given < end && given <= Math.max(start, now) + SKEW_SECONDS) return given;
  throw new RefusedError(
    "invalid",
    "prorationDate: expected the one of a preview made in this period. Preview the change again",
  );
}

export async function propose(
  context: Context,
  stripe: Stripe,
  { known, answer, product }: { known: KnownSubscription; answer: Answer; product: Product },
  request: ChangeRequest,
): Promise<Proposal> {
  const { subscription, fact } = answer;
  if (hasEnded(subscription.status)) throw conflict("The subscription has ended. Start another with POST /v1/checkout");
  const from = itemToChange(context, known, subscription, product);
  const contractPrice = await contractPriceOf(context, product, request);
  const keepsContractPrice = contractPrice && from.productKey === product.key && agrees(contractPrice, from.charge);
  const price = contractPrice
    ? keepsContractPrice
      ? from.item.price
      : await priceOfContract(stripe, product, contractPrice)
    : await listedPrice(context, stripe, from, product, request.interval);
  const charge = chargeOf(price);
  if (charge.currency !== from.charge.currency) {
    throw conflict(
      `The subscription is in ${from.charge.currency.toUpperCase()}, and the plan in ${charge.currency.toUpperCase()}`,
    );
  }
  if (charge.isMetered && request.quantity !== undefined)
    throw new RefusedError("invalid", "quantity: a metered price has none");

  const keepsSeats = !contractPrice && (from.productKey === product.key || product.pricing?.type === "per_seat");
  const quantity = request.quantity ?? (keepsSeats ? from.quantity : 1);
  const isNewPrice = price.id !== from.item.price.id;
  const isChange = isNewPrice || quantity !== from.quantity;
  const when = isChange
    ? (request.when ?? timingOf(from, { productKey: product.key, charge, quantity }, product))
    : null;
  const schedule = await findSchedule(context, stripe, subscription);
  if (when) {
    refuseOthersSchedule(schedule);
    refuseIfUnchangeable(context, known, subscription, when);
  }

  const recurrence = charge.recurrence as Recurrence;
  const { periodStart, periodEnd } = fact.observation.state as { periodStart: number; periodEnd: number };
  const now = await billingTime(stripe, context.clock, subscription);
  // The end of a trial starts a new period in any case.
  const restartsCycle = subscription.status !== "trialing" && !isDeepStrictEqual(recurrence, from.charge.recurrence);
  const seats = charge.isMetered ? undefined : quantity;
  return {
    when,
    terms: { planKey: product.key, interval: recurrenceText(recurrence), quantity },
    next: { itemId: from.item.id, priceId: price.id, quantity: seats, recurrence, restartsCycle },
    update: {
      items: [
        { id: from.item.id, ...(isNewPrice && { price: price.id }), ...(seats !== undefined && { quantity: seats }) },
      ],
      ...(restartsCycle && { billing_cycle_anchor: { type: "now" } }),
    },
    schedule,
    prorationDate: prorationDateOf(when === "now" ? request.prorationDate : undefined, now, periodStart, periodEnd),
    periodEnd,
  };
}
