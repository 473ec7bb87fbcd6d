// What invokes each function.

import { Duration } from "aws-cdk-lib";
import { HttpApi, HttpMethod } from "aws-cdk-lib/aws-apigatewayv2";
import { HttpLambdaIntegration } from "aws-cdk-lib/aws-apigatewayv2-integrations";
import type { ITable } from "aws-cdk-lib/aws-dynamodb";
import { Rule, Schedule } from "aws-cdk-lib/aws-events";
import { LambdaFunction as LambdaTarget } from "aws-cdk-lib/aws-events-targets";
import type { IRole } from "aws-cdk-lib/aws-iam";
import { FilterCriteria, type Function as LambdaFunction, StartingPosition } from "aws-cdk-lib/aws-lambda";
import { DynamoEventSource, SqsDlq, SqsEventSource } from "aws-cdk-lib/aws-lambda-event-sources";
import type { Construct } from "constructs";
import { WEBHOOK_PATH } from "../api/http/route.ts";
import type { FunctionName } from "../aws/environment.ts";
import { ATTRIBUTES } from "../aws/table-layout.ts";
import { FEED_SORT_KEY } from "../engine/store/store.ts";
import { SWEEP_INTERVAL_MS } from "../pipeline/sweeper/sweep.ts";
import { acknowledge } from "./acknowledge.ts";
import type { BillhookProps } from "./props.ts";
import type { Queues } from "./queues.ts";

export type Functions = Readonly<Record<FunctionName, LambdaFunction>>;

export function createHttpApi(scope: Construct, apiName: string, functions: Functions, props: BillhookProps): HttpApi {
  const { throttle = { rateLimit: 500, burstLimit: 1000 } } = props;
  const api = new HttpApi(scope, "HttpApi", {
    apiName,
    createDefaultStage: false,
    defaultIntegration: new HttpLambdaIntegration("Api", functions.api),
  });
  api.addRoutes({
    path: WEBHOOK_PATH,
    methods: [HttpMethod.POST],
    integration: new HttpLambdaIntegration("Ingest", functions.ingest),
  });
  api.addStage("Stage", { stageName: "$default", autoDeploy: true, throttle });
  acknowledge(api, "APIG1", "The ledger records every event and the functions log every failure, at less cost.");
  acknowledge(api, "APIG4", "The functions authenticate: ingest by Stripe's signature, and the API by its keys.");
  return api;
}

export function feedProjector({ projector }: Functions, table: ITable, queues: Queues): void {
  const newEntries = { eventName: ["INSERT"], dynamodb: { Keys: { [ATTRIBUTES.sk]: { S: [FEED_SORT_KEY] } } } };
  projector.addEventSource(
    new DynamoEventSource(table, {
      startingPosition: StartingPosition.TRIM_HORIZON,
      filters: [FilterCriteria.filter(newEntries)],
      batchSize: 100,
      reportBatchItemFailures: true,
      bisectBatchOnError: true,
      // A failing record holds up its shard, so it is soon left to the sweeper.
      retryAttempts: 3,
      onFailure: new SqsDlq(queues.deadLetters),
    }),
  );
  acknowledge(
    projector.role as IRole,
    "IAM5[Resource::*]",
    "The stream's trigger lists streams, which has no resource.",
  );
  projector.addEventSource(new SqsEventSource(queues.wakes, { batchSize: 10, reportBatchItemFailures: true }));
}

/** A batch of several would make one receiver's messages wait for another's. */
export function feedDelivery({ delivery }: Functions, queues: Queues, { deliveryConcurrency }: BillhookProps): void {
  delivery.addEventSource(new SqsEventSource(queues.deliveries, { batchSize: 1, maxConcurrency: deliveryConcurrency }));
}

/**
 * A new release reads all that the last one wrote, but not the other way round. So those that must answer at once are
 * replaced before the projector, whose work can wait. The sweeper is last, since it starts rebuilds and applies a new
 * catalogue.
 */
function replaceInOrder({ delivery, api, projector, sweeper }: Functions): void {
  const replaceAfter = (later: LambdaFunction, earlier: LambdaFunction): void =>
    later.node.defaultChild?.node.addDependency(earlier.node.defaultChild as Construct);
  replaceAfter(projector, delivery);
  replaceAfter(projector, api);
  replaceAfter(sweeper, projector);
}

export function scheduleSweeper(scope: Construct, functions: Functions): void {
  const { sweeper } = functions;
  const interval = Duration.millis(SWEEP_INTERVAL_MS);
  new Rule(scope, "Sweeps", { schedule: Schedule.rate(interval), targets: [new LambdaTarget(sweeper)] });
  // The next sweep is the retry.
  sweeper.configureAsyncInvoke({ retryAttempts: 0, maxEventAge: interval });
  replaceInOrder(functions);
}
