import { RESTRICTED_KEY } from "billhook/testing";
import { expect, it } from "vitest";
import { bills } from "../../../lib/features/selling/overage/bills.ts";
import { commitRequest } from "../../../lib/pipeline/projector/commit.ts";
import { DAY, read } from "../../support/billhook.ts";
import { shopConfig, withProduct } from "./config.ts";
import { HOUR, openShop } from "./shop.ts";

/** A subscriber who is 2,001 calls over the allowance: three started units. */
async function overspent(options = {}, fields = {}) {
  const shop = await openShop(options);
  const { subscription: id } = await shop.buy("starter", fields);
  await shop.post("/v1/usage/api-calls/settings", { overageEnabled: true });
  expect((await shop.post("/v1/usage/api-calls/consume", { amount: 3001 })).status).toBe(200);
  return {
    ...shop,
    id,
    periods: async () => (await read(shop.billhook, "/v1/usage/api-calls/periods?customerId=ada")).periods,
    billed: () =>
      shop.stripe.all("invoice").filter(({ metadata, status }) => metadata.billhook_overage && status !== "draft"),
  };
}

it("bills each started unit on an invoice of its own, even in the middle of a yearly plan", async () => {
  const { billhook, periods, billed, charges, attention } = await overspent({}, { interval: "year" });
  await billhook.skip(31 * DAY);
  await billhook.skip(DAY);
  expect(charges()).toEqual([9000, 450]);
  const invoice = { status: "invoiced", amount: 450, stripeInvoiceId: billed()[0].id };
  expect(await periods()).toMatchObject([{ overage: 2001, invoice }]);
  const [newest] = (await read(billhook, "/v1/invoices?customerId=ada")).invoices;
  expect(newest).toMatchObject({ id: (await periods())[0].invoice.invoiceId, status: "paid" });
  expect([(await read(billhook, "/v1/purchases?customerId=ada")).purchases, await attention()]).toEqual([[], []]);
});

it("bills a cancelled subscription's last period, with its card and tax rates", async () => {
  const { billhook, stripe, id, post, charges } = await overspent();
  const tax = await stripe.client().taxRates.create({ display_name: "VAT", percentage: 20, inclusive: false });
  await stripe.client().subscriptions.update(id, { default_tax_rates: [tax.id] });
  await post("/v1/subscriptions/cancel", { when: "now" });
  await billhook.skip(HOUR);
  await billhook.skip(2 * HOUR);
  expect(charges()).toEqual([900, 540]);
});

it("bills nothing unless the config asks, nor a period that closed before it did", async () => {
  const { billhook, periods, billed } = await overspent({ config: { ...shopConfig, billing: {} } });
  await billhook.skip(31 * DAY);
  await billhook.restart({ config: shopConfig });
  await billhook.skip(DAY);
  expect([await periods(), billed()]).toMatchObject([[{ overage: 2001, invoice: null }], []]);
});

const STEPS = { draft: /^\/v1\/invoices$/, line: /invoiceitems$/, finalize: /finalize$/ };

it.each(
  Object.keys(STEPS).flatMap((step) => [
    [step, "before"],
    [step, "after"],
  ]),
)("bills once when the %s call fails %s its work, and Stripe is then down for two days", async (step, when) => {
  const { billhook, stripe, billed, attention, periods } = await overspent();
  stripe.failure = ({ method, path }) => (method === "POST" && STEPS[step].test(path) ? when : undefined);
  await billhook.skip(31 * DAY);
  stripe.failure = () => undefined;
  stripe.before = () => 503;
  await billhook.skip(2 * DAY);
  expect(await attention()).toMatchObject([{ kind: "overage_unbilled", customerId: "ada" }]);
  stripe.before = () => undefined;
  await billhook.skip(HOUR);
  expect(billed()).toMatchObject([{ total: 450 }]);
  expect([await attention(), await periods()]).toMatchObject([[], [{ invoice: { status: "invoiced" } }]]);
});

it("does not wait a day for Stripe to forget a 500", async () => {
  const { billhook, stripe, billed } = await overspent();
  stripe.failure = ({ method }) => (method === "POST" ? "before" : undefined);
  await billhook.skip(31 * DAY);
  stripe.failure = () => undefined;
  await billhook.advance(HOUR);
  expect(billed()).toMatchObject([{ total: 450 }]);
});

it.each([
  [false, 1],
  [true, 0],
])("names a missing permission, and with it dismissed %s later makes %i invoices", async (isDismissed, count) => {
  const { billhook, stripe, billed, attention } = await overspent();
  stripe.keys.set(RESTRICTED_KEY, ["Invoices Write"]);
  await billhook.skip(31 * DAY);
  const [{ kind, subjectId, detail }] = await attention();
  expect(detail).toMatch(/api-calls, 4.50 USD: .*Invoices Write/);
  if (isDismissed) expect((await billhook.api("POST", "/v1/attention/dismiss", { kind, subjectId })).status).toBe(200);
  stripe.keys.set(RESTRICTED_KEY, []);
  await billhook.skip(HOUR);
  expect(billed()).toHaveLength(count);
});

it("raises attention for a customer with no Stripe customer, and bills them once they have one", async () => {
  const overage = { allowed: true, unit: 100, amount: 200, currency: "usd" };
  const config = withProduct("free", { entitlements: { "api-calls": { included: 100, overage } } });
  const { billhook, stripe, post, buy, attention } = await openShop({ config });
  await post("/v1/usage/api-calls/settings", { overageEnabled: true });
  await post("/v1/usage/api-calls/consume", { amount: 150 });
  await billhook.skip(31 * DAY);
  expect(await attention()).toMatchObject([
    { kind: "overage_unbilled", detail: expect.stringContaining("no verified") },
  ]);
  const { customer } = await buy("pack");
  await billhook.skip(HOUR);
  expect([stripe.all("invoice"), await attention()]).toMatchObject([[{ customer, total: 200 }], []]);
});

it("bills a period once although a restored table closes it again, days later", async () => {
  const { billhook, periods, billed } = await overspent();
  await billhook.skip(31 * DAY);
  const [{ id }] = await periods();
  await billhook.skip(3 * DAY);
  await commitRequest(billhook.system.context, async (commit) => {
    const { bill } = await commit.read(bills, id);
    await commit.update(bills, id, { bill: { ...bill, createdAt: commit.now, status: "pending" } });
    commit.spawn({ kind: "billOverage", periodId: id });
  });
  await billhook.skip(HOUR);
  expect([billed().length, (await periods())[0].invoice.status]).toEqual([1, "invoiced"]);
});
