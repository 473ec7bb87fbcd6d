import { Duration, Stack } from "aws-cdk-lib";
import { Template } from "aws-cdk-lib/assertions";
import { EventBus } from "aws-cdk-lib/aws-events";
import { Code, Function as LambdaFunction, Runtime } from "aws-cdk-lib/aws-lambda";
import { Billhook } from "billhook/cdk";
import { expect, test } from "vitest";
import { config } from "../support/config.ts";
import { newApp, synthOf } from "./synth.ts";

const PURCHASES = ["purchase.completed"];

function newStack(timeout = Duration.seconds(10)) {
  const stack = new Stack(newApp(), "App");
  const code = Code.fromInline("exports.handler = () => {}");
  const grants = new LambdaFunction(stack, "Grants", {
    runtime: Runtime.NODEJS_24_X,
    handler: "index.handler",
    code,
    timeout,
  });
  const add = (named, destinations) =>
    new Billhook(stack, "Billhook", { mode: "test", config: { ...config, destinations: named }, destinations });
  return { stack, grants, bus: new EventBus(stack, "Bus"), add };
}

test("only the delivery function may call a destination, and a handler may call billhook back", () => {
  const { stack, grants, bus, add } = newStack();
  const billhook = add(
    { grants: { kind: "function", events: PURCHASES }, all: { kind: "bus" } },
    { grants: { function: grants, events: PURCHASES }, all: { bus } },
  );
  grants.addEnvironment("BILLHOOK_URL", billhook.apiUrl);
  billhook.serverKeySecret.grantRead(grants);
  // This also fails on a cycle of dependencies.
  const policies = Object.entries(Template.fromStack(stack).findResources("AWS::IAM::Policy"));
  const granted = policies.flatMap(([id, { Properties }]) =>
    Properties.PolicyDocument.Statement.filter(({ Action }) => /lambda:|events:|ses:/.test(Action)).map(
      ({ Action, Resource }) => [id.includes("delivery"), Action, Resource],
    ),
  );
  expect(granted).toEqual([
    [true, "lambda:InvokeFunction", stack.resolve(grants.functionArn)],
    [true, ["events:PutEvents", "events:DescribeEventBus"], stack.resolve(bus.eventBusArn)],
  ]);
  expect(synthOf(stack).artifact.messages).toEqual([]);
});

test("it warns of a destination that dev cannot know, and of a function that can outlast an attempt", () => {
  const { stack, grants, add } = newStack(Duration.seconds(11));
  add({}, { grants: { function: grants } });
  expect(synthOf(stack).artifact.messages.map(({ entry }) => entry.data)).toEqual([
    expect.stringContaining("billhook dev does not know of it"),
    expect.stringContaining("longer than an attempt's 10 s"),
  ]);
});

test("every mistake is listed at once", () => {
  const { grants, bus, add } = newStack();
  const named = { kind: { kind: "bus" }, filter: { kind: "bus" }, missing: { kind: "function" } };
  const given = {
    kind: { function: grants },
    filter: { bus, events: PURCHASES },
    both: { function: grants, bus },
    typo: { bus, events: ["purchase.complete"] },
    "a b": { bus },
    ...Object.fromEntries([..."uvwxyz"].map((key) => [key, { bus }])),
  };
  const problems = [
    "there are 11 destinations",
    '"kind" is a function here and a bus in the config',
    '"filter" has other events',
    '"both" needs either',
    '"typo" needs events',
    '"a b" has a bad key',
    '"missing", but the construct',
  ];
  expect(() => add(named, given)).toThrow(new RegExp(problems.join(".*\n.*")));
});
