// One customer's whole life, from a Stripe account that has none of the products.
import { expect } from "vitest";
import type { Merchant } from "./merchant.ts";

export const FREE = { sso: false, exports: false, seats: 1 };
export const STARTER = { ...FREE, seats: 3 };
export const PRO = { ...FREE, sso: true, seats: 10 };
const team = (seats: number) => ({ sso: true, exports: true, seats });

/** Where access is checked without `eventually`, no event has been delivered since the call. */
export async function journey({ stripe, key, push, newBuyer, eventually }: Merchant, { onPage }: { onPage: boolean }) {
  expect([await push(), await push()]).toEqual([12, 0]);
  const { billing, buy, wait, access, invoiced } = await newBuyer("ada");
  const current = () => billing.subscription.current();
  expect(await access()).toEqual(FREE);

  // A trial, which becomes a paid month.
  await buy("starter", { trialDays: 14, onPage });
  await eventually(async () => expect(await current()).toMatchObject({ planKey: key("starter"), status: "trialing" }));
  expect([await access(), await invoiced()]).toEqual([STARTER, []]);
  await wait(20);
  await eventually(async () => expect(await current()).toMatchObject({ status: "active" }));

  // An upgrade costs what its preview said.
  const upgrade = await billing.subscription.preview(key("team"), { quantity: 4 });
  expect(upgrade).toMatchObject({ when: "now", renewal: { amount: 8000 } });
  expect(await access()).toEqual(STARTER);
  await billing.subscription.change(key("team"), { quantity: 4, prorationDate: upgrade.prorationDate });
  expect([await access(), await invoiced()]).toEqual([team(4), [900, upgrade.amountDue]]);

  // More seats.
  const seats = await billing.subscription.preview(key("team"), { quantity: 6 });
  await billing.subscription.change(key("team"), { quantity: 6 });
  expect([await access(), await invoiced()]).toEqual([team(6), [900, upgrade.amountDue, seats.amountDue]]);

  // A downgrade waits for the period's end.
  const { scheduledChange, currentPeriodEnd } = await billing.subscription.change(key("pro"));
  expect(scheduledChange).toMatchObject({ planKey: key("pro"), effectiveAt: currentPeriodEnd });
  expect(await access()).toEqual(team(6));
  await wait(30);
  await eventually(async () => expect(await current()).toMatchObject({ planKey: key("pro"), scheduledChange: null }));
  expect([await access(), (await invoiced()).slice(3)]).toEqual([PRO, [3000]]);

  // 2,001 calls of overage are three started units. The period closes with the subscription.
  const { balance } = await billing.usage.configure("api-calls", { overageEnabled: true });
  await billing.usage.consume("api-calls", balance + 2001);
  expect(await billing.subscription.cancel()).toMatchObject({ cancelAtPeriodEnd: true });
  expect(await access()).toEqual(PRO);
  const { id } = await billing.subscription.cancel({ when: "now" });
  expect(await access()).toEqual(FREE);
  const billed = [{ overage: 2001, invoice: { status: "invoiced", amount: 450 } }];
  await eventually(async () => expect(await billing.usage.periods("api-calls")).toMatchObject(billed));
  expect((await invoiced()).slice(3)).toEqual([3000, 450]);

  // Between 5 and 8 days of the month are used, by the months' lengths.
  const refund = await billing.subscription.refund(id, { idempotencyKey: "goodbye" });
  expect(refund.amount).toBeGreaterThan(2100);
  expect(refund.amount).toBeLessThan(2600);
  expect(await billing.subscription.refund(id, { idempotencyKey: "goodbye" })).toMatchObject({ id: refund.id });
  const made = await stripe.refunds.list({ payment_intent: refund.stripePaymentIntentId });
  expect(made.data).toMatchObject([{ id: refund.stripeRefundId, amount: refund.amount }]);
  await eventually(async () => {
    const refunded = (await billing.invoices.list()).find((invoice) => invoice.id === refund.invoiceId);
    expect(refunded).toMatchObject({ amountPaid: 3000, amountRefunded: refund.amount });
  });
  expect(await access()).toEqual(FREE);
}
