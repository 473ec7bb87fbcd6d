// Every choice in a run comes from its seed.
import crypto from "node:crypto";
import { syncBuiltinESMExports } from "node:module";
import { type Random, seeded } from "../../../lib/testing/random.ts";

export class Dice {
  readonly random: Random;

  constructor(seed: number) {
    this.random = seeded(Math.imul(seed, 0x9e3779b1));
  }

  chance = (probability: number) => this.random() < probability;

  /** Both ends included. */
  between = (least: number, most: number) => least + Math.floor(this.random() * (most - least + 1));

  pick = <Item>(items: readonly Item[]) => items[this.between(0, items.length - 1)] as Item;

  times = <Item>(least: number, most: number, make: (n: number) => Item) =>
    Array.from({ length: this.between(least, most) }, (_, n) => make(n));

  /** Dice of their own, so that one part's rolls do not shift another's. */
  split = () => new Dice(this.between(0, 2 ** 31));
}

/** The pipeline's jitter and ids come from these dice while `work` runs. Two such runs must not overlap. */
export async function withEntropy<Result>(dice: Dice, work: () => Promise<Result>) {
  const real = { random: Math.random, randomBytes: crypto.randomBytes, randomUUID: crypto.randomUUID };
  const install = ({ random, ...ofCrypto }) => {
    Math.random = random;
    Object.assign(crypto, ofCrypto);
    syncBuiltinESMExports();
  };
  const randomBytes = (size: number) => Buffer.from(dice.times(size, size, () => dice.between(0, 255)));
  const randomUUID = () =>
    randomBytes(16)
      .toString("hex")
      .replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
  install({ random: dice.random, randomBytes, randomUUID });
  try {
    return await work();
  } finally {
    install(real);
  }
}
