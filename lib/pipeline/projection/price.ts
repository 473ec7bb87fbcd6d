import { matchPrice, type Price } from "../../billing/catalogue/catalogue.ts";
import { recallMatch, rememberMatch } from "../../billing/catalogue/price-memory.ts";
import type { Commit } from "../../engine/commit.ts";
import { type Ref, refOf } from "../../engine/store/keys.ts";
import { prices } from "../records/records.ts";
import { follow, refreshFollowers } from "./follow.ts";

/** The product that a price matches by what it says now, which is remembered for when it no longer does. */
export async function learnPrice(commit: Commit, price: Price, at: number): Promise<string | null> {
  const { catalogue } = commit;
  const product = matchPrice(catalogue, price);
  if (!product) return null;
  const record = await commit.peek(prices, price.id);
  const memory = rememberMatch(record.memory, catalogue, product.key, at);
  await commit.update(prices, price.id, { memory });
  const isRematched = recallMatch(memory, catalogue) !== recallMatch(record.memory, catalogue);
  if (isRematched) refreshFollowers(commit, refOf(prices.kind, price.id), record);
  return product.key;
}

export async function productOfPrice(
  commit: Commit,
  price: Price,
  at: number,
  subscription: Ref,
): Promise<string | null> {
  const matched = await learnPrice(commit, price, at);
  if (matched) return matched;
  await follow(commit, prices, price.id, subscription);
  return recallMatch((await commit.read(prices, price.id)).memory, commit.catalogue);
}
