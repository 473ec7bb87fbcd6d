// Runs the usual hand-built spend on the local cloud's table, under the same metering as billhook's functions.

import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { build } from "esbuild";
import { serve } from "../../lib/local/server.ts";
import { SIZES } from "../../lib/stack/functions.ts";
import { clientOptions } from "../../test/cloud/harness/engines.ts";
import type { Cloud } from "../../test/cloud/harness/index.ts";
import { Recorder } from "../../test/cloud/harness/recorder.ts";
import { rpc } from "../../test/cloud/harness/wire.ts";
import { Metering } from "../aws/metering.ts";
import { scaled, type Usage } from "../aws/quantities.ts";
import { type Defer, temporaryFolder } from "../cleanup.ts";
import { installPeer } from "../peers/install.ts";

const SPENDS = 10;

interface Baseline {
  handler(event: object, context: object): Promise<unknown>;
  close(): void;
}

async function loadBaseline(defer: Defer, tableName: string, endpoint: string): Promise<Baseline> {
  const outfile = join(temporaryFolder(defer), "usual-spend.cjs");
  const contents = readFileSync(new URL("../peers/usual-spend.mjs", import.meta.url), "utf8");
  await build({ stdin: { contents, resolveDir: installPeer("usual-spend") }, outfile, bundle: true, platform: "node" });
  return createRequire(import.meta.url)(outfile).createHandler(tableName, clientOptions(endpoint));
}

/** What one spend uses, in a function of the same size as billhook's. */
export async function usualSpend(defer: Defer, { wire, template }: Cloud): Promise<Usage> {
  const recorder = new Recorder({ keep: false });
  const metering = new Metering(recorder);
  let invocationId = "";
  const table = await serve(async ({ headers, body }) => {
    const [, operation = ""] = String(headers["x-amz-target"]).split(".");
    const request = JSON.parse(Buffer.from(body).toString());
    const startedAt = performance.now();
    const answer = await wire.send(rpc("dynamodb", operation, request));
    const call = { role: "usual", invocationId, service: "dynamodb", operation, request, needs: [], denied: [] };
    const outcome = { status: answer.status, response: JSON.parse(answer.body) };
    recorder.emit("call", { ...call, ...outcome, durationMs: performance.now() - startedAt });
    return answer;
  }, 0);
  defer(table.close);
  const baseline = await loadBaseline(defer, template.idsOf("AWS::DynamoDB::Table")[0] as string, table.url);
  defer(baseline.close);

  const usage = await metering.during(async () => {
    for (let n = 0; n < SPENDS; n++) {
      invocationId = randomUUID();
      const event = {
        requestContext: {},
        body: JSON.stringify({ customerId: "acme", amount: 1, idempotencyKey: invocationId }),
      };
      await baseline.handler(event, { getRemainingTimeInMillis: () => 1000 });
      const { memorySize } = SIZES.api;
      recorder.emit("invocation", { id: invocationId, function: "usual", memorySize, event, durationMs: 0 });
    }
  });
  return scaled(usage, 1 / SPENDS);
}
