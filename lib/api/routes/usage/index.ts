import * as z from "zod/mini";
import { balanceOf } from "../../../billing/usage/meter.ts";
import { listOverage, meterOf, readAccount } from "../../../features/usage/meters.ts";
import { changeUsage, setOverage } from "../../../features/usage/spend.ts";
import { customerId, entitlement, nextCursor, paging, text } from "../../http/inputs.ts";
import { textOrNull } from "../../http/outputs.ts";
import { type Route, route } from "../../http/route.ts";
import * as schemas from "./schemas.ts";

const isTime = (place: string): boolean => /^\d{4}-[\dT:.-]+Z$/.test(place);

const spending = (action: "consume" | "refund", summary: string): Route =>
  route({
    method: "POST",
    path: `/v1/usage/:key/${action}`,
    summary,
    input: () =>
      z.object({
        key: z.string(),
        customerId: customerId(),
        amount: z.int().check(z.positive()),
        idempotencyKey: z.optional(text()),
      }),
    output: schemas.balance,
    handle(input, context) {
      entitlement(context.settings.catalogue, input.key, "meter");
      return changeUsage(context, { ...input, action });
    },
  });

export const usageRoutes = [
  route({
    method: "GET",
    path: "/v1/usage/:key/balance",
    summary: "A meter's balance",
    forClients: true,
    input: () => z.object({ key: z.string(), customerId: customerId() }),
    output: schemas.balance,
    async handle({ key, customerId }, context) {
      entitlement(context.settings.catalogue, key, "meter");
      return balanceOf(meterOf(await readAccount(context, customerId, [key]), key).meter);
    },
  }),
  spending("consume", "Spend from a meter: 429 when it is short, 409 when a key is reused with another amount"),
  spending("refund", "Give back what was spent last"),
  route({
    method: "POST",
    path: "/v1/usage/:key/settings",
    summary: "Switch a customer's overage on or off",
    input: () => z.object({ key: z.string(), customerId: customerId(), overageEnabled: z.boolean() }),
    output: schemas.balance,
    handle({ overageEnabled, ...address }, context) {
      entitlement(context.settings.catalogue, address.key, "meter");
      return setOverage(context, address, overageEnabled);
    },
  }),
  route({
    method: "GET",
    path: "/v1/usage/:key/periods",
    summary: "The closed periods that had overage, for the app to bill",
    input: () => z.object({ key: z.string(), customerId: customerId(), ...paging(isTime) }),
    output: () => z.object({ periods: z.array(schemas.overagePeriod()), nextCursor: textOrNull() }),
    async handle({ key, customerId, limit, cursor }, context) {
      entitlement(context.settings.catalogue, key, "meter");
      const page = await listOverage(context, customerId, key, limit, cursor);
      return { periods: page.rows, nextCursor: nextCursor(page) };
    },
  }),
];
