export { type Random, scrambled, seeded, shuffled } from "./random.ts";
export { type AccountOptions, StripeAccount, type StripeEvent, stripeSignature } from "./stripe-account.ts";
export type { PriceSpec, StripeObject } from "./stripe-objects.ts";
export type { App, AppDelivery, AppEnvironment, RedeliverOptions, TestApp } from "./test-app.ts";
export {
  type ReceivedDelivery,
  type ReceiverOptions,
  startBillhook,
  type TestBillhook,
  type TestOptions,
  type TestReceiver,
} from "./test-billhook.ts";
export { VirtualClock } from "./virtual-clock.ts";
