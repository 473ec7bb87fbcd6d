// The dashboard, which leads with what is failing to reach the receivers.
import { Duration } from "aws-cdk-lib";
import {
  type Alarm,
  AlarmStatusWidget,
  Dashboard,
  GraphWidget,
  type IWidget,
  LogQueryWidget,
  type Metric,
} from "aws-cdk-lib/aws-cloudwatch";
import type { Construct } from "constructs";
import type { MetricName } from "../aws/metrics.ts";
import { deadLetterDepths, type Monitored, ownMetric } from "./signals.ts";

const FULL_WIDTH = 24;

const graph = (title: string, ...left: Metric[]): IWidget =>
  new GraphWidget({ title, left, width: FULL_WIDTH / 3, leftYAxis: { min: 0, showUnits: false } });

function rows(monitored: Monitored, alarms: Alarm[]): IWidget[][] {
  const { api, functions, queues, logGroup } = monitored;
  const own = (name: MetricName, label: string, statistic?: string): Metric =>
    ownMetric(monitored, name, statistic).with({ label });
  const table = (title: string, ...queryLines: string[]): IWidget =>
    new LogQueryWidget({ title, logGroupNames: [logGroup.logGroupName], queryLines, width: FULL_WIDTH });
  const workers = Object.entries(functions);
  return [
    [
      table(
        "Failed deliveries: which receiver, which error, since when",
        'filter what = "attempted"',
        "stats count(*) as attempts, min(@timestamp) as firstAt, max(@timestamp) as lastAt by receiverId, error, status",
        "sort lastAt desc",
      ),
    ],
    [
      graph("Deliveries that failed for good", own("DeliveriesFailed", "Failed")),
      graph("Attempts and retries", own("Delivered", "Delivered"), own("AttemptsFailed", "Failed attempts")),
      graph("Oldest waiting delivery (s)", queues.deliveries.metricApproximateAgeOfOldestMessage({ label: "Age" })),
    ],
    [
      graph("Webhooks", functions.ingest.metricInvocations({ label: "Received" }), own("WebhooksRejected", "Rejected")),
      graph(
        "Projection lag (ms)",
        functions.projector.metric("IteratorAge", { label: "Stream", statistic: "Maximum" }),
        own("ProjectionLag", "Late events and tasks", "Maximum"),
      ),
      graph("Failed events", own("EventsFailed", "Failed"), own("Attention", "Needing attention", "Maximum")),
    ],
    [
      graph(
        "Dead letters",
        ...Object.values(deadLetterDepths(monitored)),
        own("Recovered", "Picked up by the sweeper"),
      ),
      graph("HTTP", api.metricCount({ label: "Requests", statistic: "Sum" }), api.metricServerError({ label: "5xx" })),
      graph(
        "Errors and throttles",
        own("Errors", "Logged errors"),
        ...workers.map(([name, each]) => each.metricErrors({ label: `${name} crashes` })),
        ...workers.map(([name, each]) => each.metricThrottles({ label: `${name} throttles` })),
      ),
    ],
    [new AlarmStatusWidget({ title: "Alarms", alarms, width: FULL_WIDTH })],
    [
      table(
        "Rejections, failed events and errors",
        'filter what in ["rejected", "projected", "error"]',
        "fields @timestamp, what, coalesce(entryId, during) as about, coalesce(cause, error) as problem",
        "sort @timestamp desc",
        "limit 100",
      ),
    ],
  ];
}

export const createDashboard = (scope: Construct, monitored: Monitored, alarms: Alarm[]): Dashboard =>
  new Dashboard(scope, "Dashboard", { defaultInterval: Duration.days(1), widgets: rows(monitored, alarms) });
