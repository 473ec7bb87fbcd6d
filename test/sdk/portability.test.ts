import { runInNewContext } from "node:vm";
import { build } from "esbuild";
import { expect, test } from "vitest";
import { owned, setUp } from "../support/billhook.ts";
import { ROOT, typeErrors } from "../support/type-check.ts";

const WEB_GLOBALS =
  "AbortSignal Blob Request Response TextDecoder TextEncoder URLSearchParams clearInterval console crypto fetch setInterval setTimeout";

test("the SDK bundles for a browser with no dependency, and runs on web globals alone", async () => {
  const { outputFiles, metafile } = await build({
    absWorkingDir: ROOT,
    entryPoints: ["lib/sdk/index.ts"],
    platform: "browser",
    globalName: "sdk",
    bundle: true,
    minify: true,
    metafile: true,
    write: false,
  });
  const outside = Object.keys(metafile.inputs).filter((path) => !path.startsWith("lib/sdk/"));
  expect(outside.sort()).toEqual([
    "lib/api/calls.ts",
    "lib/api/http/route.ts",
    "lib/billing/catalogue/define.ts",
    "lib/billing/wire/wire.ts",
  ]);
  expect(outputFiles[0].contents.length).toBeLessThan(40_000);

  const globals = Object.fromEntries(WEB_GLOBALS.split(" ").map((name) => [name, globalThis[name]]));
  const sdk = runInNewContext(`${outputFiles[0].text}; sdk`, globals);
  const { billhook, s, cus } = await setUp();
  const seen = [];
  await billhook.mount(async ({ appUrl, ...connection }) => {
    const billing = sdk.createGuapocadoClientWithLocal({ ...connection, webhook: { publicUrl: appUrl } });
    await billing.register();
    return billing.handler({
      onSubscribe: async ({ customerId }) => seen.push(await billing.has("sso", { customerId })),
    });
  });
  s.subscribe(cus, "price_pro", owned("acme"));
  await billhook.send();
  expect(seen).toEqual([true]);
});

const PREAMBLE = `
import { DynamoDB } from "@aws-sdk/client-dynamodb";
import * as sdk from "billhook/sdk";
import { Pool } from "pg";
import type config from "../../billing.config.ts";
const options = { apiKey: "", apiUrl: "" };
const client = sdk.createGuapocadoClient<typeof config>(options);
const local = sdk.createGuapLocal<typeof config>(options);
const byMode = sdk.defineBilling((mode) => ({ entitlements: { sso: { type: "feature" } }, products: [{ key: "pro", name: mode, entitlements: {} }] }));
const urls = { successUrl: "", cancelUrl: "" };
declare const event: sdk.GuapDomainEventEnvelope;
`;

/** Each compiles as it is, and fails to with its second text in place of its first. */
const MISTAKES = [
  ['client.has("sso")', "sso", "soo"],
  ['sdk.createGuapocadoClient<typeof byMode>(options).has("sso")', "sso", "soo"],
  [
    'sdk.createGuapocadoClientWithLocal<typeof byMode>(options).checkout.create({ ...urls, productKey: "pro" })',
    '"pro"',
    '"pr"',
  ],
  ['client.limit("seats")', "seats", "sso"],
  ['client.usage.consume("api-calls", 1)', "api-calls", "seats"],
  ['client.checkout.create({ ...urls, productKey: "pro" })', '"pro"', '"pr"'],
  ['client.context({ features: ["sso"] })', "sso", "soo"],
  ['(await client.context({ usage: ["api-calls"] })).usage["api-calls"].balance', ").usage", ").limits"],
  ['local.handler({ onPurchase: ({ client, customerId }) => client.has("sso", { customerId }) })', "sso", "soo"],
  ["local.handler({ onPlanChange: ({ previous }) => previous.planKey })", "onPlanChange", "onSubscribe"],
  [
    "local.handler({ onCustomerUpdated: ({ event, customerId }) => event.data.customer.id + customerId.length })",
    "onCustomer",
    "onDispute",
  ],
  ["local.handler({ onCancel: (context: sdk.GuapCancelHookContext) => context.previous })", "onCancel", "onPurchase"],
  ['event.type === "invoice.updated" && event.data.invoice', "invoice.updated", "usage.updated"],
  ['sdk.createGuapocadoClient(options).usage.consume("anything", 1)', '"anything"', "1"],
  ["const untyped: sdk.GuapocadoClient = client", "= client", "= local"],
  ["sdk.createPostgresGuapStore({ client: new Pool() })", "Pool", "DynamoDB"],
  ['sdk.createDynamoDbGuapStore({ client: new DynamoDB(), table: "" })', "new DynamoDB", "new Pool"],
];

test("a mistyped key, or a field of another event, fails to compile", () => {
  const modules = MISTAKES.flatMap(([code, right, wrong], n) => [
    [`right-${n}.ts`, PREAMBLE + code],
    [`wrong-${n}.ts`, PREAMBLE + code.replace(right, wrong)],
  ]);
  const errors = typeErrors(Object.fromEntries(modules));
  expect(errors.filter((error) => !error.startsWith("wrong-"))).toEqual([]);
  expect(MISTAKES.filter((_, n) => !errors.some((error) => error.startsWith(`wrong-${n}.ts`)))).toEqual([]);
});
