import * as z from "zod/mini";
import { withInvoices } from "../../../features/selling/overage/bills.ts";
import { listPeriods } from "../../../features/usage/periods.ts";
import { configureOverage } from "../../../features/usage/requests.ts";
import { customerId, entitlement, nextCursor, paging } from "../../http/inputs.ts";
import { textOrNull } from "../../http/outputs.ts";
import { route } from "../../http/route.ts";
import { overageInvoice } from "../selling/schemas.ts";
import * as schemas from "./schemas.ts";
import { spendRoutes } from "./spends.ts";

const isTime = (place: string): boolean => /^\d{4}-[\dT:.-]+Z$/.test(place);

export const usageRoutes = [
  ...spendRoutes,
  route({
    method: "POST",
    path: "/v1/usage/:key/settings",
    summary: "Switch a customer's overage on or off",
    audit: { action: "usage.configure" },
    input: () => z.strictObject({ key: z.string(), customerId: customerId(), overageEnabled: z.boolean() }),
    output: schemas.balance,
    handle({ overageEnabled, ...address }, context) {
      entitlement(context.settings.catalogue, address.key, "meter");
      return configureOverage(context, address, overageEnabled);
    },
  }),
  route({
    method: "GET",
    path: "/v1/usage/:key/periods",
    summary: "The closed periods that had overage, or with `all`, any use",
    openTo: "token",
    input: () =>
      z.object({
        key: z.string(),
        customerId: customerId(),
        all: z.optional(z.enum(["true", "false"])),
        ...paging(isTime),
      }),
    output: () =>
      z.object({
        periods: z.array(z.object({ ...schemas.periodFields(), invoice: z.nullable(overageInvoice()) })),
        nextCursor: textOrNull(),
      }),
    async handle({ key, customerId, all, limit, cursor }, context) {
      entitlement(context.settings.catalogue, key, "meter");
      const page = await listPeriods(context, { customerId, key, all: all === "true", limit, after: cursor });
      return { periods: await withInvoices(context.store, page.rows), nextCursor: nextCursor(page) };
    },
  }),
];
