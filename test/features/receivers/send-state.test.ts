import { expect, test } from "vitest";
import { eraseCustomer } from "../../../lib/features/erasure/erase.ts";
import { credits, labels, MINUTE, owned, read, setUp } from "../../support/billhook.ts";
import { cliFor } from "../../support/cli.ts";
import { withMail } from "../../support/reacting.ts";

const snapshotOf = ({ data }) => data.customer ?? data.subscription ?? data.purchase ?? data.invoice ?? data.dispute;

/** What an app holds that keeps the newest snapshot of each object. */
const copyOf = (app) =>
  new Map(
    app
      .events()
      .flatMap((event) => snapshotOf(event) ?? [])
      .map((one) => [one.id, one]),
  );

/** One customer with every kind of object, and more of them than one commit takes. */
async function withHistory() {
  const world = await setUp({ config: withMail() });
  const { billhook, s, cus } = world;
  const subscription = s.subscribe(cus, "price_pro", owned("org"));
  const invoices = Array.from({ length: 17 }, () => s.invoice(cus, subscription));
  for (const invoice of invoices) {
    s.finalize(invoice);
    s.payByCard(invoice);
  }
  s.dispute(invoices[0]);
  s.dispute(s.checkout(cus, credits("org")));
  s.subscribe(s.customer(), "price_starter", owned("other"));
  await billhook.send();
  await billhook.advance(1000);
  return { ...world, cli: cliFor(billhook) };
}

test("a new receiver ends with the copy of one that heard everything, and nobody else hears anything", async () => {
  const { billhook, app, cli } = await withHistory();
  const before = [app.deliveries.length, billhook.mail.length];
  const fresh = await billhook.receiver();
  expect(await cli("receivers", "send-state", fresh.id)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("The state of 2 customers is on its way"),
  });
  await billhook.advance(10 * MINUTE);

  expect(copyOf(fresh)).toEqual(copyOf(app));
  expect(fresh.deliveries, "each object once, and each customer's access").toHaveLength(copyOf(app).size + 2);
  expect([...new Set(labels(fresh.events()))].sort()).toEqual([
    "customer.updated",
    "dispute.updated",
    "entitlements.updated(access.changed)",
    "invoice.updated",
    "purchase.updated",
    "subscription.updated",
  ]);
  expect([app.deliveries.length, billhook.mail.length]).toEqual(before);
});

test("one customer's state goes to every receiver, by its filter, as new events that outrank the old", async () => {
  const { billhook, app } = await withHistory();
  const narrow = await billhook.receiver({ events: ["subscription.updated", "purchase.completed"] });
  const [heard, mailed] = [app.events().length, billhook.mail.length];
  const { status, body } = await billhook.api("POST", "/v1/customers/send-state", { customerId: "other" });
  await billhook.settle();
  expect([status, body.endpointIds]).toEqual([202, [app.id, narrow.id]]);
  const types = ["customer.updated", "subscription.updated", "entitlements.updated"];
  expect((await read(billhook, `/v1/events/${body.taskId}`)).event.emitted).toEqual(types);
  expect([app.events().length - heard, billhook.mail.length]).toEqual([3, mailed]);

  const [{ createdAt, data }, ...more] = narrow.events();
  expect([data.subscription.customerId, data.previous, more]).toEqual(["other", data.subscription, []]);
  const [first] = app.events().filter((event) => event.data.subscription?.id === data.subscription.id);
  expect(createdAt > first.createdAt).toBe(true);
});

test("many customers are sent a page at a time, through a restart, and asking again starts over", async () => {
  const { billhook, s } = await setUp();
  for (let n = 0; n < 170; n++) s.customer(owned(`org_${n}`), "customer.created");
  await billhook.send(s.take(), { atOnce: true });
  await billhook.advance(1000);
  const fresh = await billhook.receiver({ events: ["customer.updated"] });
  const path = `/v1/webhook-endpoints/${fresh.id}/send-state`;
  expect(await read(billhook, path)).toEqual({ sending: null });
  for (const _ of [1, 2]) await billhook.api("POST", path).then(() => billhook.settle());
  expect((await read(billhook, path)).sending).toMatchObject({ customers: 80, finishedAt: null });
  await billhook.restart();
  await billhook.advance(MINUTE);
  expect((await read(billhook, path)).sending).toMatchObject({ customers: 170, finishedAt: expect.any(String) });
  expect([copyOf(fresh).size, fresh.deliveries.length]).toEqual([170, 170 + 80]);
});

test("an erased customer's details are not sent", async () => {
  const { billhook } = await withHistory();
  await eraseCustomer(billhook.system.context, "org");
  await billhook.settle();
  const fresh = await billhook.receiver();
  await billhook.api("POST", "/v1/customers/send-state", { customerId: "org", endpointId: fresh.id });
  await billhook.settle();
  expect(copyOf(fresh).get("org")).toMatchObject({ name: null, email: null });
  expect(JSON.stringify(fresh.events())).not.toMatch(/zoe@|Zoë/);
});

test("what cannot be sent is refused with its cause", async () => {
  const { billhook, app } = await withHistory();
  const mail = (await read(billhook, "/v1/webhook-endpoints")).endpoints.find(({ kind }) => kind === "mail");
  for (const [path, body, status, cause] of [
    ["customers", { customerId: "nobody" }, 404, /no such customer/],
    ["customers", { customerId: "org", endpointId: "whe_unknown" }, 404, /no such receiver/],
    [`webhook-endpoints/${mail.id}`, {}, 409, /takes none of the events/],
    [`webhook-endpoints/${app.id}`, { customerId: "org" }, 400, /customerId/],
  ]) {
    const answer = await billhook.api("POST", `/v1/${path}/send-state`, body);
    expect(answer).toMatchObject({ status, body: { error: expect.stringMatching(cause) } });
  }
});

test("a Stripe customer that stood in for the app's id, and lost everything to it, is not sent", async () => {
  const { billhook, s } = await setUp();
  const standIn = s.customer({}, "customer.created");
  s.subscribe(standIn, "price_pro");
  await billhook.send();
  await billhook.api("POST", "/v1/ownership", { stripeId: standIn.id, customerId: "org" });
  await billhook.advance(MINUTE);
  const fresh = await billhook.receiver();
  await billhook.api("POST", `/v1/webhook-endpoints/${fresh.id}/send-state`);
  await billhook.advance(MINUTE);
  const about = fresh.events().map(({ data }) => data.customer?.id ?? data.subscription?.customerId ?? data.customerId);
  expect(about).toEqual(["org", "org", "org"]);
});
