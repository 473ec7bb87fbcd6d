// Every test of the bundles runs under the template's roles. These show that the check has teeth.
import { Policy } from "aws-cdk-lib/aws-iam";
import { expect, test } from "vitest";
import { owned } from "../support/billhook.ts";
import { deploy } from "./deployment.ts";
import { allows } from "./harness/iam.ts";

const without = (statements, action: string) =>
  statements
    .map((statement) => ({ ...statement, Action: [statement.Action].flat().filter((each) => each !== action) }))
    .filter(({ Action }) => Action.length);

const {
  cloud,
  stripe: s,
  api,
  send,
  receiver,
} = await deploy({
  expectsDenials: true,
  extend({ functions }, stack) {
    const policy = functions.delivery.role.node.findAll().find((each) => each instanceof Policy);
    const Statement = without(stack.resolve(policy.document).Statement, "iam:PassRole");
    policy.node.defaultChild.addPropertyOverride("PolicyDocument.Statement", Statement);
  },
});
const { recorder, iam } = cloud;

test("a template without iam:PassRole cannot schedule a retry", async () => {
  const app = await receiver(["customer.updated"]);
  app.status = 500;
  s.subscribe(s.customer(), "price_pro", owned("org_1"));
  await send();
  expect(recorder.calls.filter(({ denied }) => denied.length)).toMatchObject([
    { role: cloud.function("delivery").role, operation: "CreateSchedule", denied: [{ action: "iam:PassRole" }] },
  ]);
  expect(recorder.invocations.flatMap(({ error }) => error ?? [])).toEqual([
    expect.stringContaining("Scheduler CreateSchedule failed (AccessDeniedException)"),
  ]);
});

test("taking any action that was used out of its role denies the call that used it", async () => {
  await api("GET", "/v1/events");
  await cloud.sweep();
  const allowed = recorder.calls.filter(({ denied }) => !denied.length);
  const used = new Map(allowed.flatMap(({ role, needs }) => needs.map((need) => [role + need.action, { role, need }])));
  expect(new Set([...used.values()].map(({ role }) => role)).size).toBe(5);
  for (const [name, { role, need }] of used) {
    expect(await allows(iam.statements[role], need), name).toBe(true);
    expect(await allows(without(iam.statements[role], need.action), need), name).toBe(false);
  }
});

test("no grant that was used reaches another deployment's resources", async () => {
  const used = new Map(
    recorder.calls.flatMap(({ role, needs }) => needs.map((need) => [role + need.action, { role, need }])),
  );
  for (const [name, { role, need }] of used) {
    const resource = need.resource.replace(/Billhook/, "Other");
    expect(await allows(iam.statements[role], { ...need, resource }), name).toBe(false);
  }
});

test("ingest may not write outside the ledger", async () => {
  const { role, needs } = recorder.calls.find(
    (call) => call.role === cloud.function("ingest").role && call.request.Item,
  );
  const elsewhere = { ...needs[0], context: { "dynamodb:LeadingKeys": ["setting#keys"] } };
  expect(await iam.denied(role, [...needs, elsewhere])).toEqual([elsewhere]);
});
