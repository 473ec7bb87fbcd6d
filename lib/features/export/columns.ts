import type { OverageInvoice } from "../../billing/wire/selling.ts";
import type { CustomerGrant, OveragePeriod } from "../../billing/wire/usage.ts";
import type * as wire from "../../billing/wire/wire.ts";
import type { ListedCustomer } from "../search/views.ts";

export interface ExportRows {
  customers: ListedCustomer & { erased: boolean };
  subscriptions: wire.SubscriptionSnapshot & { createdAt: string | null };
  purchases: Omit<wire.PurchaseSnapshot, "mergedInto">;
  invoices: wire.InvoiceSnapshot & { createdAt: string | null; paidAt: string | null };
  disputes: wire.DisputeSnapshot;
  grants: CustomerGrant;
  "usage-periods": OveragePeriod & { customerId: string; key: string; invoice: OverageInvoice | null };
}

export type ExportKind = keyof ExportRows;

const words = (text: string): string[] => text.split(" ");

/** A new column goes last, since some programs read CSV by position. */
export const COLUMNS: Record<ExportKind, string[]> = {
  customers: words(
    "id name email planKey status stripeCustomerId stripeCustomerVerified stripeCustomerDeleted erased createdAt updatedAt metadata",
  ),
  subscriptions: words(
    "id customerId stripeSubscriptionId planKey status stripeStatus suspended createdAt currentPeriodStart currentPeriodEnd trialEnd pastDueSince cancelAtPeriodEnd cancelsAt collectionPaused items scheduledChange metadata checkoutMetadata",
  ),
  purchases: words(
    "id customerId productKey quantity status currency amount amountRefunded amountDisputed completedAt stripeCheckoutSessionId stripeInvoiceId stripePaymentIntentId clientReferenceId metadata",
  ),
  invoices: words(
    "id customerId subscriptionId stripeInvoiceId number status currency amountDue amountPaid amountRefunded amountDisputed attemptCount createdAt paidAt periodStart periodEnd hostedInvoiceUrl pdfUrl metadata",
  ),
  disputes: words("id customerId purchaseId invoiceId stripeDisputeId status reason currency amount evidenceDueBy"),
  grants: words("id customerId key amount productKey status reason createdAt expiresAt revokedAt"),
  "usage-periods": words(
    "id customerId key periodStart periodEnd consumed overage overagePrice subscriptionId stripeSubscriptionId invoice",
  ),
};

export const EXPORT_KINDS = Object.keys(COLUMNS) as ExportKind[];

export const MAX_EXPORT_PAGE = 500;
