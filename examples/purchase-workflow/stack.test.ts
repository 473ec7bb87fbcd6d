import { App } from "aws-cdk-lib";
import { Match, Template } from "aws-cdk-lib/assertions";
import { expect, test } from "vitest";
import { addPurchaseWorkflowStack } from "./stack.ts";

const app = new App({ context: { "@aws-cdk/core:validateAgainstDefaultRules": true } });
const template = Template.fromStack(addPurchaseWorkflowStack(app, "live"));
const workflow = { Ref: template.getResourceId("AWS::StepFunctions::StateMachine") };

test("live purchases on the bus start the workflow", () => {
  const rules = template.findResources("AWS::Events::Rule", { Properties: { EventBusName: Match.anyValue() } });
  expect(Object.values(rules).map(({ Properties }) => Properties)).toMatchObject([
    {
      EventBusName: { Ref: template.getResourceId("AWS::Events::EventBus") },
      EventPattern: { source: ["billhook.live"], "detail-type": ["purchase.completed"] },
      Targets: [{ Arn: workflow, InputPath: "$.detail", DeadLetterConfig: expect.anything() }],
    },
  ]);
});

test("one failed execution alarms billhook's topic", () => {
  template.hasResourceProperties("AWS::CloudWatch::Alarm", {
    MetricName: "ExecutionsFailed",
    Dimensions: [{ Name: "StateMachineArn", Value: workflow }],
    Threshold: 1,
    AlarmActions: [{ Ref: template.getResourceId("AWS::SNS::Topic") }],
  });
});
