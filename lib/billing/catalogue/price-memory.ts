// What a price has matched, so that it keeps its product after its lookup key or its line in the config has gone.

import { compareText, own } from "../common/collections.ts";
import { type Catalogue, findProduct } from "./catalogue.ts";

export interface PriceMemory {
  /** The catalogue under which the price last matched. */
  revision: string | null;
  /** For each product, Stripe's time of the earliest match. The earliest is the same in every order. */
  matchedSince: Record<string, number>;
}

export function rememberMatch(memory: PriceMemory, catalogue: Catalogue, productKey: string, at: number): PriceMemory {
  const known = memory.revision === catalogue.revision ? memory.matchedSince : {};
  const since = own(known, productKey);
  // The time matters only as a tie-break between products, but it is needed before the second product appears.
  if (since !== undefined && since <= at) return memory;
  return { revision: catalogue.revision, matchedSince: { ...known, [productKey]: at } };
}

export function recallMatch({ matchedSince }: PriceMemory, catalogue: Catalogue): string | null {
  const [newest] = Object.entries(matchedSince).sort(([a, aAt], [b, bAt]) => bAt - aAt || compareText(a, b));
  return findProduct(catalogue, newest?.[0])?.key ?? null;
}
