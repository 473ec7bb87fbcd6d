// What billhook keeps of Stripe's objects. Times are Stripe's, in seconds. A payer is a Stripe customer, and a
// payment is a PaymentIntent, or a charge that has none.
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
  metadata: Metadata;
}

export interface SessionState {
  payerId: string | null;
  created: number;
  isPurchase: boolean;
  status: "pending" | "failed" | "paid";
  subscriptionId: string | null;
  paymentId: string | null;
  paymentLink: string | null;
  subtotal: number;
  amount: number;
  currency: string;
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
  attemptCount: number;
  currency: string;
  periodStart: number | null;
  periodEnd: number | null;
  hostedInvoiceUrl: string | null;
  pdfUrl: string | null;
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
}

export interface DisputeState {
  status: string;
  reason: string | null;
  amount: number | null;
  currency: string | null;
  evidenceDueBy: number | null;
}

export type Fact =
  | { kind: "subscription"; id: string; observation: Observation<SubscriptionState> }
  | { kind: "session"; id: string; observation: Observation<SessionState> }
  | { kind: "invoice"; id: string; observation: Observation<InvoiceState>; paymentIds: string[] }
  | { kind: "payer"; id: string; observation: Observation<PayerState> }
  | { kind: "refund"; id: string; paymentId: string; observation: Observation<RefundState> }
  | { kind: "charge"; id: string; paymentId: string; observation: Observation<{ amountRefunded: number }> }
  | { kind: "dispute"; id: string; paymentId: string; observation: Observation<DisputeState> }
  | { kind: "invoicePayment"; id: string; paymentId: string; invoiceId: string };

export type FactOf<Kind extends Fact["kind"]> = Extract<Fact, { kind: Kind }>;

/**
 * An object read from Stripe's API in a given second counts as half a second older. It then loses to every event
 * that it may have missed, and beats every event before it.
 */
export const timeOfRead = (readAt: number): number => Math.floor(readAt) - 0.5;

export const wasRead = (at: number): boolean => !Number.isInteger(at);
