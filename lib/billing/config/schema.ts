// The shape of a config. Unknown keys are refused, because a misspelt one would silently grant the wrong access.
import { z } from "zod";
import type { BillingConfig, MailTemplate } from "../catalogue/config.ts";
import {
  DESTINATION_KEY,
  DESTINATION_KEY_RULE,
  DESTINATION_KINDS,
  MAX_DESTINATIONS,
} from "../catalogue/destinations.ts";
import { parseMailbox } from "../mail/address.ts";
import { templateProblems } from "../mail/template.ts";
import { EVENT_TYPES, type NoticeKind } from "../wire/wire.ts";

const text = z
  .string()
  .max(200)
  .regex(/^\S(.*\S)?$/, "expected text with no space around it");
const currency = z
  .string()
  .regex(/^[a-z]{3}$/i, "expected a three-letter currency code")
  .toLowerCase();
const texts = z.array(text).optional();
const quantity = z.number().nonnegative().max(Number.MAX_SAFE_INTEGER);
const whole = z.int({ error: "expected a whole number" }).nonnegative();
const included = z.union([whole, z.literal("unlimited")], { error: 'expected a whole number or "unlimited"' });
const flag = z.boolean().optional();
const metadata = z.record(z.string(), z.json()).optional();
const frequency = z.enum(["month", "year"]).optional();
const httpUrl = z.url({ protocol: /^https?$/, error: "expected an http(s) URL" });

const unitPrice = z.strictObject({
  allowed: z.boolean(),
  // With `z.int`, the union around an allowance would hide this message behind its own.
  unit: z.number().positive().refine(Number.isSafeInteger, "expected a whole number"),
  amount: quantity,
  currency,
});

const allowance = z.strictObject({
  included,
  overage: unitPrice.extend({ max: whole.optional() }).optional(),
  expansion: unitPrice.optional(),
  rollover: z.strictObject({ max: whole }).optional(),
  trial: z.strictObject({ included }).optional(),
  perSeat: flag,
});

const product = z.strictObject({
  key: text,
  name: z.string().optional(),
  description: z.string().min(1).max(1000).optional(),
  hidden: flag,
  metadata,
  trialDays: whole.min(1).max(730).optional(),
  taxCode: z
    .string()
    .regex(/^txcd_\d+$/, "expected a Stripe tax code, such as txcd_10103001")
    .optional(),
  addOn: flag,
  expiresAfterDays: whole.min(1).max(36_500).optional(),
  pricing: z
    .strictObject({
      mode: z.enum(["recurring", "one_time", "custom"]).optional(),
      type: z.enum(["flat", "per_seat", "usage"]).optional(),
      amount: quantity.optional(),
      yearlyAmount: whole.optional(),
      currency: currency.optional(),
      frequency,
      interval: frequency,
      contact: z.string().optional(),
    })
    .optional(),
  stripe: z.strictObject({ prices: texts, lookupKeys: texts, products: texts, paymentLinks: texts }).optional(),
  entitlements: z.record(
    text,
    z.union([z.boolean(), allowance], { error: "expected true, false or { included: number }" }),
  ),
});

const events = z
  .union([z.literal("*"), z.array(z.enum(EVENT_TYPES)).min(1)], {
    error: `expected "*" or a list of ${EVENT_TYPES.join(", ")}`,
  })
  .optional();

const forwarding = z.strictObject({
  key: text,
  url: httpUrl.optional(),
  path: z.string().startsWith("/").optional(),
  events,
  description: z.string().max(500).optional(),
  integration: text.optional(),
  autoRegister: flag,
});

const destination = z
  .strictObject({ kind: z.enum(DESTINATION_KINDS), events, handler: z.string().min(1).optional() })
  .refine(({ kind, handler }) => kind === "function" || !handler, {
    path: ["handler"],
    error: "only a function has a handler",
  });

const mailbox = text.refine(parseMailbox, "expected billing@example.com or Example <billing@example.com>");

function template(kind: NoticeKind): z.ZodOptional<z.ZodType<MailTemplate>> {
  const part = (maxLength: number): z.ZodOptional<z.ZodString> =>
    z
      .string()
      .max(maxLength)
      .regex(/\S/, "is empty")
      .superRefine((value, context) => {
        for (const problem of templateProblems(kind, value)) context.addIssue(problem);
      })
      .optional();
  return z
    .strictObject({ subject: part(500), text: part(100_000), html: part(100_000) })
    .refine(({ text, html }) => text !== undefined || html === undefined, {
      path: ["text"],
      error: "is needed beside html, for readers that show no HTML",
    })
    .optional();
}

export const configSchema: z.ZodType<BillingConfig> = z.strictObject({
  entitlements: z.record(
    text,
    z.strictObject({
      type: z.enum(["feature", "meter", "limit"]),
      reset: z.enum(["monthly", "weekly", "daily"]).optional(),
      alerts: z.array(z.int().min(1).max(1000)).max(20).optional(),
      metadata,
    }),
  ),
  products: z.array(product).max(1000),
  defaultProduct: text.optional(),
  identity: z.strictObject({ metadataKeys: z.array(text).min(1).optional(), clientReferenceId: flag }).optional(),
  access: z.strictObject({ graceDays: whole.max(365).optional(), whilePaused: flag }).optional(),
  webhooks: z
    .strictObject({
      baseUrl: httpUrl.optional(),
      devTunnel: flag,
      forwarding: z.array(forwarding).max(25).optional(),
    })
    .optional(),
  delivery: z
    .strictObject({
      retrySeconds: z
        .array(
          z
            .int()
            .min(60)
            .max(7 * 86_400),
        )
        .min(4)
        .max(30)
        .optional(),
      autoReplay: flag,
    })
    .optional(),
  checkout: z
    .strictObject({
      allowedRedirectHosts: texts,
      allowPromotionCodes: flag,
      automaticTax: flag,
      trialWithoutCard: flag,
      managedPayments: flag,
    })
    .optional(),
  billing: z.strictObject({ overage: flag }).optional(),
  destinations: z
    .record(z.string().regex(DESTINATION_KEY), destination, {
      error: ({ code }) => (code === "invalid_key" ? DESTINATION_KEY_RULE : undefined),
    })
    .refine((all) => Object.keys(all).length <= MAX_DESTINATIONS, `there can be ${MAX_DESTINATIONS} at most`)
    .optional(),
  notices: z
    .strictObject({
      email: z
        .strictObject({
          from: mailbox,
          replyTo: mailbox.optional(),
          templates: z
            .strictObject({
              dunning: template("dunning"),
              cancellation: template("cancellation"),
              receipt: template("receipt"),
              trial_ending: template("trial_ending"),
            })
            .optional(),
        })
        .optional(),
    })
    .optional(),
  metadata,
  $schema: z.string().optional(),
  version: z.union([z.number(), z.string()]).optional(),
  generate: z.unknown().optional(),
});
