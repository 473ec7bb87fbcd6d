import { StripeAccount, scrambled, seeded } from "billhook/testing";
import { describe, expect, it } from "vitest";
import { eraseCustomer } from "../../../lib/features/erasure/erase.ts";
import { ALL_RETRIES, DAY, MINUTE, owned, read } from "../../support/billhook.ts";
import { config } from "../../support/config.ts";
import { FROM, fallBehind, paidInvoice, setUpReacting, withMail } from "../../support/reacting.ts";

const setUp = (options = {}) => setUpReacting({ config: withMail(), ...options });
const sent = ({ mail }) => mail.map(({ kind, to }) => `${kind} ${to}`);

it("a failed renewal, recovery and cancellation give three mails, and repeats and replays no more", async () => {
  const { billhook, s, cus, post } = await setUp();
  const sub = s.subscribe(cus, "price_pro", owned("org"));
  const invoice = fallBehind(s, cus, sub);
  s.pay(invoice);
  s.update(sub, { status: "active" });
  s.cancel(sub);
  const events = s.take();
  await billhook.send([...events, ...events]);
  for (const { id } of events) await post(`/v1/events/${id}/replay`);
  await billhook.restart();
  await billhook.advance(ALL_RETRIES);
  expect(sent(billhook)).toEqual(["dunning", "receipt", "cancellation"].map((kind) => `${kind} zoe@example.com`));
  expect(billhook.mail[0].text).toContain(
    `Hello Zoë 山田,\n\nWe have not received the payment of 29.00 USD for your pro subscription.\n\nTo keep it, please pay the invoice: ${invoice.hosted_invoice_url}`,
  );
  expect(JSON.stringify(billhook.reports)).not.toMatch(/zoe|Zoë/);
});

it("no order or repeat of that history doubles a mail", async () => {
  const { billhook } = await setUp();
  for (let seed = 0; seed < 40; seed++) {
    const random = seeded(seed);
    const s = new StripeAccount({ random, legacy: seed % 3 === 0 });
    const cus = s.customer({ email: `${seed}@example.com` });
    const sub = s.subscribe(cus, "price_pro", owned(`org_${seed}`));
    s.pay(fallBehind(s, cus, sub, () => (random() < 0.5 ? 0 : 60)));
    s.update(sub, { status: "active" });
    s.wait();
    s.cancel(sub);
    await billhook.send(scrambled(s.events, random), { atOnce: seed % 2 === 0 });
  }
  await billhook.advance(ALL_RETRIES);
  for (let seed = 0; seed < 40; seed++) {
    const kinds = billhook.mail.flatMap(({ kind, to }) => (to === `${seed}@example.com` ? kind : []));
    expect(kinds.sort().join(), `seed ${seed}`).toMatch(/^cancellation,(dunning,)?receipt$/);
  }
});

it.each([
  ["is still ahead", DAY, {}, ["trial_ending zoe@example.com"]],
  ["has passed", 4 * DAY, {}, []],
  ["has been moved", DAY, { trial_end: 4_000_000_000 }, []],
  ["was cut short", DAY, { status: "active" }, []],
])("a late reminder is sent only if it holds: the trial's end %s", async (_, lateMs, change, expected) => {
  const { billhook, s } = await setUp();
  const cus = s.customer({}, "customer.created");
  const [{ id }] = (await read(billhook, "/v1/webhook-endpoints")).endpoints.filter(({ kind }) => kind === "mail");
  await billhook.api("POST", `/v1/webhook-endpoints/${id}/pause`);
  const sub = s.subscribe(cus, "price_pro", { ...owned("org"), status: "trialing", trial_end: s.now + 3 * 86_400 });
  s.emit("customer.subscription.trial_will_end", sub);
  await billhook.send();
  await billhook.skip(lateMs);
  s.update(sub, change);
  await billhook.send();
  await billhook.api("POST", `/v1/webhook-endpoints/${id}/resume`);
  await billhook.settle();
  const { deliveries } = await read(billhook, `/v1/deliveries?endpointId=${id}`);
  expect(sent(billhook)).toEqual(expected);
  expect(deliveries).toMatchObject([{ status: expected.length ? "delivered" : "skipped" }]);
});

it("a mail's delivery names its recipient, and is not sent twice", async () => {
  const { billhook, s, cus } = await setUp();
  paidInvoice(s, cus, s.subscribe(cus, "price_pro", owned("org")));
  await billhook.send();
  const { deliveries } = await read(billhook, "/v1/deliveries");
  const [{ id, endpointId }, ...others] = deliveries.filter(({ recipient }) => recipient === "zoe@example.com");
  expect(others).toEqual([]);
  expect((await billhook.api("POST", "/v1/deliveries/replay", { deliveryId: id })).status).toBe(409);
  const period = { endpointId, since: "2020-01-01T00:00:00Z" };
  expect((await billhook.api("POST", "/v1/deliveries/resend", period)).status).toBe(409);
  await billhook.settle();
  expect(billhook.mail).toHaveLength(1);
});

it("a dunning mail that is held up until the customer has paid is not sent", async () => {
  const mail = async () => ({ statusCode: null, error: "SES is down", response: null });
  const { billhook, s, cus, deliveries } = await setUp({ transports: { mail } });
  const sub = s.subscribe(cus, "price_pro", owned("org"));
  fallBehind(s, cus, sub);
  s.update(sub, { status: "active" });
  await billhook.send();
  await billhook.restart({ transports: {} });
  await billhook.advance(ALL_RETRIES);
  expect([billhook.mail, await deliveries(FROM)]).toMatchObject([[], [{ status: "skipped" }]]);
});

it("a dunning mail links to its own subscription's invoice", async () => {
  const { billhook, s, cus } = await setUp();
  const [sub, other] = ["price_pro", "price_starter"].map((price) => s.subscribe(cus, price, owned("org")));
  const [own] = [sub, other].map((each) => {
    s.wait();
    const invoice = s.invoice(cus, each);
    s.finalize(invoice);
    s.failPayment(invoice);
    return invoice;
  });
  s.update(sub, { status: "past_due" });
  await billhook.send();
  expect(billhook.mail).toMatchObject([{ text: expect.stringContaining(own.hosted_invoice_url) }]);
});

describe("the address", () => {
  it("is the app's, else the payer's present one", async () => {
    const { billhook, s, cus, post } = await setUp();
    const sub = s.subscribe(cus, "price_pro", owned("org"));
    const invoice = s.invoice(cus, sub);
    s.change("customer.updated", cus, { email: "new@example.com" });
    s.pay(invoice);
    await billhook.send();
    await post("/v1/customers", { id: "org", email: "accounts@example.com" });
    s.cancel(sub);
    await billhook.send();
    expect(sent(billhook)).toEqual(["receipt new@example.com", "cancellation accounts@example.com"]);
  });

  it("is that of whoever pays, when a customer has several payers", async () => {
    const { billhook, s } = await setUp();
    const subs = ["a", "b"].map((name) =>
      s.subscribe(s.customer({ email: `${name}@example.com` }, "customer.created"), "price_pro", owned("org")),
    );
    for (const sub of subs) s.cancel(sub);
    await billhook.send();
    expect(sent(billhook)).toEqual(["cancellation a@example.com", "cancellation b@example.com"]);
  });

  function typeReference(s) {
    const stranger = s.customer({ email: "stranger@example.com", name: null });
    const sub = s.subscribe(stranger, "price_pro");
    s.subscriptionCheckout(stranger, sub, {
      client_reference_id: "org",
      customer_details: { email: stranger.email, name: null },
    });
    return sub;
  }

  it("of a buyer who typed a reference gets mail about their own payment, and nothing of the customer", async () => {
    const { billhook, s, post } = await setUp();
    await post("/v1/customers", { id: "org", name: "Secret Ltd", email: "owner@example.com" });
    s.cancel(typeReference(s));
    await billhook.send();
    expect(sent(billhook)).toEqual(["cancellation stranger@example.com"]);
    expect(JSON.stringify(billhook.mail)).not.toMatch(/Secret|owner@/);
  });

  it("of such a buyer gets no mail about another payment", async () => {
    const { billhook, s, attention } = await setUp();
    typeReference(s);
    s.cancel(s.subscribe(s.customer(), "price_pro", owned("org")));
    await billhook.send();
    expect([billhook.mail, await attention()]).toMatchObject([[], [{ kind: "notice_without_address" }]]);
  });
});

describe("a notice with no address", () => {
  async function setUpUnaddressed(wait = ALL_RETRIES) {
    const system = await setUp();
    const { billhook, s, attention } = system;
    const cus = s.customer({ email: "not an address" }, "customer.created");
    s.cancel(s.subscribe(cus, "price_pro", owned("org")));
    await billhook.send();
    await billhook.advance(wait);
    const items = await attention();
    expect(items).toMatchObject([{ kind: "notice_without_address", customerId: "org" }]);
    return { ...system, cus, deliveryId: items[0].subjectId };
  }

  it("is sent by a retry if one arrives in time", async () => {
    const { billhook, s, cus, attention } = await setUpUnaddressed(0);
    s.change("customer.updated", cus, { email: "late@example.com" });
    await billhook.send();
    await billhook.advance(MINUTE);
    expect([sent(billhook), await attention()]).toEqual([["cancellation late@example.com"], []]);
  });

  it("is sent by a replay after that", async () => {
    const { billhook, post, deliveryId, attention } = await setUpUnaddressed();
    await post("/v1/customers", { id: "org", email: "set@example.com" });
    for (const _ of [1, 2]) await post("/v1/deliveries/replay", { deliveryId });
    expect([sent(billhook), await attention()]).toEqual([["cancellation set@example.com"], []]);
  });

  it.each([
    [
      "dismissed",
      ({ post, deliveryId: subjectId }) => post("/v1/attention/dismiss", { kind: "notice_without_address", subjectId }),
    ],
    ["discarded", ({ post, deliveryId }) => post("/v1/deliveries/discard", { deliveryId })],
    ["left behind by turning mail off", ({ billhook }) => billhook.restart({ config })],
    [
      "replayed after an erasure",
      ({ billhook, post, deliveryId }) =>
        eraseCustomer(billhook.system.context, "org").then(() => post("/v1/deliveries/replay", { deliveryId })),
    ],
  ])("needs no more attention once it is %s", async (_, act) => {
    const system = await setUpUnaddressed();
    await act(system);
    const { body } = await system.billhook.api("GET", `/v1/deliveries/${system.deliveryId}`);
    expect([body.delivery.status, await system.attention(), system.billhook.mail]).toEqual(["skipped", [], []]);
  });
});

it("an erased customer gets no mail and raises no attention", async () => {
  const { billhook, s, cus, attention, deliveries } = await setUp();
  const sub = s.subscribe(cus, "price_pro", owned("org"));
  await billhook.send();
  await eraseCustomer(billhook.system.context, "org");
  paidInvoice(s, cus, sub);
  s.cancel(sub);
  await billhook.send();
  const statuses = (await deliveries(FROM)).map(({ status }) => status);
  expect([billhook.mail, await attention(), statuses]).toEqual([[], [], ["skipped", "skipped"]]);
});

it("an invoice with no subscription gets its receipt", async () => {
  const { billhook, s } = await setUp();
  paidInvoice(s, s.customer(owned("org"), "customer.created"), null, { currency: "jpy" });
  await billhook.send();
  expect(billhook.mail).toMatchObject([{ text: expect.stringContaining("Your invoice of 2,900 JPY is paid.") }]);
});
