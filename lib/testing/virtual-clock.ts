import { setImmediate as nextTurn } from "node:timers/promises";
import type { Timers } from "../local/timers.ts";

/** Time that passes only when it is told to. */
export class VirtualClock implements Timers {
  #now: number;
  readonly #timers = new Set<{ time: number; work: () => void }>();

  /** Events are stamped at even milliseconds. Starting at one makes their times the same offsets in every run. */
  constructor(start: number = 2 * Math.floor(Date.now() / 2)) {
    this.#now = start;
  }

  now = (): number => this.#now;

  sleep = (): Promise<void> => nextTurn();

  at(time: number, work: () => void): () => void {
    const timer = { time, work };
    this.#timers.add(timer);
    return () => this.#timers.delete(timer);
  }

  /** Fires nothing. Timers that it passes are overdue at the next `advance`. */
  jump(ms: number): void {
    this.#now += ms;
  }

  /** Fires the timers that fall due, in order, and lets the work of each finish through `settle`. */
  async advance(ms: number, settle: () => Promise<void>): Promise<void> {
    const end = this.#now + ms;
    for (;;) {
      await settle();
      const next = [...this.#timers].reduce((earliest, { time }) => Math.min(earliest, time), Number.POSITIVE_INFINITY);
      if (next > end) break;
      this.#now = Math.max(this.#now, next);
      for (const timer of [...this.#timers].filter(({ time }) => time <= this.#now)) {
        if (this.#timers.delete(timer)) timer.work();
      }
    }
    this.#now = end;
  }
}
