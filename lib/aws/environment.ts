// What the construct hands to its functions.
import type { Settings } from "../engine/ports.ts";

export const FUNCTION_NAMES = ["ingest", "api", "projector", "delivery", "sweeper"] as const;

export type FunctionName = (typeof FUNCTION_NAMES)[number];

/** Lies beside each bundle, because a catalogue does not fit in Lambda's 4 KB of variables. */
export const SETTINGS_FILE = "settings.json";

export type ShippedSettings = Pick<Settings, "mode" | "catalogue" | "destinations">;

export type Variable =
  | "BILLHOOK_DEPLOYMENT"
  | "BILLHOOK_TABLE"
  | "BILLHOOK_STRIPE_SECRET"
  | "BILLHOOK_SERVER_KEY_SECRET"
  | "BILLHOOK_DELIVERY_QUEUE_URL"
  | "BILLHOOK_DELIVERY_QUEUE_ARN"
  | "BILLHOOK_WAKE_QUEUE_URL"
  | "BILLHOOK_WAKE_QUEUE_ARN"
  | "BILLHOOK_DEAD_LETTER_QUEUE_ARN"
  | "BILLHOOK_DESTINATIONS"
  | "BILLHOOK_SCHEDULE_GROUP"
  | "BILLHOOK_SCHEDULER_ROLE_ARN";

export function variable(name: Variable): string {
  const value = process.env[name];
  if (!value) throw new Error(`This function has no ${name}. Deploy it with the Billhook construct`);
  return value;
}
