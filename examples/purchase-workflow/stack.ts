// Purchases go from billhook to a bus, and from there to a workflow whose steps are retried one by one.
import { type App, Duration, Stack } from "aws-cdk-lib";
import { type Metric, TreatMissingData } from "aws-cdk-lib/aws-cloudwatch";
import { SnsAction } from "aws-cdk-lib/aws-cloudwatch-actions";
import { AttributeType, TableV2 } from "aws-cdk-lib/aws-dynamodb";
import { EventBus, Rule, RuleTargetInput } from "aws-cdk-lib/aws-events";
import { SfnStateMachine } from "aws-cdk-lib/aws-events-targets";
import { Queue } from "aws-cdk-lib/aws-sqs";
import { DefinitionBody, JsonPath, Pass, StateMachine, Succeed } from "aws-cdk-lib/aws-stepfunctions";
import { DynamoAttributeValue, DynamoUpdateItem } from "aws-cdk-lib/aws-stepfunctions-tasks";
import { Billhook } from "billhook/cdk";
import config from "./billing.config.ts";

/** An event can start it more than once, so each step is a write that changes nothing the second time. */
function createWorkflow(stack: Stack): StateMachine {
  const table = new TableV2(stack, "Workspaces", { partitionKey: { name: "purchaseId", type: AttributeType.STRING } });
  const text = (path: string): DynamoAttributeValue => DynamoAttributeValue.fromString(JsonPath.stringAt(path));
  const setOnce = (name: string, attribute: string, path: string): DynamoUpdateItem => {
    const step = new DynamoUpdateItem(stack, name, {
      table,
      key: { purchaseId: text("$.data.purchase.id") },
      updateExpression: `SET ${attribute} = if_not_exists(${attribute}, :value)`,
      expressionAttributeValues: { ":value": text(path) },
      resultPath: JsonPath.DISCARD,
    });
    step.addRetry({ interval: Duration.seconds(5), maxAttempts: 6 });
    return step;
  };
  const steps = setOnce("Reserve the workspace", "customerId", "$.data.purchase.customerId")
    .next(new Pass(stack, "Provision it", { comment: "The slow work goes here, keyed by the purchase's id" }))
    .next(setOnce("Mark it ready", "readyAt", "$$.State.EnteredTime"))
    .next(new Succeed(stack, "Done"));
  return new StateMachine(stack, "Fulfilment", { definitionBody: DefinitionBody.fromChainable(steps) });
}

export function addPurchaseWorkflowStack(app: App, mode: "test" | "live" = "test"): Stack {
  const stack = new Stack(app, `purchase-workflow-${mode}`);
  const bus = new EventBus(stack, "Billing");
  const billhook = new Billhook(stack, "Billhook", { mode, config, destinations: { purchases: { bus } } });

  const workflow = createWorkflow(stack);
  const deadLetterQueue = new Queue(stack, "NotStarted", { enforceSSL: true, retentionPeriod: Duration.days(14) });
  new Rule(stack, "Purchases", {
    eventBus: bus,
    eventPattern: { source: [`billhook.${mode}`], detailType: ["purchase.completed"] },
    targets: [new SfnStateMachine(workflow, { input: RuleTargetInput.fromEventPath("$.detail"), deadLetterQueue })],
  });

  // billhook's part ends when the bus takes the event, so what fails after that needs alarms of its own.
  const alarm = (name: string, metric: Metric, alarmDescription: string): void =>
    metric
      .createAlarm(stack, name, {
        alarmDescription,
        threshold: 1,
        evaluationPeriods: 1,
        treatMissingData: TreatMissingData.NOT_BREACHING,
      })
      .addAlarmAction(new SnsAction(billhook.alarmTopic));
  alarm("ExecutionsFailed", workflow.metricFailed(), "A purchase was not fulfilled. Redrive its execution.");
  const waiting = deadLetterQueue.metricApproximateNumberOfMessagesVisible();
  alarm("ExecutionsNotStarted", waiting, "A purchase never reached the workflow. Its event is in the queue.");
  return stack;
}
