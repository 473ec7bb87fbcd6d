import { expect, it } from "vitest";
import { DAY, read } from "../../support/billhook.ts";
import { bought, isRefund } from "./refunding.ts";
import { HOUR, openShop } from "./shop.ts";

it.each([
  ["purchases", "pack", "full", 4600],
  ["subscriptions", "starter", "prorated", 200],
])("a refund of %s allows for one in the Dashboard whose event has not come", async (things, key, mode, amount) => {
  const { billhook, stripe, buy } = await openShop({ stripeApi: { webhooks: false } });
  await buy(key);
  await billhook.skip(10 * DAY);
  await stripe.client().refunds.create({ payment_intent: stripe.all("payment_intent")[0].id, amount: 400 });
  const [{ id }] = (await read(billhook, `/v1/${things}?customerId=ada`))[things];
  const { body } = await billhook.api("POST", `/v1/${things}/${id}/refunds`, { idempotencyKey: "k", mode });
  expect(body.refund).toMatchObject({ status: "succeeded", amount });
});

it("a refund that Stripe refused leaves attention once another has been made", async () => {
  const { billhook, stripe, refund, refunded, attention } = await bought("purchases", "pack");
  stripe.before = (request) => (isRefund(request) ? 503 : undefined);
  await refund();
  stripe.before = (request) => (isRefund(request) ? 400 : undefined);
  await billhook.skip(HOUR);
  expect(await attention()).toMatchObject([{ kind: "refund_unfinished" }]);
  stripe.before = () => undefined;
  await refund({ idempotencyKey: "second" });
  expect([refunded(), await attention()]).toEqual([[5000], []]);
});
