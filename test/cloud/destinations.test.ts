// A function, a bus and mail, through the built bundles and under the template's roles.
import { Duration } from "aws-cdk-lib";
import { EventBus } from "aws-cdk-lib/aws-events";
import { Code, Function as LambdaFunction, Runtime } from "aws-cdk-lib/aws-lambda";
import { expect, test } from "vitest";
import { credits, owned } from "../support/billhook.ts";
import { FROM, fallBehind, withMail } from "../support/reacting.ts";
import { deploy, eventually } from "./deployment.ts";
import { allows } from "./harness/iam.ts";
import { rest } from "./harness/wire.ts";

const PURCHASES = ["purchase.completed"];

const {
  cloud,
  stripe: s,
  api,
  send,
} = await deploy({
  props: { mode: "test", config: withMail() },
  timeScale: 900,
  destinations: (stack) => ({
    grants: {
      events: PURCHASES,
      function: new LambdaFunction(stack, "Grants", {
        runtime: Runtime.NODEJS_24_X,
        code: Code.fromAsset("test/cloud/handler"),
        handler: "index.handler",
        timeout: Duration.seconds(10),
      }),
    },
    analytics: { events: PURCHASES, bus: new EventBus(stack, "Analytics") },
  }),
});
const { recorder, template, iam, wire } = cloud;

const callsTo = (operation: string, mention = "") =>
  recorder.calls.filter((call) => call.operation === operation && JSON.stringify(call.request).includes(mention));
const attention = async () => (await api("GET", "/v1/attention")).body.items;
const deliveryOf = async (url: string, customerId: string) =>
  (await api("GET", "/v1/deliveries?limit=100")).body.deliveries.find(
    (each) => each.url === url && each.customerId === customerId,
  );
const reaches = (status: string, url: string, customerId: string) =>
  eventually(async () => {
    const delivery = await deliveryOf(url, customerId);
    expect(delivery?.status).toBe(status);
    return delivery;
  });

await wire.ask(rest("ses", "CreateEmailIdentity", "POST", "/v2/email/identities", { EmailIdentity: "acme.example" }));

test("a purchase reaches the function and the bus", async () => {
  s.checkout(s.customer(), credits("org_first"));
  await send();
  const handled = recorder.invocations.filter((each) => each.function.startsWith("Grants"));
  expect(handled).toMatchObject([{ event: { type: "purchase.completed" }, result: "granted to org_first" }]);
  const [{ request, response }] = callsTo("PutEvents");
  expect(request.Entries).toMatchObject([{ Source: "billhook.test", DetailType: "purchase.completed" }]);
  expect([JSON.parse(request.Entries[0].Detail), response.FailedEntryCount]).toEqual([handled[0].event, 0]);
  for (const url of ["function:grants", "bus:analytics"]) await reaches("delivered", url, "org_first");
});

test("a throw is retried through the scheduler until it stands as failed, and the bus is not repeated", async () => {
  s.checkout(s.customer(), credits("org_throws"));
  await send();
  const { attempts } = await reaches("failed", "function:grants", "org_throws");
  const attempt = { error: "The function failed", response: expect.stringContaining("Cannot grant") };
  expect(attempts).toMatchObject(Array(5).fill(attempt));
  expect(callsTo("PutEvents", "org_throws")).toHaveLength(1);
});

test("an entry that the bus refuses inside a 200 is retried, and the function is not repeated", async () => {
  const body = JSON.stringify({ FailedEntryCount: 1, Entries: [{ ErrorCode: "InternalFailure" }] });
  cloud.endpoint.intercept = ({ operation }) =>
    operation === "PutEvents" && !callsTo("PutEvents", "org_refused").length
      ? { status: 200, headers: {}, body }
      : undefined;
  s.checkout(s.customer(), credits("org_refused"));
  await send();
  expect((await reaches("delivered", "bus:analytics", "org_refused")).attempts).toHaveLength(2);
  expect(callsTo("Invoke", "org_refused")).toHaveLength(1);
});

test("a failed renewal, recovery and cancellation are three mails, however often Stripe repeats them", async () => {
  const cus = s.customer();
  const sub = s.subscribe(cus, "price_pro", owned("org_mailed"));
  const invoice = fallBehind(s, cus, sub);
  const events = [...s.events];
  await send();
  s.pay(invoice);
  s.update(sub, { status: "active" });
  s.cancel(sub);
  events.push(...s.events);
  await send();
  await send(events);
  expect(callsTo("SendEmail").map(({ status, request }) => [status, request.Content.Simple.Subject.Data])).toEqual([
    [200, "[Test] Your payment to Acme is overdue"],
    [200, "[Test] Your receipt from Acme"],
    [200, "[Test] Your subscription to Acme has ended"],
  ]);
  expect(callsTo("SendEmail", invoice.hosted_invoice_url)).toHaveLength(2);
});

test("a notice with no address raises attention, which its replay clears", async () => {
  s.cancel(s.subscribe(s.customer(), "price_pro", owned("org_unknown")));
  await send();
  const { id } = await reaches("failed", FROM, "org_unknown");
  expect(await attention()).toContainEqual(expect.objectContaining({ kind: "notice_without_address", subjectId: id }));
  await api("POST", "/v1/customers", { id: "org_unknown", email: "found@example.com" });
  await api("POST", "/v1/deliveries/replay", { deliveryId: id });
  await reaches("delivered", FROM, "org_unknown");
  expect(callsTo("SendEmail", "found@example.com")).toHaveLength(1);
  expect(JSON.stringify(await attention())).not.toContain(id);
  expect(recorder.logs.map(({ text }) => text).join()).not.toMatch(/example\.com|Zoë|Cannot grant/);
});

test("the delivery role reaches no other function, bus, sender or item, and no other role reaches these", async () => {
  const { role } = cloud.function("delivery");
  const needs = recorder.calls.filter((call) => call.role === role).flatMap((call) => call.needs);
  const need = (action: string) => needs.find((each) => each.action === action);
  const elsewhere = {
    "lambda:InvokeFunction": { resource: template.attributesOf(cloud.function("api").id).Arn },
    "events:PutEvents": { resource: need("events:PutEvents").resource.replace(/[^/]+$/, "default") },
    "ses:SendEmail": { context: { "ses:FromAddress": "ceo@acme.example" } },
    "dynamodb:Query": { context: { "dynamodb:LeadingKeys": ["entry#evt_1"] } },
    "dynamodb:DeleteItem": { context: { "dynamodb:LeadingKeys": ["customer#org_first"] } },
  };
  for (const [action, change] of Object.entries(elsewhere)) {
    expect(await allows(iam.statements[role], need(action)), action).toBe(true);
    expect(await allows(iam.statements[role], { ...need(action), ...change }), action).toBe(false);
    if (action.startsWith("dynamodb")) continue;
    for (const other of Object.keys(iam.statements).filter((each) => each !== role)) {
      expect(await allows(iam.statements[other], need(action)), `${other} ${action}`).toBe(false);
    }
  }
});
