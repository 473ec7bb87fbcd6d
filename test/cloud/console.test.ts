// Support's work through the built CLI and bundles, which are found by their stack.

import { execFile } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { afterAll, expect, test } from "vitest";
import { serve } from "../../lib/local/server.ts";
import { button, findCustomer, newPage, openTab, outcome, submit, textOf } from "../console/browser/support.ts";
import { credits, owned } from "../support/billhook.ts";
import { BUILT_CLI, spawnProgram } from "../support/program.ts";
import { deploy, eventually } from "./deployment.ts";
import { rpc } from "./harness/wire.ts";

const { cloud, stripe: s, api, send, receiver } = await deploy();

/** The local cloud has no CloudFormation, so this tells of its stack, and passes the secret's request on. */
const aws = await serve(async ({ headers, body }) => {
  if (headers["x-amz-target"])
    return cloud.wire.send(rpc("secretsmanager", "GetSecretValue", JSON.parse(String(body))));
  const outputs = { ApiUrl: cloud.url, ServerKeySecretArn: cloud.template.output("ServerKeySecretArn") };
  const members = Object.entries(outputs).map(
    ([key, value]) => `<member><OutputKey>${key}</OutputKey><OutputValue>${value}</OutputValue></member>`,
  );
  const stacks = `<Stacks><member><Outputs>${members.join("")}</Outputs></member></Stacks>`;
  const answer = `<DescribeStacksResponse><DescribeStacksResult>${stacks}</DescribeStacksResult></DescribeStacksResponse>`;
  return { status: 200, headers: {}, body: answer };
}, 0);
const cwd = mkdtempSync(join(tmpdir(), "billhook-stack-"));
afterAll(() => aws.close().then(() => rmSync(cwd, { recursive: true })));

const env = {
  HOME: cwd,
  AWS_ENDPOINT_URL: aws.url,
  AWS_ACCESS_KEY_ID: "dummy",
  AWS_SECRET_ACCESS_KEY: "dummy",
  AWS_EC2_METADATA_DISABLED: "true",
};
const commandLine = (...words: string[]) => [BUILT_CLI, ...words, "--stack", "billhook-test", "--region", "us-east-1"];
const billhook = async (...words: string[]) =>
  (await promisify(execFile)(process.execPath, commandLine(...words), { cwd, env })).stdout;

test("console --stack finds a customer, explains them, and shows the outcome of each fix", async () => {
  const app = await receiver();
  const payer = s.customer({ name: "Ada", email: "ada@example.com", ...owned("org/ada") }, "customer.created");
  s.payByCard(s.invoice(payer, s.subscribe(payer, "price_pro")));
  s.dispute(s.checkout(payer, credits("org/ada")));
  await send();
  const served = spawnProgram(process.execPath, commandLine("console", "--port", "0"), { cwd, env });
  const [, link] = await served.printed(/(\S+#token=\w+)\n/);
  const page = await newPage();
  await page.goto(link);
  await page.getByText("billhook-test").waitFor();

  await findCustomer(page, "Ada@Example.com");
  expect(await textOf(page.locator("main"))).toMatch(/10,000 left.+Chargeback of 50.00 USD/);
  await submit(page, button(page, "Grant"), { Amount: "500", Reason: "Goodwill" });
  expect(await outcome(page)).toMatch(/^good/);
  await page.getByText("10,500 left").first().waitFor();
  await button(page, "Send their state again").click();
  expect(await outcome(page)).toMatch(/^good: .+ Taken/);
  await openTab(page, "Audit log");
  expect(await textOf(page.locator("tbody"))).toMatch(/customer.send_state.+grant.create.+Goodwill/);
  await openTab(page, "Receivers");
  app.status = 500;
  await button(page, "Send test").click();
  expect(await outcome(page)).toMatch(/^bad: .+ HTTP 500/);
  app.status = 200;
});

test("the list, the export and an erasure work there too", async () => {
  expect(await billhook("customers", "--plan", "pro", "--status", "active")).toContain("ada@example.com");
  const { files } = JSON.parse(await billhook("export", "--json"));
  expect(files.map(({ rows }) => rows)).toEqual([1, 1, 1, 1, 1, 1, 0]);
  expect(await billhook("customer", "erase", "org/ada", "--yes")).toContain("org/ada is erased");
  await eventually(async () => expect((await api("GET", "/v1/customers?q=ada")).body.customers).toEqual([]));
  expect(await billhook("audit")).not.toContain("Goodwill");
});
