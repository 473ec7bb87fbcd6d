// `doctor`'s checks of the AWS account, which use the caller's own credentials.
import { LANES } from "../../billing/events/stamping.ts";
import type { Mode } from "../../engine/ports.ts";
import type { Connection } from "../common/connection.ts";
import { type Check, check } from "./check.ts";

/** What ingest, the API and the projector should have, however many deliveries hang. */
const RESERVE = 32;

async function subscriptionsOf(TopicArn: string): Promise<{ protocol: string; isConfirmed: boolean }[]> {
  const { paginateListSubscriptionsByTopic, SNSClient } = await import("@aws-sdk/client-sns");
  const client = new SNSClient({ region: TopicArn.split(":")[3] as string });
  const found = [];
  for await (const page of paginateListSubscriptionsByTopic({ client }, { TopicArn })) {
    found.push(...(page.Subscriptions ?? []));
  }
  // One that is pending or deleted has a word where its ARN would be.
  return found.map(({ Protocol = "", SubscriptionArn = "" }) => ({
    protocol: Protocol,
    isConfirmed: SubscriptionArn.startsWith("arn:"),
  }));
}

export async function checkAlarms(mode: Mode, outputs: Connection["outputs"]): Promise<Check> {
  const is = check("alarms");
  const topic = outputs?.AlarmTopicArn;
  if (mode === "test") return is.skipped("Only a live stack's have to reach someone");
  if (!topic) return is.warning("Not checked", "Name the deployment with --stack, so that its topic can be found.");
  const subscriptions = await subscriptionsOf(topic).catch((error: Error) => error);
  if (subscriptions instanceof Error) {
    return is.warning(`Not checked: ${subscriptions.message}`, `Allow sns:ListSubscriptionsByTopic on ${topic}.`);
  }
  const confirmed = subscriptions.filter(({ isConfirmed }) => isConfirmed).map(({ protocol }) => protocol);
  if (confirmed.length) return is.ok(`They go to ${confirmed.join(", ")}`);
  return subscriptions.length
    ? is.failed("No subscription to their topic is confirmed", "Follow the link in the mail that AWS sent.")
    : is.failed("They reach no one", `Deploy with alarmEmail, or subscribe to ${topic}.`);
}

async function unreservedConcurrency(region: string): Promise<number> {
  const { GetAccountSettingsCommand, LambdaClient } = await import("@aws-sdk/client-lambda");
  const { AccountLimit } = await new LambdaClient({ region }).send(new GetAccountSettingsCommand({}));
  if (AccountLimit?.UnreservedConcurrentExecutions === undefined) throw new Error("Lambda did not give its quota");
  return AccountLimit.UnreservedConcurrentExecutions;
}

/** A new account may run only 10 functions at once, and one receiver that hangs takes 8. */
export async function checkLambdaQuota(mode: Mode, outputs: Connection["outputs"], receivers: number): Promise<Check> {
  const is = check("Lambda quota");
  const region = outputs?.ServerKeySecretArn?.split(":")[3];
  if (!region) return is.skipped("Checked only with --stack");
  const quota = await unreservedConcurrency(region).catch((error: Error) => error);
  if (quota instanceof Error) return is.warning(`Not checked: ${quota.message}`, "Allow lambda:GetAccountSettings.");
  const forDelivery = LANES * Math.max(1, receivers);
  if (quota >= forDelivery + RESERVE) return is.ok(`${quota} functions can run at once in ${region}`);
  const verdict = mode === "live" && quota < RESERVE ? is.failed : is.warning;
  return verdict(
    `Only ${quota} functions can run at once in ${region}. Receivers that hang can take ${forDelivery}, and access checks would then fail`,
    `In Service Quotas, ask for 1,000 of Lambda's "Concurrent executions" (L-B99A9384). Until then, deploy with deliveryConcurrency: ${Math.max(2, quota - RESERVE)}.`,
  );
}
