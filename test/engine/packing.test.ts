import { hash } from "node:crypto";
import { StripeAccount, seeded, startBillhook } from "billhook/testing";
import { expect, onTestFinished, test } from "vitest";
import { DICTIONARY } from "../../lib/engine/store/dictionary.ts";
import { pack, unpack } from "../../lib/engine/store/packing.ts";
import { config } from "../support/config.ts";
import { watchStore } from "../support/stored.ts";

test("the dictionary is the one that stored items were packed with", () => {
  expect(hash("sha256", DICTIONARY)).toBe("f5211454b90f32ab6bd3481f70752308ad88c821eded1f9dfb1c3271bec5e792");
  expect(unpack(Buffer.from("qyapiYrWNIzKP7xa4enGjc+nbFAiatsO9qVLhD0KAA==", "base64"))).toEqual({
    collection_method: "charge_automatically",
    customer_name: "Zoë 山田",
    failure_balance_transaction: null,
    receiptNoticed: true,
    type: "invoice.payment_succeeded",
  });
});

test.each(["null", '"text"', "[1,null]", '{"__proto__":{"b":1},"a":"\\ud800"}'])("%s survives packing", (json) => {
  expect(JSON.stringify(unpack(pack(JSON.parse(json))))).toBe(json);
});

test.each([false, true])("an ordinary history's items leave room in one write unit (legacy: %s)", async (legacy) => {
  const billhook = await startBillhook({ config });
  onTestFinished(() => billhook.close());
  await billhook.receiver();
  const stored = watchStore(billhook);
  const stripe = new StripeAccount({ legacy, random: seeded(1) });
  const customer = stripe.customer({ metadata: { customerId: "org_1" } }, "customer.created");
  const subscription = stripe.subscribe(customer, "price_starter");
  const invoice = stripe.invoice(customer, subscription);
  stripe.finalize(invoice);
  stripe.payByCard(invoice);
  stripe.switchPlan(subscription, "price_pro");
  const session = stripe.checkout(customer, { metadata: { productKey: "credits-1000" } });
  stripe.refund(session, 1000);
  stripe.dispute(session);
  await billhook.send(stripe.events);

  const sizes = (await stored()).map(({ data }) => pack(data).length);
  expect(sizes.length).toBeGreaterThan(30);
  expect(Math.max(...sizes)).toBeLessThan(700);
});
