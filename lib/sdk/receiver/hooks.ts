// Which hooks an event calls, and with what.
import type { BillingConfig } from "../../billing/catalogue/config.ts";
import type { DomainEvent, EventData, EventType, SubscriptionSnapshot } from "../../billing/wire/wire.ts";
import type { GuapocadoClient } from "../client/types.ts";
import { GuapocadoValidationError } from "../common/errors.ts";
import { customerOf, type Projection } from "./read-model.ts";

/** Only a dispute may have no customer. */
type CustomerIdOf<Data> = unknown extends Data
  ? string | null
  : Data extends EventData["dispute.updated"]
    ? string | null
    : string;

type EventWith<Data> = {
  [Type in EventType]: EventData[Type] extends Data ? DomainEvent<Type> : never;
}[EventType];

export interface GuapHookContext<Data = unknown, Config extends BillingConfig = BillingConfig> {
  event: EventWith<Data>;
  data: Data;
  customerId: CustomerIdOf<Data>;
  /** It always asks the API, never the cache. */
  client: GuapocadoClient<Config>;
  /** A later event about the same object has been applied, so this one no longer shows its state. */
  superseded: boolean;
}

/** The customer's `metadata` is parsed. `event` has it as it was sent. */
export interface GuapCustomerUpdatedData {
  customer: Omit<EventData["customer.updated"]["customer"], "metadata"> & { metadata: unknown };
}

export interface GuapSubscribeHookContext<Config extends BillingConfig = BillingConfig>
  extends GuapHookContext<EventData["subscription.updated"], Config> {
  subscription: SubscriptionSnapshot;
  /** The same subscription before this event, or null if this customer was not known to have it. */
  previous: SubscriptionSnapshot | null;
}

export type GuapCancelHookContext<Config extends BillingConfig = BillingConfig> = GuapSubscribeHookContext<Config>;

export interface GuapPlanChangeHookContext<Config extends BillingConfig = BillingConfig>
  extends GuapSubscribeHookContext<Config> {
  previous: SubscriptionSnapshot;
}

export type GuapPurchaseHookContext<Config extends BillingConfig = BillingConfig> = EventData["purchase.completed"] &
  GuapHookContext<EventData["purchase.completed"], Config>;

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
export type GuapWebhookHooks<Config extends BillingConfig = BillingConfig> = {
  [Type in EventType as (typeof RAW_HOOKS)[Type]]?: Hook<GuapHookContext<HookData<Type>, Config>>;
} & {
  /** A subscription became active, or an active one became this customer's. */
  onSubscribe?: Hook<GuapSubscribeHookContext<Config>>;
  /** A subscription ended. One whose first payment was abandoned never began, and does not count. */
  onCancel?: Hook<GuapCancelHookContext<Config>>;
  onPlanChange?: Hook<GuapPlanChangeHookContext<Config>>;
  onPurchase?: Hook<GuapPurchaseHookContext<Config>>;
  /** Every event, those of types that are new to this SDK included. */
  onEvent?: Hook<GuapHookContext<unknown, Config>>;
};

export type HookName = keyof GuapWebhookHooks;

const HOOK_NAMES: readonly HookName[] = [
  ...Object.values(RAW_HOOKS),
  "onSubscribe",
  "onCancel",
  "onPlanChange",
  "onPurchase",
  "onEvent",
];

/** A misspelt hook would never run, while its events counted as handled. */
export function checkHookNames(hooks: object): void {
  const unknown = Object.keys(hooks).find((name) => !HOOK_NAMES.includes(name as HookName));
  if (unknown) throw new GuapocadoValidationError(`${unknown} is not one of the hooks: ${HOOK_NAMES.join(", ")}`);
}

function transitionHooks(subscription: SubscriptionSnapshot, previous: SubscriptionSnapshot | null): HookName[] {
  const became = (status: string): boolean => subscription.status === status && previous?.status !== status;
  const names: (HookName | false)[] = [
    became("active") && "onSubscribe",
    became("canceled") && subscription.stripeStatus !== "incomplete_expired" && "onCancel",
    previous !== null && previous.planKey !== subscription.planKey && "onPlanChange",
  ];
  return names.filter((name) => name !== false);
}

function semanticHooks(event: DomainEvent, { transition }: Projection): [HookName[], object] {
  if (event.type === "purchase.completed") return [["onPurchase"], event.data];
  if (event.type !== "subscription.updated" || !transition) return [[], {}];
  const { subscription } = event.data;
  const before = transition.previous as SubscriptionSnapshot | null;
  // An ended subscription that moves to another customer has not ended again.
  const previous = before?.customerId === subscription.customerId || before?.status === "canceled" ? before : null;
  return [transitionHooks(subscription, previous), { subscription, previous }];
}

function hookData({ type, data }: DomainEvent): unknown {
  if (type !== "customer.updated" || typeof data.customer.metadata !== "string") return data;
  return { customer: { ...data.customer, metadata: JSON.parse(data.customer.metadata) } };
}

export interface HookCall {
  name: HookName;
  run(): unknown;
}

export function hookCalls<Config extends BillingConfig>(
  hooks: GuapWebhookHooks<Config>,
  client: GuapocadoClient<Config>,
  event: DomainEvent,
  projection: Projection,
): HookCall[] {
  const [semantic, extras] = semanticHooks(event, projection);
  const raw = Object.hasOwn(RAW_HOOKS, event.type) ? [RAW_HOOKS[event.type]] : [];
  const { superseded } = projection;
  const context = { ...extras, event, data: hookData(event), customerId: customerOf(event), client, superseded };
  return [...raw, ...semantic, "onEvent" as const].flatMap((name) => {
    const hook = hooks[name] as Hook<object> | undefined;
    return hook ? [{ name, run: () => hook(context) }] : [];
  });
}
