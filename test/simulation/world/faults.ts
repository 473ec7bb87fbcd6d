import type { Dice } from "./dice.ts";

/** Only the sweeper can make up for these. */
const LOSSES = ["lost record", "lost message", "lost schedule", "lost wake"] as const;

export const FAULTS = [
  "crash before",
  "crash after",
  "timeout that landed",
  "timeout that landed later",
  "throttling",
  "stall",
  "transaction conflict",
  "torn read",
  "partly failed batch",
  "stale index",
  "stale read",
  "repeated record",
  "repeated message",
  "repeated schedule",
  "repeated wake",
  "reordered record",
  "reordered message",
  "reordered schedule",
  "reordered wake",
  "early schedule",
  "two workers",
  ...LOSSES,
] as const;

export type Fault = (typeof FAULTS)[number];
export type Rates = Partial<Record<Fault, number>>;

/** These can strike every call, so at the others' rates no batch would ever finish. */
const EVERY_CALL: readonly Fault[] = ["crash before", "crash after", "throttling"];

/** Each run leaves some faults out, because a rare path often shows only while another fault is absent. */
export function chooseRates(dice: Dice, { withLosses }: { withLosses: boolean }): Rates {
  const chosen = FAULTS.filter((fault) => dice.chance(0.6) && (withLosses || !fault.startsWith("lost")));
  const rateOf = (fault: Fault) => dice.pick([0.03, 0.1, 0.3]) / (EVERY_CALL.includes(fault) ? 8 : 1);
  return Object.fromEntries(chosen.map((fault) => [fault, rateOf(fault)]));
}

export class Faults {
  rates: Rates;
  readonly injected: Rates = {};
  readonly #dice: Dice;

  constructor(dice: Dice, rates: Rates) {
    this.#dice = dice;
    this.rates = rates;
  }

  strikes(fault: Fault) {
    const rate = this.rates[fault];
    if (!rate || !this.#dice.chance(rate)) return false;
    this.injected[fault] = (this.injected[fault] ?? 0) + 1;
    return true;
  }
}
