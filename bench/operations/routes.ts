// Calls each API route once.

import { StripeAccount } from "billhook/testing";
import { type CallName, encodeCall } from "../../lib/api/calls.ts";
import { parseConfig } from "../../lib/billing/config/parse.ts";
import { bodiesOf, callApi, signed } from "../client.ts";
import type { Stopwatch } from "../figures.ts";
import { config } from "../workload.ts";
import { emailOf, idOf, type Subjects } from "./subjects.ts";

type Input = Record<string, unknown>;

/** What the answers have that later calls need. */
interface Answer {
  id: string;
  holdId: string;
  url: string;
  grant: { id: string };
}

/** `route` is a method and a path pattern. What follows a `?` is sent too, and sets its row apart. */
type Call = (route: string, input?: Input) => Promise<Answer>;

export function caller(stopwatch: Stopwatch, { dev }: Subjects): Call {
  return (route, input = {}) => {
    const [name = "", fixed] = route.split("?");
    const { method, path, query, body } = encodeCall(name as CallName, {
      ...Object.fromEntries(new URLSearchParams(fixed)),
      ...input,
    });
    return stopwatch.time(route, () => callApi(dev.url, method, `${path}?${query}`, body && JSON.parse(body)));
  };
}

async function timeSupportRoutes(call: Call, subjects: Subjects, round: number): Promise<void> {
  const { customerId, purchaseId, subscriptionId, receiverId } = subjects;
  const searches = [`q=${emailOf(7)}`, "q=customer 7", "plan=starter", "plan=pro", "plan=free", "status=past_due"];
  for (const query of ["", ...searches.map((each) => `?${each}`)]) await call(`GET /v1/customers${query}`);
  for (const id of [purchaseId, subscriptionId, "nobody"]) await call("GET /v1/search", { id });
  for (const kind of ["customers", "subscriptions", "invoices"])
    await call(`GET /v1/export/:kind?kind=${kind}`, { limit: 100 });
  const { grant } = await call("POST /v1/grants", {
    customerId,
    key: "api-calls",
    amount: 5,
    idempotencyKey: `${round}`,
  });
  await call("GET /v1/grants", { customerId });
  await call("DELETE /v1/grants/:id", { id: grant.id });
  await call("POST /v1/ownership", { stripeId: `cs_${round}`, customerId });
  await call("POST /v1/customers/send-state", { customerId: idOf(round) });
  await call("POST /v1/deliveries/resend", { endpointId: receiverId, since: new Date().toISOString() });
  await call("POST /v1/tokens", { customerId });
  for (const path of ["audit", "caller", "rebuilds"]) await call(`GET /v1/${path}`);
  for (const path of ["contracts", "contracts/:customerId"]) {
    for (const method of ["PUT", "GET", "DELETE"]) await call(`${method} /v1/${path}`, { customerId: idOf(round) });
  }
}

async function timeMeterRoutes(call: Call, customerId: string, round: number): Promise<void> {
  const spend = { key: "api-calls", customerId, amount: 1 };
  for (const act of ["consume", "refund", "record"]) await call(`POST /v1/usage/:key/${act}`, spend);
  await call("POST /v1/usage/record", { idempotencyKey: `batch ${round}`, records: [spend] });
  const { holdId } = await call("POST /v1/usage/:key/holds", { ...spend, idempotencyKey: `hold ${round}` });
  await call("POST /v1/usage/:key/holds/:holdId/settle", { ...spend, holdId });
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
  await timeMeterRoutes(call, customerId, round);
  await timeSupportRoutes(call, subjects, round);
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
  const key = await call("POST /v1/keys", { kind: "client", name: "bench" });
  await call("DELETE /v1/keys/:id", { id: key.id });

  const one = "/v1/webhook-endpoints/:id";
  const acts = ["pause", "resume", "test", "rotation"].map((act) => `POST ${one}/${act}`);
  await callEach([`GET ${one}`, `GET ${one}/secret`, ...acts, `DELETE ${one}/rotation`], { id: receiverId });
  const { id } = await call("POST /v1/webhook-endpoints/register", {
    url: `${dev.url}/unused`,
    events: ["dispute.updated"],
  });
  await call(`DELETE ${one}`, { id });

  await call("POST /v1/stripe/connection", { sendingSince: round });
  await call("GET /v1/stripe/jobs/:name", { name: "reconcile" });
  await call("GET /v1/stripe/findings", { jobId: "none" });
  await call("POST /v1/config/preview", { catalogue: parseConfig(config) });
}

/** These can be done once, and the last two go on working after they have answered. */
export async function timeLastRoutes(stopwatch: Stopwatch, subjects: Subjects): Promise<void> {
  const stripe = new StripeAccount();
  const unowned = stripe.subscribe(stripe.customer(), "price_pro");
  await subjects.dev.play(signed(bodiesOf(stripe.events)));
  const call = caller(stopwatch, subjects);
  await call("POST /v1/attention/dismiss", { kind: "no_app_id", subjectId: unowned.id });
  for (const method of ["POST", "GET"]) await call(`${method} /v1/customers/erasure`, { customerId: idOf(1) });
  for (const method of ["POST", "GET"])
    await call(`${method} /v1/webhook-endpoints/:id/send-state`, { id: subjects.receiverId });
}
