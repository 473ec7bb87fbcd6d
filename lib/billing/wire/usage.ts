// What apps see of usage. It imports nothing, so that the SDK can share it.

/** `credits` is everything that never ends, together: packs, grants and opening credits. */
export const PART_SOURCES = ["subscription", "default", "contract", "rollover", "pack", "grant", "credits"] as const;

export type PartSource = (typeof PART_SOURCES)[number];

export interface BalancePart {
  source: PartSource;
  /** Stripe's id of the subscription, or billhook's id of the purchase or grant. */
  id: string | null;
  granted: number;
  remaining: number;
  expiresAt: string | null;
}

export interface UsageBalance {
  /** What the parts have remaining. What is held is already taken off, and it is 0 while there is debt. */
  balance: number;
  included: number;
  consumed: number;
  overage: number;
  overageAllowed: boolean;
  overageEnabled: boolean;
  /** When the allowance next resets, or null if it never does. */
  resets: string | null;
  /** What open holds have set aside. */
  held: number;
  /** Recorded use that nothing covered. The next allowance or credits pay it first. */
  debt: number;
  /** While it is true, `balance` and `included` are `Number.MAX_SAFE_INTEGER`. */
  unlimited: boolean;
  /** In the order in which they are spent. */
  parts: BalancePart[];
}

export interface UsageHold extends UsageBalance {
  holdId: string;
  /** `ended` only in the answer to a repeat, once the hold has been settled or has lapsed. */
  status: "held" | "ended";
  /** When it is given back, unless it has been settled. */
  expiresAt: string;
}

export interface UsageRecord<Key extends string = string> {
  customerId: string;
  key: Key;
  amount: number;
}

/** `amount` is the price of each started `unit` of overage, in the currency's smallest unit. */
export interface OveragePrice {
  unit: number;
  amount: number;
  currency: string;
}

/** A closed period of a meter. Its figures are final. */
export interface OveragePeriod {
  id: string;
  periodStart: string;
  periodEnd: string;
  consumed: number;
  overage: number;
  /** The subscription whose plan allowed the overage, by billhook's id and by Stripe's. */
  subscriptionId: string | null;
  stripeSubscriptionId: string | null;
  overagePrice: OveragePrice | null;
}

export const GRANT_STATUSES = ["active", "expired", "revoked"] as const;

/** Something given through the API, with no payment: an entitlement (`key`) or a product (`productKey`). */
export interface CustomerGrant {
  id: string;
  customerId: string;
  key: string | null;
  /** Null for a feature or a product. */
  amount: number | null;
  productKey: string | null;
  status: (typeof GRANT_STATUSES)[number];
  reason: string | null;
  expiresAt: string | null;
  revokedAt: string | null;
  createdAt: string;
}

export interface UsageEventData {
  "usage.updated": { customerId: string; key: string; balance: UsageBalance };
  "usage.threshold_reached": { customerId: string; key: string; percent: number; balance: UsageBalance };
  "usage.period_closed": { customerId: string; key: string; period: OveragePeriod };
}
