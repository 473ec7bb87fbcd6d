import type { Report } from "../../lib/engine/ports.ts";

const projected = { what: "projected", entryId: "evt_1", type: "invoice.paid", emitted: [], lagMs: 5 } as const;
const attempted = {
  what: "attempted",
  receiverId: "whe_1",
  deliveryId: "dlv_1",
  type: "invoice.updated",
  attempt: 1,
  durationMs: 5,
} as const;

/** One of each kind that the pipeline makes. */
export const REPORTS = {
  received: { what: "received", eventId: "evt_1", type: "invoice.paid", repeated: false },
  rejected: { what: "rejected", status: 400, cause: "The body is empty" },
  projected: { ...projected, status: "completed", error: null },
  eventFailed: { ...projected, status: "failed", error: "It has no id" },
  delivered: { ...attempted, status: "delivered", statusCode: 200, error: null },
  retrying: { ...attempted, status: "retrying", statusCode: 500, error: "HTTP 500" },
  deliveryFailed: { ...attempted, status: "failed", statusCode: 500, error: "HTTP 500" },
  swept: { what: "swept", entries: 1, deliveries: 0 },
  attention: { what: "attention", alarming: 1 },
  error: { what: "error", during: "sweep", error: "DynamoDB Query failed" },
} satisfies Record<string, Report>;
