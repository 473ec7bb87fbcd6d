import type { Browser } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import { connect } from "../../../lib/cli/common/connection.ts";
import { startConsole } from "../../../lib/cli/console.ts";
import { launchChromium } from "./chromium.ts";

let browser: Browser;

beforeAll(async () => {
  browser = await launchChromium();
});
afterAll(() => browser?.close());

export async function newPage(options = {}) {
  const context = await browser.newContext({ viewport: { width: 1360, height: 800 }, timezoneId: "UTC", ...options });
  context.setDefaultTimeout(Number(process.env.BROWSER_TIMEOUT_MS ?? 30_000));
  onTestFinished(() => context.close());
  return context.newPage();
}

/** The console of a test system, opened by its link. An uncaught error or a breach of its CSP fails the test. */
export async function openConsole(billhook, { key = billhook.serverKey, ...options } = {}) {
  const server = await startConsole(await connect({ url: billhook.url, key }), {
    port: 0,
    stack: "billhook-test",
  });
  const page = await newPage(options);
  const problems: string[] = [];
  const traffic: Promise<string>[] = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (message) => /Content Security|Trusted/.test(message.text()) && problems.push(message.text()));
  page.on("response", (response) => {
    const parts = [response.request().allHeaders(), response.allHeaders(), response.text().catch(() => "")];
    traffic.push(Promise.all(parts).then(JSON.stringify, () => ""));
  });
  onTestFinished(async () => {
    await page.context().close();
    await server.close();
    expect(problems).toEqual([]);
  });
  await page.clock.setFixedTime(billhook.clock.now());
  await page.goto(server.link);
  await loaded(page);
  return { page, server, traffic: () => Promise.all(traffic).then((all) => all.join("\n")) };
}

/** Waits until no request for the page's figures is under way. */
export const loaded = (page) => page.locator('.freshness[aria-busy="false"]').waitFor();

export const button = (scope, name: string | RegExp) => scope.getByRole("button", { name, exact: true });

export const card = (page, name: string) =>
  page.locator(".card", { has: page.getByRole("heading", { name, exact: true }) });

export async function openTab(page, name: string) {
  await page.getByRole("navigation").getByRole("link", { name }).click();
  await page.locator("nav [aria-current=true]", { hasText: name }).waitFor();
  await loaded(page);
}

export async function search(page, text: string) {
  await page.getByRole("searchbox").fill(text);
  await page.keyboard.press("Enter");
}

export async function findCustomer(page, text: string) {
  await search(page, text);
  await page.getByRole("heading", { name: "Timeline" }).waitFor();
  await loaded(page);
}

/** Waits for the outcome of an action, and closes it. It gives its tone and its text. */
export async function outcome(page) {
  const shown = page.locator('.outcome[aria-busy="false"]');
  const found = `${await shown.getAttribute("class")}: ${await shown.innerText()}`.replace(/^outcome |×/g, "");
  await button(shown, "Close").click();
  await loaded(page);
  return found.replace(/\s+/g, " ");
}

export const textOf = async (locator) => (await locator.innerText()).replace(/\s+/g, " ");

/** Opens a form, fills it in by its labels, and sends it. */
export async function submit(page, opener, fields: Record<string, string> = {}) {
  await opener.click();
  const form = page.getByRole("dialog");
  for (const [label, value] of Object.entries(fields)) {
    const field = form.getByLabel(label);
    await (label === "What" ? field.selectOption({ label: value }) : field.fill(value));
  }
  await form.locator("[type=submit]").click();
}
