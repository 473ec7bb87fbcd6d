// Three checkers, each on the stack as it is deployed and on one with a fault that it must find.
import { spawnSync } from "node:child_process";
import { CfnResource, Stack, Validations } from "aws-cdk-lib";
import { EventBus } from "aws-cdk-lib/aws-events";
import { Function as LambdaFunction } from "aws-cdk-lib/aws-lambda";
import { AwsSolutionsChecks } from "cdk-nag";
import { describe, expect, test } from "vitest";
import { Billhook } from "../../lib/stack/index.ts";
import { ADOPTING, addAppStack, LIVE, newApp, synthOf } from "../stack/synth.ts";
import { withMail } from "../support/reacting.ts";
import { CLEAN_ENVIRONMENT } from "./harness/engines.ts";
import { findTools } from "./harness/tools.ts";

function cfnLint(stack) {
  const { templateFullPath } = synthOf(stack).artifact;
  const script = "import sys; from cfnlint.runner import main; sys.exit(main())";
  const options = { env: CLEAN_ENVIRONMENT, encoding: "utf8" } as const;
  const { stdout } = spawnSync(findTools().python, ["-c", script, "--format", "json", "-t", templateFullPath], options);
  // The CDK makes each function depend on its role, which cfn-lint finds redundant.
  return JSON.parse(stdout).flatMap(({ Rule, Message }) => (Rule.Id === "W3005" ? [] : `${Rule.Id} ${Message}`));
}

const nag = (stack) =>
  new AwsSolutionsChecks(stack.node.root).validateScope(stack).violations.map(({ ruleName }) => ruleName);

describe.each([
  ["test", {}],
  ["live", { ...LIVE, alarmEmail: "ops@example.com" }],
  ["adopting", { ...LIVE, ...ADOPTING }],
])("the %s stack", (_, context) => {
  test("passes the CDK's validation and cdk-nag", () => {
    const app = newApp(context);
    Validations.of(app).addPlugins(new AwsSolutionsChecks(app));
    const stack = addAppStack(app);
    expect(nag(stack)).toEqual([]);
    expect(synthOf(stack).artifact.messages).toEqual([]);
  });

  test("passes cfn-lint", () => {
    expect(cfnLint(addAppStack(newApp(context)))).toEqual([]);
  });
});

test("a stack with destinations and mail passes all three", () => {
  const stack = new Stack(newApp(), "App");
  const destinations = {
    grants: { function: LambdaFunction.fromFunctionName(stack, "Grants", "grants") },
    analytics: { bus: new EventBus(stack, "Analytics") },
  };
  new Billhook(stack, "Billhook", { mode: "test", config: withMail(), destinations });
  expect([nag(stack), cfnLint(stack)]).toEqual([[], []]);
});

describe("a queue with a bad property and no protection", () => {
  function faulty(context = {}) {
    const stack = addAppStack(newApp(context));
    new CfnResource(stack, "Faulty", { type: "AWS::SQS::Queue", properties: { VisibilityTimeout: 99_999_999 } });
    return stack;
  }

  test("fails the CDK's validation", () => {
    expect(() => synthOf(faulty())).toThrow();
  });

  test("fails cfn-lint", () => {
    const stack = faulty({ "@aws-cdk/core:validateAgainstDefaultRules": false });
    expect(cfnLint(stack)).toContainEqual(expect.stringContaining("99999999"));
  });
});

test("cdk-nag finds what is not acknowledged", () => {
  const stack = addAppStack(newApp());
  stack.node.findChild("Billhook").table.node.defaultChild.pointInTimeRecoverySpecification = undefined;
  expect(nag(stack)).toEqual(["AwsSolutions-DDB3"]);
});
