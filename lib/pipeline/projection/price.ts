import { matchPrice, type Price } from "../../billing/catalogue/catalogue.ts";
import { recallMatch, rememberMatch } from "../../billing/catalogue/price-memory.ts";
import { type Ref, refOf } from "../../engine/store/keys.ts";
import { prices } from "../records/records.ts";
import { follow, refreshFollowers } from "./follow.ts";
import type { Unit } from "../../engine/commit.ts";

/** The product that a price matches by what it says now, which is remembered for when it no longer does. */
export async function learnPrice(unit: Unit, price: Price, at: number): Promise<string | null> {
  const { catalogue } = unit;
  const product = matchPrice(catalogue, price);
  if (!product) return null;
  const record = await unit.peek(prices, price.id);
  const recalled = recallMatch(record.memory, catalogue);
  record.memory = rememberMatch(record.memory, catalogue, product.key, at);
  if (recallMatch(record.memory, catalogue) !== recalled) refreshFollowers(unit, refOf("price", price.id), record);
  return product.key;
}

export async function productOfPrice(unit: Unit, price: Price, at: number, subscription: Ref): Promise<string | null> {
  const matched = await learnPrice(unit, price, at);
  return matched ?? recallMatch((await follow(unit, prices, price.id, subscription)).memory, unit.catalogue);
}
