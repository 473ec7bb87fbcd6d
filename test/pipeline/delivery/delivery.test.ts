import { describe, expect, test, vi } from "vitest";
import { deliver } from "../../../lib/pipeline/delivery/deliver.ts";
import { labels, MINUTE, owned, read, SECOND } from "../../support/billhook.ts";
import { config } from "../../support/config.ts";
import { HOOK, setUpDelivery } from "../../support/delivery.ts";

/** One event is on its way to a receiver that answers 500. */
async function failing(changes = {}) {
  const made = await setUpDelivery(changes);
  const sent = vi.spyOn(made.context.queue, "send");
  const { id: endpointId } = await made.register();
  made.app.answer = () => 500;
  made.newCustomer();
  await made.billhook.send();
  const [message] = sent.mock.calls[0][0];
  return { ...made, endpointId, repeatMessage: () => deliver(made.context, message) };
}

describe("retries", () => {
  test("there are five attempts, 60, 120, 240 and 480 s apart, with the same bytes", async () => {
    const { billhook, attempts, times, deliveries } = await failing();
    await billhook.advance(60 * MINUTE);
    expect(times()).toEqual([0, 60, 180, 420, 900]);
    expect(new Set(attempts.map(({ body }) => body)).size).toBe(1);
    const [{ id }] = await deliveries("failed");
    const { delivery } = await read(billhook, `/v1/deliveries/${id}`);
    expect(delivery.attempts.map(({ statusCode }) => statusCode)).toEqual([500, 500, 500, 500, 500]);
  });

  test("a success ends them", async () => {
    const { billhook, app, times, deliveries } = await failing();
    await billhook.advance(MINUTE);
    app.answer = () => 200;
    await billhook.advance(60 * MINUTE);
    expect(times()).toEqual([0, 60, 180]);
    expect(await deliveries("delivered")).toHaveLength(1);
  });

  test("the config may give a longer schedule, which a restart keeps", async () => {
    const { billhook, times, deliveries } = await failing({
      delivery: { retrySeconds: [60, 120, 240, 480, 3600, 7200] },
    });
    await billhook.advance(30 * MINUTE);
    await billhook.restart();
    await billhook.advance(200 * MINUTE);
    expect(times()).toEqual([0, 60, 180, 420, 900, 4500, 11_700]);
    expect(await deliveries("failed")).toHaveLength(1);
  });

  test("a repeated message makes no early attempt, and no extra one", async () => {
    const { billhook, times, repeatMessage } = await failing();
    for (let minute = 0; minute < 16; minute++) {
      await repeatMessage();
      await billhook.advance(59 * SECOND);
      await repeatMessage();
      await billhook.advance(SECOND);
    }
    expect(times()).toEqual([0, 60, 180, 420, 900]);
  });

  test("a transport that throws has made a failed attempt, and its message is not logged", async () => {
    const { billhook, app, times, deliveries } = await failing();
    app.answer = () => Promise.reject(new TypeError("zoe@example.com"));
    await billhook.advance(60 * MINUTE);
    expect(times()).toHaveLength(5);
    expect(await deliveries("failed")).toHaveLength(1);
    expect(JSON.stringify(billhook.reports)).not.toContain("zoe@");
  });
});

describe("replays", () => {
  test("a replay is a new round of the same event", async () => {
    const { billhook, attempts, times, endpointId } = await failing();
    await billhook.advance(20 * MINUTE);
    await billhook.api("POST", "/v1/deliveries/replay", { endpointId });
    await billhook.advance(30 * MINUTE);
    expect(times().slice(5)).toEqual([1200, 1260, 1380, 1620, 2100]);
    expect(new Set(attempts.map(({ body }) => body)).size).toBe(1);
  });

  test.each([
    ["active", []],
    ["past_due", ["notice.created(dunning)"]],
  ])("when the subscription is now %s, a replayed dunning notice sends %j", async (status, expected) => {
    const { billhook, app, attempts, register, deliveries } = await setUpDelivery({ notices: {} });
    const { id: endpointId } = await register(HOOK, ["notice.created"]);
    const s = billhook.stripe;
    app.answer = () => 500;
    const subscription = s.subscribe(s.customer(), "price_pro", owned("user_1"));
    s.update(subscription, { status: "past_due" });
    await billhook.send();
    await billhook.advance(20 * MINUTE);
    s.wait();
    s.update(subscription, { status });
    await billhook.send();

    app.answer = () => 200;
    await billhook.api("POST", "/v1/deliveries/replay", { endpointId });
    await billhook.settle();
    expect(labels(attempts.slice(5).map(({ event }) => event))).toEqual(expected);
    expect(await deliveries("failed")).toEqual([]);
  });
});

test("a slow receiver has at most 32 attempts in flight, delays no other, and the excess loses no attempt", async () => {
  const { billhook, app, attempts, register, newCustomer, deliveries } = await setUpDelivery();
  const [slow, quick] = [await register("https://slow.example.com/"), await register()];
  const madeAt = ({ id }) => attempts.filter(({ receiver }) => receiver.id === id);
  let release: (status: number) => void;
  const released = new Promise<number>((resolve) => {
    release = resolve;
  });
  app.answer = ({ receiver }) => (receiver.id === slow.id ? released : 200);
  for (let n = 0; n < 150; n++) newCustomer(`user_${n}`);
  await Promise.all(billhook.stripe.take().map((event) => billhook.post(event)));

  await vi.waitUntil(() => madeAt(quick).length === 150, { timeout: 60_000 });
  expect(madeAt(slow).length).toBeGreaterThanOrEqual(8);
  expect(madeAt(slow).length).toBeLessThanOrEqual(32);
  release(200);
  await billhook.advance(10 * MINUTE);
  expect(new Set(madeAt(slow).map(({ event }) => event.id)).size).toBe(150);
  expect(madeAt(slow)).toHaveLength(150);
  expect(await deliveries("retrying")).toEqual([]);
});

describe("who gets an event", () => {
  const addresses = (attempts) => attempts.map(({ receiver }) => receiver.address).sort();

  test("declared receivers, by URL or by path, but not one that is left to register itself", async () => {
    const forwarding = [
      { key: "by-url", url: HOOK },
      { key: "by-path", path: "/billing" },
      { key: "other-events", path: "/invoices", events: ["invoice.updated"] },
      { key: "by-itself", path: "/later", autoRegister: false },
    ];
    const { billhook, attempts, newCustomer } = await setUpDelivery({
      webhooks: { baseUrl: "https://shop.example.com", forwarding },
    });
    newCustomer();
    await billhook.send();
    expect(addresses(attempts)).toEqual([HOOK, "https://shop.example.com/billing"]);
  });

  test("one URL once, however it came to be registered", async () => {
    const forwarding = [
      { key: "by-url", url: HOOK },
      { key: "by-path", path: "/hook" },
    ];
    const { billhook, attempts, register, newCustomer } = await setUpDelivery({
      webhooks: { baseUrl: "https://app.example.com/", forwarding },
    });
    await register("https://APP.example.com:443/hook#top");
    await register(HOOK, ["customer.updated"]);
    newCustomer();
    await billhook.send();
    await billhook.advance(10 * MINUTE);
    expect(addresses(attempts)).toEqual([HOOK]);
  });

  test.each(["app", "config"])("both URLs, when the %s moves first from one that they shared", async (first) => {
    const [old, moved] = [HOOK, `${HOOK}/v2`];
    const declaring = (url) => ({ webhooks: { forwarding: [{ key: "app", url }] } });
    const { billhook, attempts, newCustomer } = await setUpDelivery(declaring(old));
    const register = async (url) =>
      (await billhook.api("POST", "/v1/webhook-endpoints/register", { url, registrationKey: "app" })).body;
    const { id, signingSecret } = await register(old);
    const moves = {
      app: () => register(moved),
      config: () => billhook.restart({ config: { ...config, ...declaring(moved) } }),
    };
    async function reached(customerId: string) {
      await billhook.restart();
      await billhook.advance(20 * MINUTE);
      attempts.length = 0;
      newCustomer(customerId);
      await billhook.send();
      for (const { receiver } of attempts) expect(receiver.signingSecrets).toEqual([signingSecret]);
      return attempts.map(({ receiver }) => receiver.address).sort();
    }

    await moves[first]();
    expect(await reached("user_1")).toEqual([old, moved]);
    expect((await register(first === "app" ? moved : old)).id).toBe(id);
    await moves[first === "app" ? "config" : "app"]();
    expect(await reached("user_2")).toEqual([moved]);
  });

  test("not a receiver that the config has dropped", async () => {
    const { billhook, attempts, newCustomer } = await setUpDelivery({
      webhooks: { forwarding: [{ key: "app", url: HOOK }] },
    });
    await billhook.advance(10 * MINUTE);
    await billhook.restart({ config });
    newCustomer();
    await billhook.send();
    await billhook.advance(10 * MINUTE);
    expect(attempts).toEqual([]);
  });

  test("not a receiver that registers after the event was projected", async () => {
    const { billhook, attempts, register, newCustomer } = await setUpDelivery();
    newCustomer();
    await billhook.send();
    await billhook.advance(SECOND);
    await register();
    await billhook.advance(10 * MINUTE);
    expect(attempts).toEqual([]);
  });

  test("a receiver whose registration is answered while the event's commit is in the making", async () => {
    const { billhook, context, attempts, register, newCustomer } = await setUpDelivery();
    const write = context.store.write.bind(context.store);
    vi.spyOn(context.store, "write").mockImplementation(async (writes) => {
      if (writes[0].item.sk === "outcome") {
        await billhook.clock.advance(SECOND, async () => {});
        await register();
      }
      return write(writes);
    });
    newCustomer();
    await billhook.send();
    expect(addresses(attempts)).toEqual([HOOK]);
  });
});
