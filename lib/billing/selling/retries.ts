// When, and under which idempotency key, a call that moves money may be sent again.
//
// Stripe replays even a 500 under a key, and may forget the key after a day. So time is cut into windows, each with a
// key of its own. Within a window the key keeps a call from happening twice. A later window first looks in Stripe for
// what an earlier one did. Nothing is sent towards a window's end, so that no call is still on its way at that look.
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../common/time.ts";

const WINDOW_MS = 30 * MINUTE_MS;
const SENDING_MS = 15 * MINUTE_MS;
const HOURLY_FOR_MS = 4 * DAY_MS;

/** What is unfinished for this long needs a person to know. */
export const PATIENCE_MS = HOUR_MS;

/** The number of the window that is open at this age of an intent, or null between two. */
export function openWindow(ageMs: number): number | null {
  const age = Math.max(0, ageMs);
  return age % WINDOW_MS < SENDING_MS ? Math.floor(age / WINDOW_MS) : null;
}

/** How long to wait for the next try: as long again as so far, at most an hour, and after four days a day. */
export function retryDelay(ageMs: number): number {
  const pause = ageMs > HOURLY_FOR_MS ? DAY_MS : Math.min(HOUR_MS, Math.max(MINUTE_MS, ageMs));
  const next = ageMs + pause;
  return openWindow(next) === null ? Math.ceil(next / WINDOW_MS) * WINDOW_MS - ageMs : pause;
}
