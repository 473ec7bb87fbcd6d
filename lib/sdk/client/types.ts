// The client as an app sees it. Given `typeof config`, it takes only that config's keys.
import type { BillingConfig } from "../../billing/catalogue/config.ts";
import type { BillingConfigSource, ConfigOf } from "../../billing/catalogue/define.ts";
import type { AuditFilter, AuditPage } from "../../billing/wire/audit.ts";
import type { Plan } from "../../billing/wire/selling.ts";
import type { UsageBalance } from "../../billing/wire/usage.ts";
import type {
  Customer,
  EventFilter,
  InvoiceSnapshot,
  LimitBalance,
  Ownership,
  PurchaseSnapshot,
  SubscriptionSnapshot,
} from "../../billing/wire/wire.ts";
import type { ListedCustomer } from "../../features/search/views.ts";
import type { GuapAdapter } from "./adapter.ts";
import type { PurchaseSelling, SellingClient, SubscriptionSelling } from "./selling-types.ts";
import type { GrantsClient, UsageClient } from "./usage-types.ts";

export type { ListedCustomer };

export type EntitlementKey<Config extends BillingConfigSource = BillingConfig> =
  keyof ConfigOf<Config>["entitlements"] & string;

// In this form, unlike an indexed one, a client typed by a config still passes for an untyped client.
type KeyOfType<Config extends BillingConfigSource, Type> = keyof {
  [Key in keyof ConfigOf<Config>["entitlements"] as Type extends ConfigOf<Config>["entitlements"][Key]["type"]
    ? Key
    : never]-?: true;
} &
  string;

export type MeterKey<Config extends BillingConfigSource = BillingConfig> = KeyOfType<Config, "meter">;
export type LimitKey<Config extends BillingConfigSource = BillingConfig> = KeyOfType<Config, "limit">;
export type ProductKey<Config extends BillingConfigSource = BillingConfig> =
  ConfigOf<Config>["products"][number]["key"];

export interface ConnectionOptions {
  apiKey: string;
  /** The deployment's address. */
  apiUrl: string;
  /** For each attempt, reading the answer included. The default is 10,000. */
  timeoutMs?: number;
  /** Further attempts, for calls that are safe to repeat. The default is 2. */
  maxRetries?: number;
  /** The default is the global one. */
  fetch?: (url: string, init: RequestInit) => Promise<Response>;
}

export interface GuapocadoClientOptions extends ConnectionOptions {
  /** For calls that name none. */
  customerId?: string;
  /** Asked before the API. */
  adapter?: GuapAdapter;
}

export interface CustomerScopedOptions {
  customerId?: string;
}

export interface ConsumeOptions extends CustomerScopedOptions {
  /** Calls with the same key count once. It also lets the SDK retry when an answer is lost. */
  idempotencyKey?: string;
}

export interface CustomerInput {
  id?: string;
  name?: string | null;
  email?: string | null;
  stripeCustomerId?: string;
  metadata?: Record<string, unknown>;
}

export interface UsageSettings {
  overageEnabled: boolean;
}

export interface LimitSettings {
  purchased?: number;
  autoExpansionEnabled?: boolean;
}

export interface GuapocadoContextInput<Feature = string, Meter = string, Limit = string> extends CustomerScopedOptions {
  /** Details to save. */
  customer?: CustomerInput;
  features?: readonly Feature[];
  usage?: readonly Meter[];
  limits?: readonly Limit[];
  includePlans?: boolean;
  includeSubscription?: boolean;
}

export interface GuapocadoContext<
  Feature extends string = string,
  Meter extends string = string,
  Limit extends string = string,
> {
  customerId: string;
  customer: Customer;
  features: Record<Feature, boolean>;
  usage: Record<Meter, UsageBalance>;
  limits: Record<Limit, LimitBalance>;
  plans: Plan[];
  subscription: SubscriptionSnapshot | null;
}

export interface WebhookRegistrationInput {
  url: string;
  events?: EventFilter;
  description?: string;
  integration?: string;
  registrationKey?: string;
}

export interface WebhookRegistration {
  id: string;
  status: "active";
  url: string;
  events: EventFilter;
  signingSecret: string;
}

/** What a client key may call. */
export interface ReadOnlyGuapocadoClient<Config extends BillingConfigSource = BillingConfig> {
  /** Whether the customer has a feature, or any of a limit or meter. */
  has(key: EntitlementKey<Config>, options?: CustomerScopedOptions): Promise<boolean>;
  limit(key: LimitKey<Config>, options?: CustomerScopedOptions): Promise<LimitBalance>;
  usage: Pick<UsageClient<MeterKey<Config>>, "balance">;
}

export interface ListOptions extends CustomerScopedOptions {
  /** Stops after this many. The default is all. */
  limit?: number;
}

export interface PageOptions {
  /** At most 100. The default is 25. */
  limit?: number;
  /** The `nextCursor` of the page before. */
  cursor?: string;
}

export interface CustomerFilter {
  /** An email or the start of a name, in any case, or any id of theirs. */
  q?: string;
  /** A product's key. */
  plan?: string;
  status?: NonNullable<ListedCustomer["status"]>;
}

export interface TokenOptions extends CustomerScopedOptions {
  /** At most 3,600. The default is 900. */
  ttlSeconds?: number;
}

export interface CustomerToken {
  token: string;
  customerId: string;
  expiresAt: string;
}

export interface CustomerClientOptions extends Omit<ConnectionOptions, "apiKey"> {
  /** Asks the app's server for what `tokens.create` gives. */
  getToken(): Promise<CustomerToken>;
}

/** What a customer's token may call. */
export interface CustomerClient<Config extends BillingConfigSource = BillingConfig> {
  has(key: EntitlementKey<Config>): Promise<boolean>;
  limit(key: LimitKey<Config>): Promise<LimitBalance>;
  usage: { balance(key: MeterKey<Config>): Promise<UsageBalance> };
  plans: { list(): Promise<Plan[]> };
  subscription: { current(): Promise<SubscriptionSnapshot | null> };
  subscriptions: { list(options?: Pick<ListOptions, "limit">): Promise<SubscriptionSnapshot[]> };
  purchases: { list(options?: Pick<ListOptions, "limit">): Promise<PurchaseSnapshot[]> };
  invoices: { list(options?: Pick<ListOptions, "limit">): Promise<InvoiceSnapshot[]> };
}

export interface GuapocadoClient<Config extends BillingConfigSource = BillingConfig>
  extends ReadOnlyGuapocadoClient<Config>,
    SellingClient<ProductKey<Config>> {
  usage: UsageClient<MeterKey<Config>>;
  grants: GrantsClient<KeyOfType<Config, "feature">, MeterKey<Config> | LimitKey<Config>, ProductKey<Config>>;
  limits: {
    configure(key: LimitKey<Config>, settings: LimitSettings, options?: CustomerScopedOptions): Promise<LimitBalance>;
  };
  /** Several answers in one request. */
  context<
    Feature extends EntitlementKey<Config> = never,
    Meter extends MeterKey<Config> = never,
    Limit extends LimitKey<Config> = never,
  >(input?: GuapocadoContextInput<Feature, Meter, Limit>): Promise<GuapocadoContext<Feature, Meter, Limit>>;
  customers: {
    create(customer?: CustomerInput): Promise<Customer>;
    /** One page of those that match every filter given. */
    list(filter?: CustomerFilter & PageOptions): Promise<{ customers: ListedCustomer[]; nextCursor: string | null }>;
  };
  subscription: SubscriptionSelling<ProductKey<Config>> & {
    /** One that grants access, else the newest, else null. */
    current(options?: CustomerScopedOptions): Promise<SubscriptionSnapshot | null>;
  };
  subscriptions: { list(options?: ListOptions): Promise<SubscriptionSnapshot[]> };
  purchases: PurchaseSelling & { list(options?: ListOptions): Promise<PurchaseSnapshot[]> };
  invoices: { list(options?: ListOptions): Promise<InvoiceSnapshot[]> };
  ownership: {
    /** Gives a Stripe customer, subscription, Checkout Session, invoice or PaymentIntent to a customer. */
    assign(stripeId: string, options?: CustomerScopedOptions): Promise<Ownership>;
    /** Takes an assignment back, so that the usual rules decide again. */
    undo(stripeId: string): Promise<Ownership>;
  };
  tokens: {
    /** For `createCustomerClient`, in that customer's browser. */
    create(options?: TokenOptions): Promise<CustomerToken>;
  };
  audit: {
    /** One page of the changes made through the API, newest first. */
    list(filter?: AuditFilter & PageOptions): Promise<AuditPage>;
  };
  webhooks: { register(endpoint: WebhookRegistrationInput): Promise<WebhookRegistration> };
}
