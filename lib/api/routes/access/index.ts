import * as z from "zod/mini";
import { configureLimit } from "../../../features/customers/requests.ts";
import { customerId, entitlement } from "../../http/inputs.ts";
import * as outputs from "../../http/outputs.ts";
import { route } from "../../http/route.ts";
import { checkRoutes } from "./checks.ts";

export const accessRoutes = [
  ...checkRoutes,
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
    audit: { action: "limit.configure" },
    handle({ key, customerId, ...settings }, context) {
      entitlement(context.settings.catalogue, key, "limit");
      return configureLimit(context, customerId, key, settings);
    },
  }),
];
