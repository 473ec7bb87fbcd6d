import type { DomainEvent } from "../../billing/wire/wire.ts";

/** What a domain event says, in a few words and with no personal data. */
export function summaryOf({ type, data }: DomainEvent): string {
  switch (type) {
    case "customer.updated":
      return data.customer.stripeCustomerId ? `linked to ${data.customer.stripeCustomerId}` : "no Stripe customer";
    case "subscription.updated":
      return `${data.subscription.status}, on plan ${data.subscription.planKey}`;
    case "invoice.updated":
      return data.invoice.status;
    case "purchase.completed":
    case "purchase.updated":
      return `${data.purchase.productKey} is ${data.purchase.status}`;
    case "entitlements.updated":
      return data.reason;
    case "usage.updated":
      return `${data.balance.balance} ${data.key} left`;
    case "usage.threshold_reached":
      return `${data.percent}% of ${data.key} used`;
    case "usage.period_closed":
      return `${data.period.overage} ${data.key} of overage`;
    case "dispute.updated":
      return data.dispute.status;
    case "notice.created":
      return data.notice.kind;
  }
}
