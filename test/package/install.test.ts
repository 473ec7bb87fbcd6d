// The package as a user gets it: installed into an empty folder, from a tarball and from a git URL.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, it } from "vitest";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const scratch = mkdtempSync(join(tmpdir(), "billhook-package-"));
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

const inherited = Object.entries(process.env).filter(([name]) => !/^(AWS|STRIPE|BILLHOOK)_/.test(name));
const env = { ...Object.fromEntries(inherited), npm_config_prefer_offline: "true", npm_config_audit: "false" };

/** With no credentials to find, the CDK's command calls nothing. */
const offline = {
  PATH: process.env.PATH,
  HOME: scratch,
  AWS_EC2_METADATA_DISABLED: "true",
  AWS_REGION: "us-east-1",
  CDK_DISABLE_CLI_TELEMETRY: "true",
  CDK_DISABLE_VERSION_CHECK: "1",
};

async function run(cwd, [program, ...args], environment = env) {
  const { stdout } = await promisify(execFile)(program, args, { cwd, env: environment }).catch((error) => {
    throw new Error(`${error.message}\n${error.stdout}`);
  });
  return stdout;
}

/** The versions that the checkout is tested with. */
const pinned = (...names) =>
  names.map((name) => `${name}@${JSON.parse(readFileSync(join(ROOT, "node_modules", name, "package.json"))).version}`);

async function runDemo(cwd) {
  const child = spawn("npx", ["billhook", "dev", "--demo", "--port", "0"], { cwd, env, detached: true });
  let output = "";
  child.stderr.on("data", (chunk) => (output += chunk));
  await new Promise((resolve) => {
    child.on("close", resolve).stdout.on("data", (chunk) => {
      output += chunk;
      if (output.includes("Still serving")) resolve();
    });
  });
  if (child.exitCode === null) {
    process.kill(-child.pid, "SIGTERM");
    await once(child, "close");
  }
  return output;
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
  [
    "a tarball",
    async () => join(scratch, (await run(ROOT, ["npm", "pack", "--silent", "--pack-destination", scratch])).trim()),
  ],
  ["a git URL", async () => `git+${pathToFileURL(ROOT)}`],
])("installed from %s", (name, source) => {
  const folder = join(scratch, name.replaceAll(" ", "-"));

  beforeAll(async () => {
    mkdirSync(folder);
    writeFileSync(join(folder, "package.json"), "{}");
    await run(folder, ["npm", "install", await source()]);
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
    await run(folder, ["node_modules/.bin/cdk", "synth", "--quiet", "--no-notices", "--no-lookups"], offline);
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
