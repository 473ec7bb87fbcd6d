import { SECRET_KEY } from "billhook/testing";
import { describe, expect, it, onTestFinished } from "vitest";
import { serve } from "../../../lib/local/server.ts";
import { setEnvironment, setUpStripe } from "../../features/sync/support.ts";
import { runCli } from "../../support/cli.ts";

const TOPIC = "arn:aws:sns:eu-west-1:111111111111:alarms";
const SECRET = "arn:aws:secretsmanager:eu-west-1:111111111111:secret:key";

const tags = (row: object) => Object.entries(row).map(([tag, text]) => `<${tag}>${text}</${tag}>`);
const members = (rows: object[]) => rows.map((row) => `<member>${tags(row).join("")}</member>`).join("");

/** Runs commands with --stack, against CloudFormation, SNS and Lambda on loopback. */
async function onStack(billhook, { arns = [`${TOPIC}:1`], quota = 1000, outputs = {} }) {
  const all = Object.entries({ ApiUrl: billhook.url, ServerKeySecretArn: SECRET, AlarmTopicArn: TOPIC, ...outputs });
  const listed = members(all.map(([OutputKey, OutputValue]) => ({ OutputKey, OutputValue })));
  const aws = await serve(async ({ path, body }) => {
    if (path.includes("account-settings")) {
      const AccountLimit = { ConcurrentExecutions: 1000, UnreservedConcurrentExecutions: quota };
      const headers = { "content-type": "application/json" };
      return { status: quota === null ? 403 : 200, headers, body: JSON.stringify({ AccountLimit }) };
    }
    const { Action, TopicArn } = Object.fromEntries(new URLSearchParams(new TextDecoder().decode(body)));
    const subscriptions = arns.map((SubscriptionArn) => ({ SubscriptionArn, Protocol: "email" }));
    const result =
      TopicArn === TOPIC
        ? `<Subscriptions>${members(subscriptions)}</Subscriptions>`
        : `<Stacks>${members([{ Outputs: listed }])}</Stacks>`;
    const xml = `<${Action}Response><${Action}Result>${result}</${Action}Result></${Action}Response>`;
    return { status: 200, headers: { "content-type": "text/xml" }, body: xml };
  }, 0);
  onTestFinished(() => aws.close());
  setEnvironment({
    AWS_ENDPOINT_URL: aws.url,
    AWS_ACCESS_KEY_ID: "test",
    AWS_SECRET_ACCESS_KEY: "test",
    AWS_EC2_METADATA_DISABLED: "true",
    AWS_PROFILE: undefined,
    BILLHOOK_SERVER_KEY: billhook.serverKey,
  });
  return (...words: string[]) => runCli(...words, "--stack", "billhook", "--region", "eu-west-1", "--json");
}

async function checkOfLiveStack(name: string, account: object) {
  const { billhook } = await setUpStripe({ stripeApiKey: undefined });
  billhook.system.context.settings.mode = "live";
  const result = await (await onStack(billhook, account))("doctor");
  return { code: result.code, ...result.json().checks.find((check) => check.name === name) };
}

describe("doctor on a live stack", () => {
  it.each([
    [[], "failed", "They reach no one"],
    [["PendingConfirmation"], "failed", "No subscription to their topic is confirmed"],
    [["PendingConfirmation", `${TOPIC}:1`], "ok", "They go to email"],
  ])("with the subscriptions %j", async (arns, status, summary) => {
    expect(await checkOfLiveStack("alarms", { arns })).toMatchObject({
      status,
      summary,
      code: status === "ok" ? 0 : 1,
    });
  });

  it.each([
    [10, "failed", expect.stringMatching(/Service Quotas.*deliveryConcurrency: 2\./)],
    [39, "warning", expect.stringContaining("deliveryConcurrency: 7.")],
    [40, "ok", null],
    [null, "warning", "Allow lambda:GetAccountSettings."],
  ])("whose account can run %s functions at once", async (quota, status, remedy) => {
    const code = status === "failed" ? 1 : 0;
    expect(await checkOfLiveStack("Lambda quota", { quota })).toMatchObject({ status, remedy, code });
  });
});

it("an endpoint at the gateway's address passes doctor once there is a domain, and connect moves it", async () => {
  const { billhook, stripe } = await setUpStripe();
  const outputs = {
    WebhookUrl: "https://billing.example.com/webhooks/stripe",
    GatewayUrl: "https://gateway.example.com",
  };
  const url = `${outputs.GatewayUrl}/webhooks/stripe`;
  const { id } = stripe.add("webhook_endpoint", "we", { url, status: "enabled", enabled_events: ["*"] });
  const cli = await onStack(billhook, { outputs });
  expect((await cli("doctor")).json().checks).toContainEqual(
    expect.objectContaining({ name: "endpoint", status: "ok" }),
  );
  setEnvironment({ STRIPE_API_KEY: SECRET_KEY });
  await cli("stripe", "connect");
  expect(stripe.all("webhook_endpoint")).toMatchObject([{ id, url: outputs.WebhookUrl }]);
});
