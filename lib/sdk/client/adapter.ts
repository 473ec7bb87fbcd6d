// How a client asks a local read model before the API. A broken adapter slows a read and never fails it.

import type { Plan } from "../../billing/wire/selling.ts";
import type { UsageBalance } from "../../billing/wire/usage.ts";
import type { LimitBalance, PurchaseSnapshot, SubscriptionSnapshot } from "../../billing/wire/wire.ts";
import type { GuapocadoContext, GuapocadoContextInput } from "./types.ts";

/** A miss's `ticket` comes back with `trueUp`, so that the adapter can tell what has changed in between. */
export type GuapAdapterResult<Value> =
  { found: true; value: Value } | { found: false; reason?: string; ticket?: unknown };

type OfCustomer = { customerId: string };
type OfKey = { customerId: string; key: string };

export type GuapAdapterTrueUpEvent = { ticket?: unknown } & (
  | (OfKey & { operation: "has"; value: boolean })
  | (OfKey & { operation: "limit"; value: LimitBalance })
  | (OfKey & { operation: "usage.balance"; value: UsageBalance })
  | (OfCustomer & { operation: "subscription.current"; value: SubscriptionSnapshot | null })
  | (OfCustomer & { operation: "purchases.list"; value: PurchaseSnapshot[] })
  | { operation: "plans.list"; value: Plan[] }
  | { operation: "context"; input: GuapocadoContextInput & OfCustomer; value: GuapocadoContext }
);

export type GuapAdapterOperation = GuapAdapterTrueUpEvent["operation"];

export interface GuapAdapterErrorContext {
  operation: GuapAdapterOperation | "invalidate";
  phase: "read" | "trueUp";
}

export interface GuapAdapter {
  has?(input: OfKey): Promise<GuapAdapterResult<boolean>>;
  limit?(input: OfKey): Promise<GuapAdapterResult<LimitBalance>>;
  usageBalance?(input: OfKey): Promise<GuapAdapterResult<UsageBalance>>;
  currentSubscription?(input: OfCustomer): Promise<GuapAdapterResult<SubscriptionSnapshot | null>>;
  purchases?(input: OfCustomer): Promise<GuapAdapterResult<PurchaseSnapshot[]>>;
  plans?(): Promise<GuapAdapterResult<Plan[]>>;
  context?(input: GuapocadoContextInput & OfCustomer): Promise<GuapAdapterResult<GuapocadoContext>>;
  /** Offers what the API answered after a miss. */
  trueUp?(event: GuapAdapterTrueUpEvent): Promise<void>;
  /** The client may have changed this entitlement or, without a key, anything of this customer's. */
  invalidate?(change: OfCustomer & { key?: string }): Promise<void>;
  onError?(error: unknown, context: GuapAdapterErrorContext): void;
}

type Without<Union, Field extends string> = Union extends unknown ? Omit<Union, Field> : never;

async function tolerate<Result>(
  adapter: GuapAdapter,
  context: GuapAdapterErrorContext,
  work: () => Promise<Result> | undefined,
): Promise<Result | undefined> {
  try {
    return await work();
  } catch (error) {
    adapter.onError?.(error, context);
    return undefined;
  }
}

export async function readThrough<Value>(
  adapter: GuapAdapter,
  question: Without<GuapAdapterTrueUpEvent, "value">,
  local: () => Promise<GuapAdapterResult<Value>> | undefined,
  remote: () => Promise<Value>,
): Promise<Value> {
  const { operation } = question;
  const result = await tolerate(adapter, { operation, phase: "read" }, local);
  if (result?.found) return result.value;
  const value = await remote();
  const event = { ...question, value, ticket: result?.ticket } as GuapAdapterTrueUpEvent;
  await tolerate(adapter, { operation, phase: "trueUp" }, () => adapter.trueUp?.(event));
  return value;
}

export const invalidate = (adapter: GuapAdapter, change: OfCustomer & { key?: string }): Promise<void> =>
  tolerate(adapter, { operation: "invalidate", phase: "trueUp" }, () => adapter.invalidate?.(change));
