// What the routes of receivers and deliveries answer. Times are ISO 8601.
import type * as wire from "../../billing/wire/wire.ts";
import type { ReceiverKind } from "../../engine/ports.ts";
import type { Count } from "../../engine/store/bounded.ts";

export const DELIVERY_STATUSES = ["pending", "retrying", "delivered", "failed", "skipped"] as const;

export interface AttemptView {
  at: string;
  statusCode: number | null;
  durationMs: number;
  error: string | null;
  response: string | null;
  round: number;
}

export interface DeliveryView {
  id: string;
  endpointId: string;
  url: string | null;
  /** It waits because its receiver is paused. */
  paused: boolean;
  eventId: string;
  type: wire.EventType;
  customerId: string | null;
  status: (typeof DELIVERY_STATUSES)[number];
  /** Counts replays. */
  round: number;
  createdAt: string;
  nextAttemptAt: string | null;
  attempts: AttemptView[];
}

export interface ReceiverView {
  id: string;
  kind: ReceiverKind;
  /** A URL, an ARN, or the address that mail comes from. */
  url: string;
  status: "active" | "paused";
  events: wire.EventFilter;
  description: string | null;
  /** The config or the construct names it. */
  declared: boolean;
  rotating: boolean;
  createdAt: string;
  failingSince: string | null;
  lastError: string | null;
  /** Deliveries that wait for an attempt, those of them whose time has come, and those that failed for good. */
  open: Count;
  due: Count;
  failed: Count;
}

/** The failed deliveries that a replay or a discard applies to. `last` is the one that it reaches last. */
export interface Selection extends Count {
  last: DeliveryView | null;
}
