import type { Clock } from "../engine/ports.ts";
import { systemClock } from "../engine/system-clock.ts";

export interface Timers extends Clock {
  /** Calls `work` at `time` or later, and gives a way to cancel that. */
  at(time: number, work: () => void): () => void;
}

export const systemTimers: Timers = {
  ...systemClock,
  at(time, work): () => void {
    // A timer can fire a millisecond before the wall clock says that it is due.
    const timer = setTimeout(work, time - Date.now() + 2);
    return () => clearTimeout(timer);
  },
};
