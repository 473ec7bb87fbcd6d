// The routes that an app calls for each use. They load nothing of the projection.
import * as z from "zod/mini";
import { balanceOf } from "../../../billing/usage/meter.ts";
import type { UsageBalance, UsageRecord } from "../../../billing/wire/usage.ts";
import type { Context } from "../../../engine/ports.ts";
import { meterOf, readAccount } from "../../../features/usage/meters.ts";
import { changeUsage, holdUsage, recordBatch, settleHold } from "../../../features/usage/requests.ts";
import { customerId, entitlement, text } from "../../http/inputs.ts";
import { type RouteOf, route } from "../../http/route.ts";
import * as schemas from "./schemas.ts";

const MAX_BATCH = 500;
const DEFAULT_HOLD_SECONDS = 900;
const MAX_HOLD_SECONDS = 86_400;

const amount = (): z.ZodMiniInt => z.int().check(z.positive());

/** Gives the input back, unless its key is no meter's. */
function onMeter<Input extends { key: string }>({ settings }: Context, input: Input): Input {
  entitlement(settings.catalogue, input.key, "meter");
  return input;
}

type Spend = UsageRecord & { idempotencyKey?: string | undefined };

const spending = <Kind extends "consume" | "refund" | "record">(
  kind: Kind,
  summary: string,
): RouteOf<"POST", `/v1/usage/:key/${Kind}`, Spend, UsageBalance> => ({
  method: "POST",
  path: `/v1/usage/:key/${kind}`,
  summary,
  audit: false,
  input: () =>
    z.strictObject({ key: z.string(), customerId: customerId(), amount: amount(), idempotencyKey: z.optional(text()) }),
  output: schemas.balance,
  handle: (input, context) => changeUsage(context, kind, onMeter(context, input)),
});

export const spendRoutes = [
  route({
    method: "GET",
    path: "/v1/usage/:key/balance",
    summary: "A meter's balance",
    openTo: "client",
    input: () => z.object({ key: z.string(), customerId: customerId() }),
    output: schemas.balance,
    async handle({ key, customerId }, context) {
      entitlement(context.settings.catalogue, key, "meter");
      return balanceOf(meterOf(await readAccount(context, customerId, [key]), key).meter);
    },
  }),
  spending("consume", "Spend from a meter: 429 when it is short, 409 when a key is reused with another amount"),
  spending("refund", "Give back what was spent last"),
  spending("record", "Count use that has happened. What nothing covers becomes debt"),
  route({
    method: "POST",
    path: "/v1/usage/record",
    summary: `Count up to ${MAX_BATCH} records. A repeat finishes a batch that was cut short`,
    audit: false,
    maxBodyBytes: 1024 * 1024,
    input: () =>
      z.strictObject({
        idempotencyKey: text(),
        records: z
          .array(z.strictObject({ customerId: customerId(), key: z.string(), amount: amount() }))
          .check(z.minLength(1), z.maxLength(MAX_BATCH)),
      }),
    output: () => z.object({ recorded: z.number() }),
    async handle({ idempotencyKey, records }, context) {
      for (const record of records) onMeter(context, record);
      await recordBatch(context, idempotencyKey, records);
      return { recorded: records.length };
    },
  }),
  route({
    method: "POST",
    path: "/v1/usage/:key/holds",
    summary: "Set an amount aside until it is settled or lapses: 429 when the meter is short",
    audit: false,
    input: () =>
      z.strictObject({
        key: z.string(),
        customerId: customerId(),
        amount: amount(),
        idempotencyKey: text(),
        ttlSeconds: z._default(z.int().check(z.minimum(1), z.maximum(MAX_HOLD_SECONDS)), DEFAULT_HOLD_SECONDS),
        holder: z.optional(text()),
      }),
    output: schemas.hold,
    handle: (input, context) => holdUsage(context, onMeter(context, input)),
  }),
  route({
    method: "POST",
    path: "/v1/usage/:key/holds/:holdId/settle",
    summary: "End a hold with what was really used: 409 when it was settled with another amount",
    audit: false,
    input: () =>
      z.strictObject({
        key: z.string(),
        holdId: text(),
        customerId: customerId(),
        amount: z.int().check(z.minimum(0)),
      }),
    output: schemas.balance,
    handle: (input, context) => settleHold(context, onMeter(context, input)),
  }),
];
