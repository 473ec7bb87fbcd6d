import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Stack } from "aws-cdk-lib";
import { Table } from "aws-cdk-lib/aws-dynamodb";
import { Role, ServicePrincipal } from "aws-cdk-lib/aws-iam";
import { Billhook } from "billhook/cdk";
import { expect, test } from "vitest";
import { parseConfig } from "../../lib/billing/config/parse.ts";
import { settingsOf } from "../../lib/stack/settings.ts";
import { config } from "../support/config.ts";
import { newApp, synthApp, synthOf } from "./synth.ts";

const newStack = () => new Stack(newApp(), "shop");
const create = (props, stack = newStack()) => new Billhook(stack, "Billhook", { mode: "test", config, ...props });
const forwarding = (url: string) => ({ ...config, webhooks: { forwarding: [{ key: "app", url }] } });

test("two deployments in one stack each ship their own settings, from an object or a file", () => {
  const stack = newStack();
  new Billhook(stack, "One", { mode: "live", config: forwarding("https://app.example.com/hook") });
  new Billhook(stack, "Two", { mode: "test", config: "billing.config.ts" });
  const { artifact, one } = synthOf(stack);
  const read = (...path) => JSON.parse(readFileSync(join(artifact.assembly.directory, ...path), "utf8"));
  const settingsOf = (name: string) => {
    const asset = read("shop.assets.json").files[one("Lambda::Function", name).Code.S3Key.replace(".zip", "")];
    return read(asset.source.path, "settings.json");
  };
  const catalogue = parseConfig(forwarding("https://app.example.com/hook"));
  expect(settingsOf("Oneprojector")).toEqual({ mode: "live", catalogue, destinations: [] });
  expect(settingsOf("Twoprojector")).toMatchObject({
    mode: "test",
    catalogue: { defaultProduct: "free", receivers: [] },
  });
});

test("a config that is a function gives each mode its own receiver, as a prop or from a file", () => {
  const file = join(newApp().outdir, "billing.config.ts");
  writeFileSync(
    file,
    `import { defineBilling } from "billhook";
    export default defineBilling((mode) => ({
      ...${JSON.stringify(config)},
      webhooks: { forwarding: [{ key: "app", url: "https://" + mode + ".example.com/hook" }] },
    }));`,
  );
  for (const source of [file, (mode) => forwarding(`https://${mode}.example.com/hook`)]) {
    const urls = ["test", "live"].map((mode) => settingsOf({ mode, config: source }).catalogue.receivers[0].url);
    expect(urls).toEqual(["https://test.example.com/hook", "https://live.example.com/hook"]);
  }
});

test("an app's role may invoke the API function, and nothing else", () => {
  const stack = newStack();
  const role = new Role(stack, "App", { assumedBy: new ServicePrincipal("ecs-tasks.amazonaws.com") });
  const billhook = create({}, stack);
  billhook.grantInvokeApi(role);
  expect(synthOf(stack).one("IAM::Policy", "AppDefaultPolicy").PolicyDocument.Statement).toEqual([
    { Action: "lambda:InvokeFunction", Effect: "Allow", Resource: stack.resolve(billhook.functions.api.functionArn) },
  ]);
});

test("the optional props reach the template", () => {
  const stack = newStack();
  const throttle = { rateLimit: 5, burstLimit: 6 };
  create({ throttle, deliveryConcurrency: 7, logRetention: 14, alarmEmail: "ops@example.com" }, stack);
  const { one } = synthOf(stack);
  expect(one("ApiGatewayV2::Stage").DefaultRouteSettings).toEqual({ ThrottlingRateLimit: 5, ThrottlingBurstLimit: 6 });
  expect(one("Lambda::EventSourceMapping", "deliveryFunction").ScalingConfig).toEqual({ MaximumConcurrency: 7 });
  expect(one("Logs::LogGroup").RetentionInDays).toBe(14);
  expect(one("SNS::Subscription")).toMatchObject({ Protocol: "email", Endpoint: "ops@example.com" });
});

test.each([
  [{ config: forwarding("http://app.example.com/hook") }, /"app" in webhooks.forwarding must use HTTPS/],
  [{ config: forwarding("https://localhost/hook") }, /private, loopback or link-local/],
  [{ config: { ...config, defaultProduct: "gone" } }, /defaultProduct/],
  [{ config: "nowhere.json" }, /nowhere.json does not exist/],
  [{ config: forwarding(`https://${newStack().urlSuffix}/hook`) }, /only a deploy resolves/],
  [{ throttle: { rateLimit: 10 } }, /burstLimit above 0/],
  [{ mode: "prod", alarmEmail: "ops" }, /mode must be "test" or "live", not "prod"\n.*alarmEmail/],
])("synth refuses bad props by name (%#)", (props, problem) => {
  expect(() => create(props)).toThrow(problem);
});

test("synth refuses a table without its stream", () => {
  const stack = newStack();
  expect(() => create({ table: Table.fromTableName(stack, "Old", "old") }, stack)).toThrow("tableStreamArn");
  expect(() => synthApp({ tableStreamArn: "old" })).toThrow("tableStreamArn must look like");
});

test("the built construct finds its bundles from any folder", () => {
  const { outdir } = newApp();
  const script = `
    const { App, Stack } = await import(${JSON.stringify(join(process.cwd(), "node_modules/aws-cdk-lib/index.js"))});
    const { Billhook } = await import(${JSON.stringify(join(process.cwd(), "dist/cdk.js"))});
    const stack = new Stack(new App({ outdir: "out", autoSynth: false }), "shop");
    console.log(Object.keys(new Billhook(stack, "Billhook", ${JSON.stringify({ mode: "test", config })}).functions).join());`;
  const printed = execFileSync(process.execPath, ["--input-type=module", "-e", script], {
    cwd: outdir,
    encoding: "utf8",
  });
  expect(printed.trim()).toBe("ingest,api,projector,delivery,sweeper");
});
