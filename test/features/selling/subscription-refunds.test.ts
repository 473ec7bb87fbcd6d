import { RESTRICTED_KEY } from "billhook/testing";
import { describe, expect, it, vi } from "vitest";
import { tryWrite } from "../../../lib/engine/retrying.ts";
import { UnavailableError } from "../../../lib/engine/store/errors.ts";
import { keyOfWrite } from "../../../lib/engine/store/store.ts";
import { DAY, FREE, PRO, read } from "../../support/billhook.ts";
import { bought, isRefund } from "./refunding.ts";
import { HOUR, openShop, refusal } from "./shop.ts";

describe("a subscription", () => {
  it("ends, and gets its unused time back once", async () => {
    const { billhook, refund, refunded, access, id } = await bought("subscriptions", "pro", { trialDays: 0 });
    await billhook.skip(10 * DAY);
    const { body } = await refund();
    expect(body.refund).toMatchObject({
      kind: "subscription",
      mode: "prorated",
      amount: 2000,
      subscriptionId: id,
      invoiceId: expect.stringMatching(/^inv_/),
    });
    await billhook.skip(2 * DAY);
    expect((await refund()).body).toEqual(body);
    expect((await refund({ idempotencyKey: "second" })).status).toBe(409);
    expect([refunded(), await access()]).toEqual([[2000], FREE]);
  });

  it.each([
    ["prorated", {}, [1400, 100]],
    ["full", {}, [1400, 900]],
    ["prorated", { interval: "year" }, [29_400, 190]],
    ["full", { interval: "year" }, [29_400, 600]],
  ])("%s counts an upgrade %j as well as the renewal", async (mode, fields, amounts) => {
    const { billhook, change, refund, refunded } = await bought("subscriptions", "starter");
    await billhook.skip(10 * DAY);
    await change("pro", fields);
    await billhook.skip(5 * DAY);
    await refund({ mode });
    expect(refunded()).toEqual(amounts);
  });

  it("is not refunded what a downgrade has already credited", async () => {
    const { billhook, change, refund, refunded } = await bought("subscriptions", "pro", { trialDays: 0 });
    await billhook.skip(10 * DAY);
    await change("starter", { when: "now" });
    await refund();
    expect(refunded()).toEqual([600]);
  });

  it.each([
    ["full", "year", 0, 900],
    ["full", "year", 40, 900],
    ["full", "month", 30, 900],
    ["prorated", "month", 21, 870],
  ])(
    "%s, %sly and %d days after a downgrade's credit, is for the present period",
    async (mode, interval, days, amount) => {
      const { billhook, change, refund, refunded } = await bought("subscriptions", "pro", { trialDays: 0, interval });
      await billhook.skip(10 * DAY);
      await change("starter", { interval: "month", when: "now" });
      await billhook.skip(days * DAY);
      await refund({ mode });
      expect((await refund({ mode, idempotencyKey: "second" })).status).toBe(409);
      expect(refunded()).toEqual([amount]);
    },
  );

  it("in full counts an upgrade that a downgrade's credit paid for", async () => {
    const { billhook, change, refund, refunded } = await bought("subscriptions", "pro", { trialDays: 0 });
    await billhook.skip(10 * DAY);
    await change("starter", { when: "now" });
    await change("pro");
    await refund({ mode: "full" });
    expect(refunded()).toEqual([3000]);
  });

  it.each([
    ["a draft", 30 * DAY + HOUR / 6],
    ["declined", 32 * DAY],
  ])("whose renewal is %s does not get the period before it back", async (_, wait) => {
    const { billhook, stripe, refund, refunded } = await bought("subscriptions", "starter");
    stripe.setCard(stripe.all("customer")[0].id, "pm_card_chargeCustomerFail");
    await billhook.skip(wait);
    expect(await refund({ mode: "full" })).toMatchObject(refusal(409, "Nothing is left"));
    expect(refunded()).toEqual([]);
  });

  it.each([
    ["prorated", 600],
    ["full", 900],
  ])("and a pack on the same invoice are each refunded for themselves, %s", async (ofPlan, amount) => {
    const { billhook, stripe, post, access } = await openShop();
    const client = stripe.client();
    const priceOf = async (key: string) => (await client.prices.list({ lookup_keys: [key] })).data[0].id;
    const { id: customer } = await client.customers.create({ metadata: { customerId: "ada" } });
    stripe.setCard(customer, "pm_card_visa");
    await client.invoiceItems.create({ customer, pricing: { price: await priceOf("pack") } });
    await client.subscriptions.create({ customer, items: [{ price: await priceOf("starter") }] });
    await billhook.skip(10 * DAY);
    await post("/v1/usage/api-calls/consume", { amount: 1400 });
    async function refund(things: string, idempotencyKey: string, mode = "prorated") {
      const [{ id }] = (await read(billhook, `/v1/${things}?customerId=ada`))[things];
      return (await billhook.api("POST", `/v1/${things}/${id}/refunds`, { idempotencyKey, mode })).body;
    }
    expect(await refund("purchases", "a")).toMatchObject({ refund: { amount: 3000 } });
    expect((await access()).calls).toBe(0);
    expect(await refund("subscriptions", "b", ofPlan)).toMatchObject({ refund: { amount } });
    expect(await refund("purchases", "c")).toMatchObject({ error: expect.stringContaining("Nothing is left") });
    expect(await access()).toEqual(FREE);
  });

  it("goes on when the key cannot refund", async () => {
    const { billhook, stripe, refund, refunded, subscription, attention } = await bought("subscriptions", "starter");
    stripe.keys.set(RESTRICTED_KEY, ["Charges and Refunds Write"]);
    expect(await refund()).toMatchObject(refusal(501, "Charges and Refunds Write"));
    stripe.keys.set(RESTRICTED_KEY, []);
    await billhook.skip(HOUR);
    expect([(await subscription()).status, refunded(), await attention()]).toEqual(["active", [], []]);
  });

  it.each([
    ["after", [900]],
    ["before", []],
  ])("whose call breaks off %s its cancellation, and is not repeated, is refunded %j", async (when, amounts) => {
    const { billhook, stripe, post, refund, refunded, attention } = await bought("subscriptions", "starter");
    stripe.failure = ({ method }) => (method === "DELETE" ? when : undefined);
    expect((await refund()).status).toBe(503);
    stripe.failure = () => undefined;
    await billhook.advance(HOUR);
    await post("/v1/subscriptions/cancel", { when: "now" });
    await billhook.advance(HOUR);
    expect([refunded(), await attention()]).toEqual([amounts, []]);
  });

  it.each([
    ["its cancellation", ({ method }) => method === "DELETE"],
    ["its refund", isRefund],
  ])("is listed through an outage from %s on, and no longer once a repeat has refunded it", async (_, isCut) => {
    const { billhook, stripe, refund, refunded, attention } = await bought("subscriptions", "starter");
    stripe.failure = (request) => (isCut(request) ? "after" : undefined);
    await refund();
    stripe.failure = () => undefined;
    stripe.before = () => 503;
    await billhook.skip(2 * HOUR);
    expect(await attention()).toMatchObject([{ kind: "refund_unfinished", customerId: "ada" }]);
    stripe.before = () => undefined;
    await refund();
    expect([refunded(), await attention()]).toEqual([[900], []]);
  });

  it("is not left under attention by a write that times out and lands late", async () => {
    const { billhook, refund, refunded, attention } = await bought("subscriptions", "starter");
    const { store } = billhook.system.context;
    const write = store.write.bind(store);
    const late = [];
    let writes = 0;
    vi.spyOn(store, "write").mockImplementation(async (each) => {
      const isOfRefund = each.some((one) => /^(refunds|attention)#/.test(keyOfWrite(one).pk));
      if (!isOfRefund || writes++ % 2) return write(each);
      late.push(each);
      throw new UnavailableError("timed out");
    });
    const answer = await refund();
    vi.restoreAllMocks();
    for (const each of late) await tryWrite(store, each);
    await billhook.advance(HOUR);
    expect([answer.status, refunded(), await attention()]).toEqual([200, [900], []]);
  });

  it("whose refund the bank fails is listed", async () => {
    const { billhook, refund, attention } = await bought(
      "subscriptions",
      "starter",
      {},
      { card: "pm_card_refundFail" },
    );
    await refund();
    await billhook.skip(2 * HOUR);
    expect(await attention()).toMatchObject([{ kind: "refund_unfinished", customerId: "ada" }]);
  });

  it("in its trial has nothing to refund, and goes on", async () => {
    const { refund, access } = await bought("subscriptions", "pro");
    expect(await refund()).toMatchObject(refusal(409, "/v1/subscriptions/cancel"));
    expect(await access()).toEqual(PRO);
  });
});
