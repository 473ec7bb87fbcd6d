export type { BillingConfig } from "./billing/catalogue/config.ts";
export { type BillingConfigSource, type ConfigOf, defineBilling, type Mode } from "./billing/catalogue/define.ts";
export type { EventHandler } from "./billing/catalogue/destinations.ts";
export type { Mail } from "./billing/mail/compose.ts";
export type * from "./billing/wire/selling.ts";
export type * from "./billing/wire/usage.ts";
export type * from "./billing/wire/wire.ts";
