import { moneyText } from "../../billing/common/money.ts";
import type { DomainEvent, InvoiceSnapshot, PurchaseSnapshot } from "../../billing/wire/wire.ts";

function returnedText({ amountRefunded, amountDisputed, currency }: InvoiceSnapshot | PurchaseSnapshot): string {
  const refunded = amountRefunded ? `, ${moneyText(amountRefunded, currency)} refunded` : "";
  const disputed = amountDisputed ? `, ${moneyText(amountDisputed, currency)} charged back` : "";
  return refunded + disputed;
}

/** What a domain event says, in a few words and with no personal data. */
export function summaryOf({ type, data }: DomainEvent): string {
  switch (type) {
    case "customer.updated":
      return data.customer.stripeCustomerId ? `linked to ${data.customer.stripeCustomerId}` : "no Stripe customer";
    case "subscription.updated": {
      const { status, planKey, suspended } = data.subscription;
      return `${status}, on plan ${planKey}${suspended ? `, suspended (${suspended})` : ""}`;
    }
    case "invoice.updated":
      return data.invoice.status + returnedText(data.invoice);
    case "purchase.completed":
    case "purchase.updated":
      return `${data.purchase.productKey} is ${data.purchase.status}${returnedText(data.purchase)}`;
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
