import * as z from "zod/mini";
import type * as wire from "../../../billing/wire/usage.ts";
import { type Schema, textOrNull } from "../../http/outputs.ts";

export const balance = (): Schema<wire.UsageBalance> =>
  z.object({
    balance: z.number(),
    included: z.number(),
    consumed: z.number(),
    overage: z.number(),
    overageAllowed: z.boolean(),
    overageEnabled: z.boolean(),
    resets: textOrNull(),
  });

export const overagePeriod = (): Schema<wire.OveragePeriod> =>
  z.object({ periodStart: z.string(), periodEnd: z.string(), consumed: z.number(), overage: z.number() });
