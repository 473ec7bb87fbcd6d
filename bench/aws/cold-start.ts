// Loading a bundle and answering its first request, in a new process, with AWS played by a server that answers at once.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { startBillhook } from "billhook/testing";
import { build } from "esbuild";
import { KEY_HEADER } from "../../lib/api/handle.ts";
import { WEBHOOK_PATH } from "../../lib/api/http/route.ts";
import { SETTINGS_FILE } from "../../lib/aws/environment.ts";
import { type Attributes, itemAttributes, keyOf } from "../../lib/aws/items.ts";
import { pack } from "../../lib/engine/store/packing.ts";
import type { Store } from "../../lib/engine/store/store.ts";
import { type Handler, serve } from "../../lib/local/server.ts";
import { CLEAN_ENVIRONMENT, REGION } from "../../test/cloud/harness/engines.ts";
import { findTools } from "../../test/cloud/harness/tools.ts";
import { temporaryFolder, withCleanup } from "../cleanup.ts";
import { bodiesOf, signed, WEBHOOK_SECRET, type Webhook } from "../client.ts";
import { figure, inTurns, machine, median, ratio, type Section, table } from "../figures.ts";
import { installPeer } from "../peers/install.ts";
import { config, LARGE_CUSTOMER, largeCustomer } from "../workload.ts";

const ROUNDS = 31;
const USUAL = "The usual handler";

interface Start {
  bootMs: number;
  loadMs: number;
  requestMs: number;
}

const run = promisify(execFile);
const pathOf = (relative: string): string => fileURLToPath(new URL(relative, import.meta.url));

const instantAws =
  (store: Store): Handler =>
  async ({ headers, body }) => {
    const { Key, SecretId }: { Key?: Attributes; SecretId?: string } = JSON.parse(Buffer.from(body).toString());
    const [item] = await store.get(Key ? [keyOf(Key)] : []);
    const attributes = item && itemAttributes(item, pack(item.data));
    const output = { Item: attributes, SecretString: SecretId && WEBHOOK_SECRET };
    const inBase64 = (_: string, value: Attributes[string] | undefined): unknown =>
      value?.B ? { B: Buffer.from(value.B).toString("base64") } : value;
    const type = { "content-type": headers["content-type"] as string };
    return { status: 200, headers: type, body: JSON.stringify(output, inBase64) };
  };

async function bundleUsualHandler(outfile: string): Promise<void> {
  const contents = readFileSync(pathOf("../peers/usual-handler.mjs"), "utf8");
  const stdin = { contents, resolveDir: installPeer("usual-handler") };
  await build({ stdin, outfile, bundle: true, minify: true, platform: "node", target: "node24" });
}

const gatewayEvent = (method: string, rawPath: string, rest: object): object => ({
  rawPath,
  rawQueryString: "",
  requestContext: { http: { method } },
  ...rest,
});

export const coldStart: Section = () =>
  withCleanup(async (defer) => {
    const { node24 } = findTools();
    const folder = temporaryFolder(defer);
    const billhook = await startBillhook({ config });
    defer(() => billhook.close());
    const events = [...largeCustomer(1)];
    await billhook.send(events);
    const { store, settings } = billhook.system.context;
    writeFileSync(join(folder, SETTINGS_FILE), JSON.stringify(settings));
    await bundleUsualHandler(join(folder, "usual.cjs"));
    const aws = await serve(instantAws(store), 0);
    defer(aws.close);
    const env = {
      ...CLEAN_ENVIRONMENT,
      HOME: folder,
      LAMBDA_TASK_ROOT: folder,
      AWS_ENDPOINT_URL: aws.url,
      AWS_REGION: REGION,
      AWS_ACCESS_KEY_ID: "local",
      AWS_SECRET_ACCESS_KEY: "local",
      BILLHOOK_DEPLOYMENT: "bench",
      BILLHOOK_TABLE: "bench",
      BILLHOOK_STRIPE_SECRET: "bench",
    };

    const [{ headers, body }] = signed(bodiesOf(events)) as [Webhook];
    const webhook = gatewayEvent("POST", WEBHOOK_PATH, { headers, body: body.toString() });
    const check = gatewayEvent("GET", "/v1/entitlements/sso/has", {
      rawQueryString: `customerId=${LARGE_CUSTOMER}`,
      headers: { [KEY_HEADER]: billhook.serverKey },
    });
    const handlers: Record<string, [bundle: string, event: object, answer: string]> = {
      [USUAL]: [join(folder, "usual.cjs"), webhook, '{"received":true}'],
      "billhook: a webhook": [pathOf("../../dist/lambdas/ingest/index.cjs"), webhook, '{"received":true}'],
      "billhook: an access check": [pathOf("../../dist/lambdas/api/index.cjs"), check, "true"],
    };
    async function start([bundle, event, answer]: (typeof handlers)[string]): Promise<Start> {
      const { stdout } = await run(node24, [pathOf("first-request.cjs"), bundle, JSON.stringify(event)], { env });
      const result = JSON.parse(stdout.split("\n").at(-1) as string);
      assert.equal(result.answer.body, answer);
      return result;
    }
    const starts = await inTurns(
      ROUNDS,
      Object.fromEntries(Object.entries(handlers).map(([name, handler]) => [name, () => start(handler)])),
    );

    const typical = (name: string, ms: (start: Start) => number): number => median(starts[name]?.map(ms) ?? []);
    const both = ({ loadMs, requestMs }: Start): number => loadMs + requestMs;
    const rows = Object.entries(handlers).map(([name, [bundle]]) => [
      name,
      `${figure(statSync(bundle).size / 1024)} KB`,
      ...[({ loadMs }: Start) => loadMs, ({ requestMs }: Start) => requestMs, both].map(
        (ms) => `${figure(typical(name, ms))} ms`,
      ),
      ratio(typical(name, both), typical(USUAL, both)),
    ]);
    const bootMs = figure(typical(USUAL, (each) => each.bootMs));
    return [
      ...table(["", "Bundle", "Load", "First request", "Both", "Against the usual"], rows),
      "",
      `${machine((await run(node24, ["--version"])).stdout.trim())} Medians of ${ROUNDS}. Node itself takes ${bootMs} ms before that.`,
    ];
  });
