import { createGuapLocal, createMemoryGuapStore } from "billhook/sdk";
import { expect, onTestFinished, test, vi } from "vitest";
import { credits, MINUTE, owned, SECOND, setUp } from "../support/billhook.ts";
import { config } from "../support/config.ts";
import { gate, setUpProcesses } from "./support.ts";

const SEMANTIC = ["onSubscribe", "onCancel", "onPlanChange", "onPurchase"];
const RAW =
  "CustomerUpdated SubscriptionUpdated PurchaseCompleted PurchaseUpdated EntitlementsUpdated InvoiceUpdated UsageUpdated DisputeUpdated NoticeCreated"
    .split(" ")
    .map((name) => `on${name}`);

function recording(names: string[]) {
  const calls = [];
  const hooks = Object.fromEntries(names.map((name) => [name, (context) => calls.push({ name, ...context })]));
  return { calls, hooks, names: () => calls.map(({ name }) => name) };
}

test("a customer's history calls every hook, each with its own event", async () => {
  const { billhook, s, cus, process, emitted } = await setUpProcesses(undefined, {
    config: { ...config, notices: {} },
  });
  const { calls, hooks, names } = recording([...RAW, ...SEMANTIC, "onEvent"]);
  const { client, postAll } = process({ hooks });
  await client.customers.create({ id: "acme", metadata: { tier: 1 } });
  const subscription = s.subscribe(cus, "price_starter", owned("acme"));
  s.wait();
  s.switchPlan(subscription, "price_pro");
  s.invoice(cus, subscription);
  const purchase = s.checkout(cus, credits("acme"));
  s.refund(purchase, 100);
  s.dispute(purchase);
  s.cancel(subscription);
  await client.usage.consume("api-calls", 1);
  await billhook.settle();
  const events = await emitted();
  await postAll([...events, ...events]);

  expect(new Set(names())).toEqual(new Set(Object.keys(hooks)));
  expect(calls.filter(({ name }) => name === "onEvent").map(({ event }) => event)).toEqual(events);
  expect(new Set(calls.map(({ customerId }) => customerId))).toEqual(new Set(["acme"]));
  for (const { name, event } of calls.filter((call) => RAW.includes(call.name))) {
    expect(name.toLowerCase()).toBe(`on${event.type.replace(".", "")}`);
  }
  expect(calls[0].data.customer.metadata).toEqual({ tier: 1 });
  expect(calls.filter(({ name }) => SEMANTIC.includes(name))).toMatchObject([
    { name: "onSubscribe", previous: null, subscription: { planKey: "starter" } },
    { name: "onPlanChange", previous: { planKey: "starter" }, subscription: { planKey: "pro" } },
    { name: "onPurchase", purchase: { productKey: "credits-1000" }, grants: [{ amount: 1000 }] },
    { name: "onCancel", previous: { status: "active" } },
  ]);
  expect(await calls[0].client.has("sso", { customerId: "acme" })).toBe(false);
});

test("a hook that throws answers 500, and billhook's retry runs it alone, with the same previous", async () => {
  const { billhook, s, cus } = await setUp();
  const { calls, hooks } = recording(["onSubscriptionUpdated"]);
  const [seen, errors] = [[], []];
  const app = await billhook.mount(async ({ appUrl, ...connection }) => {
    const onError = (error, { scope }) => errors.push([scope, error.message]);
    const local = createGuapLocal({ ...connection, webhook: { publicUrl: appUrl }, hooks, onError });
    await local.register();
    return local.handler({
      onPlanChange({ previous, subscription, superseded }) {
        if (seen.push([previous.planKey, subscription.planKey, superseded]) < 5) throw new Error("down");
      },
    });
  });
  const subscription = s.subscribe(cus, "price_starter", owned("acme"));
  s.wait();
  s.switchPlan(subscription, "price_pro");
  await billhook.send();
  for (let n = 0; n < 10; n++) {
    s.wait();
    s.update(subscription, owned("acme", { n: String(n) }));
  }
  await billhook.send();
  await billhook.advance(15 * MINUTE);

  expect(seen).toEqual([false, true, true, true, true].map((superseded) => ["starter", "pro", superseded]));
  expect(calls).toHaveLength(12);
  expect(errors).toEqual(Array(4).fill(["hook", "down"]));
  expect(app.deliveries.map(({ status }) => status).filter((status) => status !== 200)).toEqual([500, 500, 500, 500]);
});

test("a process that dies at any write loses no transition, though a later event comes before the retry", async () => {
  const { billhook, s, cus, process, emitted } = await setUpProcesses();
  const subscription = s.subscribe(cus, "price_pro", owned("acme"));
  s.wait();
  s.update(subscription, { cancel_at_period_end: true });
  const [first, second] = await emitted("subscription.updated");
  let survived = false;
  for (let writesLeft = 0; !survived; writesLeft++) {
    const store = createMemoryGuapStore();
    let left = writesLeft;
    const mortal =
      (write) =>
      (...values) =>
        left-- > 0 ? write(...values) : Promise.reject(new Error("dead"));
    const { calls, hooks } = recording(["onSubscribe"]);
    const heir = process({ store, hooks });
    await heir.local.register();

    const dying = process({ store: { get: store.get, put: mortal(store.put), putIf: mortal(store.putIf) }, hooks });
    survived = (await dying.post(first)) === 200;
    await billhook.advance(MINUTE);
    expect(await heir.postAll([second, first])).toEqual([200, 200]);

    expect(new Set(calls.map(({ event }) => event.id)).size).toBe(1);
    expect(calls.at(-1).previous).toBe(null);
  }
});

test("a slow hook keeps its claim, until it counts as hung", async () => {
  const { billhook, s, cus, process, emitted } = await setUpProcesses();
  s.subscribe(cus, "price_pro", owned("acme"));
  const [event] = await emitted("subscription.updated");
  const [entered, hook] = [gate(), gate()];
  const slow = process({ hooks: { onSubscribe: () => entered.open() ?? hook.opened } });
  await slow.local.register();
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  onTestFinished(() => void vi.useRealTimers());
  const posted = slow.post(event);
  await entered.opened;
  async function pass(ms) {
    for (let passed = 0; passed < ms; passed += 10 * SECOND) {
      await billhook.advance(10 * SECOND);
      await vi.advanceTimersByTimeAsync(10 * SECOND);
    }
  }

  await pass(14 * MINUTE);
  expect(await process().post(event)).toBe(409);
  await pass(2 * MINUTE);
  expect(await process().post(event)).toBe(200);
  hook.open();
  await posted;
});

test("an abandoned subscription that expires does not cancel the paid one", async () => {
  const { s, cus, process, emitted } = await setUpProcesses();
  const { hooks, names } = recording(SEMANTIC);
  const { client, postAll } = process({ hooks });
  const paid = s.subscribe(cus, "price_pro", owned("acme"));
  s.wait();
  const abandoned = s.subscribe(cus, "price_starter", { ...owned("acme"), status: "incomplete" });
  s.wait();
  s.update(abandoned, { status: "incomplete_expired" });
  await postAll(await emitted());

  expect(names()).toEqual(["onSubscribe"]);
  expect(await client.subscription.current()).toMatchObject({ stripeSubscriptionId: paid.id, status: "active" });
  expect(await client.has("sso")).toBe(true);
});

test("an event that comes late calls its raw hook and no semantic one", async () => {
  const { s, cus, process, emitted } = await setUpProcesses();
  const { calls, hooks } = recording(["onSubscriptionUpdated", ...SEMANTIC]);
  const { local, client, postAll } = process({ hooks });
  s.cancel(s.subscribe(cus, "price_pro", owned("acme")));
  const [active, canceled] = await emitted("subscription.updated");
  await postAll([canceled, active]);

  expect(calls.map(({ name, superseded }) => [name, superseded])).toEqual([
    ["onSubscriptionUpdated", false],
    ["onCancel", false],
    ["onSubscriptionUpdated", true],
  ]);
  expect(await local.snapshot("subscription", active.data.subscription.id)).toEqual(canceled.data.subscription);
  expect((await client.subscription.current()).status).toBe("canceled");
});

test("a subscription that finds its owner late subscribes that owner, and leaves the former one", async () => {
  const { s, cus, process, emitted } = await setUpProcesses();
  const { calls, hooks } = recording(SEMANTIC);
  const { client, postAll } = process({ hooks });
  const subscription = s.subscribe(cus, "price_pro");
  await postAll(await emitted());
  expect(await client.subscription.current({ customerId: cus.id })).not.toBe(null);
  s.subscriptionCheckout(cus, subscription, { client_reference_id: "acme" });
  await postAll(await emitted("subscription.updated"));

  expect(calls.map(({ name, customerId }) => [name, customerId])).toEqual([
    ["onSubscribe", cus.id],
    ["onSubscribe", "acme"],
  ]);
  expect(await client.subscription.current({ customerId: cus.id })).toBe(null);
});
