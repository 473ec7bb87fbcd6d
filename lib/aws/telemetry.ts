// Reports as CloudWatch takes them. Log bytes are billed, so only failures get a line, and an invocation's metrics share one.
import type { Clock, Report } from "../engine/ports.ts";
import { DIMENSION, type Measures, type MetricName, measuresOf, NAMESPACE } from "./metrics.ts";

const FAILURES: readonly MetricName[] = ["WebhooksRejected", "EventsFailed", "AttemptsFailed", "Errors"];

export interface Telemetry {
  report(report: Report): void;
  /** Writes the metrics gathered since the last time, in the embedded metric format. */
  flush(): void;
}

export function createTelemetry(
  deployment: string,
  clock: Pick<Clock, "now">,
  write: (line: string) => void,
): Telemetry {
  let totals: Measures = {};
  const print = (line: object): void => write(`${JSON.stringify(line)}\n`);
  return {
    report(report): void {
      const measures = measuresOf(report);
      for (const [name, value] of Object.entries(measures) as [MetricName, number][]) {
        const before = totals[name] ?? 0;
        totals[name] = name === "ProjectionLag" ? Math.max(before, value) : before + value;
      }
      if (report.what === "fault" || FAILURES.some((name) => name in measures)) print(report);
    },
    flush(): void {
      const Metrics = Object.keys(totals).map((Name) => ({ Name }));
      if (!Metrics.length) return;
      const CloudWatchMetrics = [{ Namespace: NAMESPACE, Dimensions: [[DIMENSION]], Metrics }];
      print({ _aws: { Timestamp: clock.now(), CloudWatchMetrics }, [DIMENSION]: deployment, ...totals });
      totals = {};
    },
  };
}
