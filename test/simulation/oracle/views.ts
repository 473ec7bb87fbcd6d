// What the API shows.
import { listAttention } from "../../../lib/features/operations/attention.ts";
import type { Cloud } from "../world/cloud.ts";

export const LISTS = { subscription: "subscriptions", purchase: "purchases", invoice: "invoices" };

const originOf = (purchase) =>
  purchase.stripeCheckoutSessionId ?? purchase.stripeInvoiceId ?? purchase.stripePaymentIntentId;

/** The name of a snapshot in the truth. */
export const stripeIdOf = (snapshot) =>
  snapshot.productKey
    ? `purchase ${originOf(snapshot)}`
    : (snapshot.stripeDisputeId ?? snapshot.stripeSubscriptionId ?? snapshot.stripeInvoiceId);

export const listOf = async (cloud: Cloud, list: string, customerId: string) =>
  (await cloud.observe(`/v1/${list}?limit=100&customerId=${customerId}`))[list];

export async function accountOf(cloud: Cloud, id: string) {
  const wanted = { features: ["sso", "exports"], limits: ["seats"], usage: ["api-calls"] };
  const request = { customer: { id }, ...wanted, includePlans: false, includeSubscription: false };
  const { customer, features, limits, usage } = await cloud.observe("/v1/context", request);
  const meter = usage["api-calls"];
  const access = {
    ...features,
    seats: limits.seats.limit,
    calls: meter.parts.reduce((total, { granted }) => total + granted, 0),
  };
  return { customer, access, meter };
}

export async function stateOf(cloud: Cloud, customerIds: string[]) {
  const customers = new Map();
  for (const id of customerIds) {
    const lists = await Promise.all(Object.values(LISTS).map((list) => listOf(cloud, list, id)));
    customers.set(id, { ...(await accountOf(cloud, id)), objects: lists.flat() });
  }
  const { items } = await listAttention(cloud.observer, 100);
  const troubles = items.filter(({ kind }) => kind !== "failing_receiver");
  return { customers, attention: troubles.map(({ kind, subjectId }) => `${kind} ${subjectId}`).sort() };
}

export type State = Awaited<ReturnType<typeof stateOf>>;
