// May this customer do this?

import * as z from "zod/mini";
import { limitOf } from "../../../billing/access/access.ts";
import { has } from "../../../billing/usage/has.ts";
import { readRecord } from "../../../engine/store/tables.ts";
import { readAccount } from "../../../features/usage/meters.ts";
import { customers } from "../../../pipeline/records/records.ts";
import { customerId, entitlement } from "../../http/inputs.ts";
import * as outputs from "../../http/outputs.ts";
import { route } from "../../http/route.ts";

export const checkRoutes = [
  route({
    method: "GET",
    path: "/v1/entitlements/:key/has",
    summary: "Whether a customer has a feature, or any of a limit or meter",
    openTo: "client",
    input: () => z.object({ key: z.string(), customerId: customerId() }),
    output: () => z.boolean(),
    async handle({ key, customerId }, context) {
      const { catalogue } = context.settings;
      const meters = entitlement(catalogue, key).type === "meter" ? [key] : [];
      const account = await readAccount(context, customerId, meters);
      return has(catalogue, account.customer.holdings, account.meters.get(key)?.meter, key, account.now);
    },
  }),
  route({
    method: "GET",
    path: "/v1/entitlements/:key/limit",
    summary: "A customer's limit",
    openTo: "client",
    input: () => z.object({ key: z.string(), customerId: customerId() }),
    output: outputs.limit,
    async handle({ key, customerId }, { store, clock, settings: { catalogue } }) {
      entitlement(catalogue, key, "limit");
      return limitOf(catalogue, (await readRecord(store, customers, customerId)).holdings, key, clock.now());
    },
  }),
];
