// What is around billhook, the same for either release: Stripe, the app's receivers and the app's calls.
import { stripeSignature } from "billhook/testing";
import { serve } from "../../lib/local/server.ts";

export const SECRETS = {
  webhookSecrets: ["whsec_upgrade"],
  serverKey: `sk_guap_test_${"upgrade".repeat(5)}`,
  stripeApiKey: "rk_test_upgrade",
};

/** No request is made to these, since the transports below stand in for HTTP. */
export const addressOf = (name: string) => `http://127.0.0.1:9/${name}`;

/** Receivers that keep what they accept. Those named in `down` refuse everything. */
export function receivers() {
  const down = new Set<string>();
  const accepted = [];
  async function transport({ receiver, event }) {
    const name = receiver.kind === "mail" ? "mail" : receiver.address.split("/").at(-1);
    if (down.has(name)) return { statusCode: 500, error: "The receiver answered 500", response: "" };
    accepted.push({ receiver: name, event, signingSecrets: receiver.signingSecrets });
    return { statusCode: 200, error: null, response: null };
  }
  return { down, accepted, transports: { http: transport, mail: transport } };
}

/** Stripe's API, which gives the answer that is set for a path. It lacks any other subscription, and other lists are empty. */
export function stripeApi(answers: Record<string, object>, now: () => number) {
  const missing = { error: { type: "invalid_request_error", code: "resource_missing" } };
  return serve(async ({ path }) => {
    const isMissing = path.startsWith("/v1/subscriptions/");
    const headers = { "content-type": "application/json", date: new Date(now()).toUTCString() };
    return {
      status: isMissing ? 404 : 200,
      headers,
      body: JSON.stringify(isMissing ? missing : (answers[path] ?? listOf())),
    };
  }, 0);
}

export const listOf = (...data: object[]) => ({ object: "list", data, has_more: false });

/** Calls through a handler of requests. */
export function clientOf(handle, now: () => number) {
  async function request(method: string, target: string, headers: object, json?: object) {
    const [path, query = ""] = target.split("?");
    const { status, body } = await handle({
      method,
      path,
      query,
      headers,
      body: Buffer.from(json ? JSON.stringify(json) : ""),
    });
    return { status, body: JSON.parse(body) };
  }
  const call = (method: string, target: string, json?: object, key = SECRETS.serverKey) =>
    request(method, target, { "x-guapocado-key": key }, json);
  return {
    call,
    async ok(method: string, target: string, json?: object) {
      const { status, body } = await call(method, target, json);
      if (status >= 300) throw new Error(`${method} ${target} answered ${status}: ${JSON.stringify(body)}`);
      return body;
    },
    async post(event: object) {
      const signature = stripeSignature(JSON.stringify(event), SECRETS.webhookSecrets[0], Math.floor(now() / 1000));
      const { status } = await request("POST", "/webhooks/stripe", { "stripe-signature": signature }, event);
      if (status !== 200) throw new Error(`A webhook was answered ${status}`);
    },
  };
}

/** One release's local system on a data directory and a virtual clock. */
export async function startLocal(code, { directory, config, clock, stripeApiUrl, transports }) {
  const errors = [];
  const system = await code.startSystem({
    directory,
    catalogue: code.parseConfig(config),
    secrets: code.fixedSecrets(SECRETS),
    timers: clock,
    report: (report) => report.what === "error" && errors.push(report),
    stripeApiUrl,
    transports,
  });
  return {
    system,
    errors,
    ...clientOf((request) => system.handle(request), clock.now),
    advance: (ms: number) => clock.advance(ms, system.idle),
  };
}
