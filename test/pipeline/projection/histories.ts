// Plays a history on a virtual clock, with its events in order, backwards, and shuffled with repeats.
import { scrambled, seeded } from "billhook/testing";
import { it } from "vitest";
import { config } from "../../simulation/catalogue.ts";
import { accessOf, DAY, owned, read, setUp } from "../../support/billhook.ts";

export const START = Date.UTC(2027, 2, 10, 12);
export const DAY_SECONDS = DAY / 1000;

const ORDERS = {
  "in order": (events) => events,
  backwards: (events) => events.toReversed(),
  shuffled: (events) => scrambled(events, seeded(7)),
};

/** An invoice's fields for these lines. */
export function lines(...given: { price: string; amount: number; quantity?: number; isItem?: boolean }[]) {
  const total = given.reduce((sum, { amount }) => sum + amount, 0);
  const data = given.map(({ price, amount, quantity = 1, isItem }) => ({
    amount,
    quantity,
    parent: { type: isItem ? "subscription_item_details" : "invoice_item_details" },
    pricing: { price_details: { price, product: `prod_${price}` } },
  }));
  return { amount_due: total, subtotal: total, total, lines: { data, has_more: false } };
}

export const PACK = { price: "price_pack", amount: 5000 };
export const PLAN = { price: "price_pro", amount: 2900, isItem: true };

async function tools(changes: object, reorder) {
  const t = await setUp({ config: { ...config, access: {}, notices: {}, ...changes }, now: START });
  const { billhook, app, s, cus } = t;
  const paid = (subscription, fields = {}, payer = cus) => {
    s.wait(1);
    const invoice = s.invoice(payer, subscription, fields);
    s.finalize(invoice);
    s.payByCard(invoice);
    return invoice;
  };
  const list = async (name: string, id = "org") => (await read(billhook, `/v1/${name}?customerId=${id}`))[name];
  return {
    ...t,
    paid,
    list,
    send: () => billhook.send(reorder(s.take())),
    days: (days: number) => billhook.skip(days * DAY),
    access: (id = "org") => accessOf(billhook, id),
    subscription: async () => (await list("subscriptions"))[0],
    customer: async (id: string) => (await billhook.api("POST", "/v1/context", { customer: { id } })).body.customer,
    attention: async () => (await read(billhook, "/v1/attention")).items.map(({ kind }) => kind),
    told: (type: string) => app.events().flatMap((event) => (event.type === type ? event.data : [])),
    assign: (stripeId: string, customerId: string | null) =>
      billhook.api("POST", "/v1/ownership", { stripeId, customerId }),
    signUp(fields = {}) {
      const sub = s.subscribe(cus, "price_pro", { ...owned("org"), ...fields });
      return { sub, invoice: paid(sub, { billing_reason: "subscription_create" }) };
    },
    succeed(fields: object) {
      const intent = { id: s.id("pi"), object: "payment_intent", created: s.now, amount: 5000, currency: "usd" };
      const { object } = s.emit("payment_intent.succeeded", {
        ...intent,
        customer: cus.id,
        status: "succeeded",
        ...fields,
      }).data;
      return { ...object, amount_total: object.amount, payment_intent: object.id };
    },
  };
}

export function history(title: string, play: (t: Awaited<ReturnType<typeof tools>>) => Promise<void>, changes = {}) {
  it.each(Object.keys(ORDERS))(`${title}: %s`, async (order) => play(await tools(changes, ORDERS[order])));
}
