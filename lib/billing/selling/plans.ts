import type { Catalogue } from "../catalogue/catalogue.ts";
import type { Plan } from "../wire/selling.ts";

export const plansOf = ({ products }: Catalogue): Plan[] =>
  products.map(({ key, name = key, pricing, entitlements }) => ({
    id: key,
    key,
    name,
    config: { pricing, entitlements },
  }));
