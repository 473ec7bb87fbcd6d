// What billhook needs of a Stripe account: an endpoint's event types, and a restricted key's permissions.
import { OBJECT_OF_EVENT_TYPE } from "../../billing/stripe/event-types.ts";
import type { Mode } from "../../engine/ports.ts";

/** While an endpoint fails `invoice.created`, Stripe holds back the account's invoices for up to 72 hours. */
export const RISKY_EVENT_TYPE = "invoice.created";

export const ENDPOINT_EVENT_TYPES: readonly string[] = [...OBJECT_OF_EVENT_TYPE.keys()].filter(
  (type) => type !== RISKY_EVENT_TYPE,
);

export const missingEventTypes = (enabled: readonly string[]): string[] =>
  enabled.includes("*") ? [] : ENDPOINT_EVENT_TYPES.filter((type) => !enabled.includes(type));

export const PERMISSIONS = {
  Events: { level: "Read", neededFor: "reconcile and the hourly catch-up" },
  Customers: { level: "Read", neededFor: "reconcile and backfill" },
  Subscriptions: { level: "Read", neededFor: "reconcile and backfill" },
  Invoices: { level: "Read", neededFor: "reconcile and backfill" },
  "Charges and Refunds": { level: "Read", neededFor: "reconcile and backfill" },
  Disputes: { level: "Read", neededFor: "reconcile and backfill" },
  "Checkout Sessions": { level: "Write", neededFor: "line items, reconcile and backfill; Write only for checkout" },
  Prices: { level: "Read", neededFor: "line items, checkout and doctor" },
  Products: { level: "Read", neededFor: "line items and checkout" },
  "Webhook Endpoints": { level: "Read", neededFor: "doctor" },
} as const;

export type Permission = keyof typeof PERMISSIONS;

/** Null for what is not a secret or restricted key of Stripe's. */
export const modeOfApiKey = (apiKey: string): Mode | null =>
  (/^[sr]k_(test|live)_\w+$/.exec(apiKey)?.[1] as Mode | undefined) ?? null;
