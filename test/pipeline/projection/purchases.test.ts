import { StripeAccount, scrambled, seeded } from "billhook/testing";
import { describe, expect, it } from "vitest";
import { listAttention } from "../../../lib/features/operations/attention.ts";
import { accessOf, credits, FREE, labels, owned, setUp } from "../../support/billhook.ts";
import { config } from "../../support/config.ts";

const kinds = async (billhook) => (await listAttention(billhook.system.context, 100)).items.map(({ kind }) => kind);
const lastOf = (app, kind) => app.events().findLast(({ data }) => data[kind]).data[kind];
const lifetime = (more = {}) => ({
  amount_subtotal: 19_900,
  amount_total: 19_900,
  ...owned("org", { productKey: "lifetime" }),
  ...more,
});

describe("what was bought", () => {
  it.each([
    [
      "metadata and a quantity",
      { ...owned("org", { productKey: "credits-1000", quantity: "3" }), amount_subtotal: 15_000 },
      "credits-1000",
      3100,
      [],
    ],
    ["a payment link", { ...owned("org"), payment_link: "plink_credits" }, "credits-1000", 1100, []],
    ["the only credit pack", owned("org", { kind: "credits" }), "credits-1000", 1100, []],
    [
      "a subtotal that does not add up",
      { ...credits("org"), amount_subtotal: 10_000 },
      "credits-1000",
      1100,
      ["amount_mismatch"],
    ],
    [
      "a quantity that is none",
      owned("org", { productKey: "credits-1000", quantity: "-2" }),
      "credits-1000",
      1100,
      ["amount_mismatch"],
    ],
    ["nothing", owned("org"), "unknown", 100, ["unknown_product"]],
  ])("is known by %s", async (_, fields, productKey, calls, attention) => {
    const { billhook, app, s, cus } = await setUp();
    s.checkout(cus, fields);
    await billhook.send();
    expect(app.events().filter(({ type }) => type === "purchase.completed")).toMatchObject([
      { data: { purchase: { productKey } } },
    ]);
    expect([(await accessOf(billhook, "org")).calls, await kinds(billhook)]).toEqual([calls, attention]);
  });

  it("is fixed when first matched, and what was unknown is matched later", async () => {
    const { billhook, app, s, cus } = await setUp();
    s.checkout(cus, credits("org"));
    s.checkout(cus, owned("org", { productKey: "later" }));
    await billhook.send();
    const products = config.products.map((product) =>
      product.key === "credits-1000" ? { ...product, entitlements: {} } : product,
    );
    await billhook.restart({
      config: { ...config, products: [...products, { key: "later", entitlements: { exports: true } }] },
    });
    expect(await accessOf(billhook, "org")).toEqual({ ...FREE, calls: 1100, exports: true });
    expect(labels(app.events()).slice(-2)).toEqual(["purchase.updated", "entitlements.updated(access.changed)"]);
    expect(labels(app.events()).filter((label) => label === "purchase.completed")).toHaveLength(2);
    expect(await kinds(billhook)).toEqual([]);
  });
});

describe("money that goes back", () => {
  it("follows a whole purchase.completed when the refund came first", async () => {
    const { billhook, app, s, cus } = await setUp();
    s.refund(s.checkout(cus, credits("org")), 5000);
    await billhook.send(s.events.toReversed());
    const [, completed, updated] = app.events();
    expect(labels(app.events())).toEqual([
      "customer.updated",
      "purchase.completed",
      "purchase.updated",
      "entitlements.updated(purchase.completed)",
    ]);
    expect(completed.data).toMatchObject({
      purchase: { status: "completed", amountRefunded: 0 },
      grants: [{ amount: 1000 }],
    });
    expect(updated.data.purchase).toMatchObject({ status: "refunded", amountRefunded: 5000 });
    expect(await accessOf(billhook, "org")).toEqual(FREE);
  });

  it("takes whole units of a limit, and a feature only with the last cent", async () => {
    const { billhook, s, cus } = await setUp();
    const session = s.checkout(cus, lifetime());
    const after = async (amount) => {
      s.refund(session, amount);
      await billhook.send();
      const { exports, seats } = await accessOf(billhook, "org");
      return [exports, seats];
    };
    expect([await after(1), await after(19_898), await after(1)]).toEqual([
      [true, 6],
      [true, 2],
      [false, 1],
    ]);
  });

  it("goes with a chargeback and returns with a late win", async () => {
    const { billhook, app, s, cus } = await setUp();
    const dispute = s.dispute(s.checkout(cus, lifetime()));
    s.closeDispute(dispute, "lost");
    await billhook.send();
    expect(await accessOf(billhook, "org")).toEqual(FREE);
    s.wait();
    s.closeDispute(dispute, "won");
    await billhook.send();
    expect(labels(app.events()).slice(-2)).toEqual(["dispute.updated", "entitlements.updated(access.changed)"]);
    expect(await accessOf(billhook, "org")).toEqual({ ...FREE, exports: true, seats: 6 });
  });
});

describe("a dispute", () => {
  it("is sent with null ids, and again once it is matched", async () => {
    const { billhook, app, s, cus } = await setUp();
    s.dispute(s.checkout(cus, credits("org")));
    await billhook.send(s.events.toReversed());
    const evidenceDueBy = new Date((s.now + 14 * 86_400) * 1000).toISOString();
    expect(app.events().flatMap(({ data }) => data.dispute ?? [])).toMatchObject([
      { customerId: null, purchaseId: null, invoiceId: null, evidenceDueBy },
      {
        customerId: "org",
        purchaseId: lastOf(app, "purchase").id,
        invoiceId: null,
        amount: 5000,
        reason: "fraudulent",
      },
    ]);
  });

  it("that is only an early warning takes nothing", async () => {
    const { billhook, app, s, cus } = await setUp();
    s.fraudWarning(s.checkout(cus, credits("org")));
    await billhook.send();
    expect(lastOf(app, "dispute")).toMatchObject({
      status: "early_warning",
      customerId: "org",
      amount: 5000,
      evidenceDueBy: null,
    });
    expect((await accessOf(billhook, "org")).calls).toBe(1100);
  });

  it.each([false, true])(
    "finds its invoice in any order, and follows its owner (old API shape: %s)",
    async (legacy) => {
      const { billhook, app } = await setUp();
      for (let seed = 0; seed < 15; seed++) {
        const s = new StripeAccount({ legacy, random: seeded(seed) });
        const cus = s.customer();
        const sub = s.subscribe(cus, "price_pro");
        const invoice = s.invoice(cus, sub);
        s.payByCard(invoice);
        s.dispute(invoice);
        s.subscriptionCheckout(cus, sub, { client_reference_id: `org_${seed}` });
        app.deliveries.length = 0;
        await billhook.send(scrambled(s.events, seeded(seed)));
        expect(lastOf(app, "dispute")).toMatchObject({
          customerId: `org_${seed}`,
          invoiceId: lastOf(app, "invoice").id,
          purchaseId: null,
        });
      }
    },
  );
});
