import { hash } from "node:crypto";
import stringify from "safe-stable-stringify";

/** Compact JSON with sorted keys: equal values give equal bytes. */
export const canonical = (value: unknown): string => stringify(value) as string;

export const digest = (text: string, length: number): string => hash("sha256", text, "hex").slice(0, length);

/** Tells states apart without keeping them. */
export const fingerprint = (value: object | null): string => digest(canonical(value), 12);

/** billhook's own id for a Stripe object. It is derived, so it is the same in every order of arrival. */
export const localId = (prefix: "sub" | "pur" | "inv" | "dsp" | "ntc", stripeId: string): string =>
  `${prefix}_${digest(stripeId, 24)}`;
