import type { BillingConfig } from "../../billing/catalogue/config.ts";
import type { BillingConfigSource } from "../../billing/catalogue/define.ts";
import { accessClient } from "./access.ts";
import { createCore } from "./core.ts";
import { customersClient } from "./customers.ts";
import { grantsClient } from "./grants.ts";
import { REPEATABLE } from "./request.ts";
import { sellingClient } from "./selling.ts";
import type { GuapocadoClient, GuapocadoClientOptions, ReadOnlyGuapocadoClient } from "./types.ts";
import { usageClient } from "./usage.ts";

/** Give `typeof config` as the type argument, and a key that the config lacks fails to compile. */
export function createGuapocadoClient<Config extends BillingConfigSource = BillingConfig>(
  options: GuapocadoClientOptions,
): GuapocadoClient<Config> {
  const core = createCore(options);
  const { call, customerOf } = core;
  const customers = customersClient(core);
  const selling = sellingClient(core);

  const client: GuapocadoClient = {
    ...accessClient(core),
    ...customers,
    ...selling,
    subscription: { ...customers.subscription, ...selling.subscription },
    purchases: { ...customers.purchases, ...selling.purchases },
    usage: usageClient(core),
    grants: grantsClient(core),
    tokens: {
      create: async (scope) =>
        call("POST /v1/tokens", { customerId: customerOf(scope), ttlSeconds: scope?.ttlSeconds }, REPEATABLE),
    },
    audit: { list: (filter = {}) => call("GET /v1/audit", filter) },
    webhooks: { register: (endpoint) => call("POST /v1/webhook-endpoints/register", endpoint, REPEATABLE) },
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
