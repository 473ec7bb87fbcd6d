export type StripeTask = never;
