import type { BillingConfig } from "../../billing/catalogue/config.ts";
import type { Plan } from "../../billing/wire/selling.ts";
import type { UsageBalance } from "../../billing/wire/usage.ts";
import type { Customer, PurchaseSnapshot, SubscriptionSnapshot } from "../../billing/wire/wire.ts";
import { GuapocadoValidationError, requireText, requireWhole } from "../common/errors.ts";
import { type GuapAdapterResult, invalidate, readThrough } from "./adapter.ts";
import { type Api, connect } from "./request.ts";
import type {
  ConsumeOptions,
  CustomerScopedOptions,
  GuapocadoClient,
  GuapocadoClientOptions,
  GuapocadoContext,
  GuapocadoContextInput,
  ListOptions,
  ReadOnlyGuapocadoClient,
} from "./types.ts";

const MAX_PAGE = 100;

const KEY_READS = {
  has: ["has", "entitlements", "has"],
  limit: ["limit", "entitlements", "limit"],
  "usage.balance": ["usageBalance", "usage", "balance"],
} as const;

/** A URL cannot carry half of a surrogate pair: it would be sent as other text, and name another customer. */
function requireId(name: string, value: unknown): string {
  const text = requireText(name, value);
  if (/\p{Surrogate}/u.test(text)) throw new GuapocadoValidationError(`${name} is not well-formed text`);
  return text;
}

const keyPath = (family: string, key: string, action: string): string =>
  `/v1/${family}/${encodeURIComponent(requireId("key", key))}/${action}`;

/** Follows a list's pages. Its rows are under the last word of its path. */
async function readList<Row>(api: Api, path: string, customerId: string, limit: number | undefined): Promise<Row[]> {
  const wanted = limit === undefined ? Number.POSITIVE_INFINITY : requireWhole("limit", limit, 1);
  const field = path.slice(path.lastIndexOf("/") + 1);
  const rows: Row[] = [];
  let cursor: string | null = null;
  do {
    const size = String(Math.min(MAX_PAGE, wanted - rows.length));
    const query: Record<string, string> = { customerId, limit: size, ...(cursor && { cursor }) };
    const page = await api.get<{ nextCursor: string | null; [field: string]: unknown }>(path, query);
    rows.push(...(page[field] as Row[]));
    cursor = page.nextCursor;
  } while (cursor && rows.length < wanted);
  return rows;
}

/** Give `typeof config` as the type argument, and a key that the config lacks fails to compile. */
export function createGuapocadoClient<Config extends BillingConfig = BillingConfig>(
  options: GuapocadoClientOptions,
): GuapocadoClient<Config> {
  const api = connect(options);
  const { adapter = {} } = options;

  function customerOf(scope: CustomerScopedOptions = {}): string {
    // Text in its place would otherwise answer for the default customer, or spend with no key.
    if (typeof scope !== "object")
      throw new GuapocadoValidationError("options must be an object, such as { customerId }");
    return requireId("customerId", scope.customerId ?? options.customerId);
  }

  async function list<Row>(path: string, scope: ListOptions = {}): Promise<Row[]> {
    return readList(api, path, customerOf(scope), scope.limit);
  }

  async function readKey<Value>(
    operation: keyof typeof KEY_READS,
    key: string,
    scope: CustomerScopedOptions | undefined,
  ): Promise<Value> {
    const [method, family, action] = KEY_READS[operation];
    const [path, customerId] = [keyPath(family, key, action), customerOf(scope)];
    const local = (): Promise<GuapAdapterResult<Value>> | undefined =>
      adapter[method]?.({ customerId, key }) as Promise<GuapAdapterResult<Value>> | undefined;
    return readThrough(adapter, { operation, customerId, key }, local, () => api.get<Value>(path, { customerId }));
  }

  async function changeKey<Value>(
    [family, key, action]: Parameters<typeof keyPath>,
    scope: CustomerScopedOptions | undefined,
    fields: object,
    repeatable = true,
  ): Promise<Value> {
    const [path, customerId] = [keyPath(family, key, action), customerOf(scope)];
    // Also after a failure, which may have changed it, or shown that what is held is out of date.
    return api
      .post<Value>(path, { ...fields, customerId }, { repeatable })
      .finally(() => invalidate(adapter, { customerId, key }));
  }

  async function spend(action: string, key: string, amount: number, scope: ConsumeOptions = {}): Promise<UsageBalance> {
    const given = scope.idempotencyKey ?? undefined;
    const idempotencyKey = given === undefined ? given : requireText("idempotencyKey", given);
    const fields = { amount: requireWhole("amount", amount, 1), idempotencyKey };
    return changeKey(["usage", key, action], scope, fields, idempotencyKey !== undefined);
  }

  async function context(given: GuapocadoContextInput = {}): Promise<GuapocadoContext> {
    const { customerId: named, customer, ...wanted } = given;
    const customerId = customerOf({ customerId: named ?? customer?.id });
    const input = { ...given, customerId };
    const body = { ...wanted, customer: { ...customer, id: customerId } };
    const remote = (): Promise<GuapocadoContext> => api.post("/v1/context", body, { repeatable: true });
    return readThrough(adapter, { operation: "context", input }, () => adapter.context?.(input), remote);
  }

  return {
    has: (key, scope) => readKey("has", key, scope),
    limit: (key, scope) => readKey("limit", key, scope),
    usage: {
      balance: (key, scope) => readKey("usage.balance", key, scope),
      consume: (key, amount, scope) => spend("consume", key, amount, scope),
      refund: (key, amount, scope) => spend("refund", key, amount, scope),
      configure: (key, settings, scope) => changeKey(["usage", key, "settings"], scope, settings),
      periods: async (key, scope) => list(keyPath("usage", key, "periods"), scope),
    },
    limits: {
      configure: (key, settings, scope) => changeKey(["entitlements", key, "limit/settings"], scope, settings),
    },
    context: context as GuapocadoClient<Config>["context"],
    customers: {
      async create(details = {}): Promise<Customer> {
        const customer = await api.post<Customer>("/v1/customers", details, { repeatable: details.id !== undefined });
        if (details.stripeCustomerId) await invalidate(adapter, { customerId: customer.id });
        return customer;
      },
    },
    plans: {
      list(): Promise<Plan[]> {
        const remote = async (): Promise<Plan[]> => (await api.get<{ plans: Plan[] }>("/v1/plans")).plans;
        return readThrough(adapter, { operation: "plans.list" }, () => adapter.plans?.(), remote);
      },
    },
    subscription: {
      async current(scope): Promise<SubscriptionSnapshot | null> {
        const customerId = customerOf(scope);
        return readThrough(
          adapter,
          { operation: "subscription.current", customerId },
          () => adapter.currentSubscription?.({ customerId }),
          async () => (await list<SubscriptionSnapshot>("/v1/subscriptions", { customerId, limit: 1 }))[0] ?? null,
        );
      },
    },
    subscriptions: { list: (scope) => list("/v1/subscriptions", scope) },
    purchases: {
      async list(scope): Promise<PurchaseSnapshot[]> {
        const customerId = customerOf(scope);
        const remote = (): Promise<PurchaseSnapshot[]> => list("/v1/purchases", scope);
        if (scope?.limit !== undefined) return remote();
        const question = { operation: "purchases.list", customerId } as const;
        return readThrough(adapter, question, () => adapter.purchases?.({ customerId }), remote);
      },
    },
    invoices: { list: (scope) => list("/v1/invoices", scope) },
    checkout: {
      create: async ({ planKey, productKey = planKey, ...session }) =>
        api.post("/v1/checkout", { ...session, productKey, customerId: customerOf(session) }, { repeatable: false }),
    },
    webhooks: { register: (endpoint) => api.post("/v1/webhook-endpoints/register", endpoint, { repeatable: true }) },
  };
}

/** For a client key, in a browser. */
export function createReadOnlyGuapocadoClient<Config extends BillingConfig = BillingConfig>(
  options: GuapocadoClientOptions,
): ReadOnlyGuapocadoClient<Config> {
  const { has, limit, usage } = createGuapocadoClient<Config>(options);
  return { has, limit, usage: { balance: usage.balance } };
}
