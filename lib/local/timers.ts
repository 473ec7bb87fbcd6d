import type { Clock } from "../engine/ports.ts";
import { systemClock } from "../engine/system-clock.ts";

export interface Timers extends Clock {
  /** Calls `work` at `time` or later, and gives a way to cancel that. */
  at(time: number, work: () => void): () => void;
}

/** Node fires at once a timer that is set for longer, which is about 25 days. */
const LONGEST_TIMEOUT_MS = 2 ** 31 - 1;

export const systemTimers: Timers = {
  ...systemClock,
  at(time, work): () => void {
    let timer: NodeJS.Timeout;
    function wait(): void {
      // A timer can fire a millisecond before the wall clock says that it is due.
      const left = Math.max(0, time - Date.now()) + 2;
      timer = left > LONGEST_TIMEOUT_MS ? setTimeout(wait, LONGEST_TIMEOUT_MS) : setTimeout(work, left);
    }
    wait();
    return () => clearTimeout(timer);
  },
};
