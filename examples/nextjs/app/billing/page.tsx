import type { SubscriptionSnapshot } from "billhook/sdk";
import type { ReactNode } from "react";
import { billingFor } from "@/lib/billing";
import { formatDay, formatMoney } from "@/lib/format";
import { requireAccount } from "@/lib/session";
import { cancel, openPortal, resume } from "./actions";

function describe({ status, suspended, cancelsAt, trialEnd, currentPeriodEnd }: SubscriptionSnapshot): string {
  if (suspended || status === "unpaid") return "Your plan is suspended. Please check your billing details.";
  if (status === "past_due" || status === "incomplete") return "Your last payment failed. Please update your card.";
  if (cancelsAt) return `It ends on ${formatDay(cancelsAt)}.`;
  if (status === "trialing" && trialEnd) return `Your trial runs until ${formatDay(trialEnd)}.`;
  return currentPeriodEnd ? `It renews on ${formatDay(currentPeriodEnd)}.` : "";
}

function CurrentPlan({ subscription }: { subscription: SubscriptionSnapshot }): ReactNode {
  return (
    <>
      <p>
        You are on the {subscription.planKey} plan. {describe(subscription)}
      </p>
      <form action={subscription.cancelsAt ? resume : cancel}>
        <button type="submit">{subscription.cancelsAt ? "Keep my plan" : "Cancel my plan"}</button>
      </form>
      <form action={openPortal}>
        <button type="submit">Billing details</button>
      </form>
    </>
  );
}

export default async function Billing(): Promise<ReactNode> {
  const billing = billingFor((await requireAccount()).id);
  const [subscription, invoices, purchases] = await Promise.all([
    billing.subscription.current(),
    billing.invoices.list({ limit: 12 }),
    billing.purchases.list({ limit: 12 }),
  ]);
  const isRunning = subscription !== null && subscription.status !== "canceled";
  return (
    <>
      <h1>Billing</h1>
      {isRunning ? <CurrentPlan subscription={subscription} /> : <p>You are on the free plan.</p>}
      <h2>Payments</h2>
      <ul>
        {invoices.map(({ id, number, amountDue, currency, status }) => (
          <li key={id}>
            Invoice {number}: {formatMoney(amountDue, currency)}, {status}
          </li>
        ))}
        {purchases.map(({ id, productKey, amount, currency, status }) => (
          <li key={id}>
            {productKey}: {formatMoney(amount, currency)}, {status}
          </li>
        ))}
      </ul>
    </>
  );
}
