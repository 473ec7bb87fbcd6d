// What a search answers. The console loads it, so it imports only types.
import type { Customer } from "../../billing/wire/wire.ts";

/** A subscription's status, unless it is suspended. */
export const STANDINGS = ["active", "trialing", "past_due", "suspended", "unpaid", "incomplete", "canceled"] as const;

export type Standing = (typeof STANDINGS)[number];

export interface ListedCustomer extends Customer {
  /** That of their current subscription, or else their latest. With none, the default product. */
  planKey: string | null;
  /** Null with no subscription. */
  status: Standing | null;
}

export const MATCH_KINDS = [
  "customer",
  "stripe_customer",
  "subscription",
  "purchase",
  "invoice",
  "payment",
  "refund",
  "dispute",
  "notice",
  "grant",
  "contract",
  "usage_period",
  "audit_entry",
  "event",
  "delivery",
  "receiver",
] as const;

/** What an id names. */
export interface Match {
  kind: (typeof MATCH_KINDS)[number];
  /** For a domain event, the id of the ledger entry that sent it. */
  id: string;
  /** Null when nothing says whose it is. */
  customerId: string | null;
}
