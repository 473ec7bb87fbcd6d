// The page never passes old state off as new.

import { expect, onTestFinished, test } from "vitest";
import { connect } from "../../../lib/cli/common/connection.ts";
import { startConsole } from "../../../lib/cli/console.ts";
import { setUpOutage } from "../../features/operations/support.ts";
import { setUp } from "../../support/billhook.ts";
import { reservePort } from "../../support/ports.ts";
import { button, card, findCustomer, newPage, openConsole, openTab, search, textOf } from "./support.ts";

const serveConsole = async ({ url, serverKey }, port = 0) =>
  startConsole(await connect({ url, key: serverKey }), { port });

test("figures show their age, and refresh by themselves while a control has the focus", async () => {
  const { billhook, signUp } = await setUpOutage();
  const server = await serveConsole(billhook);
  onTestFinished(server.close);
  const page = await newPage();
  await page.clock.install();
  await page.goto(server.link);
  await openTab(page, "Customers");
  await page.getByLabel("Plan").focus();
  await signUp("org_new");
  await page.clock.fastForward(15_000);
  await page.getByText(/Updated \d\d seconds ago/).waitFor();
  await page.clock.fastForward(20_000);
  await page.getByRole("link", { name: "org_new" }).waitFor({ timeout: 20_000 });
  expect(await page.getByLabel("Plan").evaluate((element) => element === document.activeElement)).toBe(true);
});

test("clicking the current tab, or repeating a search, gives fresh figures", async () => {
  const { billhook, signUp } = await setUpOutage();
  const { page } = await openConsole(billhook);
  // The page would refresh by itself after 30 s.
  page.setDefaultTimeout(20_000);
  await openTab(page, "Events");
  await signUp("org_1");
  await openTab(page, "Events");
  await page.getByRole("link", { name: "org_1" }).waitFor();

  await search(page, "org_2");
  await page.getByText("Nothing matches").waitFor();
  await signUp("org_2");
  await findCustomer(page, "org_2");
  await billhook.api("POST", "/v1/usage/api-calls/consume", { customerId: "org_2", amount: 1 });
  await search(page, "org_2");
  await page.getByText("9,999 left").waitFor();
});

test("a console that has stopped says so, marks what is old, and comes back", async () => {
  const { billhook } = await setUp();
  const port = await reservePort();
  const first = await serveConsole(billhook, port);
  const page = await newPage();
  await page.goto(first.link);
  await openTab(page, "Receivers");
  await first.close();
  await button(page, "Refresh").click();
  expect(await textOf(page.getByRole("alert"))).toMatch(/^The console has stopped.+What is shown is from /);

  const second = await serveConsole(billhook, port);
  onTestFinished(second.close);
  await page.getByText("Each start of billhook console prints a new one").waitFor();
  await (await page.context().newPage()).goto(second.link);
  await page.getByRole("alert").waitFor({ state: "detached" });
});

test("when the chart's request fails the rest of the page shows, and a request that hangs shows as loading", async () => {
  const { billhook } = await setUp();
  const { page } = await openConsole(billhook);
  await page.route("**/v1/traffic*", (route) => route.fulfill({ status: 500, json: { error: "Out of order" } }));
  await page.route("**/v1/events", () => {});
  await page.reload();
  expect(await textOf(card(page, "Traffic").getByRole("alert"))).toBe("Out of order.");
  await page.getByText("Nothing needs attention.").waitFor();
  await page.getByRole("navigation").getByRole("link", { name: "Events" }).click();
  await card(page, "Stripe events").getByText("Loading…").waitFor();
  expect(await page.getByRole("img", { name: "Loading" }).isVisible()).toBe(true);
  await openTab(page, "Receivers");
  await page.getByText("all events").waitFor();
});
