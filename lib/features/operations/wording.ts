// Words that the CLI and the console share. A browser can load it.

import { moneyText } from "../../billing/common/money.ts";
import type { AuditLog } from "../../billing/wire/audit.ts";
import type { InvoiceSnapshot, Ownership, PurchaseSnapshot, SuspensionReason } from "../../billing/wire/wire.ts";
import type { Count } from "../../engine/store/bounded.ts";
import type { AttemptView } from "../receivers/views.ts";
import { countText } from "../receivers/wording.ts";
import type { Match } from "../search/views.ts";
import type { CustomerReport, DisputeView, EntitlementSource, EntitlementView, RefundView } from "./views.ts";

export const numberText = (value: number): string => value.toLocaleString("en-US");

export const deliveriesText = (count: Count): string =>
  `${countText(count)} ${count.count === 1 ? "delivery" : "deliveries"}`;

export const resultText = ({ error, statusCode }: AttemptView): string =>
  error ?? (statusCode ? `HTTP ${statusCode}` : "Accepted");

export function valueText({ value, consumed }: EntitlementView): string {
  if (typeof value === "boolean") return value ? "on" : "off";
  return consumed === null ? numberText(value) : `${numberText(value)} left, ${numberText(consumed)} used`;
}

export function sourceText({ kind, productKey, stripeId, amount }: EntitlementSource): string {
  const origin = {
    subscription: `${productKey} (${stripeId})`,
    default: `${productKey}, the default product`,
    purchase: stripeId ? `${productKey} (${stripeId})` : "earlier purchases",
    opening_credits: "an opening balance",
    spent_elsewhere: "spending that moved with a purchase",
    setting: "the app's purchased setting",
  }[kind];
  return amount === null ? `from ${origin}` : `${numberText(amount)} from ${origin}`;
}

export { countText };

export const SUSPENSIONS: Record<SuspensionReason, string> = {
  chargeback: "its latest payment was charged back",
  payment_failed: "its first payment failed",
  overdue: "it is overdue past the grace period",
  ended: "its end has passed, and Stripe has said no more",
  paused: "its collection is paused",
};

export const spaced = (word: string): string => word.replaceAll("_", " ");

/** `id` is billhook's id of a purchase or an invoice. */
export function returnsOf(report: CustomerReport, id: string): Pick<CustomerReport, "refunds" | "disputes"> {
  const concerns = ({ purchaseId, invoiceId }: RefundView | DisputeView): boolean =>
    purchaseId === id || invoiceId === id;
  return { refunds: report.refunds.filter(concerns), disputes: report.disputes.filter(concerns) };
}

export const isOpenDispute = ({ status }: DisputeView): boolean => /needs_response|under_review/.test(status);

/** Stripe's status stays "paid" whatever becomes of the money. */
export function moneyStatus(paidFor: PurchaseSnapshot | InvoiceSnapshot, disputes: DisputeView[]): string {
  const { status, amountRefunded, amountDisputed } = paidFor;
  if (disputes.some(isOpenDispute)) return "disputed";
  if (amountDisputed) return "charged_back";
  if (status !== "paid" || !amountRefunded) return status;
  return amountRefunded < (paidFor as InvoiceSnapshot).amountPaid ? "partially_refunded" : "refunded";
}

export const refundText = ({ amount, currency, failed }: RefundView): string =>
  failed ? `A refund of ${moneyText(amount, currency)} failed` : `Refunded ${moneyText(amount, currency)}`;

export function disputeText({ status, amount, currency, reason }: DisputeView): string {
  const sum = amount !== null && currency ? ` of ${moneyText(amount, currency)}` : "";
  const why = reason ? ` (${spaced(reason)})` : "";
  if (status === "early_warning") return `Early fraud warning${why}`;
  const kind = status.startsWith("warning_") ? "Inquiry" : "Chargeback";
  return `${kind}${sum}${why}: ${spaced(status.replace("warning_", ""))}`;
}

const MATCHES: Record<Match["kind"], string> = {
  customer: "a customer",
  stripe_customer: "a Stripe customer",
  subscription: "a subscription",
  purchase: "a checkout or purchase",
  invoice: "an invoice",
  payment: "a payment",
  refund: "a refund",
  dispute: "a dispute",
  notice: "a notice",
  grant: "a grant",
  event: "an event",
  delivery: "a delivery",
  receiver: "a receiver",
};

export function matchText({ kind, id, customerId }: Match): string {
  const isOwnable = kind !== "receiver" && kind !== "event" && kind !== "delivery";
  if (customerId !== null) return `${id} is ${MATCHES[kind]} of ${customerId}.`;
  return `${id} is ${MATCHES[kind]}${isOwnable ? ", and nothing says whose" : ""}.`;
}

export const ownershipText = ({ stripeId, customerId, known }: Ownership): string =>
  known
    ? `${stripeId} now belongs to ${customerId}.`
    : `Stripe has not told billhook of ${stripeId}, so nothing has moved. Check the id. If it does arrive, it goes to ${customerId}.`;

/** What was asked for, less what the entry's own fields say. */
export function auditDetails({ metadata }: AuditLog): string {
  const shown = Object.entries(metadata).filter(([name]) => !["id", "customerId", "idempotencyKey"].includes(name));
  return shown
    .map(([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`)
    .join(", ");
}
