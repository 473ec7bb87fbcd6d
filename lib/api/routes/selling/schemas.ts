import * as z from "zod/mini";
import type * as wire from "../../../billing/wire/selling.ts";
import type { Schema } from "../../http/outputs.ts";

export const plan = (): Schema<wire.Plan> =>
  z.object({
    id: z.string(),
    key: z.string(),
    name: z.string(),
    config: z.object({ pricing: z.optional(z.unknown()), entitlements: z.record(z.string(), z.unknown()) }),
  });
