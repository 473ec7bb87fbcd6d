import { RESTRICTED_KEY } from "billhook/testing";
import { describe, expect, it } from "vitest";
import { DAY, FREE, read } from "../../support/billhook.ts";
import { withProduct } from "./config.ts";
import { bought, isRefund } from "./refunding.ts";
import { HOUR, openShop, refusal } from "./shop.ts";

describe("a purchase", () => {
  it("is refunded in full, once, and its credits go", async () => {
    const { refund, refunded, access, id } = await bought("purchases", "pack");
    const answers = await Promise.all([refund({ reason: "A mistake" }), refund({ reason: "A mistake" })]);
    expect(answers[0]).toEqual({
      status: 200,
      body: {
        refund: {
          id: expect.stringMatching(/^ref_/),
          customerId: "ada",
          kind: "purchase",
          mode: "full",
          status: "succeeded",
          amount: 5000,
          currency: "usd",
          idempotencyKey: "first",
          effectiveAt: "2027-04-01T00:00:00.000Z",
          purchaseId: id,
          stripeRefundId: expect.stringMatching(/^re_/),
          stripePaymentIntentId: expect.stringMatching(/^pi_/),
          reason: "A mistake",
        },
      },
    });
    expect(answers[1]).toEqual(answers[0]);
    expect(await refund({ idempotencyKey: "second" })).toMatchObject(refusal(409, "Nothing is left"));
    expect(await refund({ mode: "prorated" })).toMatchObject(refusal(409, "used for a full refund"));
    expect([refunded(), await access()]).toEqual([[5000], FREE]);
  });

  it("prorated gives back the share that is unspent, whatever keys are used", async () => {
    const { billhook, post, refund, refunded, access } = await bought("purchases", "pack");
    await post("/v1/usage/api-calls/consume", { amount: 500 });
    await Promise.all(["a", "b", "c"].map((idempotencyKey) => refund({ mode: "prorated", idempotencyKey })));
    await billhook.skip(HOUR);
    expect((await refund({ mode: "prorated" })).status).toBe(409);
    expect([refunded(), (await access()).calls]).toEqual([[3000], 0]);
    expect((await refund()).body.refund.amount).toBe(2000);
  });

  it.each([
    ["pm_card_pendingRefund", 202, "succeeded", 100],
    ["pm_card_refundFail", 200, "failed", 1100],
  ])("paid with %s shows how its refund ends", async (card, first, status, calls) => {
    const { billhook, refund, access } = await bought("purchases", "pack", {}, { card });
    expect((await refund()).status).toBe(first);
    await billhook.skip(2 * HOUR);
    expect(await refund()).toMatchObject({ status: 200, body: { refund: { status } } });
    expect((await access()).calls).toBe(calls);
  });

  it.each(["before", "after"])(
    "is refunded once when Stripe fails %s its work, and is then down for two days",
    async (when) => {
      const { billhook, stripe, post, refund, refunded, attention } = await bought("purchases", "pack");
      await post("/v1/usage/api-calls/consume", { amount: 900 });
      stripe.failure = (request) => (isRefund(request) ? when : undefined);
      expect(await refund({ mode: "prorated" })).toMatchObject({
        status: 202,
        body: { refund: { status: "pending" } },
      });
      stripe.failure = () => undefined;
      stripe.before = () => 503;
      await billhook.skip(2 * DAY);
      expect(await refund({ idempotencyKey: "second" })).toMatchObject(refusal(409, "under way"));
      expect(await attention()).toMatchObject([{ kind: "refund_unfinished", customerId: "ada" }]);
      stripe.before = () => undefined;
      await billhook.skip(HOUR);
      expect([refunded(), await attention()]).toEqual([[1000], []]);
      expect((await refund({ mode: "prorated" })).body.refund).toMatchObject({ status: "succeeded", amount: 1000 });
    },
  );

  it("can be refunded under a new key once the bank has failed the first refund", async () => {
    const { billhook, refund, attention } = await bought("purchases", "pack", {}, { card: "pm_card_refundFail" });
    await refund();
    await billhook.skip(2 * HOUR);
    expect(await attention()).toMatchObject([{ kind: "refund_unfinished", customerId: "ada" }]);
    expect((await refund({ idempotencyKey: "second" })).body.refund).toMatchObject({ amount: 5000 });
    expect(await attention()).toEqual([]);
  });

  it("that is a pass gets its time back once, and ends", async () => {
    const config = withProduct("pack", { expiresAfterDays: 30, entitlements: { sso: true, seats: { included: 5 } } });
    const { billhook, buy, access } = await openShop({ config });
    await buy("pack");
    await billhook.skip(3 * DAY);
    const [{ id }] = (await read(billhook, "/v1/purchases?customerId=ada")).purchases;
    const refund = (idempotencyKey: string) =>
      billhook.api("POST", `/v1/purchases/${id}/refunds`, { idempotencyKey, mode: "prorated" });
    expect((await refund("a")).body.refund.amount).toBe(4500);
    expect(await refund("b")).toMatchObject(refusal(409, "Nothing is left"));
    expect(await access()).toEqual(FREE);
  });

  it("has idempotency keys of its own", async () => {
    const { billhook, buy, refunded } = await bought("purchases", "pack");
    await buy("pack");
    const { purchases } = await read(billhook, "/v1/purchases?customerId=ada");
    for (const { id } of [...purchases, ...purchases])
      await billhook.api("POST", `/v1/purchases/${id}/refunds`, { idempotencyKey: "ticket" });
    expect(refunded()).toEqual([5000, 5000]);
  });

  it("names the permission that the key lacks, and makes no refund behind the caller's back", async () => {
    const { billhook, stripe, refund, refunded } = await bought("purchases", "pack");
    stripe.keys.set(RESTRICTED_KEY, ["Charges and Refunds Write"]);
    expect(await refund()).toMatchObject(refusal(501, "Charges and Refunds Write"));
    stripe.keys.set(RESTRICTED_KEY, []);
    await billhook.skip(HOUR);
    expect(refunded()).toEqual([]);
    expect((await refund()).status).toBe(200);
  });

  it("must exist, and needs a key", async () => {
    const { billhook, refund } = await bought("purchases", "pack");
    expect((await billhook.api("POST", "/v1/purchases/pur_none/refunds", { idempotencyKey: "a" })).status).toBe(404);
    expect(await refund({ idempotencyKey: undefined })).toMatchObject(refusal(400, "idempotencyKey"));
  });
});
