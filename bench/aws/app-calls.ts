// What an app's checks and spends cost, with all that follows from them.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { InvokeCommand, LambdaClient } from "@aws-sdk/client-lambda";
import { SECOND_MS } from "../../lib/billing/common/time.ts";
import { serve } from "../../lib/local/server.ts";
import { createGuapocadoClient } from "../../lib/sdk/client/client.ts";
import { createLambdaFetch } from "../../lib/sdk/client/lambda-fetch.ts";
import type { GuapocadoClient } from "../../lib/sdk/client/types.ts";
import { clientOptions } from "../../test/cloud/harness/engines.ts";
import type { Cloud } from "../../test/cloud/harness/index.ts";
import type { Defer } from "../cleanup.ts";
import { type Receiver, SERVER_KEY } from "../client.ts";
import { fillJournals } from "../usage/steady.ts";
import { APP_ROLE } from "./deployment.ts";
import type { Usage } from "./quantities.ts";

/** For one call of each kind. */
export interface CallCosts {
  check: Usage;
  meterCheck: Usage;
  loneSpend: Usage;
  busySpend: Usage;
}

/** Gives what `work` used for each of its `count` calls. */
export type Measure = (count: number, work: () => Promise<unknown>) => Promise<Usage>;

const METER = "api-calls";
const SPENDS_IN_A_BURST = 100;
/** Longer than any wait between the tasks that announce a meter's spends. */
const QUIET_MS = 15 * SECOND_MS;

async function untilQuiet({ recorder, idle }: Cloud): Promise<void> {
  for (let seen = -1; seen < recorder.invocations.length; ) {
    seen = recorder.invocations.length;
    await sleep(QUIET_MS).then(idle);
  }
}

/** The SDK as an app in the same account has it, under that app's role. */
async function clientInside(defer: Defer, cloud: Cloud): Promise<GuapocadoClient> {
  const aws = await serve(cloud.endpoint.handle, 0);
  defer(aws.close);
  const accessKeyId = cloud.template.idsOf("AWS::IAM::Role").find((id) => id.startsWith(APP_ROLE)) as string;
  const client = new LambdaClient({
    ...clientOptions(aws.url),
    credentials: { accessKeyId, secretAccessKey: "local" },
  });
  defer(() => client.destroy());
  const fetch = createLambdaFetch({ client, InvokeCommand, functionName: cloud.template.output("ApiFunctionArn") });
  return createGuapocadoClient({ apiUrl: cloud.url, apiKey: SERVER_KEY, fetch });
}

export async function measureCalls(
  defer: Defer,
  cloud: Cloud,
  { customerIds, receiver, measure }: { customerIds: string[]; receiver: Receiver; measure: Measure },
): Promise<CallCosts> {
  const billing = await clientInside(defer, cloud);
  const spend = (customerId: string): Promise<unknown> =>
    billing.usage.consume(METER, 1, { customerId, idempotencyKey: crypto.randomUUID() });

  const quiet = (): Promise<void> => untilQuiet(cloud);
  const forEach = (ids: string[], call: (customerId: string) => Promise<unknown>, after = cloud.idle): Promise<Usage> =>
    measure(ids.length, async () => {
      for (const id of ids) await call(id);
      await after();
    });

  await fillJournals(spend, customerIds);
  await quiet();
  await cloud.sweep();
  const received = receiver.received;
  const loneSpend = await forEach(customerIds, (id) => spend(id).then(cloud.idle), quiet);
  assert.equal(receiver.received - received, customerIds.length, "Each lone spend sends one usage.updated");
  return {
    loneSpend,
    busySpend: await forEach(Array(SPENDS_IN_A_BURST).fill(customerIds[0]), spend, quiet),
    check: await forEach(customerIds, (customerId) => billing.has("sso", { customerId })),
    meterCheck: await forEach(customerIds, (customerId) => billing.has(METER, { customerId })),
  };
}
