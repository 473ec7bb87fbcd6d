import { expect, test, vi } from "vitest";
import { ALL_RETRIES, accessOf, credits, owned, PRO, read } from "../../support/billhook.ts";
import { all, setUpOutage, unreadable } from "./support.ts";

const reportOn = (billhook, id: string) => read(billhook, `/v1/customers/report?customerId=${encodeURIComponent(id)}`);

test("each entitlement's sources add up to what the access checks answer", async () => {
  const { billhook, s, cus } = await setUpOutage();
  const seats = { id: "price_seat", product: "prod_seat", quantity: 4 };
  const subscription = s.subscribe(cus, ["price_pro", seats], owned("org_1"));
  for (let n = 0; n < 12; n++) s.checkout(cus, credits("org_1"));
  s.wait();
  s.refund(s.checkout(cus, credits("org_1")), 2500);
  const lifetime = s.checkout(cus, { ...owned("org_1", { productKey: "lifetime" }), amount_subtotal: 19_900 });
  await billhook.send();
  await billhook.api("POST", "/v1/entitlements/seats/limit/settings", { customerId: "org_1", purchased: 2 });
  await billhook.api("POST", "/v1/usage/api-calls/consume", { customerId: "org_1", amount: 300 });

  const { entitlements, truncated } = await reportOn(billhook, "org_1");
  const [sso, exports, calls, limit] = entitlements;
  const access = { sso: sso.value, exports: exports.value, calls: calls.value, seats: limit.value };
  expect(access).toEqual(await accessOf(billhook, "org_1"));
  expect(sso.sources).toMatchObject([
    { kind: "subscription", productKey: "pro", stripeId: subscription.id, amount: null },
  ]);
  expect(exports.sources).toMatchObject([
    { kind: "purchase", productKey: "lifetime", stripeId: lifetime.id, amount: null },
  ]);
  expect(limit.sources.map(({ kind, amount }) => `${kind} ${amount}`)).toEqual([
    "subscription 10",
    "subscription 4",
    "purchase 5",
    "setting 2",
  ]);
  expect(calls.sources.reduce((total, { amount }) => total + amount, 0)).toBe(calls.value + 300);
  expect([calls.sources.at(-1), truncated]).toMatchObject([{ stripeId: null, amount: 4000 }, ["purchases"]]);
});

test("it says why a customer who paid has no access", async () => {
  const { billhook, cli, s, cus } = await setUpOutage();
  s.subscribe(cus, "price_new", owned("org_1"));
  const [theirs, others] = [unreadable(s, { customer: cus.id }), unreadable(s, { customer: "cus_other" })];
  await billhook.send();
  await billhook.advance(ALL_RETRIES);
  const { stdout } = await cli("customer", "org_1");
  expect(stdout).toMatch(/unknown_price +sub_\w+ +price_new\n +→ Add the price/);
  expect(stdout).toMatch(/sso +off +nothing grants it/);
  expect(stdout).toMatch(/seats +1 +1 from free, the default product/);
  expect(stdout).toMatch(/customer.subscription.created.+\n +→ customer.updated.+\n[\s\S]+failed .+(\n.+HTTP 503){5}/);
  expect([stdout.includes(`billhook replay ${theirs.id}`), stdout.includes(others.id)]).toEqual([true, false]);
});

test("any of a customer's Stripe ids finds them, also after the Stripe id stood in for theirs", async () => {
  const { billhook, s, cus } = await setUpOutage();
  const subscription = s.subscribe(cus, "price_pro");
  const stripeIds = [cus, subscription, s.invoice(cus, subscription), s.checkout(cus)].map(({ id }) => id);
  await billhook.send();
  const owners = () => Promise.all(stripeIds.map(async (id) => (await reportOn(billhook, id)).customer.id));
  expect(await owners()).toEqual(Array(4).fill(cus.id));
  const id = "user/42?#é x";
  await billhook.api("POST", "/v1/customers", { id, stripeCustomerId: cus.id });
  await billhook.settle();
  expect(await owners()).toEqual(Array(4).fill(id));
  expect(await reportOn(billhook, "org_unheard_of")).toMatchObject({ known: false, subscriptions: [] });
});

test("the timeline holds exactly the customer's domain events, across a change of owner", async () => {
  const { billhook, app, s, cus } = await setUpOutage();
  const subscription = s.subscribe(cus, "price_pro", owned("org_1"));
  s.checkout(cus, credits("org_1"));
  s.wait();
  s.update(subscription, owned("org_2"));
  s.wait();
  s.cancel(subscription);
  await billhook.send();
  for (const org of ["org_1", "org_2"]) {
    const timeline = await all(billhook, "customers/timeline", `customerId=${org}`, 1);
    const shown = timeline.toReversed().flatMap(({ domainEvents }) => domainEvents.map(({ id }) => id));
    const sent = app
      .events()
      .filter(({ data }) => new RegExp(`"(id|customerId)":"${org}"`).test(JSON.stringify({ ...data, previous: null })));
    expect([shown, shown.length > 3]).toEqual([sent.map(({ id }) => id), true]);
  }
});

test("a customer's text cannot steer the terminal, and comes back unchanged as JSON", async () => {
  const { billhook, cli } = await setUpOutage();
  const [id, name] = ["org\u001b[2J", "a\nforged line\u009b\u202e"];
  await billhook.api("POST", "/v1/customers", { id, name });
  const [forPeople, forScripts] = [await cli("customer", id), await cli("customer", id, "--json")];
  expect(forPeople.stdout).toContain(String.raw`org\u001b[2J  a\u000aforged line\u009b\u202e`);
  expect((forPeople.stdout + forScripts.stdout).replaceAll("\n", "")).not.toMatch(/[\p{Cc}\u202e]/u);
  expect(forScripts.json().customer).toMatchObject({ id, name });
});

test("erase asks first, takes only the customer's own id, and returns once the data is gone", async () => {
  const { billhook, cli, s } = await setUpOutage();
  const payer = s.customer({ email: "private@example.com", ...owned("org_1") }, "customer.created");
  s.subscribe(payer, "price_pro");
  await billhook.send();
  const isShown = async () => (await cli("customer", "org_1", "--json")).stdout.includes("private@example.com");
  expect((await cli("customer", "erase", "org_1")).stderr).toContain("Add --yes");
  expect((await cli("customer", "erase", payer.id, "--yes")).stderr).toContain("belongs to the customer org_1");
  expect((await cli("customer", "erase", "org_2", "--yes")).stderr).toContain("no such customer");
  expect(await isShown()).toBe(true);

  let result: Awaited<ReturnType<typeof cli>> | undefined;
  cli("customer", "erase", "org_1", "--yes", "--json").then((ended) => {
    result = ended;
  });
  await expect.poll(() => billhook.advance(60_000).then(() => result)).toBeDefined();
  expect([result.code, result.json().finished, await isShown()]).toEqual([0, true, false]);
  expect(await accessOf(billhook, "org_1")).toEqual(PRO);
});

test("erase reports a task that fails, and its remedy finishes the erasure", async () => {
  const { billhook, cli, signUp } = await setUpOutage();
  await signUp("org_1");
  const { store } = billhook.system.context;
  const write = store.write.bind(store);
  const broken = vi.spyOn(store, "write").mockImplementation(async (writes) => {
    if (writes.some(({ item }) => item?.sk === "erasure" && item.data.joined)) throw new TypeError("out of order");
    return write(writes);
  });
  const failed = await cli("customer", "erase", "org_1", "--yes");
  expect(failed).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringMatching(/not fully erased.*out of order/),
  });

  broken.mockRestore();
  expect(await cli("replay", /billhook replay (task_[^"]+)/.exec(failed.stderr)[1])).toMatchObject({ code: 0 });
  expect(await cli("customer", "erase", "org_1", "--yes")).toMatchObject({ code: 0 });
  expect((await read(billhook, "/v1/events?status=failed")).events).toEqual([]);
});

test("what needs attention for a customer agrees with the list, and has what their app never took", async () => {
  const { billhook, s, cus } = await setUpOutage();
  const oldest = s.subscribe(cus, "price_new", owned("org_1"));
  s.wait();
  for (let n = 0; n < 11; n++) s.subscribe(cus, "price_pro", owned("org_1"));
  const dismissed = s.subscribe(cus, "price_newer", owned("org_1"));
  s.subscribe(s.customer(), "price_new", owned("org_2"));
  const failed = unreadable(s, { customer: cus.id });
  await billhook.send().then(() => billhook.advance(ALL_RETRIES));
  await billhook.api("POST", "/v1/attention/dismiss", { kind: "unknown_price", subjectId: dismissed.id });
  const listed = (await read(billhook, "/v1/attention")).items.filter(({ customerId }) => customerId === "org_1");
  expect(listed.map(({ subjectId }) => subjectId)).toEqual([failed.id, oldest.id]);
  expect((await reportOn(billhook, "org_1")).concerns).toEqual([
    ...listed,
    expect.objectContaining({ kind: "undelivered", detail: expect.stringMatching(/^customer.updated to .+HTTP 503/) }),
  ]);
});

test("an event shows what Stripe sent, whose it is, and its follow-ups", async () => {
  const { billhook, cli, s, cus } = await setUpOutage();
  s.invoice(cus, s.subscribe(cus, "price_pro"));
  await billhook.send();
  const naming = s.change("customer.updated", cus, owned("org_1"));
  const ignored = s.emit("payment_method.attached", { id: "pm_1", object: "payment_method", customer: cus.id });
  await billhook.send();
  const { event } = await read(billhook, `/v1/events/${naming.id}`);
  expect(event.payload).toEqual(naming);
  expect(event.followUps.flatMap(({ emitted }) => emitted)).toEqual(
    expect.arrayContaining(["subscription.updated", "invoice.updated"]),
  );
  expect((await read(billhook, `/v1/events/${ignored.id}`)).event).toMatchObject({
    customerIds: ["org_1"],
    followUps: [],
  });
  expect((await cli("events", naming.id, "--payload")).stdout).toMatch(
    /Follow-ups[\s\S]+What Stripe sent[\s\S]+"livemode"/,
  );
});

test("the CLI finds a customer by email, name or any id, and a miss is an error", async () => {
  const { billhook, cli, s, app } = await setUpOutage();
  const payer = s.customer({ name: "Ada", email: "ada@example.com", ...owned("ada_1") }, "customer.created");
  const dispute = s.dispute(s.checkout(payer, credits("ada_1")));
  await billhook.send();
  await billhook.api("POST", "/v1/customers", { id: "adam", name: "Adam" });
  for (const text of ["ADA@example.com", dispute.id]) {
    expect((await cli("customer", text)).stdout).toMatch(
      /^ada_1[\s\S]+disputed[\s\S]+Chargeback of 50.00 USD.+evidence due/,
    );
  }
  expect((await cli("customers", "ad")).stdout).toMatch(/ada_1 +Ada .+\nadam +Adam/);
  for (const [words, message] of [
    [["customer", "ad"], "Several customers match"],
    [["customer", "nobody@example.com"], "Nothing matches"],
    [["customer", app.id], `billhook deliveries --receiver ${app.id}`],
    [["events", ""], "The id is empty"],
    [["replay", ".."], "is empty, or is only dots"],
    [["customer", "erase", "adam", ""], "The id is empty"],
  ]) {
    expect(await cli(...words), message).toMatchObject({
      code: 1,
      stdout: "",
      stderr: expect.stringContaining(message),
    });
  }
});

test("the CLI assigns a payment, and lists that in the audit log", async () => {
  const { billhook, cli, s } = await setUpOutage();
  const guest = s.checkout(null, { metadata: { productKey: "credits-1000" } });
  await billhook.send();
  expect((await cli("customer", "assign", "org_1", guest.id)).stdout).toContain("now belongs to org_1");
  expect((await cli("customer", "org_1")).stdout).toMatch(
    /api-calls +1,100 left.+\n +100 of 100 .+\n +1,000 of 1,000 /,
  );
  expect((await cli("audit", "--customer", "org_1")).stdout).toContain(guest.id);
});
