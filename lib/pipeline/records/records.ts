// The records that projection keeps: one item for each Stripe object and customer, holding its facts and its state.
import { type HeldGrant, type HeldPurchase, type Holdings, NO_HOLDINGS } from "../../billing/access/holdings.ts";
import type { Concern } from "../../billing/attention/concerns.ts";
import type { PriceMemory } from "../../billing/catalogue/price-memory.ts";
import type { CustomerFacts } from "../../billing/customers/customer.ts";
import type { Claim, Owner, PayerFacts, Placement } from "../../billing/customers/ownership.ts";
import type { InvoiceState, LineItem, SessionState, SubscriptionState } from "../../billing/facts/facts.ts";
import type { History } from "../../billing/facts/history.ts";
import { NO_RETURNS, type PaymentFacts } from "../../billing/payments/payment.ts";
import type { Order } from "../../billing/purchases/order.ts";
import type { SessionFacts } from "../../billing/purchases/purchase.ts";
import { NO_NOTICES, type NoticeLog } from "../../billing/subscriptions/notices.ts";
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
}

/** Something whose change makes other records stale. */
export interface Followed {
  hasFollowers: boolean;
}

export interface Erasable {
  /** Its personal data is gone, and is taken out of whatever comes later. */
  erased?: true;
}

export interface Owned {
  placement: Placement | null;
}

export interface Claimant {
  claim: (Claim & { payerId: string }) | null;
}

export interface Watched {
  concerns: Concern[];
}

export interface CustomerRecord extends CustomerFacts, Announced, Erasable {
  /** When the ledger will next be checked for what has come to an erased customer since. */
  nextErasureAt?: number;
  /** False for one that has only used the default product, and so has no snapshot. */
  mentioned: boolean;
  holdings: Holdings;
  /** The latest moves of the day on which its monthly allowances reset. */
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
}

export interface SubscriptionRecord extends Announced, Followed, Owned, Claimant, Watched, Erasable {
  history: History<SubscriptionState> | null;
  /** The Checkout Session that created it. */
  checkout: History<SessionState> | null;
  notices: NoticeLog;
  snapshot: SubscriptionSnapshot | null;
}

export interface SessionRecord extends Announced, Owned, Claimant, Watched, Erasable {
  facts: SessionFacts | null;
  lineItems: LineItem[] | null;
  /** The last request for its line items, and the catalogue under which it was made. */
  lookup: { revision: string; finished: boolean } | null;
  order: Order | null;
  /** What it adds to its owner's totals. */
  held: HeldGrant[];
  /** By meter, how much of it its earlier owners spent. */
  spentBeforeMove?: Record<string, number>;
  completionSent: boolean;
  snapshot: PurchaseSnapshot | null;
}

export interface InvoiceRecord extends Announced, Watched, Erasable {
  /** Its pointer in its owner's list. */
  listedAs: Key | null;
  history: History<InvoiceState> | null;
  paymentIds: string[];
  receiptNoticed: boolean;
  snapshot: InvoiceSnapshot | null;
}

export interface PaymentRecord extends PaymentFacts, Announced, Erasable {
  sessionId: string | null;
  invoiceIds: string[];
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
  blank: { ...announced, history: null, listedAs: null, paymentIds: [], receiptNoticed: false },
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
