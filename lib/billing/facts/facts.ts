// What billhook keeps of Stripe's objects. Times are Stripe's, in seconds. A payer is a Stripe customer, and a
// payment is a PaymentIntent, or a charge that has none. Format 1 has none of the optional fields.
import type { Price } from "../catalogue/catalogue.ts";
import type { Metadata } from "../wire/wire.ts";
import type { Observation } from "./history.ts";

export interface Contact {
  name: string | null;
  email: string | null;
}

export interface LineItem {
  price: Price;
  quantity: number;
  /** A subscription's item at a quantity of 0, which is neither metered nor in tiers. */
  billsNothing?: true;
  /** A recurring price's. `intervalCount` is left out when it is 1. */
  interval?: string;
  intervalCount?: number;
  /** An invoice line's, by which a credit note names it. */
  lineId?: string;
  /** An invoice's or a session's line's, less its own discounts. */
  amount?: number;
  /** An invoice line that bills an item of its subscription. */
  isSubscriptionItem?: true;
}

export interface SubscriptionState {
  payerId: string;
  created: number;
  status: string;
  anchor: number;
  periodStart: number | null;
  periodEnd: number | null;
  cancelAt: number | null;
  cancelAtPeriodEnd: boolean;
  items: LineItem[];
  /** Stripe left some items out of the event. */
  hasMoreItems?: true;
  trialEnd?: number;
  endedAt?: number;
  endedUnpaid?: true;
  collectionPaused?: true;
  onTestClock?: true;
  scheduleId?: string;
  metadata: Metadata;
}

/** A Checkout Session, or a paid invoice or PaymentIntent in the same terms. Each can tell of a purchase. */
export interface SaleState {
  /** Left out for a Checkout Session. */
  source?: "invoice" | "payment_intent";
  payerId: string | null;
  created: number;
  isPurchase: boolean;
  status: "pending" | "failed" | "paid";
  subscriptionId: string | null;
  paymentId: string | null;
  paymentLink: string | null;
  invoiceId?: string;
  /** A session that makes an invoice, and does not name it yet. */
  awaitsInvoice?: true;
  /** Before discounts and tax, in `priceCurrency` if there is one. */
  subtotal: number;
  /** The currency of its prices, when the buyer paid in another. */
  priceCurrency?: string;
  amount: number;
  /** How much of `amount` is tax, and how much is shipping with its own tax. */
  tax?: number;
  shipping?: number;
  currency: string;
  paidAt?: number;
  /** An invoice's lines that have a price, and are neither a proration nor a credit. */
  lines?: LineItem[];
  hasMoreLines?: true;
  /** What all its lines come to, where their discounts make that differ from the subtotal. */
  linesTotal?: number;
  /** What credit notes took off an invoice before it was paid. */
  amountWaived?: number;
  clientReferenceId: string | null;
  contact: Contact | null;
  metadata: Metadata;
}

export interface InvoiceState {
  payerId: string;
  created: number;
  subscriptionId: string | null;
  status: string;
  amountDue: number;
  amountPaid: number;
  /** With nothing due: what it took from the customer's balance. It is negative if it added to that. */
  amountFromBalance?: number;
  amountOverpaid?: number;
  attemptCount: number;
  currency: string;
  periodStart: number | null;
  periodEnd: number | null;
  hostedInvoiceUrl: string | null;
  pdfUrl: string | null;
  number?: string;
  billingReason?: string;
  paidAt?: number;
  /** Credit notes issued after its payment. */
  amountCredited?: number;
  metadata?: Metadata;
  contact: Contact | null;
}

export interface PayerState {
  created: number;
  deleted: boolean;
  contact: Contact | null;
  metadata: Metadata;
}

export interface RefundState {
  created: number;
  amount: number;
  failed: boolean;
  /** What it is for, if its metadata says. billhook's own refunds do. */
  refundOf?: "purchase" | "subscription";
  /** It gives back the time that a purchase had left, so all of that purchase ends. */
  endsPurchase?: true;
}

export interface DisputeState {
  status: string;
  reason: string | null;
  amount: number | null;
  currency: string | null;
  evidenceDueBy: number | null;
}

export interface CreditedLine {
  /** The invoice's line, or null for one that the note adds by itself. */
  lineId: string | null;
  /** After discounts and before tax. */
  amount: number;
  /** Null when the line is credited by an amount. */
  quantity: number | null;
}

export interface CreditNoteState {
  created: number;
  /** What it gives back of a paid invoice. */
  amount: number;
  /** How much of that is by refund. */
  amountRefunded: number;
  /** How much of it was returned outside Stripe. The rest goes to the balance. */
  amountOutOfBand?: number;
  /** Some of it is by a refund, of which the old API shape does not give the amount. */
  hasUnknownRefund?: true;
  /** What it takes off an invoice that is not paid yet. */
  amountWaived?: number;
  /** Left out unless Stripe listed them all. */
  lines?: CreditedLine[];
  isVoid: boolean;
}

export type Fact =
  | { kind: "subscription"; id: string; observation: Observation<SubscriptionState>; warnsOfTrialEnd: boolean }
  | { kind: "session"; id: string; observation: Observation<SaleState> }
  | {
      kind: "invoice";
      id: string;
      observation: Observation<InvoiceState>;
      paymentIds: string[];
      /** Null unless it is paid. */
      sale: SaleState | null;
      isPaymentEvent: boolean;
    }
  | {
      kind: "paymentIntent";
      id: string;
      observation: Observation<SaleState>;
      sessionId: string | null;
      invoiceId: string | null;
    }
  | { kind: "creditNote"; id: string; invoiceId: string; observation: Observation<CreditNoteState> }
  | { kind: "payer"; id: string; observation: Observation<PayerState> }
  | { kind: "refund"; id: string; paymentId: string; observation: Observation<RefundState> }
  | { kind: "charge"; id: string; paymentId: string; observation: Observation<{ amountRefunded: number }> }
  | { kind: "dispute"; id: string; paymentId: string; observation: Observation<DisputeState> }
  | { kind: "invoicePayment"; id: string; paymentId: string; invoiceId: string; amount: number | null };

export type FactOf<Kind extends Fact["kind"]> = Extract<Fact, { kind: Kind }>;

/**
 * An object read from Stripe's API in a given second counts as half a second older. It then loses to every event
 * that it may have missed, and beats every event before it.
 */
export const timeOfRead = (readAt: number): number => Math.floor(readAt) - 0.5;

export const wasRead = (at: number): boolean => !Number.isInteger(at);
