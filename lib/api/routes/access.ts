// May this customer do this?
import * as z from "zod/mini";
import { hasFeature, limitOf } from "../../billing/access/access.ts";
import type { Catalogue } from "../../billing/catalogue/catalogue.ts";
import { spendable } from "../../billing/usage/meter.ts";
import { configureLimit } from "../../features/customers/requests.ts";
import { customers, readRecord } from "../../pipeline/records/records.ts";
import { type Account, meterOf, readAccount } from "../../features/usage/meters.ts";
import { customerId, entitlement } from "../http/inputs.ts";
import * as outputs from "../http/outputs.ts";
import { type Route, route } from "../http/route.ts";

/** A limit or a meter is on while there is some of it to use. */
export function has(catalogue: Catalogue, account: Account, key: string): boolean {
  const { type } = entitlement(catalogue, key);
  if (type === "feature") return hasFeature(catalogue, account.customer.holdings, key);
  if (type === "limit") return limitOf(catalogue, account.customer.holdings, key).limit > 0;
  return spendable(meterOf(account, key).meter) > 0;
}

export const accessRoutes: Route[] = [
  route({
    method: "GET",
    path: "/v1/entitlements/:key/has",
    summary: "Whether a customer has a feature, or any of a limit or meter",
    forClients: true,
    input: () => z.object({ key: z.string(), customerId: customerId() }),
    output: () => z.boolean(),
    async handle({ key, customerId }, context) {
      const { catalogue } = context.settings;
      const meters = entitlement(catalogue, key).type === "meter" ? [key] : [];
      return has(catalogue, await readAccount(context, customerId, meters), key);
    },
  }),
  route({
    method: "GET",
    path: "/v1/entitlements/:key/limit",
    summary: "A customer's limit",
    forClients: true,
    input: () => z.object({ key: z.string(), customerId: customerId() }),
    output: outputs.limit,
    async handle({ key, customerId }, { store, settings: { catalogue } }) {
      entitlement(catalogue, key, "limit");
      return limitOf(catalogue, (await readRecord(store, customers, customerId)).holdings, key);
    },
  }),
  route({
    method: "POST",
    path: "/v1/entitlements/:key/limit/settings",
    summary: "Set how much of a limit a customer has bought on top. The app bills it",
    input: () =>
      z.object({
        key: z.string(),
        customerId: customerId(),
        purchased: z.optional(z.number().check(z.minimum(0), z.maximum(Number.MAX_SAFE_INTEGER))),
        autoExpansionEnabled: z.optional(z.boolean()),
      }),
    output: outputs.limit,
    handle({ key, customerId, ...settings }, context) {
      entitlement(context.settings.catalogue, key, "limit");
      return configureLimit(context, customerId, key, settings);
    },
  }),
];
