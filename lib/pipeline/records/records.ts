// The records that projection keeps: one item for each Stripe object and customer, holding its facts and its state.

import { type HeldGrant, type HeldPurchase, type Holdings, NO_HOLDINGS } from "../../billing/access/holdings.ts";
import type { Concern } from "../../billing/attention/concerns.ts";
import type { PriceMemory } from "../../billing/catalogue/price-memory.ts";
import { digest } from "../../billing/common/digest.ts";
import type { CustomerFacts } from "../../billing/customers/customer.ts";
import type { Assignment, FiledClaim, Owner, PayerFacts, Placement } from "../../billing/customers/ownership.ts";
import type { LineItem, SaleState, SubscriptionState } from "../../billing/facts/facts.ts";
import type { History } from "../../billing/facts/history.ts";
import type { InvoiceFacts, PaidInvoices } from "../../billing/payments/invoice.ts";
import { NO_RETURNS, type PaymentFacts } from "../../billing/payments/payment.ts";
import type { UntiedSale } from "../../billing/purchases/look-alikes.ts";
import type { Order } from "../../billing/purchases/order.ts";
import type { SaleFacts } from "../../billing/purchases/sale.ts";
import { type InvoiceEvidence, NO_INVOICES } from "../../billing/subscriptions/invoice-evidence.ts";
import { NO_NOTICES, type NoticeLog } from "../../billing/subscriptions/notices.ts";
import type { Spells } from "../../billing/subscriptions/spells.ts";
import type { PendingChange } from "../../billing/subscriptions/subscription.ts";
import type { Suspension } from "../../billing/subscriptions/suspension.ts";
import type { AnniversaryMove } from "../../billing/usage/periods.ts";
import type {
  CustomerSnapshot,
  DisputeSnapshot,
  InvoiceSnapshot,
  PurchaseSnapshot,
  SubscriptionSnapshot,
} from "../../billing/wire/wire.ts";
import type { Key } from "../../engine/store/store.ts";
import type { Table } from "../../engine/store/tables.ts";

/** Something that domain events are about. */
export interface Announced {
  /** The `createdAt` of its last event, or 0 if it has had none. */
  clock: number;
  /** A live event has told of it, so the receivers hear of it even if a quiet backfill is what completes it. */
  isOwed?: true;
  /** Within a commit: a quiet read came in ahead of this event, so its snapshot was never announced. */
  isOvertaken?: true | undefined;
}

/** Something whose change makes other records stale. */
export interface Followed {
  hasFollowers: boolean;
}

export interface Erasable {
  /** Its personal data is gone, and is taken out of whatever comes later. */
  erased?: true | undefined;
  isErasedByReference?: true | undefined;
}

export interface Owned {
  placement: Placement | null;
}

export interface Claimant {
  claim: FiledClaim | null;
}

export interface Assignable {
  assignment?: Assignment | undefined;
}

export interface WithAttention {
  concerns: Concern[];
}

export interface CustomerRecord extends CustomerFacts, Announced, Erasable {
  /** When the ledger will next be checked for what has come to an erased customer since. */
  nextErasureAt?: number;
  /** False for one that has only used the default product, and so has no snapshot. */
  mentioned: boolean;
  /** It has had a trial of a plan. */
  hadTrial?: true;
  holdings: Holdings;
  /** By meter, when what it holds last changed the meter's terms. */
  termsChangedAt?: Record<string, number>;
  /** Format 1's moves of the day on which monthly allowances reset. Only its meters read them. */
  anniversaryMoves: AnniversaryMove[];
  /** The fingerprint of the access that receivers last heard of. */
  accessTold: string | null;
  /** When its latest timer is due. */
  timerAt?: number;
  snapshot: CustomerSnapshot | null;
  /** The newest entry on its timeline. Each outcome points to the one before. */
  lastEntryId: string | null;
}

export interface PayerRecord extends PayerFacts, Followed, Owned, Erasable {
  /** Null until something other than a waiting invoice mentions it. */
  owner: Owner | null;
  /** Its objects name more than one customer. Format 1 does not say. */
  isShared?: boolean;
  /** Its latest purchases that may yet turn out to be the same payment as another. */
  untied?: UntiedSale[];
}

export interface SubscriptionRecord extends Announced, Followed, Owned, Claimant, Assignable, WithAttention, Erasable {
  history: History<SubscriptionState> | null;
  /** The Checkout Session that created it. */
  checkout: History<SaleState> | null;
  notices: NoticeLog;
  /** Null in format 1. */
  spells: Spells | null;
  invoices: InvoiceEvidence;
  /** Those that hold or are to come, so that a read is right even if the timer is late. */
  suspensions: Suspension[];
  /** When its latest timer is due. */
  timerAt: number | null;
  scheduledChange: PendingChange | null;
  /** Its payer is erased, and its invoices have been told. */
  isPayerErased?: true | undefined;
  snapshot: SubscriptionSnapshot | null;
}

/**
 * A sale: a Checkout Session, or an invoice or PaymentIntent that may be a purchase, under that object's id. Of those
 * that are one payment, the leading one holds the purchase.
 */
export interface SessionRecord extends Announced, Owned, Claimant, Assignable, WithAttention, Erasable {
  /** A session that created a subscription has only this. Its facts are in the subscription's record. */
  subscriptionId?: string;
  facts: SaleFacts | null;
  lineItems: LineItem[] | null;
  /** The last request for its line items, and the catalogue under which it was made. */
  lookup: { revision: string; finished: boolean } | null;
  order: Order | null;
  /** What it adds to its owner's totals. */
  held: HeldGrant[];
  /** How much of it each earlier owner spent on each meter, under `nameOfSpend`. */
  spentBeforeMove?: Record<string, number>;
  /** By meter, what its owner owed for refunded credits when they got it. That is no spending of this purchase. */
  owedOnArrival?: Record<string, number>;
  completionSent: boolean;
  /** When a `purchase.completed` that waits for more is sent regardless. */
  completesBy?: number;
  snapshot: PurchaseSnapshot | null;
}

export interface InvoiceRecord extends InvoiceFacts, Announced, Claimant, Assignable, WithAttention, Erasable {
  /** Its pointer in its owner's list. */
  listedAs: Key | null;
  /** Stripe's time of the earliest sign of payment. */
  paidAt?: number;
  /** The Checkout Session that created it. */
  sessionId?: string;
  /** It has a record as a sale. */
  isSale?: true;
  /** Where the purchase that it is part of belongs, which a one-off invoice follows. */
  purchaseOwner?: Owner;
  paymentIds: string[];
  receiptNoticed: boolean;
  snapshot: InvoiceSnapshot | null;
}

export interface PaymentRecord extends PaymentFacts, PaidInvoices, Announced, Assignable, Erasable {
  sessionId: string | null;
  /** Its PaymentIntent has a record as a sale. */
  isSale?: true;
  /** The first of its invoices that bought something. */
  purchasedInvoiceId?: string;
  snapshots: Record<string, DisputeSnapshot>;
}

export interface PriceRecord extends Followed {
  memory: PriceMemory;
}

export const customers: Table<CustomerRecord> = {
  kind: "customer",
  isListed: true,
  blank: {
    details: {},
    link: null,
    contact: null,
    isPayer: false,
    profile: null,
    mentioned: false,
    holdings: NO_HOLDINGS,
    anniversaryMoves: [],
    accessTold: null,
    snapshot: null,
    lastEntryId: null,
    clock: 0,
  },
};

export const payers: Table<PayerRecord> = {
  kind: "payer",
  isListed: true,
  blank: { history: null, apiOwner: null, firstClaim: null, owner: null, placement: null, hasFollowers: false },
};

const announced = { concerns: [], snapshot: null, clock: 0 };

export const subscriptions: Table<SubscriptionRecord> = {
  kind: "subscription",
  isListed: true,
  blank: {
    ...announced,
    history: null,
    checkout: null,
    notices: NO_NOTICES,
    spells: null,
    invoices: NO_INVOICES,
    suspensions: [],
    timerAt: null,
    scheduledChange: null,
    placement: null,
    claim: null,
    hasFollowers: false,
  },
};

export const sessions: Table<SessionRecord> = {
  kind: "session",
  isListed: true,
  blank: {
    ...announced,
    facts: null,
    lineItems: null,
    lookup: null,
    order: null,
    held: [],
    completionSent: false,
    placement: null,
    claim: null,
  },
};

export const invoices: Table<InvoiceRecord> = {
  kind: "invoice",
  isListed: true,
  // As in its local id, so that a search finds it by that.
  listedAs: (id) => digest(id, 24),
  blank: { ...announced, history: null, listedAs: null, claim: null, paymentIds: [], receiptNoticed: false },
};

export const payments: Table<PaymentRecord> = {
  kind: "payment",
  blank: { ...NO_RETURNS, sessionId: null, invoiceIds: [], snapshots: {}, clock: 0 },
};

export const prices: Table<PriceRecord> = {
  kind: "price",
  blank: { memory: { revision: null, matchedSince: {} }, hasFollowers: false },
};

/** The tables that a change of catalogue can affect. */
export const LISTED_TABLES: readonly Table<unknown>[] = [payers, subscriptions, sessions, customers];

export const ERASABLE_TABLES: readonly Table<Erasable>[] = [
  customers,
  payers,
  subscriptions,
  sessions,
  invoices,
  payments,
];

export function heldPurchaseOf({ snapshot, held }: SessionRecord): HeldPurchase | null {
  if (!snapshot?.completedAt) return null;
  return { id: snapshot.id, customerId: snapshot.customerId, paidAt: Date.parse(snapshot.completedAt), grants: held };
}
