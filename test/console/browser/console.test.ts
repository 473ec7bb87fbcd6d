import { expect, onTestFinished, test } from "vitest";
import { serve } from "../../../lib/local/server.ts";
import { names, setUpOutage, unreadable } from "../../features/operations/support.ts";
import { ALL_RETRIES, owned, read } from "../../support/billhook.ts";
import { button, card, findCustomer, loaded, openConsole, openTab, outcome, submit, textOf } from "./support.ts";

test("an outage is seen and repaired from the overview, and the key never reaches the browser", async () => {
  const { billhook, outage, signUp, statuses } = await setUpOutage();
  await signUp(...names(3));
  await billhook.advance(ALL_RETRIES);
  const { page, traffic } = await openConsole(billhook);
  expect(await page.locator(".legend span").allInnerTexts()).toEqual([
    "Stripe events 3",
    "Failed deliveries 3",
    "Failed events 0",
  ]);
  outage.status = 200;
  await button(page, "Replay 3 deliveries").click();
  expect(await outcome(page)).toMatch(/^good: .+ Replayed 3 deliveries, and none failed/);
  await page.getByText("Nothing needs attention.").waitFor();
  expect(await statuses()).toEqual(["delivered", "delivered", "delivered"]);
  expect(await traffic()).toContain("failing_receiver");
  expect(await traffic()).not.toMatch(/sk_guap|whsec_/);
  expect(page.url()).not.toContain("token");
});

test("a Stripe id leads to the customer's timeline, where one delivery can be replayed", async () => {
  const { billhook, s, cus, outage } = await setUpOutage();
  s.subscribe(cus, "price_pro", owned("org/1?x"));
  await billhook.send();
  await billhook.advance(ALL_RETRIES);
  const { page } = await openConsole(billhook);
  await findCustomer(page, cus.id);
  await page.reload();
  expect(await page.getByRole("heading", { level: 1 }).innerText()).toBe("org/1?x");
  expect(await page.getByRole("row", { name: "sso" }).innerText()).toMatch(/on\s+from pro \(sub_/);
  await page.getByText("5 attempts").click();
  outage.status = 200;
  await button(card(page, "Timeline"), "Replay").click();
  await page.getByRole("row", { name: /replay 1.+HTTP 200/ }).waitFor();
  expect(await page.getByRole("cell", { name: "HTTP 503" }).count()).toBe(5);
});

test("events can be filtered, paged both ways, opened and dismissed", async () => {
  const { billhook, s, signUp, outage } = await setUpOutage();
  outage.status = 200;
  const { id } = unreadable(s, { ...owned("org_hurt"), description: "as Stripe sent it" });
  await billhook.send().then(() => billhook.advance(1000));
  await signUp(...names(50));
  const { page } = await openConsole(billhook);
  await openTab(page, "Events");
  async function turn(name: string) {
    await page.getByRole("link", { name }).click();
    await page.waitForFunction((earlier) => document.querySelector("td code")?.textContent !== earlier, firsts.at(-1));
    firsts.push(await page.locator("td code").first().innerText());
  }
  const firsts = [await page.locator("td code").first().innerText()];
  for (const name of ["Older", "Older", "Newer", "Newer"]) await turn(name);
  expect(firsts.slice(2)).toEqual([id, firsts[1], firsts[0]]);
  expect(await page.getByRole("link", { name: "Newer" }).count()).toBe(0);

  await page.getByRole("link", { name: "failed" }).click();
  await page.getByRole("link", { name: id }).click();
  expect(await textOf(card(page, "What Stripe sent"))).toContain("as Stripe sent it");
  expect(await textOf(page.locator(".facts"))).toContain("Customer org_hurt");
  await openTab(page, "Overview");
  await submit(page, button(page, "Dismiss"));
  await page.getByText("Nothing needs attention.").waitFor();
  expect((await read(billhook, `/v1/events/${id}`)).event.status).toBe("ignored");
});

test("a delivery shows its body, and links to its event", async () => {
  const { billhook, s, cus } = await setUpOutage();
  s.subscribe(cus, "price_pro", owned("org_1"));
  const [sent] = s.take();
  await billhook.send([sent]);
  const { page } = await openConsole(billhook);
  await openTab(page, "Deliveries");
  await page.getByRole("link", { name: "subscription.updated" }).click();
  expect(JSON.parse(await card(page, "Body").locator("pre").innerText()).data.subscription.planKey).toBe("pro");
  await page.getByRole("link", { name: sent.id }).click();
  await card(page, "What Stripe sent").waitFor();
});

test("each tab has a title, and times show their zone", async () => {
  const { billhook, signUp } = await setUpOutage({ now: Date.parse("2026-03-09T15:10:00Z") });
  await signUp("org_1");
  const { page } = await openConsole(billhook, { timezoneId: "America/New_York" });
  await page.getByText("Times are in America/New_York").waitFor();
  for (const tab of ["Customers", "Receivers", "Audit log", "Overview", "Deliveries", "Events"]) {
    await openTab(page, tab);
    expect(await page.title()).toBe(`${tab} · billhook`);
  }
  expect(await page.locator("td time").innerText()).toBe("Mar 9, 2026, 11:10:00 EDT");
});

test("text from customers and receivers stays text", async () => {
  const markup = '<img class="injected" src="icon.svg">';
  const http = async () => ({ statusCode: 500, error: "HTTP 500", response: markup });
  const { billhook } = await setUpOutage({ transports: { http } });
  await billhook.api("POST", "/v1/customers", { id: markup, name: markup });
  await billhook.settle();
  const { page } = await openConsole(billhook);
  await openTab(page, "Deliveries");
  await page.getByRole("link", { name: markup }).first().click();
  expect(await page.getByRole("heading", { level: 1 }).innerText()).toBe(markup);
  await loaded(page);
  expect(await page.locator("td pre").allTextContents()).toEqual([markup, markup]);
  expect(await page.locator(".injected").count()).toBe(0);
});

test("another site in the same browser can neither read nor act, even with the token", async () => {
  const { billhook, app } = await setUpOutage();
  const { page, server } = await openConsole(billhook);
  const site = await serve(async () => ({ status: 200, headers: { "content-type": "text/html" }, body: "other" }), 0);
  onTestFinished(site.close);
  await page.goto(site.url);
  const outcomes = await page.evaluate(
    ([api, token, id]) => {
      const headers = { "x-billhook-console": token };
      const tries = [
        fetch(`${api}/v1/attention`, { headers }),
        fetch(`${api}/v1/webhook-endpoints/${id}/pause`, { method: "POST", headers }),
        fetch(`${api}/v1/webhook-endpoints/${id}/pause`, { method: "POST", mode: "no-cors" }),
      ];
      return Promise.allSettled(tries).then((all) => all.map(({ status }) => status));
    },
    [`${server.url}/console/api`, server.link.split("=")[1], app.id],
  );
  expect(outcomes).toEqual(["rejected", "rejected", "rejected"]);
  expect((await read(billhook, `/v1/webhook-endpoints/${app.id}`)).endpoint.status).toBe("active");
});

test("without the printed link the page says what to do", async () => {
  const { page } = await openConsole((await setUpOutage()).billhook);
  await page.evaluate(() => localStorage.clear());
  await page.reload();
  expect(await page.getByRole("alert").first().innerText()).toContain("Open the link that billhook printed");
});
