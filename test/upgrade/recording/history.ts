// Forty-five days of a small business on the format 1 release, and then a moment with every kind of task under way.
import { addressOf, listOf } from "../surroundings.ts";

export const START = Date.UTC(2026, 8, 3, 12);
const MINUTE = 60_000;
const DAY = 1440 * MINUTE;

const owned = (customerId: string, more = {}) => ({ metadata: { customerId, ...more } });

/** `world` is the release with its surroundings, as `record.ts` makes it. Gives what the tests need to know. */
export async function playHistory(world) {
  const { s, ok, send, skip, down, stripeAnswers } = world;
  const register = async (name: string, events: unknown = "*") =>
    (await ok("POST", "/v1/webhook-endpoints/register", { url: addressOf(name), events })).id;
  const consume = (customerId: string, amount: number, idempotencyKey?: string, key = "api-calls") =>
    ok("POST", `/v1/usage/${key}/consume`, { customerId, amount, idempotencyKey });
  const buy = (customerId: string, productKey: string) => s.checkout(s.customer(), owned(customerId, { productKey }));
  function subscribe(customerId: string, price: unknown = "price_pro", fields = {}) {
    const customer = s.customer(owned(customerId), "customer.created");
    const subscription = s.subscribe(customer, price, { ...owned(customerId), ...fields });
    const invoice = s.invoice(customer, subscription);
    s.finalize(invoice);
    return { customer, subscription, invoice };
  }
  function paying(customerId: string, price?: unknown, fields?: object) {
    const account = subscribe(customerId, price, fields);
    s.payByCard(account.invoice);
    return account;
  }

  await register("app");
  await ok("POST", "/v1/stripe/connection", { signingSecrets: ["whsec_upgrade"] });
  const [keptKey, revokedKey] = [
    await ok("POST", "/v1/keys", { kind: "client", name: "kept" }),
    await ok("POST", "/v1/keys", { kind: "server", name: "revoked" }),
  ];
  await ok("DELETE", `/v1/keys/${revokedKey.id}`);

  const steady = paying("steady", { id: "price_by_lookup_key", lookup_key: "pro" });
  s.subscriptionCheckout(steady.customer, steady.subscription, { client_reference_id: "steady" });
  const renewing = [steady, paying("overage"), paying("spender"), paying("briefly_past_due")];
  const chargeback = paying("chargeback");
  const overdue = paying("overdue");
  const ended = paying("ended");
  const canceled = paying("canceled");
  paying("erased");
  paying("half_erased");
  paying("add_on", { id: "price_seat", quantity: 2 });
  paying("unknown_price", "price_unknown");
  s.legacy = true;
  paying("legacy");
  s.legacy = false;
  const [refunded, disputed] = [buy("refunded", "credits-1000"), buy("refunded", "lifetime")];
  const packPayer = s.customer();
  s.checkout(packPayer, { metadata: { productKey: "credits-1000" } });
  const linkedPayer = s.customer();
  for (let n = 0; n < 4; n++) s.checkout(linkedPayer, { metadata: { productKey: "credits-1000" } });
  s.checkout(null, { metadata: { productKey: "lifetime" } });
  await send();

  await ok("POST", "/v1/customers", { id: "pack_first_owner", stripeCustomerId: packPayer.id, name: "First" });
  await consume("pack_first_owner", 400, "first-owner");
  await ok("POST", "/v1/opening-balances", { balances: [{ customerId: "opening", key: "api-calls", credits: 700 }] });
  await consume("opening", 250);
  await consume("refunded", 300);
  await ok("POST", "/v1/usage/api-calls/settings", { customerId: "overage", overageEnabled: true });
  await consume("overage", 12_345);
  await consume("steady", 20, undefined, "storage");
  await skip(DAY);

  await ok("POST", "/v1/customers", { id: "pack_next_owner", stripeCustomerId: packPayer.id });
  s.refund(refunded, 2500);
  s.fraudWarning(disputed);
  s.closeDispute(s.dispute(disputed), "won");
  s.closeDispute(s.dispute(chargeback.invoice), "lost");
  s.failPayment(s.invoice(overdue.customer, overdue.subscription, { status: "open" }));
  s.update(overdue.subscription, { status: "past_due" });
  s.update(ended.subscription, { cancel_at_period_end: true, cancel_at: ended.subscription.created + 30 * 86_400 });
  s.cancel(canceled.subscription);
  const unreadable = s.emit("customer.subscription.updated", { id: "sub_unreadable", object: "subscription" });
  s.emit("product.created", { id: "prod_large", object: "product", description: "large ".repeat(25_000) });
  s.events.push({ ...s.emit("customer.created", s.customer()), id: "evt_live", livemode: true });
  await send();
  await ok("POST", "/v1/customers/erasure", { customerId: "erased" });
  await skip(29 * DAY);

  for (const { customer, subscription } of renewing) {
    s.switchPlan(
      subscription,
      subscription.items.data.map(({ price }) => ({ id: price.id, lookup_key: price.lookup_key })),
      s.now,
    );
    s.payByCard(s.invoice(customer, subscription, { status: "open" }));
  }
  await send();
  await skip(15 * DAY);

  await consume("steady", 1234, "steady-1");
  await ok("POST", "/v1/usage/api-calls/refund", { customerId: "steady", amount: 34, idempotencyKey: "steady-2" });
  await consume("overage", 10_500);
  await consume("pack_next_owner", 150);
  await consume("free_user", 40);
  s.update(renewing[3].subscription, { status: "past_due" });
  s.subscribe(s.customer(), "price_pro", { ...owned("trial"), status: "trialing", trial_end: s.now + 14 * 86_400 });
  await send();

  // Each of these receivers is left in a state of its own.
  const names = ["failed", "replayed", "replayed_one", "discarded", "removed", "resumed", "paused", "retrying"];
  const endpoints = {};
  for (const name of names) endpoints[name] = await register(name, ["purchase.completed"]);
  await ok("POST", `/v1/webhook-endpoints/${endpoints.retrying}/rotation`);
  for (const name of ["failed", "replayed", "replayed_one", "discarded", "removed"]) down.add(name);
  for (const name of ["resumed", "paused"]) await ok("POST", `/v1/webhook-endpoints/${endpoints[name]}/pause`);
  buy("in_flight", "lifetime");
  await send();
  await world.advance(30 * MINUTE);
  down.clear();
  down.add("retrying");
  buy("in_flight", "credits-1000");
  await send();

  await world.deployNewConfigAndFreeze();
  const [{ id: deliveryId }] = (await ok("GET", `/v1/deliveries?status=failed&endpointId=${endpoints.replayed_one}`))
    .deliveries;
  await ok("POST", "/v1/deliveries/replay", { deliveryId });
  await ok("POST", "/v1/deliveries/replay", { endpointId: endpoints.replayed });
  await ok("POST", "/v1/deliveries/discard", { endpointId: endpoints.discarded });
  await ok("DELETE", `/v1/webhook-endpoints/${endpoints.removed}`);
  await ok("POST", `/v1/webhook-endpoints/${endpoints.resumed}/resume`);
  await ok("POST", `/v1/events/${unreadable.id}/replay`);
  await ok("POST", "/v1/customers", { id: "linked", stripeCustomerId: linkedPayer.id });
  await ok("POST", "/v1/customers/erasure", { customerId: "half_erased" });
  // The second and third stay in the meter's count, which a task has yet to fold into its data.
  for (const key of ["spender-1", "spender-2", "spender-3"]) await consume("spender", 100, key);

  paying("in_flight");
  const session = s.checkout(s.customer(), owned("line_items"));
  const line = {
    id: "li_1",
    quantity: 1,
    amount_total: 5000,
    currency: "usd",
    price: { id: "price_credits", product: "prod_credits", metadata: {} },
  };
  stripeAnswers[`/v1/checkout/sessions/${session.id}/line_items`] = listOf(line);
  await send();
  await world.projectOnce((entry) => !entry.task || entry.task.kind === "applyCatalogue");
  await world.projectOnce((entry) => entry.task?.pk === "all#subscription#0");

  const backfilled = s.customer({ ...owned("backfilled"), created: START / 1000 - 86_400 });
  stripeAnswers["/v1/customers"] = listOf(backfilled);
  stripeAnswers["/v1/subscriptions"] = listOf(s.subscribe(backfilled, "price_pro", owned("backfilled")));
  s.take();
  await ok("POST", "/v1/stripe/jobs/backfill", {});
  await world.stepUntil("import", (entry) => entry.task?.name === "backfill");

  paying("unprojected");
  buy("unprojected", "credits-1000");
  await send();
  return { endpoints, keys: { kept: keptKey.key, revoked: revokedKey.key }, unreadableEventId: unreadable.id };
}
