import { expect, it } from "vitest";
import { putTask } from "../../../lib/engine/ledger.ts";
import { accessOf, credits, FREE, labels, owned, PRO, setUp } from "../../support/billhook.ts";
import { config } from "../../support/config.ts";

async function backfill(billhook, objects, readAt) {
  const cause = { source: { provider: "stripe" }, quiet: true };
  for (const object of structuredClone(objects)) {
    const task = { kind: "import", objectType: object.object, object, readAt, isBackfill: true };
    await billhook.system.context.store.write([putTask(task, billhook.clock.now(), cause)]);
  }
  await billhook.settle();
}

it("a read loses to an event of its own second, and beats one of the second before", async () => {
  const { billhook, s, cus } = await setUp();
  const sub = s.subscribe(cus, "price_pro", owned("org"));
  const running = structuredClone(sub);
  s.cancel(sub);
  await billhook.send();
  await backfill(billhook, [running], s.now);
  expect(await accessOf(billhook, "org")).toEqual(FREE);
  await backfill(billhook, [running], s.now + 1);
  expect(await accessOf(billhook, "org")).toEqual(PRO);
});

it("a backfill is silent, until the events that it overtook arrive", async () => {
  const { billhook, app, s, cus } = await setUp({ config: { ...config, notices: {} } });
  const sub = s.subscribe(cus, "price_pro", owned("org"));
  const invoice = s.invoice(cus, sub);
  s.pay(invoice);
  const session = s.checkout(cus, credits("org"));
  s.wait();
  await backfill(billhook, [sub, invoice, session], s.now);
  expect([app.events(), await accessOf(billhook, "org")]).toEqual([[], PRO]);
  await billhook.send();
  expect(labels(app.events())).toEqual([
    "subscription.updated",
    "entitlements.updated(subscription.updated)",
    "invoice.updated",
    "notice.created(receipt)",
    "purchase.completed",
    "entitlements.updated(purchase.completed)",
  ]);
  expect((await accessOf(billhook, "org")).calls).toBe(11_000);
});

it("a later event that changes nothing sends nothing about a backfilled subscription", async () => {
  const { billhook, app, s, cus } = await setUp();
  const sub = s.subscribe(cus, "price_pro", owned("org"));
  s.take();
  await backfill(billhook, [sub], s.now);
  s.update(sub, { description: "not projected" });
  await billhook.send();
  expect(app.events()).toEqual([]);
});
