import { startBillhook } from "billhook/testing";
import { expect, onTestFinished, test, vi } from "vitest";
import { createApp } from "./app.ts";
import config from "./billing.config.ts";
import { Database } from "./database.ts";

const MINUTE = 60_000;
const acme = { metadata: { customerId: "acme" } };

async function setUp() {
  const billhook = await startBillhook({ config });
  onTestFinished(() => billhook.close());
  const database = new Database();
  const welcomed = [];
  const sendWelcome = async (customerId) => void welcomed.push(customerId);
  const app = await billhook.mount((environment) =>
    createApp({ ...environment, database, sendWelcome, authenticate: () => "acme" }),
  );
  const counts = () => [database.workspaces.length, database.projects.length, welcomed.length];
  return { billhook, stripe: billhook.stripe, app, database, counts };
}

function failOnce(database) {
  const log = vi.spyOn(console, "error").mockImplementation(() => {});
  onTestFinished(() => log.mockRestore());
  return vi.spyOn(database, "ensureProject").mockRejectedValueOnce(new Error("The database is down"));
}

test("reports open with the subscription and close with it", async () => {
  const { billhook, stripe, app } = await setUp();
  expect((await app.fetch("/reports")).status).toBe(402);

  const subscription = stripe.subscribe(stripe.customer(), "price_team", acme);
  await billhook.send();
  expect((await app.fetch("/reports")).status).toBe(200);

  stripe.cancel(subscription);
  await billhook.send();
  expect((await app.fetch("/reports")).status).toBe(402);
});

test("each render takes one credit, however often it is asked for", async () => {
  const { billhook, stripe, app } = await setUp();
  stripe.checkout(stripe.customer(), { metadata: { customerId: "acme", productKey: "render-pack" } });
  await billhook.send();

  const render = async (id) => (await app.fetch(`/renders/${id}`, { method: "PUT" })).json();
  expect(await render("a")).toEqual({ rendersLeft: 1 });
  expect(await render("a")).toEqual({ rendersLeft: 1 });
  expect(await render("b")).toEqual({ rendersLeft: 0 });
  expect(await render("c")).toEqual({ error: "Buy a render pack first" });
});

test("repeats from Stripe and from billhook make one workspace", async () => {
  const { billhook, stripe, app, counts } = await setUp();
  const customer = stripe.customer();
  stripe.subscriptionCheckout(customer, stripe.subscribe(customer, "price_team", acme), acme);
  const events = stripe.take();

  await billhook.send([...events, ...events], { atOnce: true });
  await billhook.send(events);
  expect(new Set(await app.redeliver())).toEqual(new Set([200]));

  expect(counts()).toEqual([1, 1, 1]);
});

test("a hook that fails halfway is finished by the retry", async () => {
  const { billhook, stripe, database, counts } = await setUp();
  failOnce(database);

  stripe.subscribe(stripe.customer(), "price_team", acme);
  await billhook.send();
  expect(counts()).toEqual([1, 0, 0]);

  await billhook.advance(MINUTE);
  expect(counts()).toEqual([1, 1, 1]);
});

test("copies of an unfinished event that arrive at once finish it once", async () => {
  const { billhook, stripe, app, database, counts } = await setUp();
  // The step is slow the second time, so that the copies overlap.
  failOnce(database).mockImplementationOnce(async (...values) => {
    await new Promise((resolve) => setTimeout(resolve, 50));
    await Database.prototype.ensureProject.apply(database, values);
  });
  stripe.subscribe(stripe.customer(), "price_team", acme);
  await billhook.send();

  await app.redeliver({ copies: 5 });
  await billhook.advance(MINUTE);

  expect(counts()).toEqual([1, 1, 1]);
});
