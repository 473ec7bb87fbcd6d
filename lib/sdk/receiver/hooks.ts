// Which hooks an event calls, and with what.

import type { BillingConfig } from "../../billing/catalogue/config.ts";
import type { BillingConfigSource } from "../../billing/catalogue/define.ts";
import type {
  DomainEvent,
  EventData,
  EventType,
  PurchaseSnapshot,
  SubscriptionSnapshot,
} from "../../billing/wire/wire.ts";
import type { GuapocadoClient } from "../client/types.ts";
import { GuapocadoValidationError } from "../common/errors.ts";
import { customerOf, type Projection } from "./read-model.ts";
import { lateCall, TRANSITION_HOOKS, type Transition, type TransitionCall, transitionCalls } from "./transitions.ts";

/** Only a dispute may have no customer. */
type CustomerIdOf<Data> = unknown extends Data
  ? string | null
  : Data extends EventData["dispute.updated"]
    ? string | null
    : string;

type EventWith<Data> = {
  [Type in EventType]: EventData[Type] extends Data ? DomainEvent<Type> : never;
}[EventType];

export interface GuapHookContext<Data = unknown, Config extends BillingConfigSource = BillingConfig> {
  event: EventWith<Data>;
  data: Data;
  customerId: CustomerIdOf<Data>;
  /** It always asks the API, never the cache. */
  client: GuapocadoClient<Config>;
  /** The store has a later event about the same object, so this one no longer shows its state. */
  superseded: boolean;
}

/** The customer's `metadata` is parsed. `event` has it as it was sent. */
export interface GuapCustomerUpdatedData {
  customer: Omit<EventData["customer.updated"]["customer"], "metadata"> & { metadata: unknown };
}

export interface GuapSubscribeHookContext<Config extends BillingConfigSource = BillingConfig>
  extends GuapHookContext<EventData["subscription.updated"], Config> {
  /** For an event that comes late, as it is now. `data` has it as it was. */
  subscription: SubscriptionSnapshot;
  /** The same subscription before this event, or null if it is new to this customer. */
  previous: SubscriptionSnapshot | null;
}

export type GuapCancelHookContext<Config extends BillingConfigSource = BillingConfig> =
  GuapSubscribeHookContext<Config>;

export interface GuapPlanChangeHookContext<Config extends BillingConfigSource = BillingConfig>
  extends GuapSubscribeHookContext<Config> {
  previous: SubscriptionSnapshot;
}

export type GuapPurchaseHookContext<Config extends BillingConfigSource = BillingConfig> =
  EventData["purchase.completed"] & GuapHookContext<EventData["purchase.completed"], Config>;

export type GuapPurchaseOwnerChangeHookContext<Config extends BillingConfigSource = BillingConfig> = Required<
  EventData["purchase.updated"]
> &
  GuapHookContext<EventData["purchase.updated"], Config>;

/** What it returns is awaited and ignored. */
type Hook<Context> = (context: Context) => unknown;

const RAW_HOOKS = {
  "customer.updated": "onCustomerUpdated",
  "subscription.updated": "onSubscriptionUpdated",
  "purchase.completed": "onPurchaseCompleted",
  "purchase.updated": "onPurchaseUpdated",
  "entitlements.updated": "onEntitlementsUpdated",
  "invoice.updated": "onInvoiceUpdated",
  "usage.updated": "onUsageUpdated",
  "usage.threshold_reached": "onUsageThresholdReached",
  "usage.period_closed": "onUsagePeriodClosed",
  "dispute.updated": "onDisputeUpdated",
  "notice.created": "onNoticeCreated",
} as const satisfies Record<EventType, string>;

type HookData<Type extends EventType> = Type extends "customer.updated" ? GuapCustomerUpdatedData : EventData[Type];

/** They run one at a time: the event's raw hook, then the semantic ones, then `onEvent`. */
export type GuapWebhookHooks<Config extends BillingConfigSource = BillingConfig> = {
  [Type in EventType as (typeof RAW_HOOKS)[Type]]?: Hook<GuapHookContext<HookData<Type>, Config>>;
} & {
  /** A subscription left `previous.customerId` for another customer. */
  onOwnerChange?: Hook<GuapPlanChangeHookContext<Config>>;
  /** A trial began to give this customer access. */
  onTrialStart?: Hook<GuapSubscribeHookContext<Config>>;
  /** A subscription began to give this customer access outside a trial, or gives it again after `onSuspend`. */
  onSubscribe?: Hook<GuapSubscribeHookContext<Config>>;
  /** A subscription stopped giving access, but has not ended: it is `suspended` or `unpaid`. */
  onSuspend?: Hook<GuapPlanChangeHookContext<Config>>;
  /** A subscription ended. One whose first payment was abandoned never began, and does not count. */
  onCancel?: Hook<GuapCancelHookContext<Config>>;
  onPlanChange?: Hook<GuapPlanChangeHookContext<Config>>;
  onPurchase?: Hook<GuapPurchaseHookContext<Config>>;
  /** A paid purchase left `previousCustomerId` for another customer, as when a guest's is claimed. */
  onPurchaseOwnerChange?: Hook<GuapPurchaseOwnerChangeHookContext<Config>>;
  /** Every event, those of types that are new to this SDK included. */
  onEvent?: Hook<GuapHookContext<unknown, Config>>;
};

export type HookName = keyof GuapWebhookHooks;

const HOOK_NAMES: readonly HookName[] = [
  ...Object.values(RAW_HOOKS),
  ...TRANSITION_HOOKS,
  "onPurchase",
  "onPurchaseOwnerChange",
  "onEvent",
];

/** Retries come after a minute or more. Later events may have overtaken one, in processes unknown to this one. */
const LATE_MS = 30_000;

/** A misspelt hook would never run, while its events counted as handled. */
export function checkHookNames(hooks: object): void {
  const unknown = Object.keys(hooks).find((name) => !HOOK_NAMES.includes(name as HookName));
  if (unknown) throw new GuapocadoValidationError(`${unknown} is not one of the hooks: ${HOOK_NAMES.join(", ")}`);
}

function transitionOf({ data }: DomainEvent<"subscription.updated">, { replaced }: Projection): Transition {
  // An event that version 0.1 stored does not say what came before.
  const previous = data.previous === undefined ? (replaced as SubscriptionSnapshot | null) : data.previous;
  return { previous, subscription: data.subscription };
}

function hookData({ type, data }: DomainEvent): unknown {
  if (type !== "customer.updated" || typeof data.customer.metadata !== "string") return data;
  return { customer: { ...data.customer, metadata: JSON.parse(data.customer.metadata) } };
}

export interface HookCall {
  name: HookName;
  run(): unknown;
}

export interface Arrival {
  event: DomainEvent;
  projection: Projection;
  now: number;
}

export function hookCalls<Config extends BillingConfigSource>(
  hooks: GuapWebhookHooks<Config>,
  client: GuapocadoClient<Config>,
  { event, projection, now }: Arrival,
): HookCall[] {
  const { superseded } = projection;
  const context = { event, data: hookData(event), customerId: customerOf(event), client, superseded };
  const isLate = superseded || now - Date.parse(event.createdAt) >= LATE_MS;

  const run = (name: HookName, extras: object = {}): unknown =>
    (hooks[name] as Hook<object>)({ ...context, ...extras });

  async function find(customerId: string, id: string): Promise<SubscriptionSnapshot | null> {
    const subscriptions = await client.subscriptions.list({ customerId });
    return subscriptions.find((subscription) => subscription.id === id) ?? null;
  }

  async function runTransition(planned: TransitionCall): Promise<void> {
    const call = isLate ? await lateCall(planned, find) : planned;
    if (call) await run(call.name, { previous: call.previous, subscription: call.subscription });
  }

  /** A late move is left out if a later one has undone it. */
  async function runPurchaseMove({ id }: PurchaseSnapshot, previousCustomerId: string): Promise<void> {
    const former = isLate ? await client.purchases.list({ customerId: previousCustomerId }) : [];
    if (!former.some((purchase) => purchase.id === id)) await run("onPurchaseOwnerChange", event.data);
  }

  const calls: HookCall[] = [];
  if (Object.hasOwn(RAW_HOOKS, event.type)) {
    calls.push({ name: RAW_HOOKS[event.type], run: () => run(RAW_HOOKS[event.type]) });
  }
  if (event.type === "purchase.completed") calls.push({ name: "onPurchase", run: () => run("onPurchase", event.data) });
  if (event.type === "purchase.updated") {
    const { purchase, previousCustomerId } = event.data;
    const isPaid = purchase.status === "completed" || purchase.status === "partially_refunded";
    if (previousCustomerId && isPaid) {
      calls.push({ name: "onPurchaseOwnerChange", run: () => runPurchaseMove(purchase, previousCustomerId) });
    }
  }
  if (event.type === "subscription.updated") {
    for (const call of transitionCalls(transitionOf(event, projection))) {
      calls.push({ name: call.name, run: () => runTransition(call) });
    }
  }
  calls.push({ name: "onEvent", run: () => run("onEvent") });
  return calls.filter(({ name }) => hooks[name]);
}
