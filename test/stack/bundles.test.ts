// What keeps the cold start short.
import { execFileSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { FUNCTION_NAMES } from "../../lib/aws/environment.ts";
import { parseConfig } from "../../lib/billing/config/parse.ts";
import { awsEnvironment, CLEAN_ENVIRONMENT } from "../cloud/harness/engines.ts";
import { config } from "../support/config.ts";

const bundleOf = (name: string) => `dist/lambdas/${name}/index.cjs`;
const codeOf = (name: string) =>
  [bundleOf(name), ...(name === "api" ? ["dist/lambdas/api/any-route.cjs"] : [])].map((file) =>
    readFileSync(file, "utf8"),
  );
const holders = (pattern: RegExp) => FUNCTION_NAMES.filter((name) => codeOf(name).some((code) => pattern.test(code)));

test("no bundle has the SDK's credential chain, Stripe's client or a dynamic import", () => {
  expect(holders(/AWS_ACCESS_KEY_ID/)).toEqual(FUNCTION_NAMES);
  expect(holders(/AWS_WEB_IDENTITY_TOKEN_FILE|AWS_CONTAINER_CREDENTIALS|\/v1\/payment_intents|\bimport\(/)).toEqual([]);
});

test("only those that use them have the queues' clients and the HTTP transport", () => {
  expect(holders(/AmazonSQS/)).toEqual(["projector", "delivery", "sweeper"]);
  expect(holders(/undici\.globalDispatcher/)).toEqual(["delivery"]);
});

test("the API answers without loading Stripe's client", () => {
  const cwd = mkdtempSync(join(tmpdir(), "billhook-bundle-"));
  onTestFinished(() => rmSync(cwd, { recursive: true }));
  for (const file of ["index.cjs", "any-route.cjs"]) cpSync(`dist/lambdas/api/${file}`, join(cwd, file));
  writeFileSync(join(cwd, "settings.json"), JSON.stringify({ mode: "live", catalogue: parseConfig(config) }));
  const event = { rawPath: "/health", rawQueryString: "", headers: {}, requestContext: { http: { method: "GET" } } };
  const script = `require("./index.cjs").handler(${JSON.stringify(event)}).then(({ body }) => console.log(body))`;
  const aws = awsEnvironment("http://127.0.0.1:1");
  const env = { ...CLEAN_ENVIRONMENT, ...aws, BILLHOOK_DEPLOYMENT: "shop", BILLHOOK_TABLE: "table" };
  const printed = execFileSync(process.execPath, ["--no-warnings", "-e", script], { cwd, env, encoding: "utf8" });
  expect(JSON.parse(printed)).toEqual({ status: "ok", mode: "live" });
});

test("only the queues' users have the SDK's middleware, and none looks for ~/.aws", () => {
  expect(holders(/middlewareStack/)).toEqual(["projector", "delivery", "sweeper"]);
  expect(holders(/com\.amazonaws\.(dynamodb|secretsmanager)/)).toEqual([]);
  expect(holders(/AWS_SHARED_CREDENTIALS_FILE/)).toEqual([]);
});

test("a check or a spend loads no other route, and nothing of selling or projecting", () => {
  const sourcesOf = (bundle: string): string[] => JSON.parse(readFileSync(`${bundle}.map`, "utf8")).sources;
  const OTHER_CODE = /lib\/(\w+\/selling|pipeline\/project|features\/(sync|operations|audit)|api\/route-table)|ipaddr/;
  expect(sourcesOf(bundleOf("api")).filter((source) => OTHER_CODE.test(source))).toEqual([]);
  expect(sourcesOf("dist/lambdas/api/any-route.cjs").filter((source) => OTHER_CODE.test(source))).not.toEqual([]);
});
