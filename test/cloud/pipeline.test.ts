// The main job, through the built bundles.
import { createHmac, randomBytes } from "node:crypto";
import { scrambled, seeded } from "billhook/testing";
import { expect, test } from "vitest";
import { credits, labels, owned } from "../support/billhook.ts";
import { deploy, eventually } from "./deployment.ts";

const { cloud, stripe: s, api, post, send, has, receiver, callsOf } = await deploy();
const { recorder } = cloud;
const app = await receiver();

const eventsOf = (customerId: string) =>
  app.deliveries.filter(({ raw }) => raw.includes(JSON.stringify(customerId))).map(({ event }) => event);
const invocationsOf = (name: string) =>
  recorder.invocations.filter((each) => each.function === cloud.function(name).id);

test("a webhook becomes access and signed events", async () => {
  s.subscribe(s.customer(), "price_pro", owned("org_first"));
  await send();
  expect(await has("org_first")).toBe(true);
  expect(labels(eventsOf("org_first"))).toEqual([
    "customer.updated",
    "subscription.updated",
    "entitlements.updated(subscription.updated)",
  ]);
  for (const { raw, headers } of app.deliveries) {
    const [, t, v1] = /^t=(\d+),v1=(\w+)$/.exec(headers["guapocado-signature"]);
    expect(v1).toBe(createHmac("sha256", app.signingSecret).update(`${t}.${raw}`).digest("hex"));
  }
});

test.each([
  ["application/json", false],
  ["application/octet-stream", true],
])("a body sent as %s is verified over its exact bytes", async (type, isBase64Encoded) => {
  const customerId = `zoë/😀?#% ${type}`;
  s.subscribe(s.customer(), "price_pro", owned(customerId));
  const [event] = s.take();
  expect(await post(event, { type, secret: "whsec_other" })).toMatchObject({ status: 400 });
  expect(await post(event, { type })).toEqual({ status: 200, body: { received: true } });
  expect(invocationsOf("ingest").at(-1).event).toMatchObject({ isBase64Encoded });
  await cloud.idle();
  expect(await has(customerId)).toBe(true);
});

test("a path that the gateway has decoded is not decoded again", async () => {
  expect(await api("GET", "/v1/entitlements/ss%256F/has?customerId=a")).toMatchObject({ status: 404 });
  expect(await api("GET", "/v1/entitlements/ss%6F/has?customerId=a")).toEqual({ status: 200, body: false });
});

test("a shuffled history with repeats, in one batch, grants once", async () => {
  const session = s.checkout(s.customer(), credits("org_shuffled"));
  s.wait();
  s.refund(session, 2500);
  const events = scrambled([...s.events, ...s.take()], seeded(1));
  await cloud.stream.holding(async () => void (await Promise.all(events.map((event) => post(event)))));
  await cloud.idle();
  await cloud.idle();
  expect(invocationsOf("projector").some(({ event }) => event.Records.length >= 3)).toBe(true);
  expect((await api("GET", "/v1/usage/api-calls/balance?customerId=org_shuffled")).body.balance).toBe(600);
  expect(labels(eventsOf("org_shuffled")).filter((label) => label === "purchase.completed")).toHaveLength(1);
});

test("an event of several times an item's limit is projected", async () => {
  const description = randomBytes(2_500_000).toString("base64");
  s.subscribe(s.customer(), "price_pro", { ...owned("org_large"), description });
  await send();
  expect(await has("org_large")).toBe(true);
});

test("a warm function makes one call to acknowledge, one to check access and two to spend", async () => {
  const spend = () => api("POST", "/v1/usage/api-calls/consume", { customerId: "org_first", amount: 1 });
  // The secrets and the keys are read again now and then, which the least of a few tries leaves out.
  const fewest = async (name, work) => {
    const tries = [await callsOf(name, work), await callsOf(name, work), await callsOf(name, work)];
    return tries.sort((a, b) => a.length - b.length)[0];
  };
  expect(await fewest("ingest", () => post(s.emit("balance.available", {})))).toEqual(["PutItem"]);
  expect(await fewest("api", () => has("org_first"))).toEqual(["GetItem"]);
  await cloud.stream.holding(async () => {
    // The first two leave tasks that announce the balance.
    await spend();
    await spend();
    expect(await fewest("api", spend)).toEqual(["BatchGetItem", "UpdateItem"]);
  });
});

test("a task that is due later comes back through the wake queue", async () => {
  for (const amount of [1, 2]) {
    await api("POST", "/v1/usage/api-calls/consume", { customerId: "org_usage", amount });
    await cloud.idle();
  }
  await eventually(() => expect(eventsOf("org_usage").map(({ data }) => data.balance.balance)).toEqual([99, 97]));
  expect(invocationsOf("projector").some(({ event }) => event.Records[0].eventSource === "aws:sqs")).toBe(true);
});

test("no function crashed, and the projector was handed nothing but new entries", () => {
  expect(recorder.invocations.filter(({ error }) => error)).toEqual([]);
  const records = invocationsOf("projector").flatMap(({ event }) => event.Records.filter(({ dynamodb }) => dynamodb));
  expect(new Set(records.map(({ eventName, dynamodb }) => `${eventName} ${dynamodb.Keys.sk.S}`))).toEqual(
    new Set(["INSERT entry"]),
  );
});
