// The SDK's `fetch` for an app in the same account, through a real Lambda client and under the template's roles.
import { InvokeCommand, LambdaClient } from "@aws-sdk/client-lambda";
import { Role, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import { afterAll, expect, test } from "vitest";
import { serve } from "../../lib/local/server.ts";
import { createGuapocadoClient } from "../../lib/sdk/client/client.ts";
import { createLambdaFetch } from "../../lib/sdk/client/lambda-fetch.ts";
import { owned } from "../support/billhook.ts";
import { deploy } from "./deployment.ts";
import { clientOptions } from "./harness/engines.ts";
import { errorResponse } from "./harness/wire.ts";

const { cloud, stripe, send } = await deploy({
  expectsDenials: true,
  extend(billhook, stack) {
    const assumedBy = new ServicePrincipal("lambda.amazonaws.com");
    billhook.grantInvokeApi(new Role(stack, "App", { assumedBy }));
    new Role(stack, "Stranger", { assumedBy });
  },
});
const aws = await serve(cloud.endpoint.handle, 0);
afterAll(aws.close);

const customerId = "a/b?c=%41 ü";
const roleOf = (name: string) => cloud.template.idsOf("AWS::IAM::Role").find((id) => id.startsWith(name));

function clientOf(role: string, options = {}) {
  const credentials = { accessKeyId: roleOf(role), secretAccessKey: "local" };
  const client = new LambdaClient({ ...clientOptions(aws.url), maxAttempts: 3, credentials });
  const fetch = createLambdaFetch({ client, InvokeCommand, functionName: cloud.template.output("ApiFunctionArn") });
  return createGuapocadoClient({ apiUrl: cloud.url, apiKey: cloud.serverKey, customerId, fetch, ...options });
}

const outcomeOf = (answer: Promise<unknown>) =>
  answer.catch(({ name, status, message, requestId }) => ({ name, status, message, hasRequestId: !!requestId }));

test("answers and errors are those of the gateway, and the role is used for nothing but the invocation", async () => {
  stripe.subscribe(stripe.customer(), "price_pro", owned(customerId));
  await send();
  const calls = [
    (client) => client.has("sso"),
    (client) => client.subscription.current(),
    (client) => client.customers.create({ id: customerId, name: "Zoë" }),
    (client) => client.audit.list({ customerId }),
    (client) => client.has("missing"),
    (client) => client.usage.consume("api-calls", 1e9),
    (client) => client.customers.create({ id: "big", name: "x".repeat(70_000) }),
  ];
  const { token } = await clientOf("App").tokens.create();
  for (const apiKey of [cloud.serverKey, token, "sk_guap_test_unknown"]) {
    for (const call of calls) {
      const direct = await outcomeOf(call(clientOf("App", { apiKey })));
      expect(direct).toEqual(await outcomeOf(call(clientOf("App", { apiKey, fetch: undefined }))));
    }
  }
  expect(await clientOf("App").has("sso")).toBe(true);
  expect(cloud.recorder.calls.flatMap(({ denied }) => denied)).toEqual([]);
  expect(cloud.iam.statements[roleOf("App")].map(({ Action }) => Action)).toEqual(["lambda:InvokeFunction"]);
});

test("a role with no grant is told what it lacks", async () => {
  await expect(clientOf("Stranger").has("sso")).rejects.toMatchObject({
    status: 403,
    message: expect.stringMatching(/AccessDeniedException.*grantInvokeApi/),
  });
});

test("a spend whose answer is lost is repeated only with a key, whatever the Lambda client would do", async () => {
  const billing = clientOf("App", { customerId: "spender" });
  const loseOneAnswer = () => {
    cloud.endpoint.intercept = async ({ service }, forward) => {
      if (service !== "lambda") return undefined;
      cloud.endpoint.intercept = undefined;
      await forward();
      return errorResponse(500, "ServiceException");
    };
  };
  loseOneAnswer();
  await expect(billing.usage.consume("api-calls", 1)).rejects.toMatchObject({ name: "GuapocadoConnectionError" });
  loseOneAnswer();
  expect(await billing.usage.consume("api-calls", 10, { idempotencyKey: "k" })).toMatchObject({ consumed: 11 });
});

test("Lambda's throttle is retried like the gateway's", async () => {
  let throttles = 2;
  cloud.endpoint.intercept = ({ service }) =>
    service === "lambda" && throttles-- > 0 ? errorResponse(429, "TooManyRequestsException") : undefined;
  const spend = (maxRetries) => clientOf("App", { customerId: "throttled", maxRetries }).usage.consume("api-calls", 1);
  await expect(spend(0)).rejects.toMatchObject({ name: "GuapocadoRateLimitError" });
  expect(await spend(1)).toMatchObject({ consumed: 1 });
});
