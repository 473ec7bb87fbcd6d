import { StripeAccount, scrambled, seeded } from "billhook/testing";
import { expect, it } from "vitest";
import { DAY, MINUTE, owned, setUp } from "../../support/billhook.ts";
import { config } from "../../support/config.ts";
import { fallBehind } from "../../support/reacting.ts";

const withNotices = { config: { ...config, notices: {} } };
const kinds = (app) => app.events().flatMap(({ data }) => data.notice?.kind ?? []);

function failedRenewal(s, wait) {
  const cus = s.customer();
  const sub = s.subscribe(cus, "price_pro", owned(s.id("org")));
  const invoice = fallBehind(s, cus, sub, wait);
  s.update(sub, { metadata: { ...sub.metadata, reminded: "yes" } });
  s.failPayment(invoice);
  s.wait(wait());
  s.pay(invoice);
  s.emit("invoice.payment_succeeded", invoice);
  s.update(sub, { status: "active" });
  s.wait(wait());
  return sub;
}

it("a failed renewal, recovery and cancellation give one notice each", async () => {
  const { billhook, app, s } = await setUp(withNotices);
  s.cancel(failedRenewal(s, () => 60));
  await billhook.send();
  expect(kinds(app)).toEqual(["dunning", "receipt", "cancellation"]);
});

it("no order or repeat doubles a notice", async () => {
  const { billhook, app } = await setUp(withNotices);
  for (let seed = 0; seed < 80; seed++) {
    const random = seeded(seed);
    const s = new StripeAccount({ random, legacy: seed % 3 === 0 });
    const sub = failedRenewal(s, () => (random() < 0.5 ? 0 : 60));
    s.cancel(sub);
    s.update(sub, { cancellation_details: { feedback: "other" } });
    app.deliveries.length = 0;
    await billhook.send(scrambled(s.events, random), { atOnce: seed % 2 === 0 });
    expect(kinds(app).sort().join(), `seed ${seed}`).toMatch(/^cancellation,(dunning,)?receipt$/);
  }
});

it("a late event does not dun a customer who has recovered", async () => {
  const { billhook, app, s } = await setUp(withNotices);
  failedRenewal(s, () => 60);
  await billhook.send(s.events.toReversed());
  expect(kinds(app)).toEqual(["receipt"]);
});

it("each entry into arrears is dunned, even if the recovery between them is missed", async () => {
  const { billhook, app, s, cus } = await setUp(withNotices);
  const sub = s.subscribe(cus, "price_pro");
  for (const status of ["past_due", "active", "past_due", "unpaid"]) {
    s.wait();
    s.update(sub, { status });
  }
  await billhook.send(s.events.toSpliced(2, 1));
  expect(kinds(app)).toEqual(["dunning", "dunning", "dunning"]);
});

it("a subscription that never ran is not mourned", async () => {
  const { billhook, app, s, cus } = await setUp(withNotices);
  s.cancel(s.subscribe(cus, "price_pro", { status: "incomplete" }));
  s.update(s.subscribe(cus, "price_pro", { status: "incomplete" }), { status: "incomplete_expired" });
  await billhook.send();
  expect(kinds(app)).toEqual([]);
});

it("a subscription older than billhook is mourned, though only its end is seen", async () => {
  const { billhook, app, s, cus } = await setUp(withNotices);
  const sub = s.subscribe(cus, "price_pro");
  s.take();
  s.wait((3 * DAY) / 1000);
  s.cancel(sub);
  await billhook.send();
  expect(kinds(app)).toEqual(["cancellation"]);
});

it("a replay skips the dunning of arrears that were paid, though the customer is behind again", async () => {
  const { billhook, s, cus } = await setUp(withNotices);
  let status = 500;
  const app = await billhook.receiver({ events: ["notice.created"], answer: () => status });
  const sub = s.subscribe(cus, "price_pro");
  for (const next of ["past_due", "active", "past_due"]) {
    s.wait();
    s.update(sub, { status: next });
  }
  await billhook.send();
  await billhook.advance(20 * MINUTE);
  const [, latest] = app.events();
  [status, app.deliveries.length] = [200, 0];
  await billhook.api("POST", "/v1/deliveries/replay", { endpointId: app.id });
  await billhook.advance(MINUTE);
  expect(app.events()).toEqual([latest]);
});

it("turning notices on sends none about the past", async () => {
  const { billhook, app, s } = await setUp();
  s.cancel(failedRenewal(s, () => 60));
  await billhook.send();
  await billhook.restart({ config: { ...withNotices.config, defaultProduct: "starter" } });
  expect(kinds(app)).toEqual([]);
});
