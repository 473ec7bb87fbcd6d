// What a config file exports: one config, or a function that gives the config of each of Stripe's modes.
import type { BillingConfig } from "./config.ts";

export type Mode = "test" | "live";

export type BillingConfigSource = BillingConfig | ((mode: Mode) => BillingConfig);

/** The config behind `typeof config`, whichever way it was written. */
export type ConfigOf<Source extends BillingConfigSource> = Source extends ((
  mode: Mode,
) => infer Config extends BillingConfig)
  ? Config
  : Source extends BillingConfig
    ? Source
    : never;

/** Types a config and keeps its keys literal, so that the SDK can check them. It is validated when it is loaded. */
export function defineBilling<const Config extends BillingConfig>(
  config: (mode: Mode) => Config,
): (mode: Mode) => Config;
export function defineBilling<const Config extends BillingConfig>(config: Config): Config;
export function defineBilling(config: BillingConfigSource): BillingConfigSource {
  return config;
}

export const configFor = (source: BillingConfigSource, mode: Mode): BillingConfig =>
  typeof source === "function" ? source(mode) : source;
