// What the deployed system does when a receiver or AWS fails, and what it then tells CloudWatch.
import { expect, test } from "vitest";
import { putEntry } from "../../lib/engine/ledger.ts";
import { GRACE_MS } from "../../lib/pipeline/sweeper/cursors.ts";
import { metricsOfAlarm, metricsOfLine, metricsOfWidget, widgetsOf } from "../stack/watched-metrics.ts";
import { owned } from "../support/billhook.ts";
import { deploy, eventually, WEBHOOK_SECRET } from "./deployment.ts";
import { errorResponse, rpc } from "./harness/wire.ts";

const { cloud, stripe: s, api, post, send, has, receiver } = await deploy({ secrets: {} });
const { recorder, template, endpoint, wire } = cloud;

const subscribe = (customerId: string) => s.subscribe(s.customer(), "price_pro", owned(customerId));
const isBy = (name: string, call) => call.role === cloud.function(name).role && call.invocationId;
const DENIED = errorResponse(400, "AccessDeniedException");

test("until the signing secret is pasted in, Stripe is told to try again", async () => {
  subscribe("org_early");
  const [event] = s.take();
  expect(await post(event)).toMatchObject({ status: 503, body: { error: expect.stringContaining("stripe connect") } });
  const SecretId = template.output("StripeSecretArn");
  await wire.ask(rpc("secretsmanager", "PutSecretValue", { SecretId, SecretString: WEBHOOK_SECRET }));
  await eventually(async () => expect(await post(event)).toMatchObject({ status: 200 }));
});

test("a receiver that is down gets five attempts through the scheduler, and one more on a replay", async () => {
  const app = await receiver(["customer.updated"]);
  app.status = 503;
  subscribe("org_down");
  await send();
  const failed = async () => (await api("GET", `/v1/deliveries?status=failed&endpointId=${app.id}`)).body.deliveries;
  await eventually(async () => expect(await failed()).toHaveLength(1));
  expect(recorder.calls.filter(({ operation }) => operation === "CreateSchedule")).toHaveLength(4);
  expect(app.deliveries).toHaveLength(5);
  app.status = 200;
  await api("POST", "/v1/deliveries/replay", { endpointId: app.id });
  await eventually(async () => expect([app.deliveries.length, await failed()]).toEqual([6, []]));
});

test("a put whose answer is lost is acknowledged, and projected once", async () => {
  const app = await receiver(["subscription.updated"]);
  endpoint.intercept = async (call, forward) => {
    if (!isBy("ingest", call) || call.operation !== "PutItem") return;
    endpoint.intercept = undefined;
    await forward();
    return errorResponse(500, "InternalServerError");
  };
  subscribe("org_lost_answer");
  await send();
  expect([endpoint.intercept, app.deliveries.length]).toEqual([undefined, 1]);
});

test("while the table refuses, Stripe and apps get 503", async () => {
  endpoint.intercept = (call) => (call.service === "dynamodb" && call.invocationId ? DENIED : undefined);
  subscribe("org_refused");
  expect(await post(s.take()[0])).toMatchObject({ status: 503 });
  expect(await api("GET", "/v1/entitlements/sso/has?customerId=a")).toMatchObject({ status: 503 });
});

test("a batch whose messages could not be queued comes again, and is delivered once", async () => {
  const app = await receiver(["subscription.updated"]);
  endpoint.intercept = (call) => {
    if (call.operation !== "SendMessageBatch") return;
    endpoint.intercept = undefined;
    return DENIED;
  };
  subscribe("org_requeued");
  await send();
  expect(recorder.invocations.filter(({ result }) => result?.batchItemFailures?.length)).toHaveLength(1);
  expect(app.deliveries).toHaveLength(1);
});

test("an entry that the stream gives up on is a dead letter, and the sweeper projects it", async () => {
  const app = await receiver(["subscription.updated"]);
  endpoint.intercept = (call) => (isBy("projector", call) ? DENIED : undefined);
  subscribe("org_swept");
  const [event] = s.take();
  await cloud.store.write([putEntry({ id: event.id, type: event.type, event, receivedAt: Date.now() - 2 * GRACE_MS })]);
  await cloud.stream.poll();
  await cloud.idle();
  const QueueUrl = template.attributesOf(template.idsOf("AWS::SQS::Queue").find((id) => /DeadLetters/.test(id))).Ref;
  expect((await wire.ask(rpc("sqs", "ReceiveMessage", { QueueUrl }))).Messages).toHaveLength(1);
  expect(await has("org_swept")).toBe(false);

  endpoint.intercept = undefined;
  await cloud.sweep();
  await cloud.idle();
  expect([await has("org_swept"), app.deliveries.length]).toEqual([true, 1]);
});

test("an event that cannot be read is listed as failed", async () => {
  const { id } = s.emit("customer.subscription.updated", { id: "sub_odd", object: "subscription", items: 7 });
  await send();
  expect((await api("GET", `/v1/events/${id}`)).body.event.status).toBe("failed");
  const [logged] = recorder.logs.filter(({ text }) => text.includes('"what":"fault"'));
  expect(JSON.parse(logged.text)).toMatchObject({ entryId: id });
  expect(JSON.parse(logged.text).stack).toContainEqual(
    expect.stringMatching(/^lib\/billing\/stripe\/[\w-]+\.ts:\d+:\d+$/),
  );
});

test("a call that DynamoDB finds malformed fails its entry, and is a 500 that logs our source lines", async () => {
  const malformed = errorResponse(400, "ValidationException");
  endpoint.intercept = (call) =>
    JSON.stringify(call.request).includes("customer#org_malformed") ? malformed : undefined;
  subscribe("org_malformed");
  const [event] = s.take();
  await send([event]);
  expect((await api("GET", `/v1/events/${event.id}`)).body.event.status).toBe("failed");

  expect((await api("GET", "/v1/entitlements/sso/has?customerId=org_malformed")).status).toBe(500);
  const { text } = recorder.logs.findLast((line) => line.text.includes("InvalidCallError"));
  expect(JSON.parse(text).stack[0]).toMatch(/^lib\/aws\/calls\.ts:\d+:\d+$/);
});

test("by now the bundles have emitted every metric of billhook's that a widget or an alarm watches", () => {
  const watched = [
    ...widgetsOf(template.rawPropertiesOf(template.idsOf("AWS::CloudWatch::Dashboard")[0])).flatMap(metricsOfWidget),
    ...template.idsOf("AWS::CloudWatch::Alarm").flatMap((id) => metricsOfAlarm(template.rawPropertiesOf(id))),
  ].filter(({ namespace }) => !namespace.startsWith("AWS/"));
  const distinct = (metrics) => new Set(metrics.map((metric) => JSON.stringify(metric)));
  expect(distinct(recorder.logs.flatMap(({ text }) => metricsOfLine(text)))).toEqual(distinct(watched));
});

test("and their log says which receiver failed and how, with no secret, address or customer", () => {
  const log = recorder.logs.map(({ text }) => text).join("");
  expect(log).toMatch(/"receiverId":"whe_\w+".*"error":"HTTP 503"/);
  expect(log).not.toMatch(/whsec_|sk_guap|127\.0\.0\.1|org_|@/);
});
