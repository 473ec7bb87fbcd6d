// An example receiver, and a short billing history played to it out of order and with repeats.

import { KEY_HEADER, WEBHOOK_PATH } from "../../api/http/route.ts";
import type { Catalogue } from "../../billing/catalogue/catalogue.ts";
import type { DomainEvent } from "../../billing/wire/wire.ts";
import { summaryOf } from "../../features/operations/summary.ts";
import type { SecretValues } from "../../local/dev-secrets.ts";
import type { Handler } from "../../local/server.ts";
import type { System } from "../../local/system.ts";
import { registerReceiver } from "../../pipeline/delivery/register.ts";
import { verifyGuapocadoSignature } from "../../sdk/receiver/verify.ts";
import { scrambled } from "../../testing/random.ts";
import { StripeAccount, type StripeEvent, stripeSignature } from "../../testing/stripe-account.ts";
import { printLine } from "./log.ts";

const RECEIVER_PATH = "/example-receiver";

function history({ products }: Catalogue, customerId: string): StripeEvent[] {
  const plan = products.find(({ pricing }) => pricing?.mode === "recurring");
  const pack = products.find(({ pricing }) => pricing?.mode === "one_time");
  const stripe = new StripeAccount();
  const payer = stripe.customer();
  const price = { id: plan?.stripe?.prices?.[0] ?? "price_example", lookup_key: plan?.key };
  const subscription = stripe.subscribe(payer, price, { status: "incomplete", metadata: { customerId } });
  const invoice = stripe.invoice(payer, subscription);
  stripe.finalize(invoice);
  stripe.pay(invoice);
  stripe.update(subscription, { status: "active" });
  stripe.wait();
  const amount = pack?.pricing?.amount ?? 5000;
  const purchase = stripe.checkout(payer, {
    amount_subtotal: amount,
    amount_total: amount,
    metadata: { customerId, productKey: pack?.key },
  });
  stripe.wait();
  stripe.refund(purchase, Math.floor(amount / 5));
  return stripe.events;
}

export interface Demo {
  /** The system's handler, with the example receiver added. */
  handle: Handler;
  play(url: string): Promise<void>;
}

export function createDemo(system: System, { webhookSecrets, serverKey }: SecretValues): Demo {
  let signingSecrets: string[] = [];

  const handle: Handler = async (request) => {
    if (request.path !== RECEIVER_PATH) return system.handle(request);
    const signature = request.headers["guapocado-signature"] as string | undefined;
    if (!(await verifyGuapocadoSignature({ payload: request.body, secret: signingSecrets, signature }))) {
      return { status: 401, headers: {}, body: "invalid signature" };
    }
    const event: DomainEvent = JSON.parse(new TextDecoder().decode(request.body));
    printLine(`  app got ${event.type}, signature verified  ${summaryOf(event)}`);
    return { status: 200, headers: {}, body: "" };
  };

  async function play(url: string): Promise<void> {
    const { catalogue } = system.context.settings;
    ({ signingSecrets } = await registerReceiver(system.context, { url: url + RECEIVER_PATH, events: "*" }));
    const customerId = `org_${Date.now().toString(36)}`;
    printLine(`Playing a sign-up, a purchase and a partial refund for ${customerId}, out of order and with repeats.`);
    for (const event of scrambled(history(catalogue, customerId), Math.random)) {
      const body = JSON.stringify(event);
      const headers = { "stripe-signature": stripeSignature(body, webhookSecrets[0] as string) };
      await fetch(url + WEBHOOK_PATH, { method: "POST", headers, body });
      await system.idle();
    }
    for (const [key, { type }] of Object.entries(catalogue.entitlements)) {
      const path = {
        feature: `entitlements/${key}/has`,
        limit: `entitlements/${key}/limit`,
        meter: `usage/${key}/balance`,
      }[type];
      const answer = await fetch(`${url}/v1/${path}?customerId=${customerId}`, {
        headers: { [KEY_HEADER]: serverKey },
      });
      printLine(`GET /v1/${path}?customerId=${customerId} → ${await answer.text()}`);
    }
    printLine(`Any order ends in that state. Still serving on ${url}; Ctrl-C stops it.`);
  }

  return { handle, play };
}
