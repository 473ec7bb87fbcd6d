// The package as a user gets it: installed into an empty folder, from a tarball and from a git URL.

import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { beforeAll, describe, expect, inject, it } from "vitest";
import { startProgram } from "./serving.ts";
import { offlineEnv, pinned, ROOT, run, scratchFolder } from "./support.ts";

const scratch = scratchFolder();

async function runDemo(cwd) {
  const dev = await startProgram(cwd, ["npx", "billhook", "dev", "--demo", "--port", "0"], /Still serving/);
  await dev.stop();
  return dev.output();
}

const APP = `
import { defineBilling } from "billhook";
import { createGuapocadoClient } from "billhook/sdk";
import { startBillhook } from "billhook/testing";

const config = defineBilling({ entitlements: { sso: { type: "feature" } }, products: [{ key: "pro", entitlements: { sso: true } }] });
const billhook = await startBillhook({ config });
billhook.stripe.subscribe(billhook.stripe.customer(), { id: "price_1", lookup_key: "pro" }, { metadata: { customerId: "org" } });
await billhook.send();
const billing = createGuapocadoClient<typeof config>({ apiUrl: billhook.url, apiKey: billhook.serverKey, customerId: "org" });
console.log(await billing.has("sso"));
// @ts-expect-error
export const typo = () => billing.has("soo");
await billhook.close();
`;

describe.each([
  ["a tarball", inject("tarball")],
  ["a git URL", `git+${pathToFileURL(ROOT)}`],
])("installed from %s", (name, source) => {
  const folder = join(scratch, name.replaceAll(" ", "-"));

  beforeAll(async () => {
    mkdirSync(folder);
    writeFileSync(join(folder, "package.json"), "{}");
    await run(folder, ["npm", "install", source]);
  });

  it("brings no CDK", () => {
    expect(
      ["billhook", "aws-cdk-lib", "constructs"].filter((each) => existsSync(join(folder, "node_modules", each))),
    ).toEqual(["billhook"]);
  });

  it("runs the main job with no config, and with the one that init writes", async () => {
    expect(await runDemo(folder)).toContain("app got purchase.completed, signature verified");
    await run(folder, ["npx", "billhook", "init"]);
    expect(await runDemo(folder)).toMatch(/sso\/has\S* → true/);
  });

  async function synthesize() {
    await run(
      folder,
      ["node_modules/.bin/cdk", "synth", "--quiet", "--no-notices", "--no-lookups"],
      offlineEnv(scratch),
    );
    return Object.values(JSON.parse(readFileSync(join(folder, "cdk.out/billhook-test.template.json"))).Resources);
  }

  it("synthesizes, with its prebuilt bundles", async () => {
    await run(folder, [
      "npm",
      "install",
      "--save-dev",
      ...pinned("aws-cdk", "aws-cdk-lib", "constructs", "typescript", "@types/node"),
    ]);
    const functions = (await synthesize()).filter(({ Type }) => Type === "AWS::Lambda::Function");
    const bundled = functions.filter(({ Metadata }) =>
      existsSync(join(folder, "cdk.out", Metadata["aws:asset:path"], "index.cjs")),
    );
    expect(bundled).toHaveLength(5);
  });

  it("adopts the table that cdk.json names, and makes no empty one", async () => {
    const cdkJson = join(folder, "cdk.json");
    const tableStreamArn = "arn:aws:dynamodb:eu-west-1:123456789012:table/restored/stream/2030-01-01T00:00:00.000";
    const context = { "billhook-test": { tableStreamArn } };
    writeFileSync(cdkJson, JSON.stringify({ ...JSON.parse(readFileSync(cdkJson)), context }));
    const resources = await synthesize();
    expect(resources.filter(({ Type }) => Type === "AWS::DynamoDB::Table")).toEqual([]);
    expect(resources.map(({ Properties }) => Properties?.EventSourceArn)).toContain(tableStreamArn);
  });

  it("has types and code for each entry point", async () => {
    writeFileSync(join(folder, "app.mts"), APP);
    writeFileSync(
      join(folder, "stack.mts"),
      'import type { BillhookProps } from "billhook/cdk";\nexport const props: BillhookProps = { mode: "live" };',
    );
    await run(folder, [
      "npx",
      "tsc",
      "--strict",
      "--skipLibCheck",
      "--module",
      "nodenext",
      "--types",
      "node",
      "app.mts",
      "stack.mts",
    ]);
    expect(await run(folder, ["node", "app.mjs"])).toContain("true");
  });
});
