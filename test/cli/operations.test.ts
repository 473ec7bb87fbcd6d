// How the CLI finds a deployment, and the commands that need none.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { loadConfig } from "../../lib/local/load-config.ts";
import { serve } from "../../lib/local/server.ts";
import { setUp } from "../support/billhook.ts";
import { runCli } from "../support/cli.ts";
import { config } from "../support/config.ts";

afterEach(() => vi.unstubAllEnvs());

function folder() {
  const directory = mkdtempSync(join(tmpdir(), "billhook-cli-"));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  return directory;
}

async function standIn(answer) {
  const server = await serve(async (request) => ({ status: 200, headers: {}, body: "", ...answer(request) }), 0);
  onTestFinished(server.close);
  return server.url;
}

const failure = (cause: RegExp) => ({ code: 1, stdout: "", stderr: expect.stringMatching(cause) });

test("a deployment is found by the environment, and flags come first", async () => {
  const { billhook } = await setUp();
  vi.stubEnv("BILLHOOK_URL", `${billhook.url}/`);
  vi.stubEnv("BILLHOOK_SERVER_KEY", billhook.serverKey);
  expect(await runCli("events")).toMatchObject({ code: 0, stdout: "No events.\n" });
  expect(await runCli("events", "--key", billhook.clientKey)).toMatchObject(
    failure(/needs a read, support or server key/),
  );
});

test("--stack reads the address from the stack's outputs, and the key from its secret", async () => {
  const { billhook } = await setUp();
  const outputs = { BillhookApiUrl1A2B: billhook.url, BillhookServerKeySecretArn3C4D: "arn:the-secret" };
  const members = Object.entries(outputs).map(
    ([key, value]) => `<member><OutputKey>${key}</OutputKey><OutputValue>${value}</OutputValue></member>`,
  );
  const aws = await standIn(({ body }) => {
    const secret = { prefix: billhook.serverKey.slice(0, 13), random: billhook.serverKey.slice(13) };
    if (String(body).includes("arn:the-secret"))
      return { body: JSON.stringify({ SecretString: JSON.stringify(secret) }) };
    const found = String(body).includes("StackName=billhook-test") ? members.join("") : "";
    const stacks = `<Stacks><member><Outputs>${found}</Outputs></member></Stacks>`;
    return {
      body: `<DescribeStacksResponse><DescribeStacksResult>${stacks}</DescribeStacksResult></DescribeStacksResponse>`,
    };
  });
  const environment = {
    ENDPOINT_URL: aws,
    ACCESS_KEY_ID: "dummy",
    SECRET_ACCESS_KEY: "dummy",
    EC2_METADATA_DISABLED: "true",
  };
  for (const [name, value] of Object.entries({ ...environment, PROFILE: undefined })) vi.stubEnv(`AWS_${name}`, value);
  vi.stubEnv("BILLHOOK_SERVER_KEY", undefined);
  const events = (stack: string) => runCli("events", "--stack", stack, "--region", "eu-west-1");
  expect(await events("billhook-test")).toMatchObject({ code: 0, stdout: "No events.\n" });
  expect(await events("website")).toMatchObject(failure(/none of billhook's outputs/));
});

test("a mistake names its remedy, and the key goes nowhere else", async () => {
  vi.stubEnv("BILLHOOK_SERVER_KEY", undefined);
  let followed = false;
  const elsewhere = await standIn(() => {
    followed = true;
  });
  const redirecting = await standIn(() => ({ status: 307, headers: { location: elsewhere } }));
  const gone = await serve(async () => undefined, 0);
  await gone.close();
  for (const [words, cause] of [
    [["--url", redirecting, "--key", "sk_x"], /answered 307, and not as billhook does/],
    [["--url", gone.url, "--key", "sk_x"], /cannot be reached \(ECONNREFUSED\)/],
    [["--url", "127.0.0.1:4242", "--key", "sk_x"], /must start with https/],
    [["--url", elsewhere], /Set BILLHOOK_SERVER_KEY/],
    [["--url", elsewhere, "--key", "sk_\nx"], /Copy it again/],
    [["--url", elsewhere, "--data", "."], /only one of/],
    [["--data", folder()], /No billhook dev is running/],
    [["--limit", "0"], /whole number/],
  ]) {
    expect(await runCli("events", ...words)).toMatchObject(failure(cause));
  }
  expect(followed).toBe(false);
});

test("a read outlasts a short outage, but a change is never sent twice", async () => {
  const statuses = [503, 429, 200, 503, 200];
  const headers = { "content-type": "application/json" };
  const url = await standIn(() => ({ status: statuses.shift(), headers, body: '{"keys":[],"error":"Busy"}' }));
  expect((await runCli("keys", "--url", url, "--key", "sk_x")).code).toBe(0);
  expect(await runCli("keys", "create", "a", "--url", url, "--key", "sk_x")).toMatchObject(failure(/Busy/));
});

test("dev prints its declared receivers, serves the console, and is found with no flags while it runs", async () => {
  const [cwd, url] = [folder(), await standIn(() => ({}))];
  const declaring = { ...config, webhooks: { forwarding: [{ key: "app", url }] } };
  writeFileSync(join(cwd, "billing.config.json"), JSON.stringify(declaring));
  const options = { cwd, env: {}, encoding: "utf8", stdio: "pipe" } as const;
  const cli = (...words: string[]) => execFileSync(process.execPath, [resolve("dist/cli.js"), ...words], options);
  const dev = spawn(process.execPath, [resolve("dist/cli.js"), "dev", "--port", "0"], options);
  onTestFinished(() => void dev.kill());
  const banner = String((await once(dev.stdout, "data"))[0]);

  const [, id, secret] = /is (whe_\w+)\n +signed with (\w+)/.exec(banner);
  expect(cli("receivers", "secret", id)).toBe(`${secret}\n`);
  const [, page, token] = /Console +(\S+)#token=(\w+)/.exec(banner);
  const answer = await fetch(`${page}api/v1/webhook-endpoints`, { headers: { "x-billhook-console": token } });
  expect((await answer.json()).endpoints).toMatchObject([{ id }]);
  expect((await fetch(`${page}app.js`)).status).toBe(200);

  dev.kill("SIGKILL");
  await once(dev, "exit");
  expect(() => cli("receivers")).toThrow(/No billhook dev is running/);
});

test("in an empty folder dev runs on the starter config, whose products the demo buys", async () => {
  const words = [resolve("dist/cli.js"), "dev", "--demo", "--port", "0"];
  const cwd = folder();
  const dev = spawn(process.execPath, words, { cwd, env: {} });
  onTestFinished(() => void dev.kill());
  let log = "";
  dev.stdout.on("data", (text) => {
    log += text;
    if (log.includes("Still serving") && !dev.killed) dev.kill();
  });
  expect(await once(dev, "exit")).toEqual([0, null]);
  expect(log).toMatch(/Config +a starter.+billhook init/);
  expect(log).toMatch(/sso\/has\S+ → true[\s\S]+"balance":10800/);
  expect(readFileSync(join(cwd, ".billhook/demo/.gitignore"), "utf8")).toBe("*\n");
});

test("init writes a config and a CDK app that synthesizes", async () => {
  const cwd = folder();
  await runCli("init", cwd);
  expect(loadConfig(join(cwd, "billing.config.ts"))).toMatchObject({ autoReplay: true, defaultProduct: "free" });
  mkdirSync(join(cwd, "node_modules"));
  symlinkSync(resolve("."), join(cwd, "node_modules/billhook"));
  symlinkSync(resolve("node_modules/aws-cdk-lib"), join(cwd, "node_modules/aws-cdk-lib"));
  const [, app] = JSON.parse(readFileSync(join(cwd, "cdk.json"), "utf8")).app.split(" ");
  execFileSync(process.execPath, [app], { cwd, env: { CDK_OUTDIR: "cdk.out" }, stdio: "pipe" });
  expect(readFileSync(join(cwd, "cdk.out/billhook-test.template.json"), "utf8")).toContain("AWS::Lambda::Function");
});

test("init overwrites nothing, and does not shadow a JSON config", async () => {
  const cwd = folder();
  const mine = ["billing.config.json", "cdk.json"];
  for (const name of mine) writeFileSync(join(cwd, name), "mine");
  const result = await runCli("init", cwd, "--json");
  expect(result.json()).toEqual({ kept: mine, written: ["billhook.app.mjs"] });
  expect((await runCli("init", cwd, "--json")).json().written).toEqual([]);
  expect(mine.map((name) => readFileSync(join(cwd, name), "utf8"))).toEqual(["mine", "mine"]);
});

test("--version is the package's", async () => {
  const { version } = JSON.parse(readFileSync("package.json", "utf8"));
  expect(await runCli("--version")).toMatchObject({ code: 0, stdout: `${version}\n` });
});
