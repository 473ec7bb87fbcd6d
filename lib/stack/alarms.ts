// The alarms. Together they watch ten metrics, which is what CloudWatch gives an account for nothing.
import { Stack } from "aws-cdk-lib";
import {
  Alarm,
  type AlarmProps,
  ComparisonOperator,
  MathExpression,
  TreatMissingData,
} from "aws-cdk-lib/aws-cloudwatch";
import { SnsAction } from "aws-cdk-lib/aws-cloudwatch-actions";
import { PolicyStatement, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import { Topic } from "aws-cdk-lib/aws-sns";
import { EmailSubscription } from "aws-cdk-lib/aws-sns-subscriptions";
import { Construct } from "constructs";
import { MINUTE_MS } from "../billing/common/time.ts";
import { deadLetterDepths, type Monitored, ownMetric, PERIOD } from "./signals.ts";

type Definition = Pick<AlarmProps, "metric"> & Partial<AlarmProps> & { meaning: string };

/** Each name is a heading in docs/runbook.md. Unless it says otherwise, an alarm fires on 1 or more in one period. */
const definitions = (monitored: Monitored): Record<string, Definition> => ({
  DeliveriesFailed: {
    metric: ownMetric(monitored, "DeliveriesFailed"),
    meaning: "A delivery has used up its attempts, and waits to heal or be replayed",
  },
  DeliveriesRetrying: {
    metric: ownMetric(monitored, "AttemptsFailed"),
    threshold: 3,
    evaluationPeriods: 2,
    meaning: "Attempts at a receiver keep failing",
  },
  WebhooksRejected: {
    metric: ownMetric(monitored, "WebhooksRejected"),
    threshold: 3,
    meaning: "Webhooks are being refused, most often for a wrong or missing signing secret",
  },
  ServerErrors: {
    metric: new MathExpression({
      // An app that invokes the API function goes past the gateway, so only the function's own count shows its errors.
      expression: "MAX([FILL(gateway, 0), FILL(functions, 0)])",
      usingMetrics: {
        gateway: monitored.api.metricServerError({ period: PERIOD }),
        functions: ownMetric(monitored, "Errors"),
      },
      label: "Server errors",
      period: PERIOD,
    }),
    threshold: 5,
    meaning: "Stripe or an app is getting 5xx answers, or the functions are logging errors",
  },
  ProjectionLagging: {
    metric: ownMetric(monitored, "ProjectionLag", "Maximum"),
    threshold: 2 * MINUTE_MS,
    meaning: "Events are taking minutes to change access",
  },
  EventsFailed: {
    metric: ownMetric(monitored, "EventsFailed"),
    meaning: "An event could not be projected",
  },
  NeedsAttention: {
    metric: ownMetric(monitored, "Attention", "Maximum"),
    treatMissingData: TreatMissingData.IGNORE,
    meaning: "Something needs a person, such as a price that the catalogue does not know",
  },
  DeadLetters: {
    metric: new MathExpression({
      expression: "FILL(deliveries, 0) + FILL(others, 0)",
      usingMetrics: deadLetterDepths(monitored),
      label: "Dead letters",
      period: PERIOD,
    }),
    meaning: "AWS gave up handing work to a function",
  },
  SweeperStopped: {
    metric: ownMetric(monitored, "Attention", "SampleCount"),
    comparisonOperator: ComparisonOperator.LESS_THAN_THRESHOLD,
    evaluationPeriods: 3,
    treatMissingData: TreatMissingData.BREACHING,
    meaning: "No sweep has finished for 15 minutes, so lost work is not being picked up",
  },
});

export class Alarms extends Construct {
  readonly topic: Topic;
  readonly all: Alarm[];

  constructor(scope: Construct, id: string, monitored: Monitored, email: string | undefined) {
    super(scope, id);
    this.topic = new Topic(this, "Topic", { enforceSSL: true });
    // A topic with a policy of its own loses the default one, by which CloudWatch may publish.
    this.topic.addToResourcePolicy(
      new PolicyStatement({
        principals: [new ServicePrincipal("cloudwatch.amazonaws.com")],
        actions: ["sns:Publish"],
        resources: [this.topic.topicArn],
        conditions: { StringEquals: { "aws:SourceAccount": Stack.of(this).account } },
      }),
    );
    if (email) this.topic.addSubscription(new EmailSubscription(email));

    this.all = Object.entries(definitions(monitored)).map(([name, { meaning, ...definition }]) => {
      const alarm = new Alarm(this, name, {
        alarmName: `${monitored.deployment} ${name}`,
        alarmDescription: `${meaning}. See "${name}" in billhook's docs/runbook.md.`,
        threshold: 1,
        evaluationPeriods: 1,
        treatMissingData: TreatMissingData.NOT_BREACHING,
        ...definition,
      });
      alarm.addAlarmAction(new SnsAction(this.topic));
      return alarm;
    });
  }
}
