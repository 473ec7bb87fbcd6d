// Words that the CLI and the console share. A browser can load it.

import { sum } from "../../billing/common/collections.ts";
import { moneyText } from "../../billing/common/money.ts";
import type { AuditLog } from "../../billing/wire/audit.ts";
import type { InvoiceSnapshot, Ownership, PurchaseSnapshot, SuspensionReason } from "../../billing/wire/wire.ts";
import type { Count } from "../../engine/store/bounded.ts";
import type { AttemptView } from "../receivers/views.ts";
import { countText } from "../receivers/wording.ts";
import type { Match } from "../search/views.ts";
import type { CustomerReport, DisputeView, EventView, RefundView } from "./views.ts";

export const numberText = (value: number): string => value.toLocaleString("en-US");

export const counted = (count: number, noun: string): string => `${numberText(count)} ${noun}${count === 1 ? "" : "s"}`;

export const deliveriesText = (count: Count): string =>
  `${countText(count)} ${count.count === 1 ? "delivery" : "deliveries"}`;

export const resultText = ({ error, statusCode }: AttemptView): string =>
  error ?? (statusCode ? `HTTP ${statusCode}` : "Accepted");

/** What came of replaying an event that did not fail again. */
export const replayText = ({ error }: EventView, { emitted }: EventView): string =>
  error ?? (emitted.length ? `It sent ${emitted.join(", ")}` : "Nothing changed");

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

const isOpenDispute = ({ status }: DisputeView): boolean => /needs_response|under_review/.test(status);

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
  const ofAmount = amount !== null && currency ? ` of ${moneyText(amount, currency)}` : "";
  const why = reason ? ` (${spaced(reason)})` : "";
  if (status === "early_warning") return `Early fraud warning${why}`;
  const kind = status.startsWith("warning_") ? "Inquiry" : "Chargeback";
  return `${kind}${ofAmount}${why}: ${spaced(status.replace("warning_", ""))}`;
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
  contract: "a contract",
  usage_period: "a period of usage",
  audit_entry: "an entry in the audit log",
  event: "an event",
  delivery: "a delivery",
  receiver: "a receiver",
};

export function matchText({ kind, id, customerId }: Match): string {
  const isOwnable = !["receiver", "event", "delivery", "audit_entry"].includes(kind);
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

/** Null once there is nothing left to answer. */
export const deadlineOf = ({ status, evidenceDueBy }: DisputeView): string | null =>
  status.endsWith("needs_response") ? evidenceDueBy : null;

/** A credit note can give money back with no refund of the payment. */
export function otherReturnText(paidFor: PurchaseSnapshot | InvoiceSnapshot, refunds: RefundView[]): string | null {
  const rest = paidFor.amountRefunded - sum(refunds.map(({ amount, failed }) => (failed ? 0 : amount)));
  return rest > 0 ? `Credited ${moneyText(rest, paidFor.currency)}` : null;
}

export const stripeIdOf = (purchase: PurchaseSnapshot): string | null =>
  purchase.stripeCheckoutSessionId ?? purchase.stripeInvoiceId ?? purchase.stripePaymentIntentId;
