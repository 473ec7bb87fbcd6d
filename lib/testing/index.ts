export { type Random, scrambled, seeded, shuffled } from "./random.ts";
export { signingSecretOf } from "./stand-in/api/webhooks.ts";
export type { Buyer } from "./stand-in/billing/checkout.ts";
export type { TestCard } from "./stand-in/billing/customers.ts";
export type { Via } from "./stand-in/in-process-client.ts";
export { type AccountOptions, StripeAccount, type StripeEvent, stripeSignature } from "./stripe-account.ts";
export type { PriceSpec, StripeObject } from "./stripe-objects.ts";
export {
  RESTRICTED_KEY,
  SECRET_KEY,
  type StandInOptions,
  type StandInRequest,
  StripeStandIn,
} from "./stripe-stand-in.ts";
export type { App, AppDelivery, AppEnvironment, RedeliverOptions, TestApp } from "./test-app.ts";
export {
  type StripeApiOptions,
  startBillhook,
  type TestBillhook,
  type TestOptions,
} from "./test-billhook.ts";
export type { ReceivedDelivery, ReceiverOptions, TestReceiver } from "./test-receiver.ts";
export { VirtualClock } from "./virtual-clock.ts";
