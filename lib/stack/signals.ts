// The metrics that the dashboard and the alarms share.
import { Duration } from "aws-cdk-lib";
import type { HttpApi } from "aws-cdk-lib/aws-apigatewayv2";
import { Metric } from "aws-cdk-lib/aws-cloudwatch";
import type { ILogGroup } from "aws-cdk-lib/aws-logs";
import { DIMENSION, type MetricName, NAMESPACE } from "../aws/metrics.ts";
import type { Queues } from "./queues.ts";
import type { Functions } from "./triggers.ts";

export interface Monitored {
  /** The value of the metrics' one dimension. */
  deployment: string;
  api: HttpApi;
  functions: Functions;
  queues: Queues;
  logGroup: ILogGroup;
}

export const PERIOD = Duration.minutes(5);

export const ownMetric = ({ deployment }: Monitored, metricName: MetricName, statistic = "Sum"): Metric =>
  new Metric({
    namespace: NAMESPACE,
    metricName,
    dimensionsMap: { [DIMENSION]: deployment },
    statistic,
    period: PERIOD,
  });

export const deadLetterDepths = ({ queues }: Monitored): Record<"deliveries" | "others", Metric> => ({
  deliveries: queues.deadDeliveries.metricApproximateNumberOfMessagesVisible({ label: "Deliveries" }),
  others: queues.deadLetters.metricApproximateNumberOfMessagesVisible({ label: "Stream, wakes and schedules" }),
});
