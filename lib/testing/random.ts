/** Gives numbers from 0 up to 1. */
export type Random = () => number;

/** The same seed gives the same numbers. */
export function seeded(seed: number): Random {
  let state = seed >>> 0;
  return () => {
    state = (state + 0x6d2b79f5) >>> 0;
    let x = Math.imul(state ^ (state >>> 15), state | 1);
    x ^= x + Math.imul(x ^ (x >>> 7), x | 61);
    return ((x ^ (x >>> 14)) >>> 0) / 2 ** 32;
  };
}

export function shuffled<Item>(items: readonly Item[], random: Random): Item[] {
  const keyed = items.map((item) => ({ item, key: random() }));
  return keyed.sort((a, b) => a.key - b.key).map(({ item }) => item);
}

/** Events as Stripe may deliver them: in any order, and some twice. */
export function scrambled<Item>(events: readonly Item[], random: Random): Item[] {
  return shuffled([...events, ...events.filter(() => random() < 0.3)], random);
}
