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
  expect((await t.assign(cus.id, null)).body).toEqual({ stripeId: cus.id, customerId: "org", known: true });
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
    expect((await t.assign(session.id, "org")).body).toEqual({ stripeId: session.id, customerId: "org", known: false });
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
