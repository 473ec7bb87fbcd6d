export const SECOND_MS = 1000;
export const MINUTE_MS = 60 * SECOND_MS;
export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;

export const isoFromMs = (ms: number): string => new Date(ms).toISOString();

export const isoOrNull = (ms: number | null): string | null => (ms === null ? null : isoFromMs(ms));

export const isoFromSeconds = (seconds: number | null): string | null =>
  seconds === null ? null : isoFromMs(seconds * SECOND_MS);

/** Stripe retries a webhook for this long. */
export const STRIPE_RETRIES_MS = 3 * DAY_MS;
