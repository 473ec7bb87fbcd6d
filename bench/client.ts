// The other end of the wire: Stripe posting webhooks, an app calling the API, and an app receiving events.
import { stripeSignature } from "billhook/testing";
import { Pool } from "undici";
import { KEY_HEADER, WEBHOOK_PATH } from "../lib/api/http/route.ts";
import { concurrently } from "../lib/engine/concurrently.ts";
import { serve } from "../lib/local/server.ts";
import type { Defer } from "./cleanup.ts";

export const WEBHOOK_SECRET = "whsec_bench";
export const SERVER_KEY = "sk_guap_test_bench";
const CONNECTIONS = 32;

export interface Webhook {
  body: Buffer;
  headers: Record<string, string>;
}

/** Indented, as Stripe sends them. */
export const bodiesOf = (events: Iterable<object>): Buffer[] =>
  Array.from(events, (event) => Buffer.from(JSON.stringify(event, null, 2)));

/** Signatures last five minutes. */
export const signed = (bodies: readonly Buffer[]): Webhook[] =>
  bodies.map((body) => ({
    body,
    headers: { "content-type": "application/json", "stripe-signature": stripeSignature(body, WEBHOOK_SECRET) },
  }));

/** Signed webhooks, made as they are needed, so that a long run need not be held in memory. */
export function* inChunks(events: Iterable<object>, size: number): Generator<Webhook[]> {
  const bodies: Buffer[] = [];
  for (const event of events) if (bodies.push(...bodiesOf([event])) === size) yield signed(bodies.splice(0));
  if (bodies.length) yield signed(bodies);
}

/** The lowest layer of undici, so that the sender takes as little as it can of the cores that it shares. */
function postOne(pool: Pool, webhook: Webhook): Promise<void> {
  return new Promise((resolve, reject) => {
    pool.dispatch(
      { path: WEBHOOK_PATH, method: "POST", ...webhook },
      {
        onRequestStart() {},
        onResponseStart: (_, status) => status === 200 || reject(new Error(`A webhook was answered ${status}`)),
        onResponseEnd: () => resolve(),
        onResponseError: (_, error) => reject(error),
      },
    );
  });
}

export async function post(url: string, webhooks: readonly Webhook[], connections = CONNECTIONS): Promise<void> {
  const pool = new Pool(url, { connections });
  await concurrently(webhooks, connections, (webhook) => postOne(pool, webhook)).finally(() => pool.close());
}

/** Throws unless the call succeeds. */
export async function callApi<Body>(url: string, method: string, path: string, body?: object): Promise<Body> {
  const request = { method, headers: { [KEY_HEADER]: SERVER_KEY }, body: body ? JSON.stringify(body) : null };
  const response = await fetch(url + path, request);
  const text = await response.text();
  if (!response.ok) throw new Error(`${method} ${path} was answered ${response.status}: ${text}`);
  return JSON.parse(text);
}

export interface Receiver {
  id: string;
  received: number;
  /** What it answers with. */
  status: number;
}

/** Starts an app that takes every type of event, and registers it. */
export async function addReceiver(defer: Defer, url: string): Promise<Receiver> {
  const receiver = { id: "", received: 0, status: 200 };
  const app = await serve(async () => {
    receiver.received++;
    return { status: receiver.status, headers: {}, body: "" };
  }, 0);
  defer(app.close);
  const { id } = await callApi<{ id: string }>(url, "POST", "/v1/webhook-endpoints/register", { url: app.url });
  return Object.assign(receiver, { id });
}
