// What apps see of usage. It imports nothing, so that the SDK can share it.

export interface UsageBalance {
  balance: number;
  included: number;
  consumed: number;
  overage: number;
  overageAllowed: boolean;
  overageEnabled: boolean;
  /** When the allowance next resets, or null if it never does. */
  resets: string | null;
}

/** A closed period of a meter that ended with overage, which is the app's to bill. */
export interface OveragePeriod {
  periodStart: string;
  periodEnd: string;
  consumed: number;
  overage: number;
}

export interface UsageEventData {
  "usage.updated": { customerId: string; key: string; balance: UsageBalance };
  "usage.threshold_reached": { customerId: string; key: string; percent: number; balance: UsageBalance };
  "usage.period_closed": { customerId: string; key: string; period: OveragePeriod };
}
