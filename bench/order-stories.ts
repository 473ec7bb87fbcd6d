// Subscription histories that are easy to get wrong when their events come out of order.
import type { StripeAccount, StripeObject } from "billhook/testing";
import { paidInvoice } from "./workload.ts";

export interface Cast {
  stripe: StripeAccount;
  payer: StripeObject;
  /** The app's id for the customer. */
  appId: string;
  /** Fields that name that customer. */
  named: { metadata: { customerId: string } };
}

/** Plays out on Stripe, and gives the seats that each customer is due at the end. Free has 1, starter 3 and pro 10. */
export type Story = (cast: Cast) => Record<string, number>;

const [HOUR, MONTH] = [3600, 30 * 86_400];

export const STORIES: Record<string, Story> = {
  "the first payment lands in the second of signing up": ({ stripe, payer, appId, named }) => {
    const plan = stripe.subscribe(payer, "price_pro", { ...named, status: "incomplete" });
    paidInvoice(stripe, payer, plan);
    stripe.update(plan, { status: "active" });
    return { [appId]: 10 };
  },

  "an upgrade, a conversion and a notice to quit share a second": ({ stripe, payer, appId, named }) => {
    const trial = stripe.subscribe(payer, "price_starter", { ...named, status: "trialing" });
    stripe.wait();
    stripe.switchPlan(trial, "price_pro");
    for (const change of [{ status: "active" }, { cancel_at_period_end: true, cancel_at: trial.created + MONTH }]) {
      stripe.update(trial, change);
    }
    return { [appId]: 10 };
  },

  "a notice to quit is withdrawn in the same second": ({ stripe, payer, appId, named }) => {
    const plan = stripe.subscribe(payer, "price_pro", named);
    stripe.wait();
    for (const cancel_at_period_end of [true, false]) stripe.update(plan, { cancel_at_period_end });
    return { [appId]: 10 };
  },

  "a reminder that the trial ends shares a second with an upgrade": ({ stripe, payer, appId, named }) => {
    const trial = stripe.subscribe(payer, "price_starter", { ...named, status: "trialing" });
    stripe.wait();
    stripe.emit("customer.subscription.trial_will_end", trial);
    stripe.switchPlan(trial, "price_pro");
    return { [appId]: 10 };
  },

  "a renewal is declined, and paid later": ({ stripe, payer, appId, named }) => {
    const plan = stripe.subscribe(payer, "price_pro", named);
    stripe.wait(HOUR);
    stripe.switchPlan(plan, "price_pro", stripe.now);
    const renewal = stripe.invoice(payer, plan);
    stripe.wait();
    stripe.finalize(renewal);
    stripe.failPayment(renewal);
    stripe.update(plan, { status: "past_due" });
    stripe.wait();
    stripe.pay(renewal);
    stripe.update(plan, { status: "active" });
    return { [appId]: 10 };
  },

  "an overdue subscription ends, and a reason is given afterwards": ({ stripe, payer, appId, named }) => {
    const plan = stripe.subscribe(payer, "price_pro", named);
    stripe.wait();
    stripe.update(plan, { status: "past_due" });
    stripe.cancel(plan);
    stripe.wait(10);
    stripe.update(plan, { cancellation_details: { comment: null, feedback: "unused", reason: null } });
    return { [appId]: 1 };
  },

  "the portal gives the end as a date": ({ stripe, payer, appId, named }) => {
    const plan = stripe.subscribe(payer, "price_pro", named);
    stripe.wait();
    stripe.update(plan, { canceled_at: stripe.now, cancel_at: plan.created + MONTH });
    return { [appId]: 10 };
  },

  "an unpaid first try lapses after a second one was paid": ({ stripe, payer, appId, named }) => {
    const firstTry = stripe.subscribe(payer, "price_pro", { ...named, status: "incomplete" });
    stripe.wait();
    stripe.subscribe(payer, "price_starter", named);
    stripe.wait(23 * HOUR);
    stripe.update(firstTry, { status: "incomplete_expired" });
    return { [appId]: 3 };
  },

  "a trial with no card is paused": ({ stripe, payer, appId, named }) => {
    const trial = stripe.subscribe(payer, "price_pro", { ...named, status: "trialing" });
    stripe.wait();
    stripe.update(trial, { status: "paused" });
    stripe.emit("customer.subscription.paused", trial);
    return { [appId]: 1 };
  },

  "the app's id comes last, on the Checkout Session": ({ stripe, payer, appId }) => {
    const plan = stripe.subscribe(payer, "price_pro");
    paidInvoice(stripe, payer, plan);
    stripe.wait(1);
    stripe.subscriptionCheckout(payer, plan, { client_reference_id: appId });
    return { [appId]: 10, [payer.id]: 1 };
  },

  "the app's id never comes": ({ stripe, payer }) => {
    stripe.subscribe(payer, "price_starter");
    return { [payer.id]: 3 };
  },

  "an agency pays for two clients": ({ stripe, payer, appId, named }) => {
    const other = stripe.id("org");
    stripe.subscribe(payer, "price_pro", named);
    stripe.wait();
    stripe.subscribe(payer, "price_starter", { metadata: { customerId: other } });
    return { [appId]: 10, [other]: 3 };
  },

  "more seats are added to a plan": ({ stripe, payer, appId, named }) => {
    const plan = stripe.subscribe(payer, ["price_pro", { id: "price_seat", quantity: 1 }], named);
    stripe.wait();
    stripe.switchPlan(plan, ["price_pro", { id: "price_seat", quantity: 5 }]);
    return { [appId]: 15 };
  },

  "a subscription moves to a price that the config does not list": ({ stripe, payer, appId, named }) => {
    const plan = stripe.subscribe(payer, "price_pro", named);
    stripe.wait();
    stripe.switchPlan(plan, "price_other");
    return { [appId]: 1 };
  },

  "a subscriber checks out again without signing in": ({ stripe, payer, appId, named }) => {
    stripe.subscribe(payer, "price_starter", named);
    stripe.wait();
    stripe.checkout(null, { client_reference_id: appId, metadata: { productKey: "credits" } });
    return { [appId]: 3 };
  },
};
