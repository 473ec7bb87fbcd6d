import type * as wire from "../../billing/wire/wire.ts";
import type { ListedCustomer } from "../search/views.ts";

export interface ExportRows {
  customers: ListedCustomer & { erased: boolean };
  subscriptions: wire.SubscriptionSnapshot & { createdAt: string | null };
  purchases: Omit<wire.PurchaseSnapshot, "mergedInto">;
  invoices: wire.InvoiceSnapshot & { createdAt: string | null; paidAt: string | null };
  disputes: wire.DisputeSnapshot;
}

export type ExportKind = keyof ExportRows;

type Words<Text extends string> = Text extends `${infer Word} ${infer Rest}` ? Word | Words<Rest> : Text;

/** Fails to compile unless the words are exactly the row's fields, so that a new field cannot be left out. */
type Exactly<Row, Names extends string> = [keyof Row, Words<Names>] extends [Words<Names>, keyof Row] ? Names : never;

function columnsOf<Kind extends ExportKind, const Names extends string>(
  _: Kind,
  names: Names & Exactly<ExportRows[Kind], Names>,
): string[] {
  return names.split(" ");
}

/** A new column goes last, since some programs read CSV by position. */
export const COLUMNS: Record<ExportKind, string[]> = {
  customers: columnsOf(
    "customers",
    "id name email planKey status stripeCustomerId stripeCustomerVerified stripeCustomerDeleted erased createdAt updatedAt metadata",
  ),
  subscriptions: columnsOf(
    "subscriptions",
    "id customerId stripeSubscriptionId planKey status stripeStatus suspended createdAt currentPeriodStart currentPeriodEnd trialEnd pastDueSince cancelAtPeriodEnd cancelsAt collectionPaused items scheduledChange metadata checkoutMetadata",
  ),
  purchases: columnsOf(
    "purchases",
    "id customerId productKey quantity status currency amount amountRefunded amountDisputed completedAt stripeCheckoutSessionId stripeInvoiceId stripePaymentIntentId clientReferenceId metadata",
  ),
  invoices: columnsOf(
    "invoices",
    "id customerId subscriptionId stripeInvoiceId number status currency amountDue amountPaid amountRefunded amountDisputed attemptCount createdAt paidAt periodStart periodEnd hostedInvoiceUrl pdfUrl metadata",
  ),
  disputes: columnsOf(
    "disputes",
    "id customerId purchaseId invoiceId stripeDisputeId status reason currency amount evidenceDueBy",
  ),
};

export const EXPORT_KINDS = Object.keys(COLUMNS) as ExportKind[];

export const MAX_EXPORT_PAGE = 500;
