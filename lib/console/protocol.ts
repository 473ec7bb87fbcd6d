// What the console's page and its server agree on.
import type { CallName } from "../api/calls.ts";
import type { Mail } from "../billing/mail/compose.ts";

export const CONSOLE_PATH = "/console/";
export const API_PATH = `${CONSOLE_PATH}api`;
export const MAIL_PATH = `${CONSOLE_PATH}mail/`;
export const TOKEN_HEADER = "x-billhook-console";

/** All that the page does. Nothing here gives out a key or a secret, adds a receiver, or erases. */
export const CONSOLE_CALLS = [
  "GET /v1/attention",
  "GET /v1/audit",
  "GET /v1/caller",
  "GET /v1/customers",
  "GET /v1/customers/report",
  "GET /v1/customers/timeline",
  "GET /v1/deliveries",
  "GET /v1/deliveries/:id",
  "GET /v1/events",
  "GET /v1/events/:id",
  "GET /v1/plans",
  "GET /v1/search",
  "GET /v1/traffic",
  "GET /v1/webhook-endpoints",
  "GET /v1/webhook-endpoints/:id",
  "POST /v1/attention/dismiss",
  "POST /v1/customers/send-state",
  "POST /v1/deliveries/replay",
  "POST /v1/events/:id/replay",
  "POST /v1/grants",
  "DELETE /v1/grants/:id",
  "POST /v1/ownership",
  "POST /v1/webhook-endpoints/:id/pause",
  "POST /v1/webhook-endpoints/:id/resume",
  "POST /v1/webhook-endpoints/:id/test",
] as const satisfies CallName[];

export type ConsoleCall = (typeof CONSOLE_CALLS)[number];

export interface About {
  /** The stack's name, or the API's address. */
  deployment: string;
  mode: "test" | "live";
  /** Only `billhook dev` keeps mail to show. */
  hasOutbox?: boolean;
}

export interface ShownMail extends Mail {
  /** It cannot be guessed, so the address of the mail's HTML needs no token. */
  id: string;
  at: string;
}
