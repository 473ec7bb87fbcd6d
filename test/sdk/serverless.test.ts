// Hooks where no process remembers anything: each event meets a new, empty store.
import { createMemoryGuapStore } from "billhook/sdk";
import { scrambled, seeded } from "billhook/testing";
import { expect, test } from "vitest";
import { TRANSITION_HOOKS } from "../../lib/sdk/receiver/transitions.ts";
import { DAY, MINUTE, owned } from "../support/billhook.ts";
import { setUpProcesses } from "./support.ts";

async function setUpServerless() {
  const world = await setUpProcesses();
  const calls = [];
  const hooks = Object.fromEntries(
    [...TRANSITION_HOOKS, "onPurchase", "onPurchaseOwnerChange"].map((name) => [
      name,
      (context) => calls.push({ name, ...context }),
    ]),
  );
  async function post(events, more = {}) {
    const statuses = [];
    for (const event of events) {
      statuses.push(await world.process({ store: createMemoryGuapStore(), hooks, ...more }).post(event));
    }
    return statuses;
  }
  /** Delivers what has happened since the last call, and gives the hooks that it called. */
  async function called() {
    await post(await world.emitted("subscription.updated"));
    world.s.wait();
    return calls.splice(0).map(({ name, customerId }) => `${name} ${customerId}`);
  }
  const assign = (stripeId, customerId) => world.billhook.api("POST", "/v1/ownership", { stripeId, customerId });
  return { ...world, calls, post, called, assign };
}

test("a trial, its conversion, a renewal, a failed payment and its recovery", async () => {
  const { s, cus, called } = await setUpServerless();
  const subscription = s.subscribe(cus, "price_starter", { ...owned("acme"), status: "trialing" });
  expect(await called()).toEqual(["onTrialStart acme"]);
  s.update(subscription, { status: "active" });
  expect(await called()).toEqual(["onSubscribe acme"]);
  for (const change of [owned("acme", { renewed: "1" }), { status: "past_due" }, { status: "active" }]) {
    s.update(subscription, change);
    expect(await called()).toEqual([]);
  }
  s.switchPlan(subscription, "price_pro");
  expect(await called()).toEqual(["onPlanChange acme"]);
  s.cancel(subscription);
  expect(await called()).toEqual(["onCancel acme"]);
});

test("a suspension that only time causes, and its end", async () => {
  const { billhook, s, cus, called } = await setUpServerless();
  const subscription = s.subscribe(cus, "price_pro", owned("acme"));
  s.wait();
  s.update(subscription, { status: "past_due" });
  expect(await called()).toEqual(["onSubscribe acme"]);
  await billhook.skip(31 * DAY);
  expect(await called()).toEqual(["onSuspend acme"]);
  s.update(subscription, { status: "unpaid" });
  expect(await called()).toEqual([]);
  s.update(subscription, { status: "active" });
  expect(await called()).toEqual(["onSubscribe acme"]);
});

test("a trial that lapses is never a subscriber", async () => {
  const { s, cus, called } = await setUpServerless();
  const subscription = s.subscribe(cus, "price_pro", { ...owned("acme"), status: "trialing" });
  s.wait();
  s.update(subscription, { status: "paused" });
  expect(await called()).toEqual(["onTrialStart acme", "onSuspend acme"]);
});

test("a move tells of the former owner, and an ended subscription does not end again", async () => {
  const { s, cus, called, assign } = await setUpServerless();
  const subscription = s.subscribe(cus, "price_pro", owned("acme"));
  await called();
  await assign(subscription.id, "globex");
  expect(await called()).toEqual(["onOwnerChange globex", "onSubscribe globex"]);
  s.cancel(subscription);
  await called();
  await assign(subscription.id, null);
  expect(await called()).toEqual(["onOwnerChange acme"]);
});

test("whoever claims a guest's purchase is told, with whose it was", async () => {
  const { s, emitted, post, calls, assign } = await setUpServerless();
  const session = s.checkout(null, { metadata: { productKey: "credits-1000" } });
  await post(await emitted());
  await assign(session.id, "acme");
  s.refund(session, 100);
  await post(await emitted());
  expect(calls).toMatchObject([
    { name: "onPurchase", customerId: session.id },
    { name: "onPurchaseOwnerChange", customerId: "acme", previousCustomerId: session.id },
  ]);
});

test("a purchase's late move is left out once it has moved back", async () => {
  const { billhook, s, cus, emitted, post, calls, assign } = await setUpServerless();
  const session = s.checkout(cus, owned("acme", { productKey: "credits-1000" }));
  await emitted();
  await assign(session.id, "globex");
  await assign(session.id, null);
  const moves = await emitted("purchase.updated");
  await billhook.advance(MINUTE);
  await post(moves.toReversed());
  expect(calls).toMatchObject([{ customerId: "acme", previousCustomerId: "globex" }]);
});

test("state that is sent again calls no hook, and an event with no previous goes by the store", async () => {
  const { s, cus, emitted, post, calls } = await setUpServerless();
  const subscription = s.subscribe(cus, "price_pro", owned("acme"));
  s.wait();
  s.update(subscription, { cancel_at_period_end: true });
  const events = await emitted("subscription.updated");
  await post(events.map((event) => ({ ...event, data: { ...event.data, previous: event.data.subscription } })));
  expect(calls).toEqual([]);

  const released = events.map((event) => ({ ...event, data: { subscription: event.data.subscription } }));
  await post(released, { store: createMemoryGuapStore() });
  expect(calls.map(({ name }) => name)).toEqual(["onSubscribe"]);
});

test("a retry is not acknowledged while billhook cannot say whether its hook still holds", async () => {
  const { billhook, app, s, cus, emitted, post, calls } = await setUpServerless();
  s.subscribe(cus, "price_pro", owned("acme"));
  const events = await emitted("subscription.updated");
  await billhook.advance(MINUTE);
  const fetch = () => Promise.reject(new Error("unreachable"));
  expect(await post(events, { fetch, maxRetries: 0, webhook: { secret: app.signingSecret } })).toEqual([500]);
  expect(calls).toEqual([]);
});

/** What an app keeps that follows the hooks alone: the plan of each customer who has access. */
function follow(plans, { name, customerId, previous, subscription }) {
  if (name === "onTrialStart" || name === "onSubscribe") plans[customerId] = subscription.planKey;
  if (name === "onPlanChange" && plans[customerId]) plans[customerId] = subscription.planKey;
  if (name === "onSuspend" || name === "onCancel") delete plans[customerId];
  if (name === "onOwnerChange") delete plans[previous.customerId];
  return plans;
}

test.each(Array.from({ length: 20 }, (_, seed) => seed))(
  "with any events late and repeated, the app agrees (%i)",
  async (seed) => {
    const { billhook, s, cus, emitted, post, calls, assign } = await setUpServerless();
    const random = seeded(seed);
    const pick = (choices) => choices[Math.floor(random() * choices.length)];
    const subscription = s.subscribe(cus, "price_pro", { ...owned("acme"), status: pick(["trialing", "active"]) });
    const steps = [
      () => s.update(subscription, { status: pick(["active", "active", "past_due", "unpaid", "trialing"]) }),
      () => s.switchPlan(subscription, pick(["price_pro", "price_starter"])),
      () => assign(subscription.id, pick(["acme", "globex"])),
    ];
    const retries = [];
    for (let step = 0; step < 8; step++) {
      await billhook.advance(MINUTE);
      if (step === 5 && random() < 0.3) s.cancel(subscription);
      else await pick(subscription.status === "canceled" ? steps.slice(-1) : steps)();
      for (const event of await emitted("subscription.updated")) {
        // A failed attempt is retried. So is one that worked, if its answer is lost.
        const fate = pick(["delivered", "failed", "answer lost"]);
        if (fate !== "failed") await post([event]);
        if (fate !== "delivered") retries.push(event);
      }
    }
    await billhook.advance(MINUTE);
    await post(scrambled(retries, random));

    const expected = {};
    for (const customerId of ["acme", "globex"]) {
      const [held] = (await billhook.api("GET", `/v1/subscriptions?customerId=${customerId}`)).body.subscriptions;
      if (held && !["unpaid", "canceled"].includes(held.status)) expected[customerId] = held.planKey;
    }
    expect(calls.reduce(follow, {})).toEqual(expected);
  },
);
