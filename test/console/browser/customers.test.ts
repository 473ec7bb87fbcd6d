// Support finds a customer, sees why things are as they are, and puts them right.
import { expect, test } from "vitest";
import { setUpOutage } from "../../features/operations/support.ts";
import { ALL_RETRIES, accessOf, credits, DAY, FREE, owned, PRO, read, setUp } from "../../support/billhook.ts";
import { button, card, findCustomer, openConsole, openTab, outcome, search, submit, textOf } from "./support.ts";

const keyOf = async (billhook, kind: string) =>
  (await billhook.api("POST", "/v1/keys", { kind, name: "desk" })).body.key;
const heading = (page) => page.getByRole("heading", { level: 1 });

test("the search leads from an email, a name or any id to its page, and a miss looks like one", async () => {
  const { billhook, app, s } = await setUp();
  const payer = s.customer({ name: "Ada Lovelace", email: "ada@example.com", ...owned("ada") }, "customer.created");
  const pack = s.checkout(payer, credits("ada"));
  const dispute = s.dispute(pack);
  await billhook.send();
  await billhook.api("POST", "/v1/customers", { id: "adam", name: "Adam" });
  await billhook.settle();
  const [purchase] = (await read(billhook, "/v1/purchases?customerId=ada")).purchases;
  const [delivery] = (await read(billhook, "/v1/deliveries")).deliveries;
  const { page } = await openConsole(billhook);
  for (const text of ["ADA@example.com", "ada l", pack.payment_intent, purchase.id, dispute.id]) {
    await openTab(page, "Overview");
    await findCustomer(page, text);
    expect(await heading(page).innerText(), text).toBe("ada");
  }
  await page.getByText(`${dispute.id} is a dispute of ada.`).waitFor();
  for (const [text, view] of [
    [delivery.id, "delivery"],
    [delivery.eventId, "event"],
    [app.id, "deliveries"],
  ]) {
    await search(page, text);
    await page.waitForURL(new RegExp(`#/${view}\\?`));
  }
  await search(page, "Ada");
  await card(page, "Search").getByRole("link", { name: "adam" }).waitFor();
  expect(await page.locator("tbody tr").count()).toBe(2);
  await search(page, "nobody@example.com");
  await page.getByText("Nothing matches nobody@example.com").waitFor();
  await page.evaluate(() => location.assign("#/customer?id=nobody"));
  await card(page, "No such customer").waitFor();
  expect(await textOf(page.locator("main"))).not.toMatch(/free|left/);
});

test("after a reset a balance still adds up, part by part, and usage stays off the timeline", async () => {
  const { billhook, s, cus } = await setUp();
  s.checkout(cus, credits("org"));
  await billhook.send();
  await billhook.api("POST", "/v1/usage/api-calls/consume", { customerId: "org", amount: 900 });
  await billhook.skip(32 * DAY);
  const { page } = await openConsole(billhook);
  await findCustomer(page, "org");
  const rows = await card(page, "api-calls").locator(":is(tbody, tfoot) tr").all();
  expect(await Promise.all(rows.map(textOf))).toEqual([
    expect.stringMatching(/^Allowance of free, the default product ends .+ 100 0 100$/),
    expect.stringMatching(/^Credits that never end 1,000 from credits-1000 .+ 1,000 800 200$/),
    "Balance 300",
  ]);
  expect(await textOf(card(page, "Timeline"))).not.toContain("usage.updated");
});

test("refunds and disputes show on what they concern, with amounts, dates and the deadline", async () => {
  const { billhook, s, cus } = await setUp({ now: Date.parse("2026-03-09T15:10:00Z") });
  const invoice = s.invoice(cus, s.subscribe(cus, "price_pro", owned("org")));
  s.payByCard(invoice);
  s.refund(invoice, 900);
  s.dispute(s.checkout(cus, credits("org")));
  await billhook.send();
  const { page } = await openConsole(billhook);
  await findCustomer(page, "org");
  expect(await textOf(card(page, "Invoices"))).toMatch(/partially refunded .*Refunded 9.00 USD Mar 9, 2026/);
  expect(await textOf(card(page, "Purchases"))).toMatch(
    /disputed .+ Chargeback of 50.00 USD \(fraudulent\): needs response Mar 9, .+ Evidence is due Mar 23, 2026/,
  );
  expect(await card(page, "Purchases").locator(".badge.good").count()).toBe(0);
});

test("with a support key: grant and revoke credits, a feature and a free month, each with its reason in the log", async () => {
  const { billhook } = await setUp();
  await billhook.api("POST", "/v1/customers", { id: "org/1" });
  const { page } = await openConsole(billhook, { key: await keyOf(billhook, "support") });
  await findCustomer(page, "org/1");
  async function grant(fields) {
    await submit(page, button(page, "Grant"), { ...fields, Reason: "Sorry for the outage" });
    return outcome(page);
  }
  expect(await grant({ What: "Credits: api-calls", Amount: "500" })).toMatch(/^good: .+ Granted 500 api-calls/);
  await page.getByText("600 left").waitFor();
  await grant({ What: "Feature: exports" });
  await grant({ What: "A free month: pro" });
  expect(await accessOf(billhook, "org/1")).toEqual({ ...PRO, exports: true, calls: 10_500 });
  const { grants } = await read(billhook, "/v1/grants?customerId=org%2F1");
  expect(Date.parse(grants.find(({ productKey }) => productKey).expiresAt) - billhook.clock.now()).toBe(30 * DAY);

  for (const revoke of await button(page, "Revoke").all()) {
    await submit(page, revoke, { Reason: "Wrong customer" });
    await outcome(page);
  }
  expect(await accessOf(billhook, "org/1")).toEqual(FREE);
  await openTab(page, "Audit log");
  const log = await textOf(page.locator("tbody"));
  expect(log.match(/desk support/g)).toHaveLength(6);
  expect([log.match(/Sorry for the outage/g).length, log.match(/Wrong customer/g).length]).toEqual([3, 3]);
});

test("with a support key: assign an unclaimed payment, dismiss, and send their state again", async () => {
  const { billhook, s, cus, outage, flaky } = await setUpOutage();
  s.subscribe(cus, "price_new", owned("org/1"));
  const guest = s.checkout(null, { metadata: { productKey: "credits-1000" } });
  await billhook.send().then(() => billhook.advance(ALL_RETRIES));
  const { page } = await openConsole(billhook, { key: await keyOf(billhook, "support") });
  await findCustomer(page, "org/1");
  const attention = card(page, "Needs attention");
  expect(await textOf(attention)).toMatch(/A price is not in the catalogue.+customer.updated to .+HTTP 503/);

  await submit(page, button(page, "Assign a payment"), { "Stripe's id": "cs_typo" });
  expect(await page.getByRole("dialog").getByRole("alert").innerText()).toContain("Check the id");
  await page.getByLabel("Stripe's id").fill(guest.id);
  await page.keyboard.press("Enter");
  expect(await outcome(page)).toContain(`${guest.id} now belongs to org/1`);
  await page.getByText("1,100 left").waitFor();

  await submit(page, button(attention, "Dismiss"));
  await outcome(page);
  await attention.getByText("No longer needs attention").waitFor();

  await button(page, "Send their state again").click();
  expect(await outcome(page)).toMatch(new RegExp(`^bad: .+ Not taken by ${flaky.url}.+HTTP 503`));
  outage.status = 200;
  await button(page, "Send their state again").click();
  expect(await outcome(page)).toMatch(/^good: .+ Taken: \d+ deliveries/);
  expect(await card(page, "Audit log").locator("td:nth-child(2)").allInnerTexts()).toHaveLength(4);
  expect(await button(page, "Replay").count()).toBe(0);
});

test("with a read-only key every view opens, and none offers a change", async () => {
  const { billhook, s, cus } = await setUpOutage();
  s.subscribe(cus, "price_new", owned("org"));
  await billhook.send().then(() => billhook.advance(ALL_RETRIES));
  const { page } = await openConsole(billhook, { key: await keyOf(billhook, "read") });
  await page.getByText("read-only key").waitFor();
  const offered = () => page.locator("main :is(button, [role=alert]), .freshness .bad-text").allInnerTexts();
  for (const tab of ["Overview", "Customers", "Events", "Deliveries", "Receivers", "Audit log"]) {
    await openTab(page, tab);
    expect(await offered(), tab).toEqual([]);
  }
  await findCustomer(page, "org");
  expect(await offered()).toEqual([]);
});
