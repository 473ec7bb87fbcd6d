import { expect } from "vitest";
import { history, lines, PACK } from "../../pipeline/projection/histories.ts";
import { credits, FREE, owned, PRO } from "../../support/billhook.ts";

const PACKED = { ...FREE, calls: 1100 };
const NOBODY = { stripeCustomerId: null, stripeCustomerVerified: false, name: null, email: null, metadata: {} };

history("a reference loses to a link that comes later, and is listed", async ({ s, cus, billhook, ...t }) => {
  s.subscriptionCheckout(cus, s.subscribe(cus, "price_pro"), { client_reference_id: "cart_81" });
  await t.send();
  expect(await t.customer("cart_81")).toMatchObject({ stripeCustomerId: cus.id, stripeCustomerVerified: false });
  await billhook.api("POST", "/v1/customers", { id: "org", stripeCustomerId: cus.id });
  await billhook.settle();
  expect([await t.access(), await t.access("cart_81"), await t.attention()]).toEqual([
    PRO,
    FREE,
    ["reference_overridden"],
  ]);
  expect([await t.customer("org"), await t.customer("cart_81")]).toMatchObject([
    { stripeCustomerVerified: true },
    NOBODY,
  ]);
});

history("a mistaken link is taken back", async ({ s, cus, billhook, ...t }) => {
  s.subscriptionCheckout(cus, s.subscribe(cus, "price_pro"), { client_reference_id: "org" });
  await billhook.api("POST", "/v1/customers", { id: "wrong", stripeCustomerId: cus.id });
  await t.send();
  expect((await t.assign(cus.id, null)).body).toMatchObject({ stripeId: cus.id, customerId: "org", known: true });
  await billhook.settle();
  expect([await t.access(), await t.access("wrong"), await t.attention()]).toEqual([PRO, FREE, []]);
  expect(await t.customer("wrong")).toMatchObject(NOBODY);
});

history("an agency known only by its own subscription does not become its client", async ({ s, cus, ...t }) => {
  s.subscribe(cus, "price_pro", owned("agency"));
  s.wait();
  s.checkout(cus, credits("client"));
  await t.send();
  expect([await t.access("client"), await t.customer("client")]).toMatchObject([PACKED, NOBODY]);
});

history(
  "erasing a client leaves the agency's details, and erasing the agency the client's pack",
  async ({ s, billhook, ...t }) => {
    const agency = s.customer({ ...owned("agency"), email: "agency@example.com" }, "customer.created");
    s.checkout(agency, credits("client"));
    s.checkout(agency, credits("other"));
    await t.send();
    await billhook.api("POST", "/v1/customers/erasure", { customerId: "client" });
    await billhook.settle();
    expect((await t.customer("agency")).email).toBe("agency@example.com");
    await billhook.api("POST", "/v1/customers/erasure", { customerId: "agency" });
    await billhook.settle();
    expect([(await t.customer("agency")).email, await t.access("other")]).toEqual([null, PACKED]);
  },
);

history(
  "a guest's purchase can be claimed before its webhook, moved by any of its ids, and let go",
  async ({ s, ...t }) => {
    const session = s.checkout(null, { metadata: { productKey: "credits-1000" } });
    expect((await t.assign(session.id, "org")).body).toEqual({
      stripeId: session.id,
      customerId: "org",
      previousCustomerId: null,
      known: false,
    });
    await t.send();
    expect([await t.access(), await t.attention()]).toEqual([PACKED, []]);
    await t.assign(session.payment_intent, "friend");
    expect([await t.access(), await t.access("friend")]).toEqual([FREE, PACKED]);
    await t.assign(session.id, null);
    expect([await t.access("friend"), await t.attention()]).toEqual([FREE, ["no_app_id"]]);
  },
);

history(
  "a subscription that is assigned takes its invoices and their packs along",
  async ({ s, cus, billhook, ...t }) => {
    const { sub, invoice } = t.signUp();
    const session = s.subscriptionCheckout(cus, sub);
    t.paid(sub, lines(PACK));
    await t.send();
    expect((await t.assign(invoice.id, "heir")).status).toBe(409);
    await t.assign(session.id, "heir");
    await billhook.settle();
    expect([await t.access(), await t.access("heir")]).toEqual([FREE, { ...PRO, calls: 11_000 }]);
    expect([(await t.list("invoices", "heir")).length, await t.customer("heir")]).toMatchObject([2, NOBODY]);
  },
);

history("an id that is not Stripe's is refused", async (t) => {
  t.signUp();
  await t.send();
  for (const id of ["org", "pur_123", "cs_", (await t.subscription()).id])
    expect((await t.assign(id, "org")).status).toBe(400);
});

history("a payer known only by a reference does not become the client that it buys for", async ({ s, cus, ...t }) => {
  s.subscriptionCheckout(cus, s.subscribe(cus, "price_pro"), { client_reference_id: "agency" });
  s.wait();
  s.checkout(cus, credits("client"));
  await t.send();
  expect([await t.access("client"), await t.customer("client")]).toMatchObject([PACKED, NOBODY]);
});

history(
  "assigning an object to its owner changes nothing, and to another moves only it",
  async ({ s, cus, billhook, ...t }) => {
    const session = s.checkout(cus, credits("org"));
    s.wait();
    s.subscribe(cus, "price_pro");
    await t.send();
    const before = await t.customer("org");
    await t.assign(session.id, "org");
    await billhook.settle();
    expect([await t.customer("org"), await t.access()]).toEqual([before, { ...PRO, calls: 11_000 }]);
    await t.assign(session.id, "friend");
    await billhook.settle();
    expect([await t.access(), await t.access("friend")]).toEqual([PRO, PACKED]);
  },
);

history("what was typed into an abandoned checkout owns nothing", async ({ s, cus, ...t }) => {
  s.checkout(
    cus,
    { client_reference_id: "cart_1", status: "expired", payment_status: "unpaid" },
    "checkout.session.expired",
  );
  s.wait();
  s.subscribe(cus, "price_pro", owned("org"));
  s.checkout(cus, { payment_link: "plink_credits" });
  await t.send();
  expect(await t.access()).toEqual({ ...PRO, calls: 11_000 });
});

history("one person's second workspace keeps their details until it is erased too", async ({ s, billhook, ...t }) => {
  const payer = s.customer({}, "customer.created");
  for (const id of ["first", "second"]) {
    s.wait();
    s.subscribe(payer, "price_pro", owned(id));
  }
  await t.send();
  const erase = (customerId) =>
    billhook.api("POST", "/v1/customers/erasure", { customerId }).then(() => billhook.settle());
  await erase("first");
  expect([(await t.customer("first")).email, (await t.customer("second")).email]).toEqual([null, payer.email]);
  await erase("second");
  expect(
    JSON.stringify(await billhook.system.context.store.get([{ pk: `payer#${payer.id}`, sk: "record" }])),
  ).not.toContain(payer.email);
});

history("typing an erased customer's id erases nobody else", async ({ s, billhook, ...t }) => {
  await billhook.api("POST", "/v1/customers", { id: "gone" });
  await billhook.api("POST", "/v1/customers/erasure", { customerId: "gone" });
  const payer = s.customer(owned("org"), "customer.created");
  s.checkout(payer, { payment_link: "plink_credits", client_reference_id: "gone" });
  await t.send();
  expect([await t.access(), (await t.customer("org")).email]).toEqual([PACKED, payer.email]);
});
