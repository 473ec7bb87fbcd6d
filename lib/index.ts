export { type BillingConfig, defineBilling } from "./billing/config.ts";
export type { EventHandler } from "./billing/destinations.ts";
export type { Mail } from "./billing/mail/compose.ts";
export type * from "./billing/wire.ts";
