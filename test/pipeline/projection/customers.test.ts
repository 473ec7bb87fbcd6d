import { scrambled, seeded } from "billhook/testing";
import { describe, expect, it } from "vitest";
import { accessOf, credits, FREE, owned, PRO, setUp } from "../../support/billhook.ts";

const customer = (app, id) => app.events().findLast(({ data }) => data.customer?.id === id)?.data.customer;

describe.each([1, 2, 3, 4])("in order %i", (seed) => {
  async function play(story) {
    const t = await setUp();
    const result = story(t.s, t.cus);
    await t.billhook.send(scrambled(t.s.take(), seeded(seed)));
    return { ...t, ...result };
  }

  it("the latest Stripe customer named by metadata is the customer's", async () => {
    const { app, second } = await play((s, cus) => {
      s.subscribe(cus, "price_pro", owned("org"));
      s.wait();
      const second = s.customer();
      s.checkout(second, credits("org"));
      s.wait();
      s.checkout(null, credits("org"));
      return { second };
    });
    expect(customer(app, "org").stripeCustomerId).toBe(second.id);
  });

  it("a stranger who types a reference replaces neither the link nor the address", async () => {
    const { app, cus } = await play((s, cus) => {
      s.checkout(cus, { client_reference_id: "org", payment_link: "plink_credits" });
      s.wait();
      s.checkout(s.customer({ email: "stranger@example.com" }, "customer.created"), {
        client_reference_id: "org",
        payment_link: "plink_credits",
      });
    });
    expect(customer(app, "org")).toMatchObject({ stripeCustomerId: cus.id, email: cus.email });
  });

  it("a payer's owner is that of the session opened first, even if it is completed last", async () => {
    const { billhook } = await play((s, cus) => {
      const opened = s.now;
      s.wait();
      s.checkout(cus, credits("second"));
      s.wait();
      s.subscriptionCheckout(cus, s.subscribe(cus, "price_starter"), { created: opened, ...owned("first") });
      s.wait();
      s.subscribe(cus, "price_pro");
    });
    expect([(await accessOf(billhook, "first")).sso, (await accessOf(billhook, "second")).sso]).toEqual([true, false]);
  });

  it("a link goes when the object that made it moves away", async () => {
    const { app, cus } = await play((s, cus) => {
      s.subscribe(cus, "price_pro", owned("org"));
      s.wait();
      const mistaken = s.subscribe(s.customer(), "price_pro", owned("org"));
      s.wait();
      s.update(mistaken, owned("other"));
    });
    expect(customer(app, "org").stripeCustomerId).toBe(cus.id);
  });

  it("every customer of one payer gets its latest name, and hears of its deletion", async () => {
    const { app } = await play((s, cus) => {
      s.emit("customer.created", cus);
      s.subscribe(cus, "price_pro", owned("a"));
      s.wait();
      s.subscribe(cus, "price_pro", owned("b"));
      s.change("customer.updated", cus, { name: "Renamed Ltd" });
      s.emit("customer.deleted", cus);
    });
    for (const id of ["a", "b"])
      expect(customer(app, id)).toMatchObject({ name: "Renamed Ltd", stripeCustomerDeleted: true });
  });

  it("a subscription's metadata outranks its session's reference", async () => {
    const { billhook, app, cus } = await play((s, cus) => {
      s.subscriptionCheckout(cus, s.subscribe(cus, "price_pro", owned("org")), { client_reference_id: "typed" });
    });
    expect([await accessOf(billhook, "org"), await accessOf(billhook, "typed")]).toEqual([PRO, FREE]);
    expect(customer(app, "org")).toMatchObject({ email: cus.email, stripeCustomerId: cus.id });
    expect(customer(app, "typed")?.email ?? null).toBeNull();
  });
});

it.each(["__proto__", "constructor", "a#b\u0000c", "🙂".repeat(200)])("the id %j is only text", async (id) => {
  const { billhook, s, cus } = await setUp();
  s.subscribe(cus, "price_pro", { metadata: JSON.parse(`{"__proto__":"kept","customerId":${JSON.stringify(id)}}`) });
  await billhook.send();
  expect([await accessOf(billhook, id), await accessOf(billhook, "a")]).toEqual([PRO, FREE]);
});
