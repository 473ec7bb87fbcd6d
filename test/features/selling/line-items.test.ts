import { describe, expect, it } from "vitest";
import { accessOf, FREE, MINUTE, owned } from "../../support/billhook.ts";
import { concernsOf, lineOf, setUpStripe } from "../sync/support.ts";

describe("a purchase that names no product", () => {
  const PACK = lineOf("price_pack", 2, { lookup_key: "credits-1000" });

  async function buy(lines, status?: number, fields = {}) {
    const world = await setUpStripe();
    const { billhook, stripe, s, app } = world;
    const session = s.checkout(s.customer(), { ...owned("ada"), ...fields });
    stripe.lineItems.set(session.id, lines);
    stripe.before = ({ path }) => (path.endsWith("/line_items") ? status : undefined);
    await billhook.send(s.take());
    const completions = () => app.events().flatMap(({ type, data }) => (type === "purchase.completed" ? data : []));
    return { ...world, session, completions };
  }

  it("is placed by its line items, however many pages they take", async () => {
    const { billhook, completions } = await buy(Array.from({ length: 101 }, (_, n) => ({ ...PACK, id: `li_${n}` })));
    expect((await accessOf(billhook, "ada")).calls).toBe(202_100);
    expect(completions()).toMatchObject([{ purchase: { productKey: "credits-1000" } }]);
  });

  it("takes its quantity from them when the subtotal contradicts the metadata", async () => {
    const fields = { ...owned("ada", { productKey: "credits-1000" }), amount_subtotal: 10_000 };
    const { billhook } = await buy([PACK], undefined, fields);
    expect((await accessOf(billhook, "ada")).calls).toBe(2100);
    expect(await concernsOf(billhook)).toEqual([]);
  });

  it("loses only the line that a refund is exactly", async () => {
    const lifetime = lineOf("price_lifetime", 1, { lookup_key: "lifetime" });
    const lines = [
      { ...PACK, amount_total: 10_000 },
      { ...lifetime, amount_total: 19_900 },
    ];
    const { billhook, s, session } = await buy(lines, undefined, { amount_subtotal: 29_900, amount_total: 29_900 });
    s.refund(session, 19_900);
    await billhook.send(s.take());
    expect(await accessOf(billhook, "ada")).toEqual({ ...FREE, calls: 2100 });
  });

  it("waits out a 429, and completes once with its full grants", async () => {
    const { stripe, pass, completions } = await buy([PACK], 429);
    expect(completions()).toEqual([]);
    stripe.before = () => undefined;
    await pass(MINUTE);
    expect(completions()).toMatchObject([{ grants: [{ entitlementKey: "api-calls", amount: 2000 }] }]);
  });

  it.each([
    ["Stripe stays down", [PACK], 500, 15 * MINUTE],
    ["the key may not read them", [PACK], 403, 0],
    ["they cannot be read", [{ ...PACK, price: null }], undefined, 0],
  ])("goes ahead and raises attention when %s", async (_, lines, status, wait) => {
    const { billhook, pass, session } = await buy(lines, status);
    await pass(wait);
    expect(await concernsOf(billhook)).toEqual([`unknown_product ${session.id}`]);
    expect(await accessOf(billhook, "ada")).toEqual(FREE);
  });
});
