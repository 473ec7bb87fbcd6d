import { z } from "zod";
import type { Catalogue, DeclaredReceiver } from "../catalogue/catalogue.ts";
import { receiverUrl } from "../catalogue/catalogue.ts";
import type { BillingConfig, Product } from "../catalogue/config.ts";
import { fingerprint } from "../common/digest.ts";
import { unionOfFilters } from "../wire/event-filter.ts";
import { type Problem, ruleProblems } from "./rules.ts";
import { configSchema } from "./schema.ts";

const DEFAULT_RETRY_SECONDS = [60, 120, 240, 480];

export class ConfigError extends Error {
  override name = "ConfigError";
}

function describe(problems: Problem[]): string {
  const lines = problems.map(({ path, message }) => `  ${z.core.toDotPath(path) || "(the config)"}: ${message}`);
  return [`The billing config has ${problems.length} problem${problems.length > 1 ? "s" : ""}:`, ...lines].join("\n");
}

function withPricingDefaults(product: Product): Product {
  if (!product.pricing) return product;
  const { mode = "recurring", interval, frequency = interval, ...rest } = product.pricing;
  return { ...product, pricing: { ...rest, mode, ...(frequency && { frequency }) } };
}

/** A `path` with no `baseUrl` is left for the app to register, since only the app knows its own address. */
function declaredReceivers({ baseUrl, forwarding = [] }: BillingConfig["webhooks"] = {}): DeclaredReceiver[] {
  const byUrl = new Map<string, DeclaredReceiver>();
  for (const { url: given, path, autoRegister = true, events = "*", ...labels } of forwarding) {
    const address = given ?? (baseUrl && baseUrl.replace(/\/$/, "") + path);
    if (!autoRegister || !address) continue;
    const url = receiverUrl(address);
    const twin = byUrl.get(url);
    byUrl.set(url, twin ? { ...twin, events: unionOfFilters(twin.events, events) } : { ...labels, url, events });
  }
  return [...byUrl.values()];
}

/** Validates a config, or throws a `ConfigError` that lists every problem with its path. */
export function parseConfig(input: unknown): Catalogue {
  const parsed = configSchema.safeParse(input);
  const problems: Problem[] = [...(parsed.error?.issues ?? []), ...ruleProblems(input)];
  if (!parsed.success || problems.length) throw new ConfigError(describe(problems));
  const config = parsed.data;
  const rules = {
    entitlements: config.entitlements,
    products: config.products.map(withPricingDefaults),
    defaultProduct: config.defaultProduct ?? null,
    identity: {
      metadataKeys: config.identity?.metadataKeys ?? ["customerId"],
      clientReferenceId: config.identity?.clientReferenceId ?? true,
    },
  };
  const access = { graceDays: config.access?.graceDays ?? 30, whilePaused: config.access?.whilePaused ?? true };
  const { allowedRedirectHosts = null, ...checkout } = config.checkout ?? {};
  return {
    ...rules,
    access,
    // A new revision makes stored state be derived again, so a default that a release adds stays out of it.
    revision: fingerprint(config.access ? { ...rules, access } : rules),
    receivers: declaredReceivers(config.webhooks),
    destinations: config.destinations ?? {},
    devTunnel: config.webhooks?.devTunnel ?? false,
    retrySeconds: config.delivery?.retrySeconds ?? DEFAULT_RETRY_SECONDS,
    autoReplay: config.delivery?.autoReplay ?? true,
    allowedRedirectHosts,
    checkout,
    billsOverage: config.billing?.overage ?? false,
    notices: config.notices ?? null,
  };
}
