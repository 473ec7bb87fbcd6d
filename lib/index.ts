export { type BillingConfig, defineBilling } from "./billing/config.ts";
export type * from "./billing/wire.ts";
