import { readFileSync } from "node:fs";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { serve } from "../../lib/local/server.ts";
import { setUp } from "../support/billhook.ts";
import { runCli } from "../support/cli.ts";
import { temporaryFolder } from "../support/folder.ts";
import { reservePort } from "../support/ports.ts";

afterEach(() => vi.unstubAllEnvs());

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
  const gone = `http://127.0.0.1:${await reservePort()}`;
  for (const [words, cause] of [
    [["--url", redirecting, "--key", "sk_x"], /answered 307, and not as billhook does/],
    [["--url", gone, "--key", "sk_x"], /cannot be reached \(ECONNREFUSED\)/],
    [["--url", "127.0.0.1:4242", "--key", "sk_x"], /must start with https/],
    [["--url", elsewhere], /Set BILLHOOK_SERVER_KEY/],
    [["--url", elsewhere, "--key", "sk_\nx"], /Copy it again/],
    [["--url", elsewhere, "--data", "."], /only one of/],
    [["--data", temporaryFolder()], /No billhook dev is running/],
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

test("--version is the package's", async () => {
  const { version } = JSON.parse(readFileSync("package.json", "utf8"));
  expect(await runCli("--version")).toMatchObject({ code: 0, stdout: `${version}\n` });
});
