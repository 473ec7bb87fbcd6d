// Which subscription a request is about, and whether billhook may act on it for that customer.

import { MINUTE_MS, SECOND_MS } from "../../../billing/common/time.ts";
import { latest } from "../../../billing/facts/history.ts";
import type { Context } from "../../../engine/ports.ts";
import { RefusedError } from "../../../engine/refusals.ts";
import type { SubscriptionRecord } from "../../../pipeline/records/records.ts";
import { type Listed, listSubscriptionRecords } from "../../customers/lists.ts";
import { findSubscription } from "../common/by-id.ts";
import { LINK_REMEDY, requireStripeCustomer } from "../common/own-customer.ts";
import { conflict } from "../common/refusals.ts";

export type KnownSubscription = Listed<SubscriptionRecord>;

export interface SubscriptionRequest {
  customerId: string;
  subscriptionId?: string | undefined;
}

const RETRIES_WITHIN_MS = 10 * MINUTE_MS;

const isRunning = ({ snapshot }: KnownSubscription): boolean => snapshot.status !== "canceled";

const subscriptionsOf = async (context: Context, customerId: string): Promise<KnownSubscription[]> =>
  (await listSubscriptionRecords(context, { customerId, limit: 100 })).rows;

async function named(context: Context, customerId: string, subscriptionId: string): Promise<KnownSubscription> {
  const found = await findSubscription(context.store, subscriptionId);
  if (found?.snapshot.customerId === customerId) return found;
  throw new RefusedError("not_found", `The customer has no subscription ${JSON.stringify(subscriptionId)}`);
}

async function current(context: Context, customerId: string, productKey?: string): Promise<KnownSubscription> {
  const all = await subscriptionsOf(context, customerId);
  const running = all.filter(isRunning);
  const holding = running.find(({ snapshot }) => snapshot.items?.some((item) => item.productKey === productKey));
  const chosen = holding ?? running[0] ?? all[0];
  if (chosen) return chosen;
  throw conflict(
    "The customer has no subscription yet. Start one with POST /v1/checkout, or wait if they have just paid",
  );
}

/** The one named, else one that has `productKey`, else the current one. */
export async function chooseSubscription(
  context: Context,
  { customerId, subscriptionId }: SubscriptionRequest,
  productKey?: string,
): Promise<KnownSubscription> {
  const chosen = subscriptionId
    ? await named(context, customerId, subscriptionId)
    : await current(context, customerId, productKey);
  if (chosen.placement?.paidByOther) {
    const remedy = "Change it in Stripe, or correct whose that is with POST /v1/ownership";
    throw conflict(`Another customer's Stripe customer pays for this subscription. ${remedy}`);
  }
  if (chosen.placement?.basis === "reference") {
    const cause = "Only a client_reference_id, which any buyer can type, ties this Stripe customer to the customer";
    throw conflict(`${cause}. ${LINK_REMEDY}`);
  }
  await requireStripeCustomer(context.store, customerId);
  return chosen;
}

/** Once a subscription has ended, another is the current one, and a repeat of the call must not end that too. */
export async function refuseIfRepeated(context: Context, chosen: KnownSubscription): Promise<void> {
  if (!isRunning(chosen) || !chosen.history) return;
  const since = Math.max((context.clock.now() - RETRIES_WITHIN_MS) / SECOND_MS, latest(chosen.history).created);
  const all = await subscriptionsOf(context, chosen.snapshot.customerId);
  if (!all.some(({ history }) => history && (latest(history).endedAt ?? 0) >= since)) return;
  throw conflict(
    "Another of the customer's subscriptions has just ended. To end this one too, give its subscriptionId",
  );
}
