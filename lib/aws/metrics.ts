// billhook's own CloudWatch metrics. Each is billed for the hours in which it has data, so zeros are not sent.
import { SECOND_MS } from "../billing/common/time.ts";
import type { Report } from "../engine/ports.ts";

export const NAMESPACE = "billhook";
export const DIMENSION = "Deployment";

export type MetricName =
  | "WebhooksRejected"
  | "ProjectionLag"
  | "EventsFailed"
  | "Delivered"
  | "AttemptsFailed"
  | "DeliveriesFailed"
  | "Recovered"
  | "Attention"
  | "Errors";

/** Lambda reports the ordinary lag of the stream for nothing, as `IteratorAge`. */
const LATE_MS = 10 * SECOND_MS;

export type Measures = Partial<Record<MetricName, number>>;

export function measuresOf(report: Report): Measures {
  switch (report.what) {
    case "received":
      // Lambda counts the ingest function's invocations for nothing.
      return {};
    case "fault":
      // The entry's own report counts it.
      return {};
    case "rejected":
      return { WebhooksRejected: 1 };
    case "projected":
      return {
        ...(report.lagMs >= LATE_MS && { ProjectionLag: report.lagMs }),
        ...(report.status === "failed" && { EventsFailed: 1 }),
      };
    case "attempted":
      if (report.error === null) return { Delivered: 1 };
      return { AttemptsFailed: 1, ...(report.status === "failed" && { DeliveriesFailed: 1 }) };
    case "swept": {
      const Recovered = report.entries + report.deliveries;
      return Recovered > 0 ? { Recovered } : {};
    }
    case "attention":
      // It is sent even when it is zero, as the sweeper's sign of life.
      return { Attention: report.alarming };
    case "error":
      return { Errors: 1 };
  }
}
