// The packed package from CommonJS, and its manual as it is installed.
import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { beforeAll, expect, inject, test } from "vitest";
import { relativeLinksOf } from "../support/markdown.ts";
import { offlineEnv, pinned, ROOT, run, scratchFolder } from "./support.ts";

const folder = scratchFolder();
const tarball = inject("tarball");
const write = (name: string, text: string) => writeFileSync(join(folder, name), text);

beforeAll(async () => {
  write("package.json", "{}");
  // TypeScript 5 is the last to have node10 resolution.
  const tools = ["jest@30.5.2", "typescript@5.9.3", ...pinned("aws-cdk-lib", "constructs", "@types/node")];
  await run(folder, ["npm", "install", tarball, ...tools]);
  await run(folder, ["npx", "billhook", "init"]);
});

test("publint and attw find no problem", async () => {
  expect(await run(ROOT, ["npx", "publint", "--strict", tarball])).toContain("All good");
  expect(await run(ROOT, ["npx", "attw", "--no-definitely-typed", tarball])).toContain("No problems found");
});

const TYPED = `
import type { BillhookProps } from "billhook/cdk";
import type { TestBillhook } from "billhook/testing";
import { createGuapocadoClient } from "billhook/sdk";
import config from "./billing.config";

export const props: BillhookProps = { mode: "live", config };
const billing = createGuapocadoClient<typeof config>({ apiUrl: "http://127.0.0.1", apiKey: "key" });
export const check = (billhook: TestBillhook) => billhook.settle().then(() => billing.has("sso"));
// @ts-expect-error
export const typo = () => billing.has("soo");
console.log(typeof billing.has);
`;

test.each([
  ["node16", "node16"],
  ["commonjs", "node10"],
])("CommonJS compiles and runs under --module %s --moduleResolution %s", async (module, resolution) => {
  write("typed.ts", TYPED);
  const settings = ["--module", module, "--moduleResolution", resolution, "--target", "es2022", "--outDir", resolution];
  await run(folder, ["npx", "tsc", "--strict", "--skipLibCheck", ...settings, "typed.ts"]);
  expect(await run(folder, ["node", "--no-experimental-require-module", `${resolution}/typed.js`])).toBe("function\n");
});

test("the SDK's types need no other package", async () => {
  write("only-sdk.mts", 'export * from "billhook/sdk";');
  const settings = ["--strict", "--module", "node16", "--typeRoots", "none", "--noEmit", "--listFiles"];
  const files = await run(folder, ["npx", "tsc", ...settings, "only-sdk.mts"]);
  const packages = new Set(files.match(/(?<=node_modules\/)[^/]+/g));
  expect([...packages].sort()).toEqual(["billhook", "typescript"]);
});

const JEST_TESTS = `
const { App, Stack } = require("aws-cdk-lib");
const { Template } = require("aws-cdk-lib/assertions");
const { defineBilling } = require("billhook");
const { Billhook } = require("billhook/cdk");
const { createGuapocadoClientWithLocal } = require("billhook/sdk");
const { startBillhook } = require("billhook/testing");

test("the construct reads a config file", () => {
  const stack = new Stack(new App({ outdir: "cdk.out" }), "shop");
  new Billhook(stack, "Billhook", { mode: "test" });
  Template.fromStack(stack).resourceCountIs("AWS::Lambda::Function", 5);
});

test("a subscriber is welcomed once, and has the feature", async () => {
  const config = defineBilling({
    entitlements: { sso: { type: "feature" } },
    products: [{ key: "pro", entitlements: { sso: true } }],
  });
  const billhook = await startBillhook({ config });
  try {
    const seen = [];
    const app = await billhook.mount(async ({ appUrl, ...connection }) => {
      const billing = createGuapocadoClientWithLocal({ ...connection, webhook: { publicUrl: appUrl } });
      await billing.register();
      return billing.handler({ onSubscribe: async ({ customerId }) => seen.push(await billing.has("sso", { customerId })) });
    });
    const { stripe } = billhook;
    const subscription = stripe.subscribe(stripe.customer(), { id: "price_1", lookup_key: "pro" }, { metadata: { customerId: "org" } });
    stripe.wait();
    stripe.update(subscription, { description: "Nothing that a snapshot shows" });
    await billhook.send();
    expect(seen).toEqual([true]);
    expect(app.deliveries.filter(({ event }) => event.type === "subscription.updated")).toHaveLength(1);
    expect(billhook.reports.filter((report) => report.error)).toEqual([]);
  } finally {
    await billhook.close();
  }
}, 60000);
`;

test("Jest loads every entry point with no settings", async () => {
  write("billing.test.js", JEST_TESTS);
  const printed = await run(folder, ["node_modules/.bin/jest", "--json"], offlineEnv(folder));
  expect(JSON.parse(printed)).toMatchObject({ success: true, numPassedTests: 2 });
});

test("every link of the installed manual leads to an installed file", () => {
  const installed = join(folder, "node_modules/billhook");
  const pages = readdirSync(installed, { recursive: true }).filter((path) => /^(?!node_modules).*\.md$/.test(path));
  const links = pages.flatMap((page) =>
    relativeLinksOf(readFileSync(join(installed, page), "utf8")).map((link) => ({ page, file: link.split("#")[0] })),
  );
  expect(pages).toContain("docs/sdk.md");
  expect(links.filter(({ page, file }) => !existsSync(join(installed, dirname(page), file)))).toEqual([]);
});
