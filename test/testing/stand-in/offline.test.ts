import { expect, it } from "vitest";
import { accessOf, DAY, FREE, PRO, read, setUp } from "../../support/billhook.ts";

const submit = (url: string, fields: Record<string, string>) =>
  fetch(url, { method: "POST", body: new URLSearchParams(fields), redirect: "manual" });

async function checkout(productKey: string, options = {}) {
  const { billhook } = await setUp({ stripeApi: true, now: Date.parse("2027-04-01"), ...options });
  const urls = {
    successUrl: "https://app.example.com/thanks?id={CHECKOUT_SESSION_ID}",
    cancelUrl: "https://app.example.com/",
  };
  const { body } = await billhook.api("POST", "/v1/checkout", { productKey, customerId: "ada", ...urls });
  return { billhook, api: billhook.stripeApi, url: body.url };
}

it("a browser signs up on the hosted page, renews, and cancels in the portal", async () => {
  const { billhook, api, url } = await checkout("pro");
  expect(await (await fetch(url)).text()).toContain("29.00 USD");
  const declined = await submit(url, { card: "pm_card_chargeDeclined" });
  expect([declined.status, await declined.text()]).toEqual([402, expect.stringContaining("declined")]);
  expect(await accessOf(billhook, "ada")).toEqual(FREE);
  const paid = await submit(url, { card: "pm_card_visa" });
  expect(paid.headers.get("location")).toBe(`https://app.example.com/thanks?id=${api.all("checkout.session")[0].id}`);
  expect(await accessOf(billhook, "ada")).toEqual(PRO);

  await billhook.skip(31 * DAY);
  expect((await read(billhook, "/v1/invoices?customerId=ada")).invoices).toHaveLength(2);
  const [{ id, customer }] = api.all("subscription");
  const portal = await api.client().billingPortal.sessions.create({ customer });
  await submit(portal.url, { subscription: id });
  expect(await accessOf(billhook, "ada")).toEqual(PRO);
  await billhook.skip(31 * DAY);
  expect(await accessOf(billhook, "ada")).toEqual(FREE);
  expect((await read(billhook, "/v1/attention")).items).toEqual([]);
});

it("a chargeback takes a purchase back until it is won, and cannot be refunded meanwhile", async () => {
  const { billhook, api, url } = await checkout("credits-1000");
  const { payment_intent } = api.completeCheckout(url);
  const dispute = api.dispute(payment_intent);
  await billhook.advance(1000);
  expect(await accessOf(billhook, "ada")).toEqual(FREE);
  await expect(api.client().refunds.create({ payment_intent })).rejects.toMatchObject({ code: "charge_disputed" });
  billhook.stripe.closeDispute(dispute, "won");
  await billhook.settle();
  expect((await accessOf(billhook, "ada")).calls).toBe(1100);
});

it("holds events back until they are sent, when it is asked to", async () => {
  const { billhook, api, url } = await checkout("credits-1000", { stripeApi: { webhooks: false } });
  api.completeCheckout(url);
  await billhook.settle();
  expect(await accessOf(billhook, "ada")).toEqual(FREE);
  await billhook.send();
  expect((await accessOf(billhook, "ada")).calls).toBe(1100);
});

it("shows a product's name as text", async () => {
  const pricing = { mode: "one_time", amount: 100, currency: "usd" };
  const config = { entitlements: {}, products: [{ key: "mug", name: "<b>Mug</b>", pricing, entitlements: {} }] };
  const { url } = await checkout("mug", { config });
  expect(await (await fetch(url)).text()).toContain("&lt;b&gt;Mug&lt;/b&gt;");
});
