import { Webhook } from "standardwebhooks";
import { expect, test } from "vitest";
import { bodyOf } from "../../../lib/billing/delivery/body.ts";
import { owned, setUp } from "../../support/billhook.ts";

/** The package compares a signature's time with the real one. */
const setUpNow = () => setUp({ now: Date.now() });

test("the standardwebhooks package verifies every attempt, and refuses another body, id or secret", async () => {
  const { billhook, app, s, cus } = await setUpNow();
  const other = await billhook.receiver();
  s.subscribe(cus, "price_pro", owned("Zoë 山田"));
  await billhook.send();
  expect(app.deliveries).toHaveLength(3);
  const verifier = new Webhook(app.signingSecret);
  for (const { body, headers, event } of app.deliveries) {
    expect(verifier.verify(body, headers)).toEqual(event);
    expect(headers["webhook-id"]).toBe(event.id);
    expect(() => verifier.verify(`${body} `, headers)).toThrow(/signature/);
    expect(() => verifier.verify(body, { ...headers, "webhook-id": "evt_other" })).toThrow(/signature/);
    expect(() => new Webhook(other.signingSecret).verify(body, headers)).toThrow(/signature/);
  }
});

test("during a rotation it verifies with either secret", async () => {
  const { billhook, app, s } = await setUpNow();
  const { body: rotation } = await billhook.api("POST", `/v1/webhook-endpoints/${app.id}/rotation`);
  s.customer(owned("org"), "customer.created");
  await billhook.send();
  const [{ body, headers, event }] = app.deliveries;
  expect(headers["webhook-signature"]).toMatch(/^v1,\S+ v1,\S+$/);
  for (const secret of [app.signingSecret, rotation.signingSecret]) {
    expect(new Webhook(secret).verify(body, headers)).toEqual(event);
  }
});

test("keys are sent in English collation", async () => {
  const { billhook, app, s, cus } = await setUpNow();
  s.subscribe(cus, "price_pro", owned("org", { Plan: "x", customer_email: "a@example.com" }));
  await billhook.send();
  const { body } = app.deliveries.find(({ event }) => event.type === "subscription.updated");
  expect(body).toContain('"metadata":{"customer_email":"a@example.com","customerId":"org","Plan":"x"}');
});

test("keys that collate alike still have one order", () => {
  const [composed, decomposed] = ["\u00e9", "e\u0301"];
  expect(bodyOf({ [composed]: 1, [decomposed]: 2 })).toBe(bodyOf({ [decomposed]: 2, [composed]: 1 }));
});
