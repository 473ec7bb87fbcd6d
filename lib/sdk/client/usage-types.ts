// Meters and grants, as an app sees them.
import type { OverageInvoice } from "../../billing/wire/selling.ts";
import type { CustomerGrant, OveragePeriod, UsageBalance, UsageHold } from "../../billing/wire/usage.ts";
import type { ConsumeOptions, CustomerScopedOptions, ListOptions, UsageSettings } from "./types.ts";

export interface HoldOptions extends CustomerScopedOptions {
  /** Names one attempt at the work. The default is a random key. */
  idempotencyKey?: string;
  /** When it is given back, unless it has been settled. The default is 900, and the most is a day. */
  ttlSeconds?: number;
}

export interface EstimateOptions extends HoldOptions {
  estimate: number;
}

/** What some work gave, and how much of the meter it really used. */
export interface Metered<Result> {
  result: Result;
  amount: number;
}

export interface BatchRecord<Key extends string = string> extends CustomerScopedOptions {
  key: Key;
  amount: number;
}

export interface PeriodsOptions extends ListOptions {
  /** Also the periods with no overage. */
  all?: boolean;
}

export interface ClosedPeriod extends OveragePeriod {
  /** Null unless billhook bills its overage. */
  invoice: OverageInvoice | null;
}

export interface UsageClient<Key extends string = string> {
  balance(key: Key, options?: CustomerScopedOptions): Promise<UsageBalance>;
  /** Spends all of the amount, or throws `GuapocadoBalanceError` and spends none. */
  consume(key: Key, amount: number, options?: ConsumeOptions): Promise<UsageBalance>;
  refund(key: Key, amount: number, options?: ConsumeOptions): Promise<UsageBalance>;
  /** Counts use that has happened. What the balance and overage do not cover becomes debt. */
  record(key: Key, amount: number, options?: ConsumeOptions): Promise<UsageBalance>;
  /** Counts up to 500 records. After a failure, call it again with the same records and key. */
  recordBatch(records: readonly BatchRecord<Key>[], options: { idempotencyKey: string }): Promise<{ recorded: number }>;
  /** Sets all of the amount aside, or throws `GuapocadoBalanceError`. */
  hold(key: Key, amount: number, options?: HoldOptions): Promise<UsageHold>;
  /** Ends a hold with what was really used, from 0. */
  settle(key: Key, holdId: string, amount: number, options?: CustomerScopedOptions): Promise<UsageBalance>;
  /**
   * Holds an estimate, runs `work`, settles what it used, and gives its result. If it throws, nothing is spent. One
   * `idempotencyKey` runs the work once: any other call with it throws a 409.
   */
  withHold<Result>(
    key: Key,
    options: EstimateOptions,
    work: (hold: UsageHold) => Promise<Metered<Result>> | Metered<Result>,
  ): Promise<Result>;
  configure(key: Key, settings: UsageSettings, options?: CustomerScopedOptions): Promise<UsageBalance>;
  /** The closed periods that had overage, newest first. */
  periods(key: Key, options?: PeriodsOptions): Promise<ClosedPeriod[]>;
}

export type GrantInput<Feature = string, Counted = string, Product = string> = CustomerScopedOptions & {
  /** Calls with the same key make one grant. */
  idempotencyKey: string;
  expiresAt?: Date | string;
  reason?: string;
} & (
    | { key: Counted; amount: number; productKey?: never }
    | { key: Feature; amount?: never; productKey?: never }
    | { productKey: Product; key?: never; amount?: never }
  );

/** `Counted` is the keys of meters and limits. */
export interface GrantsClient<Feature = string, Counted = string, Product = string> {
  create(grant: GrantInput<Feature, Counted, Product>): Promise<CustomerGrant>;
  /** Newest first. */
  list(options?: ListOptions): Promise<CustomerGrant[]>;
  /** Takes what is unspent of it. */
  revoke(id: string, options?: CustomerScopedOptions & { reason?: string }): Promise<CustomerGrant>;
}
