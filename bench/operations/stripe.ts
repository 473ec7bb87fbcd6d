// Times the routes and commands that call Stripe, against the stand-in.
import { setTimeout as sleep } from "node:timers/promises";
import { takeWebhookEvents } from "../../lib/testing/webhooks.ts";
import { bodiesOf, callApi, post, signed } from "../client.ts";
import type { Stopwatch } from "../figures.ts";
import { run } from "./commands.ts";
import { caller } from "./routes.ts";
import type { Subjects } from "./subjects.ts";

const APP_URL = "https://app.example.com/";
/** The stand-in only keeps it. */
const WEBHOOK_URL = "https://billing.example.com/webhooks/stripe";
const POLL_MS = 10;

async function listOf({ dev }: Subjects, list: string, query: string): Promise<{ id: string }[]> {
  const page = await callApi<Record<string, { id: string }[]>>(dev.url, "GET", `/v1/${list}?${query}`);
  return page[list] ?? [];
}

async function sendWebhooks(subjects: Subjects): Promise<void> {
  await post(subjects.dev.url, signed(bodiesOf(takeWebhookEvents(subjects.stripe.account))));
  while ((await listOf(subjects, "events", "status=received")).length) await sleep(POLL_MS);
}

/** A new customer buys, changes their mind, and gets their money back. */
async function timeSelling(stopwatch: Stopwatch, subjects: Subjects, customerId: string): Promise<void> {
  const call = caller(stopwatch, subjects);
  for (const productKey of ["starter", "credits"]) {
    const checkout = { customerId, successUrl: APP_URL, cancelUrl: APP_URL };
    const { url } = await call(`POST /v1/checkout?productKey=${productKey}`, checkout);
    subjects.stripe.completeCheckout(url);
    await sendWebhooks(subjects);
  }
  await call("POST /v1/portal", { customerId, returnUrl: APP_URL });
  const acts = ["change/preview?planKey=pro", "change?planKey=pro", "change?planKey=starter", "cancel", "resume"];
  for (const act of acts) {
    await call(`POST /v1/subscriptions/${act}`, { customerId });
    await sendWebhooks(subjects);
  }
  for (const list of ["purchases", "subscriptions"]) {
    const [bought] = await listOf(subjects, list, `customerId=${customerId}`);
    await call(`POST /v1/${list}/:id/refunds`, { id: bought?.id, idempotencyKey: "bench" });
    await sendWebhooks(subjects);
  }
}

/** It leaves no key stored, so that no catch-up runs beside the other timings. */
export async function timeStripe(api: Stopwatch, cli: Stopwatch, subjects: Subjects, round: number): Promise<void> {
  const call = caller(api, subjects);
  await run(cli, subjects, "stripe connect --webhook-url URL", WEBHOOK_URL);
  await run(cli, subjects, "push --yes");
  await timeSelling(api, subjects, `buyer_${round}`);
  await call("GET /v1/stripe/account", { webhookUrl: WEBHOOK_URL });
  await call("GET /v1/stripe/unsellable-products");
  // The command joins the job that the route starts, so none is left running.
  await call("POST /v1/stripe/jobs/:name", { name: "reconcile" });
  for (const line of ["reconcile", "backfill"]) await run(cli, subjects, line);
  await run(cli, subjects, "stripe disconnect --yes --webhook-url URL", WEBHOOK_URL);
}
