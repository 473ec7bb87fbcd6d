import { expect, test } from "vitest";
import { createTelemetry } from "../../lib/aws/telemetry.ts";
import { REPORTS } from "../support/reports.ts";
import { instantClock, NOW } from "./scripted-aws.ts";

function linesOf(...invocations) {
  const lines = [];
  const telemetry = createTelemetry("shop", instantClock(), (line) => lines.push(JSON.parse(line)));
  for (const reports of invocations) {
    for (const report of reports) telemetry.report(report);
    telemetry.flush();
  }
  return lines;
}

test("a webhook that is accepted and promptly projected costs no log line", () => {
  expect(linesOf([REPORTS.received], [{ ...REPORTS.projected, lagMs: 9999 }])).toEqual([]);
});

test("an invocation's successes share one line, and the next starts afresh", () => {
  const projected = [7, 90_000, 12_000].map((lagMs) => ({ ...REPORTS.projected, lagMs }));
  const [first, ...rest] = linesOf([...projected, REPORTS.delivered, REPORTS.delivered], [REPORTS.delivered]);
  const Metrics = [{ Name: "ProjectionLag" }, { Name: "Delivered" }];
  expect(first).toEqual({
    _aws: { Timestamp: NOW, CloudWatchMetrics: [{ Namespace: "billhook", Dimensions: [["Deployment"]], Metrics }] },
    Deployment: "shop",
    ProjectionLag: 90_000,
    Delivered: 2,
  });
  expect(rest).toMatchObject([{ Delivered: 1 }]);
});

test("each failure has a line of its own, and is counted", () => {
  const failures = [REPORTS.rejected, REPORTS.eventFailed, REPORTS.retrying, REPORTS.deliveryFailed, REPORTS.error];
  expect(linesOf(failures)).toMatchObject([
    ...failures,
    { WebhooksRejected: 1, EventsFailed: 1, AttemptsFailed: 2, DeliveriesFailed: 1, Errors: 1 },
  ]);
});

test("an idle sweep keeps up one metric, as its sign of life", () => {
  const [{ _aws, ...values }] = linesOf([
    { what: "swept", entries: 0, deliveries: 0 },
    { what: "attention", alarming: 0 },
  ]);
  expect(values).toEqual({ Deployment: "shop", Attention: 0 });
});
