// What billhook needs of a Stripe account: an endpoint's event types, and a key of the right mode.
import { OBJECT_OF_EVENT_TYPE } from "../../billing/stripe/event-types.ts";
import type { Mode } from "../../engine/ports.ts";

/** While an endpoint fails `invoice.created`, Stripe holds back the account's invoices for up to 72 hours. */
export const RISKY_EVENT_TYPE = "invoice.created";

export const ENDPOINT_EVENT_TYPES: readonly string[] = [...OBJECT_OF_EVENT_TYPE.keys()].filter(
  (type) => type !== RISKY_EVENT_TYPE,
);

export const missingEventTypes = (enabled: readonly string[]): string[] =>
  enabled.includes("*") ? [] : ENDPOINT_EVENT_TYPES.filter((type) => !enabled.includes(type));

/** Null for what is not a secret or restricted key of Stripe's. */
export const modeOfApiKey = (apiKey: string): Mode | null =>
  (/^[sr]k_(test|live)_\w+$/.exec(apiKey)?.[1] as Mode | undefined) ?? null;
