// What apps see of selling. It imports nothing, so that the SDK can share it.

export type BillingInterval = "month" | "year";

/** Amounts are in the currency's smallest unit. */
export interface PlanPricing {
  mode: "recurring" | "one_time" | "custom";
  type?: "flat" | "per_seat" | "usage";
  amount?: number;
  /** Beside a monthly price: what a year costs. */
  yearlyAmount?: number;
  currency?: string;
  frequency?: BillingInterval;
  contact?: string;
}

export interface Plan {
  id: string;
  key: string;
  name: string;
  config: {
    pricing?: PlanPricing;
    entitlements: Record<string, unknown>;
    description?: string;
    trialDays?: number;
    addOn?: boolean;
    metadata?: Record<string, unknown>;
  };
}

export interface CheckoutRequest {
  productKey: string;
  successUrl: string;
  cancelUrl: string;
  quantity?: number;
  interval?: BillingInterval;
  /** In place of the catalogue's trial, even for a customer who has had one. 0 gives none. */
  trialDays?: number;
  /** It is put on the session, and on the subscription. */
  metadata?: Record<string, string>;
  allowPromotionCodes?: boolean;
  automaticTax?: boolean;
  trialWithoutCard?: boolean;
}

export type ChangeTiming = "now" | "period_end";

export interface PlanChangeInput {
  planKey: string;
  /** The default is the subscription's own, if the plan has it. */
  interval?: BillingInterval;
  quantity?: number;
  /** billhook's id or Stripe's. The default is the customer's current subscription. */
  subscriptionId?: string;
  /** The default is now for a change that costs more, and the period's end for one that costs less. */
  when?: ChangeTiming;
  /** From a preview, so that the charge is the one that was shown. */
  prorationDate?: number;
}

/** A change of plan that waits for the period's end. */
export interface ScheduledChange {
  planKey: string;
  interval: string;
  quantity: number;
  effectiveAt: string;
}

/** The invoice that has to be paid before a change applies. */
export interface PendingPayment {
  /** Stripe's page, on which the customer pays or confirms. */
  url: string | null;
  amountDue: number;
  currency: string;
  expiresAt: string;
}

/** What the answer to a plan change adds to the subscription. */
export interface PlanChangeResult {
  /** False if there was nothing to change, or while the change waits for `pendingPayment`. */
  changed: boolean;
  pendingPayment: PendingPayment | null;
}

export interface PlanChangePreview {
  /** False if the subscription is on these terms already. */
  changed: boolean;
  planKey: string;
  interval: string;
  quantity: number;
  when: ChangeTiming;
  effectiveAt: string;
  currency: string;
  /** What is charged now, with tax, discounts and the customer's balance. */
  amountDue: number;
  /** What is added to the customer's balance now, for unused time. */
  credit: number;
  /** The next regular invoice. Null if the subscription ends before it. */
  renewal: { amount: number; at: string } | null;
  /** Unix seconds. Pass it to the change. */
  prorationDate: number;
}

export type RefundMode = "full" | "prorated";

export interface RefundInput {
  idempotencyKey: string;
  mode?: RefundMode;
  reason?: string;
}

export interface Refund {
  id: string;
  customerId: string;
  kind: "purchase" | "subscription";
  mode: RefundMode;
  status: "pending" | "succeeded" | "failed" | "canceled";
  amount: number;
  currency: string;
  idempotencyKey: string;
  effectiveAt: string;
  purchaseId?: string;
  subscriptionId?: string;
  invoiceId?: string;
  stripeRefundId?: string;
  stripePaymentIntentId?: string;
  reason?: string;
  error?: string;
}

export interface ContractTerms {
  status: "draft" | "active" | "expired";
  entitlements: Record<string, boolean | { included: number | "unlimited" }>;
  basePlanKey: string | null;
  startsAt: string | null;
  endsAt: string | null;
  priceAmount: number | null;
  priceCurrency: string;
  priceInterval: BillingInterval | null;
  committedVolume: number | null;
  billingContactEmail: string | null;
  invoiceTerms: string | null;
  notes: string | null;
}

export type ContractInput = Partial<ContractTerms>;

export interface Contract extends ContractTerms {
  id: string;
  customerId: string;
  createdAt: string;
  updatedAt: string;
}

/** How billhook has billed a period's overage. `unbilled` stands while it is under attention, or after that is dismissed. */
export interface OverageInvoice {
  status: "pending" | "invoiced" | "unbilled";
  /** Before tax. */
  amount: number;
  currency: string;
  invoiceId: string | null;
  stripeInvoiceId: string | null;
}
