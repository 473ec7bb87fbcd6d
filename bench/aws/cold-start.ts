// Loading a bundle and answering its first request, in a new process, with AWS played by a server that answers at once.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readFileSync, statSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { build } from "esbuild";
import { KEY_HEADER, WEBHOOK_PATH } from "../../lib/api/http/route.ts";
import { serve } from "../../lib/local/server.ts";
import { awsEnvironment, CLEAN_ENVIRONMENT } from "../../test/cloud/harness/engines.ts";
import type { Cloud } from "../../test/cloud/harness/index.ts";
import { Recorder } from "../../test/cloud/harness/recorder.ts";
import { findTools } from "../../test/cloud/harness/tools.ts";
import { temporaryFolder, withCleanup } from "../cleanup.ts";
import { bodiesOf, callApi, post, SERVER_KEY, signed, type Webhook } from "../client.ts";
import { figure, inTurns, machine, median, ratio, type Section, table } from "../figures.ts";
import { installPeer } from "../peers/install.ts";
import { record } from "../targets.ts";
import { LARGE_CUSTOMER, largeCustomer } from "../workload.ts";
import { deploy } from "./deployment.ts";
import { replayingAws } from "./replaying.ts";

const ROUNDS = 31;
const USUAL = "The usual handler";

const CHECK_PATH = "/v1/entitlements/sso/has";
const SPEND_PATH = "/v1/usage/api-calls/consume";

type Handler = "A webhook" | "A check" | "A keyed spend" | "Another route" | typeof USUAL;

interface FirstRequest {
  bundle: string;
  /** The file beside it that this request loads as well. */
  alsoLoads?: string;
  event: object;
  answer: RegExp;
}

interface Start {
  bootMs: number;
  loadMs: number;
  requestMs: number;
}

const run = promisify(execFile);
const pathOf = (relative: string): string => fileURLToPath(new URL(relative, import.meta.url));

async function bundleUsualHandler(outfile: string): Promise<void> {
  const contents = readFileSync(pathOf("../peers/usual-handler.mjs"), "utf8");
  const stdin = { contents, resolveDir: installPeer("usual-handler") };
  await build({ stdin, outfile, bundle: true, minify: true, platform: "node", target: "node24" });
}

const bytesLoaded = ({ bundle, alsoLoads }: FirstRequest): number =>
  statSync(bundle).size + (alsoLoads ? statSync(join(dirname(bundle), alsoLoads)).size : 0);

const gatewayEvent = (method: string, rawPath: string, rest: object): object => ({
  rawPath,
  rawQueryString: "",
  requestContext: { http: { method } },
  ...rest,
});

/** Sets a customer up, and gives the first request of each handler. */
async function firstRequests(cloud: Cloud, usualBundle: string): Promise<Record<Handler, FirstRequest>> {
  const [unsent, ...webhooks] = signed(bodiesOf(largeCustomer(2))).reverse() as [Webhook, ...Webhook[]];
  await post(cloud.url, webhooks.reverse(), 1);
  await cloud.idle();
  const spending = { customerId: LARGE_CUSTOMER, amount: 1 };
  await callApi(cloud.url, "POST", SPEND_PATH, { ...spending, idempotencyKey: "before" });
  const headers = { [KEY_HEADER]: SERVER_KEY };
  const webhook = gatewayEvent("POST", WEBHOOK_PATH, { headers: unsent.headers, body: unsent.body.toString() });
  const aboutCustomer = { headers, rawQueryString: `customerId=${LARGE_CUSTOMER}` };
  const check = gatewayEvent("GET", CHECK_PATH, aboutCustomer);
  const list = gatewayEvent("GET", "/v1/subscriptions", aboutCustomer);
  const spend = gatewayEvent("POST", SPEND_PATH, {
    headers,
    body: JSON.stringify({ ...spending, idempotencyKey: "k" }),
  });
  const bundleOf = (name: string): string =>
    join(cloud.template.assetOf(cloud.template.propertiesOf(cloud.function(name).id).Code), "index.cjs");
  return {
    "A webhook": { bundle: bundleOf("ingest"), event: webhook, answer: /"received":true/ },
    "A check": { bundle: bundleOf("api"), event: check, answer: /^true$/ },
    "A keyed spend": { bundle: bundleOf("api"), event: spend, answer: /"consumed":2\b/ },
    "Another route": { bundle: bundleOf("api"), alsoLoads: "any-route.cjs", event: list, answer: /"planKey":"pro"/ },
    [USUAL]: { bundle: usualBundle, event: webhook, answer: /"received":true/ },
  };
}

export const coldStart: Section = () =>
  withCleanup(async (defer) => {
    const { node24 } = findTools();
    const folder = temporaryFolder(defer);
    await bundleUsualHandler(join(folder, "usual.cjs"));
    const cloud = await deploy(defer, new Recorder({ keep: true }));
    const requests = await firstRequests(cloud, join(folder, "usual.cjs"));
    const aws = await serve(replayingAws(cloud), 0);
    defer(aws.close);
    const env = {
      ...CLEAN_ENVIRONMENT,
      ...cloud.template.propertiesOf(cloud.function("api").id).Environment.Variables,
      HOME: folder,
      ...awsEnvironment(aws.url),
      START_CLOCK_AT: String(Date.now()),
    };

    async function start({ bundle, event, answer }: FirstRequest): Promise<Start> {
      const words = [pathOf("first-request.cjs"), bundle, JSON.stringify(event)];
      const { stdout } = await run(node24, words, { env: { ...env, LAMBDA_TASK_ROOT: dirname(bundle) } });
      const result = JSON.parse(stdout.split("\n").at(-1) as string);
      assert.match(result.answer.body, answer);
      return result;
    }
    const measures = Object.fromEntries(Object.entries(requests).map(([name, each]) => [name, () => start(each)]));
    // This round gives the server its answers.
    await inTurns(1, measures);
    const starts = await inTurns(ROUNDS, measures);

    const typical = (name: string, ms: (start: Start) => number): number => median(starts[name]?.map(ms) ?? []);
    const both = ({ loadMs, requestMs }: Start): number => loadMs + requestMs;
    const againstUsual = (name: string): number => typical(name, both) / typical(USUAL, both);
    record("coldWebhook", againstUsual("A webhook"));
    record("coldCheck", againstUsual("A check"));
    record("coldSpend", againstUsual("A keyed spend"));
    const rows = Object.entries(requests).map(([name, request]) => [
      name,
      `${figure(bytesLoaded(request) / 1024)} KB`,
      ...[({ loadMs }: Start) => loadMs, ({ requestMs }: Start) => requestMs, both].map(
        (ms) => `${figure(typical(name, ms))} ms`,
      ),
      ratio(againstUsual(name), 1),
    ]);
    const bootMs = figure(typical(USUAL, (each) => each.bootMs));
    return [
      ...table(["", "Bundle", "Load", "First request", "Both", "Against the usual"], rows),
      "",
      `${machine((await run(node24, ["--version"])).stdout.trim())} Medians of ${ROUNDS}. Node itself takes ${bootMs} ms before that.`,
    ];
  });
