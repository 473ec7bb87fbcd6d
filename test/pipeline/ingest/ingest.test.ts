import { randomBytes } from "node:crypto";
import { stripeSignature } from "billhook/testing";
import { describe, expect, test } from "vitest";
import { UnavailableError } from "../../../lib/engine/store/errors.ts";
import { ingest } from "../../../lib/pipeline/ingest/ingest.ts";
import { accessOf, FREE, labels, owned, PRO, read, setUp } from "../../support/billhook.ts";

const MIB = 1024 * 1024;

async function start() {
  const made = await setUp();
  const { billhook, s, cus } = made;
  const { context } = billhook.system;
  const now = Math.floor(billhook.clock.now() / 1000);
  const sign = (body, at = now, secret = billhook.webhookSecret) => stripeSignature(body, secret, at);
  async function post(body, signature = sign(body)) {
    const headers = signature ? { "stripe-signature": signature } : {};
    const response = await fetch(`${billhook.url}/webhooks/stripe`, { method: "POST", headers, body });
    const { error } = await response.json();
    await billhook.settle();
    return { status: response.status, error };
  }
  s.subscribe(cus, "price_pro", owned("user_1"));
  const [event] = s.take();
  const stored = () => context.store.query({ pk: `entry#${event.id}`, limit: 100 });
  const statusOf = async (id = event.id) => (await read(billhook, `/v1/events/${id}`)).event;
  return { ...made, context, now, sign, post, event, body: JSON.stringify(event), stored, statusOf };
}

/** Fills an event up to an exact size, with text that does not compress. */
function padded(event, bytes: number) {
  const withText = (description: string) =>
    JSON.stringify({ ...event, data: { object: { ...event.data.object, description } } });
  const room = bytes - Buffer.byteLength(withText(""));
  return withText(randomBytes(room).toString("base64").slice(0, room));
}

const refusal = (status: number, cause: RegExp) => ({ status, error: expect.stringMatching(cause) });

describe("a signed event", () => {
  test("has its effects once, however many copies race", async () => {
    const { billhook, app, post, body, statusOf } = await start();
    const answers = await Promise.all([body, body, body, `${body}\n`].map((copy) => post(copy)));
    expect(answers.map(({ status }) => status)).toEqual([200, 200, 200, 200]);
    expect(await statusOf()).toMatchObject({ status: "completed", error: null });
    expect(await accessOf(billhook, "user_1")).toEqual(PRO);
    expect(labels(app.deliveries.map(({ event }) => event))).toEqual([
      "customer.updated",
      "subscription.updated",
      "entitlements.updated(subscription.updated)",
    ]);
  });

  test("may be signed with any live secret, among other signatures", async () => {
    const { context, now, sign, post, body } = await start();
    await context.secrets.storeStripeSecrets({ webhookSecrets: ["whsec_new", "whsec_old"] });
    expect((await post(body, sign(body, now, "whsec_old"))).status).toBe(200);
    expect((await post(body, `${sign(body, now, "whsec_new")},v1=${"0".repeat(64)},v0=x`)).status).toBe(200);
  });

  test("is taken when its secret is newer than the cached ones", async () => {
    const { billhook, context, sign, body } = await start();
    const secrets = {
      stripeWebhookSecrets: async (options) => [options?.fresh ? billhook.webhookSecret : "whsec_old"],
    };
    expect((await ingest({ ...context, secrets }, Buffer.from(body), sign(body))).status).toBe(200);
  });

  test.each([
    ["of a type that does not matter", { type: "payout.paid" }, /does not bear/, []],
    ["of the other mode", { livemode: true }, /live event/, ["foreign_event"]],
    ["of a connected account", { account: "acct_1" }, /connected account/, ["foreign_event"]],
  ])("%s is kept as ignored", async (_, fields, reason, attention) => {
    const { billhook, app, post, event, statusOf } = await start();
    expect((await post(JSON.stringify({ ...event, ...fields }))).status).toBe(200);
    expect(await statusOf()).toMatchObject({ status: "ignored", error: expect.stringMatching(reason) });
    expect((await read(billhook, "/v1/attention")).items.map(({ kind }) => kind)).toEqual(attention);
    expect(await accessOf(billhook, "user_1")).toEqual(FREE);
    expect(app.deliveries).toEqual([]);
  });

  test("that cannot be read fails, and holds up no other", async () => {
    const { billhook, event, statusOf } = await start();
    const unreadable = { ...event, id: "evt_unreadable", data: { object: { ...event.data.object, items: 7 } } };
    await billhook.send([unreadable, event], { atOnce: true });
    expect(await statusOf("evt_unreadable")).toMatchObject({ status: "failed", error: expect.stringMatching(/items/) });
    expect(await accessOf(billhook, "user_1")).toEqual(PRO);
  });
});

test("Stripe's ping is answered 200 if it is signed, and is not stored", async () => {
  const { context, post } = await start();
  const ping = JSON.stringify({ id: "evt_ping", object: "v2.core.event", type: "v2.core.event_destination.ping" });

  expect((await post(ping)).status).toBe(200);
  expect((await post(ping, "t=1,v1=0")).status).toBe(400);
  expect(await context.store.query({ pk: "entry#evt_ping", limit: 1 })).toEqual([]);
});

describe("refusals", () => {
  test("a bad signature is a 400 that names the cause, and nothing is stored or logged of the body", async () => {
    const { billhook, now, sign, post, body, stored } = await start();
    expect(await post(body, null)).toEqual(refusal(400, /header is missing/));
    expect(await post(body, "nonsense")).toEqual(refusal(400, /no t and v1/));
    expect(await post(body, sign(body, now, "whsec_other"))).toEqual(refusal(400, /matches no signing secret/));
    expect(await post(`${body} `, sign(body))).toEqual(refusal(400, /matches no signing secret/));
    expect(await post(body, sign(body, now - 301))).toEqual(refusal(400, /older than 300 s/));
    expect(await stored()).toEqual([]);
    expect(JSON.stringify(billhook.reports)).not.toMatch(/user_1|whsec/);
    expect((await post(body, sign(body, now - 300))).status).toBe(200);
  });

  test("a signed body that is no event is a 400 that says why", async () => {
    const { post, event } = await start();
    const nested = `{"id":"evt_1","type":"a","data":{"object":{"a":${"[".repeat(100_000)}${"]".repeat(100_000)}}}}`;
    expect(await post("")).toEqual(refusal(400, /empty/));
    expect(await post("{")).toEqual(refusal(400, /not JSON/));
    expect(await post(nested)).toEqual(refusal(400, /nests deeper/));
    expect(await post('{"id":"evt_1","object":"v2.core.event"}')).toEqual(refusal(400, /snapshot events/));
    for (const body of [null, [], { ...event, id: 7 }, { ...event, id: "e".repeat(256) }, { ...event, data: {} }]) {
      expect(await post(JSON.stringify(body))).toEqual(refusal(400, /not a Stripe event/));
    }
  });

  test("with no secret set, Stripe is told to come again", async () => {
    const { context, post, body } = await start();
    await context.secrets.storeStripeSecrets({ webhookSecrets: [] });
    expect(await post(body)).toEqual(refusal(503, /billhook stripe connect/));
  });

  test.each([
    ["store", "write"],
    ["secrets", "stripeWebhookSecrets"],
  ])("with the %s out of reach, Stripe is told to come again", async (port, method) => {
    const { context, sign, body } = await start();
    const broken = { ...context, [port]: { [method]: () => Promise.reject(new UnavailableError("down")) } };
    expect((await ingest(broken, Buffer.from(body), sign(body))).status).toBe(503);
  });
});

describe("a large event", () => {
  test("of 4 MiB is projected, and one byte more is a 413", async () => {
    const { billhook, post, event, stored } = await start();
    expect(await post(padded(event, 4 * MIB + 1))).toEqual(refusal(413, /4 MiB/));
    expect(await stored()).toEqual([]);
    expect((await post(padded(event, 4 * MIB))).status).toBe(200);
    expect(await accessOf(billhook, "user_1")).toEqual(PRO);
  });

  test.each(["", "x"])("keeps characters that are cut in two between its parts (%#)", async (shift) => {
    const { app, s, post } = await start();
    const name = shift + "😀".repeat(70_000);
    s.customer({ name, ...owned("user_2") }, "customer.created");
    await post(JSON.stringify(s.take()[0]));
    expect(app.events()[0].data.customer.name === name).toBe(true);
  });

  test("that is repeated leaves what is stored alone", async () => {
    const { post, event, stored, statusOf } = await start();
    const unreadable = { ...event, data: { object: { ...event.data.object, items: 7 } } };
    const body = padded(unreadable, MIB / 2);
    await post(body);
    expect((await statusOf()).status).toBe("failed");
    const keys = async () => (await stored()).map(({ sk, version, expiresAt }) => ({ sk, version, expiresAt }));
    const before = await keys();
    expect(before.filter(({ expiresAt }) => expiresAt)).toEqual([]);
    expect((await post(body)).status).toBe(200);
    expect((await post(`${body} `)).status).toBe(200);
    expect(await keys()).toEqual(before);
  });
});
