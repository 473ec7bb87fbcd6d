// What a customer does on Stripe's own pages, apart from Checkout.
import type Stripe from "stripe";
import { invalid } from "../state/refusal.ts";
import type { State } from "../state/state.ts";
import { collect } from "./collection.ts";
import { attach, paymentMethodFor, type TestCard } from "./customers.ts";
import { hasEnded, updateSubscription } from "./status.ts";

export const runningSubscriptions = (state: State, customerId: string): Stripe.Subscription[] =>
  state.all("subscription").filter((subscription) => subscription.customer === customerId && !hasEnded(subscription));

/** Makes a new card the default of the customer and of their subscriptions. */
export function replaceCard(state: State, customer: Stripe.Customer, card: TestCard): Stripe.PaymentMethod {
  const paymentMethod = attach(state, card, customer);
  const chosen = { default_payment_method: paymentMethod.id };
  state.change(customer, { invoice_settings: { ...customer.invoice_settings, ...chosen } }, "customer.updated");
  for (const subscription of runningSubscriptions(state, customer.id)) updateSubscription(state, subscription, chosen);
  return paymentMethod;
}

/** A declined card throws. */
export function payOnPage(state: State, invoice: Stripe.Invoice, card: TestCard): Stripe.Invoice {
  if (invoice.status !== "open") throw invalid(`The invoice ${invoice.id} is ${invoice.status}, and cannot be paid.`);
  const decline = collect(state, invoice, { by: "customer", paymentMethod: paymentMethodFor(state, card).id });
  if (decline) throw decline;
  return invoice;
}
