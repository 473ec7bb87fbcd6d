import { matchPrice, type Price } from "../../billing/catalogue/catalogue.ts";
import { type PriceMemory, recallMatch, rememberMatch } from "../../billing/catalogue/price-memory.ts";
import { MINUTE_MS } from "../../billing/common/time.ts";
import type { Commit } from "../../engine/commit.ts";
import { type Ref, refOf } from "../../engine/store/keys.ts";
import type { ReadStore } from "../../engine/store/store.ts";
import { prices } from "../records/records.ts";
import { follow, refreshFollowers } from "./follow.ts";

/** It ends well before a new catalogue's second pass, which puts right what an outgoing function wrote meanwhile. */
const CACHE_MS = MINUTE_MS;

const caches = new WeakMap<ReadStore, { memories: Map<string, PriceMemory>; since: number }>();

/** What was lately read of each price, by its id. Most subscriptions share a few, which seldom learn anything. */
function cachedMemories({ store, now }: Commit): Map<string, PriceMemory> {
  const known = caches.get(store);
  if (known && Math.abs(now - known.since) < CACHE_MS) return known.memories;
  const memories = new Map<string, PriceMemory>();
  caches.set(store, { memories, since: now });
  return memories;
}

/** The product that a price matches by what it says now, which is remembered for when it no longer does. */
export async function learnPrice(commit: Commit, price: Price, at: number): Promise<string | null> {
  const { catalogue } = commit;
  const product = matchPrice(catalogue, price);
  if (!product) return null;
  const memories = cachedMemories(commit);
  const cached = memories.get(price.id);
  if (cached && rememberMatch(cached, catalogue, product.key, at) === cached) return product.key;

  const record = await commit.peek(prices, price.id);
  // Only what is stored is cached, since this commit may yet fail.
  for (const { id, before } of commit.seen(prices)) memories.set(id, before.memory);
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
