import type { BillingConfig } from "../../billing/catalogue/config.ts";
import type { BillingConfigSource } from "../../billing/catalogue/define.ts";
import type { Plan } from "../../billing/wire/selling.ts";
import type { UsageBalance } from "../../billing/wire/usage.ts";
import { requireId, requireText, requireWhole } from "../common/errors.ts";
import { accessClient } from "./access.ts";
import { readThrough } from "./adapter.ts";
import { createCore } from "./core.ts";
import { customersClient } from "./customers.ts";
import type { ConsumeOptions, GuapocadoClient, GuapocadoClientOptions, ReadOnlyGuapocadoClient } from "./types.ts";

/** Give `typeof config` as the type argument, and a key that the config lacks fails to compile. */
export function createGuapocadoClient<Config extends BillingConfigSource = BillingConfig>(
  options: GuapocadoClientOptions,
): GuapocadoClient<Config> {
  const core = createCore(options);
  const { call, customerOf, changing, adapter } = core;

  async function spend(action: string, key: string, amount: number, scope: ConsumeOptions = {}): Promise<UsageBalance> {
    const given = scope.idempotencyKey ?? undefined;
    const idempotencyKey = given === undefined ? given : requireText("idempotencyKey", given);
    const meter = { customerId: customerOf(scope), key };
    const input = { ...meter, amount: requireWhole("amount", amount, 1), idempotencyKey };
    const repeatable = idempotencyKey !== undefined;
    return changing(
      meter,
      call(`POST /v1/usage/:key/${action}` as "POST /v1/usage/:key/settings", input as never, { repeatable }),
    );
  }

  const client: GuapocadoClient = {
    ...accessClient(core),
    ...customersClient(core),
    usage: {
      async balance(key, scope): Promise<UsageBalance> {
        const meter = { customerId: customerOf(scope), key: requireId("key", key) };
        const remote = (): Promise<UsageBalance> => call("GET /v1/usage/:key/balance", meter);
        return readThrough(
          adapter,
          { operation: "usage.balance", ...meter },
          () => adapter.usageBalance?.(meter),
          remote,
        );
      },
      consume: (key, amount, scope) => spend("consume", key, amount, scope),
      refund: (key, amount, scope) => spend("refund", key, amount, scope),
      async configure(key, settings, scope): Promise<UsageBalance> {
        const meter = { customerId: customerOf(scope), key };
        return changing(meter, call("POST /v1/usage/:key/settings", { ...settings, ...meter }, { repeatable: true }));
      },
      periods: async (key, scope) =>
        core.list(
          "GET /v1/usage/:key/periods",
          { key, customerId: customerOf(scope) },
          (page) => page.periods,
          scope?.limit,
        ),
    },
    plans: {
      list(): Promise<Plan[]> {
        const remote = async (): Promise<Plan[]> => (await call("GET /v1/plans", {})).plans;
        return readThrough(adapter, { operation: "plans.list" }, () => adapter.plans?.(), remote);
      },
    },
    checkout: {
      create: async ({ planKey, productKey = planKey as string, ...session }) =>
        call("POST /v1/checkout", { ...session, productKey, customerId: customerOf(session) }),
    },
    tokens: {
      create: async (scope) =>
        call("POST /v1/tokens", { customerId: customerOf(scope), ttlSeconds: scope?.ttlSeconds }, { repeatable: true }),
    },
    audit: { list: (filter = {}) => call("GET /v1/audit", filter) },
    webhooks: { register: (endpoint) => call("POST /v1/webhook-endpoints/register", endpoint, { repeatable: true }) },
  };
  return client as GuapocadoClient<Config>;
}

/** For a client key, in a browser. */
export function createReadOnlyGuapocadoClient<Config extends BillingConfigSource = BillingConfig>(
  options: GuapocadoClientOptions,
): ReadOnlyGuapocadoClient<Config> {
  const { has, limit, usage } = createGuapocadoClient<Config>(options);
  return { has, limit, usage: { balance: usage.balance } };
}
