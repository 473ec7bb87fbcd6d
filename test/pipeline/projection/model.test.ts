// Generated histories, permuted and repeated, against a model that only looks at Stripe's objects as they end up.
import { StripeAccount, scrambled, seeded } from "billhook/testing";
import fc from "fast-check";
import { expect, it } from "vitest";
import { accessOf, read, setUp } from "../../support/billhook.ts";

const PLANS = {
  price_starter: { key: "starter", sso: false, seats: 3, calls: 1000 },
  price_pro: { key: "pro", sso: true, seats: 10, calls: 10_000 },
};
const price = fc.constantFrom("price_starter", "price_pro", "price_unlisted");
const org = fc.constantFrom("a", "b");
const naming = fc.oneof(
  fc.constant({}),
  org.map((id) => ({ metadata: id })),
  org.map((id) => ({ reference: id })),
);
const pick = fc.nat(5);
const action = fc.oneof(
  fc.record({ does: fc.constant("subscribe"), payer: fc.nat(1), price, naming }),
  fc.record({ does: fc.constant("buy"), payer: fc.nat(2), naming }),
  fc.record({ does: fc.constant("status"), pick, status: fc.constantFrom("active", "past_due", "unpaid", "paused") }),
  fc.record({ does: fc.constant("switch"), pick, price }),
  fc.record({ does: fc.constant("rename"), pick, to: fc.option(org) }),
  fc.record({ does: fc.constant("renamePayer"), payer: fc.nat(1), to: fc.option(org) }),
  fc.record({ does: fc.constant("invoice"), pick, payer: fc.nat(1), standalone: fc.boolean(), steps: fc.nat(3) }),
  fc.record({ does: fc.constantFrom("cancel", "refund", "dispute", "win"), pick }),
  fc.record({ does: fc.constant("wait") }),
);

function perform(s, actions, name) {
  const payers = [s.customer({}, "customer.created"), s.customer({}, "customer.created")];
  const [subscriptions, purchases, invoices, disputes] = [[], [], [], []];
  const checkouts = new Map();
  const metadata = (id) => (id ? { customerId: name(id) } : {});
  const reference = ({ reference: id }) => ({ client_reference_id: id ? name(id) : null });
  for (const step of actions) {
    const running = subscriptions.filter(({ status }) => status !== "canceled");
    const [sub, purchase, dispute] = [running, purchases, disputes].map((list) => list[step.pick % list.length]);
    if (step.does === "wait") s.wait(1);
    if (step.does === "renamePayer") s.change("customer.updated", payers[step.payer], { metadata: metadata(step.to) });
    if (step.does === "subscribe") {
      const created = s.subscribe(payers[step.payer], step.price, { metadata: metadata(step.naming.metadata) });
      subscriptions.push(created);
      if (step.naming.reference)
        checkouts.set(created.id, s.subscriptionCheckout(payers[step.payer], created, reference(step.naming)));
    }
    if (step.does === "buy") {
      const fields = {
        metadata: { productKey: "credits-1000", ...metadata(step.naming.metadata) },
        ...reference(step.naming),
      };
      purchases.push(s.checkout(payers[step.payer] ?? null, fields));
    }
    if (step.does === "invoice") {
      const parent = step.standalone ? undefined : sub;
      const invoice = s.invoice(parent ? s.objects.get(parent.customer) : payers[step.payer], parent ?? null);
      for (const next of ["finalize", "failPayment", "pay"].slice(0, step.steps)) s[next](invoice);
      invoices.push({ invoice, parent });
    }
    if (sub && step.does === "status") s.update(sub, { status: step.status });
    if (sub && step.does === "switch") s.switchPlan(sub, step.price);
    if (sub && step.does === "rename") s.update(sub, { metadata: metadata(step.to) });
    if (sub && step.does === "cancel") s.cancel(sub);
    if (purchase && step.does === "refund" && (purchase.refunded ?? 0) < 5000) {
      s.refund(purchase, 1250);
      purchase.refunded = (purchase.refunded ?? 0) + 1250;
    }
    if (purchase && step.does === "dispute")
      disputes.push(Object.assign(s.dispute(purchase, { amount: 2000 }), { purchase: purchase.id }));
    if (dispute && step.does === "win") s.closeDispute(dispute, "won");
  }
  return { payers, subscriptions, purchases, invoices, disputes, checkouts };
}

function model({ payers, subscriptions, purchases, invoices, disputes, checkouts }, customerId) {
  const named = (object) => object.metadata.customerId ?? (checkouts.get(object.id) ?? object).client_reference_id;
  const earliestFirst = [...subscriptions, ...purchases].sort(
    (a, b) => a.created - b.created || (a.id < b.id ? -1 : 1),
  );
  const payerOwner = (id) =>
    payers.find((payer) => payer.id === id).metadata.customerId ??
    earliestFirst
      .filter(({ customer }) => customer === id)
      .map(named)
      .find(Boolean) ??
    id;
  const isOwn = (object) =>
    (named(object) ?? (object.customer ? payerOwner(object.customer) : object.id)) === customerId;
  const planOf = ({ items }) => PLANS[items.data[0].price.id];
  const plans = subscriptions
    .filter((sub) => isOwn(sub) && ["active", "past_due"].includes(sub.status))
    .flatMap((sub) => planOf(sub) ?? []);
  const total = (field, otherwise) => (plans.length ? plans.reduce((sum, plan) => sum + plan[field], 0) : otherwise);
  const kept = ({ id, refunded = 0 }) =>
    Math.max(
      0,
      5000 - refunded - 2000 * disputes.filter(({ purchase, status }) => purchase === id && status !== "won").length,
    ) / 5;
  return {
    subscriptions: Object.fromEntries(
      subscriptions.filter(isOwn).map((sub) => [sub.id, `${planOf(sub)?.key ?? "unknown"} ${sub.status}`]),
    ),
    purchases: Object.fromEntries(purchases.filter(isOwn).map(({ id, refunded = 0 }) => [id, refunded])),
    invoices: Object.fromEntries(
      invoices
        .filter(({ invoice, parent }) => (parent ? isOwn(parent) : payerOwner(invoice.customer) === customerId))
        .map(({ invoice }) => [invoice.id, `${invoice.status} ${invoice.attempt_count}`]),
    ),
    access: {
      sso: plans.some(({ sso }) => sso),
      exports: false,
      seats: total("seats", 1),
      calls: total("calls", 100) + purchases.filter(isOwn).reduce((sum, purchase) => sum + kept(purchase), 0),
    },
  };
}

const SUMMARIES = {
  subscription: (one) => [one.stripeSubscriptionId, `${one.planKey} ${one.stripeStatus}`],
  purchase: (one) => [one.stripeCheckoutSessionId, one.amountRefunded],
  invoice: (one) => [one.stripeInvoiceId, `${one.status} ${one.attemptCount}`],
};

it("ends as the model does, in the API and in an app's copy", async () => {
  const { billhook, app } = await setUp();
  let run = 0;
  const actions = fc.array(action, { minLength: 4, maxLength: 24, size: "max" });
  await fc.assert(
    fc.asyncProperty(actions, fc.nat(), fc.boolean(), fc.boolean(), async (steps, seed, legacy, atOnce) => {
      const name = (id) => `org_${run}_${id}`;
      const random = seeded(seed + ++run);
      const s = new StripeAccount({ random, legacy });
      const world = perform(s, steps, name);
      app.deliveries.length = 0;
      await billhook.send(scrambled(s.events, random), { atOnce });

      const events = app.events();
      for (const customerId of [
        name("a"),
        name("b"),
        ...world.payers.map(({ id }) => id),
        ...world.purchases.map(({ id }) => id),
      ]) {
        const expected = model(world, customerId);
        expect(await accessOf(billhook, customerId)).toEqual(expected.access);
        for (const [kind, summary] of Object.entries(SUMMARIES)) {
          const listed = (await read(billhook, `/v1/${kind}s?limit=100&customerId=${customerId}`))[`${kind}s`];
          expect(Object.fromEntries(listed.map(summary))).toEqual(expected[`${kind}s`]);
          const copy = new Map(events.flatMap(({ data }) => (data[kind] ? [[data[kind].id, data[kind]]] : [])));
          expect(new Set([...copy.values()].filter((one) => one.customerId === customerId))).toEqual(new Set(listed));
        }
      }
      expect(events.filter(({ type }) => type === "purchase.completed")).toHaveLength(world.purchases.length);
      expect(billhook.reports.filter(({ what, status }) => what === "error" || status === "failed")).toEqual([]);
    }),
    { seed: 4, numRuns: 100 },
  );
});
