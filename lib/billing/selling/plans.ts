import type { Catalogue } from "../catalogue/catalogue.ts";
import type { Product } from "../catalogue/config.ts";
import type { Plan } from "../wire/selling.ts";

function planOf({ key, name = key, pricing, entitlements, description, trialDays, addOn, metadata }: Product): Plan {
  const typed = pricing && { ...pricing, mode: pricing.mode ?? "recurring" };
  return { id: key, key, name, config: { pricing: typed, entitlements, description, trialDays, addOn, metadata } };
}

export const plansOf = ({ products }: Catalogue): Plan[] => products.filter(({ hidden }) => !hidden).map(planOf);
