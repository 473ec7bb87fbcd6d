// The built bundles under the synthesized template, on DynamoDB Local and moto.
import assert from "node:assert/strict";
import { fileURLToPath } from "node:url";
import { Role, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import { GRACE_MS } from "../../lib/pipeline/sweeper/cursors.ts";
import { type Cloud, startCloud } from "../../test/cloud/harness/index.ts";
import type { Recorder } from "../../test/cloud/harness/recorder.ts";
import type { Defer } from "../cleanup.ts";
import { SERVER_KEY, WEBHOOK_SECRET } from "../client.ts";
import { config } from "../workload.ts";

export const APP_ROLE = "AppRole";

const CLOCK_AHEAD = fileURLToPath(new URL("clock-ahead.cjs", import.meta.url));

/** The recorder must keep what it records. */
export async function deploy(defer: Defer, recorder: Recorder): Promise<Cloud> {
  const cloud = await startCloud({
    props: { mode: "test", config },
    secrets: { webhookSecrets: [WEBHOOK_SECRET], serverKey: SERVER_KEY },
    recorder,
    extend(billhook, stack): void {
      billhook.grantInvokeApi(new Role(stack, APP_ROLE, { assumedBy: new ServicePrincipal("lambda.amazonaws.com") }));
      const { sweeper } = billhook.functions;
      sweeper.addEnvironment("NODE_OPTIONS", `--require "${CLOCK_AHEAD}"`);
      sweeper.addEnvironment("CLOCK_AHEAD_MS", String(GRACE_MS));
    },
  });
  defer(() => assert.deepEqual([...recorder.faults, ...recorder.invocations.flatMap(({ error }) => error ?? [])], []));
  defer(cloud.close);
  return cloud;
}
