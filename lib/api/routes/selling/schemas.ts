import * as z from "zod/mini";
import type * as wire from "../../../billing/wire/selling.ts";
import type { Schema } from "../../http/outputs.ts";

export const interval = (): Schema<wire.BillingInterval> => z.enum(["month", "year"]);

const pricing = (): Schema<wire.PlanPricing> =>
  z.object({
    mode: z.enum(["recurring", "one_time", "custom"]),
    type: z.optional(z.enum(["flat", "per_seat", "usage"])),
    amount: z.optional(z.number()),
    yearlyAmount: z.optional(z.number()),
    currency: z.optional(z.string()),
    frequency: z.optional(interval()),
    contact: z.optional(z.string()),
  });

export const plan = (): Schema<wire.Plan> =>
  z.object({
    id: z.string(),
    key: z.string(),
    name: z.string(),
    config: z.object({
      pricing: z.optional(pricing()),
      entitlements: z.record(z.string(), z.unknown()),
      description: z.optional(z.string()),
      trialDays: z.optional(z.int()),
      addOn: z.optional(z.boolean()),
      metadata: z.optional(z.record(z.string(), z.unknown())),
    }),
  });
