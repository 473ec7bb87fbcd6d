// A local cloud for one test file, with Stripe and an app around it.
import { StripeAccount, stripeSignature } from "billhook/testing";
import { afterAll, afterEach, expect, vi } from "vitest";
import { serve } from "../../lib/local/server.ts";
import { config } from "../support/config.ts";
import { type CloudOptions, startCloud } from "./harness/index.ts";

export const WEBHOOK_SECRET = "whsec_local_cloud";

export const eventually = <Result>(check: () => Result) => vi.waitFor(check, { timeout: 60_000, interval: 50 });

/** Unless `expectsDenials`, any test fails in which a function made a call that its role does not allow. */
export async function deploy({
  expectsDenials = false,
  stripe = new StripeAccount(),
  ...options
}: Partial<CloudOptions> & { expectsDenials?: boolean; stripe?: StripeAccount } = {}) {
  const cloud = await startCloud({
    props: { mode: "test", config },
    secrets: { webhookSecrets: [WEBHOOK_SECRET] },
    timeScale: 300,
    ...options,
  });
  const { recorder } = cloud;
  const servers = [];
  afterAll(() => Promise.all([cloud, ...servers].map((each) => each.close())));
  afterEach(async () => {
    cloud.endpoint.intercept = undefined;
    await cloud.idle();
    expect(recorder.faults).toEqual([]);
    if (!expectsDenials) expect(recorder.calls.flatMap(({ denied }) => denied)).toEqual([]);
  });

  async function request(method: string, path: string, headers: Record<string, string>, body?: string) {
    const response = await fetch(cloud.url + path, { method, headers, body });
    return { status: response.status, body: await response.json() };
  }

  const api = (method: string, path: string, body?: object) =>
    request(
      method,
      path,
      { "x-guapocado-key": cloud.serverKey, "content-type": "application/json" },
      JSON.stringify(body),
    );

  function post(event: object, { secret = WEBHOOK_SECRET, type = "application/json; charset=utf-8" } = {}) {
    const body = JSON.stringify(event, null, 2);
    return request(
      "POST",
      "/webhooks/stripe",
      { "stripe-signature": stripeSignature(body, secret), "content-type": type },
      body,
    );
  }

  return {
    cloud,
    stripe,
    api,
    post,
    /** Posts Stripe's new events, and waits for all that follows at once. */
    async send(events = stripe.take()) {
      for (const event of events) expect(await post(event)).toMatchObject({ status: 200 });
      await cloud.idle();
    },
    has: async (customerId: string, key = "sso") =>
      (await api("GET", `/v1/entitlements/${key}/has?customerId=${encodeURIComponent(customerId)}`)).body,
    /** Registers an app, which answers with its `status`. */
    async receiver(events: string | string[] = "*") {
      const app = { status: 200, deliveries: [], id: "", signingSecret: "" };
      const server = await serve(async ({ body, headers }) => {
        app.deliveries.push({ raw: body.toString(), event: JSON.parse(body.toString()), headers });
        return { status: app.status, headers: {}, body: "" };
      }, 0);
      servers.push(server);
      const { id, signingSecret } = (await api("POST", "/v1/webhook-endpoints/register", { url: server.url, events }))
        .body;
      return Object.assign(app, { id, signingSecret });
    },
    /** The operations that one function called while `work` ran. */
    async callsOf(name: string, work: () => Promise<unknown>) {
      const from = recorder.calls.length;
      await work();
      const made = recorder.calls
        .slice(from)
        .filter((call) => call.invocationId && call.role === cloud.function(name).role);
      return made.map(({ operation }) => operation);
    },
  };
}
