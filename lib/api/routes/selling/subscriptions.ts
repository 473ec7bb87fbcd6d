import * as z from "zod/mini";
import { cancelSubscription, resumeSubscription } from "../../../features/selling/subscriptions/cancel.ts";
import { changePlan } from "../../../features/selling/subscriptions/change.ts";
import { previewChange } from "../../../features/selling/subscriptions/preview.ts";
import type { ChangeRequest } from "../../../features/selling/subscriptions/target.ts";
import { customerId, text } from "../../http/inputs.ts";
import { subscription } from "../../http/outputs.ts";
import { route } from "../../http/route.ts";
import { changePreview, changeResult, interval, quantity, timing } from "./schemas.ts";

const changeInput = (): z.ZodMiniType<ChangeRequest, ChangeRequest> =>
  z.strictObject({
    customerId: customerId(),
    planKey: text(200),
    interval: z.optional(interval()),
    quantity: z.optional(quantity()),
    subscriptionId: z.optional(text()),
    when: z.optional(timing()),
    prorationDate: z.optional(z.int()),
  });

const resourceId = (input: { subscriptionId?: string }, output?: { id: string }): string | undefined =>
  output?.id ?? input.subscriptionId;

export const subscriptionRoutes = [
  route({
    method: "POST",
    path: "/v1/subscriptions/change",
    summary: "Change a subscription's plan, interval or seats",
    input: changeInput,
    output: changeResult,
    audit: { action: "subscription.change", outsideTheTable: true, resourceId },
    handle: (input, context) => changePlan(context, input),
  }),
  route({
    method: "POST",
    path: "/v1/subscriptions/change/preview",
    summary: "What a change would cost, now and at the next renewal",
    input: changeInput,
    output: changePreview,
    audit: false,
    handle: (input, context) => previewChange(context, input),
  }),
  route({
    method: "POST",
    path: "/v1/subscriptions/cancel",
    summary: "End a subscription with its period, or now",
    input: () =>
      z.strictObject({ customerId: customerId(), subscriptionId: z.optional(text()), when: z.optional(timing()) }),
    output: subscription,
    audit: { action: "subscription.cancel", outsideTheTable: true, resourceId },
    handle: (input, context) => cancelSubscription(context, input),
  }),
  route({
    method: "POST",
    path: "/v1/subscriptions/resume",
    summary: "Withdraw a cancellation, and bring back the change that waited before it",
    input: () => z.strictObject({ customerId: customerId(), subscriptionId: z.optional(text()) }),
    output: subscription,
    audit: { action: "subscription.resume", outsideTheTable: true, resourceId },
    handle: (input, context) => resumeSubscription(context, input),
  }),
];
