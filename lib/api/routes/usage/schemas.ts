import * as z from "zod/mini";
import type * as wire from "../../../billing/wire/usage.ts";
import { PART_SOURCES } from "../../../billing/wire/usage.ts";
import { type Schema, textOrNull } from "../../http/outputs.ts";

const part = (): Schema<wire.BalancePart> =>
  z.object({
    source: z.enum(PART_SOURCES),
    id: textOrNull(),
    granted: z.number(),
    remaining: z.number(),
    expiresAt: textOrNull(),
  });

type Fields<Shape> = { [Field in keyof Shape]: Schema<Shape[Field]> };

const balanceFields = (): Fields<wire.UsageBalance> => ({
  balance: z.number(),
  included: z.number(),
  consumed: z.number(),
  overage: z.number(),
  overageAllowed: z.boolean(),
  overageEnabled: z.boolean(),
  resets: textOrNull(),
  held: z.number(),
  debt: z.number(),
  unlimited: z.boolean(),
  parts: z.array(part()),
});

export const balance = (): Schema<wire.UsageBalance> => z.object(balanceFields());

export const hold = (): Schema<wire.UsageHold> =>
  z.object({ ...balanceFields(), holdId: z.string(), status: z.enum(["held", "ended"]), expiresAt: z.string() });

export const periodFields = (): Fields<wire.OveragePeriod> => ({
  id: z.string(),
  periodStart: z.string(),
  periodEnd: z.string(),
  consumed: z.number(),
  overage: z.number(),
  subscriptionId: textOrNull(),
  stripeSubscriptionId: textOrNull(),
  overagePrice: z.nullable(z.object({ unit: z.number(), amount: z.number(), currency: z.string() })),
});

export const overagePeriod = (): Schema<wire.OveragePeriod> => z.object(periodFields());
