// Calls each API route once.

import { StripeAccount } from "billhook/testing";
import { parseConfig } from "../../lib/billing/config/parse.ts";
import { bodiesOf, callApi, signed } from "../client.ts";
import type { Stopwatch } from "../figures.ts";
import { config, customerIdOf } from "../workload.ts";
import type { Subjects } from "./subjects.ts";

type Input = Record<string, unknown>;

/** `route` is a method and a path pattern, and may end in a query that sets it apart. */
type Call = (route: string, input?: Input) => Promise<{ id: string }>;

function caller(stopwatch: Stopwatch, { dev }: Subjects): Call {
  return (route, { id, key, ...input } = {}) => {
    const [method = "", pattern = ""] = route.split(" ");
    const url = new URL(pattern.replace(/:\w+/, String(id ?? key)), dev.url);
    const body = method === "POST" ? input : undefined;
    if (!body) for (const [name, value] of Object.entries(input)) url.searchParams.set(name, String(value));
    return stopwatch.time(route, () => callApi(dev.url, method, url.pathname + url.search, body));
  };
}

export async function timeRoutes(stopwatch: Stopwatch, subjects: Subjects, round: number): Promise<void> {
  const { dev, customerId, receiverId, eventId, failedDeliveryId } = subjects;
  const call = caller(stopwatch, subjects);
  async function callEach(routes: string[], input?: Input): Promise<void> {
    for (const route of routes) await call(route, input);
  }
  const gets = (paths: string): string[] => paths.split(" ").map((path) => `GET /v1/${path}`);

  await callEach(gets("entitlements/:key/has entitlements/:key/limit"), { key: "seats", customerId });
  await call("POST /v1/entitlements/:key/limit/settings", { key: "seats", customerId, purchased: round });
  const meter = { key: "api-calls", customerId };
  await callEach(gets("usage/:key/balance usage/:key/periods"), meter);
  await callEach(["POST /v1/usage/:key/consume", "POST /v1/usage/:key/refund"], { ...meter, amount: 1 });
  await call("POST /v1/usage/:key/settings", { ...meter, overageEnabled: false });
  await call("POST /v1/customers", { name: `Customer ${round}` });
  await call("POST /v1/context", { customer: { id: customerId }, features: ["sso"], usage: ["api-calls"] });
  await call("POST /v1/opening-balances", { balances: [{ ...meter, credits: round }] });
  const lists = gets("subscriptions purchases invoices customers/report customers/timeline");
  await callEach(lists, { customerId, limit: 100 });

  await callEach(gets("plans attention traffic keys webhook-endpoints stripe/connection"));
  await call("GET /v1/relay", { since: new Date(0).toISOString(), limit: 100 });
  await callEach(gets("events events?status=failed events?status=received"), { limit: 100 });
  await callEach(gets("deliveries deliveries?status=failed deliveries?status=skipped"), { limit: 100 });
  await callEach(["GET /v1/events/:id", "POST /v1/events/:id/replay"], { id: eventId });
  const deliveryId = failedDeliveryId();
  await call("GET /v1/deliveries/:id", { id: deliveryId });
  await call("POST /v1/deliveries/replay", { deliveryId });
  await call("POST /v1/deliveries/discard", { deliveryId: failedDeliveryId() });
  await call("DELETE /v1/keys/:id", await call("POST /v1/keys", { kind: "client", name: "bench" }));

  const one = "/v1/webhook-endpoints/:id";
  const acts = ["pause", "resume", "test", "rotation"].map((act) => `POST ${one}/${act}`);
  await callEach([`GET ${one}`, `GET ${one}/secret`, ...acts, `DELETE ${one}/rotation`], { id: receiverId });
  const { id } = await call("POST /v1/webhook-endpoints/register", {
    url: `${dev.url}/unused`,
    events: ["dispute.updated"],
  });
  await call(`DELETE ${one}`, { id });

  await call("POST /v1/stripe/connection", { sendingSince: round });
  await call("GET /v1/stripe/jobs/:name", { id: "reconcile" });
  await call("GET /v1/stripe/findings", { jobId: "none" });
  await call("POST /v1/config/preview", { catalogue: parseConfig(config) });
}

/** These can be done once, and an erasure goes on working after it has answered. */
export async function timeLastRoutes(stopwatch: Stopwatch, subjects: Subjects): Promise<void> {
  const stripe = new StripeAccount();
  const unowned = stripe.subscribe(stripe.customer(), "price_pro");
  await subjects.dev.play(signed(bodiesOf(stripe.events)));
  const call = caller(stopwatch, subjects);
  await call("POST /v1/attention/dismiss", { kind: "no_app_id", subjectId: unowned.id });
  for (const method of ["POST", "GET"]) await call(`${method} /v1/customers/erasure`, { customerId: customerIdOf(1) });
}
